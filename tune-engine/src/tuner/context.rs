//! What the threads of one task share: the device, the cases and the time-outs.

use super::budget::{Clock, TimeBudget};
use super::data_speed::DataSpeed;
use super::error::{Author, Cause, StepError};
use super::event::Event;
use super::evidence::SeenFault;
use super::faults::Faults;
use super::forecast::Forecast;
use super::memory::Memory;
use super::right_output::RightOutput;
use super::task::{Part, Settings, Task, Workload};
use super::threads::locked;
use super::verdict::Verdict;
use crate::bytes::Bytes;
use crate::host::HostRole;
use crate::outcome::Rejection;
use crate::pool::{Gate, Role, WorkerFactory};
use crate::problem::{BufferLayout, Case, Contents, DataError, Implementation};
use crate::space::Space;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use tune_core::tuning::{Access, Config, StrategySpec};
use tune_runtime::Device;
use tune_runtime::driver::{Calibration, DeviceExt};

/// How long the reference may take, since nothing is known before it.
const FIRST_TIMEOUT: Duration = Duration::from_secs(90);
/// A candidate may take this many times as long as the reference did, to compile and to run,
const SLOWDOWN: u32 = 10;
/// and this much more, as the reference is often far simpler to compile.
const SLACK: Duration = Duration::from_secs(10);
/// A run that took less by the host's clock may have spent it all waiting for a core.
const TELLING_WALL: Duration = Duration::from_millis(100);

/// What stays the same from one task to the next.
pub struct Machine {
    pub device: Device,
    pub settings: Settings,
    pub gate: Arc<Gate>,
    /// How many workers may run at once.
    pub jobs: usize,
    pub memory: Memory,
    pub workers: Arc<dyn WorkerFactory>,
    pub clock: Clock,
    /// How the device is timed, once a worker has checked its events.
    pub calibration: Mutex<Option<Calibration>>,
}

pub struct Context<'a> {
    pub machine: &'a Machine,
    pub task: &'a Task<'a>,
    pub strategy: StrategySpec,
    /// The subject's default configuration.
    pub default: Option<Config>,
    pub budget: TimeBudget,
    pub faults: Faults<'a>,
    /// Whether the user has heard that the reference fails above the workloads.
    pub has_warned_of_reference: AtomicBool,
    pub data_speed: Mutex<DataSpeed>,
    cases: Mutex<Vec<Arc<CaseState>>>,
    next_id: AtomicUsize,
    events: &'a (dyn Fn(Event) + Sync),
}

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
    pub forecast: Mutex<Forecast>,
    /// The case on which candidates for this one are screened, and the configurations that it allows.
    pub small_case: OnceLock<Option<(Arc<Space>, Case)>>,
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
        locked(&self.wall_times).run.filter(|wall| *wall >= TELLING_WALL).unwrap_or_default().max(on_device)
    }
}

impl<'a> Context<'a> {
    pub fn new(machine: &'a Machine, task: &'a Task<'a>, events: &'a (dyn Fn(Event) + Sync)) -> Result<Self, Cause> {
        if !machine.device.info().has_f64 && task.problem.uses_f64() {
            return Err(Cause::NoF64);
        }
        if task.problem.uses_images() && !machine.device.adapter().has_images() {
            return Err(Cause::NoImages);
        }
        if !machine.device.info().has_f16 && task.problem.computes_f16() {
            return Err(Cause::NoF16);
        }
        machine.device.adapter().find_compiler().map_err(Cause::NoCompiler)?;
        let strategy = task.search.strategy.as_deref().map(str::parse).transpose().map_err(Cause::Strategy)?;
        Ok(Self {
            machine,
            task,
            strategy: strategy.unwrap_or_default(),
            default: task.problem.subject().default_config(),
            budget: TimeBudget::start(task.search.seconds, task.part, &machine.settings.stop, &machine.clock),
            faults: Faults::new(task),
            has_warned_of_reference: AtomicBool::new(false),
            data_speed: Mutex::default(),
            cases: Mutex::default(),
            next_id: AtomicUsize::new(0),
            events,
        })
    }

    pub fn subject(&self) -> &'a dyn Implementation {
        self.task.problem.subject()
    }

    pub fn implementation(&self, role: Role) -> &'a dyn Implementation {
        self.task.problem.reference().filter(|_| role == Role::Reference).unwrap_or(self.subject())
    }

    /// What gives the right output.
    pub fn author(&self) -> Author {
        self.task.problem.reference().map_or(Author::Default, |reference| Author::Reference(reference.name().into()))
    }

    /// The text of one of the subject's configurations.
    pub fn text(&self, config: &Config) -> String {
        config.text(self.subject().params())
    }

    /// Whether a configuration is this task's to measure, and not another shard's.
    pub fn owns(&self, config: &Config) -> bool {
        !matches!(self.task.part, Part::Shard(shard) if !shard.owns(&config.0))
    }

    /// Whether a configuration is known to have worked on this device.
    pub fn is_trusted(&self, config: &Config) -> bool {
        let mut trusted = self.task.workloads.iter().filter(|workload| workload.is_incumbent_trusted);
        trusted.any(|workload| self.is_incumbent_of(workload, config))
    }

    /// Whether a configuration is a workload's winner so far, or one of its range's.
    pub fn is_incumbent_of(&self, workload: &Workload, config: &Config) -> bool {
        let mut range = workload.sample.iter().map(|sample| &self.task.ranges[sample.range]);
        workload.incumbent.as_ref() == Some(config) || range.any(|range| range.has_as_incumbent(config))
    }

    /// Whether a configuration's time on a workload is wanted however long it is. On a sample, only the default's is:
    /// a winner for small sizes may take very long at large ones.
    pub fn is_invited(&self, workload: &Workload, config: &Config) -> bool {
        if workload.sample.is_some() {
            return self.default.as_ref() == Some(config);
        }
        let of_workloads =
            self.task.workloads.iter().flat_map(|given| given.incumbent.iter().chain(&given.always_verified));
        self.default.iter().chain(&self.task.always_timed).chain(of_workloads).any(|invited| invited == config)
    }

    /// Whether a configuration is given memory that it must write before it reads.
    pub fn has_unwritten_memory(&self, state: &CaseState, config: &Config) -> bool {
        state.layouts.iter().flatten().any(|layout| layout.access == Access::Out)
            || self.subject().call(config, &state.case).is_ok_and(|call| !call.scratch.is_empty())
    }

    /// Whether a time-out under a limit of `limit_ms` would be one in this run too.
    pub fn would_time_out_again(&self, limit_ms: Option<u64>) -> bool {
        limit_ms.is_some_and(|limit| u128::from(limit) >= self.machine.settings.timeout.unwrap_or(SLACK).as_millis())
    }

    /// A rejection that says in which call it was seen, unless it says so already or that is a plain workload.
    pub fn seen_in(&self, call: &Case, mut rejection: Rejection) -> SeenFault {
        let is_plain = self.task.workloads.iter().any(|given| given.sample.is_none() && given.case == *call);
        if !is_plain && rejection.arguments.is_empty() {
            rejection.detail = format!("with {}, {}", self.task.problem.describe(call), rejection.detail);
            (rejection.arguments, rejection.is_at_probe) = (call.arguments.clone(), call.workload.is_none());
        }
        SeenFault { call: SeenFault::call(&rejection, call), rejection }
    }

    /// What a step that failed in `call` says of its configuration.
    pub fn verdict(&self, call: &Case, error: StepError) -> Verdict {
        match error {
            StepError::Rejected(harm) if harm.fault.is_harmful() => Verdict::Wrong(self.seen_in(call, harm)),
            StepError::Rejected(refusal) => Verdict::Refused(refusal),
            StepError::Disturbed(cause) => Verdict::Unchecked(Cause::Disturbed(cause).into()),
            StepError::Fatal(error) => Verdict::Unchecked(error),
        }
    }

    /// Notes the fault of a configuration that failed while it served as the reference.
    pub fn blame_reference(&self, state: &CaseState, rejection: &Rejection) {
        if let Some(config) = state.config_to_blame(rejection) {
            self.faults.add(&config, self.seen_in(&state.case, rejection.clone()));
        }
    }

    pub fn emit(&self, event: Event) {
        (self.events)(event);
    }

    /// The one state of a case.
    pub fn state(&self, case: &Case) -> Arc<CaseState> {
        let mut cases = locked(&self.cases);
        if let Some(known) = cases.iter().find(|known| known.case == *case) {
            return Arc::clone(known);
        }
        let state = Arc::new(CaseState {
            id: self.next_id.fetch_add(1, Ordering::Relaxed),
            case: case.clone(),
            layouts: self.task.problem.buffers(case),
            contents: OnceLock::new(),
            host_time: Mutex::default(),
            wall_times: Mutex::default(),
            right_output: Mutex::default(),
            reference_config: Mutex::default(),
            slack: OnceLock::new(),
            measuring_slack: Mutex::default(),
            baseline: OnceLock::new(),
            forecast: Mutex::default(),
            small_case: OnceLock::new(),
        });
        cases.push(Arc::clone(&state));
        state
    }

    /// Takes out the state of a case, unless it is a workload's.
    pub fn forget(&self, case: &Case) -> Option<Arc<CaseState>> {
        let mut cases = locked(&self.cases);
        let at = cases.iter().position(|known| known.case == *case)?;
        self.task.workloads.iter().all(|given| given.case != *case).then(|| cases.remove(at))
    }

    /// The seconds that making, sending and comparing a case's data are expected to take.
    pub fn seconds_for_data(&self, state: &CaseState) -> f64 {
        locked(&self.data_speed).seconds(state.bytes())
    }

    /// What `work` gives, and how long it took.
    pub fn clocked<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let started = self.budget.elapsed();
        (work(), self.budget.elapsed() - started)
    }

    /// How long a host function may take. A probe's is judged by what the others took.
    pub fn host_timeout(&self, state: &CaseState) -> Duration {
        let longest = locked(&self.cases).iter().map(|state| *locked(&state.host_time)).max().unwrap_or_default();
        let scaled = if state.case.workload.is_some() { FIRST_TIMEOUT } else { longest * SLOWDOWN + SLACK };
        self.machine.settings.timeout.unwrap_or(scaled)
    }

    /// Whether the right output comes from something other than the subject's default configuration.
    pub fn has_reference(&self) -> bool {
        self.task.problem.reference().is_some() || self.task.problem.host_function(HostRole::Reference).is_some()
    }

    /// How long one compilation or run may take.
    pub fn timeout(&self, state: &CaseState) -> Duration {
        // Nothing is known of a workload before its first run. A probe is chosen to fit in the time.
        let is_unknown = state.case.workload.is_some() && state.baseline.get().is_none();
        let longest = locked(&self.cases).iter().filter_map(|state| state.baseline.get().copied()).max();
        let scaled = longest.filter(|_| !is_unknown).map_or(FIRST_TIMEOUT, |longest| longest * SLOWDOWN + SLACK);
        self.machine.settings.timeout.unwrap_or(scaled)
    }
}
