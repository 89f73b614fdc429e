//! SGEMM beside CLBlast and OpenBLAS.

use crate::Device;
use crate::clblast::{AS_IT_IS, Clblast, ROW_MAJOR};
use anyhow::Result;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use tune_kernels_bench::{Library, check_agreement, numbers, race};

#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    c_int, c_int, c_int, c_int, c_int, c_int, f32, *const f32, c_int, *const f32, c_int, f32, *mut f32, c_int,
);

fn load_openblas() -> Result<Sgemm> {
    let library = Library::load(&["libopenblas.so.0"], "install OpenBLAS; on Debian, `libopenblas-dev`")?;
    // SAFETY: the signatures are those of `cblas.h`, and the name is a static string.
    unsafe {
        let core = library.function::<unsafe extern "C" fn() -> *const c_char>("openblas_get_corename")?();
        println!("OpenBLAS uses its kernels for {:?}; OPENBLAS_CORETYPE chooses others", CStr::from_ptr(core));
        library.function("cblas_sgemm")
    }
}

pub fn run(device: &Device, sizes: &[u32], clblast_tuning: Option<&Path>) -> Result<()> {
    let (clblast, openblas) = (Clblast::load(&device.raw)?, load_openblas()?);
    clblast_tuning.map(|path| clblast.use_tuning(path)).transpose()?;
    println!(
        "SGEMM, in GFLOP/s\n{:>6} {:>9} {:>9} {:>6} {:>9} {:>6}",
        "size", "ours", "OpenBLAS", "ratio", "CLBlast", "ratio"
    );
    for &n in sizes {
        let len = (n as usize).pow(2);
        let (host_a, host_b, mut host_c) = (numbers(len, 1), numbers(len, 2), vec![0.0; len]);
        let (a, b) = (device.upload(&host_a)?, device.upload(&host_b)?);
        let (mut ours, theirs) = (device.upload(&host_c)?, device.upload(&host_c)?);
        let times = race([
            device.awaited(|| tune_kernels::gemm(&device.queue, n, n, n, 1.0, &a, &b, 0.0, &mut ours)),
            Box::new(|| {
                let (n, a, b, c) = (n as c_int, host_a.as_ptr(), host_b.as_ptr(), host_c.as_mut_ptr());
                // SAFETY: each matrix has `n` by `n` numbers.
                unsafe { openblas(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1.0, a, n, b, n, 0.0, c, n) };
                Ok(())
            }),
            device.awaited(|| clblast.gemm(n as usize, &a, &b, &theirs)),
        ])?;
        check_agreement("OpenBLAS", &device.download(&ours)?, &host_c)?;
        check_agreement("CLBlast", &device.download(&ours)?, &device.download(&theirs)?)?;
        let [ours, openblas, clblast] = times.map(|seconds| 2e-9 * f64::from(n).powi(3) / seconds);
        println!("{n:>6} {ours:>9.0} {openblas:>9.0} {:>6.2} {clblast:>9.1} {:>6.1}", ours / openblas, ours / clblast);
    }
    Ok(())
}
