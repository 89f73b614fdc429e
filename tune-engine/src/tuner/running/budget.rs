//! A task's clock, its time limit, and whether the user has interrupted it.

use crate::threads::locked;
use crate::tuner::policy;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Tells the time. Tests put one in the place of `Instant::now`.
pub type Clock = Arc<dyn Fn() -> Instant + Send + Sync>;

/// Every time here is counted from the task's beginning.
pub struct TimeBudget {
    clock: Clock,
    started: Instant,
    pub limit: Option<Duration>,
    stop: Arc<AtomicBool>,
    /// When the search is to end, and whether every workload has a result so that it can.
    search: Mutex<(Option<Duration>, bool)>,
}

impl TimeBudget {
    pub fn start(seconds: Option<f64>, stop: Arc<AtomicBool>, clock: Clock) -> Self {
        let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self { started: clock(), clock, limit, stop, search: Mutex::new((limit, false)) }
    }

    pub fn elapsed(&self) -> Duration {
        (self.clock)() - self.started
    }

    /// A multiple of the limit, or without one a time that never comes.
    pub fn limit_times(&self, factor: f64) -> Duration {
        let multiple = |limit: Duration| Duration::try_from_secs_f64(limit.as_secs_f64() * factor).ok();
        self.limit.and_then(multiple).unwrap_or(Duration::MAX)
    }

    pub fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Whether `time` has passed, or the user will not wait for it.
    pub fn is_past(&self, time: Duration) -> bool {
        self.is_interrupted() || self.elapsed() > time
    }

    /// Whether the task should do no more than it must.
    pub fn is_hurried(&self) -> bool {
        self.is_past(self.limit_times(1.0))
    }

    /// Sets when the search ends. It goes on for a while after that unless every workload `has_results`.
    pub fn plan_search(&self, end: Option<Duration>, has_results: bool) {
        *locked(&self.search) = (end, has_results);
    }

    pub fn search_time_left(&self) -> Option<Duration> {
        locked(&self.search).0.map(|end| end.saturating_sub(self.elapsed()))
    }

    pub fn is_search_over(&self) -> bool {
        let is_late = self.search_time_left() == Some(Duration::ZERO);
        let is_hopeless = || self.is_hurried() && self.elapsed() > policy::GRACE;
        self.is_interrupted() || is_late && (locked(&self.search).1 || is_hopeless())
    }
}
