//! Adds up a run's launches: for each function, the calls and the time of each *shape*.
//!
//! A shape is what the best configuration can depend on: the sizes, the flags, and which floats are zero. Calls that differ
//! only in such things as a seed or a time step have one shape.

use super::launches::{Launched, Seen};
use std::collections::BTreeMap;
use std::rc::Rc;
use tune_core::recording::Launch;
use tune_core::tuning::{Access, Value};
use tune_project::cache::sizes::scalars;
use tune_spec::expr::Expr;
use tune_spec::function::Function;

/// What a call that never ran is taken to need, if no call of its function ran: about what a GPU takes to start one.
const GUESSED_NS: f64 = 5_000.0;

/// All the launches, by the address of their function.
#[derive(Default)]
pub(super) struct Profile {
    functions: BTreeMap<usize, FunctionTally>,
    /// The launches that were captured into a graph.
    pub(super) in_graphs: u64,
}

struct FunctionTally {
    launched: Rc<Launched>,
    sizes: Vec<usize>,
    shapes: BTreeMap<Vec<i64>, ShapeTally>,
}

#[derive(Default)]
struct ShapeTally {
    count: u64,
    arguments: Vec<Value>,
    /// A driver may still be compiling during the first call, so that one is apart.
    first_ns: Option<u64>,
    later: u64,
    later_ns: u64,
    /// For each buffer, the calls in which it was uncached.
    uncached: BTreeMap<usize, u64>,
}

/// The calls of one function.
pub(super) struct FunctionProfile {
    pub(super) launched: Rc<Launched>,
    pub(super) shapes: Vec<Shape>,
}

/// The calls of one shape.
#[derive(Clone)]
pub(super) struct Shape {
    /// Those of one of the calls.
    pub(super) arguments: Vec<Value>,
    /// The inputs, by argument, that came from memory in most of them.
    pub(super) uncached: Vec<usize>,
    pub(super) count: u64,
    pub(super) time_ns: f64,
}

/// The integer arguments by which a launch chooses its row, or that decide what it may choose.
pub(super) fn sizes(function: &Function) -> Vec<usize> {
    let is_named = |arg| function.key.iter().chain(&function.requires).any(|it| it.any(|part| *part == Expr::Arg(arg)));
    let is_integer = |arg: usize| {
        let numbers = |ty: tune_spec::types::Type| function.instances().into_iter().map(move |it| ty.resolve(&it));
        function.args[arg].number_type().is_some_and(|ty| numbers(ty).all(|number| !number.is_float()))
    };
    let mut all = Vec::from_iter((0..function.args_before_offsets()).filter(|&arg| is_named(arg) && is_integer(arg)));
    all.extend(function.size_args().into_iter().chain(function.axis_args()));
    all.retain(|arg| *arg < function.args_before_offsets());
    all.sort();
    all.dedup();
    all
}

/// What counts of each of a call's scalars, given the function's [`sizes`].
pub(super) fn shape_of(function: &Function, sizes: &[usize], arguments: &[Value]) -> Vec<i64> {
    let part = |arg: usize| match arguments[arg] {
        Value::Int(size) if sizes.contains(&arg) => size,
        Value::Int(_) | Value::Large(_) => 0,
        Value::Bool(flag) => flag.into(),
        Value::Float(float) => (float != 0.0).into(),
    };
    scalars(function).map(part).collect()
}

impl Profile {
    pub(super) fn add(&mut self, Seen { function: launched, launch, .. }: Seen) {
        let (function, Launch { time, uncached, arguments, .. }) = (&launched.tunable.function, launch);
        let new = || FunctionTally { launched: Rc::clone(launched), sizes: sizes(function), shapes: BTreeMap::new() };
        let tally = self.functions.entry(Rc::as_ptr(launched).addr()).or_insert_with(new);
        let shape = tally.shapes.entry(shape_of(function, &tally.sizes, &arguments)).or_default();
        shape.count += 1;
        // The first call is seldom typical. This keeps one from the later half, and the same one in every run.
        if shape.count.is_power_of_two() {
            shape.arguments = arguments;
        }
        match (time, shape.first_ns) {
            (None, _) => self.in_graphs += 1,
            (Some(_), None) => shape.first_ns = time,
            (Some(time), Some(_)) => {
                (shape.later, shape.later_ns) = (shape.later + 1, shape.later_ns.saturating_add(time))
            }
        }
        for (bit, (arg, buffer)) in function.buffers().take(64).enumerate() {
            if uncached >> bit & 1 == 1 && buffer.access == Access::In && !buffer.is_uncached {
                *shape.uncached.entry(arg).or_default() += 1;
            }
        }
    }

    /// The functions, the one with the most time first.
    pub(super) fn finish(self) -> Vec<FunctionProfile> {
        let mut all = Vec::from_iter(self.functions.into_values().map(FunctionTally::finish));
        all.sort_by(|a, b| time_of(&b.shapes).total_cmp(&time_of(&a.shapes)));
        all
    }
}

impl FunctionTally {
    fn finish(self) -> FunctionProfile {
        let usual = |shape: &ShapeTally| match shape.later {
            0 => shape.first_ns.map(|time| time as f64),
            later => Some(shape.later_ns as f64 / later as f64),
        };
        let known = Vec::from_iter(self.shapes.values().filter_map(usual));
        let guess = if known.is_empty() { GUESSED_NS } else { known.iter().sum::<f64>() / known.len() as f64 };
        let shape = |tally: ShapeTally| Shape {
            time_ns: usual(&tally).unwrap_or(guess) * tally.count as f64,
            uncached: tally
                .uncached
                .iter()
                .filter(|(_, calls)| **calls * 2 >= tally.count)
                .map(|(arg, _)| *arg)
                .collect(),
            count: tally.count,
            arguments: tally.arguments,
        };
        FunctionProfile { launched: self.launched, shapes: self.shapes.into_values().map(shape).collect() }
    }
}

pub(super) fn time_of<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> f64 {
    shapes.into_iter().map(|shape| shape.time_ns).sum()
}

pub(super) fn count_of<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> u64 {
    shapes.into_iter().map(|shape| shape.count).sum()
}
