//! Times configurations, with no more runs than their chances deserve. Nothing here keeps results or picks candidates.
//!
//! `candidate` times one for the search, `race` several against each other, and `bench` one that was chosen earlier.

mod bench;
mod candidate;
mod forecast;
mod race;
mod sampling;

pub use bench::{Benchmark, run_benchmarks};
pub use candidate::{Candidate, measure_candidate};
pub use forecast::Forecast;
pub use race::{Standing, race_length, run_race};
pub use sampling::median;
