//! The kernels that memory limits, beside copies and CLBlast. A rate counts each number that must be read or written.

use crate::Device;
use crate::clblast::Clblast;
use anyhow::Result;
use tune_kernels_bench::{Call, check_agreement, numbers, race};
use tune_runtime::ocl::{Buffer, Kernel, Program};

pub const KERNELS: [&str; 5] = ["gemv", "axpy", "transpose", "dot", "sum"];

/// The vectors that one work-item of `copy.cl` copies.
const RUN: usize = 4096;

/// Three ways to copy. A CPU's driver may use one core for its own.
struct Copies<'a> {
    device: &'a Device,
    from: Buffer<f32>,
    to: Buffer<f32>,
    kernels: [Kernel; 2],
}

impl<'a> Copies<'a> {
    fn new(device: &'a Device, values: &[f32]) -> Result<Self> {
        let (from, to, vectors) = (device.upload(values)?, device.upload(values)?, values.len() / 16);
        let kernel = |stream| {
            let program = Program::builder()
                .src(include_str!("copy.cl"))
                .cmplr_def("RUN", RUN as i32)
                .cmplr_def("STREAM", stream)
                .build(&device.raw.context())?;
            let mut builder = Kernel::builder();
            builder.program(&program).name("copy").queue(device.raw.clone());
            builder.global_work_size(vectors.div_ceil(RUN)).local_work_size(1);
            builder.arg(vectors as u64).arg(&from).arg(&to).build()
        };
        Ok(Self { kernels: [kernel(0)?, kernel(1)?], device, from, to })
    }

    /// Races our call with CLBlast's and the copies. Both move `passes` times a buffer's size.
    fn race(&self, name: &str, passes: f64, ours: Call, theirs: Call) -> Result<()> {
        let driver = self.device.awaited(|| self.from.copy(&self.to, None, None).enq());
        // SAFETY: the kernel stays within the vectors that both buffers hold.
        let [plain, streamed] = self.kernels.each_ref().map(|kernel| self.device.awaited(|| unsafe { kernel.enq() }));
        let [ours, theirs, copies @ ..] =
            race([ours, theirs, driver, plain, streamed])?.map(|seconds| 4e-9 * self.from.len() as f64 / seconds);
        let (ours, theirs, [driver, plain, streamed]) = (passes * ours, passes * theirs, copies.map(|rate| 2.0 * rate));
        let share = 100.0 * ours / driver.max(plain).max(streamed);
        println!("{name:<10} {ours:>6.1} {theirs:>8.1} {driver:>12.1} {plain:>12.1} {streamed:>14.1} {share:>15.0}%");
        Ok(())
    }
}

pub fn run(device: &Device, side: u32, only: Option<&str>) -> Result<()> {
    let (queue, clblast, n) = (&device.queue, Clblast::load(&device.raw)?, side * side);
    let values = numbers(n as usize, 1);
    let (x, y, copies) = (device.upload(&values)?, device.upload(&values)?, Copies::new(device, &values)?);
    let outputs = |len: u32| -> Result<_> {
        let zeros = vec![0.0; len as usize];
        Ok((device.upload(&zeros)?, device.upload(&zeros)?))
    };
    let agree = |ours, theirs| check_agreement("CLBlast", &device.download(&ours)?, &device.download(&theirs)?);
    println!("GB/s on buffers of {} MB", u64::from(n) * 4 / 1_000_000);
    println!("kernel       ours  CLBlast  driver copy  kernel copy  streamed copy  of the best copy");

    let is_wanted = |name| only.is_none_or(|only| only == name);
    if is_wanted("gemv") {
        let ((mut ours, theirs), row) = (outputs(side)?, device.upload(&values[..side as usize])?);
        let call = device.awaited(|| tune_kernels::gemv(queue, side, side, 1.0, &x, &row, 0.0, &mut ours));
        copies.race("gemv", 1.0, call, device.awaited(|| clblast.gemv(&x, &row, &theirs)))?;
        agree(ours, theirs)?;
    }
    if is_wanted("axpy") {
        // Each call adds to the last, and the race makes more of the faster one.
        let (mut ours, theirs) = outputs(n)?;
        tune_kernels::axpy(queue, n, 0.5, &x, &mut ours)?;
        clblast.axpy(0.5, &x, &theirs)?;
        agree(ours.clone(), theirs.clone())?;
        let call = device.awaited(|| tune_kernels::axpy(queue, n, 0.5, &x, &mut ours));
        copies.race("axpy", 3.0, call, device.awaited(|| clblast.axpy(0.5, &x, &theirs)))?;
    }
    if is_wanted("transpose") {
        let (mut ours, theirs) = outputs(n)?;
        let call = device.awaited(|| tune_kernels::transpose(queue, side, side, &x, &mut ours));
        copies.race("transpose", 2.0, call, device.awaited(|| clblast.transpose(side as usize, &x, &theirs)))?;
        agree(ours, theirs)?;
    }
    if is_wanted("dot") {
        let (mut ours, theirs) = outputs(1)?;
        let call = device.awaited(|| tune_kernels::dot(queue, n, &x, &y, &mut ours));
        copies.race("dot", 2.0, call, device.awaited(|| clblast.dot(&x, &y, &theirs)))?;
        agree(ours, theirs)?;
    }
    if is_wanted("sum") {
        let (mut ours, theirs) = outputs(1)?;
        let call = device.awaited(|| tune_kernels::sum(queue, n, &x, &mut ours));
        copies.race("sum", 1.0, call, device.awaited(|| clblast.sum(&x, &theirs)))?;
        agree(ours, theirs)?;
    }
    Ok(())
}
