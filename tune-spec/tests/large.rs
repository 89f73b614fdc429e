//! A `u64` above `i64::MAX`.

use tune_core::tuning::Value;
use tune_spec::function::Function;

fn parse(options: &str) -> Result<Function, String> {
    let item = "fn f(queue: &Queue, seed: u64, n: u64, #[len(n)] x: &Buffer<f32>) -> Result<()> { Ok(()) }";
    let parsed =
        tune_spec::parse::parse(format!("opencl = \"k.cl\", {options}").parse().unwrap(), item.parse().unwrap());
    parsed.map(|parsed| parsed.function).map_err(|error| error.to_string())
}

#[test]
fn a_workload_keeps_every_bit() {
    for (written, expected) in [
        ("0x9E37_79B9_7F4A_7C15", 0x9E37_79B9_7F4A_7C15),
        ("18446744073709551615u64", u64::MAX),
        ("u64::MAX - 1", u64::MAX - 1),
        ("1 << 63 | 5", 1 << 63 | 5),
        ("u64::MAX & !0xFF", !0xFF),
        ("u64::MAX ^ n", !3),
        ("u64::MAX >> 1", u64::MAX >> 1),
    ] {
        let function = parse(&format!("require(seed != 0, seed > -1), workload(n = 3, seed = {written})")).unwrap();
        let values = function.arguments(&function.workloads[0], &[]);
        assert_eq!(values[0], Value::of_integer(expected.into()).unwrap(), "{written}");
        assert_eq!(function.argument_bytes(0, &values, &[]), expected.to_ne_bytes());
        assert_eq!(function.workload_text(&function.workloads[0]), format!("seed={expected} n=3"));
    }
}

#[test]
fn what_cannot_take_one_says_so() {
    for (options, expected) in [
        ("workload(n = 1, seed = 18446744073709551616)", "does not fit its type"),
        ("workload(n = 1, seed = u64::MAX + 1)", "overflows"),
        ("workload(n = 1, seed = u64::MAX as i64)", "overflows"),
        ("workload(n = u64::MAX, seed = 1)", "so it is a size, and below 2^63"),
        ("workload(n = 1, seed = 0..=u64::MAX)", "too large here"),
        ("workload(n = 1, seed = u64::MAX), key(seed)", "the key `seed` has no value"),
        ("params(A = [u64::MAX])", "too large for a parameter"),
    ] {
        let error = parse(options).expect_err(options);
        assert!(error.contains(expected), "{options}: {error}");
    }
}
