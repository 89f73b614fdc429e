//! Starting the driver, and describing its one device.

use super::{Code, Out, code, driver, export, give};
use crate::error::{Error, Result, Status};
use crate::machine::{
    BLOCK_SIDES, BLOCK_THREADS, GRID_SIDES, MEMORY_BYTES, MULTIPROCESSORS, SHARED_BYTES, STATIC_SHARED_BYTES, WARP,
};
use crate::settings::{OWN_ARCHITECTURE, SETTINGS};
use std::ffi::{c_int, c_uint, c_void};

/// The runtime knows the simulator by this name, and so never takes its results for a GPU's.
const NAME: &str = "Simulated GPU";

/// `CU_COMPUTEMODE_EXCLUSIVE_PROCESS`.
const EXCLUSIVE_PROCESS: usize = 3;

pub fn check_device(device: c_int) -> Result<()> {
    Status::InvalidDevice.unless(device == 0, "there is only device 0")
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: c_uint) -> Code {
    let started = Status::InvalidValue.unless(flags == 0, "`cuInit` has no flags");
    let started = started.and(Status::NoDevice.unless(SETTINGS.is_visible, "CUDA_VISIBLE_DEVICES hides the device"));
    code(started.map(|()| driver().is_initialised = true))
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<u32>) -> Code {
    code(give(version, SETTINGS.version))
}

/// NVRTC asks this for the driver's cache of compiled code, and does without.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable(table: Out<*const c_void>, _name: *const c_void) -> Code {
    code(give(table, std::ptr::null()).and(Err(Status::NotFound.because("the simulator has no private tables"))))
}

export! { driver;
    cuDeviceGetCount(count: Out<c_int>) => give(count, 1);
    cuDeviceGet(device: Out<c_int>, ordinal: c_int) => check_device(ordinal).and_then(|()| give(device, ordinal));
    cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) => check_device(device).and_then(|()| give(bytes, MEMORY_BYTES));
    cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: c_int) => {
        check_device(device).and_then(|()| give(uuid, *b"a simulated GPU."))
    };
    cuDeviceGetAttribute(value: Out<c_int>, name: c_uint, device: c_int) => {
        check_device(device).and_then(|()| give(value, attribute(name)? as c_int))
    };
    cuDeviceGetName(text: *mut u8, room: c_int, device: c_int) => {
        check_device(device).and(Status::InvalidValue.unless(room > 0 && !text.is_null(), "there is no room"))?;
        let mut name = name().into_bytes();
        name.truncate(room as usize - 1);
        name.push(0);
        // SAFETY: the caller has that much room.
        unsafe { text.copy_from_nonoverlapping(name.as_ptr(), name.len()) };
        Ok(())
    };
}

/// A device is known by its name, so the simulator has another for each architecture that it stands for.
fn name() -> String {
    match SETTINGS.architecture {
        OWN_ARCHITECTURE => NAME.to_owned(),
        other => format!("{NAME} sm_{other}"),
    }
}

/// The value of a `CUdevice_attribute`.
fn attribute(name: c_uint) -> Result<usize> {
    Ok(match name as usize {
        1 => BLOCK_THREADS as usize,
        side @ 2..=4 => BLOCK_SIDES[side - 2] as usize,
        side @ 5..=7 => GRID_SIDES[side - 5] as usize,
        8 => STATIC_SHARED_BYTES,
        10 => WARP,
        16 => MULTIPROCESSORS,
        // Whether it shares the host's memory.
        18 => 0,
        20 => SETTINGS.exclusive.as_ref().map_or(0, |_| EXCLUSIVE_PROCESS),
        // The size of a cache, which a tuner fills between timings. There is none, so it is small.
        38 => 64 << 10,
        75 => SETTINGS.architecture as usize / 10,
        76 => SETTINGS.architecture as usize % 10,
        95 => SETTINGS.is_cooperative.into(),
        97 => SHARED_BYTES,
        115 => SETTINGS.has_pools.into(),
        _ => return Err(Error::lacks(format_args!("the device attribute {name}"))),
    })
}
