//! The selected packages' launch functions, as every command that reads a cache sees them.

use crate::workspace::Selection;
use crate::{cargo_config, dependencies, diagnostics, generated, shell};
use anyhow::{Result, bail};
use std::path::PathBuf;
use tune_project::binaries::KeptFile;
use tune_project::cache::Cache;
use tune_project::cache::record::Results;
use tune_project::package::{Package, Tunable};
use tune_project::program::calls;
use tune_project::settings::Environment;
use tune_project::tuning::FaultJournal;

pub(crate) use tune_project::files::shown;

pub(crate) struct Project {
    /// Those that are selected, each followed by the dependencies that it has calls or results for.
    pub(crate) packages: Vec<Package>,
    /// The folders of the selected packages that have recorded calls of their dependencies.
    programs: Vec<PathBuf>,
    /// Why some dependencies could not be read. They are not among the packages.
    pub(crate) unread: Vec<String>,
    /// The functions asked for; empty for all.
    names: Vec<String>,
}

/// A cache, and its function unless that is gone.
pub(crate) struct FoundCache<'a> {
    pub(crate) tunable: Option<&'a Tunable>,
    pub(crate) cache: Cache,
}

impl Project {
    /// [Reads](Self::read) the packages, and warns of the recorded calls that are left out.
    pub(crate) fn load(selection: &Selection, names: &[String]) -> Result<Self> {
        Self::read(selection, names).inspect(|project| project.left_out().for_each(shell::warn))
    }

    /// Reads the packages. An attribute that does not parse is an error, since its cache would look abandoned.
    pub(crate) fn read(selection: &Selection, names: &[String]) -> Result<Self> {
        let (mut packages, mut programs, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for root in selection.members()?.into_iter().map(|member| member.root) {
            let (own, others): (Vec<_>, Vec<_>) = calls::read(&root)?.into_iter().partition(|call| call.is_of(None));
            let mut package = generated::load(&root, &root)?;
            package.add_calls(own);
            packages.push(package);
            packages.extend(dependencies::load(&root, &others, &mut unread)?);
            programs.extend((!others.is_empty()).then_some(root));
        }
        let own = || packages.iter().filter(|package| package.dependency.is_none());
        let unparsed = own().flat_map(|package| package.unparsed.iter().map(|file| (&package.root, file)));
        let mistakes: Vec<String> = unparsed.flat_map(|(root, file)| diagnostics::parse_errors(root, file)).collect();
        mistakes.iter().for_each(shell::error);
        if own().any(|package| !package.unparsed.is_empty()) {
            bail!("the `#[tunable]` functions have {}", shell::counted(mistakes.len(), "mistake", "mistakes"));
        }
        let known: Vec<&str> = packages.iter().flat_map(|package| &package.functions).map(Tunable::name).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            bail!("no `#[tunable]` function or command is called `{name}`\nhelp: the functions here are: {known}");
        }
        Ok(Self { packages, programs, unread, names: names.to_vec() })
    }

    /// Why some recorded calls are no workloads here.
    pub(crate) fn left_out(&self) -> impl Iterator<Item = String> {
        let unfit = self.packages.iter().flat_map(|package| &package.unfit);
        self.unread.iter().cloned().chain(unfit.map(ToString::to_string))
    }

    /// Why the results for some programs' dependencies do not reach their builds.
    pub(crate) fn unreached(&self) -> impl Iterator<Item = String> {
        self.programs.iter().filter_map(|root| cargo_config::check_reach(root).err()).map(|why| format!("{why:#}"))
    }

    /// The functions asked for.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &Tunable> {
        self.packages.iter().flat_map(|package| self.functions_of(package))
    }

    /// Those among them that are in `package`.
    pub(crate) fn functions_of<'a>(&'a self, package: &'a Package) -> impl Iterator<Item = &'a Tunable> {
        package.functions.iter().filter(|tunable| self.names.is_empty() || self.names.contains(&tunable.function.name))
    }

    /// The functions asked for whose files now say something else.
    pub(crate) fn edited_since_loading(&self) -> Vec<&Tunable> {
        let mut edited = Vec::new();
        for package in self.packages.iter().filter(|package| !package.functions.is_empty()) {
            let mut now = Package::load_with_generated(&package.root, &|_| None, &|| package.generated.clone());
            now.add_calls(package.calls.clone());
            let is_unchanged = |old: &Tunable| {
                let mut fingerprints = old.instances().iter().flat_map(|one| &one.fingerprints);
                let namesakes = || now.functions.iter().filter(|new| new.name() == old.name());
                fingerprints.all(|fingerprint| namesakes().any(|new| new.has_fingerprint(fingerprint)))
            };
            edited.extend(self.functions_of(package).filter(|old| !is_unchanged(old)));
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

/// A function's cache. One whose sources cannot be loaded is an error, since all its entries would look stale.
pub(crate) fn read_cache(tunable: &Tunable) -> Result<Cache> {
    if let Err(mistake) = &tunable.instances {
        return Err(diagnostics::mistake(tunable, mistake));
    }
    Ok(Cache::of(tunable)?)
}

/// A function's results in all its caches. For a dependency's, those are the program's and its own.
pub(crate) fn read_all_results(tunable: &Tunable) -> Result<Vec<Results>> {
    if tunable.dependency.is_some() && tunable.instances.is_ok() {
        return Ok(Cache::all_results(tunable)?);
    }
    Ok(read_cache(tunable)?.results)
}

/// A function's cache as this machine's builds see it: with the faults that they have found, and that wait in the journal.
pub(crate) fn with_faults_of_builds(tunable: &Tunable, mut cache: Cache) -> Cache {
    FaultJournal::add_all(&Environment::UNWATCHED.home(), tunable, &mut cache.results);
    cache
}
