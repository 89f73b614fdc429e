//! The real NVRTC, loaded from wherever `tune-sdk` finds it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;
use tune_spec::portable::{NVRTC_OPTIONS, PRELUDE, to_cuda};

type Program = *mut c_void;
type Strings = *const *const c_char;

pub struct Nvrtc {
    library: Library,
    _builtins: Library,
}

impl Nvrtc {
    /// `None`, with the reason printed, where it is not installed. CI must have it.
    #[allow(clippy::disallowed_methods)]
    pub fn get() -> Option<&'static Nvrtc> {
        static LOADED: OnceLock<Result<Nvrtc, tune_sdk::Error>> = OnceLock::new();
        // SAFETY: these are NVIDIA's libraries, whose initialisers ask nothing of the caller.
        let open = |path: &std::path::Path| unsafe { Library::new(path) }.unwrap();
        let load =
            |found: tune_sdk::cuda::Nvrtc| Nvrtc { _builtins: open(found.builtins()), library: open(found.library()) };
        let loaded = LOADED.get_or_init(|| tune_sdk::cuda::Nvrtc::find().map(load));
        if let Err(error) = loaded {
            assert!(std::env::var_os("CI").is_none(), "{error}");
            eprintln!("skipped: {error:#}");
        }
        loaded.as_ref().ok()
    }

    /// The PTX and the log, or the log of a failure. For an `sm_` architecture NVRTC also assembles the PTX.
    pub fn compile(&self, defines: &str, opencl: &str, arch: &str) -> Result<(String, String), String> {
        let source = CString::new(format!("{PRELUDE}{defines}{}", to_cuda(opencl).unwrap())).unwrap();
        let arch = format!("--gpu-architecture={arch}");
        let options: Vec<_> = NVRTC_OPTIONS.iter().chain([&&*arch]).map(|text| CString::new(*text).unwrap()).collect();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        type Create =
            unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
        type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;
        let mut program = null_mut();
        // SAFETY: the signatures are those of nvrtc.h, and the strings outlive the calls.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram").unwrap();
            assert_eq!(create(&mut program, source.as_ptr(), c"kernel.cl".as_ptr(), 0, null(), null()), 0);
            let compile = self.library.get::<Compile>("nvrtcCompileProgram").unwrap();
            let status = compile(program, options.len() as c_int, options.as_ptr());
            let log = self.text(program, "nvrtcGetProgramLog");
            let result = if status == 0 { Ok((self.text(program, "nvrtcGetPTX"), log)) } else { Err(log) };
            self.library.get::<Destroy>("nvrtcDestroyProgram").unwrap()(&mut program);
            result
        }
    }

    /// # Safety
    /// `program` is live, and `getter` names a function that has a `Size` twin.
    unsafe fn text(&self, program: Program, getter: &str) -> String {
        type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;
        let mut size = 0;
        // SAFETY: the signatures are those of nvrtc.h, and the buffer has the size that NVRTC asks for.
        unsafe {
            assert_eq!(self.library.get::<Size>(format!("{getter}Size")).unwrap()(program, &mut size), 0);
            let mut bytes = vec![0; size + 1];
            assert_eq!(self.library.get::<Get>(getter).unwrap()(program, bytes.as_mut_ptr()), 0);
            CStr::from_bytes_until_nul(&bytes).unwrap().to_string_lossy().into_owned()
        }
    }
}
