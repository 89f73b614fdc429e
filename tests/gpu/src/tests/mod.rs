//! The tests on CUDA need a GPU or the simulator, so they are ignored unless asked for. Those of portable kernels also
//! run on OpenCL, which shows that the expected values are right.

/// Makes a test for each back end of each function that takes a queue.
macro_rules! on_each_back_end {
    ($($(#[$attribute:meta])? $test:ident),*) => {
        #[cfg(feature = "cuda")]
        mod cuda {$(
            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $test() -> tune_runtime::Result<()> {
                super::$test(&crate::tests::open("cuda")?)
            }
        )*}

        #[cfg(feature = "opencl")]
        mod opencl {$(
            #[test]
            $(#[$attribute])?
            fn $test() -> tune_runtime::Result<()> {
                super::$test(&crate::tests::open("opencl")?)
            }
        )*}
    };
}

#[cfg(feature = "cuda")]
mod cuda;
mod differences;
mod functions;
#[cfg(all(feature = "cuda", target_os = "linux"))]
mod graphs;
mod portable;
mod queues;
mod views;

use tune_runtime::{Device, Queue, Result};

fn open(backend: &str) -> Result<Queue> {
    Queue::on(&Device::find(backend)?)
}
