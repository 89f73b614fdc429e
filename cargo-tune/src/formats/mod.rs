//! The auto-tuning community's formats: T1 describes a problem and T4 lists results.

pub(crate) mod json;
pub(crate) mod python;
pub(crate) mod recording;
pub(crate) mod t1;
pub(crate) mod t1_kernel;
pub(crate) mod t4;
