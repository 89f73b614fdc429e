//! The *samples* of a range are workloads like any other, with two savings: a sample that the time or the memory
//! cannot afford is left out, and a candidate is not run on a large one if it was slow at those next to it.

use super::context::{CaseState, Context};
use super::event::Shortage;
use super::task::Workload;
use super::threads::locked;
use std::time::Duration;

/// The measured samples from which a time at another is foreseen.
const NEIGHBOURS: usize = 2;
/// A candidate that took this many times the best at both has no chance,
const NO_CHANCE: f64 = 1.6;
/// and is passed over where measuring it would take more than this many nanoseconds.
const WORTH_SAVING_NS: f64 = 5e6;
/// A reference's time says little of its growth until it is this long.
const TELLING: Duration = Duration::from_millis(20);
/// Under a time limit, one run on each sample may take this share of it together.
const SHARE_OF_BUDGET: f64 = 1.0 / 12.0;

/// The least value among the [`NEIGHBOURS`] with the least distances; `None` if there are fewer.
pub fn least_of_nearest(mut distances_and_values: Vec<(f64, f64)>) -> Option<f64> {
    distances_and_values.sort_by(|a, b| a.0.total_cmp(&b.0));
    distances_and_values.get(..NEIGHBOURS)?.iter().map(|(_, value)| *value).reduce(f64::min)
}

/// Whether to pass over a candidate with this `slowdown` nearby, on a sample where the best takes `best_ns`.
pub fn is_passed_over(slowdown: f64, best_ns: f64, state: &CaseState) -> bool {
    slowdown > NO_CHANCE && slowdown * best_ns + state.bytes() as f64 > WORTH_SAVING_NS
}

/// What the right outputs of a task's samples have cost so far.
#[derive(Default)]
pub struct Costs<'a>(Vec<Cost<'a>>);

struct Cost<'a> {
    workload: &'a Workload,
    bytes: u64,
    /// The reference's own time.
    reference: Duration,
    /// How long the tuner waited for that.
    run: Duration,
}

/// Whether a sample is worth beginning.
pub enum Affordable {
    Yes,
    /// Not in this task, or not on this machine.
    No(Shortage),
    /// Its reference would take at least this long, which is past the time-out.
    Never(Duration),
}

impl<'a> Costs<'a> {
    /// Takes in a workload whose reference took `on_device`.
    pub fn add(&mut self, workload: &'a Workload, state: &CaseState, on_device: Duration) {
        let on_host = *locked(&state.host_time);
        let (reference, run) = (on_device + on_host, state.run_time(on_device) + on_host);
        self.0.push(Cost { workload, bytes: state.bytes(), reference, run });
    }

    /// A reference is taken to grow at least as its data does. The first sample of each range is always begun.
    pub fn judge(&self, context: &Context, workload: &Workload, state: &CaseState) -> Affordable {
        let Some(sample) = &workload.sample else { return Affordable::Yes };
        let of_range = || self.0.iter().filter_map(|cost| Some((cost, cost.workload.sample_of(sample.range)?)));
        let foreseen = |time: fn(&Cost) -> Duration| {
            let smaller =
                of_range().filter(|(_, other)| other.iter().zip(&sample.sizes).all(|(other, own)| other <= own));
            let telling = smaller.map(|(cost, _)| cost).filter(|cost| time(cost) >= TELLING);
            let grown = |cost: &Cost| time(cost).as_secs_f64() * state.bytes() as f64 / cost.bytes.max(1) as f64;
            telling.max_by_key(|cost| time(cost)).map_or(0.0, grown)
        };
        let (reference, run) = (foreseen(|cost| cost.reference), foreseen(|cost| cost.run));
        let runs = self.0.iter().map(|cost| cost.run.as_secs_f64()).sum::<f64>() + run;
        let bytes = self.0.iter().map(|cost| cost.bytes).fold(state.bytes(), u64::saturating_add);
        let for_data = locked(&context.data_speed).seconds(bytes);
        match context.task.search.seconds {
            _ if of_range().next().is_none() => Affordable::Yes,
            _ if state.layouts.is_ok() && !context.machine.memory.holds(bytes) => Affordable::No(Shortage::Memory),
            Some(seconds) if runs + for_data > seconds * SHARE_OF_BUDGET => Affordable::No(Shortage::Time),
            None if reference > context.timeout(state).as_secs_f64() => {
                Affordable::Never(Duration::try_from_secs_f64(reference).unwrap_or(Duration::MAX))
            }
            _ => Affordable::Yes,
        }
    }
}
