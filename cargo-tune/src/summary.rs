//! What is shown of a cache entry, or of one size of a range: one winner, and one time for each configuration.

use std::collections::BTreeMap;
use tune_project::cache::entry::Entry;

/// An entry's figures. For a whole range, the times are geometric means over its sizes.
#[derive(Clone)]
pub(crate) struct Summary {
    pub(crate) types: String,
    pub(crate) workload: String,
    /// The winner; for a whole range, that of its last region.
    pub(crate) params: String,
    pub(crate) time_ns: u64,
    pub(crate) default_ns: Option<u64>,
    /// The nanoseconds of every configuration that has a time.
    pub(crate) times: BTreeMap<String, u64>,
}

impl Summary {
    pub(crate) fn of(entry: &Entry) -> Self {
        let timed = |(config, _): &(String, _)| Some((config.clone(), entry.time_of(config)?));
        Self {
            types: entry.types.clone(),
            workload: entry.workload.clone(),
            params: entry.winner().into(),
            time_ns: entry.time_ns(),
            default_ns: entry.default_ns,
            times: entry.times.iter().filter_map(timed).collect(),
        }
    }

    /// Of the measured size with this position, which is the `workload` with this text.
    pub(crate) fn at_size(entry: &Entry, size: usize, workload: String, default: &str) -> Option<Self> {
        let (winner, time_ns) = entry.chosen_at(size)?;
        let timed = |(config, _): &(String, _)| Some((config.clone(), entry.times.at(config, size)?));
        let (default_ns, times) = (entry.times.at(default, size), entry.times.iter().filter_map(timed).collect());
        Some(Self { types: entry.types.clone(), workload, params: winner.into(), time_ns, default_ns, times })
    }
}
