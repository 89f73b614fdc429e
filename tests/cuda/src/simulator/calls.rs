//! Calls of the driver with no back end between. The simulator checks each handle and address, so these are safe.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use tune_runtime::cudarc::driver::sys::{self, CUresult};
use tune_runtime::cudarc::driver::{CudaContext, CudaStream, result};

/// Calls a function of the driver, and gives its status.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the simulator checks handles and the device's addresses, and the host's are of live values.
        unsafe { tune_runtime::cudarc::driver::sys::$name($($argument),*) }.result().map_err(|error| error.0)
    };
}
pub(super) use cu;

/// A byte of the device's that is 0.
pub fn zero() -> u64 {
    // SAFETY: the simulator checks each use.
    unsafe { result::malloc_sync(1).inspect(|byte| result::memcpy_htod_sync(*byte, &[0u8]).unwrap()) }.unwrap()
}

/// A byte from the pool.
pub fn pooled(stream: &CudaStream) -> u64 {
    let mut byte = 0;
    cu!(cuMemAllocAsync(&mut byte, 1, stream.cu_stream())).map(|()| byte).unwrap()
}

/// A byte of the host's, which the simulator touches only within calls.
pub fn page_locked() -> *mut c_void {
    let mut byte = null_mut();
    cu!(cuMemHostAlloc(&mut byte, 1, 0)).map(|()| byte).unwrap()
}

pub fn set(stream: &CudaStream, byte: u64) {
    cu!(cuMemsetD8Async(byte, 1, 1, stream.cu_stream())).unwrap();
}

pub fn get(stream: &CudaStream, byte: u64) -> Result<u8, CUresult> {
    let mut value = 9;
    // A copy to ordinary memory is done when the call returns.
    cu!(cuMemcpyDtoHAsync_v2((&raw mut value).cast(), byte, 1, stream.cu_stream())).map(|()| value)
}

pub fn two_streams() -> (Arc<CudaContext>, [Arc<CudaStream>; 2]) {
    let context = CudaContext::new(0).unwrap();
    let streams = [(); 2].map(|()| context.new_stream().unwrap());
    (context, streams)
}

/// A module and its kernel `k`.
pub fn load(ptx: &str) -> (sys::CUmodule, sys::CUfunction) {
    let (mut module, mut function, ptx) = (null_mut(), null_mut(), CString::new(ptx).unwrap());
    cu!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())).unwrap();
    cu!(cuModuleGetFunction(&mut function, module, c"k".as_ptr())).unwrap();
    (module, function)
}

/// What the driver says of the thread's last error.
pub fn cause(status: CUresult) -> String {
    result::DriverError(status).error_string().unwrap().to_string_lossy().into_owned()
}
