//! What the threads of one task share: its cases, its clock and its time-outs.

use super::oracle::Oracle;
use super::station::Failure;
use super::{Error, Event, Part, Rig, Task, locked};
use crate::worker::protocol::Inputs;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tune_spec::config::Config;
use tune_spec::function::{Function, Site};
use tune_spec::problem::{Mistake, Problem};
use tune_spec::strategy::StrategySpec;

/// The share of a time budget that goes to the search. The finals get the rest.
const SEARCH_SHARE: f64 = 0.75;
/// However small the budget, this long is allowed for finding one configuration that is right.
const GRACE: Duration = Duration::from_secs(20);
/// How long the reference may take, since nothing is known before it.
const FIRST_TIMEOUT: Duration = Duration::from_secs(90);
/// A candidate may take this many times as long as the reference did, to compile and to run,
const SLOWDOWN: u32 = 10;
/// and this much more, as the reference is often far simpler to compile.
const SLACK: Duration = Duration::from_secs(10);

pub struct Job<'a> {
    pub rig: &'a Rig,
    pub task: &'a Task<'a>,
    pub part: Part<'a>,
    /// Tells workers one job from the next.
    pub number: u64,
    pub strategy: StrategySpec,
    pub started: Instant,
    /// Whether every workload has a configuration that is right.
    pub has_results: AtomicBool,
    cases: Mutex<Vec<Arc<Case>>>,
    warned: Mutex<BTreeSet<String>>,
    events: &'a (dyn Fn(Event) + Sync),
}

/// Arguments to run with, and the right output for them once it is known.
pub struct Case {
    pub id: usize,
    pub inputs: Inputs,
    pub oracle: Mutex<Option<Result<Arc<Oracle>, Failure>>>,
    /// How long the first good run took, with its compiling.
    pub baseline: OnceLock<Duration>,
}

impl<'a> Job<'a> {
    pub fn new(
        rig: &'a Rig,
        task: &'a Task<'a>,
        part: Part<'a>,
        number: u64,
        events: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self, Error> {
        if !rig.device.info().has_f64 && task.problem.uses_f64() {
            return Err(Error::Unable("the device has no `f64`".into()));
        }
        rig.device.adapter().find_compiler().map_err(|why| Error::Unable(why.to_string()))?;
        let strategy =
            task.search.strategy.as_deref().map(str::parse).transpose().map_err(mistake)?.unwrap_or_default();
        let (has_results, cases, warned) = Default::default();
        Ok(Self { rig, task, part, number, strategy, started: Instant::now(), has_results, cases, warned, events })
    }

    pub fn problem(&self) -> &'a Problem {
        self.task.problem
    }

    pub fn function(&self) -> &'a Function {
        self.task.problem.function()
    }

    /// Whether a configuration is this job's to measure, and not another shard's.
    pub fn owns(&self, config: &Config) -> bool {
        !matches!(self.part, Part::Shard(shard) if !shard.owns(&config.0))
    }

    pub fn emit(&self, event: Event) {
        (self.events)(event);
    }

    /// Warns, but only once.
    pub fn warn(&self, warning: String) {
        if locked(&self.warned).insert(warning.clone()) {
            self.emit(Event::Warning(warning));
        }
    }

    pub fn case(&self, inputs: Inputs) -> Arc<Case> {
        let mut cases = locked(&self.cases);
        let id = cases.iter().position(|case| case.inputs == inputs).unwrap_or(cases.len());
        if id == cases.len() {
            cases.push(Arc::new(Case { id, inputs, oracle: Mutex::default(), baseline: OnceLock::new() }));
        }
        Arc::clone(&cases[id])
    }

    pub fn workload_case(&self, workload: usize) -> Arc<Case> {
        let args = self.function().arguments(&self.function().workloads[workload], &self.problem().instance);
        self.case(Inputs { args, workload: Some(workload) })
    }

    /// A worker holds each buffer on the device, and on the host as it was, as it is and as it should be.
    pub fn bytes_per_worker(&self) -> u64 {
        let (function, instance) = (self.function(), &self.problem().instance);
        let bytes = |&workload: &usize| {
            let lengths = function.lengths(&self.workload_case(workload).inputs.args, instance).unwrap_or_default();
            function
                .buffers()
                .zip(lengths)
                .map(|((_, buffer), len)| len * buffer.element.size(instance) as u64)
                .sum::<u64>()
        };
        4 * self.task.workloads.iter().map(bytes).sum::<u64>()
    }

    pub fn timeout(&self, case: &Case) -> Duration {
        // A probe is no larger than a workload, and its reference may have been compiled already.
        let longest = || locked(&self.cases).iter().filter_map(|case| case.baseline.get().copied()).max();
        let baseline =
            if case.inputs.workload.is_some() { case.baseline.get().and_then(|_| longest()) } else { longest() };
        self.rig.settings.timeout.unwrap_or(baseline.map_or(FIRST_TIMEOUT, |baseline| baseline * SLOWDOWN + SLACK))
    }

    fn budget(&self) -> Option<Duration> {
        self.task.search.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
    }

    pub fn search_time_left(&self) -> Option<Duration> {
        let share = if let Part::Shard(_) = self.part { 1.0 } else { SEARCH_SHARE };
        self.budget().map(|budget| budget.mul_f64(share).saturating_sub(self.started.elapsed()))
    }

    pub fn is_interrupted(&self) -> bool {
        self.rig.settings.stop.load(Ordering::Relaxed)
    }

    pub fn is_search_over(&self) -> bool {
        let is_late = self.search_time_left() == Some(Duration::ZERO);
        self.is_interrupted()
            || is_late
                && (self.has_results.load(Ordering::Relaxed) || self.is_hurried() && self.started.elapsed() > GRACE)
    }

    /// Whether the finals should do no more than they must.
    pub fn is_hurried(&self) -> bool {
        self.is_interrupted() || self.budget().is_some_and(|budget| self.started.elapsed() > budget)
    }
}

pub fn mistake(message: impl ToString) -> Error {
    Error::Mistake(Mistake { site: Site::Function, message: message.to_string() })
}
