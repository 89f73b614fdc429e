//! What the engine tunes. A *problem* is a space, a source for each configuration, cases as bytes, and the steps of a
//! call. The attribute, [`Experiment`](crate::Experiment) and T1 files are three sources of problems.
//!
//! This module serves `tune-project` and `cargo tune`, which pin this crate's exact version. It may change in any
//! release.

mod arguments;
mod call;
mod case;
mod data;
mod interface;
mod params;
mod scaling;

pub use crate::bytes::{Bytes, Interval};
pub use crate::plane::Plane;
pub use arguments::{Arguments, Passing};
pub(crate) use call::rejection;
pub use call::{Call, Scratch, Source};
pub use case::{Case, FLOATS, Scale};
pub use data::{BufferLayout, Contents, DataError};
pub use interface::{Depth, Implementation, LastResort, Problem};
pub use params::{check_params, dimension};
pub(crate) use scaling::scaled;
pub use tune_core::call::{Launch, Step};
