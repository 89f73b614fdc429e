//! NVRTC's C interface, as `nvrtc.h` declares it in versions 12 and 13.
//!
//! cudarc has bindings too, but they open only the version that cudarc was built for, by name, and panic without it.

use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use tune_sdk::cuda::Nvrtc;

type Handle = *mut c_void;
type Text = *const c_char;
type Size = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

macro_rules! functions {
    ($($name:ident: $ty:ty,)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $($name: $ty,)*
            _libraries: [Library; 2],
        }

        impl Api {
            pub(crate) fn load(found: &Nvrtc) -> Result<Self, libloading::Error> {
                // SAFETY: NVIDIA's libraries ask nothing of whoever loads them, each type below is the one in
                // `nvrtc.h`, and the libraries live as long as the pointers.
                unsafe {
                    let (builtins, library) = (Library::new(found.builtins())?, Library::new(found.library())?);
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _libraries: [library, builtins] })
                }
            }
        }
    };
}

functions! {
    nvrtcVersion: unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int,
    nvrtcGetNumSupportedArchs: unsafe extern "C" fn(*mut c_int) -> c_int,
    nvrtcGetSupportedArchs: unsafe extern "C" fn(*mut u32) -> c_int,
    nvrtcGetErrorString: unsafe extern "C" fn(c_int) -> Text,
    nvrtcCreateProgram: unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> c_int,
    nvrtcDestroyProgram: unsafe extern "C" fn(*mut Handle) -> c_int,
    nvrtcAddNameExpression: unsafe extern "C" fn(Handle, Text) -> c_int,
    nvrtcCompileProgram: unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int,
    nvrtcGetLoweredName: unsafe extern "C" fn(Handle, Text, *mut Text) -> c_int,
    nvrtcGetProgramLogSize: Size,
    nvrtcGetProgramLog: Get,
    nvrtcGetPTXSize: Size,
    nvrtcGetPTX: Get,
    nvrtcGetCUBINSize: Size,
    nvrtcGetCUBIN: Get,
}

impl Api {
    pub(crate) fn version(&self) -> (i32, i32) {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe { (self.nvrtcVersion)(&mut major, &mut minor) };
        (major, minor)
    }

    /// The architectures that the library compiles for, in ascending order.
    pub(crate) fn architectures(&self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: the list has room for as many as NVRTC says there are.
        unsafe {
            (self.nvrtcGetNumSupportedArchs)(&mut count);
            let mut list = vec![0; count as usize];
            (self.nvrtcGetSupportedArchs)(list.as_mut_ptr());
            list
        }
    }

    fn check(&self, code: c_int) -> Result<(), String> {
        // SAFETY: NVRTC has a static string for every code, unknown ones included.
        let name = || unsafe { CStr::from_ptr((self.nvrtcGetErrorString)(code)) }.to_string_lossy().into_owned();
        if code == 0 { Ok(()) } else { Err(name()) }
    }

    /// A program with `headers`, each a name and its text.
    pub(crate) fn program(&self, source: &str, headers: &[(&str, &str)]) -> Result<Program<'_>, String> {
        let source = c_string(source)?;
        let headers = headers.iter().map(|(name, text)| Ok((c_string(name)?, c_string(text)?)));
        let headers = headers.collect::<Result<Vec<_>, String>>()?;
        let (names, texts): (Vec<Text>, Vec<Text>) =
            headers.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();
        let (mut handle, name, count) = (null_mut(), c"kernel.cu".as_ptr(), headers.len() as c_int);
        // SAFETY: the strings end with zeros, and both lists have `count` of them. NVRTC copies them.
        self.check(unsafe {
            (self.nvrtcCreateProgram)(&mut handle, source.as_ptr(), name, count, texts.as_ptr(), names.as_ptr())
        })?;
        Ok(Program { api: self, handle })
    }
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|_| "the kernel's source or an option has a zero byte".to_owned())
}

pub(crate) struct Program<'a> {
    api: &'a Api,
    handle: Handle,
}

impl Program<'_> {
    /// Instantiates a template, before compiling.
    pub(crate) fn add_name(&mut self, expression: &str) -> Result<(), String> {
        let expression = c_string(expression)?;
        // SAFETY: the program is live and the string ends with a zero.
        self.api.check(unsafe { (self.api.nvrtcAddNameExpression)(self.handle, expression.as_ptr()) })
    }

    /// The mangled form of a name that was added, after compiling.
    pub(crate) fn lowered_name(&self, expression: &str) -> Result<String, String> {
        let (expression, mut name) = (c_string(expression)?, null());
        // SAFETY: the program is live, and on success `name` is a string that lasts as long as it.
        unsafe {
            self.api.check((self.api.nvrtcGetLoweredName)(self.handle, expression.as_ptr(), &mut name))?;
            Ok(CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    pub(crate) fn compile(&mut self, options: &[String]) -> Result<(), String> {
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and the list has as many strings as is said.
        self.api
            .check(unsafe { (self.api.nvrtcCompileProgram)(self.handle, pointers.len() as c_int, pointers.as_ptr()) })
    }

    pub(crate) fn log(&self) -> String {
        text(&self.output(self.api.nvrtcGetProgramLogSize, self.api.nvrtcGetProgramLog).unwrap_or_default())
    }

    pub(crate) fn ptx(&self) -> Result<String, String> {
        self.output(self.api.nvrtcGetPTXSize, self.api.nvrtcGetPTX).map(|bytes| text(&bytes))
    }

    pub(crate) fn cubin(&self) -> Result<Vec<u8>, String> {
        self.output(self.api.nvrtcGetCUBINSize, self.api.nvrtcGetCUBIN)
    }

    fn output(&self, size: Size, get: Get) -> Result<Vec<u8>, String> {
        let mut length = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asks for.
        unsafe {
            self.api.check(size(self.handle, &mut length))?;
            let mut bytes = vec![0; length];
            if length > 0 {
                self.api.check(get(self.handle, bytes.as_mut_ptr()))?;
            }
            Ok(bytes)
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { (self.api.nvrtcDestroyProgram)(&mut self.handle) };
    }
}
