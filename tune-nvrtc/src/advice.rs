//! Adds the cure to the errors that come of a file's being written for `nvcc`.

/// A part of NVRTC's message, and what to do about it.
const CURES: [(&str, &str); 2] = [
    (
        "open source file",
        "NVRTC has few of the host's headers: put what only the host needs inside `#ifndef __CUDACC_RTC__`. For the \
         toolkit's headers, install it or run `pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl`",
    ),
    (
        "not allowed in JIT mode",
        "NVRTC compiles no host code: put that inside `#ifndef __CUDACC_RTC__`, or add the option `-default-device` if \
         it can run on the device",
    ),
];

/// Whether a log says that the source has what only a host's compiler takes.
pub(crate) fn is_about_host(log: &str) -> bool {
    CURES.iter().any(|(sign, _)| log.contains(sign))
}

/// The `log` of a failure to compile `source`, with any cure that is known.
pub(crate) fn with_cure(log: &str, source: &str) -> String {
    match CURES.iter().find(|(sign, _)| log.contains(sign)) {
        Some((_, cure)) => format!("{log}\nhelp: {cure}"),
        None => tune_core::with_name_clash(log, source),
    }
}
