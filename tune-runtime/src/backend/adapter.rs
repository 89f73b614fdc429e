//! A device as a back end presents it.

use super::stream::Stream;
use crate::Result;
use tune_core::{Backend, DeviceKind};

/// What a driver says about a device.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Info {
    pub backend: Backend,
    pub kind: DeviceKind,
    pub name: String,
    pub vendor: String,
    /// Empty if unknown.
    pub architecture: String,
    pub driver: String,
    pub compute_units: u32,
    /// The size of a vector register.
    pub vector_bytes: u32,
    pub max_group_size: usize,
    /// The most work-items along each side of a group.
    pub max_group_sides: [usize; 3],
    /// The most groups along each side of a launch.
    pub max_groups: [usize; 3],
    pub local_memory: usize,
    /// The bytes in the last level of cache.
    pub cache: usize,
    /// What the offset of a [`Memory::part`](super::Memory::part) must be a multiple of.
    pub alignment: usize,
    pub has_f64: bool,
    /// Whether kernels can compute with `f16`. Any can load and store it.
    pub has_f16: bool,
    /// Whether the driver generates code at a kernel's first launch rather than when compiling.
    pub compiles_at_launch: bool,
}

/// A device that can be opened.
pub trait Adapter: Send + Sync {
    /// Opens a stream. One that is `timed` is made for [`Stream::time`], which on another may cost a wait.
    fn open(&self, timed: bool) -> Result<Box<dyn Stream>>;

    /// Fails if no source can be compiled, since the compiler is not part of the driver and is missing.
    fn find_compiler(&self) -> Result<()> {
        Ok(())
    }

    /// Whether kernels can take images.
    fn has_images(&self) -> bool {
        false
    }

    /// Whether it shares the host's memory.
    fn is_integrated(&self) -> bool {
        false
    }

    /// The size of its global memory, if the driver says.
    fn memory_bytes(&self) -> Option<u64> {
        None
    }

    /// What names the hardware in every process and under every back end, if the driver says.
    fn uuid(&self) -> Option<[u8; 16]> {
        None
    }

    /// How many processes can have the device open at once; at least one.
    fn most_processes(&self) -> usize {
        usize::MAX
    }
}
