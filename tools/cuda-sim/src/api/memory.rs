//! Memory. A function without a stream uses the legacy one, whose handle is 0.

use super::{Out, export, give};
use crate::driver::Handle;
use crate::machine::MEMORY_BYTES;
use std::ffi::c_uint;

export! { driver;
    cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) => {
        driver.context().and_then(|_| give(free, driver.memory.free_bytes()).and(give(total, MEMORY_BYTES)))
    };
    cuMemAlloc_v2(start: Out<u64>, bytes: usize) => give(start, driver.allocate(bytes)?);
    cuMemAllocAsync(start: Out<u64>, bytes: usize, stream: Handle) => give(start, driver.allocate_in_order(bytes, stream)?);
    cuMemFree_v2(start: u64) => driver.free(start);
    cuMemFreeAsync(start: u64, stream: Handle) => driver.free_in_order(start, stream);
    cuMemHostAlloc(start: Out<*mut u8>, bytes: usize, _flags: c_uint) => give(start, driver.allocate_page_locked(bytes)?);
    cuMemFreeHost(start: usize) => driver.free_page_locked(start);

    cuMemcpyHtoDAsync_v2(to: u64, from: usize, bytes: usize, stream: Handle) => {
        // SAFETY: the driver's reference asks the same of the caller.
        unsafe { driver.upload(to, from, bytes, stream) }
    };
    cuMemcpyDtoHAsync_v2(to: usize, from: u64, bytes: usize, stream: Handle) => {
        // SAFETY: as above.
        unsafe { driver.download(to, from, bytes, stream) }
    };
    cuMemcpyHtoD_v2(to: u64, from: usize, bytes: usize) => {
        driver.end_of(0).and_then(|_| driver.forbid_beside_capture("the host waits for a copy"))?;
        // SAFETY: the caller's bytes are there until this returns, and it waits for the copy.
        unsafe { driver.upload(to, from, bytes, 0) }.and_then(|()| driver.drain(0))
    };
    cuMemcpyDtoH_v2(to: usize, from: u64, bytes: usize) => {
        driver.end_of(0).and_then(|_| driver.forbid_beside_capture("the host waits for a copy"))?;
        // SAFETY: as above.
        unsafe { driver.download(to, from, bytes, 0) }.and_then(|()| driver.drain(0))
    };
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) => driver.copy(to, from, bytes, stream);
    cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) => driver.copy(to, from, bytes, 0);

    cuMemsetD8_v2(to: u64, value: u8, count: usize) => driver.fill(to, [value], count, 0);
    cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) => driver.fill(to, [value], count, stream);
    cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) => driver.fill(to, value.to_le_bytes(), count, stream);
    cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) => driver.fill(to, value.to_le_bytes(), count, stream);
}
