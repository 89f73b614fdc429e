//! The judge: a long random test that decides whether a mutant is ever wrong. It shares with the verifier neither the
//! drawing of calls, nor the running, nor the comparing.

pub mod calls;
mod compare;
mod data;
mod device_run;
mod trial;
mod verdicts;
mod watchdog;

pub use trial::{Finding, Trial, Verdict};
pub use verdicts::Verdicts;
