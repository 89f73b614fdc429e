//! Configurations that are right on their workloads, and whether they are right in every call.

use super::{Function, count_lines, package, winning_form};
use tune_tests::{Run, samples::npy};

const OFFSET: [&str; 4] = ["first = 0", "first: u32", "first", "uint first"];
const FLAG: [&str; 4] = ["relu = false", "relu: bool", "relu as i32", "int relu"];
const FLOAT: [&str; 4] = ["a = 2.0", "a: f32", "a", "float a"];
const STRIDE: [&str; 4] = ["step = 1", "step: u32", "step", "uint step"];
const BIAS: [&str; 4] =
    ["bias = Some(_)", "#[len(n)] bias: Option<&Buffer<f32>>", "bias", "__global const float *bias"];
const PLAIN_EXPONENTIALS: &str =
    "if (i >= n) return; float top = FORM ? 0 : fmax(x[i], x[0]); y[i] = top + log(exp(x[i] - top) + exp(x[0] - top));";

fn with_offset(name: &'static str, body: &'static str) -> Function {
    Function::new(name, body).taking(OFFSET).with("#[len(n)] x", "#[len(first + n)] x")
}

fn with_stride(name: &'static str, body: &'static str) -> Function {
    Function::new(name, body)
        .taking(STRIDE)
        .with("#[len(n)] #[out]", "#[len(1 + (n - 1) * step)] #[out]")
        .and("require(n >= 1)")
}

/// The functions that are further cases of a kind which another stands for. They are left to the slow test.
const FURTHER: [&str; 14] = [
    "one_remainder",
    "empty",
    "stride",
    "unround",
    "signed",
    "far_read",
    "long_and_flagged",
    "small",
    "sign",
    "from_file",
    "rounds",
    "stated_by_setup",
    "float_ruled_out",
    "scatters",
];

#[test]
fn a_mistake_that_any_argument_shows_is_rejected_in_the_plainest_call() {
    wrong_forms_are_rejected(|function| !FURTHER.contains(&function.name));
}

#[test]
fn a_call_that_has_no_right_answer_or_is_ruled_out_rejects_nothing() {
    right_forms_win(|function| !FURTHER.contains(&function.name));
}

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn further_cases_of_each_kind_are_judged_alike() {
    wrong_forms_are_rejected(|_| true);
    right_forms_win(|_| true);
}

fn wrong_forms_are_rejected(is_chosen: fn(&Function) -> bool) {
    let settings = ["s = Settings { gain: 2.0, flip: 0 }", "s: Settings", "s", "Settings s"];
    let wrong = [
        (
            Function::new("even_tail", "if (i < n && !(FORM && n % 4 == 2 && i == n - 1)) y[i] = x[i];"),
            "workload(n = 2),",
        ),
        (
            Function::new("one_remainder", "if (i < n) y[i] = FORM && n % 64 == 43 ? 0 : x[i];")
                .with("local = 16", "local = 64"),
            "workload(n = 43),",
        ),
        (
            Function::new("empty", "if (i < n || FORM && n == 0) y[i] = 1;").with("global = n,", "global = n.max(1),"),
            "workload(n = 0),",
        ),
        (
            with_offset("offset", "if (i < n) y[i] = x[(FORM ? first / 4 * 4 : first) + i];"),
            "workload(n = 1, first = 1),",
        ),
        (with_stride("stride", "if (i < n) y[FORM ? i : i * step] = x[i];"), "workload(n = 2, step = 2),"),
        (
            Function::new("flag", "if (i < n) y[i] = !FORM && relu ? 0 : x[i];").taking(FLAG),
            "workload(n = 1, relu = true),",
        ),
        (
            Function::new("negative", "if (i < n) y[i] = (FORM ? fabs(a) : a) * x[i];").taking(FLOAT),
            "workload(n = 1, a = -1.5),",
        ),
        (
            Function::new("unround", "if (i < n) y[i] = (FORM ? (int)(2 * a) / 2.0f : a) * x[i];").taking(FLOAT),
            "workload(n = 1, a = 0.37",
        ),
        (
            Function::new("signed", "if (i < n) y[i] = FORM ? (uint)by : (float)by;")
                .taking(["by = 5", "by: i32", "by", "int by"]),
            "workload(n = 1, by = -1),",
        ),
        (
            Function::new("absent", "if (i < n) y[i] = x[i] + (FORM || bias ? bias[i] : 0);").taking(BIAS),
            "workload(n = 1, bias = None),",
        ),
        (
            Function::new("field", "if (i < n) y[i] = x[i] * (!FORM && s.flip ? -s.gain : s.gain);").taking(settings),
            "flip: 1 }),",
        ),
        (
            Function::new("pair", "if (i < n) y[i] = FORM && n % 16 == 0 && m == 33 ? 0 : x[i];")
                .taking(["m = 64", "m: u32", "m", "uint m"])
                .with("#[len(n)] x", "#[len(n * m)] x")
                .with("global = n, local = 16", "global = [n, m], local = [16, 1]")
                .and("require(m >= 1)"),
            "workload(n = 16, m = 33),",
        ),
        (
            Function::new("stray_read", "if (i < n) y[i] = x[i] + (FORM && n % 16 ? 0 * x[i + 1] : 0);"),
            "so it reads there",
        ),
        (
            Function::new(
                "far_read",
                "if (i < n) { volatile float unused = x[FORM && n > 50000 ? 4 * n : i]; y[i] = x[i]; }",
            ),
            "crashed: in workload(n = 65541),",
        ),
        (
            Function::new("counts_vectors", "if (i < n) y[i] = x[FORM ? (ushort)(i / 4) * 4 + i % 4 : i];"),
            "workload(n = 1048641),",
        ),
        (
            Function::new("long_and_flagged", "if (i < n) y[i] = x[FORM && relu ? (ushort)i : i];").taking(FLAG),
            "workload(n = 65541, relu = true),",
        ),
        (
            Function::new("gathers", "if (i < (FORM ? n / 4 * 4 : n)) y[i] = x[from[i]];")
                .taking([
                    "m = 512, from = \"from.npy\"",
                    "m: u32, #[len(n)] from: &Buffer<u32>",
                    "from",
                    "__global const uint *from",
                ])
                .with("#[len(n)] x", "#[len(m)] x"),
            "workload(n = 1, m = 1),",
        ),
        (Function::new("large", PLAIN_EXPONENTIALS), ") on data 100 times larger,"),
        (
            Function::new("small", "if (i < n) y[i] = x[i] / (FORM ? fmax(fabs(x[0]), 0.1f) : fabs(x[0]));"),
            ") on data 100 times smaller,",
        ),
        (
            Function::new("sign", "if (i < n) y[i] = FORM ? fmax(x[0], 0) : x[0];"),
            "workload(n = 1) on data of the opposite sign,",
        ),
        (
            Function::new("from_file", "if (i < (FORM ? n / 4 * 4 : n)) y[i] = x[i];")
                .with("n = 1024", "n = 1024, x = \"x.npy\""),
            "workload(n = 1),",
        ),
    ];
    let (functions, places): (Vec<_>, Vec<_>) = wrong.into_iter().filter(|(function, _)| is_chosen(function)).unzip();
    let project = package("drawn-wrong", &functions, "");
    project.write("from.npy", npy("<u4", &Vec::from_iter((0..1024u32).map(|at| (at * 7 % 512).to_le_bytes()))));
    project.write("x.npy", npy("<f4", &[0.5f32.to_le_bytes(); 1024]));
    let (tuned, winners) = (project.tune("-v").ok(), project.winners());
    for (function, place) in functions.iter().zip(places) {
        assert_eq!(winning_form(&winners, function.name), 0, "{}\n{}", function.name, tuned.text());
        assert!(count_lines(&tuned, &["Rejected FORM=1", place]) > 0, "no `{place}` in:\n{}", tuned.text());
    }
    tuned.lacks("warning");
}

fn right_forms_win(is_chosen: fn(&Function) -> bool) {
    const LAST_WINS_OR_FIRST: &str =
        "if (i == 0) for (int j = 0; j < n; j++) { int at = FORM ? n - 1 - j : j; y[at * step] = x[at]; }";
    const IGNORES_THE_FLAG: &str = "if (i < n) y[i] = !FORM && relu ? 0 : x[i];";
    let functions = [
        with_stride("colliding", LAST_WINS_OR_FIRST),
        // The default reads past `x` unless `first` is 0, and the other form does not.
        Function::new("reads_outside", "if (i < n) y[i] = FORM && first + i >= n ? 0 : x[first + i];").taking(OFFSET),
        Function::new("infinite", "if (i < n) y[i] = FORM && a == 0 ? 0 : x[i] / a;").taking(FLOAT),
        Function::new("host_panics", "if (i < n) y[i] = FORM && n < 3 ? 0 : x[i];")
            .and("reference = host(\"src/host.rs\", copy)"),
        Function::new("rounds", "if (i < n) y[i] = FORM ? x[i] + 1e-7f * x[i] * x[i] * x[i] * x[i] : x[i];"),
        // One running sum of a million terms is far from exact.
        Function::new("long_sum", "if (i > 0) return; float sums[2] = {0}; for (int j = 0; j < n; j++) sums[FORM * j % 2] += x[j]; y[0] = sums[0] + sums[1];")
            .with("#[len(n)] x", "#[len(n)] #[fill(0.1)] x")
            .with("#[len(n)] #[out]", "#[len(1)] #[out]")
            .and("require(n >= 1), tolerance(rel = 2e-3)"),
        Function::new("stated_by_fill", PLAIN_EXPONENTIALS).with("#[len(n)] x", "#[len(n)] #[fill(-1.0..1.0)] x"),
        Function::new("stated_by_setup", PLAIN_EXPONENTIALS).and("setup = host(\"src/host.rs\", halve)"),
        Function::new("flag_ruled_out", IGNORES_THE_FLAG).taking(FLAG).and("require(!relu || FORM == 0)"),
        Function::new("float_ruled_out", "if (i < n) y[i] = (FORM ? fabs(a) : a) * x[i];")
            .taking(FLOAT)
            .and("require(a >= 0.0)"),
        Function { qualifier: "unsafe", ..Function::new("unexplained", IGNORES_THE_FLAG).taking(FLAG) },
        // Indices mean nothing once they are repeated.
        Function::new(
            "scatters",
            "if (i == 0) for (int j = 0; j < n; j++) { int from = FORM ? n - 1 - j : j; y[to[from]] = x[from]; }",
        )
        .taking(["to = \"to.npy\"", "#[len(n)] to: &Buffer<u32>", "to", "__global const uint *to"]),
    ];
    let functions = Vec::from_iter(functions.into_iter().filter(is_chosen));
    let project = package("drawn-right", &functions, "");
    project.write("to.npy", npy("<u4", &Vec::from_iter((0..1024u32).map(|at| (at ^ 5).to_le_bytes()))));
    let host = "pub fn copy(_: u32, x: &[f32], y: &mut [f32]) { assert!(x.len() >= 3); y.copy_from_slice(x) }
        pub fn halve(_: u32, x: &mut [f32], _: &mut [f32]) { x.iter_mut().for_each(|x| *x /= 2.0) }";
    let (tuned, winners) = (project.write("src/host.rs", host).tune("-v").ok(), project.winners());
    functions.iter().for_each(|it| assert_eq!(winning_form(&winners, it.name), 1, "{}\n{}", it.name, tuned.text()));
    tuned.lacks("Rejected").says("some calls are not verified: with n = 1, the reference `copy`");
    assert_eq!(count_lines(&tuned, &["warning"]), 1, "{}", tuned.text());
}

#[test]
fn sizes_that_are_defines_cost_a_finalist_a_few_programs() {
    let sized =
        Function::new("sized", "if (i < N && !(FORM && N % 4 == 2 && i == N - 1)) y[i] = x[i];").and("define(N = n)");
    let project = package("drawn-defines", &[sized], "");
    let kernels = project.home().join("pocl");
    project.tune("-v").env("POCL_CACHE_DIR", &kernels).env("POCL_KERNEL_CACHE", "1").ok().says("Rejected FORM=1");
    let programs = project.command("find").arg(kernels).args(["-name", "program.bc"]).ok().stdout.lines().count();
    assert!((6..=16).contains(&programs), "{programs} programs for two finalists");
}
