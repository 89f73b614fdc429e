//! Finds CUDA devices and describes them. That creates no context, which would take time and memory on every GPU.

use super::driver::{Driver, check};
use super::stream::CuStream;
use crate::backend::{Adapter, Info, Stream};
use crate::{Backend, Device, DeviceKind, Error, ErrorKind, Result};
use cudarc::driver::sys::{CUcomputemode, CUdevice_attribute::*};
use cudarc::driver::{CudaContext, result};
use tune_nvrtc::Compiler;

/// A kernel that loads `float4`s faults on an address that is not a multiple of this, and whether a kernel does so
/// may depend on the constants chosen.
const ALIGNMENT: usize = 16;
/// The memory to allow each process: its context alone takes some hundreds of megabytes.
const PROCESS_BYTES: usize = 1 << 30;

#[derive(Clone)]
pub struct CuDevice {
    ordinal: usize,
    /// The compute capability without its point.
    pub architecture: u32,
    pub info: Info,
}

pub fn devices() -> Result<Vec<Device>> {
    Driver::get()?;
    let count = check("cuDeviceGetCount", result::device::get_count())?;
    Ok((0..count as usize).filter_map(|ordinal| CuDevice::get(ordinal).ok()).map(CuDevice::describe).collect())
}

impl CuDevice {
    pub fn get(ordinal: usize) -> Result<Self> {
        let driver = Driver::get()?;
        let device = check("cuDeviceGet", result::device::get(ordinal as i32))?;
        let number = |name| {
            // SAFETY: the device came from `cuDeviceGet`.
            check("cuDeviceGetAttribute", unsafe { result::device::get_attribute(device, name) }).map(|n| n as usize)
        };
        let sides = |[x, y, z]: [_; 3]| Ok::<_, Error>([number(x)?, number(y)?, number(z)?]);
        let major = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let architecture = (major * 10 + number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32;
        let info = Info {
            backend: Backend::Cuda,
            kind: DeviceKind::Gpu,
            name: check("cuDeviceGetName", result::device::get_name(device))?,
            vendor: "NVIDIA".into(),
            architecture: format!("sm_{architecture}"),
            driver: format!("{}.{}", driver.major, driver.minor),
            compute_units: number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            vector_bytes: 4,
            max_group_size: number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_group_sides: sides([
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
            ])?,
            max_groups: sides([
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
            ])?,
            local_memory: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
            cache: number(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            alignment: ALIGNMENT,
            has_f64: true,
            compiles_at_launch: false,
        };
        Ok(Self { ordinal, architecture, info })
    }

    pub fn compiler(&self) -> Result<&'static Compiler> {
        Compiler::for_device(Driver::get()?.major, self.architecture).map_err(|why| Error::new(ErrorKind::Compile, why))
    }

    pub fn describe(self) -> Device {
        Device::new(self.info.clone(), Box::new(self))
    }
}

impl Adapter for CuDevice {
    fn open(&self, _timed: bool) -> Result<Box<dyn Stream>> {
        let context = check("cuDevicePrimaryCtxRetain", CudaContext::new(self.ordinal))?;
        Ok(Box::new(CuStream::new(check("cuStreamCreate", context.new_stream())?, self.clone())))
    }

    fn find_compiler(&self) -> Result<()> {
        self.compiler().map(drop)
    }

    /// Clusters often set their GPUs to take one process at a time.
    fn most_processes(&self) -> usize {
        // SAFETY: the device comes from `cuDeviceGet`.
        let asked = result::device::get(self.ordinal as i32).and_then(|device| unsafe {
            let mode = result::device::get_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?;
            Ok((mode == CUcomputemode::CU_COMPUTEMODE_DEFAULT as i32, result::device::total_mem(device)?))
        });
        if let Ok((true, bytes)) = asked { (bytes / PROCESS_BYTES).max(1) } else { 1 }
    }
}
