//! What a caller asks of the tuner.

use super::evidence::{KnownFault, KnownLimit};
use crate::journal::Home;
use crate::outcome::Outcome;
use crate::pool::WorkerCommand;
use crate::problem::{Case, Problem};
use crate::range::{Region, Sizes};
use crate::search::Strategy;
use crate::search::shard::Shard;
use crate::space::Space;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tune_core::tuning::{Config, SearchOptions};

/// What holds for every task that a [`Tuner`](crate::tuner::Tuner) is given.
#[derive(Clone)]
pub struct Settings {
    /// How to start a worker.
    pub worker: WorkerCommand,
    /// The journal's folder.
    pub home: Home,
    /// The most workers of all tuners together; by default one per core, or one on the simulator.
    pub jobs: Option<usize>,
    /// How many tuners, this one among them, work at once and so share the workers and the host's memory.
    pub tuners_at_once: usize,
    /// How long one compilation or run may take; by default it scales with the reference's.
    pub timeout: Option<Duration>,
    /// How long to wait while another process has the device; by default for ever.
    pub most_wait: Option<Duration>,
    /// Set it to end the search, and get the best so far.
    pub stop: Arc<AtomicBool>,
}

/// Makes a strategy for each workload's space.
pub type StrategyFactory = dyn Fn(&Space) -> Box<dyn Strategy> + Send + Sync;

/// One problem to tune, with what is already known of it.
pub struct Task<'a> {
    /// The problem.
    pub problem: &'a dyn Problem,
    /// The cases to find a winner for.
    pub workloads: Vec<Workload>,
    /// The ranges that some of those are samples of.
    pub ranges: Vec<Range<'a>>,
    /// How to search.
    pub search: SearchOptions,
    /// Takes the place of the strategy that `search` names.
    pub custom_strategy: Option<&'a StrategyFactory>,
    /// Configurations to measure after the default and before any search. They do not count against the budget.
    pub always_timed: Vec<Config>,
    /// Of the configurations that [`verdicts`](crate::tuner::Tuner::verdicts) is asked about, those that are only last resorts.
    pub last_resorts: Vec<Config>,
    /// The configurations that did harm in earlier tasks.
    pub known_faults: Vec<KnownFault>,
    /// The configurations that were verified again after a fault, and passed. What the journal holds against them is older.
    pub cleared: Vec<Config>,
    /// The calls in which every configuration failed in earlier tasks.
    pub known_limits: Vec<KnownLimit>,
    /// How much of the work to do.
    pub part: Part,
    /// Whether to forget what the journal holds.
    pub is_fresh: bool,
}

/// A range of sizes, which gets one rule in the place of a winner for each of its samples.
pub struct Range<'a> {
    /// Its cases.
    pub sizes: &'a dyn Sizes,
    /// The rule so far, if there is one. Only a clearly faster one replaces it.
    pub incumbent: Vec<Region>,
}

impl Range<'_> {
    pub(crate) fn has_as_incumbent(&self, config: &Config) -> bool {
        self.incumbent.iter().any(|region| region.configs.contains(config))
    }
}

/// Where in a range a workload is. A task lists a range's samples from the smallest to the largest.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The range's position in the task.
    pub range: usize,
    /// One for each of its axes.
    pub sizes: Vec<i64>,
}

/// How much of a task to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The search and the finals.
    Whole,
    /// One shard of the search, and no finals.
    Shard(Shard),
    /// The finals, among the findings, those that are always timed and what the journal holds.
    Finals,
}

/// A case to find a winner for, with what is already known of it.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// The case.
    pub case: Case,
    /// Set if it is one of the sizes at which a range is searched.
    pub sample: Option<Sample>,
    /// Where its measurements are kept. Without this they are neither kept nor resumed.
    pub journal: Option<JournalKeys>,
    /// The winner so far. It is in the final, and only a clearly faster one replaces it.
    pub incumbent: Option<Config>,
    /// Whether that won on this very workload. If it now times out, the machine is taken to be at fault.
    pub is_incumbent_trusted: bool,
    /// Another configuration that is in the final whatever its time, so that it gets verified in full.
    pub always_verified: Option<Config>,
    /// The position in the task of an earlier workload that a launch cannot tell from this one. The finalists of both
    /// then include the configurations that are least bad on both.
    pub same_call_as: Option<usize>,
    /// Results from elsewhere to guide the search, one list for each source. `None` is a failure.
    pub warm_starts: Vec<Vec<(Config, Option<f64>)>>,
    /// What shards of this search measured.
    pub findings: Vec<(Config, Outcome)>,
}

/// The names of a workload's two journal files.
#[derive(Clone, Debug)]
pub struct JournalKeys {
    /// A hash of all that one measurement depends on. It leaves out the space, so that a wider one reuses them.
    pub measurements: String,
    /// A hash of that and the space, for finalists that failed: the space decides which sizes they are tried at.
    pub finals: String,
}

impl Workload {
    /// A workload of which nothing is known.
    pub fn new(case: Case) -> Self {
        Self { case, ..Self::default() }
    }

    /// Its sizes, if it is a sample of this range.
    pub(crate) fn sample_of(&self, range: usize) -> Option<&[i64]> {
        self.sample.as_ref().filter(|sample| sample.range == range).map(|sample| &sample.sizes[..])
    }
}

impl<'a> Task<'a> {
    /// The whole search of a problem that has one case, of which nothing is known or kept.
    pub fn single(problem: &'a dyn Problem, search: SearchOptions) -> Self {
        let workloads = vec![Workload::new(Case::of_workload(0, problem.own_arguments()))];
        Self {
            problem,
            workloads,
            ranges: Vec::new(),
            search,
            custom_strategy: None,
            always_timed: Vec::new(),
            last_resorts: Vec::new(),
            known_faults: Vec::new(),
            cleared: Vec::new(),
            known_limits: Vec::new(),
            part: Part::Whole,
            is_fresh: false,
        }
    }
}
