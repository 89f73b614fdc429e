//! Joins the shards of one search.

use super::entry::{CHECKS, Entry};
use super::faults::{Culprit, Sighting};
use super::read::Cache;
use super::record::Device;
use super::shard_file::{ShardFile, fingerprint_in};
use crate::package::Fingerprinted;
use crate::tuning::task::{Findings, Outcome};
use std::collections::BTreeSet;
use tune_core::tuning::Fault;

/// The shards of one instance on one model of device.
pub struct ShardSet<'a> {
    /// The device.
    pub device: &'a Device,
    /// What they measured together.
    pub findings: Findings,
    files: Vec<&'a ShardFile>,
}

/// The shards that a set lacks.
pub struct Missing {
    /// Their numbers, from 1.
    pub numbers: Vec<u32>,
    /// How many shards the search has.
    pub count: u32,
}

impl<'a> ShardSet<'a> {
    /// The sets that the files make for one instance.
    pub fn group(files: impl Iterator<Item = &'a ShardFile>, of: &Fingerprinted) -> Vec<Self> {
        let is_ours = |file: &&ShardFile| {
            file.function == of.instance.function().name
                && file.findings.keys().any(|key| is_among(key, &of.fingerprints))
        };
        let mut left: Vec<&ShardFile> = files.filter(is_ours).collect();
        let mut sets = Vec::new();
        while let Some(ShardFile { device, .. }) = left.first().copied() {
            let files: Vec<_> = left.extract_if(.., |file| file.device.is(device)).collect();
            sets.push(Self { device, findings: union(&files, &of.fingerprints), files });
        }
        sets
    }

    /// The fewest shards that would make the set whole; `None` if it is. Searches of several counts may be mixed.
    pub fn missing(&self) -> Option<Missing> {
        let has =
            |number, count| self.files.iter().any(|file| (file.shard.number(), file.shard.count()) == (number, count));
        let lacking = |count| Missing { numbers: (1..=count).filter(|number| !has(*number, count)).collect(), count };
        let counts: BTreeSet<u32> = self.files.iter().map(|file| file.shard.count()).collect();
        let fewest = counts.into_iter().map(lacking).min_by_key(|missing| missing.numbers.len())?;
        (!fewest.numbers.is_empty()).then_some(fewest)
    }

    /// Whether `cache` holds the outcome of a final among these findings, and their faults. Times never repeat, so
    /// another final might change it.
    pub fn is_settled(&self, of: &Fingerprinted, cache: &Cache) -> bool {
        let Some(results) = cache.on(self.device) else { return false };
        let faults: Vec<&Sighting> = results.faults.against(&of.kernel).collect();
        let is_recorded = |config: &String| {
            faults.iter().any(|seen| matches!(&seen.culprit, Culprit::Config(known) if known == config))
        };
        let is_as_current = |entry: &Entry| entry.origin.checks >= CHECKS && entry.origin.driver == self.device.driver;
        self.findings.iter().all(|(key, outcomes)| {
            let times = outcomes.iter().filter_map(|(config, outcome)| Some((outcome.time()? as u64, config)));
            let fastest = times.min().map(|(_, config)| config);
            // A range keeps only a few of its sizes' fastest.
            let has_met =
                |entry: &Entry| entry.is_range() || fastest.is_none_or(|it| entry.knows(it) || is_recorded(it));
            let did_harm = |outcome: &Outcome| {
                outcome.rejection().is_some_and(|it| it.fault.is_harmful() && it.fault != Fault::Timeout)
            };
            let entry = results.entry(fingerprint_in(key));
            entry.is_some_and(|entry| {
                is_as_current(entry) && entry.origin.tried >= outcomes.len() as u64 && has_met(entry)
            }) && outcomes.iter().all(|(config, outcome)| !did_harm(outcome) || is_recorded(config))
        })
    }
}

fn is_among(key: &str, fingerprints: &[String]) -> bool {
    fingerprints.iter().any(|fingerprint| fingerprint == fingerprint_in(key))
}

fn union(files: &[&ShardFile], fingerprints: &[String]) -> Findings {
    let mut union = Findings::new();
    let all = files.iter().flat_map(|file| &file.findings);
    for (key, outcomes) in all.filter(|(key, _)| is_among(key, fingerprints)) {
        let known = union.entry(key.clone()).or_default();
        for (config, outcome) in outcomes {
            if known.get(config).is_none_or(|known| overrules(outcome, known)) {
                known.insert(config.clone(), outcome.clone());
            }
        }
    }
    union
}

/// Where a shard was run twice, a fault counts over a time, a time over a forecast, and the shorter over the longer.
fn overrules(new: &Outcome, known: &Outcome) -> bool {
    match (new, known) {
        (Outcome::TimeNs(new), Outcome::TimeNs(known)) | (Outcome::TooSlowNs(new), Outcome::TooSlowNs(known)) => {
            new < known
        }
        (Outcome::Rejected(new), Outcome::Rejected(known)) => new.fault > known.fault,
        (Outcome::Rejected(_), _) | (Outcome::TimeNs(_), Outcome::TooSlowNs(_)) => true,
        (_, Outcome::Rejected(_)) | (Outcome::TooSlowNs(_), Outcome::TimeNs(_)) => false,
    }
}
