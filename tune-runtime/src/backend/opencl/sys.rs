//! The part of OpenCL 1.2's C API that this crate calls. `header_test` holds each declaration to the Khronos headers.
#![allow(non_camel_case_types, non_snake_case)]

pub use std::ffi::{c_char, c_void};

/// Declares type aliases, and lists their sizes for the test.
macro_rules! types {
    ($($name:ident = $ty:ty;)*) => {
        $(pub type $name = $ty;)*
        #[cfg(test)]
        pub const TYPE_SIZES: &[(&str, usize)] = &[$((stringify!($name), size_of::<$name>())),*];
    };
}

types! {
    cl_int = i32;
    cl_uint = u32;
    cl_ulong = u64;
    cl_bool = cl_uint;
    cl_bitfield = cl_ulong;
    cl_context_properties = isize;
    cl_platform_id = *mut c_void;
    cl_device_id = *mut c_void;
    cl_context = *mut c_void;
    cl_command_queue = *mut c_void;
    cl_mem = *mut c_void;
    cl_program = *mut c_void;
    cl_kernel = *mut c_void;
    cl_event = *mut c_void;
    cl_sampler = *mut c_void;
}

pub type MemoryCallback = Option<extern "C" fn(cl_mem, *mut c_void)>;
/// These two callbacks are never given.
pub type ContextCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;
pub type BuildCallback = Option<extern "C" fn(cl_program, *mut c_void)>;

#[repr(C)]
pub struct cl_buffer_region {
    pub origin: usize,
    pub size: usize,
}

// A linked function has the very types that `ocl` declares it with.
#[cfg(feature = "opencl")]
pub use ocl::ffi::{cl_image_desc, cl_image_format};

#[cfg(not(feature = "opencl"))]
#[repr(C)]
pub struct cl_image_format {
    pub image_channel_order: cl_uint,
    pub image_channel_data_type: cl_uint,
}

#[cfg(not(feature = "opencl"))]
#[repr(C)]
pub struct cl_image_desc {
    pub image_type: cl_uint,
    pub image_width: usize,
    pub image_height: usize,
    pub image_depth: usize,
    pub image_array_size: usize,
    pub image_row_pitch: usize,
    pub image_slice_pitch: usize,
    pub num_mip_levels: cl_uint,
    pub num_samples: cl_uint,
    pub buffer: cl_mem,
}

/// Declares constants, and lists them for the test.
macro_rules! constants {
    ($($(#[$attribute:meta])* $name:ident: $ty:ty = $value:expr;)*) => {
        $($(#[$attribute])* pub const $name: $ty = $value;)*
        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u64)] = &[$($(#[$attribute])* (stringify!($name), $name as u64)),*];
    };
}

constants! {
    CL_TRUE: cl_bool = 1;
    CL_PLATFORM_NAME: cl_uint = 0x0902;
    CL_DEVICE_TYPE_CPU: cl_bitfield = 1 << 1;
    CL_DEVICE_TYPE_GPU: cl_bitfield = 1 << 2;
    CL_DEVICE_TYPE_ALL: cl_bitfield = 0xFFFF_FFFF;
    CL_DEVICE_TYPE: cl_uint = 0x1000;
    CL_DEVICE_MAX_COMPUTE_UNITS: cl_uint = 0x1002;
    CL_DEVICE_MAX_WORK_GROUP_SIZE: cl_uint = 0x1004;
    CL_DEVICE_MAX_WORK_ITEM_SIZES: cl_uint = 0x1005;
    CL_DEVICE_IMAGE2D_MAX_WIDTH: cl_uint = 0x1011;
    CL_DEVICE_IMAGE2D_MAX_HEIGHT: cl_uint = 0x1012;
    CL_DEVICE_IMAGE_SUPPORT: cl_uint = 0x1016;
    CL_DEVICE_MEM_BASE_ADDR_ALIGN: cl_uint = 0x1019;
    CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: cl_uint = 0x101E;
    CL_DEVICE_GLOBAL_MEM_SIZE: cl_uint = 0x101F;
    CL_DEVICE_LOCAL_MEM_SIZE: cl_uint = 0x1023;
    CL_DEVICE_AVAILABLE: cl_uint = 0x1027;
    CL_DEVICE_COMPILER_AVAILABLE: cl_uint = 0x1028;
    CL_DEVICE_NAME: cl_uint = 0x102B;
    CL_DEVICE_VENDOR: cl_uint = 0x102C;
    CL_DRIVER_VERSION: cl_uint = 0x102D;
    CL_DEVICE_EXTENSIONS: cl_uint = 0x1030;
    CL_DEVICE_PLATFORM: cl_uint = 0x1031;
    CL_DEVICE_DOUBLE_FP_CONFIG: cl_uint = 0x1032;
    CL_DEVICE_HOST_UNIFIED_MEMORY: cl_uint = 0x1035;
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: cl_uint = 0x103A;
    CL_DEVICE_UUID_KHR: cl_uint = 0x106A;
    CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: cl_uint = 0x4000;
    CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: cl_uint = 0x4001;
    CL_DEVICE_BOARD_NAME_AMD: cl_uint = 0x4038;
    CL_DEVICE_IP_VERSION_INTEL: cl_uint = 0x4250;
    CL_CONTEXT_PLATFORM: cl_context_properties = 0x1084;
    CL_QUEUE_CONTEXT: cl_uint = 0x1090;
    CL_QUEUE_DEVICE: cl_uint = 0x1091;
    CL_QUEUE_PROPERTIES: cl_uint = 0x1093;
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE: cl_bitfield = 1 << 0;
    CL_QUEUE_PROFILING_ENABLE: cl_bitfield = 1 << 1;
    CL_MEM_READ_WRITE: cl_bitfield = 1 << 0;
    CL_MEM_WRITE_ONLY: cl_bitfield = 1 << 1;
    CL_MEM_READ_ONLY: cl_bitfield = 1 << 2;
    CL_MEM_USE_HOST_PTR: cl_bitfield = 1 << 3;
    CL_MEM_COPY_HOST_PTR: cl_bitfield = 1 << 5;
    CL_R: cl_uint = 0x10B0;
    CL_RG: cl_uint = 0x10B2;
    CL_RGBA: cl_uint = 0x10B5;
    CL_BGRA: cl_uint = 0x10B6;
    CL_SNORM_INT8: cl_uint = 0x10D0;
    CL_SNORM_INT16: cl_uint = 0x10D1;
    CL_UNORM_INT8: cl_uint = 0x10D2;
    CL_UNORM_INT16: cl_uint = 0x10D3;
    CL_SIGNED_INT8: cl_uint = 0x10D7;
    CL_SIGNED_INT16: cl_uint = 0x10D8;
    CL_SIGNED_INT32: cl_uint = 0x10D9;
    CL_UNSIGNED_INT8: cl_uint = 0x10DA;
    CL_UNSIGNED_INT16: cl_uint = 0x10DB;
    CL_UNSIGNED_INT32: cl_uint = 0x10DC;
    CL_HALF_FLOAT: cl_uint = 0x10DD;
    CL_FLOAT: cl_uint = 0x10DE;
    CL_MEM_OBJECT_BUFFER: cl_uint = 0x10F0;
    CL_MEM_OBJECT_IMAGE2D: cl_uint = 0x10F1;
    CL_MEM_TYPE: cl_uint = 0x1100;
    CL_MEM_FLAGS: cl_uint = 0x1101;
    CL_MEM_SIZE: cl_uint = 0x1102;
    CL_MEM_CONTEXT: cl_uint = 0x1106;
    CL_MEM_ASSOCIATED_MEMOBJECT: cl_uint = 0x1107;
    CL_MEM_OFFSET: cl_uint = 0x1108;
    CL_ADDRESS_NONE: cl_uint = 0x1130;
    CL_ADDRESS_CLAMP_TO_EDGE: cl_uint = 0x1131;
    CL_ADDRESS_CLAMP: cl_uint = 0x1132;
    CL_ADDRESS_REPEAT: cl_uint = 0x1133;
    CL_ADDRESS_MIRRORED_REPEAT: cl_uint = 0x1134;
    CL_FILTER_NEAREST: cl_uint = 0x1140;
    CL_FILTER_LINEAR: cl_uint = 0x1141;
    CL_BUFFER_CREATE_TYPE_REGION: cl_uint = 0x1220;
    CL_PROGRAM_BINARY_SIZES: cl_uint = 0x1165;
    CL_PROGRAM_BINARIES: cl_uint = 0x1166;
    CL_PROGRAM_BUILD_LOG: cl_uint = 0x1183;
    CL_KERNEL_NUM_ARGS: cl_uint = 0x1191;
    CL_KERNEL_ARG_ADDRESS_QUALIFIER: cl_uint = 0x1196;
    CL_KERNEL_ARG_ACCESS_QUALIFIER: cl_uint = 0x1197;
    CL_KERNEL_ARG_TYPE_NAME: cl_uint = 0x1198;
    CL_KERNEL_ARG_TYPE_QUALIFIER: cl_uint = 0x1199;
    CL_KERNEL_ARG_TYPE_CONST: cl_bitfield = 1;
    CL_KERNEL_ARG_ADDRESS_GLOBAL: cl_uint = 0x119B;
    CL_KERNEL_ARG_ADDRESS_LOCAL: cl_uint = 0x119C;
    CL_KERNEL_ARG_ADDRESS_CONSTANT: cl_uint = 0x119D;
    CL_KERNEL_ARG_ADDRESS_PRIVATE: cl_uint = 0x119E;
    CL_KERNEL_ARG_ACCESS_NONE: cl_uint = 0x11A3;
    CL_KERNEL_WORK_GROUP_SIZE: cl_uint = 0x11B0;
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE: cl_uint = 0x11B1;
    CL_KERNEL_LOCAL_MEM_SIZE: cl_uint = 0x11B2;
    CL_EVENT_COMMAND_EXECUTION_STATUS: cl_uint = 0x11D3;
    CL_COMPLETE: cl_int = 0;
    CL_PROFILING_COMMAND_START: cl_uint = 0x1282;
    CL_PROFILING_COMMAND_END: cl_uint = 0x1283;
}

/// The status codes that this crate's calls are likely to give, with their names.
pub const STATUS_NAMES: &[(&str, cl_int)] = &[
    ("CL_DEVICE_NOT_AVAILABLE", -2),
    ("CL_COMPILER_NOT_AVAILABLE", -3),
    ("CL_MEM_OBJECT_ALLOCATION_FAILURE", -4),
    ("CL_OUT_OF_RESOURCES", -5),
    ("CL_OUT_OF_HOST_MEMORY", -6),
    ("CL_IMAGE_FORMAT_NOT_SUPPORTED", -10),
    ("CL_BUILD_PROGRAM_FAILURE", -11),
    ("CL_MISALIGNED_SUB_BUFFER_OFFSET", -13),
    ("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", -14),
    ("CL_INVALID_VALUE", -30),
    ("CL_INVALID_COMMAND_QUEUE", -36),
    ("CL_INVALID_MEM_OBJECT", -38),
    ("CL_INVALID_IMAGE_FORMAT_DESCRIPTOR", -39),
    ("CL_INVALID_IMAGE_SIZE", -40),
    ("CL_INVALID_SAMPLER", -41),
    ("CL_INVALID_BINARY", -42),
    ("CL_INVALID_BUILD_OPTIONS", -43),
    ("CL_INVALID_ARG_VALUE", -50),
    ("CL_INVALID_ARG_SIZE", -51),
    ("CL_INVALID_KERNEL_ARGS", -52),
    ("CL_INVALID_WORK_GROUP_SIZE", -54),
    ("CL_INVALID_WORK_ITEM_SIZE", -55),
    ("CL_INVALID_BUFFER_SIZE", -61),
    ("CL_INVALID_GLOBAL_WORK_SIZE", -63),
];

/// A function's types, as they are written below.
#[cfg(test)]
pub struct Signature {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

/// Declares [`Api`], with the two ways to fill it.
macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        /// The entry points of one loader.
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> $result,)*
        }

        #[cfg(feature = "opencl")]
        impl Api {
            /// The entry points that `ocl` is linked to.
            pub const LINKED: Self = Self { $($name: ocl::ffi::$name,)* };
        }

        #[cfg(not(feature = "opencl"))]
        impl Api {
            #[cfg(unix)]
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// # Safety
            /// The library's symbols with these names are OpenCL's, and it stays loaded while they are in use.
            pub unsafe fn in_library(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the one in `cl.h`.
                Ok(Self { $($name: *unsafe { library.get(stringify!($name)) }?,)* })
            }
        }

        #[cfg(test)]
        pub const SIGNATURES: &[Signature] = &[$(
            Signature { name: stringify!($name), parameters: &[$(stringify!($parameter)),*], result: stringify!($result) }
        ),*];
    };
}

functions! {
    fn clGetPlatformIDs(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    fn clGetPlatformInfo(cl_platform_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clGetDeviceIDs(cl_platform_id, cl_bitfield, cl_uint, *mut cl_device_id, *mut cl_uint) -> cl_int;
    fn clGetDeviceInfo(cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

    fn clCreateContext(
        *const cl_context_properties, cl_uint, *const cl_device_id, ContextCallback, *mut c_void, *mut cl_int
    ) -> cl_context;
    fn clRetainContext(cl_context) -> cl_int;
    fn clReleaseContext(cl_context) -> cl_int;
    fn clCreateCommandQueue(cl_context, cl_device_id, cl_bitfield, *mut cl_int) -> cl_command_queue;
    fn clGetCommandQueueInfo(cl_command_queue, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clRetainCommandQueue(cl_command_queue) -> cl_int;
    fn clReleaseCommandQueue(cl_command_queue) -> cl_int;
    fn clFlush(cl_command_queue) -> cl_int;
    fn clFinish(cl_command_queue) -> cl_int;

    fn clCreateBuffer(cl_context, cl_bitfield, usize, *mut c_void, *mut cl_int) -> cl_mem;
    fn clCreateSubBuffer(cl_mem, cl_bitfield, cl_uint, *const c_void, *mut cl_int) -> cl_mem;
    fn clGetMemObjectInfo(cl_mem, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clSetMemObjectDestructorCallback(cl_mem, MemoryCallback, *mut c_void) -> cl_int;
    fn clRetainMemObject(cl_mem) -> cl_int;
    fn clReleaseMemObject(cl_mem) -> cl_int;

    fn clCreateImage(
        cl_context, cl_bitfield, *const cl_image_format, *const cl_image_desc, *mut c_void, *mut cl_int
    ) -> cl_mem;
    fn clCreateSampler(cl_context, cl_bool, cl_uint, cl_uint, *mut cl_int) -> cl_sampler;
    fn clReleaseSampler(cl_sampler) -> cl_int;

    fn clCreateProgramWithSource(cl_context, cl_uint, *const *const c_char, *const usize, *mut cl_int) -> cl_program;
    fn clCreateProgramWithBinary(
        cl_context, cl_uint, *const cl_device_id, *const usize, *const *const u8, *mut cl_int, *mut cl_int
    ) -> cl_program;
    fn clBuildProgram(cl_program, cl_uint, *const cl_device_id, *const c_char, BuildCallback, *mut c_void) -> cl_int;
    fn clGetProgramInfo(cl_program, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clReleaseProgram(cl_program) -> cl_int;

    fn clCreateKernel(cl_program, *const c_char, *mut cl_int) -> cl_kernel;
    fn clGetKernelInfo(cl_kernel, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clGetKernelArgInfo(cl_kernel, cl_uint, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clSetKernelArg(cl_kernel, cl_uint, usize, *const c_void) -> cl_int;
    fn clReleaseKernel(cl_kernel) -> cl_int;

    fn clEnqueueWriteBuffer(
        cl_command_queue, cl_mem, cl_bool, usize, usize, *const c_void, cl_uint, *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueReadBuffer(
        cl_command_queue, cl_mem, cl_bool, usize, usize, *mut c_void, cl_uint, *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueFillBuffer(
        cl_command_queue, cl_mem, *const c_void, usize, usize, usize, cl_uint, *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueCopyBuffer(
        cl_command_queue, cl_mem, cl_mem, usize, usize, usize, cl_uint, *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueWriteImage(
        cl_command_queue, cl_mem, cl_bool, *const usize, *const usize, usize, usize, *const c_void, cl_uint,
        *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueReadImage(
        cl_command_queue, cl_mem, cl_bool, *const usize, *const usize, usize, usize, *mut c_void, cl_uint,
        *const cl_event, *mut cl_event
    ) -> cl_int;
    fn clEnqueueNDRangeKernel(
        cl_command_queue, cl_kernel, cl_uint, *const usize, *const usize, *const usize, cl_uint, *const cl_event,
        *mut cl_event
    ) -> cl_int;

    fn clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    fn clEnqueueBarrierWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    fn clWaitForEvents(cl_uint, *const cl_event) -> cl_int;
    fn clGetEventInfo(cl_event, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clGetEventProfilingInfo(cl_event, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    fn clReleaseEvent(cl_event) -> cl_int;
}
