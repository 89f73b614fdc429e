//! Tunes one [problem](crate::problem) on one device: finds the right output, searches, and holds the finals.
//!
//! Each folder uses only those before it: `interface`, `running`, `verifying`, `measuring`, `pipeline`. Every threshold is
//! in `policy`.
//!
//! This module serves `tune-project` and `cargo tune`, which pin this crate's exact version. It may change in any
//! release.

mod binary;
mod interface;
mod measuring;
mod pipeline;
mod policy;
mod running;
#[cfg(test)]
mod tests;
mod verifying;

pub use crate::outcome::{Mismatch, Outcome, Rejection};
pub use crate::search::shard::Shard;
pub use binary::{BinaryError, BinaryMaker, PlannedLaunch};
pub use interface::{
    Cause, Dispute, Error, Event, Evidence, Failure, FinalStep, Finalist, JournalKeys, KnownFault, KnownLimit, Limit,
    Measurements, OutputSummary, Part, Range, RangeReport, ReferenceKind, RejectedConfig, Report, Sample, SeenFault,
    Settings, Shortage, StrategyFactory, Task, Verdict, Warning, Workload, limit_warning,
};
pub use measuring::Benchmark;
pub use pipeline::{Trial, Tuner, trials};
pub use policy::{FINALISTS, REACH};
pub use verifying::OutputChange;
