//! Orders a cache's configurations into the rows that a launch tries.

use std::collections::{BTreeMap, BTreeSet};
use tune_spec::cache::{Device, DeviceKind, Entry, Results};
use tune_spec::problem::Problem;

/// Rows for each workload. Later ones serve only calls for which the earlier are not valid.
const ROWS: usize = 4;
/// How much slower than a device's best a configuration is taken to be where it was not timed, at least.
const UNKNOWN_COST: f64 = 2.0;

/// The devices to which a group's rows apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope<'a> {
    Device(&'a Device),
    Architecture { kind: DeviceKind, vendor: &'a str, architecture: &'a str },
    Kind(DeviceKind),
}

pub struct Group<'a> {
    pub scope: Scope<'a>,
    pub tuned_on: Vec<&'a Device>,
    /// A workload and its rows, best first. A row is a configuration and, in a device's own group, its time.
    pub cases: Vec<(usize, Vec<(&'a str, u64)>)>,
    pub faulty: BTreeSet<&'a str>,
}

/// The groups that a problem's fresh entries make, the most specific first.
pub fn groups<'a>(problem: &Problem, fingerprints: &[String], cache: &'a [Results]) -> Vec<Group<'a>> {
    let mut members = BTreeMap::<Scope, Vec<(&Device, Vec<Option<&Entry>>)>>::new();
    for Results { device, entries, .. } in cache.iter().filter(|results| results.device.backend == problem.backend) {
        let fresh: Vec<_> = fingerprints
            .iter()
            .map(|fingerprint| entries.iter().find(|entry| entry.fingerprint == *fingerprint))
            .collect();
        let Device { kind, vendor, architecture, .. } = device;
        let alike = (!architecture.is_empty()).then_some(Scope::Architecture { kind: *kind, vendor, architecture });
        for scope in [Some(Scope::Device(device)), alike, Some(Scope::Kind(*kind))].into_iter().flatten() {
            if fresh.iter().any(Option::is_some) {
                members.entry(scope).or_default().push((device, fresh.clone()));
            }
        }
    }
    let group = |(scope, members): (Scope<'a>, Vec<(&'a Device, Vec<Option<&'a Entry>>)>)| {
        let rejected = members.iter().flat_map(|(_, fresh)| fresh.iter().flatten()).flat_map(|entry| &entry.rejected);
        let faulty: BTreeSet<&str> =
            rejected.filter(|(_, fault)| fault.is_harmful()).map(|(config, _)| config.as_str()).collect();
        let case = |workload: usize| {
            let entries: Vec<&Entry> = members.iter().filter_map(|(_, fresh)| fresh[workload]).collect();
            let mut rows = if let Scope::Device(_) = scope { entries.first()?.verified() } else { least_bad(&entries) };
            rows.retain(|(config, _)| !faulty.contains(config));
            rows.truncate(ROWS);
            (!rows.is_empty()).then_some((workload, rows))
        };
        let cases = (0..fingerprints.len()).filter_map(case).collect();
        Group { scope, tuned_on: members.iter().map(|(device, _)| *device).collect(), cases, faulty }
    };
    members.into_iter().map(group).collect()
}

/// The verified configurations of several devices, by their worst slowdown on any of them and then by their mean one.
fn least_bad<'a>(entries: &[&'a Entry]) -> Vec<(&'a str, u64)> {
    let slowdown = |entry: &Entry, time: u64| (time as f64 / entry.time_ns.max(1) as f64).max(1.0);
    let worst_seen = |entry: &&Entry| {
        entry
            .runners_up
            .values()
            .chain(entry.timed.values())
            .map(|time| slowdown(entry, *time))
            .fold(UNKNOWN_COST, f64::max)
    };
    let unknown: Vec<f64> = entries.iter().map(worst_seen).collect();
    let cost = |config: &'a str| {
        let costs = entries
            .iter()
            .zip(&unknown)
            .map(|(entry, unknown)| entry.time_of(config).map_or(*unknown, |time| slowdown(entry, time)));
        let (worst, logs) = costs.fold((1.0f64, 0.0), |(worst, logs), cost| (worst.max(cost), logs + cost.ln()));
        (worst, logs, entries.iter().all(|entry| entry.params != config), config)
    };
    let candidates: BTreeSet<&str> =
        entries.iter().flat_map(|entry| entry.verified()).map(|(config, _)| config).collect();
    let mut costs: Vec<_> = candidates.into_iter().map(cost).collect();
    costs.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    costs.into_iter().map(|(.., config)| (config, 0)).collect()
}
