//! What the cache already says about an instance: whom to beat, whom to time, and where to start looking.

use crate::cache::record::{Device, Entry, Results};
use crate::cache::{fallback, range};
use crate::instance::Instance;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use tune_core::tuning::Config;
use tune_engine::range::Region;
use tune_spec::types::instance_name;

/// Cache entries that a search starts warm from.
const WARM_SOURCES: usize = 8;

/// A function's cache, fresh or not, as one device sees it.
pub struct Prior<'a> {
    instance: &'a Instance,
    /// One for each of the function's workloads.
    pub fingerprints: Vec<String>,
    device: &'a Device,
    cache: &'a [Results],
    /// The entries for this instance: this device's first, then those of its architecture and its type.
    entries: Vec<Cached<'a>>,
}

struct Cached<'a> {
    device: &'a Device,
    entry: &'a Entry,
}

impl<'a> Prior<'a> {
    pub fn new(instance: &'a Instance, device: &'a Device, cache: &'a [Results]) -> Self {
        let types = instance_name(&instance.types);
        let mut entries = Vec::new();
        for results in cache.iter().filter(|results| results.device.backend == device.backend) {
            let of_instance = results.entries.iter().filter(|entry| entry.types == types);
            entries.extend(of_instance.map(|entry| Cached { device: &results.device, entry }));
        }
        entries.sort_by_key(|Cached { device: other, .. }| {
            (!other.is(device), other.kind != device.kind, other.architecture != device.architecture)
        });
        Self { instance, fingerprints: instance.fingerprints(), device, cache, entries }
    }

    fn config(&self, text: &str) -> Option<Config> {
        self.instance.function().config_from_text(text)
    }

    fn workload_text(&self, workload: usize) -> String {
        let function = self.instance.function();
        function.workload_text(&function.workloads[workload])
    }

    fn own_entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(|cached| cached.device.is(self.device)).map(|cached| cached.entry)
    }

    fn peers(&self, workload: usize) -> Vec<&'a Entry> {
        fallback::peers(self.cache, self.device, &self.fingerprints[workload])
    }

    /// This device's entry for a workload, even if it is stale.
    fn own_entry(&self, workload: usize) -> Option<&'a Entry> {
        let text = self.workload_text(workload);
        self.own_entries().find(|entry| entry.workload == text || entry.fingerprint == self.fingerprints[workload])
    }

    /// The winner of that.
    pub fn incumbent(&self, workload: usize) -> Option<Config> {
        self.config(&self.own_entry(workload)?.params)
    }

    /// This device's rule for a range, extended to the range's ends as a launch extends it. It is empty unless all its
    /// configurations are still in the space.
    pub fn incumbent_rule(&self, workload: usize) -> Vec<Region> {
        let axes = self.instance.function().workloads[workload].range.as_ref().map_or(&[][..], |range| &range.axes);
        let range = self.own_entry(workload).and_then(|entry| entry.range.as_ref());
        let Some(range) = range.filter(|range| range.axes.len() == axes.len()) else { return Vec::new() };
        let extended = |(axis, bounds): (usize, &RangeInclusive<i64>)| {
            let is_last = *bounds.end() == range.end(axis);
            *bounds.start()..=if is_last { *axes[axis].bounds.end() } else { *bounds.end() }
        };
        let parsed = range.regions.iter().map(|region| {
            let configs = region.params.iter().map(|text| self.config(text)).collect::<Option<_>>()?;
            Some(Region { bounds: region.bounds.iter().enumerate().map(extended).collect(), configs })
        });
        parsed.collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether this device has a fresh entry for a workload.
    pub fn is_tuned(&self, workload: usize) -> bool {
        self.own_entries().any(|entry| entry.fingerprint == self.fingerprints[workload])
    }

    /// What a device of this type gets if nobody tuned it. As a finalist it is verified on every device that was.
    pub fn portable(&self, workload: usize) -> Option<Config> {
        self.config(fallback::least_bad(&self.peers(workload)).first()?)
    }

    /// The winners of other devices and workloads and of stale entries, and then other devices' finalists. Timing them
    /// here is what lets a device that nobody tuned get a choice that is known to be good on several.
    pub fn rivals(&self, workloads: &[usize]) -> impl Iterator<Item = Config> {
        let winners =
            self.entries.iter().flat_map(|cached| cached.entry.winners()).filter_map(|text| self.config(text));
        let all = winners.chain(workloads.iter().flat_map(|workload| self.rivals_in(*workload)));
        let mut seen = BTreeSet::new();
        all.filter(move |config| seen.insert(config.clone()))
    }

    /// The rivals whose times one workload's entry keeps.
    pub fn rivals_in(&self, workload: usize) -> Vec<Config> {
        let (text, peers) = (self.workload_text(workload), self.peers(workload));
        let own = self.own_entries().filter(|entry| entry.fingerprint == self.fingerprints[workload]).count();
        let contenders = if peers.len() == own { Vec::new() } else { fallback::contenders(&peers) };
        let winners = self.entries.iter().filter(|cached| cached.entry.workload == text);
        let texts = winners.flat_map(|cached| cached.entry.winners()).chain(contenders);
        texts.filter_map(|text| self.config(text)).collect()
    }

    /// The configurations that did harm according to this device's fresh entry for a workload.
    pub fn rejected_in(&self, workload: usize) -> Vec<Config> {
        let fresh = self.own_entries().filter(|entry| entry.fingerprint == self.fingerprints[workload]);
        let harmful = fresh.flat_map(|entry| &entry.rejected).filter(|(_, fault)| fault.is_harmful());
        harmful.filter_map(|(text, _)| self.config(text)).collect()
    }

    /// The results of the nearest entries. A search that `is_fresh` is not told its own workload's. A sample, which
    /// has `sizes`, is told what a range had near them.
    pub fn warm_starts(
        &self,
        workload: usize,
        sizes: Option<&[i64]>,
        is_fresh: bool,
    ) -> Vec<Vec<(Config, Option<f64>)>> {
        let entries = self.entries.iter().map(|cached| cached.entry);
        let sources = entries.filter(|entry| !is_fresh || entry.fingerprint != self.fingerprints[workload]);
        let near = sizes
            .map(|sizes| range::Region { bounds: sizes.iter().map(|&size| size..=size).collect(), params: Vec::new() });
        let results = |entry: &Entry| match &near {
            Some(near) => self.results(&entry.in_region(near)),
            None => self.results(entry),
        };
        sources.take(WARM_SOURCES).map(results).collect()
    }

    fn results(&self, entry: &Entry) -> Vec<(Config, Option<f64>)> {
        let times = entry.verified().into_iter().chain(entry.timed.iter().map(|(text, time)| (text.as_str(), *time)));
        let times = times.map(|(text, time)| (text, Some(time as f64)));
        let failures = entry.rejected.keys().map(|text| (text.as_str(), None));
        times.chain(failures).filter_map(|(text, time)| Some((self.config(text)?, time))).collect()
    }
}
