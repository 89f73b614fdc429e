//! Orders a cache's configurations into the rows that a launch tries.

use std::collections::{BTreeMap, BTreeSet};
use tune_spec::cache::{Device, DeviceKind, Entry, Results};
use tune_spec::fallback;
use tune_spec::problem::Problem;

/// Rows for each workload. Later ones serve only calls for which the earlier are not valid.
const ROWS: usize = 4;

/// The devices to which a group's rows apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scope<'a> {
    Device(&'a Device),
    Architecture { kind: DeviceKind, vendor: &'a str, architecture: &'a str },
    Kind(DeviceKind),
}

/// The rows for some devices.
#[allow(missing_docs)]
pub struct Group<'a> {
    pub scope: Scope<'a>,
    pub tuned_on: Vec<&'a Device>,
    /// A workload and its rows, best first. A row is a configuration and, in a device's own group, its time.
    pub cases: Vec<(usize, Vec<(&'a str, u64)>)>,
    pub faulty: BTreeSet<&'a str>,
}

/// A device, and its fresh entry for each workload.
type Member<'a> = (&'a Device, Vec<Option<&'a Entry>>);

/// The groups that a problem's fresh entries make, the most specific first.
pub fn groups<'a>(problem: &Problem, fingerprints: &[String], cache: &'a [Results]) -> Vec<Group<'a>> {
    let mut members = BTreeMap::<Scope, Vec<Member>>::new();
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
    let group = |(scope, members): (Scope<'a>, Vec<Member<'a>>)| {
        let rejected = members.iter().flat_map(|(_, fresh)| fresh.iter().flatten()).flat_map(|entry| &entry.rejected);
        let faulty: BTreeSet<&str> =
            rejected.filter(|(_, fault)| fault.is_harmful()).map(|(config, _)| config.as_str()).collect();
        let case = |workload: usize| {
            let entries: Vec<&Entry> = members.iter().filter_map(|(_, fresh)| fresh[workload]).collect();
            let mut rows = match scope {
                Scope::Device(_) => entries.first()?.verified(),
                _ => fallback::least_bad(&entries).into_iter().map(|config| (config, 0)).collect(),
            };
            rows.retain(|(config, _)| !faulty.contains(config));
            rows.truncate(ROWS);
            (!rows.is_empty()).then_some((workload, rows))
        };
        let cases = (0..fingerprints.len()).filter_map(case).collect();
        Group { scope, tuned_on: members.iter().map(|(device, _)| *device).collect(), cases, faulty }
    };
    members.into_iter().map(group).collect()
}
