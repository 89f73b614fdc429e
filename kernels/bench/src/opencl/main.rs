//! Times the kernels on an OpenCL device, in one run with their peers.

mod bandwidth;
mod blur;
mod borrowed;
mod clblast;
mod floor;
mod gemm;
mod numpy;
mod shapes;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use tune_kernels_bench::Call;
use tune_runtime::{Queue, ocl};

/// Times tune-kernels beside its peers, on the first OpenCL device
#[derive(Parser)]
struct Flags {
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(Subcommand)]
enum Benchmark {
    /// SGEMM, beside CLBlast and OpenBLAS
    Gemm {
        /// The sides of the square matrices
        #[arg(default_values_t = [999, 1024, 2048], value_parser = clap::value_parser!(u32).range(1..=32768))]
        sizes: Vec<u32>,
        /// A result of `clblast_tuner_xgemm`, whose best parameters CLBlast is to use
        #[arg(long, value_name = "JSON")]
        clblast_tuning: Option<PathBuf>,
    },
    /// SGEMM in oblong shapes, beside NumPy
    Shapes {
        /// Shapes in the place of the usual ones
        #[arg(value_name = "MxNxK", value_parser = shapes::parse)]
        shapes: Vec<shapes::Shape>,
        #[command(flatten)]
        storage: shapes::Storage,
        /// A Python that has NumPy
        #[arg(long, default_value = "python3")]
        python: PathBuf,
    },
    /// The kernels that memory limits, beside a copy and CLBlast
    Bandwidth {
        /// The side of the matrix; the vectors are as large
        #[arg(default_value_t = 6000, value_parser = clap::value_parser!(u32).range(64..=32768))]
        side: u32,
        /// The one kernel to time
        #[arg(long, value_name = "KERNEL", value_parser = bandwidth::KERNELS)]
        only: Option<String>,
    },
    /// Each kernel on a device that the built-in cache lacks, beside what tuning there gives
    Borrowed {
        /// What `cargo tune show --json` printed after tuning a copy of tune-kernels on the device
        winners: PathBuf,
    },
    /// A 7 by 7 filter, beside the best configuration of the blur on which tuners are compared
    Conv2d {
        /// That blur's source
        blur: PathBuf,
    },
}

/// One queue, as `ocl` and as our kernels know it.
struct Device {
    raw: ocl::Queue,
    queue: Queue,
}

impl Device {
    fn open() -> Result<Self> {
        // `ocl` panics if there is no platform, where this gives the cure.
        Queue::open()?;
        let context = ocl::Context::builder().devices(0).build()?;
        let raw = ocl::Queue::new(&context, *context.devices().first().context("there is no device")?, None)?;
        Ok(Self { queue: Queue::from_ocl(&raw)?, raw })
    }

    fn upload(&self, values: &[f32]) -> Result<ocl::Buffer<f32>> {
        Ok(ocl::Buffer::builder().queue(self.raw.clone()).len(values.len()).copy_host_slice(values).build()?)
    }

    fn download(&self, buffer: &ocl::Buffer<f32>) -> Result<Vec<f32>> {
        Ok(self.queue.download(buffer)?)
    }

    /// A call that enqueues, and waits for the queue.
    fn awaited<'a, E: Into<anyhow::Error>>(&'a self, mut enqueue: impl FnMut() -> Result<(), E> + 'a) -> Call<'a> {
        Box::new(move || {
            enqueue().map_err(Into::into)?;
            Ok(self.queue.finish()?)
        })
    }
}

fn main() -> Result<()> {
    let (flags, device) = (Flags::parse(), Device::open()?);
    println!("On {}", device.queue.device());
    match flags.benchmark {
        Benchmark::Gemm { sizes, clblast_tuning } => gemm::run(&device, &sizes, clblast_tuning.as_deref()),
        Benchmark::Shapes { shapes, storage, python } => shapes::run(&device, &shapes, storage, &python),
        Benchmark::Bandwidth { side, only } => bandwidth::run(&device, side, only.as_deref()),
        Benchmark::Borrowed { winners } => borrowed::run(&device, &winners),
        Benchmark::Conv2d { blur } => blur::run(&device, &blur),
    }
}
