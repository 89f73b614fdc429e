//! Writes the cache.

use crate::project::{Function, shown};
use anyhow::{Context, Result};
use std::io::Write;
use std::path::{Path, PathBuf};
use tune_spec::cache::{Device, Entry, FORMAT, HEADER, Results};
use tune_spec::fallback;
use tune_spec::problem::Problem;
use tune_spec::types::instance_name;

/// Replaces a file by rename, so that a reader sees the old contents or the new, and a failure leaves the old.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        // A rename would put a file in the place of a link, or of `/dev/stdout`.
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, contents);
        }
        let folder = Path::new(".").join(path).with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(folder)?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        std::io::Result::Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", shown(path)))
}

/// Writes one device's results, or with no entries removes their file.
pub(crate) fn write(path: &Path, results: &Results) -> Result<()> {
    if !results.entries.is_empty() {
        return replace(path, format!("{HEADER}\n{}", toml::to_string(results)?).as_bytes());
    }
    std::fs::remove_file(path).with_context(|| format!("cannot remove {}", shown(path)))?;
    // The folder stays if anything is left in it.
    let _ = std::fs::remove_dir(path.with_file_name(""));
    Ok(())
}

/// Puts `entries` in place of those that they outdate on `device`. Gives the entries that now stand for them, and the
/// file if it changed. Unless `is_forced`, an entry stays as it is when tuning only confirmed it.
pub(crate) fn update(
    function: Function,
    device: &Device,
    entries: Vec<Entry>,
    is_forced: bool,
) -> Result<(Vec<Entry>, Option<PathBuf>)> {
    // Read again, since tuning takes long enough for the file to have changed.
    let cache = function.cache()?;
    let found = cache.results.iter().zip(&cache.paths).find(|(results, _)| results.device.is(device));
    let path = found.map_or_else(|| unused_path(&function.folder(), device), |(_, path)| path.clone());
    let old = found.map_or(&[][..], |(results, _)| &results.entries);
    let standing = |new: Entry| {
        let mut rivals = fallback::contenders(&fallback::peers(&cache.results, device, &new.fingerprint));
        rivals.extend(old.iter().map(|entry| &*entry.params));
        match old.iter().find(|old| old.fingerprint == new.fingerprint) {
            Some(old) if !is_forced && !outdates(&new, old, &rivals) => old.clone(),
            Some(old) => Entry { revision: old.revision.saturating_add(1), ..new },
            None => new,
        }
    };
    let standing: Vec<Entry> = entries.into_iter().map(standing).collect();
    let mut results =
        Results { format: FORMAT, function: function.name().into(), device: device.clone(), entries: Vec::new() };
    // A stale entry of a type that is yet to be tuned gives that search its start.
    let is_awaited = |entry: &Entry| {
        standing.iter().all(|new| new.types != entry.types)
            && function.tunable.problems().iter().any(|(problem, _)| instance_name(&problem.instance) == entry.types)
    };
    let stays = |entry: &&Entry| {
        standing.iter().all(|new| new.fingerprint != entry.fingerprint)
            && (function.tunable.fresh(&results, entry).is_some() || is_awaited(entry))
    };
    let mut all: Vec<Entry> = old.iter().filter(stays).chain(&standing).cloned().collect();
    sort(function, &results, &mut all);
    if all.len() == old.len() && all.iter().all(|entry| old.contains(entry)) {
        return Ok((standing, None));
    }
    results.entries = all;
    write(&path, &results)?;
    Ok((standing, Some(path)))
}

/// Puts the entries for the file `results` in the order of their types and workloads.
pub(crate) fn sort(function: Function, results: &Results, entries: &mut [Entry]) {
    entries.sort_by_cached_key(|entry| (entry.types.clone(), function.tunable.fresh(results, entry).map(|(_, at)| at)));
}

/// Whether `device` has entries for `problem` that have not timed what other devices found.
pub(crate) fn is_behind(function: Function, problem: &Problem, device: &Device) -> bool {
    let cache = function.cache().unwrap_or_default().results;
    let mut own = cache.iter().filter(|results| results.device.is(device)).flat_map(|results| &results.entries);
    let fingerprints = problem.fingerprints();
    own.any(|entry| {
        let peers = fallback::peers(&cache, device, &entry.fingerprint);
        fingerprints.contains(&entry.fingerprint)
            && !fallback::contenders(&peers).iter().all(|rival| entry.knows(rival))
    })
}

/// Two devices can differ in nothing but vendor or architecture, which a file's name leaves out.
pub(crate) fn unused_path(folder: &Path, device: &Device) -> PathBuf {
    let numbered = (2..).map(|number| folder.join(format!("{}-{number}.toml", device.id())));
    let mut paths = std::iter::once(folder.join(format!("{}.toml", device.id()))).chain(numbered);
    paths.find(|path| !path.exists()).unwrap_or_default()
}

/// Whether `new` knows something that `old` does not, other than times that differ by noise. `rivals` are the best of
/// other devices and workloads.
fn outdates(new: &Entry, old: &Entry, rivals: &[&str]) -> bool {
    if new.params != old.params {
        // A run that was cut short may not have come to the old winner.
        return new.time_of(&old.params).is_some() || new.rejected.contains_key(&old.params);
    }
    new.tried > old.tried
        || new.rejected.keys().any(|config| old.time_of(config).is_some())
        || rivals.iter().any(|rival| new.knows(rival) && !old.knows(rival))
}

#[cfg(test)]
mod tests {
    use super::*;
    use tune_spec::cache::Fault;

    #[test]
    fn only_news_outdates_an_entry() {
        let entry = |params: &str, runner_up: &str, tried| Entry {
            params: params.into(),
            runners_up: [(runner_up.into(), 9)].into_iter().collect(),
            tried,
            ..Entry::default()
        };
        let old = entry("A=1", "A=2", 10);
        assert!(outdates(&entry("A=1", "A=4", 10), &old, &["A=4"]), "another device's winner");
        let outdates = |new: &Entry, old| outdates(new, old, &[]);
        assert!(!outdates(&Entry { time_ns: 5, ..entry("A=1", "A=3", 10) }, &old), "noise");
        assert!(outdates(&entry("A=1", "A=2", 11), &old), "a longer search");
        assert!(outdates(&entry("A=2", "A=1", 2), &old), "beaten");
        assert!(!outdates(&entry("A=2", "A=3", 2), &old), "never met");
        let rejected = |config: &str| [(config.to_owned(), Fault::Wrong)].into();
        assert!(outdates(&Entry { rejected: rejected("A=1"), ..entry("A=2", "A=3", 2) }, &old), "the winner fails");
        assert!(outdates(&Entry { rejected: rejected("A=2"), ..entry("A=1", "A=3", 2) }, &old), "a runner-up fails");
    }
}
