//! Holds a device and its workers, and takes a task through its stages.

use super::audit::{Audit, audit};
use super::bench::{Benched, Benchmark, bench};
use super::budget::Clock;
use super::context::{Context, Machine};
use super::error::Error;
use super::event::{Event, Warning};
use super::evidence::{Evidence, SeenFault};
use super::explore::{Explored, explore};
use super::finals::{Finals, hold_finals};
use super::memory::Memory;
use super::records::Records;
use super::report::Report;
use super::runner::Runner;
use super::solving::{Solved, solve_workloads};
use super::task::{Part, Settings, Task};
use super::threads::locked;
use crate::journal::SIZE_LIMIT;
use crate::pool::{Client, Gate, WorkerFactory};
use std::fs::File;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use tune_core::tuning::Config;
use tune_runtime::driver::DeviceExt;
use tune_runtime::{Device, DeviceKind};

/// More workers than this only wait for the device.
const MOST_WORKERS: usize = 12;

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
                events(Event::Warning(Warning::NoLock {
                    folder: settings.home.path().into(),
                    cause: cause.to_string(),
                }));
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
    pub(super) fn with_workers(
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
        let count = share.clamp(1, device.adapter().most_processes().min(MOST_WORKERS));
        let gate = Arc::new(Gate::new(!device.kind().is_gpu()));
        Self {
            machine: Machine {
                device: device.clone(),
                settings,
                gate,
                jobs: count,
                memory: Memory::new(device, host_bytes),
                workers,
                clock,
                calibration: Mutex::default(),
            },
            clients: (0..count).map(|_| Client::default()).collect(),
            evidence: Evidence::default(),
            _lock: None,
        }
    }

    /// What the last call of [`tune`](Self::tune) or [`verify`](Self::verify) showed of faults, whatever it returned.
    pub fn take_evidence(&mut self) -> Evidence {
        std::mem::take(&mut self.evidence)
    }

    /// Verifies each of `configs` as a finalist is verified. Nothing is searched, timed or kept.
    pub fn verify(
        &mut self,
        task: &Task,
        configs: &[Config],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Audit>, Error> {
        let context = Context::new(&self.machine, task, events)?;
        let mut runners = runners(&context, &mut self.clients);
        let workloads = solve_workloads(&context, &mut runners)?.workloads;
        Ok(audit(&mut runners, &workloads, configs))
    }

    /// Verifies and times one configuration on each of the task's workloads. Nothing is searched or kept.
    pub fn bench(
        &mut self,
        task: &Task,
        benchmarks: &[Benchmark],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Benched>, Error> {
        let context = Context::new(&self.machine, task, events)?;
        let mut runners = runners(&context, &mut self.clients[..1]);
        let workloads = solve_workloads(&context, &mut runners)?.workloads;
        bench(&mut runners[0], &workloads, benchmarks)
    }

    /// Finds the right output, searches, and holds the finals.
    pub fn tune(&mut self, task: &Task, events: &(dyn Fn(Event) + Sync)) -> Result<Report, Error> {
        let context = Context::new(&self.machine, task, events)?;
        let mut runners = runners(&context, &mut self.clients);
        let Solved { workloads, is_short } = solve_workloads(&context, &mut runners)?;
        let mut records = Records::open(&context, &workloads);
        let Explored { is_complete, measured } = explore(&context, &mut records, &mut runners)?;
        runners.retain(|runner| !runner.is_retired);
        // One that had nothing to do has yet to show that it can have the device.
        runners.sort_by_key(|runner| !runner.has_data(&workloads[0].state));
        let Finals { finals, ranges } = match task.part {
            Part::Shard(_) => Finals::default(),
            Part::Whole | Part::Finals => hold_finals(&mut records, &mut runners[0])?,
        };
        let harmful = records.measurements.banned().iter().filter(|(_, rejection)| rejection.fault.is_harmful());
        let seen = harmful.map(|(config, why)| (config.clone(), SeenFault { rejection: why.clone(), call: None }));
        self.evidence.faults = seen.collect();
        Ok(Report {
            workloads: workloads.iter().map(|workload| workload.position).collect(),
            finals,
            ranges,
            timer: locked(&self.machine.calibration).unwrap_or_default().timer(),
            measurements: records.measurements,
            tried: records.tried,
            measured,
            is_complete: is_complete && !is_short && records.disturbed.is_empty(),
        })
    }
}

fn runners<'a>(context: &'a Context<'a>, clients: &'a mut [Client]) -> Vec<Runner<'a>> {
    clients.iter_mut().map(|client| Runner::new(context, client)).collect()
}
