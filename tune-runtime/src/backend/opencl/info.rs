//! Describes an OpenCL device, from what its driver says.

use super::owned::DeviceId;
use super::result::{self, Ask, Query};
use super::sys::*;
use crate::backend::Info;
use std::ptr::null_mut;
use tune_core::{Backend, DeviceKind};

/// A device's product name and its architecture, which each vendor reports in a way of its own.
struct Model {
    name: String,
    architecture: String,
}

impl DeviceId {
    fn query(self, name: cl_uint) -> Query<impl Ask> {
        // SAFETY: an id stays valid.
        unsafe { result::device_info(self.raw(), name) }
    }

    fn number<T: Copy + Default>(self, name: cl_uint) -> T {
        self.query(name).value().unwrap_or_default()
    }

    fn text(self, name: cl_uint) -> String {
        self.query(name).text()
    }

    pub fn platform(self) -> cl_platform_id {
        self.query(CL_DEVICE_PLATFORM).value().unwrap_or(null_mut())
    }

    /// Whether it can both compile and run.
    pub fn is_usable(self) -> bool {
        [CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE].iter().all(|name| self.number::<cl_bool>(*name) != 0)
    }

    /// The greatest width and height of a 2D image; `None` if it has no images.
    pub fn largest_image(self) -> Option<[usize; 2]> {
        let sides = || [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(|name| self.number(name));
        (self.number::<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != 0).then(sides)
    }

    pub fn shares_host_memory(self) -> bool {
        self.number::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0
    }

    pub fn global_memory(self) -> Option<u64> {
        self.query(CL_DEVICE_GLOBAL_MEM_SIZE).value::<cl_ulong>().filter(|bytes| *bytes > 0)
    }

    pub fn reported_uuid(self) -> Option<[u8; 16]> {
        let has_one = self.text(CL_DEVICE_EXTENSIONS).contains("cl_khr_device_uuid");
        has_one.then(|| self.number(CL_DEVICE_UUID_KHR))
    }

    pub fn kind(self) -> DeviceKind {
        // A simulator claims every type; what it measures says nothing about a GPU.
        match self.number::<cl_bitfield>(CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) {
            CL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            CL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            _ => DeviceKind::Accelerator,
        }
    }

    pub fn info(self) -> Info {
        // SAFETY: the platform is this device's.
        let platform = unsafe { result::platform_info(self.platform(), CL_PLATFORM_NAME) }.text();
        let is_pocl = platform == "Portable Computing Language";
        let kind = self.kind();
        let Model { name, architecture } = self.model(is_pocl && kind == DeviceKind::Cpu);
        let sides: Vec<usize> = self.query(CL_DEVICE_MAX_WORK_ITEM_SIZES).list();
        let bytes = |name| usize::try_from(self.number::<cl_ulong>(name)).unwrap_or(usize::MAX);
        let vector_bytes = vector_bytes(self.number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), &architecture);
        Info {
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
            has_f16: self.text(CL_DEVICE_EXTENSIONS).contains("cl_khr_fp16"),
            compiles_at_launch: is_pocl,
        }
    }

    fn model(self, is_pocl_cpu: bool) -> Model {
        let (name, extensions) = (self.text(CL_DEVICE_NAME), self.text(CL_DEVICE_EXTENSIONS));
        let architecture = if extensions.contains("cl_nv_device_attribute_query") {
            let [major, minor] = [CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV]
                .map(|name| self.number::<cl_uint>(name));
            format!("sm_{major}{minor}")
        } else if extensions.contains("cl_amd_device_attribute_query") {
            // The name is the instruction set with its switches, such as `gfx90a:xnack-`.
            let set = name.split(':').next().unwrap_or_default().to_lowercase();
            let board = self.text(CL_DEVICE_BOARD_NAME_AMD);
            return Model { name: if board.is_empty() { set.clone() } else { board }, architecture: set };
        } else if extensions.contains("cl_intel_device_attribute_query") {
            format!("ip-{:x}", self.number::<cl_uint>(CL_DEVICE_IP_VERSION_INTEL))
        } else if is_pocl_cpu {
            llvm_target(&name)
        } else {
            String::new()
        };
        Model { name, architecture }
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
