//! Tunes one problem on one device: finds the right output, searches, and holds the finals.

mod conclude;
mod explore;
mod job;
mod ledger;
mod oracle;
mod probes;
mod report;
mod shard;
mod spaces;
mod station;

pub use conclude::{FINALISTS, NEXT_BEST, REACH};
pub use ledger::{Trial, trials};
pub use report::{Error, Event, Outcome, Rejection, Report};
pub use shard::{Findings, Shard};
pub(crate) use spaces::dimension;

use crate::journal::{Home, SIZE_LIMIT};
use crate::pool::{Gate, WorkerCommand};
use crate::space::Space;
use job::Job;
use station::{Seat, Station};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tune_runtime::{Device, DeviceKind};
use tune_spec::cache::{self, Results};
use tune_spec::function::SearchOptions;
use tune_spec::problem::Problem;

/// More workers than this only wait for the device.
const MOST_WORKERS: usize = 12;
/// The memory that the workers may take together, each with its own copies of every buffer.
const WORKERS_BYTES: u64 = 6 << 30;

/// What holds for every problem that a [`Tuner`] is given.
#[derive(Clone)]
pub struct Settings {
    /// How to start a worker.
    pub worker: WorkerCommand,
    /// The journal's folder.
    pub home: Home,
    /// The most workers; by default one per core.
    pub jobs: Option<usize>,
    /// How long one compilation or run may take; by default it scales with the reference's.
    pub timeout: Option<Duration>,
    /// Set it to end the search, and get the best so far.
    pub stop: Arc<AtomicBool>,
}

/// One thing to tune.
pub struct Task<'a> {
    /// The problem.
    pub problem: &'a Problem,
    /// Positions among its workloads.
    pub workloads: Vec<usize>,
    /// How to search.
    pub search: SearchOptions,
    /// The function's cache, fresh or not, on every device.
    pub cache: &'a [Results],
    /// The most winners of other devices and workloads to time.
    pub most_rivals: usize,
    /// Whether to forget what the journal holds.
    pub is_fresh: bool,
    /// The valid configurations, if something other than `require` decides them.
    pub space: Option<Arc<Space>>,
}

/// How much of a task to do.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The search and the finals.
    Whole,
    /// One shard of the search, which gives findings and no entries.
    Shard(Shard),
    /// The finals, among these findings, the journal's and the winners of other devices.
    Finals(&'a Findings),
}

/// A device, held for measuring, and its workers.
pub struct Tuner {
    rig: Rig,
    seats: Vec<Seat>,
    jobs_begun: u64,
    _lock: Option<File>,
}

/// What all workers share.
struct Rig {
    device: Device,
    record: cache::Device,
    settings: Settings,
    gate: Arc<Gate>,
}

impl Tuner {
    /// Waits until no other process measures on `device`.
    pub fn open(device: &Device, settings: Settings, events: &dyn Fn(Event)) -> Result<Self, Error> {
        let record = crate::device::record(device);
        let waiting = || {
            events(Event::Waiting);
            !settings.stop.load(Ordering::Relaxed)
        };
        let lock = match settings.home.lock(&crate::device::hardware(device), waiting) {
            Ok(lock) => Some(lock.ok_or(Error::Stopped)?),
            Err(cause) => {
                events(Event::Warning(format!(
                    "cannot lock the device in {}: {cause}",
                    settings.home.path().display()
                )));
                None
            }
        };
        // A journal that stays too large is no reason not to tune.
        let _ = settings.home.trim(SIZE_LIMIT);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = device.adapter().most_processes().min(MOST_WORKERS);
        let seats = (0..settings.jobs.unwrap_or(cores).clamp(1, most)).map(|_| Seat::default()).collect();
        let gate = Arc::new(Gate::new(device.kind() != DeviceKind::Gpu));
        Ok(Self { rig: Rig { device: device.clone(), record, settings, gate }, seats, jobs_begun: 0, _lock: lock })
    }

    /// The device as a cache names it.
    pub fn device(&self) -> &cache::Device {
        &self.rig.record
    }

    /// Tunes.
    pub fn tune(&mut self, task: &Task, events: &(dyn Fn(Event) + Sync)) -> Result<Report, Error> {
        self.tune_part(task, Part::Whole, events)
    }

    /// Does a part of what [`Tuner::tune`] does.
    pub fn tune_part(&mut self, task: &Task, part: Part, events: &(dyn Fn(Event) + Sync)) -> Result<Report, Error> {
        self.jobs_begun += 1;
        let job = Job::new(&self.rig, task, part, self.jobs_begun, events)?;
        let affordable = (WORKERS_BYTES / job.bytes_per_worker().max(1)).max(1) as usize;
        self.seats.iter_mut().skip(affordable).for_each(|seat| *seat = Seat::default());
        let mut stations: Vec<Station> =
            self.seats.iter_mut().take(affordable).map(|seat| Station::new(&job, seat)).collect();
        let lanes = oracle::solve_workloads(&job, &mut stations)?;
        let mut ledger = ledger::Ledger::open(&job, lanes);
        let is_complete = explore::explore(&job, &mut ledger, &mut stations)?;
        let (entries, findings) = match part {
            Part::Shard(_) => (Vec::new(), ledger.findings(&job)),
            _ => (conclude::conclude(&job, &mut ledger, &mut stations[0])?, Findings::new()),
        };
        let rejections = ledger.rejections(&job);
        Ok(Report { entries, findings, is_complete, measured: ledger.measured, rejections, trials: ledger.written })
    }
}

/// Runs `work` on every station at once, and gives the first error.
fn on_each<'a>(
    stations: &mut [Station<'a>],
    work: impl Fn(usize, &mut Station<'a>) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> =
            stations.iter_mut().enumerate().map(|(index, station)| scope.spawn(move || work(index, station))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
