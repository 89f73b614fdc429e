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
    device: DeviceMemory,
}

#[derive(Clone, Copy, Debug)]
enum DeviceMemory {
    /// It has this many bytes of its own.
    Own(u64),
    /// It is the host's, and holds this many copies of each buffer for each worker.
    Shared { copies: u64 },
}

impl MemoryBudget {
    /// That of `device`, on a host that can spare `host_bytes`.
    pub fn new(device: &Device, host_bytes: u64) -> Self {
        let (adapter, usable) = (device.adapter(), |bytes: u64| (bytes as f64 * policy::USABLE_MEMORY) as u64);
        let device = match adapter.memory_bytes() {
            _ if device.kind() == DeviceKind::Cpu => DeviceMemory::Shared { copies: 1 },
            Some(bytes) if !adapter.is_integrated() => DeviceMemory::Own(usable(bytes)),
            _ => DeviceMemory::Shared { copies: WORKER_COPIES_ON_GPU },
        };
        Self { host: usable(host_bytes), device }
    }

    /// How many workers can each hold cases of this many `bytes` in all. There is always one.
    pub fn workers(&self, bytes: u64) -> usize {
        self.room(bytes, policy::IDLE_WORKER_ON_HOST, policy::IDLE_WORKER_ON_GPU)
            .max(1)
            .try_into()
            .unwrap_or(usize::MAX)
    }

    /// Whether one worker can hold cases of this many `bytes` in all.
    pub fn holds(&self, bytes: u64) -> bool {
        self.room(bytes, 0, 0) >= 1
    }

    fn room(&self, bytes: u64, idle_on_host: u64, idle_on_gpu: u64) -> u64 {
        let count = |free: u64, idle: u64, copies: u64| free / bytes.saturating_mul(copies).saturating_add(idle).max(1);
        let host = self.host.saturating_sub(bytes.saturating_mul(TUNER_COPIES));
        match self.device {
            DeviceMemory::Own(own) => {
                count(host, idle_on_host, WORKER_COPIES_ON_HOST).min(count(own, idle_on_gpu, WORKER_COPIES_ON_GPU))
            }
            DeviceMemory::Shared { copies } => count(host, idle_on_host, WORKER_COPIES_ON_HOST + copies),
        }
    }
}
