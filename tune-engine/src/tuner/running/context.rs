//! What the threads of one task share: the device, the cases and the time-outs.

use super::budget::{Clock, TimeBudget};
use super::case::CaseState;
use super::faults::TaskFaults;
use super::memory::MemoryBudget;
use super::probe_notes::ProbeNotes;
use crate::host::HostRole;
use crate::outcome::Rejection;
use crate::pool::{Client, Gate, Patience, Role, WorkerFactory};
use crate::problem::{Case, Implementation};
use crate::protocol::Trouble;
use crate::threads::locked;
use crate::tuner::interface::{
    Cause, Event, Limit, Part, ReferenceKind, RejectedConfig, SeenFault, Settings, StepError, Task, Verdict, Warning,
    Workload,
};
use crate::tuner::policy;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tune_core::tuning::{Access, Config, StrategySpec};
use tune_runtime::Device;
use tune_runtime::driver::{Calibration, DeviceExt};

/// What stays the same from one task to the next.
pub struct Machine {
    pub device: Device,
    pub settings: Settings,
    pub gate: Arc<Gate>,
    /// How many workers may run at once.
    pub jobs: usize,
    pub memory: MemoryBudget,
    pub workers: Arc<dyn WorkerFactory>,
    pub clock: Clock,
    /// How the device is timed, once a worker has checked its events.
    pub calibration: Mutex<Option<Calibration>>,
}

impl Machine {
    /// Has a worker running in `client`'s place, with the device open.
    pub fn start_worker(&self, client: &mut Client, give_up: &dyn Fn() -> bool) -> Result<(), Trouble> {
        if client.start(&*self.workers, &self.gate)? {
            let (_running, patience) = (self.gate.running(), Patience { limit: policy::SETUP_TIMEOUT, give_up });
            client.open(&self.device, patience)?;
            client.calibrate(&mut locked(&self.calibration), patience)?;
        }
        Ok(())
    }
}

pub struct Context<'a> {
    pub machine: &'a Machine,
    pub task: &'a Task<'a>,
    pub strategy: StrategySpec,
    /// The subject's default configuration.
    pub default: Option<Config>,
    pub budget: TimeBudget,
    pub faults: TaskFaults<'a>,
    pub notes: Mutex<ProbeNotes>,
    /// Whether the user has heard that the reference fails at a probe.
    pub has_warned_of_reference: AtomicBool,
    /// About how long one compilation takes.
    pub compile_time: Mutex<Duration>,
    /// The bytes of the largest case so far, and how long it took to make them, send them and look through their right
    /// output. That differs tenfold between an unoptimised build script and `cargo tune`.
    data_speed: Mutex<(u64, Duration)>,
    /// The longest that a case's first run has taken, with its compiling.
    longest_baseline: Mutex<Option<Duration>>,
    /// The longest that a case's host functions have taken.
    longest_on_host: Mutex<Duration>,
    cases: Mutex<HashMap<Case, Arc<CaseState>>>,
    next_id: AtomicUsize,
    events: &'a (dyn Fn(Event) + Sync),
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
            budget: TimeBudget::start(task.search.seconds, machine.settings.stop.clone(), machine.clock.clone()),
            faults: TaskFaults::new(task),
            notes: Mutex::new(ProbeNotes::new(task)),
            has_warned_of_reference: AtomicBool::new(false),
            compile_time: Mutex::default(),
            data_speed: Mutex::default(),
            longest_baseline: Mutex::default(),
            longest_on_host: Mutex::default(),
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
    pub fn reference_kind(&self) -> ReferenceKind {
        let reference = self.task.problem.reference();
        reference.map_or(ReferenceKind::Default, |reference| ReferenceKind::Named(reference.name().into()))
    }

    /// The text of one of the subject's configurations.
    pub fn text(&self, config: &Config) -> String {
        config.text(self.subject().params())
    }

    /// One of the subject's configurations and why it was rejected, for a message.
    pub fn rejected(&self, config: &Config, rejection: &Rejection) -> RejectedConfig {
        RejectedConfig { config: self.text(config), rejection: rejection.clone() }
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
    pub fn is_always_timed(&self, workload: &Workload, config: &Config) -> bool {
        if workload.sample.is_some() {
            return self.default.as_ref() == Some(config);
        }
        let of_workloads =
            self.task.workloads.iter().flat_map(|given| given.incumbent.iter().chain(&given.always_verified));
        self.default.iter().chain(&self.task.always_timed).chain(of_workloads).any(|timed| timed == config)
    }

    /// Whether a configuration is given memory that it must write before it reads.
    pub fn has_unwritten_memory(&self, state: &CaseState, config: &Config) -> bool {
        state.layouts.iter().flatten().any(|layout| layout.access == Access::Out)
            || self.subject().call(config, &state.case).is_ok_and(|call| !call.scratch.is_empty())
    }

    /// Whether a time-out under a limit of `limit_ms` would be one in this run too.
    pub fn would_time_out_again(&self, limit_ms: Option<u64>) -> bool {
        limit_ms.is_some_and(|limit| {
            u128::from(limit) >= self.machine.settings.timeout.unwrap_or(policy::TIMEOUT_SLACK).as_millis()
        })
    }

    /// A rejection that says in which call it was seen, unless it says so already or that is a plain workload.
    pub fn seen_in(&self, call: &Case, mut rejection: Rejection) -> SeenFault {
        let is_plain = self.task.workloads.iter().any(|given| given.sample.is_none() && given.case == *call);
        if !is_plain && rejection.arguments.is_empty() {
            let data = call.scale.words().map(|data| format!("on {data}"));
            let place = [self.task.problem.place(call), data.unwrap_or_default()].join(" ");
            rejection.detail = format!("{}, {}", place.trim(), rejection.detail);
            (rejection.arguments, rejection.is_at_probe) = (call.arguments.clone(), call.workload.is_none());
        }
        let is_own = rejection.arguments == call.arguments;
        SeenFault { call: if is_own { Some(call.clone()) } else { SeenFault::call(&rejection, call) }, rejection }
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
        if let Some(known) = cases.get(case) {
            return Arc::clone(known);
        }
        let state = Arc::new(self.new_state(case));
        cases.insert(case.clone(), Arc::clone(&state));
        state
    }

    fn new_state(&self, case: &Case) -> CaseState {
        CaseState::new(self.next_id.fetch_add(1, Ordering::Relaxed), case.clone(), self.task.problem.buffers(case))
    }

    /// A second state of a case, with the same data. To a worker it is another case, which may have another right output.
    pub fn twin(&self, state: &CaseState, has_other_guards: bool) -> CaseState {
        let (contents, baseline) = (state.contents.clone(), state.baseline.clone());
        let accepted = Mutex::new(locked(&state.accepted).clone());
        CaseState { contents, baseline, accepted, has_other_guards, ..self.new_state(&state.case) }
    }

    /// The bytes that a worker holds for a case: its buffers, and its inputs as the default packs them.
    pub fn held_bytes(&self, state: &CaseState) -> u64 {
        let subject = self.subject();
        let packings = subject.default_config().and_then(|default| subject.packings(&default, &state.case).ok());
        packings.iter().flatten().fold(state.bytes(), |sum, packing| sum.saturating_add(packing.packed_bytes as u64))
    }

    /// Takes out the state of a case, unless it is a workload's.
    pub fn forget(&self, case: &Case) -> Option<Arc<CaseState>> {
        if self.is_workload(case) { None } else { locked(&self.cases).remove(case) }
    }

    pub fn is_workload(&self, case: &Case) -> bool {
        case.workload.is_some() && self.task.workloads.iter().any(|given| given.case == *case)
    }

    /// Whether a launch may use a configuration for a probe.
    pub fn allows(&self, probe: &Case, config: &Config) -> bool {
        !self.faults.refuses(probe, config) && self.task.problem.allows(probe, config)
    }

    /// Records a limit, in whose call `config` met with `rejection`, and tells the user.
    pub fn add_limit(&self, limit: Limit, config: &Config, rejection: &Rejection, have_answers: bool) {
        self.faults.add_limit(limit.clone(), rejection.fault);
        self.emit(Event::Warning(Warning::Limit { limit, example: self.rejected(config, rejection), have_answers }));
        // Where the default failed as the reference, another configuration may now stand in for it.
        let states = Vec::from_iter(locked(&self.cases).values().filter(|it| it.case.workload.is_none()).cloned());
        states.iter().for_each(|state| _ = locked(&state.right_output).take_if(|known| known.is_err()));
    }

    /// Takes in how long a case's first good run took, with its compiling.
    pub fn add_baseline(&self, state: &CaseState, time: Duration) {
        let longest = &mut *locked(&self.longest_baseline);
        *longest = Some(*state.baseline.get_or_init(|| time)).max(*longest);
    }

    /// Takes in that a case's host functions took this much more time.
    pub fn add_host_time(&self, state: &CaseState, time: Duration) {
        let (own, longest) = (&mut *locked(&state.host_time), &mut *locked(&self.longest_on_host));
        *own += time;
        *longest = (*own).max(*longest);
    }

    /// Takes in that the data of a case of this many `bytes` took `time`.
    pub fn add_data_time(&self, bytes: u64, time: Duration) {
        let (bytes, known) = (bytes.max(policy::TELLING_BYTES), &mut *locked(&self.data_speed));
        // The largest case has the least share of fixed costs, and a disturbance only ever makes it slower.
        if bytes > known.0 || bytes == known.0 && time < known.1 {
            *known = (bytes, time);
        }
    }

    /// The seconds that making, sending and comparing this many `bytes` of data are expected to take.
    pub fn seconds_for_data(&self, bytes: u64) -> f64 {
        let (known_bytes, time) = *locked(&self.data_speed);
        time.as_secs_f64() * bytes as f64 / known_bytes.max(1) as f64
    }

    /// Checks the device's limits, which needs no compiling.
    pub fn fits_device(
        &self,
        implementation: &dyn Implementation,
        config: &Config,
        case: &Case,
    ) -> Result<(), Rejection> {
        implementation.call(config, case)?.check(self.machine.device.info(), None, implementation.kernels())
    }

    /// What `work` gives, and how long it took.
    pub fn clocked<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let started = self.budget.elapsed();
        (work(), self.budget.elapsed() - started)
    }

    /// How long a host function may take. A probe's is judged by what the others took.
    pub fn host_timeout(&self, state: &CaseState) -> Duration {
        self.timeout_after(state.case.workload.is_none().then_some(*locked(&self.longest_on_host)))
    }

    /// Whether the right output comes from something other than the subject's default configuration.
    pub fn has_reference(&self) -> bool {
        let problem = self.task.problem;
        problem.reference().is_some() || problem.host_function(HostRole::Reference).is_some() || self.has_check()
    }

    /// Whether a function says which outputs are right, so that there is none to compare with.
    pub fn has_check(&self) -> bool {
        self.task.problem.host_function(HostRole::Check).is_some()
    }

    /// How long one compilation or run may take.
    pub fn timeout(&self, state: &CaseState) -> Duration {
        // Nothing is known of a workload before its first run. A probe is chosen to fit in the time.
        let is_unknown = state.case.workload.is_some() && state.baseline.get().is_none();
        let longest = *locked(&self.longest_baseline);
        self.timeout_after(longest.filter(|_| !is_unknown))
    }

    /// The user's time-out, or else one that suits the `longest` such step so far.
    fn timeout_after(&self, longest: Option<Duration>) -> Duration {
        let scaled = longest.map(|longest| longest * policy::TIMEOUT_FACTOR + policy::TIMEOUT_SLACK);
        self.machine.settings.timeout.or(scaled).unwrap_or(policy::FIRST_TIMEOUT)
    }
}
