//! What a function says takes effect, or is refused or reported.

use tune_core::tuning::Value;
use tune_spec::eval::Env;
use tune_spec::function::Function;
use tune_spec::parse::{Ignored, Parsed, parse};

const FUNCTION: &str =
    "fn f(queue: &Queue, n: u32, a: f32, shift: i32, flag: bool, #[len(n)] x: &mut Buffer<f32>) -> R {
    unsafe { launch!(k(n, x), global = n, local = GROUP) }
}";

fn parsed(options: &str, function: &str) -> Result<Parsed, String> {
    let options = format!("opencl = \"k.cl\", params(GROUP = [16, 32]), {options}");
    parse(options.parse().unwrap(), function.parse().unwrap()).map_err(|error| error.to_string())
}

/// A function with a workload for each change to one set of arguments.
fn with_workloads(options: &str, changes: &[[&str; 2]]) -> Function {
    let workload = |[old, new]: &[&str; 2]| "workload(n = 1000000, a = 1, shift = 3, flag = true),".replace(old, new);
    parsed(&(changes.iter().map(workload).collect::<String>() + options), FUNCTION).unwrap().function
}

fn key(function: &Function, args: &[Value]) -> Vec<i64> {
    function.whole_key().map(|key| Env { args, ..Env::default() }.int(key).unwrap()).collect()
}

#[test]
fn workloads_that_differ_in_any_scalar_have_different_keys() {
    for (options, change, other_key) in [
        ("", ["true", "false"], &[1000000, 0][..]),
        ("", ["a = 1", "a = 0.5"], &[1000000, 0]),
        ("", ["= 3", "= 4"], &[1000000, 1]),
        ("", ["1000000", "1000001"], &[1000001, 1]),
        ("key(shift)", ["= 3", "= -3"], &[-3, 0]),
        ("key(n / 1000000)", ["1000000", "1500000"], &[1, 1]),
        ("key()", ["1000000", "5"], &[0]),
    ] {
        let function = with_workloads(options, &[["n", "n"], change]);
        let [first, second] = [0, 1].map(|at| key(&function, &function.arguments(&function.workloads[at], &[])));
        assert_eq!(second, other_key, "{change:?}");
        assert_eq!(first.last().unwrap() + second.last().unwrap(), 1, "{change:?}");
        assert_eq!(function.unbreakable_ties(), []);
    }
}

#[test]
fn a_key_that_tells_the_workloads_apart_is_left_alone() {
    assert_eq!(with_workloads("", &[["n", "n"], ["1000000, a = 1", "5, a = 2"]]).tie_breakers, []);
}

#[test]
fn a_value_between_the_workloads_takes_the_nearest_and_zero_stands_alone() {
    let function = with_workloads("", &[["a = 1", "a = -2"], ["a = 1", "a = 0"], ["n", "n"], ["a = 1", "a = 100"]]);
    let position = |a| key(&function, &[Value::Int(1), Value::Float(a)])[1];
    assert_eq!([-50.0, -0.01, 0.0, 0.01, 9.0, 11.0, f64::INFINITY].map(position), [0, 0, 1, 2, 2, 3, 3]);
}

#[test]
fn workloads_that_differ_only_in_their_files_both_count() {
    let function = with_workloads("", &[["n", "n"], ["true", "false"], ["true", "true, x = \"x.npy\""]]);
    assert_eq!(function.unbreakable_ties(), []);
}

#[test]
fn a_cfg_is_found_wherever_it_stands() {
    for before in ["unsafe", "launch!", "x), global", "n, local", "flag: bool", "queue:"] {
        let with = |attribute: &str| parsed("", &FUNCTION.replacen(before, &format!("{attribute} {before}"), 1));
        for off in ["#[cfg(any())]", "#[cfg_attr(all(), allow(unused), cfg(false))]"] {
            assert!(with(off).err().unwrap().contains("turns this off"), "{off} {before}");
        }
        for unknown in ["#[cfg(feature = \"a\")]", "#[cfg_attr(test, cfg(false))]"] {
            assert_eq!(with(unknown).unwrap().assumptions.len(), 1, "{unknown} {before}");
        }
        let on = with("#[cfg(all())] #[allow(unused)] #[rustfmt::skip]").unwrap();
        assert!(on.assumptions.is_empty() && on.ignored.is_empty(), "{before}");
        assert_eq!(on.function, parsed("", FUNCTION).unwrap().function);
    }
    assert!(parsed("define(A = #[cfg(false)] 1)", FUNCTION).err().unwrap().contains("turns this off"));
}

#[test]
fn what_has_no_effect_is_listed() {
    let function = FUNCTION.replace("unsafe", "#[unroll] unsafe").replace("queue:", "#[len(1)] queue:");
    let attribute = |name: &str| Ignored::Attribute { name: name.into() };
    let expected = [attribute("unroll"), attribute("len"), Ignored::Flags { backend: "cuda".into() }];
    assert_eq!(parsed("options(cuda = \"-G\")", &function).unwrap().ignored, expected);
}

#[test]
fn a_length_that_names_a_parameter_points_to_scratch() {
    for length in ["len(n.div_ceil(GROUP))", "len(HALF)"] {
        let message = parsed("define(HALF = GROUP / 2)", &FUNCTION.replace("len(n)", length)).err().unwrap();
        assert!(message.contains("`scratch!`") && message.contains("a second `launch!`"), "{message}");
    }
    assert!(parsed("define(max = 1, MAX = 1)", &FUNCTION.replace("len(n)", "len(n.max(1).min(u8::MAX))")).is_ok());
}
