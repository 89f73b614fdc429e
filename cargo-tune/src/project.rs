//! The selected packages' launch functions, as every command that reads a cache sees them.

use crate::workspace::Selection;
use crate::{diagnostics, generated, shell};
use anyhow::{Result, bail};
use std::cell::OnceCell;
use std::path::Path;
use tune_project::binaries::KeptFile;
use tune_project::cache::Cache;
use tune_project::package::{Package, Tunable};
use tune_project::settings::Environment;
use tune_project::tuning::FaultJournal;

pub(crate) use tune_project::files::shown;

pub(crate) struct Project {
    pub(crate) packages: Vec<Package>,
    /// The functions asked for; empty for all.
    names: Vec<String>,
}

/// A cache, and its function unless that is gone.
pub(crate) struct FoundCache<'a> {
    pub(crate) tunable: Option<&'a Tunable>,
    pub(crate) cache: Cache,
}

impl Project {
    /// Reads the packages. An attribute that does not parse is an error, since its cache would look abandoned.
    pub(crate) fn load(selection: &Selection, names: &[String]) -> Result<Self> {
        let packages = selection.members()?.iter().map(|member| load(&member.root)).collect::<Result<Vec<_>>>()?;
        let unparsed = packages.iter().flat_map(|package| package.unparsed.iter().map(|file| (&package.root, file)));
        let mistakes: Vec<String> = unparsed.flat_map(|(root, file)| diagnostics::parse_errors(root, file)).collect();
        mistakes.iter().for_each(shell::error);
        if packages.iter().any(|package| !package.unparsed.is_empty()) {
            bail!("the `#[tunable]` functions have {}", shell::counted(mistakes.len(), "mistake", "mistakes"));
        }
        let known: Vec<&str> = packages.iter().flat_map(|package| &package.functions).map(Tunable::name).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            bail!("no `#[tunable]` function or command is called `{name}`\nhelp: the functions here are: {known}");
        }
        Ok(Self { packages, names: names.to_vec() })
    }

    /// The functions asked for.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &Tunable> {
        let all = self.packages.iter().flat_map(|package| &package.functions);
        all.filter(|tunable| self.names.is_empty() || self.names.contains(&tunable.function.name))
    }

    /// The functions asked for whose files now say something else.
    pub(crate) fn edited_since_loading(&self) -> Vec<&Tunable> {
        let mut edited = Vec::new();
        for package in &self.packages {
            let now = Package::load_with_generated(&package.root, &|_| None, &|| package.generated.clone());
            let is_unchanged = |old: &Tunable| {
                let mut fingerprints = old.instances().iter().flat_map(|one| &one.fingerprints);
                let namesakes = || now.functions.iter().filter(|new| new.name() == old.name());
                fingerprints.all(|fingerprint| namesakes().any(|new| new.has_fingerprint(fingerprint)))
            };
            edited.extend(self.functions().filter(|old| old.root == package.root && !is_unchanged(old)));
        }
        edited
    }

    /// The caches of functions that no longer exist; none if only some functions were asked for.
    pub(crate) fn orphans(&self) -> Result<Vec<Cache>> {
        let mut orphans = Vec::new();
        for package in self.packages.iter().filter(|_| self.names.is_empty()) {
            orphans.extend(Cache::orphans(package)?);
        }
        orphans.sort_by(|a, b| a.folder.cmp(&b.folder));
        Ok(orphans)
    }

    /// Whether a file of binaries in `package` is of a function that no longer exists; never if only some were asked for.
    pub(crate) fn is_orphan(&self, package: &Package, file: &KeptFile) -> bool {
        self.names.is_empty() && !package.functions.iter().any(|tunable| file.is_of(tunable))
    }

    /// The functions' caches, and then the orphans.
    pub(crate) fn all_caches(&self) -> Result<Vec<FoundCache<'_>>> {
        let mut all = Vec::new();
        for tunable in self.functions() {
            all.push(FoundCache { tunable: Some(tunable), cache: read_cache(tunable)? });
        }
        all.extend(self.orphans()?.into_iter().map(|cache| FoundCache { tunable: None, cache }));
        Ok(all)
    }
}

fn load(root: &Path) -> Result<Package> {
    let built = OnceCell::new();
    let out_dir = || built.get_or_init(|| generated::out_dir(root)).as_ref().ok().cloned();
    // Any build may turn a feature on, so no `#[cfg]` rules a function out.
    let package = Package::load_with_generated(root, &|_| None, &out_dir);
    built.into_inner().transpose().map(|_| package)
}

/// A function's cache. One whose sources cannot be loaded is an error, since all its entries would look stale.
pub(crate) fn read_cache(tunable: &Tunable) -> Result<Cache> {
    if let Err(mistake) = &tunable.instances {
        return Err(diagnostics::mistake(tunable, mistake));
    }
    Ok(Cache::of(tunable)?)
}

/// A function's cache as this machine's builds see it: with the faults that they have found, and that wait in the journal.
pub(crate) fn with_faults_of_builds(tunable: &Tunable, mut cache: Cache) -> Cache {
    FaultJournal::add_all(&Environment::UNWATCHED.home(), tunable, &mut cache.results);
    cache
}
