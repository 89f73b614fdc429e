//! Holds the faults and limits that a task began with, and gathers the [`Evidence`] that it adds.

use crate::outcome::Rejection;
use crate::problem::Case;
use crate::threads::locked;
use crate::tuner::interface::{Evidence, KnownFault, SeenFault, Task, Verdict};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::sync::Mutex;
use tune_core::tuning::{Config, Value};

pub struct TaskFaults<'a> {
    task: &'a Task<'a>,
    known: BTreeMap<&'a Config, &'a KnownFault>,
    /// The positions of the sizes among a case's arguments.
    size_arguments: Vec<usize>,
    evidence: Mutex<Evidence>,
    /// The due limits at which some configuration could not be checked.
    unchecked_limits: Mutex<BTreeSet<usize>>,
}

/// Whether each of `sizes` is at least that of `other`. Nothing is as large as a call that has no sizes.
pub fn is_as_large(sizes: &[i64], other: &[i64]) -> bool {
    !other.is_empty() && zip(sizes, other).all(|(size, other)| size >= other)
}

impl<'a> TaskFaults<'a> {
    pub fn new(task: &'a Task<'a>) -> Self {
        Self {
            task,
            known: task.known_faults.iter().map(|known| (&known.config, known)).collect(),
            size_arguments: task.problem.size_arguments(),
            evidence: Mutex::default(),
            unchecked_limits: Mutex::default(),
        }
    }

    /// The known fault of a configuration that gets another chance.
    pub fn due(&self, config: &Config) -> Option<&'a KnownFault> {
        self.known.get(config).copied().filter(|known| known.is_due)
    }

    /// Whether a configuration has a known fault that is not due, and so must not run.
    pub fn is_excluded(&self, config: &Config) -> bool {
        self.known.get(config).is_some_and(|known| !known.is_due)
    }

    /// A configuration's known fault, if it [is excluded](Self::is_excluded).
    pub fn exclusion(&self, config: &Config) -> Option<SeenFault> {
        let known = self.known.get(config).filter(|known| !known.is_due)?;
        Some(SeenFault { rejection: Rejection::known(known.fault), call: known.calls.first().cloned() })
    }

    /// Notes that a configuration did harm. Of several calls that show it, the smallest is kept.
    pub fn add(&self, config: &Config, seen: SeenFault) {
        if self.is_excluded(config) || seen.rejection.is_known || !seen.rejection.fault.is_harmful() {
            return;
        }
        let bytes = |seen: &SeenFault| {
            let layouts = seen.call.as_ref().and_then(|call| self.task.problem.buffers(call).ok());
            layouts.map_or(usize::MAX, |all| all.iter().fold(0, |sum, layout| layout.bytes().saturating_add(sum)))
        };
        let evidence = &mut *locked(&self.evidence);
        evidence.cleared.remove(config);
        if evidence.faults.get(config).is_none_or(|earlier| bytes(&seen) < bytes(earlier)) {
            evidence.faults.insert(config.clone(), seen);
        }
    }

    /// Takes in what all its checks say of a configuration.
    pub fn conclude(&self, config: &Config, verdict: Verdict) {
        match verdict {
            Verdict::Wrong(seen) => self.add(config, seen),
            Verdict::Right | Verdict::IsReference => self.clear(config),
            Verdict::Refused(_) | Verdict::Unchecked(_) => {}
        }
    }

    /// Notes that a configuration has passed every check, which clears its fault if that is due.
    pub fn clear(&self, config: &Config) {
        let evidence = &mut *locked(&self.evidence);
        if self.due(config).is_some() && !evidence.faults.contains_key(config) {
            evidence.cleared.insert(config.clone());
        }
    }

    pub fn sizes(&self, case: &Case) -> Vec<i64> {
        let size = |at: &usize| if let Some(Value::Int(size)) = case.arguments.get(*at) { *size } else { 0 };
        self.size_arguments.iter().map(size).collect()
    }

    /// A probe like `case`, with other sizes.
    pub fn resized(&self, case: &Case, sizes: &[i64]) -> Case {
        let mut arguments = case.arguments.clone();
        zip(&self.size_arguments, sizes).for_each(|(at, size)| arguments[*at] = Value::Int(*size));
        Case::probe(arguments)
    }

    /// The limits that hold in this task: the known ones that are not due, and those that it has found.
    pub fn limits(&self) -> Vec<Case> {
        let known = self.task.known_limits.iter().filter(|limit| !limit.is_due).map(|limit| limit.call.clone());
        known.chain(locked(&self.evidence).limits.iter().filter_map(|limit| limit.call.clone())).collect()
    }

    /// The limit that a call is at or past, so that a launch would refuse it.
    pub fn limit_reached_by(&self, case: &Case) -> Option<Case> {
        self.limits().into_iter().find(|limit| is_as_large(&self.sizes(case), &self.sizes(limit)))
    }

    pub fn add_limit(&self, limit: SeenFault) {
        locked(&self.evidence).limits.push(limit);
    }

    /// Notes that the known limit at this position could not be tried, and so cannot be lifted.
    pub fn keep_limit(&self, position: usize) {
        locked(&self.unchecked_limits).insert(position);
    }

    /// Lifts the due limits that were tried and not found again. Call it once some configuration has passed.
    pub fn lift_limits(&self) {
        for (position, limit) in self.task.known_limits.iter().enumerate().filter(|(_, limit)| limit.is_due) {
            if self.limit_reached_by(&limit.call).is_none() && !locked(&self.unchecked_limits).contains(&position) {
                locked(&self.evidence).lifted.insert(position);
            }
        }
    }

    pub fn take_evidence(&self) -> Evidence {
        std::mem::take(&mut locked(&self.evidence))
    }
}
