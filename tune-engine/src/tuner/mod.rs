//! Tunes one [problem](crate::problem) on one device: finds the right output, searches, and holds the finals.
//!
//! This module serves `tune-project` and `cargo tune`, which pin this crate's exact version. It may change in any
//! release.

mod adapters;
mod audit;
mod author;
mod bench;
mod binary;
mod budget;
mod context;
mod data_speed;
mod error;
mod event;
mod evidence;
mod explore;
mod faults;
mod finalists;
mod finals;
mod forecast;
mod kept_output;
mod leaders;
mod limits;
mod measurements;
mod measuring;
mod memory;
mod on_host;
mod pipeline;
mod probing;
mod range_final;
mod range_race;
mod range_table;
mod records;
mod reference;
mod report;
mod right_output;
mod runner;
mod samples;
mod sensitivity;
mod solving;
mod task;
#[cfg(test)]
mod tests;
mod threads;
mod tolerance;
mod verdict;
mod verification;

pub use crate::outcome::{Mismatch, Outcome, Rejection};
pub use crate::search::shard::Shard;
pub use adapters::{Audit, Benched};
pub use bench::Benchmark;
pub use binary::{BinaryError, BinaryMaker, PlannedLaunch};
pub use error::{Author, Cause, Error, Failure, RejectedConfig};
pub use event::{Event, FinalStep, Shortage, Warning};
pub use evidence::{Evidence, KnownFault, KnownLimit, SeenFault};
pub use finalists::{FINALISTS, REACH};
pub use measurements::Measurements;
pub use pipeline::Tuner;
pub use records::{Trial, trials};
pub use report::{Finalist, RangeReport, Report};
pub use task::{JournalKeys, Part, Range, Sample, Settings, StrategyFactory, Task, Workload};
pub use verdict::Verdict;
