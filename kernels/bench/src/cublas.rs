//! Times SGEMM beside cuBLAS's, in FP32 without tensor cores.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::ffi::{c_int, c_void};
use tune_kernels_bench::{Library, check_agreement, numbers, race};
use tune_runtime::Queue;
use tune_runtime::cudarc::driver::{self, CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

/// `CUBLAS_DEFAULT_MATH`: with it, `cublasSgemm` keeps full precision, and so does not use TF32.
const DEFAULT_MATH: c_int = 0;

type Handle = *mut c_void;
type Sgemm = unsafe extern "C" fn(
    Handle,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    &f32,
    u64,
    c_int,
    u64,
    c_int,
    &f32,
    u64,
    c_int,
) -> c_int;

/// Times SGEMM beside cuBLAS's, on the first CUDA device
#[derive(Parser)]
struct Flags {
    /// The sides of the square matrices
    #[arg(default_values_t = [999, 1024, 2048, 4096], value_parser = clap::value_parser!(u32).range(1..=32768))]
    sizes: Vec<u32>,
}

struct Cublas {
    handle: Handle,
    sgemm: Sgemm,
}

fn check(status: c_int) -> Result<()> {
    ensure!(status == 0, "cuBLAS returned status {status}");
    Ok(())
}

impl Cublas {
    fn on(library: &Library, stream: &CudaStream) -> Result<Self> {
        stream.context().bind_to_thread()?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: the signatures are those of `cublas_api.h`, and the stream's context is current.
        unsafe {
            let create: unsafe extern "C" fn(&mut Handle) -> c_int = library.function("cublasCreate_v2")?;
            let set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> c_int =
                library.function("cublasSetStream_v2")?;
            let set_math: unsafe extern "C" fn(Handle, c_int) -> c_int = library.function("cublasSetMathMode")?;
            check(create(&mut handle))?;
            check(set_stream(handle, stream.cu_stream().cast()))?;
            check(set_math(handle, DEFAULT_MATH))?;
            Ok(Self { handle, sgemm: library.function("cublasSgemm_v2")? })
        }
    }

    fn multiply(&self, n: u32, a: &CudaSlice<f32>, b: &CudaSlice<f32>, c: &mut CudaSlice<f32>) -> Result<()> {
        let (stream, n) = (a.stream(), n as c_int);
        let (a, b, c) = (a.device_ptr(stream), b.device_ptr(stream), c.device_ptr_mut(stream));
        // cuBLAS is column-major, so it is given the transposes, in the other order.
        // SAFETY: each buffer holds `n` by `n` numbers, on the handle's stream.
        check(unsafe { (self.sgemm)(self.handle, 0, 0, n, n, n, &1.0, b.0, n, a.0, n, &0.0, c.0, n) })
    }
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    // SAFETY: this only tries to load the driver, without which cudarc would panic.
    ensure!(unsafe { driver::sys::is_culib_present() }, "there is no CUDA driver");
    let stream = CudaContext::new(0).context("cannot open the first CUDA device")?.default_stream();
    let cure = "install the CUDA toolkit or the wheel nvidia-cublas-cu12, and add its folder to LD_LIBRARY_PATH";
    let library = match Library::load(&["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"], cure) {
        Ok(library) => library,
        // A machine with only the driver is one that the GPU check is meant to pass on.
        Err(missing) => {
            println!("skipped: {missing}");
            return Ok(());
        }
    };
    let (queue, cublas) = (Queue::from_cudarc(&stream)?, Cublas::on(&library, &stream)?);
    println!("SGEMM on {}, in GFLOP/s\n{:>6} {:>9} {:>9} {:>6}", queue.device(), "size", "ours", "cuBLAS", "ratio");
    for n in flags.sizes {
        let len = (n as usize).pow(2);
        let (a, b) = (stream.clone_htod(&numbers(len, 1))?, stream.clone_htod(&numbers(len, 2))?);
        let (mut ours, mut theirs) = (stream.alloc_zeros(len)?, stream.alloc_zeros(len)?);
        let times = race([
            Box::new(|| {
                tune_kernels::gemm(&queue, n, n, n, 1.0, &a, &b, 0.0, &mut ours)?;
                Ok(queue.finish()?)
            }),
            Box::new(|| {
                cublas.multiply(n, &a, &b, &mut theirs)?;
                Ok(queue.finish()?)
            }),
        ])?;
        check_agreement("cuBLAS", &stream.clone_dtoh(&ours)?, &stream.clone_dtoh(&theirs)?)?;
        let [ours, theirs] = times.map(|seconds| 2e-9 * f64::from(n).powi(3) / seconds);
        println!("{n:>6} {ours:>9.0} {theirs:>9.0} {:>6.2}", ours / theirs);
    }
    Ok(())
}
