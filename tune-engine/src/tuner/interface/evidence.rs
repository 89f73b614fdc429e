//! The faults that a caller knows before a task, and what the task adds to them or clears.

use crate::outcome::Rejection;
use crate::problem::Case;
use std::collections::{BTreeMap, BTreeSet};
use tune_core::tuning::{Config, Fault};

/// A configuration that did harm in an earlier task.
#[derive(Clone, Debug)]
pub struct KnownFault {
    /// The configuration.
    pub config: Config,
    /// What it did.
    pub fault: Fault,
    /// The calls in which it did that, as far as they are known.
    pub calls: Vec<Case>,
    /// Whether it gets another chance. If not, it is never run.
    pub is_due: bool,
}

/// The smallest call in which every configuration failed in an earlier task.
#[derive(Clone, Debug)]
pub struct KnownLimit {
    /// The call.
    pub call: Case,
    /// Whether it is tried again. If not, no call that is as large in every size is run.
    pub is_due: bool,
}

/// A failure, and the smallest call that showed it.
#[derive(Clone, Debug)]
pub struct SeenFault {
    /// What happened.
    pub rejection: Rejection,
    /// The call; `None` if the journal or a shard has the fault and not its call.
    pub call: Option<Case>,
}

impl SeenFault {
    /// The call that showed a rejection which is recorded against `workload`, if that is known.
    pub(crate) fn call(rejection: &Rejection, workload: &Case) -> Option<Case> {
        match (rejection.arguments.clone(), rejection.is_at_probe) {
            (none, is_at_probe) if none.is_empty() => (!is_at_probe).then(|| workload.clone()),
            (arguments, true) => Some(Case::probe(arguments)),
            (arguments, false) => Some(Case { arguments, ..workload.clone() }),
        }
    }
}

/// What a task showed of faults, whether or not it found a winner.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The configurations that did harm. A known fault is among them only if it was due, and was seen again.
    pub faults: BTreeMap<Config, SeenFault>,
    /// The known faults that were due, and passed in their own calls, the workloads and the probes.
    pub cleared: BTreeSet<Config>,
    /// The smallest calls in which every configuration fails. Each has its `call`.
    pub limits: Vec<SeenFault>,
    /// The positions among the task's known limits of those that were due, and at which the finalists are now right.
    pub lifted: BTreeSet<usize>,
}
