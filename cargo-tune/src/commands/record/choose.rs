//! Chooses the calls that are worth tuning for.

use super::launches::Launched;
use super::profile::{FunctionProfile, shape_of, sizes, time_of};
use super::workloads::{Proposal, propose};
use tune_project::program::calls::{Call, MOST_CALLS};
use tune_project::program::workloads_of;
use tune_spec::function::Workload;
use tune_spec::types::instance_name;

/// A workload with less of the device's time than this is not worth a search.
const LEAST_PERCENT: f64 = 0.2;
/// It is all the same, if with the function's lesser ones it comes to this much.
const MOST_PERCENT_LEFT_OUT: f64 = 1.0;
/// Each of a function's configurations is measured on all its workloads. Other calls get the nearest one's winner.
const MOST_OF_ONE_FUNCTION: usize = 16;

/// What is kept of one function's calls.
pub(super) struct Chosen {
    pub(super) calls: Vec<Call>,
    /// Why some or all are not.
    pub(super) note: Option<String>,
}

/// For each of the `functions`, in their order. A call that the `earlier` recording has keeps its text, and so its results.
pub(super) fn choose(functions: &[FunctionProfile], earlier: &[Call]) -> Vec<Chosen> {
    let (total, mut room) = (functions.iter().map(|function| time_of(&function.shapes)).sum::<f64>(), MOST_CALLS);
    let of_function = |FunctionProfile { launched, shapes }: &FunctionProfile| {
        let (tunable, types) = (&launched.tunable, instance_name(&launched.types));
        let mut chosen = Chosen { calls: Vec::new(), note: None };
        if let Some(why) = why_untunable(launched, functions) {
            return Chosen { note: Some(why.into()), ..chosen };
        }
        let mut left_ns = time_of(shapes);
        for Proposal { text, count, time_ns } in propose(launched, shapes) {
            let percent = 100.0 * time_ns / total;
            if percent < LEAST_PERCENT && 100.0 * left_ns / total < MOST_PERCENT_LEFT_OUT {
                break;
            }
            left_ns -= time_ns;
            if chosen.calls.len() == MOST_OF_ONE_FUNCTION || room == 0 {
                chosen.note = Some("its other calls get the nearest workload's winner".into());
                break;
            }
            match workloads_of(tunable, &types, &text) {
                Ok(workloads) => {
                    let (package, function) = (launched.package.clone(), tunable.name().to_owned());
                    let workload = earlier_text(launched, &workloads, earlier).unwrap_or(text);
                    let percent = (percent * 10.0).round() / 10.0;
                    chosen.calls.push(Call { package, function, types: types.clone(), workload, count, percent });
                    room -= 1;
                }
                Err(why) => chosen.note = Some(format!("no workload can be made of a call: {why}")),
            }
        }
        if chosen.calls.is_empty() && chosen.note.is_none() {
            chosen.note = Some("too little time to matter".into());
        }
        chosen
    };
    functions.iter().map(of_function).collect()
}

/// The calls of two recordings. One that is in both has the figures of the run in which it matters more.
pub(super) fn joined(mut calls: Vec<Call>, earlier: Vec<Call>) -> Vec<Call> {
    for old in earlier {
        let is_same = |call: &&mut Call| {
            call.is_of(old.package.as_ref().map(|package| package.name.as_str()))
                && (&call.function, &call.types, &call.workload) == (&old.function, &old.types, &old.workload)
        };
        match calls.iter_mut().find(is_same) {
            Some(call) if call.percent < old.percent => (call.count, call.percent) = (old.count, old.percent),
            Some(_) => {}
            None => calls.push(old),
        }
    }
    calls
}

fn why_untunable(launched: &Launched, all: &[FunctionProfile]) -> Option<&'static str> {
    if launched.tunable.function.params.is_empty() {
        return Some("it has no parameters");
    }
    let name = |it: &Launched| it.package.as_ref().map(|package| package.name.clone());
    let foremost = all.iter().find(|other| name(&other.launched) == name(launched))?;
    (foremost.launched.tunable.root != launched.tunable.root)
        .then_some("another version of its package takes more time")
}

/// The text of an earlier call that differs from this one only in values that are no part of a shape, such as a seed.
fn earlier_text(launched: &Launched, workloads: &[Workload], earlier: &[Call]) -> Option<String> {
    let (tunable, types) = (&launched.tunable, instance_name(&launched.types));
    let sizes = sizes(&tunable.function);
    let shapes = |workloads: &[Workload]| {
        let shape =
            |it: &Workload| (shape_of(&tunable.function, &sizes, &it.values), it.range.clone(), it.uncached.clone());
        Vec::from_iter(workloads.iter().map(shape))
    };
    let is_same = |call: &&Call| {
        call.is_of(launched.package.as_ref().map(|package| package.name.as_str()))
            && (call.function.as_str(), &call.types) == (tunable.name(), &types)
            && workloads_of(tunable, &types, &call.workload).is_ok_and(|theirs| shapes(&theirs) == shapes(workloads))
    };
    earlier.iter().find(is_same).map(|call| call.workload.clone())
}
