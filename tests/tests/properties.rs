//! Seeded properties of the parser, the evaluator and the cache's format.

use fastrand::Rng;
use tune_core::tuning::{Fault, Value};
use tune_core::{Backend, DeviceKind};
use tune_project::cache::entry::Entry;
use tune_project::cache::faults::{Circumstances, Culprit, Sighting};
use tune_project::cache::read_file;
use tune_project::cache::record::{Device, Results};
use tune_spec::eval::Env;
use tune_spec::function::Function;
use tune_tests::plans::{Plans, SCALARS};

fn parse(options: &str, item: &str) -> Result<Function, String> {
    let tokens = |text: &str| text.parse().map_err(|_| "not Rust".to_owned());
    let parsed = tune_spec::parse::parse(tokens(options)?, tokens(item)?);
    parsed.map(|parsed| parsed.function).map_err(|error| error.to_string())
}

/// A function whose only requirement is `test`.
fn requiring(test: &str) -> Result<Function, String> {
    let options = format!("opencl = \"k.cl\", params(A = [1], B = [2]), define(D = 3), require(flag || {test})");
    parse(&options, &format!("fn f(queue: &Queue, {SCALARS}) -> Result<()> {{ Ok(()) }}"))
}

#[test]
fn the_parser_accepts_every_plan_and_survives_every_typo() {
    let words = [
        "",
        "-",
        "..",
        "..=",
        "0",
        "1 << 70",
        "9223372036854775807",
        "1e999",
        "\"é\"",
        "[]",
        "()",
        "if",
        "as",
        ",",
        "x",
        "r#fn",
    ];
    let (mut rng, mut outcomes) = (Rng::with_seed(1), [0, 0]);
    for seed in 0..30 {
        let (options, item) = Plans::new(seed).function("f");
        parse(&options, &item).unwrap_or_else(|error| panic!("{error} in {item}"));
        for _ in 0..40 {
            let mut parts =
                [&options, &item].map(|text| text.split_inclusive([' ', '(', ')', '[', ']', ',']).collect::<Vec<_>>());
            let part = &mut parts[rng.usize(..2)];
            let at = rng.usize(..part.len());
            let last = part[at].chars().last().unwrap();
            let typo = format!("{}{last}", words[rng.usize(..words.len())]);
            part[at] = &typo;
            outcomes[usize::from(parse(&parts[0].concat(), &parts[1].concat()).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 50), "{outcomes:?}");
}

#[test]
fn nesting_past_the_limit_is_refused_without_recursing() {
    for (open, close) in
        [("(", ")"), ("-", ""), ("!", ""), ("", " + 1"), ("", ".abs()"), ("", " as i64"), ("if flag { 1 } else ", "")]
    {
        let nested = |depth: usize| requiring(&format!("({}{{ n }}{}) > 0", open.repeat(depth), close.repeat(depth)));
        nested(20).unwrap();
        assert!(nested(3000).unwrap_err().contains("limit"), "{open}{close}");
        // The most that reaches the parser must fit its stack. Brackets alone are no level.
        for depth in (70..530).step_by(10) {
            assert!(nested(depth).map_or_else(|error| error.contains("limit"), |_| open == "("), "{open}{close}");
        }
    }
}

#[test]
fn the_limit_on_nesting_is_the_stated_one() {
    let body = |open: &str, close: &str, inner: &str, depth: usize| {
        let nested = format!("{}{inner}{}", open.repeat(depth), close.repeat(depth));
        let body = if inner == "n" { format!("let a = {nested};") } else { nested };
        let arguments = "queue: &Queue, n: u32, flag: bool, #[len(n)] x: &mut Buffer<f32>";
        parse("opencl = \"k.cl\"", &format!("fn f({arguments}) -> Result<()> {{ {body} Ok(()) }}"))
    };
    for (open, close, inner) in [
        ("if n > 1 && n % 3 != 0 || !flag && n < u32::MAX {", "}", "fill!(x, 1.0)?;"),
        ("if n == 1 { fill!(x, 0.0)?; } else {", "}", "fill!(x, 1.0)?;"),
        ("if n == 1 { fill!(x, 0.0)?; } else ", "", "{ fill!(x, 1.0)?; }"),
        ("for _ in (0..n / 2).rev() {", "}", "fill!(x, 1.0)?;"),
        ("if flag { 1 } else {", "}", "n"),
        ("u32::MAX - (", ")", "n"),
        ("n.min(", ")", "n"),
        ("", " + 1", "n"),
    ] {
        body(open, close, inner, 64).unwrap_or_else(|error| panic!("{open}{close}: {error}"));
        assert!(body(open, close, inner, 65).unwrap_err().contains("limit of 64"), "{open}{close}");
    }
}

#[test]
fn an_expression_reads_back_as_it_is_shown() {
    let mut count = 0;
    for seed in 0..400 {
        let Ok(function) = requiring(&format!("{} > 0", Plans::new(seed).int(3))) else { continue };
        let shown = function.show(&function.requires[0]);
        let again = requiring(shown.strip_prefix("flag || ").unwrap()).unwrap();
        assert_eq!(again.show(&again.requires[0]), shown);
        let mut rng = Rng::with_seed(seed);
        let mut args = [rng.i64(0..50), rng.i64(-9..9), rng.i64(-9..9), 0, 0].map(Value::Int);
        (args[3], args[4]) = (Value::Float(0.5), Value::Bool(false));
        let env = Env { constants: &[1, 2, 3], args: &args, ..Env::default() };
        assert_eq!(env.eval(&again.requires[0]), env.eval(&function.requires[0]), "{shown}");
        count += 1;
    }
    assert!(count > 100, "{count}");
}

#[test]
fn arithmetic_is_exact_or_an_error() {
    type Exact = fn(i128, i128) -> Option<i128>;
    let ceiling: Exact = |a, b| (b > 0).then(|| (a + b - 1).div_euclid(b));
    let operations: [(&str, Exact); 8] = [
        ("v + w", |a, b| Some(a + b)),
        ("v - w", |a, b| Some(a - b)),
        ("v * w", |a, b| Some(a * b)),
        ("v / w", i128::checked_div),
        ("v << w", |a, b| (0..64).contains(&b).then(|| a << b)),
        ("v.pow(w)", |a, b| a.checked_pow(b.try_into().ok()?)),
        ("v.div_ceil(w)", ceiling),
        ("(v - w) as u8", |a, b| Some(a - b).filter(|value| (0..256).contains(value))),
    ];
    let mut rng = Rng::with_seed(2);
    for (text, exact) in operations {
        let function =
            parse(&format!("opencl = \"k.cl\", key({text})"), "fn f(q: &Queue, v: i64, w: i64) -> R { Ok(()) }")
                .unwrap();
        for _ in 0..5000 {
            let [a, b] = [(); 2].map(|()| {
                rng.choice([i64::MIN, i64::MAX, -1]).filter(|_| rng.u8(..9) == 0).unwrap_or(rng.i64(..) >> rng.u8(..64))
            });
            let found = Env { args: &[a, b].map(Value::Int), ..Env::default() }.int(&function.key[0]).ok();
            assert_eq!(found, exact(a.into(), b.into()).and_then(|value| value.try_into().ok()), "{text} for {a}, {b}");
        }
    }
}

#[test]
fn a_cache_file_reads_back_as_written_and_damage_is_never_a_panic() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(3));
    let path = folder.path().join("device.toml");
    let text = |rng: &mut Rng| {
        (0..rng.usize(..8))
            .map(|_| rng.choice("a=\"'\\\n#[.é \0".chars().collect::<Vec<_>>()).unwrap())
            .collect::<String>()
    };
    for _ in 0..200 {
        let entry = |rng: &mut Rng| {
            let finalists: Vec<(String, u64)> = (0..rng.u8(1..4)).map(|_| (text(rng), rng.u64(1..1 << 62))).collect();
            Entry {
                types: text(rng),
                workload: text(rng),
                last_resorts: (0..rng.u8(..3)).map(|_| text(rng)).collect(),
                default_ns: rng.bool().then_some(7),
                refused: (0..rng.u8(..3)).map(|_| (text(rng), Fault::Limit)).collect(),
                ..Entry::plain(&Vec::from_iter(finalists.iter().map(|(config, time)| (&**config, *time))), &[])
            }
        };
        let [vendor, architecture, label, driver, function] = [(); 5].map(|()| text(&mut rng));
        let (backend, kind, name) = (Backend::Cuda, DeviceKind::Gpu, "a-1".into());
        let device = Device { backend, kind, vendor, architecture, compute_units: rng.u32(..), name, label, driver };
        let entries = (0..rng.u8(..3)).map(|_| entry(&mut rng)).collect();
        let mut results = Results { entries, ..Results::new(&function, device) };
        for _ in 0..rng.u8(..4) {
            let circumstances = Circumstances { kernel: text(&mut rng), ..Circumstances::default() };
            let culprits = [Culprit::Config(text(&mut rng)), Culprit::Size, Culprit::Calls(text(&mut rng))];
            let culprit = rng.choice(culprits).unwrap();
            results.faults.add(Sighting { circumstances, culprit, fault: Fault::OutOfBounds, call: text(&mut rng) });
        }
        let mut bytes = tune_project::cache::format::encode(&results).into_bytes();
        std::fs::write(&path, &bytes).unwrap();
        assert_eq!(read_file(&path).unwrap(), results);
        let at = rng.usize(..bytes.len());
        if rng.bool() {
            bytes.truncate(at)
        } else {
            bytes[at] = rng.u8(..)
        }
        std::fs::write(&path, &bytes).unwrap();
        assert!(
            read_file(&path)
                .err()
                .map(|error| error.to_string())
                .is_none_or(|message| message.contains("device.toml") && message.contains("help: "))
        );
    }
}
