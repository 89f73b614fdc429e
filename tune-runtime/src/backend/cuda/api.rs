//! The part of the driver's C interface that we use, as `cuda.h` declares it in version 12.0.
//!
//! cudarc has bindings too, but its build fails beside an nvcc that it does not know, and it opens `libcuda.so` before
//! `libcuda.so.1`. The first may be the toolkit's stub, which only serves the linker.

use libloading::Library;
use std::ffi::{c_char, c_int, c_uint, c_void};

/// `CUresult`.
pub type Status = c_uint;
/// `CUdeviceptr`.
pub type Address = u64;
pub type RawDevice = c_int;
pub type RawContext = *mut c_void;
pub type RawStream = *mut c_void;
pub type RawEvent = *mut c_void;
pub type RawModule = *mut c_void;
pub type RawFunction = *mut c_void;

pub const SUCCESS: Status = 0;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const CAPTURE_STATUS_NONE: c_uint = 0;
pub const COMPUTE_MODE_DEFAULT: usize = 0;

/// `CUDA_ERROR_OUT_OF_MEMORY`.
pub const OUT_OF_MEMORY: Status = 2;
/// `CUDA_ERROR_NOT_READY`.
pub const NOT_READY: Status = 600;

/// After each of these, `cuda.h` says that the context is lost or that the process must be relaunched.
pub const STICKY_ERRORS: [Status; 13] = [
    226, // CONTAINED
    700, // ILLEGAL_ADDRESS
    702, // LAUNCH_TIMEOUT
    710, // ASSERT
    714, // HARDWARE_STACK_ERROR
    715, // ILLEGAL_INSTRUCTION
    716, // MISALIGNED_ADDRESS
    717, // INVALID_ADDRESS_SPACE
    718, // INVALID_PC
    719, // LAUNCH_FAILED
    721, // TENSOR_MEMORY_LEAK
    810, // MPS_CLIENT_TERMINATED
    911, // EXTERNAL_DEVICE
];

/// `CUdevice_attribute`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum DeviceAttribute {
    MaxThreadsPerBlock = 1,
    MaxBlockDimX = 2,
    MaxBlockDimY = 3,
    MaxBlockDimZ = 4,
    MaxGridDimX = 5,
    MaxGridDimY = 6,
    MaxGridDimZ = 7,
    MaxSharedMemoryPerBlock = 8,
    MultiprocessorCount = 16,
    Integrated = 18,
    ComputeMode = 20,
    L2CacheSize = 38,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    CooperativeLaunch = 95,
    MaxSharedMemoryPerBlockOptin = 97,
    MemoryPoolsSupported = 115,
}

/// `CUfunction_attribute`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    SharedSizeBytes = 1,
    MaxDynamicSharedSizeBytes = 8,
}

/// `CUpointer_attribute`. The value of each of these has 64 bits.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum PointerAttribute {
    DevicePointer = 3,
    RangeStartAddress = 11,
    RangeSize = 12,
}

pub type DriverGetVersion = unsafe extern "system" fn(*mut c_int) -> Status;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> Status,)*
            _library: Library,
        }

        impl Api {
            pub fn load(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the one in `cuda.h`, and the library lives as long as the pointers.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library }) }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuGetErrorName(Status, *mut *const c_char);
    cuGetErrorString(Status, *mut *const c_char);

    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut RawDevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, RawDevice);
    cuDeviceGetAttribute(*mut c_int, DeviceAttribute, RawDevice);
    cuDeviceGetUuid_v2(*mut [u8; 16], RawDevice);
    cuDeviceTotalMem_v2(*mut usize, RawDevice);

    cuDevicePrimaryCtxRetain(*mut RawContext, RawDevice);
    cuDevicePrimaryCtxRelease_v2(RawDevice);
    cuCtxGetCurrent(*mut RawContext);
    cuCtxSetCurrent(RawContext);
    cuCtxGetDevice(*mut RawDevice);
    cuCtxSynchronize();

    cuStreamCreate(*mut RawStream, c_uint);
    cuStreamDestroy_v2(RawStream);
    cuStreamGetCtx(RawStream, *mut RawContext);
    cuStreamIsCapturing(RawStream, *mut c_uint);
    cuStreamWaitEvent(RawStream, RawEvent, c_uint);
    cuStreamSynchronize(RawStream);
    cuLaunchHostFunc(RawStream, unsafe extern "system" fn(*mut c_void), *mut c_void);

    cuEventCreate(*mut RawEvent, c_uint);
    cuEventDestroy_v2(RawEvent);
    cuEventRecord(RawEvent, RawStream);
    cuEventQuery(RawEvent);
    cuEventSynchronize(RawEvent);
    cuEventElapsedTime(*mut f32, RawEvent, RawEvent);

    cuMemAlloc_v2(*mut Address, usize);
    cuMemFree_v2(Address);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuPointerGetAttribute(*mut c_void, PointerAttribute, Address);
    cuMemAllocAsync(*mut Address, usize, RawStream);
    cuMemFreeAsync(Address, RawStream);
    cuMemcpyHtoDAsync_v2(Address, *const c_void, usize, RawStream);
    cuMemcpyDtoHAsync_v2(*mut c_void, Address, usize, RawStream);
    cuMemcpyDtoDAsync_v2(Address, Address, usize, RawStream);
    cuMemsetD8Async(Address, u8, usize, RawStream);
    cuMemsetD16Async(Address, u16, usize, RawStream);
    cuMemsetD32Async(Address, u32, usize, RawStream);

    cuModuleLoadData(*mut RawModule, *const c_void);
    cuModuleUnload(RawModule);
    cuModuleGetFunction(*mut RawFunction, RawModule, *const c_char);
    cuModuleGetGlobal_v2(*mut Address, *mut usize, RawModule, *const c_char);
    cuFuncGetAttribute(*mut c_int, FunctionAttribute, RawFunction);
    cuFuncSetAttribute(RawFunction, FunctionAttribute, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, RawFunction, c_int, usize);
    cuLaunchCooperativeKernel(RawFunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, RawStream, *mut *mut c_void);
    cuLaunchKernel(
        RawFunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, RawStream, *mut *mut c_void, *mut *mut c_void
    );
}
