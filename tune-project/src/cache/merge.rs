//! Puts results from other copies of a package into the cache. Neither the order of merges nor repeating one matters.

use super::entry::Entry;
use super::read::Cache;
use super::record::Results;
use super::standing::precedence;
use super::write::store;
use crate::choice::bans::Evidence;
use crate::files::WriteError;
use crate::package::{Fresh, Tunable};
use std::path::Path;

/// Adds `offers`, in which all is fresh, to a function's cache. Calls `on_written` with each file that changes.
pub fn merge(
    tunable: &Tunable,
    cache: &Cache,
    mut offers: Vec<Results>,
    mut on_written: impl FnMut(&Path),
) -> Result<(), WriteError> {
    offers.retain(|offer| !offer.is_empty());
    offers.sort_by(|a, b| a.device.cmp(&b.device));
    while let Some(device) = offers.first().map(|offer| offer.device.clone()) {
        let mut all: Vec<Results> = offers.extract_if(.., |offer| offer.device.is(&device)).collect();
        all.extend(cache.on(&device).cloned());
        store(tunable, cache, joined(tunable, &all))?.iter().for_each(|path| on_written(path));
    }
    Ok(())
}

/// What stands of several results for one device.
fn joined(tunable: &Tunable, all: &[Results]) -> Results {
    let mut only_faults = [Results::new(tunable.name(), all[0].device.clone())];
    all.iter().for_each(|results| only_faults[0].faults.join(&results.faults));
    let is_of_no_use = |entry: &Entry| {
        tunable.fresh_on(&all[0].device, entry).is_some_and(|Fresh { one, .. }| {
            Evidence::of(one, &only_faults).on_device(&all[0].device).rule_out_entry(&tunable.function, entry)
        })
    };
    let mut entries: Vec<(&Results, &Entry)> =
        all.iter().flat_map(|it| it.entries.iter().map(move |entry| (it, entry))).collect();
    entries.sort_by_cached_key(|&(results, entry)| {
        let unmeasured = tunable.unmeasured(&results.device, entry).len();
        (!tunable.is_fresh(results, entry), is_of_no_use(entry), precedence(entry, unmeasured), &results.device)
    });
    // Copies may differ in the device's label and driver.
    let foremost = entries.first().map_or(&all[0], |(results, _)| results);
    let mut joined = Results::new(tunable.name(), foremost.device.clone());
    for (results, entry) in entries {
        let is_fresh = tunable.is_fresh(results, entry);
        let is_beaten =
            |chosen: &Entry| chosen.fingerprint == entry.fingerprint || !is_fresh && chosen.is_for_same_workload(entry);
        if !joined.entries.iter().any(is_beaten) {
            joined.entries.push(entry.clone());
        }
    }
    joined.faults = std::mem::take(&mut only_faults[0].faults);
    joined.unsupported = all.iter().flat_map(|results| results.unsupported.clone()).collect();
    joined
}
