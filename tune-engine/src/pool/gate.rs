//! Keeps everything else off the device while one worker times a kernel.

use crate::os;
use crate::threads::locked;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

/// When devices tune side by side, the compilers of the others would disturb the timing of a CPU.
static HOST: RwLock<()> = RwLock::new(());

/// On a CPU device compiling disturbs timing too. Waiting for the compilers would leave cores idle, so there the
/// other workers are paused instead.
#[derive(Default)]
pub struct Gate {
    is_cpu: bool,
    lock: RwLock<()>,
    workers: Mutex<Vec<u32>>,
    /// The worker for whose sake the rest are paused; 0 if none.
    timer: AtomicU32,
    time_paused: Mutex<Duration>,
}

/// Held while timing.
pub struct Quiet<'a> {
    gate: &'a Gate,
    paused: Vec<u32>,
    started: Instant,
    _exclusive: RwLockWriteGuard<'a, ()>,
    _host: Option<RwLockWriteGuard<'a, ()>>,
}

impl Gate {
    pub fn new(is_cpu: bool) -> Self {
        Self { is_cpu, ..Self::default() }
    }

    fn pauses(&self) -> bool {
        self.is_cpu && os::CAN_PAUSE
    }

    pub(super) fn workers(&self) -> std::sync::MutexGuard<'_, Vec<u32>> {
        locked(&self.workers)
    }

    /// Held while the tuner itself computes. A thread holds one guard of this gate at a time.
    pub fn computing(&self) -> RwLockReadGuard<'_, ()> {
        self.lock.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Held while data is made or a host function runs. That would disturb the timing of any CPU, not only this device.
    pub fn on_host(&self) -> [RwLockReadGuard<'_, ()>; 2] {
        [self.computing(), HOST.read().unwrap_or_else(PoisonError::into_inner)]
    }

    /// Held while a worker uses the device for anything but timing.
    pub fn running(&self) -> Option<RwLockReadGuard<'_, ()>> {
        (!self.pauses()).then(|| self.computing())
    }

    /// Held while a worker compiles.
    pub fn compiling(&self) -> Option<RwLockReadGuard<'_, ()>> {
        if self.is_cpu { self.running() } else { Some(HOST.read().unwrap_or_else(PoisonError::into_inner)) }
    }

    /// Gives `worker` the device to itself.
    pub fn quiet(&self, worker: u32) -> Quiet<'_> {
        let exclusive = self.lock.write().unwrap_or_else(PoisonError::into_inner);
        let host = self.is_cpu.then(|| HOST.write().unwrap_or_else(PoisonError::into_inner));
        let mut paused = Vec::new();
        if self.pauses() {
            self.timer.store(worker, Ordering::SeqCst);
            let workers = self.workers();
            paused.extend(workers.iter().filter(|other| **other != worker));
            paused.iter().for_each(|other| os::pause(*other, true));
        }
        Quiet { gate: self, paused, started: Instant::now(), _exclusive: exclusive, _host: host }
    }

    /// For how long workers have been paused so far. A device's clock runs on meanwhile.
    pub fn time_paused(&self) -> Duration {
        *locked(&self.time_paused)
    }

    pub(super) fn is_paused(&self, worker: u32) -> bool {
        ![0, worker].contains(&self.timer.load(Ordering::SeqCst))
    }
}

impl Drop for Quiet<'_> {
    fn drop(&mut self) {
        if !self.paused.is_empty() {
            *locked(&self.gate.time_paused) += self.started.elapsed();
        }
        for worker in self.gate.workers().iter().filter(|worker| self.paused.contains(worker)) {
            os::pause(*worker, false);
        }
        self.gate.timer.store(0, Ordering::SeqCst);
    }
}
