//! Tuned kernels behind a C interface. The constants are embedded, so the library is all that a C program needs.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::slice;
use tune_kernels::{Queue, Result, gemm};

/// A device, and the kernels compiled for it. Any thread may use it.
pub struct TunedBlas(Queue);

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

fn noted<T>(outcome: Result<T>) -> Option<T> {
    outcome.map_err(|error| LAST_ERROR.set(CString::new(error.to_string()).unwrap_or_default())).ok()
}

/// Why this thread's last failed call failed. The text is valid until its next call.
#[unsafe(no_mangle)]
pub extern "C" fn tuned_blas_error() -> *const c_char {
    LAST_ERROR.with_borrow(|text| text.as_ptr())
}

/// Opens the device that `TUNE_DEVICE` names, or else the best one. Null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn tuned_blas_open() -> Option<Box<TunedBlas>> {
    noted(Queue::open()).map(|queue| Box::new(TunedBlas(queue)))
}

/// Closes what `tuned_blas_open` gave, which may be null.
#[unsafe(no_mangle)]
pub extern "C" fn tuned_blas_close(blas: Option<Box<TunedBlas>>) {
    drop(blas);
}

/// Sets `c` to the product of `a` and `b`, all row-major. False if that failed.
///
/// # Safety
/// No pointer is null. `a` holds `m * k` floats, `b` holds `k * n`, and `c` has room for `m * n`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tuned_blas_sgemm(
    blas: &TunedBlas,
    m: u32,
    n: u32,
    k: u32,
    a: *const f32,
    b: *const f32,
    c: *mut f32,
) -> bool {
    let (queue, len) = (&blas.0, |rows: u32, columns: u32| rows as usize * columns as usize);
    // SAFETY: the caller vouches for the pointers and their lengths.
    let (a, b) = unsafe { (slice::from_raw_parts(a, len(m, k)), slice::from_raw_parts(b, len(k, n))) };
    let multiply = || {
        let mut product = queue.zeros(len(m, n))?;
        gemm(queue, m, n, k, 1.0, &queue.upload(a)?, &queue.upload(b)?, 0.0, &mut product)?;
        queue.download(&product)
    };
    // SAFETY: the caller vouches for the room, and the product is a vector of our own.
    noted(multiply()).map(|product| unsafe { c.copy_from_nonoverlapping(product.as_ptr(), product.len()) }).is_some()
}
