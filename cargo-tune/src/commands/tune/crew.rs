//! Shares the work among a machine's devices, and runs them side by side.

use super::SearchFlags;
use super::run::{Run, Work};
use anyhow::Result;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tune_engine::device::{self, Device};
use tune_engine::tuner::Part;
use tune_spec::cache;

/// The devices that `--device` names; without it, each back end's best.
pub(super) fn chosen(selectors: &[String]) -> Result<Vec<Device>> {
    if selectors.is_empty() {
        return Ok(device::chosen(std::env::var("TUNE_DEVICE").ok().as_deref())?);
    }
    let mut devices = Vec::new();
    for selector in selectors {
        match selector.trim().eq_ignore_ascii_case("all") {
            true => devices.extend(Device::find("").map(|_| Device::all())?),
            false => devices.push(Device::find(selector)?),
        }
    }
    devices.sort_by_key(device::position);
    devices.dedup_by_key(|device| device::position(device));
    Ok(devices)
}

/// Devices at work.
pub(super) struct Crew {
    /// The devices in a lane are the same hardware, and so take turns.
    lanes: Vec<Lane>,
}

struct Lane {
    devices: Vec<Device>,
    /// Seconds spent tuning. Waiting for a device does not count.
    spent: f64,
}

/// What is left to do on each model of device. Identical devices share a cache file, and so share the work.
type Queues<'a> = BTreeMap<cache::Device, Queue<'a>>;

struct Queue<'a> {
    works: Mutex<VecDeque<Work<'a>>>,
    takers: usize,
}

impl<'a> Queue<'a> {
    fn works(&self) -> MutexGuard<'_, VecDeque<Work<'a>>> {
        self.works.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Crew {
    pub(super) fn new(devices: &[Device]) -> Self {
        let mut lanes = BTreeMap::<String, Vec<Device>>::new();
        devices.iter().for_each(|device| lanes.entry(device::hardware(device)).or_default().push(device.clone()));
        Self { lanes: lanes.into_values().map(|devices| Lane { devices, spent: 0.0 }).collect() }
    }

    /// How many devices work at once.
    pub(super) fn width(&self) -> usize {
        self.lanes.len()
    }

    /// Does `part` of what `works_on` gives for each device. Under a time limit, it keeps back as much as `reserve`
    /// more tasks would get.
    pub(super) fn work<'a>(
        &mut self,
        run: &Run,
        (flags, reserve): (&SearchFlags, usize),
        part: Part,
        works_on: impl Fn(&cache::Device) -> Vec<Work<'a>>,
    ) -> Result<()> {
        let mut queues = Queues::new();
        for record in self.lanes.iter().flat_map(|lane| &lane.devices).map(device::record) {
            let queue = |record: &_| Queue { works: Mutex::new(works_on(record).into()), takers: 0 };
            queues.entry(record).or_insert_with_key(queue).takers += 1;
        }
        std::thread::scope(|scope| {
            let (queues, lanes) = (&queues, self.lanes.iter_mut());
            let threads: Vec<_> =
                lanes.map(|lane| scope.spawn(move || lane.work(run, (flags, reserve), part, queues))).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().try_for_each(join)
        })
    }
}

impl Lane {
    fn work(&mut self, run: &Run, (flags, reserve): (&SearchFlags, usize), part: Part, queues: &Queues) -> Result<()> {
        let own: Vec<&Queue> = self.devices.iter().map(|device| &queues[&device::record(device)]).collect();
        for (device, queue) in self.devices.iter().zip(&own) {
            if queue.works().is_empty() || run.is_interrupted() {
                continue;
            }
            let Some(mut tuner) = run.open(device)? else { break };
            while let Some(work) = { queue.works().pop_front() }.filter(|_| !run.is_interrupted()) {
                let later: usize = own.iter().map(|queue| queue.works().len() / queue.takers).sum();
                let search = flags.over(&work.problem.function().search, self.spent, 1 + later + reserve);
                let started = Instant::now();
                run.tune(&mut tuner, work, search, part)?;
                self.spent += started.elapsed().as_secs_f64();
            }
        }
        Ok(())
    }
}
