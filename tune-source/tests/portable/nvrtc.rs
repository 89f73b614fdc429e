//! Portable kernels through the real NVRTC.

use tune_nvrtc::{Code, Compiler, Output};
use tune_source::portable::{PRELUDE, options, to_cuda};

pub struct Nvrtc(pub &'static Compiler);

impl Nvrtc {
    /// `None`, with the reason printed, where it is not installed. CI must have it.
    #[allow(clippy::disallowed_methods)]
    pub fn get() -> Option<Nvrtc> {
        let skip = |why: &String| {
            assert!(std::env::var_os("CI").is_none(), "{why}");
            eprintln!("skipped: {why}");
        };
        Compiler::any().inspect_err(skip).ok().map(Nvrtc)
    }

    /// The PTX and the log, or the log of a failure.
    pub fn compile(&self, defines: &str, opencl: &str, code: Code) -> Result<(String, String), String> {
        self.output(defines, opencl, &[], code).map(|output| (output.ptx, output.log))
    }

    /// All that compiling gives, with these kernels in the image, or the log of a failure.
    pub fn output(&self, defines: &str, opencl: &str, kernels: &[&str], code: Code) -> Result<Output, String> {
        let source = format!("{PRELUDE}{defines}{}", to_cuda(opencl).unwrap());
        self.0.compile(&source, &options(&[]), kernels, code)
    }
}
