//! Calls and their sizes, as a cache writes them. A function's sizes are the integers that a `#[len]` or a `define` uses.
//!
//! One call may have had the largest `m` and another the largest `n`, so how far a configuration was verified is a list:
//! the calls that no other exceeds. Each is text, `m=1025 n=2049`. Renaming an argument leaves an entry fresh, so they
//! are read by position.

use super::entry::Entry;
use crate::instance::Instance;
use tune_core::tuning::{Value, pairs};
use tune_spec::function::{Arg, ArgKind, Function};
use tune_spec::picker::Picker;

/// The positions of the arguments in which two calls can differ.
pub fn scalars(function: &Function) -> impl Iterator<Item = usize> {
    let is_scalar = |at: &usize| match function.args[*at].kind {
        ArgKind::Number(_) | ArgKind::Bool => true,
        ArgKind::Composite(_) | ArgKind::Buffer(_) => function.args[*at].is_optional(),
    };
    (0..function.args.len()).filter(is_scalar)
}

/// A whole call as text: `n=17 a=2.0`.
pub fn call_text(function: &Function, arguments: &[Value]) -> String {
    scalars(function).map(|at| format!("{}={}", function.args[at].name, arguments[at])).collect::<Vec<_>>().join(" ")
}

/// The arguments of the call with this [text](call_text), if it is one of the instance's.
pub fn call(instance: &Instance, text: &str) -> Option<Vec<Value>> {
    let (function, pairs) = (instance.function(), pairs(text)?);
    let of_its_type = |arg: &Arg| match arg.kind {
        ArgKind::Number(ty) if ty.resolve(&instance.types).is_float() => Value::Float(0.0),
        ArgKind::Number(_) => Value::Int(0),
        _ => Value::Bool(true),
    };
    let example = function.workloads.first().map(|workload| function.arguments(workload, &instance.types));
    let mut arguments = example.unwrap_or_else(|| function.args.iter().map(of_its_type).collect());
    for (at, (_, text)) in scalars(function).zip(&pairs) {
        arguments[at] = match arguments[at] {
            Value::Int(_) | Value::Large(_) => Value::parse_integer(text)?,
            Value::Bool(_) => Value::Bool(text.parse().ok()?),
            Value::Float(_) => Value::Float(text.parse().ok()?),
        };
    }
    (pairs.len() == scalars(function).count()).then_some(arguments)
}

/// The samples of a range that no size in its `entry` is as large as. The range's far end comes first.
pub fn unmeasured(instance: &Instance, workload: usize, entry: &Entry) -> Vec<Vec<i64>> {
    if !entry.is_range() {
        return Vec::new();
    }
    let (function, types) = (instance.function(), std::slice::from_ref(&instance.types));
    let picker = Picker::new(function, &function.workloads[workload], types, None);
    let samples = picker.map(|picker| picker.samples()).unwrap_or_default();
    samples.into_iter().filter(|sample| !is_within(sample, &entry.sizes)).collect()
}

/// The sizes among the arguments of a call.
pub fn among(function: &Function, arguments: &[Value]) -> Vec<i64> {
    let size = |index: usize| if let Value::Int(size) = arguments[index] { size } else { 0 };
    function.size_args().into_iter().map(size).collect()
}

/// Sizes as a cache has them.
pub fn text(function: &Function, sizes: &[i64]) -> String {
    let pair = |(index, size): (usize, &i64)| format!("{}={size}", function.args[index].name);
    function.size_args().into_iter().zip(sizes).map(pair).collect::<Vec<_>>().join(" ")
}

/// Whether a call with `sizes` is in no size larger than one of `calls`.
pub fn is_within(sizes: &[i64], calls: &[Vec<i64>]) -> bool {
    calls.iter().any(|call| sizes.iter().zip(call).all(|(size, most)| size <= most))
}

/// Those of `calls` that are not within another.
pub fn largest(mut calls: Vec<Vec<i64>>) -> Vec<Vec<i64>> {
    // In this order, a call comes after all that it is within.
    calls.sort_by(|a, b| b.cmp(a));
    let mut largest = Vec::new();
    for call in calls {
        if !is_within(&call, &largest) {
            largest.push(call);
        }
    }
    largest
}

/// The calls in `texts`. Where they have none, as in an entry of format 1, there is only the `workload`.
pub fn read(texts: &[String], workload: &[i64]) -> Vec<Vec<i64>> {
    let call = |text: &String| {
        let sizes: Vec<i64> = pairs(text)?.into_iter().map(|(_, value)| value.parse().ok()).collect::<Option<_>>()?;
        (sizes.len() == workload.len()).then_some(sizes)
    };
    let calls: Vec<Vec<i64>> = texts.iter().filter_map(call).collect();
    if calls.is_empty() { vec![workload.to_vec()] } else { calls }
}

#[test]
fn sizes_are_read_by_position_or_else_are_the_workloads() {
    assert_eq!(read(&["rows=9 was_n=65537".into()], &[4, 4]), [[9, 65537]]);
    for text in ["", "n=9", "m=9 n=x", "?"] {
        assert_eq!(read(&[text.into()], &[4, 5]), [[4, 5]]);
    }
}

#[test]
fn a_tall_call_and_a_wide_one_do_not_cover_a_large_square() {
    let calls = largest([[4, 4], [4, 99], [9, 9], [99, 4], [9, 9], [1, 5]].map(Vec::from).into());
    assert_eq!(calls, [[99, 4], [9, 9], [4, 99]]);
    assert!(is_within(&[50, 4], &calls) && !is_within(&[50, 50], &calls));
}
