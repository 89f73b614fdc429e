//! Makes a few workloads of a function's shapes: a range where sizes keep changing, and otherwise one for each shape.

use super::launches::Launched;
use super::profile::{Shape, count_of, shape_of, sizes, time_of};
use super::ranges::{self, Column, FEW_VALUES, RangeText};
use std::collections::{BTreeMap, BTreeSet};
use tune_core::Number;
use tune_core::tuning::Value;
use tune_project::program::workloads_of;
use tune_spec::function::{ArgKind, Function};
use tune_spec::parse::written_name;
use tune_spec::types::instance_name;

/// A shape with this much of its range's time gets a workload of its own, as a model's steps of one token do.
const DOMINANT: f64 = 0.25;
/// It must also have this many calls. With fewer, its time may be that of one call that the system held up.
const LEAST_DOMINANT_CALLS: u64 = 10;
/// Stands in for an infinity, which a workload cannot have. Every type of float holds it.
const VERY_LARGE: f64 = 60_000.0;

/// The inside of a `workload(..)`, and the calls that it stands for.
pub(super) struct Proposal {
    pub(super) text: String,
    pub(super) count: u64,
    pub(super) time_ns: f64,
}

/// Workloads that stand for all the `shapes`, the one with the most time first.
pub(super) fn propose(launched: &Launched, shapes: &[Shape]) -> Vec<Proposal> {
    let (function, mut all) = (&launched.tunable.function, Vec::new());
    let (sizes, shapes) = (sizes(function), Vec::from_iter(shapes.iter().filter(|shape| shape.time_ns > 0.0)));
    // An `unsafe fn` may have terms that the sizes between its calls do not meet.
    let changing =
        Vec::from_iter(sizes.iter().copied().filter(|&arg| !function.is_unsafe && values(&shapes, arg) > FEW_VALUES));
    let steady = Vec::from_iter(sizes.iter().copied().filter(|arg| !changing.contains(arg)));
    let mut alike = BTreeMap::<_, Vec<&Shape>>::new();
    shapes.iter().for_each(|shape| alike.entry(shape_of(function, &steady, &shape.arguments)).or_default().push(shape));
    for shapes in alike.into_values() {
        let (mut plain, others): (Vec<&Shape>, Vec<_>) = {
            let total = time_of(shapes.iter().copied());
            shapes
                .into_iter()
                .partition(|shape| shape.time_ns >= DOMINANT * total && shape.count >= LEAST_DOMINANT_CALLS)
        };
        match range(launched, &others, &changing) {
            Some(range) => all.push(range),
            None => plain.extend(others),
        }
        all.extend(plain.iter().map(|shape| proposal(launched, &[shape], RangeText::default())));
    }
    all.sort_by(|a, b| b.time_ns.total_cmp(&a.time_ns));
    all
}

/// How many values an argument has.
fn values(shapes: &[&Shape], arg: usize) -> usize {
    BTreeSet::from_iter(shapes.iter().map(|shape| shape.arguments[arg].as_integer())).len()
}

/// One workload for `shapes`, which differ only in the `changing` sizes; `None` if they are few, or no range suits them.
fn range(launched: &Launched, shapes: &[&Shape], changing: &[usize]) -> Option<Proposal> {
    if shapes.len() <= FEW_VALUES {
        return None;
    }
    let column = |&arg: &usize| {
        let values = shapes.iter().map(|shape| shape.arguments[arg].as_integer()?.try_into().ok());
        Some(Column {
            arg,
            name: written_name(&launched.tunable.function.args[arg].name),
            values: values.collect::<Option<_>>()?,
        })
    };
    let columns = changing.iter().filter(|arg| values(shapes, **arg) > 1).map(column).collect::<Option<_>>()?;
    let range = proposal(launched, shapes, ranges::describe(columns)?);
    workloads_of(&launched.tunable, &instance_name(&launched.types), &range.text).is_ok().then_some(range)
}

fn proposal(launched: &Launched, shapes: &[&Shape], range: RangeText) -> Proposal {
    let function = &launched.tunable.function;
    // The shapes come in the order of their sizes, whatever their times, so a second recording takes the same one.
    let Shape { arguments, uncached, .. } = shapes[shapes.len() / 2];
    let RangeText { axes, derived, within } = range;
    let scalar = |arg: usize| match axes.get(&arg).or(derived.get(&arg)) {
        Some(text) => text.clone(),
        None => literal(arguments[arg], function.args[arg].number_type().map(|ty| ty.resolve(&launched.types))),
    };
    let mut parts = Vec::new();
    for (at, arg) in function.written_args().iter().enumerate() {
        let (value, numbers) = match &arg.kind {
            ArgKind::Buffer(_) if arg.is_absent(&arguments[at]) => ("None".into(), at..at),
            ArgKind::Buffer(_) => continue,
            ArgKind::Composite(whole) => {
                let mut leaves = whole.leaves.clone().map(scalar);
                (whole.shape.show(&mut || leaves.next().unwrap_or_default()), whole.leaves.clone())
            }
            _ => (scalar(at), at..at + 1),
        };
        let follows = derived.keys().any(|arg| numbers.contains(arg)) && !axes.keys().any(|arg| numbers.contains(arg));
        parts.push((follows, format!("{} = {value}", written_name(&arg.name))));
    }
    parts.sort_by_key(|(follows, _)| *follows);
    let lists = [("within", within), ("uncached", names(function, uncached))].into_iter();
    let lists = lists.filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("{name}({})", list.join(", ")));
    let text = Vec::from_iter(parts.into_iter().map(|(_, part)| part).chain(lists)).join(", ");
    Proposal { text, count: count_of(shapes.iter().copied()), time_ns: time_of(shapes.iter().copied()) }
}

fn names(function: &Function, args: &[usize]) -> Vec<String> {
    args.iter().map(|arg| written_name(&function.args[*arg].name)).collect()
}

/// A value of an argument of this type, as a workload can have it.
fn literal(value: Value, number: Option<Number>) -> String {
    match value {
        Value::Float(float) if float.is_nan() => "1.0".into(),
        Value::Float(float) if float.is_infinite() => format!("{:?}", VERY_LARGE.copysign(float)),
        Value::Float(float) if number != Some(Number::F64) => format!("{:?}", float as f32),
        _ => value.to_string(),
    }
}
