//! A simulated GPU for tests. Loaded as `libcuda.so.1`, it runs the PTX that NVRTC makes. `scripts/cuda-sim` starts a
//! command with it, and `docs/cuda-sim.md` says what it does and does not simulate.
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `api` | the C functions of the driver's interface |
//! | `driver` | contexts, streams, events, graphs and modules |
//! | `lower` | turns a kernel's PTX into the machine's few instructions |
//! | `machine` | runs those, in blocks and warps, on checked memory |
//! | `ptx`, `number` | PTX's syntax, and its arithmetic |

mod api;
mod driver;
mod error;
mod lower;
mod machine;
mod number;
mod ptx;
mod settings;
