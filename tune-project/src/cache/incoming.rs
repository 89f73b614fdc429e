//! Finds results in folders from other machines, and sorts them into those that are fresh here and the rest.

use super::binary_file;
use super::entry::Entry;
use super::error::{Damage, ReadError};
use super::layout::{CALLS, FOLDER, Place};
use super::read::{Cache, damage, damaged_limit, read_file};
use super::record::Results;
use super::renew::{Renewal, StaleFaults};
use super::shard_file::{self, ShardError, ShardFile};
use crate::files::shown;
use crate::package::{Tunable, label};
use crate::tuning::task::Shard;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, io};
use tune_core::Backend;

/// A function here, and what is offered to its cache.
#[allow(missing_docs)]
pub struct Recipient<'a> {
    pub tunable: &'a Tunable,
    pub cache: Cache,
    /// All are fresh.
    pub offers: Vec<Results>,
}

/// A shard with fresh findings, and where it was found.
#[allow(missing_docs)]
pub struct FoundShard {
    pub path: PathBuf,
    pub file: ShardFile,
}

/// The results that were found so far, sorted.
#[allow(missing_docs)]
pub struct Incoming<'a> {
    pub recipients: Vec<Recipient<'a>>,
    pub shards: Vec<FoundShard>,
    /// The files of binaries, which are not read here.
    pub binaries: Vec<PathBuf>,
    pub refusals: Vec<Refusal>,
    /// The caches here of functions that are gone.
    orphans: Vec<Cache>,
}

impl<'a> Incoming<'a> {
    /// Nothing has been found yet.
    pub fn new(recipients: Vec<Recipient<'a>>, orphans: Vec<Cache>) -> Self {
        Self { recipients, shards: Vec::new(), binaries: Vec::new(), refusals: Vec::new(), orphans }
    }

    /// Reads and sorts one of the files that [`result_files`] gives.
    pub fn add(&mut self, path: &Path) {
        if binary_file::device_id(path).is_some() {
            return self.binaries.push(path.to_owned());
        }
        let added = if shard_file::is_shard_file(path) { self.add_shard(path) } else { self.add_results(path) };
        self.refusals.extend(added.err().map(|reason| Refusal { path: path.to_owned(), reason }));
    }

    fn check_known(&self, function: &str, path: &Path) -> Result<(), Reason> {
        let is_known = self.recipients.iter().any(|recipient| is_for(recipient.tunable, function, path));
        if is_known { Ok(()) } else { Err(Reason::Foreign { function: function.into() }) }
    }

    fn add_shard(&mut self, path: &Path) -> Result<(), Reason> {
        let file = shard_file::read(path).map_err(Reason::UnreadableShard)?;
        self.check_known(&file.function, path)?;
        if !self.recipients.iter().any(|recipient| file.is_fresh(recipient.tunable)) {
            return Err(Reason::StaleShard { function: file.function, shard: file.shard });
        }
        self.shards.push(FoundShard { path: path.to_owned(), file });
        Ok(())
    }

    fn add_results(&mut self, path: &Path) -> Result<(), Reason> {
        let results = read_file(path).map_err(|cause| Reason::Unreadable(Box::new(cause)))?;
        // What went out with the copy and came back unchanged is no news, and no reason to refuse.
        if self.orphans.iter().any(|cache| cache.results.contains(&results)) {
            return Ok(());
        }
        self.check_known(&results.function, path)?;
        let mut stale: Vec<&Entry> = results.entries.iter().collect();
        let case = |entry: &Entry| format!("`{}` for {}", label(&results.function, &entry.types), entry.workload);
        let mut refuse = |reason| self.refusals.push(Refusal { path: path.to_owned(), reason });
        // Several packages may each have a function of this name.
        for Recipient { tunable, cache, offers } in &mut self.recipients {
            if !is_for(tunable, &results.function, path) {
                continue;
            }
            let mut offer = results.clone();
            Renewal::new(tunable).apply(&mut offer, StaleFaults::Lapse);
            offer.faults.0.retain(|seen, _| tunable.has_kernel(&seen.circumstances.kernel));
            if let Some(damage) = damaged_limit(tunable, &offer) {
                return Err(Reason::Damaged { case: format!("`{}`", results.function), damage });
            }
            offer.unsupported.retain(|fingerprint| tunable.has_fingerprint(fingerprint));
            for (entry, as_written) in std::mem::take(&mut offer.entries).into_iter().zip(&results.entries) {
                let is_fresh = tunable.is_fresh(&offer, &entry);
                if is_fresh || cache.results.iter().any(|known| known.entries.contains(&entry)) {
                    stale.retain(|other| *other != as_written);
                }
                match damage(tunable, &offer.device, &entry) {
                    Some(damage) => refuse(Reason::Damaged { case: case(&entry), damage }),
                    None => offer.entries.extend(is_fresh.then_some(entry)),
                }
            }
            offers.push(offer);
        }
        stale.into_iter().for_each(|entry| refuse(Reason::StaleEntry { case: case(entry) }));
        Ok(())
    }
}

/// Whether the file at `path`, with results of `function`, may be meant for `tunable`. Those that a program has for a
/// dependency never mix with that package's own.
pub fn is_for(tunable: &Tunable, function: &str, path: &Path) -> bool {
    let dependency = tunable.dependency.as_deref().map(OsStr::new);
    tunable.name() == function && Place::of(path).is_none_or(|place| place.dependency == dependency)
}

/// A file, or an entry in it, that is not merged.
#[derive(Debug)]
pub struct Refusal {
    path: PathBuf,
    reason: Reason,
}

/// A `case` names an entry's function, type and workload.
#[derive(Debug)]
enum Reason {
    Unreadable(Box<ReadError>),
    UnreadableShard(ShardError),
    Foreign { function: String },
    Damaged { case: String, damage: Damage },
    StaleEntry { case: String },
    StaleShard { function: String, shard: Shard },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIFFERS: &str = "its kernel, attribute or data differ from those here";
        let path = shown(&self.path);
        match &self.reason {
            Reason::Unreadable(cause) => write!(f, "in {path}, {cause}"),
            Reason::UnreadableShard(cause) => write!(f, "{cause}"),
            Reason::Foreign { function } => write!(f, "foreign: {path} is for `{function}`, which is no function here"),
            Reason::Damaged { case, damage } => write!(f, "damaged: {case} in {path}: {damage}"),
            Reason::StaleEntry { case } => write!(f, "stale: {case} in {path}: {DIFFERS}"),
            Reason::StaleShard { function, shard } => {
                write!(f, "stale: shard {shard} of `{function}` in {path}: {DIFFERS}")
            }
        }
    }
}

/// The cache files, shard files and files of binaries at or under `folder`, outside hidden folders and build output.
pub fn result_files(folder: &Path) -> Result<Vec<PathBuf>, FindError> {
    let unreadable = |cause| FindError::Unreadable { folder: folder.to_owned(), cause };
    let is_searched = |item: &walkdir::DirEntry| {
        let is_hidden = item.file_name().as_encoded_bytes().starts_with(b".");
        // A function may be called `target` too.
        let is_build_output = item.file_name() == "target" && Place::of(&item.path().join("a file")).is_none();
        item.depth() == 0 || !(is_hidden || is_build_output)
    };
    let root = std::fs::canonicalize(folder).map_err(unreadable)?;
    let mut paths = Vec::new();
    for item in walkdir::WalkDir::new(root).into_iter().filter_entry(is_searched) {
        let item = item.map_err(|cause| unreadable(cause.into()))?;
        let is_beside_cache = shard_file::is_shard_file(item.path()) || binary_file::device_id(item.path()).is_some();
        if item.path().is_file() && (is_cache_file(&item) || is_beside_cache) {
            paths.push(item.into_path());
        }
    }
    if paths.is_empty() { Err(FindError::NoResults { folder: folder.to_owned() }) } else { Ok(paths) }
}

fn is_cache_file(item: &walkdir::DirEntry) -> bool {
    let name = item.file_name().to_string_lossy();
    let is_named_for_device = name.split_once('-').is_some_and(|(backend, _)| Backend::from_name(backend).is_some());
    let was_given = item.depth() == 0;
    name.ends_with(".toml")
        && !["Cargo.toml", CALLS].contains(&&*name)
        && (is_named_for_device || was_given || Place::of(item.path()).is_some())
}

/// Why a folder gives nothing to merge.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum FindError {
    Unreadable { folder: PathBuf, cause: io::Error },
    NoResults { folder: PathBuf },
}

impl fmt::Display for FindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable { folder, cause } => write!(f, "cannot read {}: {cause}", folder.display()),
            Self::NoResults { folder } => {
                write!(f, "there are no results in {}\nhelp: `cargo tune` writes them to `{FOLDER}/`", folder.display())
            }
        }
    }
}

impl std::error::Error for FindError {}
