//! What a caller gives the tuner and gets back: tasks, reports, evidence, events and errors. Nothing here runs anything.

mod error;
mod event;
mod evidence;
mod measurements;
mod report;
mod task;
mod verdict;

pub(crate) use error::StepError;
pub use error::{Cause, Dispute, Error, Failure, ReferenceKind, RejectedConfig};
pub use event::{Event, FinalStep, Shortage, Warning, limit_warning};
pub use evidence::{Evidence, KnownFault, KnownLimit, Limit, SeenFault};
pub use measurements::Measurements;
pub use report::{Finalist, OutputSummary, RangeReport, Report};
pub use task::{JournalKeys, Part, Range, Sample, Settings, StrategyFactory, Task, Workload};
pub use verdict::Verdict;
