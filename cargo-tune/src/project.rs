//! The selected packages' launch functions, as every command that reads a cache sees them.

use crate::workspace::Selection;
use anyhow::{Result, anyhow, bail};
use std::path::{Path, PathBuf};
use tune_build::__private::{Cache, FOLDER, Package, Tunable};

pub(crate) struct Project {
    pub(crate) packages: Vec<Package>,
    /// The functions asked for; empty for all.
    names: Vec<String>,
}

/// A launch function and its package.
#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub(crate) root: &'a Path,
    pub(crate) tunable: &'a Tunable,
}

impl Project {
    /// Reads the packages. An attribute that does not parse is an error, since its cache would look abandoned.
    pub(crate) fn load(selection: &Selection, names: &[String]) -> Result<Self> {
        // Any build may turn a feature on, so no `#[cfg]` rules a function out.
        let packages: Vec<_> =
            selection.members()?.iter().map(|member| Package::load(&member.root, &|_| None)).collect();
        for package in &packages {
            if let Some((file, message)) = package.unparsed.first() {
                bail!("in {}: {message}", shown(&package.root.join(file)));
            }
        }
        let known: Vec<&str> =
            packages.iter().flat_map(|package| &package.functions).map(|one| &*one.function.name).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            bail!("no `#[tunable]` function or command is called `{name}`\nhelp: the functions here are: {known}");
        }
        Ok(Self { packages, names: names.to_vec() })
    }

    /// The functions asked for.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let all = self
            .packages
            .iter()
            .flat_map(|package| package.functions.iter().map(|tunable| Function { root: &package.root, tunable }));
        all.filter(|function| self.names.is_empty() || self.names.contains(&function.tunable.function.name))
    }

    /// The cache folders of functions that no longer exist; none if only some functions were asked for.
    pub(crate) fn orphans(&self) -> Result<Vec<(PathBuf, Cache)>> {
        let mut orphans = Vec::new();
        for package in self.packages.iter().filter(|_| self.names.is_empty()) {
            let is_known = |folder: &Path| package.functions.iter().any(|one| folder.ends_with(&one.function.name));
            let entries = std::fs::read_dir(package.root.join(FOLDER)).into_iter().flatten().flatten();
            for folder in entries.map(|entry| entry.path()).filter(|folder| folder.is_dir() && !is_known(folder)) {
                let cache = Cache::read(&folder).map_err(anyhow::Error::msg)?;
                orphans.extend((!cache.paths.is_empty()).then_some((folder, cache)));
            }
        }
        orphans.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(orphans)
    }
}

impl Function<'_> {
    pub(crate) fn name(&self) -> &str {
        &self.tunable.function.name
    }

    /// Its folder in the cache.
    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join(FOLDER).join(self.name())
    }

    /// Its cache. A function whose sources cannot be loaded is an error, since all its entries would look stale.
    pub(crate) fn cache(&self) -> Result<Cache> {
        if let Err(mistake) = &self.tunable.problems {
            return Err(self.blame(&mistake.message));
        }
        Cache::of(self.root, self.tunable).map_err(anyhow::Error::msg)
    }

    /// An error that names the function and its file.
    pub(crate) fn blame(&self, message: &str) -> anyhow::Error {
        anyhow!("`{}` in {}: {message}", self.name(), shown(&self.root.join(&self.tunable.file)))
    }
}

/// A path from the current folder, if it is under it.
pub(crate) fn shown(path: &Path) -> String {
    let here = std::fs::canonicalize(".").unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}
