//! Questions about an address.

use super::{Out, export, give};
use crate::driver::Pointer;
use crate::error::{Error, Result, Status};
use std::ffi::c_uint;

/// Values of `CUpointer_attribute`.
const CONTEXT: c_uint = 1;
const MEMORY_TYPE: c_uint = 2;
const DEVICE_POINTER: c_uint = 3;
const IS_MANAGED: c_uint = 8;
const DEVICE_ORDINAL: c_uint = 9;
const RANGE_START: c_uint = 11;
const RANGE_SIZE: c_uint = 12;

/// Values of `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;

/// `CU_DEVICE_INVALID`.
const NO_DEVICE: i32 = -2;

export! { driver;
    cuPointerGetAttribute(value: *mut u8, name: c_uint, address: u64) => {
        if name == DEVICE_POINTER {
            driver.context()?;
        }
        let pointer = driver.pointer(address).ok_or_else(|| Status::InvalidValue.because("the address is in no allocation"))?;
        // SAFETY: the driver's reference asks the same of the caller.
        unsafe { write_attribute(value, name, address, Some(&pointer)) }
    };
    // Unlike the function above, it gives nulls for an address that is in no allocation.
    cuPointerGetAttributes(count: c_uint, names: *const c_uint, values: *const *mut u8, address: u64) => {
        Status::InvalidValue.unless(count > 0 && !names.is_null() && !values.is_null(), "a list is empty or null")?;
        let pointer = driver.pointer(address);
        // SAFETY: both lists have `count` items, and each value has room for its attribute.
        (0..count as usize).try_for_each(|at| unsafe { write_attribute(*values.add(at), *names.add(at), address, pointer.as_ref()) })
    };
    cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<u64>, address: u64) => {
        driver.context()?;
        let range = driver.pointer(address).ok_or_else(|| Status::NotFound.because("the address is in no allocation"))?.range;
        // Either pointer may be null.
        _ = (give(start, range.start), give(bytes, range.end - range.start));
        Ok(())
    };
}

/// # Safety
/// `to` is null, or has room for the attribute's type.
unsafe fn write_attribute(to: *mut u8, name: c_uint, address: u64, pointer: Option<&Pointer>) -> Result<()> {
    Status::InvalidValue.unless(!to.is_null(), "a pointer for a result is null")?;
    let value: &[u8] = match name {
        CONTEXT => &pointer.map_or(0, |it| it.context).to_ne_bytes(),
        MEMORY_TYPE => &pointer.map_or(0, |it| if it.is_on_host { HOST } else { DEVICE }).to_ne_bytes(),
        DEVICE_POINTER => &pointer.map_or(0, |_| address).to_ne_bytes(),
        IS_MANAGED => &[0; 4],
        DEVICE_ORDINAL => &pointer.map_or(NO_DEVICE, |_| 0).to_ne_bytes(),
        RANGE_START => &pointer.map_or(0, |it| it.range.start).to_ne_bytes(),
        RANGE_SIZE => &pointer.map_or(0, |it| it.range.end - it.range.start).to_ne_bytes(),
        _ => return Err(Error::lacks(format_args!("the pointer attribute {name}"))),
    };
    // SAFETY: the caller has that much room.
    unsafe { to.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
    Ok(())
}
