//! Where the OpenCL loader is installed.

use crate::{Layout, Library, Linkage, Sdk};

const PREFIXES: [&str; 15] = [
    "/usr",
    "/usr/local",
    "/System/Library/Frameworks",
    "$CONDA_PREFIX",
    "$CONDA_PREFIX/Library",
    "$ROCM_PATH",
    "$INTELOCLSDKROOT",
    "$AMDAPPSDKROOT",
    "$OCL_ROOT",
    "$CUDA_PATH",
    "$CUDA_HOME",
    "/opt/rocm",
    "/opt/intel/oneapi/compiler/latest",
    "/usr/local/cuda",
    "$LD_LIBRARY_PATH",
];

/// The OpenCL loader, as the library `OpenCL`, and the optional header `CL/cl.h`.
///
/// The system's loader comes before a vendor's, since it is the one the program will get when it runs.
pub fn sdk() -> Sdk {
    let libs = ["lib/{arch}-linux-gnu", "lib64", "lib/x64", "lib/{arch}", "lib", "opencl/lib", "."];
    let sdk = Sdk::new("The OpenCL loader")
        .root_variable("OPENCL_ROOT")
        .pkg_config("OpenCL")
        .layout(libs.into_iter().fold(Layout::new().include("include"), Layout::lib))
        .optional_header("CL/cl.h")
        .library(Library::linked("OpenCL").linkage(Linkage::Shared))
        .help("install it: ocl-icd-libopencl1 on Debian and Ubuntu, ocl-icd on Fedora, an OpenCL SDK on Windows");
    PREFIXES.into_iter().fold(sdk, Sdk::prefix)
}
