//! Turns a portable kernel's compiler options into NVRTC's.

/// The options that NVRTC needs for a portable kernel. It is OpenCL C, so what it keeps for `nvcc` stays out.
const NVRTC_OPTIONS: [&str; 3] = ["--std=c++17", "--device-as-default-execution-space", "-U__NVCC__"];

const FAST_MATH: [&str; 2] = ["--use_fast_math", "-use_fast_math"];
/// OpenCL's options that only permit something. Most permit what NVRTC does anyway or has no switch for.
const PERMISSIONS: [&str; 7] = [
    "-cl-fast-relaxed-math",
    "-cl-denorms-are-zero",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-finite-math-only",
    "-cl-unsafe-math-optimizations",
    "-cl-fp32-correctly-rounded-divide-sqrt",
];

/// NVRTC's options for a portable kernel. One list may serve both back ends, so OpenCL's own are translated.
pub fn options(given: &[String]) -> String {
    let given: Vec<&str> = given.iter().flat_map(|option| option.split_whitespace()).collect();
    let has = |option| given.contains(&option);
    let is_relaxed = has("-cl-fast-relaxed-math");
    // NVRTC's own fast maths has wrong values where OpenCL's has right ones, so the prelude chooses the fast forms.
    let is_fast = is_relaxed || FAST_MATH.into_iter().any(has);
    let implied = [
        ("-D__FAST_RELAXED_MATH__", "1", is_relaxed),
        ("-D__CL_FAST_MATH", "1", is_fast),
        ("--prec-div", "false", is_fast),
        ("--prec-sqrt", "false", is_fast),
        ("--ftz", "true", is_fast || has("-cl-denorms-are-zero")),
    ];
    let is_given = |name: &str| {
        given.iter().any(|option| option.trim_start_matches('-').starts_with(name.trim_start_matches('-')))
    };
    let implied = implied.into_iter().filter(|(name, _, holds)| *holds && !is_given(name));
    let is_kept = |option: &&&str| {
        !(FAST_MATH.contains(option) || PERMISSIONS.contains(option) || option.starts_with("-cl-std="))
    };
    let kept = NVRTC_OPTIONS.iter().chain(given.iter().filter(is_kept)).map(|option| (*option).to_owned());
    kept.chain(implied.map(|(name, value, _)| format!("{name}={value}"))).collect::<Vec<_>>().join(" ")
}
