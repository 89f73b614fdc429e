//! Tests of the CUDA back end on the simulated GPU, and of the simulator itself. Kernels are compiled by the real NVRTC.
#![cfg(all(test, target_os = "linux"))]

mod backend;
mod kernel;
mod process;
mod repository;
mod simulator;
