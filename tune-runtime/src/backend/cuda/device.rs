//! Describes a CUDA device. That creates no context, which would take time and memory on every GPU.

use super::api::{DeviceAttribute, RawDevice};
use super::driver::{Driver, call};
use crate::backend::Info;
use crate::{Backend, DeviceKind, Error, ErrorKind, Result};
use std::ffi::CStr;
use tune_nvrtc::Compiler;

/// A kernel that loads `float4`s faults on an address that is not a multiple of this, and whether a kernel does so
/// may depend on the constants chosen.
const ALIGNMENT: usize = 16;

/// How the name of the simulator in `tools/cuda-sim` begins.
const SIMULATOR: &str = "Simulated GPU";

#[derive(Clone)]
pub struct CuDevice {
    pub driver: &'static Driver,
    pub raw: RawDevice,
    /// The compute capability without its point.
    pub architecture: u32,
    /// Whether it can allocate in a stream's order.
    pub has_memory_pools: bool,
    pub has_cooperative_launches: bool,
    pub info: Info,
}

impl CuDevice {
    pub fn get(ordinal: usize) -> Result<Self> {
        let (driver, mut raw) = (Driver::get()?, 0);
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(driver, cuDeviceGet(&mut raw, ordinal as i32)) }?;
        Self::from_raw(driver, raw)
    }

    pub fn from_raw(driver: &'static Driver, raw: RawDevice) -> Result<Self> {
        use DeviceAttribute::*;
        let number = |attribute| number(driver, raw, attribute);
        let sides = |[x, y, z]: [_; 3]| Ok::<_, Error>([number(x)?, number(y)?, number(z)?]);
        let major = number(ComputeCapabilityMajor)?;
        let architecture = (major * 10 + number(ComputeCapabilityMinor)?) as u32;
        let name = name(driver, raw)?;
        let info = Info {
            backend: Backend::Cuda,
            kind: if name.starts_with(SIMULATOR) { DeviceKind::SimulatedGpu } else { DeviceKind::Gpu },
            name,
            vendor: "NVIDIA".into(),
            architecture: format!("sm_{architecture}"),
            driver: format!("{}.{}", driver.major, driver.minor),
            compute_units: number(MultiprocessorCount)? as u32,
            vector_bytes: 4,
            max_group_size: number(MaxThreadsPerBlock)?,
            max_group_sides: sides([MaxBlockDimX, MaxBlockDimY, MaxBlockDimZ])?,
            max_groups: sides([MaxGridDimX, MaxGridDimY, MaxGridDimZ])?,
            local_memory: number(MaxSharedMemoryPerBlockOptin)?.max(number(MaxSharedMemoryPerBlock)?),
            cache: number(L2CacheSize)?,
            alignment: ALIGNMENT,
            has_f64: true,
            has_f16: true,
            compiles_at_launch: false,
        };
        let (has_memory_pools, has_cooperative_launches) =
            (number(MemoryPoolsSupported)? != 0, number(CooperativeLaunch)? != 0);
        Ok(Self { driver, raw, architecture, has_memory_pools, has_cooperative_launches, info })
    }

    pub fn compiler(&self) -> Result<&'static Compiler> {
        Compiler::for_device(self.driver.major, self.architecture).map_err(|why| Error::new(ErrorKind::Compile, why))
    }
}

pub fn number(driver: &Driver, device: RawDevice, attribute: DeviceAttribute) -> Result<usize> {
    let mut value = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { call!(driver, cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value as usize)
}

fn name(driver: &Driver, device: RawDevice) -> Result<String> {
    let mut name = [0u8; 256];
    // SAFETY: the driver writes no more than it is told there is room for.
    unsafe { call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)) }?;
    Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
}
