//! Takes a task through its stages, which call on verifying and measuring.
//!
//! | File | Does |
//! |---|---|
//! | `tuner`, `stages` | holds the device, and runs the stages in order |
//! | `search` | hands the strategies' proposals to the workers |
//! | `winner`; `range_table`, `range_misses`, `range_rule` | holds the final of a workload; of a range |
//! | `finals` | has what those share: verifying a finalist, and racing |
//! | `records` | keeps what is known, in step with the journal |
//! | `schedule` | divides a time limit |

mod finals;
mod last_resorts;
mod range_misses;
mod range_rule;
mod range_table;
mod records;
mod schedule;
mod search;
mod stages;
mod tuner;
mod winner;

pub use records::{Trial, trials};
pub use tuner::Tuner;
