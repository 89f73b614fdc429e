//! Gives the engine an instance's workloads: a plain one as it is, and a range as its samples.

use crate::instance::Instance;
use crate::problem::range::RangeCases;
use crate::problem::workload_case;
use tune_engine::tuner::{JournalKeys, Range, Sample, Workload};

/// Some of an instance's workloads, in the engine's terms.
pub struct Workloads<'a> {
    /// Each has a case and a journal, and knows nothing yet.
    pub all: Vec<Workload>,
    /// The ranges among them, as the samples number them.
    pub ranges: Vec<RangeCases<'a>>,
    /// Whether a longer task would have more samples.
    pub is_coarse: bool,
}

impl<'a> Workloads<'a> {
    /// Those at these `positions` in the function, for a task that has this many `seconds` if it has a limit.
    pub fn new(instance: &'a Instance, positions: &[usize], seconds: Option<f64>) -> Self {
        let (keys, fingerprints) = (instance.measurement_keys(), instance.fingerprints());
        let mut this = Self { all: Vec::new(), ranges: Vec::new(), is_coarse: false };
        for &position in positions {
            let Some(cases) = RangeCases::new(instance, position) else {
                let journal =
                    JournalKeys { measurements: keys[position].clone(), finals: fingerprints[position].clone() };
                let case = workload_case(instance, position);
                let same_call_as =
                    this.all.iter().position(|other| other.sample.is_none() && other.case.arguments == case.arguments);
                this.all.push(Workload { journal: Some(journal), same_call_as, ..Workload::new(case) });
                continue;
            };
            let samples = cases.samples(seconds);
            let journals = journal_keys(instance, &cases, &fingerprints[position], &samples.sizes);
            for (sizes, journal) in samples.sizes.into_iter().zip(journals) {
                let (case, sample) = (cases.case(&sizes), Some(Sample { range: this.ranges.len(), sizes }));
                this.all.push(Workload { sample, journal: Some(journal), ..Workload::new(case) });
            }
            this.is_coarse |= samples.is_coarse;
            this.ranges.push(cases);
        }
        this
    }

    /// The ranges for a task, each with the rule that `incumbent` gives for its workload.
    pub fn ranges(&self, incumbent: impl Fn(usize) -> Vec<tune_engine::range::Region>) -> Vec<Range<'_>> {
        self.ranges.iter().map(|cases| Range { sizes: cases, incumbent: incumbent(cases.workload) }).collect()
    }
}

/// A sample's measurements are kept as a plain workload's of that size would be, so a wider range reuses them.
fn journal_keys(instance: &Instance, cases: &RangeCases, fingerprint: &str, samples: &[Vec<i64>]) -> Vec<JournalKeys> {
    let keys = instance.measurement_keys_of(&Vec::from_iter(samples.iter().map(|sizes| cases.plain(sizes))));
    let with_finals = |(measurements, sizes)| JournalKeys { measurements, finals: format!("{fingerprint} {sizes:?}") };
    keys.into_iter().zip(samples).map(with_finals).collect()
}
