//! What the host's and the device's memory allow: how many workers, and how large a task's cases may be together.

use crate::tuner::policy;
use tune_runtime::driver::DeviceExt;
use tune_runtime::{Device, DeviceKind};

/// The tuner holds each buffer as it is before a run, and as it should be after.
const TUNER_COPIES: u64 = 2;
/// A worker holds the same two on the host, and what it read back.
const WORKER_COPIES_ON_HOST: u64 = 3;
/// A worker holds each buffer on the device, and on a GPU a second copy to restore it from.
const WORKER_COPIES_ON_GPU: u64 = 2;

/// The bytes that a tuner and its workers may take.
#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    host: u64,
    /// `None` if the device uses the host's.
    device: Option<u64>,
    /// The copies of each buffer that each worker keeps in the host's memory.
    copies_on_host: u64,
}

impl MemoryBudget {
    /// That of `device`, on a host that can spare `host_bytes`.
    pub fn new(device: &Device, host_bytes: u64) -> Self {
        let (adapter, usable) = (device.adapter(), |bytes: u64| (bytes as f64 * policy::USABLE_MEMORY) as u64);
        let (device, shared_copies) = match adapter.memory_bytes() {
            _ if device.kind() == DeviceKind::Cpu => (None, 1),
            Some(bytes) if !adapter.is_integrated() => (Some(usable(bytes)), 0),
            _ => (None, WORKER_COPIES_ON_GPU),
        };
        Self { host: usable(host_bytes), device, copies_on_host: WORKER_COPIES_ON_HOST + shared_copies }
    }

    /// How many workers can each hold cases of this many `bytes` in all. There is always one.
    pub fn workers(&self, bytes: u64) -> usize {
        let room = self.room(bytes, policy::IDLE_WORKER_ON_HOST, policy::IDLE_WORKER_ON_GPU);
        room.max(1).try_into().unwrap_or(usize::MAX)
    }

    /// Whether one worker can hold cases of this many `bytes` in all.
    pub fn holds(&self, bytes: u64) -> bool {
        self.room(bytes, 0, 0) >= 1
    }

    fn room(&self, bytes: u64, idle_on_host: u64, idle_on_gpu: u64) -> u64 {
        let count = |free: u64, idle: u64, copies: u64| free / bytes.saturating_mul(copies).saturating_add(idle).max(1);
        let host = self.host.saturating_sub(bytes.saturating_mul(TUNER_COPIES));
        let on_device = self.device.map_or(u64::MAX, |own| count(own, idle_on_gpu, WORKER_COPIES_ON_GPU));
        count(host, idle_on_host, self.copies_on_host).min(on_device)
    }
}
