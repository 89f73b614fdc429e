//! CLBlast's single-precision routines, on whole buffers and square row-major matrices.

use anyhow::{Context, Result, ensure};
use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr::null_mut;
use tune_kernels_bench::Library;
use tune_runtime::ocl::ffi::{cl_command_queue, cl_device_id, cl_event, cl_mem};
use tune_runtime::ocl::{self, core::ClDeviceIdPtr};

// CLBlast takes these from CBLAS.
pub const ROW_MAJOR: c_int = 101;
pub const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;
const SINGLE: c_int = 32;

type Buffer = ocl::Buffer<f32>;

pub struct Clblast {
    library: Library,
    queue: ocl::Queue,
}

/// Enqueues a routine, given its arguments before the queue and their types.
macro_rules! routine {
    ($self:ident, $name:literal, $($value:expr => $ty:ty),*) => {{
        // SAFETY: the signature is that of `clblast_c.h`, and CLBlast checks the buffers' sizes.
        let status = unsafe {
            type Routine = unsafe extern "C" fn($($ty,)* &cl_command_queue, *mut cl_event) -> c_int;
            $self.library.function::<Routine>($name)?($($value,)* &$self.queue.as_ptr(), null_mut())
        };
        check($name, status)
    }};
}

fn check(name: &str, status: c_int) -> Result<()> {
    ensure!(status == 0, "{name} returned status {status}");
    Ok(())
}

fn raw(buffer: &Buffer) -> cl_mem {
    buffer.as_core().as_ptr()
}

impl Clblast {
    pub fn load(queue: &ocl::Queue) -> Result<Self> {
        let library = Library::load(&["libclblast.so.1"], "install CLBlast; on Debian, `libclblast-dev`")?;
        Ok(Self { library, queue: queue.clone() })
    }

    /// Has SGEMM use the best parameters in a file that CLBlast's tuner wrote.
    pub fn use_tuning(&self, path: &Path) -> Result<()> {
        let read = || -> Result<Vec<(CString, usize)>> {
            let json: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
            let pair = |pair: &str| {
                let (name, value) = pair.split_once('=').context("a parameter has no value")?;
                Ok((CString::new(name)?, value.parse()?))
            };
            let best = json["best_parameters"].as_str().context("there is no `best_parameters`")?;
            best.split_whitespace().filter(|pair| !pair.starts_with("PRECISION")).map(pair).collect()
        };
        let pairs = read().with_context(|| format!("cannot read {}", path.display()))?;
        let (names, values): (Vec<_>, Vec<_>) = pairs.iter().map(|(name, value)| (name.as_ptr(), *value)).unzip();
        type Override = unsafe extern "C" fn(
            cl_device_id,
            *const c_char,
            c_int,
            usize,
            *const *const c_char,
            *const usize,
        ) -> c_int;
        let (name, device) = ("CLBlastOverrideParameters", self.queue.device().as_ptr());
        // SAFETY: the signature is that of `clblast_c.h`, and both arrays have this length.
        check(name, unsafe {
            let function = self.library.function::<Override>(name)?;
            function(device, c"Xgemm".as_ptr(), SINGLE, names.len(), names.as_ptr(), values.as_ptr())
        })
    }

    pub fn gemm(&self, n: usize, a: &Buffer, b: &Buffer, c: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSgemm",
            ROW_MAJOR => c_int, AS_IT_IS => c_int, AS_IT_IS => c_int, n => usize, n => usize, n => usize,
            1.0 => f32, raw(a) => cl_mem, 0 => usize, n => usize, raw(b) => cl_mem, 0 => usize, n => usize,
            0.0 => f32, raw(c) => cl_mem, 0 => usize, n => usize
        }
    }

    pub fn gemv(&self, a: &Buffer, x: &Buffer, y: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSgemv",
            ROW_MAJOR => c_int, AS_IT_IS => c_int, y.len() => usize, x.len() => usize,
            1.0 => f32, raw(a) => cl_mem, 0 => usize, x.len() => usize, raw(x) => cl_mem, 0 => usize, 1 => usize,
            0.0 => f32, raw(y) => cl_mem, 0 => usize, 1 => usize
        }
    }

    pub fn axpy(&self, alpha: f32, x: &Buffer, y: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSaxpy",
            x.len() => usize, alpha => f32,
            raw(x) => cl_mem, 0 => usize, 1 => usize, raw(y) => cl_mem, 0 => usize, 1 => usize
        }
    }

    pub fn dot(&self, x: &Buffer, y: &Buffer, total: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSdot",
            x.len() => usize, raw(total) => cl_mem, 0 => usize,
            raw(x) => cl_mem, 0 => usize, 1 => usize, raw(y) => cl_mem, 0 => usize, 1 => usize
        }
    }

    pub fn sum(&self, x: &Buffer, total: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSsum",
            x.len() => usize, raw(total) => cl_mem, 0 => usize, raw(x) => cl_mem, 0 => usize, 1 => usize
        }
    }

    pub fn transpose(&self, n: usize, from: &Buffer, to: &Buffer) -> Result<()> {
        routine! { self, "CLBlastSomatcopy",
            ROW_MAJOR => c_int, TRANSPOSED => c_int, n => usize, n => usize, 1.0 => f32,
            raw(from) => cl_mem, 0 => usize, n => usize, raw(to) => cl_mem, 0 => usize, n => usize
        }
    }
}
