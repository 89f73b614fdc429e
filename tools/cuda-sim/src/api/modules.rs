//! Modules, their kernels and launches.

use super::{Out, export, give};
use crate::driver::{Function, Handle};
use crate::error::{Error, Result, Status};
use crate::machine::{Kernel, Launch};
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::Arc;

/// Values of `CUfunction_attribute`.
const MAX_THREADS: c_uint = 0;
const SHARED_SIZE: c_uint = 1;
const LOCAL_SIZE: c_uint = 3;
const MAX_DYNAMIC_SHARED_SIZE: c_uint = 8;

export! { driver;
    // SAFETY: the driver's reference asks the same of the caller.
    cuModuleLoadData(module: Out<Handle>, image: *const u8) => give(module, unsafe { driver.load(not_null(image)?) }?);
    cuModuleUnload(module: Handle) => driver.unload(module);
    cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) => {
        // SAFETY: the caller gives a string.
        give(function, driver.find_function(module, &unsafe { text(name) }?)?)
    };
    cuModuleGetGlobal_v2(start: Out<u64>, bytes: Out<u64>, module: Handle, name: *const c_char) => {
        // SAFETY: the caller gives a string.
        let range = driver.find_variable(module, &unsafe { text(name) }?)?;
        // Either pointer may be null.
        give(start, range.start).or(give(bytes, range.end - range.start))
    };
    cuFuncGetAttribute(value: Out<c_int>, name: c_uint, function: Handle) => {
        give(value, attribute(driver.function(function)?, name)? as c_int)
    };
    cuFuncSetAttribute(function: Handle, name: c_uint, value: c_uint) => match name {
        MAX_DYNAMIC_SHARED_SIZE => driver.function(function)?.allow_dynamic_shared(value as usize),
        _ => Err(Error::lacks(format_args!("a way to set the function attribute {name}"))),
    };
    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32,
        stream: Handle, arguments: *const *const u8, extra: usize
    ) => {
        Status::NotSupported.unless(extra == 0, "the simulator lacks a launch's `extra`")?;
        let sides = [[grid_x, grid_y, grid_z], [block_x, block_y, block_z]];
        // SAFETY: the driver's reference asks the same of the caller.
        let launch = unsafe { describe(driver.function(function)?, sides, shared, arguments) }?;
        driver.launch(function, launch, stream)
    };
    cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32,
        stream: Handle, arguments: *const *const u8
    ) => {
        let sides = [[grid_x, grid_y, grid_z], [block_x, block_y, block_z]];
        // SAFETY: as above.
        let launch = unsafe { describe(driver.function(function)?, sides, shared, arguments) }?;
        driver.launch(function, Launch { is_cooperative: true, ..launch }, stream)
    };
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out<c_int>, function: Handle, threads: c_int, shared: usize) => {
        Status::InvalidValue.unless(threads > 0, "a block has no threads")?;
        give(blocks, driver.function(function)?.resident_blocks(threads as usize, shared) as c_int)
    };
}

/// An ordinary launch.
///
/// # Safety
/// As for [`gather`].
unsafe fn describe(
    function: &Function,
    [grid, block]: [[u32; 3]; 2],
    shared: u32,
    list: *const *const u8,
) -> Result<Launch> {
    let kernel = Arc::clone(&function.kernel);
    // SAFETY: the caller's promise is passed on.
    let arguments = unsafe { gather(&kernel, list) }?;
    Ok(Launch { kernel, grid, block, dynamic_shared: shared as usize, is_cooperative: false, arguments })
}

fn not_null<T>(pointer: *const T) -> Result<*const T> {
    Status::InvalidValue.unless(!pointer.is_null(), "a pointer is null").map(|()| pointer)
}

/// # Safety
/// The pointer is null, or to a string that outlives the result.
unsafe fn text<'a>(string: *const c_char) -> Result<Cow<'a, str>> {
    // SAFETY: the caller's promise is passed on.
    Ok(unsafe { CStr::from_ptr(not_null(string)?) }.to_string_lossy())
}

fn attribute(function: &Function, name: c_uint) -> Result<usize> {
    Ok(match name {
        MAX_THREADS => function.most_threads as usize,
        SHARED_SIZE => function.kernel.shared_bytes,
        LOCAL_SIZE => function.kernel.local_bytes,
        MAX_DYNAMIC_SHARED_SIZE => function.dynamic_shared,
        _ => return Err(Error::lacks(format_args!("the function attribute {name}"))),
    })
}

/// Copies a launch's arguments to where the kernel's parameters lie.
///
/// # Safety
/// For each parameter, the list has a pointer to as many bytes as it takes.
unsafe fn gather(kernel: &Kernel, list: *const *const u8) -> Result<Vec<u8>> {
    let mut bytes = vec![0; kernel.parameters.last().map_or(0, |last| last.end)];
    for (position, place) in kernel.parameters.iter().enumerate() {
        // SAFETY: the caller's promise is passed on.
        let argument = unsafe { std::slice::from_raw_parts(not_null(*not_null(list)?.add(position))?, place.len()) };
        bytes[place.clone()].copy_from_slice(argument);
    }
    Ok(bytes)
}
