//! Lists in workloads, and what cannot stand beside a `check`.

use tune_spec::function::Function;

const FUNCTION: &str = "unsafe fn f(
    queue: &Queue, n: u32, k: u32, a: f32, relu: bool, wind: [f32; 2],
    #[len(n)] bias: Option<&Buffer<f32>>, #[len(n)] y: &mut Buffer<f32>,
) -> R { launch!(k(n, y), global = n) }";

/// The error has the text of its token before it.
fn parse(options: &str, function: &str) -> Result<Function, String> {
    let options = format!("opencl = \"k.cl\", {options}");
    let parsed = tune_spec::parse::parse(options.parse().unwrap(), function.parse().unwrap());
    parsed.map(|parsed| parsed.function).map_err(|error| format!("{}: {error}", error.span().source_text().unwrap()))
}

/// A `workload(..)` with these values, and a plain one for each argument that they leave out.
fn workload(values: &str) -> String {
    let plain = ["k = 1", "n = 8", "a = 1.0", "relu = true", "wind = [1.0, 2.0]"];
    let rest = plain.iter().filter(|one| !values.contains(&one[..one.find('=').unwrap() + 1]));
    format!("workload({}{values}),", rest.map(|one| format!("{one}, ")).collect::<String>())
}

#[test]
fn lists_give_the_function_that_writing_them_out_gives() {
    for (listed, written_out) in [
        ("n = [768, 2304, 3072]", &["n = 768", "n = 2304", "n = 3072"][..]),
        ("n = [5]", &["n = 5"]),
        (
            "relu = [false, true], a = ([0, 0.5])",
            &["relu = false, a = 0", "relu = false, a = 0.5", "relu = true, a = 0", "relu = true, a = 0.5"],
        ),
        ("bias = [Some, None, \"b.npy\"]", &["", "bias = None", "bias = \"b.npy\""]),
        ("bias = [None, Some(_)]", &["bias = None", "bias = Some(..)"]),
        ("n = [4, 8], k = n + 1", &["n = 4, k = 5", "n = 8, k = 9"]),
        ("n = 1..=64, k = [n, 100]", &["n = 1..=64, k = n", "n = 1..=64, k = 100"]),
        ("n = [1..=64, 4096]", &["n = 1..=64", "n = 4096"]),
        ("wind = [[1.0, 2.0], [0.0; 2]]", &["wind = [1.0, 2.0]", "wind = [0.0, 0.0]"]),
    ] {
        let expected = parse(&written_out.iter().map(|one| workload(one)).collect::<String>(), FUNCTION).unwrap();
        assert_eq!(expected.workloads.len(), written_out.len());
        assert_eq!(parse(&workload(listed), FUNCTION), Ok(expected), "{listed}");
    }
}

#[test]
fn a_bad_list_is_refused_at_its_token() {
    let sixteen = format!("{:?}", Vec::from_iter(1..=16));
    let most = workload(&format!("n = {sixteen}, k = {sixteen}"));
    assert_eq!(parse(&(most.clone() + &workload("n = 99")), FUNCTION).unwrap().workloads.len(), 257);
    for (options, start, part) in [
        (workload("n = []"), "[]: ", "is empty"),
        (workload("wind = []"), "[]: ", "is empty"),
        (workload("n = [4, 8, 2 + 2], relu = [true, false]"), "2 + 2: ", "in its list twice"),
        (workload("a = [1, 1.0]"), "1.0: ", "in its list twice"),
        (workload("n = 8") + &workload("n = [4, 8]"), "workload: for `workload(n = 8,", "given twice"),
        (workload("n = [[1, 2], 3]"), "[1, 2]: ", "cannot hold another"),
        (workload("n = [1, -1]"), "-1: ", "is not a value of `n: u32`"),
        (workload("y = [Some, None]"), "Some: ", "`y` is not optional"),
        (workload("n = [1, 4_000_000_000]"), "workload: for `workload(n = 4000000000,", "limit of 16 GiB"),
        (workload(&format!("n = {sixteen}, k = {sixteen}, a = [0, 1]")), "[0, 1]: ", "limit of 256"),
        (most + &workload("n = [99]"), "[99]: ", "limit of 256"),
    ] {
        let error = parse(&options, FUNCTION).unwrap_err();
        assert!(error.starts_with(start) && error.contains(part), "{options}\n{error}");
    }
}

#[test]
fn what_a_check_leaves_without_effect_is_refused() {
    let check = "check = host(\"host.rs\", is_right),";
    assert!(parse(&workload(""), FUNCTION).unwrap().is_own_reference());
    assert!(!parse(&(workload("") + check), FUNCTION).unwrap().is_own_reference());
    let compared = FUNCTION.replace("#[len(n)] y", "#[len(n)] #[compare(unordered)] y");
    for (options, function, name) in [
        ("reference = plain".to_owned(), FUNCTION, "reference"),
        ("tolerance(abs = 1)".to_owned(), FUNCTION, "tolerance"),
        (workload("expected(y = \"y.npy\")"), FUNCTION, "expected"),
        (String::new(), &compared, "#[compare]"),
    ] {
        let error = parse(&format!("{check}{options}"), function).unwrap_err();
        assert!(error.contains(&format!("`{name}` would have no effect, since `check`")), "{error}");
    }
}
