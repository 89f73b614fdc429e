//! Foresees what the right output of a range's next sample will cost, so that one that cannot be afforded is left out.

use crate::tuner::interface::{Shortage, Workload};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Context, locked};
use std::time::Duration;

/// What the right outputs of a task's samples have cost so far.
#[derive(Default)]
pub struct SampleCosts<'a>(Vec<SampleCost<'a>>);

struct SampleCost<'a> {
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

impl<'a> SampleCosts<'a> {
    /// Takes in a workload whose reference took `on_device`.
    pub fn add(&mut self, workload: &'a Workload, state: &CaseState, on_device: Duration) {
        let on_host = *locked(&state.host_time);
        let (reference, run) = (on_device + on_host, state.run_time(on_device) + on_host);
        self.0.push(SampleCost { workload, bytes: state.bytes(), reference, run });
    }

    /// A reference is taken to grow at least as its data does. The first sample of each range is always begun.
    pub fn judge(&self, context: &Context, workload: &Workload, state: &CaseState) -> Affordable {
        let Some(sample) = &workload.sample else { return Affordable::Yes };
        let of_range = || self.0.iter().filter_map(|cost| Some((cost, cost.workload.sample_of(sample.range)?)));
        let foreseen = |time: fn(&SampleCost) -> Duration| {
            let smaller =
                of_range().filter(|(_, other)| other.iter().zip(&sample.sizes).all(|(other, own)| other <= own));
            let telling = smaller.map(|(cost, _)| cost).filter(|cost| time(cost) >= policy::TELLING_RUN);
            let grown = |cost: &SampleCost| time(cost).as_secs_f64() * state.bytes() as f64 / cost.bytes.max(1) as f64;
            telling.max_by_key(|cost| time(cost)).map_or(0.0, grown)
        };
        let (reference, run) = (foreseen(|cost| cost.reference), foreseen(|cost| cost.run));
        let runs = self.0.iter().map(|cost| cost.run.as_secs_f64()).sum::<f64>() + run;
        let bytes = self.0.iter().map(|cost| cost.bytes).fold(state.bytes(), u64::saturating_add);
        let for_data = context.seconds_for_data(bytes);
        match context.task.search.seconds {
            _ if of_range().next().is_none() => Affordable::Yes,
            _ if state.layouts.is_ok() && !context.machine.memory.holds(bytes) => Affordable::No(Shortage::Memory),
            Some(seconds) if runs + for_data > seconds * policy::SAMPLES_SHARE => Affordable::No(Shortage::Time),
            None if reference > context.timeout(state).as_secs_f64() => {
                Affordable::Never(Duration::try_from_secs_f64(reference).unwrap_or(Duration::MAX))
            }
            _ => Affordable::Yes,
        }
    }
}
