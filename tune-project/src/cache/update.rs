//! Puts the results of tuning into the cache.

use super::read::Cache;
use super::record::{Device, Entry};
use super::write::{in_order, path_for, write_file};
use super::{fallback, standing};
use crate::files::WriteError;
use crate::package::Tunable;
use std::path::PathBuf;
use tune_spec::types::instance_name;

/// What [`update`] did.
pub struct Updated {
    /// For each new entry, the one that now stands: itself, or the cached one that it only confirmed.
    pub entries: Vec<Entry>,
    /// The file, if it changed.
    pub written: Option<PathBuf>,
}

/// Puts `entries` in the place of those that they replace on `device`, or if `is_forced`, of all that they are for.
/// `cache` must have been read after the tuning, which takes long enough for the files to have changed.
pub fn update(
    tunable: &Tunable,
    cache: &Cache,
    device: &Device,
    entries: Vec<Entry>,
    is_forced: bool,
) -> Result<Updated, WriteError> {
    let entries: Vec<Entry> = entries.into_iter().map(|new| choose(tunable, cache, device, new, is_forced)).collect();
    let old = cache.entries_on(device);
    let kept = old.iter().filter(|old| stays(tunable, device, old, &entries));
    let results = in_order(tunable, device.clone(), kept.chain(&entries).cloned().collect());
    let is_renewed = cache.position(device).is_some_and(|at| cache.renewed.contains(&at));
    if !is_renewed && results.entries.len() == old.len() && results.entries.iter().all(|entry| old.contains(entry)) {
        return Ok(Updated { entries, written: None });
    }
    let path = path_for(cache, device);
    write_file(&path, &results)?;
    Ok(Updated { entries, written: Some(path) })
}

/// `new`, or the device's cached entry with the same fingerprint.
fn choose(tunable: &Tunable, cache: &Cache, device: &Device, new: Entry, is_forced: bool) -> Entry {
    let own = cache.entries_on(device);
    let Some(held) = own.iter().find(|held| held.fingerprint == new.fingerprint) else { return new };
    let Some(new) = standing::with_known_faults(new, held, is_forced) else { return held.clone() };
    let mut rivals = fallback::contenders(&fallback::peers(&cache.results, device, &new.fingerprint));
    rivals.extend(own.iter().map(|entry| entry.params.as_str()));
    let reach = tunable.unmeasured(device, held).len().cmp(&tunable.unmeasured(device, &new).len());
    let is_replaced = is_forced || standing::replaces(&new, held, &rivals, reach);
    let successor = if is_replaced { Some(new) } else { standing::with_new_faults(held, &new) };
    successor.map_or_else(|| held.clone(), |successor| standing::succeed(successor, held))
}

/// Whether an `old` entry stays in the file beside the `new` ones.
fn stays(tunable: &Tunable, device: &Device, old: &Entry, new: &[Entry]) -> bool {
    if new.iter().any(|new| new.fingerprint == old.fingerprint) {
        return false;
    }
    // A stale entry of a type that is yet to be tuned gives that search its start.
    let type_exists = tunable.instances().iter().any(|one| instance_name(&one.instance.types) == old.types);
    let type_is_tuned = new.iter().any(|new| new.types == old.types);
    tunable.fresh_on(device, old).is_some() || (type_exists && !type_is_tuned)
}
