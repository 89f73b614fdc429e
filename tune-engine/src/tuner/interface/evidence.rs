//! The faults that a caller knows before a task, and what the task adds to them or clears.

use crate::outcome::Rejection;
use crate::problem::Case;
use std::collections::{BTreeMap, BTreeSet};
use tune_core::table::{Is, Relation, Test};
use tune_core::tuning::{Config, Fault, Value};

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

/// Calls in which every configuration fails, and which a launch therefore refuses.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// They are those for which all of these hold.
    pub tests: Vec<Test>,
    /// The plainest that was seen.
    pub call: Case,
}

impl Limit {
    /// The calls that are as large as `call` in each of the `sizes`, which are positions among its arguments.
    pub fn from_sizes_of(call: Case, sizes: &[usize]) -> Self {
        Self { tests: sizes.iter().map(|arg| Test::at_least(*arg, call.integer(*arg).unwrap_or(0))).collect(), call }
    }

    /// Whether it takes in a call, for a configuration whose parameters have these `values`.
    pub fn refuses(&self, call: &Case, values: &[i64]) -> bool {
        self.tests.iter().all(|test| test.holds(&|arg| call.arguments[arg], values))
    }

    /// Each argument that it names with its least value, if it asks no more than that they are large.
    pub(crate) fn least_sizes(&self) -> Option<Vec<(usize, i64)>> {
        let least = |test: &Test| match test.is {
            Is::Beside(Relation::AtLeast, Value::Int(least)) => Some((test.arg, least)),
            _ => None,
        };
        self.tests.iter().map(least).collect()
    }

    /// Whether it refuses just the calls that are as large as its own in each of the `sizes`.
    pub fn is_corner(&self, sizes: &[usize]) -> bool {
        *self == Self::from_sizes_of(self.call.clone(), sizes)
    }
}

/// A limit that an earlier task found.
#[derive(Clone, Debug)]
pub struct KnownLimit {
    /// The limit.
    pub limit: Limit,
    /// Whether it is tried again. If not, none of its calls is run.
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
    /// The limits that it found, each with what happens in its call.
    pub limits: Vec<(Limit, Fault)>,
    /// The positions among the task's known limits of those that were due, and at which the finalists are now right.
    pub lifted: BTreeSet<usize>,
}
