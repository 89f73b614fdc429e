//! What a workload's runs have cost so far, and what that foretells of the next candidate.

use crate::problem::Case;
use crate::tuner::policy;
use std::time::Duration;
use tune_core::tuning::Config;

#[derive(Clone, Default)]
pub struct Forecast {
    /// The case on which candidates are screened, once that has been looked for.
    pub small_case: Option<Option<Case>>,
    /// The fastest configuration, and its nanoseconds.
    pub leader: Option<(Config, f64)>,
    /// Whether any run was costly, the reference's too.
    pub is_costly: bool,
    /// The least that a configuration's time has grown from the workload's small case to the workload.
    pub least_growth: Option<f64>,
    /// The most that a first run took beyond the device's time: in restoring, comparing and a driver's late compiling.
    overhead: Duration,
}

impl Forecast {
    /// Takes in a configuration's time on the workload.
    pub fn add_time(&mut self, config: &Config, nanos: f64) {
        self.is_costly |= nanos >= policy::COSTLY_NS;
        if self.best().is_none_or(|best| nanos < best) {
            self.leader = Some((config.clone(), nanos));
        }
    }

    /// Takes in one configuration's times on the small case and on the workload.
    pub fn add_growth(&mut self, small: f64, whole: f64) {
        self.least_growth = Some(self.least_growth.unwrap_or(f64::INFINITY).min(whole / small));
    }

    pub fn add_overhead(&mut self, overhead: Duration) {
        self.overhead = self.overhead.max(overhead);
    }

    pub fn best(&self) -> Option<f64> {
        self.leader.as_ref().map(|(_, nanos)| *nanos)
    }

    /// The least time to expect of a candidate that took `small` on the small case, if that rules it out.
    pub fn hopeless_time(&self, small: f64) -> Option<f64> {
        let least = small * self.least_growth?;
        (least > policy::COSTLY_NS.max(self.best()? * policy::HOPELESS)).then_some(least)
    }

    /// The device time past which a run is of no interest.
    pub fn far_past_best(&self) -> Option<Duration> {
        Some(Duration::try_from_secs_f64(self.best()? * policy::FAR_PAST / 1e9).ok()? + policy::RESTART)
    }

    /// How long to wait for a run before giving it up.
    pub fn patience(&self) -> Option<Duration> {
        Some(self.far_past_best()? + self.overhead * policy::OVERHEADS)
    }
}
