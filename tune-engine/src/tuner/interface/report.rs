//! The results of a task.

use super::measurements::Measurements;
use crate::outcome::Outcome;
use crate::problem::Case;
use crate::range::Region;
use std::collections::BTreeMap;
use tune_core::tuning::{Config, Timer, Value};

/// The results of a task.
#[derive(Clone, Debug)]
pub struct Report {
    /// The positions in the task of the workloads that have results. The other fields number only these.
    ///
    /// One is left out if the device cannot run it, or if time ran out before its trusted incumbent was verified or beaten.
    pub workloads: Vec<usize>,
    /// For each workload, its finalists with the winner first. A shard has none, and neither has a sample.
    pub finals: Vec<Vec<Finalist>>,
    /// One for each range that the device can run some of, unless time ran out so that its trusted rule stands. A shard has none.
    pub ranges: Vec<RangeReport>,
    /// The configurations that a launch may fall to where no finalist is valid, and that are right at every probe.
    pub last_resorts: Vec<Config>,
    /// What the times come from.
    pub timer: Timer,
    /// All that is known, from this run and from the journal.
    pub measurements: Measurements,
    /// The configurations that got a result in this run, in that order.
    pub tried: Vec<Config>,
    /// How many of those were compiled and run.
    pub measured: u64,
    /// Whether the search ran to its end, rather than out of time, and passed nothing over.
    pub is_complete: bool,
    /// Whether time ran out in the finals, so that a race was not held or a faster configuration not verified.
    pub is_cut_short: bool,
    /// For the workloads whose right output comes from the subject itself, by their cases' `workload`.
    pub outputs: BTreeMap<usize, OutputSummary>,
}

/// Enough of a right output to tell later whether an edit has changed it.
#[derive(Clone, Debug)]
pub struct OutputSummary {
    /// The call whose output it is. For a range, that is its largest sample.
    pub arguments: Vec<Value>,
    /// A hash of the inputs and tolerances, and then a part for each compared field of each written buffer.
    pub text: String,
}

/// The rule for a range, and what it rests on.
#[derive(Clone, Debug)]
pub struct RangeReport {
    /// The range's position in the task.
    pub range: usize,
    /// The workloads that are its samples.
    pub samples: Vec<usize>,
    /// Sizes are in the first whose upper bounds they are within. There is at least one, and each has a configuration.
    pub regions: Vec<Region>,
    /// The sizes that were measured, in order.
    pub sizes: Vec<Vec<i64>>,
    /// The nanoseconds at each of those of the shortlist, the default and those that are always timed, where they ran.
    pub curves: BTreeMap<Config, Vec<Option<f64>>>,
    /// The cases in which each configuration of the regions is right.
    pub verified: BTreeMap<Config, Vec<Case>>,
}

/// A configuration that is right at every probe, and its result in a final.
#[derive(Clone, Debug)]
pub struct Finalist {
    /// The configuration.
    pub config: Config,
    /// Its median time in nanoseconds.
    pub time: f64,
    /// The median distance of its samples from that.
    pub spread: f64,
    /// How many samples there were.
    pub samples: usize,
    /// The probes that it passed, other than the drawn ones.
    pub probes: Vec<Case>,
    /// How many drawn calls it passed.
    pub drawn: usize,
}

impl Finalist {
    /// Its time in whole nanoseconds, which is never zero.
    pub fn time_ns(&self) -> u64 {
        self.time.round().max(1.0) as u64
    }
}

impl Report {
    /// Takes out a plain workload, and numbers the later ones anew.
    pub(crate) fn leave_out(&mut self, workload: usize) {
        self.workloads.remove(workload);
        self.finals.remove(workload);
        self.measurements.remove(workload);
        let samples = self.ranges.iter_mut().flat_map(|range| &mut range.samples);
        samples.filter(|at| **at > workload).for_each(|at| *at -= 1);
    }

    /// The last word on each configuration that this run tried on a workload. A finalist has its time from the final.
    pub fn outcomes_in_order<'a>(&'a self, workload: usize) -> Vec<(&'a Config, Outcome)> {
        let finalists = self.finals.get(workload).map_or(&[][..], Vec::as_slice);
        let outcome = |config: &'a Config| match finalists.iter().find(|finalist| finalist.config == *config) {
            Some(finalist) => Some((config, Outcome::TimeNs(finalist.time_ns()))),
            None => Some((config, self.measurements.outcomes(workload).get(config)?.clone())),
        };
        self.tried.iter().filter_map(outcome).collect()
    }
}
