//! A case as the threads of a task share it: its data, its right output, and what its steps have cost.

use crate::bytes::Bytes;
use crate::outcome::Rejection;
use crate::pool::ProgramKey;
use crate::problem::{BufferLayout, Case, Contents, DataError};
use crate::protocol::Comparison;
use crate::threads::locked;
use crate::tuner::interface::StepError;
use crate::tuner::policy;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use tune_core::tuning::Config;

/// Each input that is packed, with its position among the buffers.
pub type PackedInputs = Vec<(usize, Arc<Bytes>)>;

/// A case, and what has been worked out for it so far.
pub struct CaseState {
    /// The number by which workers know it.
    pub id: usize,
    pub case: Case,
    pub layouts: Result<Vec<BufferLayout>, DataError>,
    /// Made once, for all workers.
    pub contents: OnceLock<Result<Vec<Contents>, StepError>>,
    /// How long its host functions took.
    pub host_time: Mutex<Duration>,
    /// Set once that has the time of a packing in it.
    pub first_packing: OnceLock<()>,
    /// Its inputs as some packings have them, by their keys, if they are small.
    pub packed: Mutex<BTreeMap<String, PackedInputs>>,
    pub wall_times: Mutex<WallTimes>,
    /// The machine's trouble is not kept here, so that another worker can try.
    pub right_output: Mutex<Option<Result<Arc<RightOutput>, StepError>>>,
    /// The configuration of the subject that last ran to give it, if there is no other reference.
    pub reference_config: Mutex<Option<Config>>,
    /// What each number in each written buffer may differ by for its own sensitivity, once that was needed.
    pub slack: OnceLock<Vec<Arc<Bytes>>>,
    pub measuring_slack: Mutex<()>,
    /// How long the first good run took, with its compiling.
    pub baseline: OnceLock<Duration>,
    /// The digests of the outputs that the problem's check has accepted.
    pub accepted: Mutex<BTreeSet<String>>,
    /// Whether its guard zones hold other numbers than usual.
    pub has_other_guards: bool,
}

/// How long a case's steps took by the host's clock, without any compiling.
#[derive(Clone, Copy, Default)]
pub struct WallTimes {
    /// To make its data.
    pub making: Duration,
    /// To give that to a worker.
    pub loading: Duration,
    /// The shortest of its runs, with restoring and reading back.
    pub run: Option<Duration>,
}

impl CaseState {
    pub fn new(id: usize, case: Case, layouts: Result<Vec<BufferLayout>, DataError>) -> Self {
        let (contents, host_time, wall_times, right_output) = Default::default();
        let (reference_config, slack, measuring_slack, baseline) = Default::default();
        Self {
            id,
            case,
            layouts,
            contents,
            host_time,
            first_packing: OnceLock::new(),
            packed: Mutex::default(),
            wall_times,
            right_output,
            reference_config,
            slack,
            measuring_slack,
            baseline,
            accepted: Mutex::default(),
            has_other_guards: false,
        }
    }

    /// The configuration of the subject that is at fault, if finding the right output ended in `rejection`.
    pub fn config_to_blame(&self, rejection: &Rejection) -> Option<Config> {
        locked(&self.reference_config).clone().filter(|_| rejection.needs_no_reference() && !rejection.is_known)
    }

    /// The size of all its buffers. A case that has none is larger than anything.
    pub fn bytes(&self) -> u64 {
        let Ok(layouts) = &self.layouts else { return u64::MAX };
        layouts.iter().fold(0, |sum, layout| sum.saturating_add(layout.bytes() as u64))
    }

    /// How long the tuner waits for a run that the device's clock puts at `on_device`. That clock leaves out the
    /// restoring and reading back, and on a simulator nearly everything.
    pub fn run_time(&self, on_device: Duration) -> Duration {
        locked(&self.wall_times).run.filter(|wall| *wall >= policy::TELLING_WALL).unwrap_or_default().max(on_device)
    }
}

/// What a case's written buffers should hold, and how near a candidate must come. It is empty where a check decides.
#[derive(Clone, Default)]
pub struct RightOutput {
    /// One for each written buffer, sorted if its order does not matter.
    pub buffers: Vec<Arc<Bytes>>,
    /// One for each of their planes.
    pub comparisons: Vec<Comparison>,
    /// Whether every element was written, in the float buffers that are only written.
    pub is_complete: bool,
    /// Tells whether a verdict in the journal was reached against the same output.
    pub digest: String,
    /// The program that computed it, unless the problem gave some of it or a host function did.
    pub program: Option<ProgramKey>,
    /// How long that program runs.
    pub reference_time: Duration,
}

/// A case with its right output.
#[derive(Clone, Copy)]
pub struct SolvedCase<'a> {
    pub state: &'a CaseState,
    pub right: &'a RightOutput,
}

/// One run of what gives the right output.
#[derive(Clone)]
pub struct ReferenceRun {
    /// `None` for a host function.
    pub program: Option<ProgramKey>,
    /// The written buffers.
    pub outputs: Vec<Arc<Bytes>>,
    /// How long the device took.
    pub time: Duration,
}
