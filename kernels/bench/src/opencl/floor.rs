//! The time that the driver takes for any call: to start its threads, and to tell the host that they have finished.

use crate::Device;
use anyhow::{Result, bail};
use tune_kernels_bench::Call;
use tune_runtime::ocl::enums::{DeviceInfo, DeviceInfoResult};
use tune_runtime::ocl::{Kernel, Program};

/// A driver hands groups to its threads several at a time, so one for each core would leave some with none.
const GROUPS_PER_CORE: usize = 16;

/// A call that launches an empty kernel with groups for all cores, and waits for it.
pub fn empty_launch(device: &Device) -> Result<Call<'_>> {
    let DeviceInfoResult::MaxComputeUnits(cores) = device.raw.device().info(DeviceInfo::MaxComputeUnits)? else {
        bail!("the device does not tell how many cores it has");
    };
    let program = Program::builder().src("__kernel void empty(void) {}").build(&device.raw.context())?;
    let mut builder = Kernel::builder();
    builder.program(&program).name("empty").queue(device.raw.clone());
    let kernel = builder.global_work_size(GROUPS_PER_CORE * cores as usize).local_work_size(1).build()?;
    // SAFETY: the kernel does nothing.
    let mut call = device.awaited(move || unsafe { kernel.enq() });
    // The first call compiles.
    call()?;
    Ok(call)
}
