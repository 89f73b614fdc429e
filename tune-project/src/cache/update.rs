//! Puts what tuning or verifying found on one device into the cache.

use super::entry::Entry;
use super::faults::{Culprit, Faults};
use super::read::Cache;
use super::record::{Device, Results};
use super::standing::{Retune, has_met};
use super::write::store;
use crate::choice::bans::Evidence;
use crate::choice::fallback;
use crate::files::WriteError;
use crate::package::{Fingerprinted, Tunable};
use std::path::PathBuf;
use tune_core::tuning::Fault;
use tune_spec::types::instance_name;

/// What was found of one instance on one device.
#[derive(Default)]
pub struct News {
    /// Its new timings.
    pub entries: Vec<Entry>,
    /// Its faults, as far as they are known now.
    pub faults: Faults,
    /// The positions of the workloads that the device cannot run at all.
    pub unsupported: Vec<usize>,
    /// Whether the entries replace those that they only confirm.
    pub is_forced: bool,
}

/// Adds `news` to the device's results, and gives the file if that changes. `cache` must have been read after the
/// tuning, which takes long enough for the files to have changed.
pub fn update(
    tunable: &Tunable,
    one: &Fingerprinted,
    cache: &Cache,
    device: &Device,
    news: &News,
) -> Result<Option<PathBuf>, WriteError> {
    let old = cache.on(device).cloned().unwrap_or_else(|| Results::new(tunable.name(), device.clone()));
    let mut results = Results { function: tunable.name().into(), device: device.clone(), ..old.clone() };
    // A busy machine causes time-outs, so a new one is no reason to change the file.
    let mut lasting = news.faults.clone();
    lasting.0.retain(|seen, _| seen.fault != Fault::Timeout || old.faults.0.contains_key(seen));
    results.faults.join(&lasting);

    let others = cache.results.iter().filter(|other| !other.device.is(device)).cloned();
    let everywhere: Vec<Results> = others.chain([results.clone()]).collect();
    let bans = Evidence::of(one, &everywhere).on_device(device);
    let is_banned = |config: &str| bans.rule_out(&tunable.function, config);
    for new in &news.entries {
        let held = old.entries.iter().find(|held| held.fingerprint == new.fingerprint);
        let successor = match held {
            Some(held) => {
                let to_compare = &fallback::to_compare(&fallback::peers(&cache.results, device, &new.fingerprint));
                let reach = tunable.unmeasured(device, held).len().cmp(&tunable.unmeasured(device, new).len());
                Retune { new, held, reach, to_compare, is_banned: &is_banned, is_forced: news.is_forced }.successor()
            }
            // A stale entry's winners are the best that is known, until a search has timed them or has finished.
            None => {
                let mut stale = old
                    .entries
                    .iter()
                    .filter(|stale| stale.is_for_same_workload(new) && !tunable.is_fresh(&old, stale));
                let has_met_stale = stale.all(|stale| has_met(new, stale, |config| !is_banned(config)));
                (has_met_stale || new.origin.finished_search.is_some()).then(|| new.clone())
            }
        };
        if let Some(successor) = successor {
            results.entries.retain(|entry| entry.fingerprint != new.fingerprint);
            results.entries.push(successor);
        }
    }
    if results.entries != old.entries {
        // A winner has run in time before, so its time-out is the machine's trouble.
        let fresh = old.entries.iter().filter(|entry| one.fingerprints.contains(&entry.fingerprint));
        let winners: Vec<Culprit> =
            fresh.flat_map(Entry::winners).map(|config| Culprit::Config(config.into())).collect();
        let mut all = news.faults.clone();
        all.0.retain(|seen, _| !winners.contains(&seen.culprit));
        results.faults.join(&all);
    }
    results.unsupported.extend(news.unsupported.iter().map(|workload| one.fingerprints[*workload].clone()));
    if !news.entries.is_empty() || !news.unsupported.is_empty() {
        drop_outdated(tunable, one, &mut results);
    }
    store(tunable, cache, results)
}

/// Drops what tuning `one` has made useless. A stale entry stays while it can give a search its start.
fn drop_outdated(tunable: &Tunable, one: &Fingerprinted, results: &mut Results) {
    let (function, types) = (one.instance.function(), instance_name(&one.instance.types));
    let type_exists = |types: &str| tunable.instances().iter().any(|one| instance_name(&one.instance.types) == types);
    let is_untuned = |at: &usize| {
        results.entry(&one.fingerprints[*at]).is_none() && !results.unsupported.contains(&one.fingerprints[*at])
    };
    let untuned = (0..one.fingerprints.len()).filter(is_untuned);
    let untuned: Vec<String> = untuned.map(|at| function.workload_text(&function.workloads[at])).collect();
    results.entries.retain(|entry| match entry.types == types {
        true => one.fingerprints.contains(&entry.fingerprint) || untuned.contains(&entry.workload),
        false => type_exists(&entry.types),
    });
    results.unsupported.retain(|fingerprint| tunable.has_fingerprint(fingerprint));
    // A type that is not in the list today may be again, with the same kernel.
    results.faults.0.retain(|seen, _| seen.circumstances.types != types || seen.circumstances.kernel == one.kernel);
}
