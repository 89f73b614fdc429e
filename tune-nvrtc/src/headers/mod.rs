//! Stands in for the headers that kernels written for `nvcc` take from the host's compiler, which NVRTC does not have.

use std::path::Path;

/// A header's name and its text.
pub(crate) type Header = (&'static str, &'static str);

/// The toolkit has these parts of the C++ library under another name.
macro_rules! from_toolkit {
    ($name:literal) => {
        ($name, concat!("#include <cuda/std/", $name, ">\nnamespace std { using namespace ::cuda::std; }\n"))
    };
}

const STAND_INS: [Header; 28] = [
    ("stdint.h", include_str!("stdint.h")),
    ("cstdint", "#include <stdint.h>\n"),
    ("inttypes.h", "#include <stdint.h>\n"),
    ("float.h", include_str!("float.h")),
    ("cfloat", "#include <float.h>\n"),
    ("limits.h", include_str!("limits.h")),
    ("climits", "#include <limits.h>\n"),
    ("math.h", include_str!("math.h")),
    ("cmath", "#include <math.h>\n"),
    ("stddef.h", include_str!("stddef.h")),
    ("cstddef", "#include <stddef.h>\n"),
    ("algorithm", include_str!("algorithm.h")),
    from_toolkit!("limits"),
    from_toolkit!("type_traits"),
    from_toolkit!("utility"),
    // What a kernel can use of these is built into NVRTC.
    ("assert.h", "\n"),
    ("cassert", "\n"),
    ("stdbool.h", "\n"),
    ("stdio.h", "#include <stddef.h>\n"),
    ("cstdio", "#include <stddef.h>\nnamespace std { using ::printf; }\n"),
    ("stdlib.h", "#include <stddef.h>\n"),
    ("cstdlib", "#include <stddef.h>\nnamespace std { using ::abs; using ::free; using ::malloc; }\n"),
    ("string.h", "#include <stddef.h>\n"),
    ("cstring", "#include <stddef.h>\nnamespace std { using ::memcpy; using ::memset; }\n"),
    ("cuda.h", "#include <stdint.h>\n#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\n"),
    ("cuda_runtime.h", "\n"),
    ("cuda_runtime_api.h", "\n"),
    ("device_launch_parameters.h", "\n"),
];

/// Whether the stand-in for a header has this text.
pub(crate) fn has(header: &str, text: &str) -> bool {
    STAND_INS.iter().any(|(name, whole)| *name == header && whole.contains(text))
}

/// The stand-ins, but for the toolkit's headers that a folder in NVRTC's `options` has.
pub(crate) fn stand_ins(options: &[String]) -> Vec<Header> {
    let folder =
        |(at, option): (usize, &String)| match option.strip_prefix("--include-path").or(option.strip_prefix("-I"))? {
            "" => options.get(at + 1).cloned(),
            attached => Some(attached.trim_start_matches('=').to_owned()),
        };
    let folders: Vec<String> = options.iter().enumerate().filter_map(folder).collect();
    let is_there = |name: &str| folders.iter().any(|folder| Path::new(folder).join(name).is_file());
    let is_device_default =
        options.iter().any(|it| it.ends_with("-default-device") || it.contains("-device-as-default"));
    let is_lacking = |name: &str| match name {
        // The real one declares host functions, which NVRTC otherwise refuses.
        "cuda.h" => !(is_device_default && is_there(name)),
        "cuda_runtime.h" | "cuda_runtime_api.h" | "device_launch_parameters.h" => !is_there(name),
        // A folder such as /usr/include has the host's own C headers, which NVRTC cannot read.
        _ => true,
    };
    STAND_INS.into_iter().filter(|(name, _)| is_lacking(name)).collect()
}
