//! Writes cache files: their names, and the order of their entries.

use super::entry::Entry;
use super::format::encode;
use super::read::Cache;
use super::record::{Device, Results};
use crate::files::{self, WriteError};
use crate::package::Tunable;
use std::path::{Path, PathBuf};

/// Puts one device's results in the cache. Gives the file, unless that says as much already.
pub(super) fn store(tunable: &Tunable, cache: &Cache, mut results: Results) -> Result<Option<PathBuf>, WriteError> {
    let workload = |entry: &Entry| tunable.fresh_on(&results.device, entry).map(|fresh| fresh.workload);
    let mut entries = std::mem::take(&mut results.entries);
    entries.sort_by_cached_key(|entry| (entry.types.clone(), workload(entry)));
    results.unsupported.retain(|fingerprint| entries.iter().all(|entry| entry.fingerprint != *fingerprint));
    results.entries = entries;
    let is_unchanged = match cache.position(&results.device) {
        Some(at) => {
            let old = &cache.results[at];
            let has_same_entries =
                old.entries.len() == results.entries.len() && old.entries.iter().all(|it| results.entries.contains(it));
            has_same_entries
                && (&old.faults, &old.unsupported) == (&results.faults, &results.unsupported)
                && !cache.renewed.contains(&at)
        }
        None => results.is_empty(),
    };
    if is_unchanged {
        return Ok(None);
    }
    let path = path_for(cache, &results.device);
    write_file(&path, &results).map(|()| Some(path))
}

/// Writes one device's results, or if there are none removes their file.
pub(super) fn write_file(path: &Path, results: &Results) -> Result<(), WriteError> {
    if !results.is_empty() {
        return files::replace(path, encode(results).as_bytes());
    }
    files::remove(path)?;
    // The folder stays if anything is left in it.
    let _ = std::fs::remove_dir(path.with_file_name(""));
    Ok(())
}

/// The file that a device has in `cache`, or else the one that it gets.
fn path_for(cache: &Cache, device: &Device) -> PathBuf {
    if let Some(at) = cache.position(device) {
        return cache.paths[at].clone();
    }
    // Two devices can differ in nothing but vendor or architecture, which a file's name leaves out.
    let numbered = (2..).map(|number| format!("{}-{number}.toml", device.id()));
    let names = std::iter::once(format!("{}.toml", device.id())).chain(numbered);
    names.map(|name| cache.folder.join(name)).find(|path| !path.exists()).unwrap_or_default()
}
