//! Holds a device and its workers, and begins and ends each task.

use super::stages::search_and_choose;
use crate::journal::SIZE_LIMIT;
use crate::pool::{Client, Gate, Patience, ProgramKey, WorkerFactory};
use crate::problem::Problem;
use crate::tuner::binary::BinaryError;
use crate::tuner::interface::{Cause, Error, Event, Evidence, Report, Settings, Task, Verdict, Warning};
use crate::tuner::measuring::{Benchmark, run_benchmarks};
use crate::tuner::policy;
use crate::tuner::running::{Clock, Context, Machine, MemoryBudget, Runner};
use crate::tuner::verifying::{OutputChange, Solved, audit_configs, output_change, solve_workloads};
use std::fs::File;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use tune_core::tuning::Config;
use tune_runtime::driver::DeviceExt;
use tune_runtime::{Device, DeviceKind};

/// A device, held for measuring, and its workers.
pub struct Tuner {
    machine: Machine,
    clients: Vec<Client>,
    evidence: Evidence,
    _lock: Option<File>,
}

impl Tuner {
    /// Waits until no other process measures on `device`; `None` if it is told to stop, or tires of
    /// waiting, first.
    pub fn open(device: &Device, settings: Settings, events: &dyn Fn(Event)) -> Option<Self> {
        let started = Instant::now();
        let keep_waiting = || {
            events(Event::Waiting);
            !settings.stop.load(Ordering::Relaxed) && settings.most_wait.is_none_or(|most| started.elapsed() < most)
        };
        let lock = match settings.home.lock(&crate::device::hardware(device), keep_waiting) {
            Ok(lock) => Some(lock?),
            Err(cause) => {
                let folder = settings.home.path().into();
                events(Event::Warning(Warning::NoLock { folder, cause: cause.to_string() }));
                None
            }
        };
        // A journal that stays too large is no reason not to tune.
        let _ = settings.home.trim(SIZE_LIMIT);
        let workers = crate::sanitizer::workers_for(device, &settings.worker);
        let host_bytes = crate::host_memory::available_bytes() / settings.tuners_at_once.max(1) as u64;
        Some(Self { _lock: lock, ..Self::with_workers(device, settings, workers, Arc::new(Instant::now), host_bytes) })
    }

    /// A tuner that takes no lock, and gets its workers, its time and the size of the host's memory from the caller.
    pub(crate) fn with_workers(
        device: &Device,
        settings: Settings,
        workers: Arc<dyn WorkerFactory>,
        clock: Clock,
        host_bytes: u64,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // A search follows the order in which workers finish. The simulator's times repeat, so with one it does too.
        let usual = if device.kind() == DeviceKind::SimulatedGpu { 1 } else { cores };
        let share = settings.jobs.unwrap_or(usual).div_ceil(settings.tuners_at_once.max(1));
        let count = share.clamp(1, device.adapter().most_processes().min(policy::MOST_WORKERS));
        let gate = Arc::new(Gate::new(!device.kind().is_gpu()));
        Self {
            machine: Machine {
                device: device.clone(),
                settings,
                gate,
                jobs: count,
                memory: MemoryBudget::new(device, host_bytes),
                workers,
                clock,
                calibration: Mutex::default(),
            },
            clients: (0..count).map(|_| Client::default()).collect(),
            evidence: Evidence::default(),
            _lock: None,
        }
    }

    /// What the last task showed of faults, whatever it returned.
    pub fn take_evidence(&mut self) -> Evidence {
        std::mem::take(&mut self.evidence)
    }

    /// Has a worker compile a variant of `config`, for what the compiler says of it. Nothing is run.
    pub fn compile(&mut self, problem: &dyn Problem, config: &Config, variant: &[i64]) -> Result<(), BinaryError> {
        let (Machine { settings, .. }, client) = (&self.machine, &mut self.clients[0]);
        let give_up = &|| settings.stop.load(Ordering::Relaxed);
        client.begin_problem();
        self.machine.start_worker(client, give_up)?;
        let patience = Patience { limit: settings.timeout.unwrap_or(policy::FIRST_TIMEOUT), give_up };
        client.compile(&ProgramKey::subject(config), variant.to_vec(), problem.subject(), patience)?;
        Ok(())
    }

    /// Verifies each of `configs` as a finalist is verified. Nothing is searched, timed or journalled.
    pub fn verdicts(
        &mut self,
        task: &Task,
        configs: &[Config],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Verdict>, Error> {
        self.run(task, events, usize::MAX, |solved, runners| audit_configs(runners, &solved.workloads, configs))
    }

    /// Verifies and times one configuration on each of the task's workloads. Nothing is searched or journalled.
    ///
    /// Each gets its median time in nanoseconds, or else a verdict. That is `Unchecked` only if the workload is left out.
    pub fn times(
        &mut self,
        task: &Task,
        benchmarks: &[Benchmark],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Result<f64, Verdict>>, Error> {
        self.run(task, events, 1, |solved, runners| run_benchmarks(&mut runners[0], &solved.workloads, benchmarks))
    }

    /// Compares the right output of a task's one workload with the text of an `earlier` one's summary.
    pub fn output_change(&mut self, task: &Task, earlier: &str) -> Result<OutputChange, Error> {
        self.run(task, &|_| {}, 1, |solved, _| Ok(output_change(task.problem, &solved.workloads[0], earlier)))
    }

    /// Finds the right output, searches, and holds the finals.
    pub fn tune(&mut self, task: &Task, events: &(dyn Fn(Event) + Sync)) -> Result<Report, Error> {
        self.run(task, events, usize::MAX, search_and_choose)
    }

    /// Finds the workloads' right outputs, does `work`, and keeps the evidence however that ends.
    fn run<T>(
        &mut self,
        task: &Task,
        events: &(dyn Fn(Event) + Sync),
        most_workers: usize,
        work: impl for<'a> FnOnce(&'a Solved<'a>, &mut [Runner<'a>]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.evidence = Evidence::default();
        let context = Context::new(&self.machine, task, events)?;
        let clients = self.clients.iter_mut().take(most_workers);
        let mut runners: Vec<Runner> = clients.map(|client| Runner::new(&context, client)).collect();
        let solved = solve_workloads(&context, &mut runners);
        let result = solved.as_ref().map_err(Clone::clone).and_then(|solved| work(solved, &mut runners));
        if matches!(&result, Err(Error::Failed(failure)) if matches!(*failure.cause, Cause::DefaultOutvoted(_))) {
            context.faults.withdraw_mismatches();
        }
        self.evidence = context.faults.take_evidence();
        result
    }
}
