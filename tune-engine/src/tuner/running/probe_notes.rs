//! What one configuration's probes have taught, which saves work in the next one's.

use crate::problem::{Case, Scale};
use crate::tuner::interface::Task;
use std::collections::HashSet;
use std::iter::zip;
use tune_core::tuning::{Config, Value};

#[derive(Default)]
pub struct ProbeNotes {
    /// Calls in which a configuration failed, or that a due limit names. Each configuration is tried in these first.
    pub telling: Vec<Case>,
    /// Calls in which the default, as the reference, leaves unwritten what it writes in the workloads.
    pub doubted: Vec<Case>,
    /// Calls on which the configurations have been asked whether they side with the default.
    pub polled: Vec<Case>,
    /// The scales at which nothing more is verified.
    pub dropped_scales: Vec<Scale>,
    /// The sizes that set an output's elements apart without adding any, as strides and offsets do.
    pub spreading: Option<Vec<usize>>,
    /// The configurations that have served as the reference where the default could not.
    pub stand_ins: Vec<Config>,
    /// The arguments that the reference has run with at 0 or below, and those with which it then hung or crashed.
    ran_when_low: HashSet<usize>,
    lost_when_low: HashSet<usize>,
}

/// The integers that are 0 or below in `call`, and above it in `workload`.
fn low_arguments<'a>(call: &'a Case, workload: &'a Case) -> impl Iterator<Item = usize> + 'a {
    let is_low = |pair| matches!(pair, (&Value::Int(..=0), &(Value::Int(1..) | Value::Large(_))));
    zip(&call.arguments, &workload.arguments).enumerate().filter(move |(_, pair)| is_low(*pair)).map(|(arg, _)| arg)
}

impl ProbeNotes {
    pub fn new(task: &Task) -> Self {
        let due = task
            .known_limits
            .iter()
            .filter(|known| known.is_due && !known.limit.is_corner(&task.problem.size_arguments()));
        Self { telling: due.map(|known| known.limit.call.clone()).collect(), ..Self::default() }
    }

    /// Takes in whether the reference ran a call to its end.
    pub fn add_reference_run(&mut self, call: &Case, workload: &Case, has_ended: bool) {
        for arg in low_arguments(call, workload) {
            if has_ended {
                self.ran_when_low.insert(arg);
            } else if !self.ran_when_low.contains(&arg) {
                self.lost_when_low.insert(arg);
            }
        }
    }

    /// Whether a call is not worth making. A step of 0 hangs the reference in every call, and each wait is long.
    pub fn is_hopeless(&self, call: &Case, workload: &Case) -> bool {
        self.dropped_scales.contains(&call.scale)
            || low_arguments(call, workload).any(|arg| self.lost_when_low.contains(&arg))
    }
}

#[test]
fn an_argument_is_given_up_only_if_the_reference_has_never_run_with_it_at_zero() {
    let call = |n, step| Case::probe(vec![Value::Int(n), Value::Int(step)]);
    let (mut notes, workload) = (ProbeNotes::default(), call(64, 1));
    notes.add_reference_run(&call(0, 1), &workload, true);
    notes.add_reference_run(&call(0, 0), &workload, false);
    let calls = [call(9, 0), call(9, -1), call(0, 1), call(9, 2)];
    assert_eq!(calls.map(|call| notes.is_hopeless(&call, &workload)), [true, true, false, false]);
}
