//! Finds OpenCL devices and describes them.

use super::status::{self, Query};
use super::stream::ClStream;
use crate::backend::{Adapter, Info, Stream};
use crate::{Backend, Device, DeviceKind, Result};
use ocl::ffi::*;
use std::ptr::null_mut;

// From the extensions `cl_nv_device_attribute_query`, `cl_amd_device_attribute_query` and
// `cl_intel_device_attribute_query`.
const COMPUTE_CAPABILITY_MAJOR_NV: cl_uint = 0x4000;
const COMPUTE_CAPABILITY_MINOR_NV: cl_uint = 0x4001;
const BOARD_NAME_AMD: cl_uint = 0x4038;
const IP_VERSION_INTEL: cl_uint = 0x4250;

/// A device's id, which stays valid for as long as the process.
#[derive(Clone, Copy)]
pub struct ClDevice(pub cl_device_id);

// SAFETY: an id is only a name, and the calls that take one are thread-safe.
unsafe impl Send for ClDevice {}
// SAFETY: as for `Send`.
unsafe impl Sync for ClDevice {}

pub fn devices() -> Vec<Device> {
    // SAFETY: `ids` passes room for as many ids as it names.
    let platforms = ids(|room, out, count| unsafe { clGetPlatformIDs(room, out, count) });
    // SAFETY: as above, and the platform came from the loader.
    let of =
        |platform| ids(|room, out, count| unsafe { clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, out, count) });
    let usable = |device: &ClDevice| {
        [CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE].iter().all(|name| device.number::<cl_bool>(*name) != 0)
    };
    platforms.into_iter().flat_map(of).map(ClDevice).filter(usable).map(ClDevice::describe).collect()
}

fn ids(list: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int) -> Vec<*mut c_void> {
    let mut count = 0;
    if list(0, null_mut(), &mut count) != 0 || count == 0 {
        return Vec::new();
    }
    let mut ids = vec![null_mut(); count as usize];
    if list(count, ids.as_mut_ptr(), null_mut()) == 0 { ids } else { Vec::new() }
}

impl ClDevice {
    fn query(self, name: cl_uint) -> impl Query {
        // SAFETY: the id is valid, and the caller passes room for as many bytes as it names.
        move |room, out, size| unsafe { clGetDeviceInfo(self.0, name, room, out, size) }
    }

    fn number<T: Copy + Default>(self, name: cl_uint) -> T {
        status::value(self.query(name)).unwrap_or_default()
    }

    fn text(self, name: cl_uint) -> String {
        status::text(self.query(name))
    }

    pub fn platform(self) -> cl_platform_id {
        status::value(self.query(CL_DEVICE_PLATFORM)).unwrap_or(null_mut())
    }

    pub fn describe(self) -> Device {
        // SAFETY: the platform is this device's, and `text` passes room for as many bytes as it names.
        let platform = status::text(|room, out, size| unsafe {
            clGetPlatformInfo(self.platform(), CL_PLATFORM_NAME, room, out, size)
        });
        let is_pocl = platform == "Portable Computing Language";
        // A simulator claims every type; what it measures says nothing about a GPU.
        let kind = match self.number::<cl_device_type>(CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) {
            CL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            CL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            _ => DeviceKind::Accelerator,
        };
        let (name, architecture) = self.model(is_pocl && kind == DeviceKind::Cpu);
        let sides: Vec<usize> = status::list(self.query(CL_DEVICE_MAX_WORK_ITEM_SIZES));
        let bytes = |name| usize::try_from(self.number::<cl_ulong>(name)).unwrap_or(usize::MAX);
        let vector_bytes = vector_bytes(self.number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), &architecture);
        let info = Info {
            backend: Backend::OpenCl,
            kind,
            name,
            vendor: self.text(CL_DEVICE_VENDOR),
            architecture,
            driver: self.text(CL_DRIVER_VERSION),
            compute_units: self.number(CL_DEVICE_MAX_COMPUTE_UNITS),
            vector_bytes,
            max_group_size: self.number(CL_DEVICE_MAX_WORK_GROUP_SIZE),
            max_group_sides: [0, 1, 2].map(|side| sides.get(side).copied().unwrap_or(1)),
            max_groups: [usize::MAX; 3],
            local_memory: bytes(CL_DEVICE_LOCAL_MEM_SIZE),
            cache: bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
            alignment: (self.number::<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) as usize / 8).max(1),
            has_f64: self.number::<cl_ulong>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
            compiles_at_launch: is_pocl,
        };
        Device::new(info, Box::new(self))
    }

    /// The product's name and its architecture, which each vendor reports in a way of its own.
    fn model(self, is_pocl_cpu: bool) -> (String, String) {
        let (name, extensions) = (self.text(CL_DEVICE_NAME), self.text(CL_DEVICE_EXTENSIONS));
        let architecture = if extensions.contains("cl_nv_device_attribute_query") {
            let [major, minor] =
                [COMPUTE_CAPABILITY_MAJOR_NV, COMPUTE_CAPABILITY_MINOR_NV].map(|name| self.number::<cl_uint>(name));
            format!("sm_{major}{minor}")
        } else if extensions.contains("cl_amd_device_attribute_query") {
            // The name is the instruction set with its switches, such as `gfx90a:xnack-`.
            let set = name.split(':').next().unwrap_or_default().to_lowercase();
            let board = self.text(BOARD_NAME_AMD);
            return (if board.is_empty() { set.clone() } else { board }, set);
        } else if extensions.contains("cl_intel_device_attribute_query") {
            format!("ip-{:x}", self.number::<cl_uint>(IP_VERSION_INTEL))
        } else if is_pocl_cpu {
            llvm_target(&name)
        } else {
            String::new()
        };
        (name, architecture)
    }
}

/// PoCL names a CPU by its driver, LLVM's target and the brand: `pthread-skylake-avx512-Intel(R) Xeon(R)`.
fn llvm_target(name: &str) -> String {
    let is_word = |part: &&str| part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    name.split('-').skip(1).skip_while(|part| *part == "minimal").take_while(is_word).collect::<Vec<_>>().join("-")
}

/// A distribution's PoCL reports 16 floats on every CPU, and compiles for one of a few targets that may have fewer.
fn vector_bytes(native_floats: cl_uint, architecture: &str) -> u32 {
    match architecture {
        "haswell" | "ivybridge" | "sandybridge" | "bdver1" => 32,
        "penryn" | "core2" | "athlon64" => 16,
        _ => native_floats.clamp(1, 64) * 4,
    }
}

impl Adapter for ClDevice {
    fn open(&self, timed: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ClStream::open(*self, timed)?))
    }
}

#[test]
fn the_architecture_of_a_cpu_is_in_its_name() {
    let names =
        ["pthread-skylake-avx512-Intel(R) Xeon(R) W-2145", "cpu-minimal-znver3-AMD Ryzen 5", "pthread-Some CPU"];
    assert_eq!(names.map(llvm_target), ["skylake-avx512", "znver3", ""]);
}

#[test]
fn a_vector_is_as_wide_as_the_target_that_is_compiled_for() {
    let reported = [(16, "skylake-avx512"), (16, "haswell"), (16, "athlon64"), (8, ""), (1, "sm_90"), (0, "")];
    assert_eq!(reported.map(|(floats, architecture)| vector_bytes(floats, architecture)), [64, 32, 16, 32, 4, 4]);
}
