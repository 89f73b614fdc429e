//! A call that the tuner makes.

use tune_core::tuning::Value;

/// One set of arguments to run with. What the values mean is the problem's own affair.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// The position of the workload that this is; `None` for a probe, which only verifies.
    pub workload: Option<usize>,
    /// What tells this case from the problem's others.
    pub arguments: Vec<Value>,
}
