//! Runs programs in workers, within a task's time and memory. Nothing here decides what to run, or what a result means.
//!
//! A [`Runner`] drives one worker. The runners of a task share its [`Context`], which has one [`CaseState`] for each call.

mod budget;
mod case;
mod context;
mod faults;
mod memory;
mod on_host;
mod probe_notes;
mod runner;

pub use crate::threads::{locked, on_each};
pub use budget::Clock;
pub use case::{CaseState, ReferenceRun, RightOutput, SolvedCase, WallTimes};
pub use context::{Context, Machine};
pub use faults::is_as_large;
pub use memory::MemoryBudget;
pub use on_host::OnHost;
pub use runner::{Company, FirstRun, Runner, Timing, Until, Wait};
