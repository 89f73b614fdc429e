//! Lists CUDA devices, and opens streams on them.

use super::api::{COMPUTE_MODE_DEFAULT, DeviceAttribute};
use super::commands::Commands;
use super::device::{CuDevice, number};
use super::driver::{Driver, call};
use super::stream::CuStream;
use crate::backend::{Adapter, Stream};
use crate::device::DeviceExt;
use crate::{Device, Result};

/// The memory to allow each process: its context alone takes some hundreds of megabytes.
const PROCESS_BYTES: u64 = 1 << 30;

pub fn devices() -> Result<Vec<Device>> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: the pointer is to a live integer.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    Ok((0..count as usize).filter_map(|ordinal| CuDevice::get(ordinal).ok()).map(CuDevice::describe).collect())
}

impl CuDevice {
    pub fn describe(self) -> Device {
        Device::new(self.info.clone(), Box::new(self))
    }
}

impl Adapter for CuDevice {
    fn open(&self, _timed: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CuStream::new(Commands::open(self.clone())?)))
    }

    fn find_compiler(&self) -> Result<()> {
        self.compiler().map(drop)
    }

    fn is_integrated(&self) -> bool {
        number(self.driver, self.raw, DeviceAttribute::Integrated).is_ok_and(|flag| flag != 0)
    }

    fn memory_bytes(&self) -> Option<u64> {
        let mut bytes = 0;
        // SAFETY: the device came from `cuDeviceGet`, and the pointer is to a live integer.
        unsafe { call!(self.driver, cuDeviceTotalMem_v2(&mut bytes, self.raw)) }.ok().map(|()| bytes as u64)
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: the device came from `cuDeviceGet`, and a `CUuuid` is 16 bytes.
        unsafe { call!(self.driver, cuDeviceGetUuid_v2(&mut uuid, self.raw)) }.ok().map(|()| uuid)
    }

    /// Clusters often set their GPUs to take one process at a time.
    fn most_processes(&self) -> usize {
        match number(self.driver, self.raw, DeviceAttribute::ComputeMode) {
            Ok(COMPUTE_MODE_DEFAULT) => (self.memory_bytes().unwrap_or(0) / PROCESS_BYTES).max(1) as usize,
            _ => 1,
        }
    }
}
