//! Which packages a command works on. Manifests are read here, not by Cargo, since a machine that tunes need not have it.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MANIFEST: &str = "Cargo.toml";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Package selection")]
pub(crate) struct Selection {
    /// The package to work on; repeatable, and `*` matches any text
    #[arg(short, long, global = true, value_name = "NAME")]
    package: Vec<glob::Pattern>,
    /// Work on every package of the workspace
    #[arg(long, global = true)]
    workspace: bool,
    /// A package to leave out of --workspace
    #[arg(long, global = true, value_name = "NAME")]
    exclude: Vec<glob::Pattern>,
    /// The manifest to start from [default: the nearest Cargo.toml]
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

/// A package.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) name: String,
    /// The folder of its manifest.
    pub(crate) root: PathBuf,
}

#[derive(Deserialize)]
struct Manifest {
    package: Option<PackageTable>,
    workspace: Option<WorkspaceTable>,
    #[serde(flatten)]
    rest: toml::Table,
}

#[derive(Deserialize)]
struct PackageTable {
    name: String,
    workspace: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct WorkspaceTable {
    members: Vec<String>,
    exclude: Vec<PathBuf>,
    default_members: Option<Vec<String>>,
    dependencies: toml::Table,
}

impl Selection {
    /// The packages, by Cargo's rules.
    pub(crate) fn members(&self) -> Result<Vec<Member>> {
        let here = self.folder()?;
        let (root, workspace) = workspace_of(&here)?;
        let all = members_of(&root, &workspace, &here)?;
        let matches =
            |patterns: &[glob::Pattern], member: &Member| patterns.iter().any(|one| one.matches(&member.name));
        ensure!(self.workspace || self.exclude.is_empty(), "--exclude goes only with --workspace");
        if let Some(unknown) = self.package.iter().find(|one| !all.iter().any(|member| one.matches(&member.name))) {
            let names: Vec<&str> = all.iter().map(|member| &*member.name).collect();
            bail!("no package is called `{unknown}`\nhelp: the packages here are {}", names.join(", "));
        }
        let defaults = match &workspace.default_members {
            Some(patterns) if here == root => expand(&root, patterns)?,
            _ if all.iter().any(|member| member.root == here) => vec![here],
            _ => all.iter().map(|member| member.root.clone()).collect(),
        };
        let is_chosen = |member: &Member| match (self.workspace, self.package.is_empty()) {
            (true, _) => !matches(&self.exclude, member),
            (false, false) => matches(&self.package, member),
            (false, true) => defaults.contains(&member.root),
        };
        Ok(all.into_iter().filter(is_chosen).collect())
    }

    /// The workspace's root, and all its packages.
    pub(crate) fn whole(&self) -> Result<(PathBuf, Vec<Member>)> {
        let here = self.folder()?;
        let (root, workspace) = workspace_of(&here)?;
        members_of(&root, &workspace, &here).map(|all| (root, all))
    }

    /// The folder of the manifest to start from.
    fn folder(&self) -> Result<PathBuf> {
        let Some(path) = &self.manifest_path else {
            let here = std::fs::canonicalize(".").context("cannot find the current folder")?;
            let found = here.ancestors().find(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned);
            return found.with_context(|| format!("there is no {MANIFEST} in {} or above it", here.display()));
        };
        ensure!(path.ends_with(MANIFEST), "--manifest-path takes the path of a {MANIFEST}, not {}", path.display());
        let folder = std::fs::canonicalize(Path::new(".").join(path).with_file_name(""));
        folder.with_context(|| format!("cannot read {}", path.display()))
    }
}

/// What the package at `root` can inherit from its workspace.
pub(crate) fn dependencies(root: &Path) -> Result<toml::Table> {
    Ok(workspace_of(root)?.1.dependencies)
}

fn read(folder: &Path) -> Result<Manifest> {
    let path = folder.join(MANIFEST);
    let parse = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(&path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

/// The name of the package whose manifest is in `folder`.
pub(crate) fn package_name(folder: &Path) -> Option<String> {
    Some(read(folder).ok()?.package?.name)
}

fn workspace_of(here: &Path) -> Result<(PathBuf, WorkspaceTable)> {
    let named = read(here)?.package.and_then(|package| std::fs::canonicalize(here.join(package.workspace?)).ok());
    for root in named.as_deref().unwrap_or(here).ancestors().filter(|folder| folder.join(MANIFEST).is_file()) {
        if let Some(workspace) = read(root)?.workspace.filter(|workspace| !workspace.excludes(root, here)) {
            return Ok((root.to_owned(), workspace));
        }
    }
    Ok((here.to_owned(), WorkspaceTable::default()))
}

impl WorkspaceTable {
    fn excludes(&self, root: &Path, folder: &Path) -> bool {
        self.exclude.iter().any(|path| folder.starts_with(root.join(path)))
            && !self.members.iter().any(|path| folder.starts_with(root.join(path)))
    }
}

fn expand(root: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for pattern in patterns {
        let whole = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
        let found =
            glob::glob(&whole.to_string_lossy()).with_context(|| format!("cannot read the member `{pattern}`"))?;
        folders
            .extend(found.flatten().filter(|folder| folder.join(MANIFEST).is_file()).flat_map(std::fs::canonicalize));
    }
    Ok(folders)
}

/// The listed members, and the packages under `root` that they depend on by path.
fn members_of(root: &Path, workspace: &WorkspaceTable, here: &Path) -> Result<Vec<Member>> {
    let (mut pending, mut seen) = (expand(root, &workspace.members)?, BTreeMap::new());
    pending.extend([root.to_owned(), here.to_owned()]);
    while let Some(folder) = pending.pop() {
        if seen.contains_key(&folder) || folder != here && workspace.excludes(root, &folder) {
            continue;
        }
        let manifest = read(&folder)?;
        let by_target = manifest.rest.get("target").and_then(toml::Value::as_table).into_iter().flatten();
        let sections = by_target.filter_map(|(_, table)| table.as_table()).chain([&manifest.rest]).flatten();
        let dependencies = sections.filter(|(name, _)| name.ends_with("dependencies"));
        for (name, dependency) in dependencies.filter_map(|(_, table)| table.as_table()).flatten() {
            let inherited = dependency.get("workspace").and(workspace.dependencies.get(name));
            let (base, dependency) = inherited.map_or((&*folder, dependency), |inherited| (root, inherited));
            let path = dependency.get("path").and_then(|path| std::fs::canonicalize(base.join(path.as_str()?)).ok());
            pending.extend(path.filter(|path| path.starts_with(root) && path.join(MANIFEST).is_file()));
        }
        seen.insert(folder, manifest.package);
    }
    Ok(seen.into_iter().filter_map(|(root, package)| Some(Member { name: package?.name, root })).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_chosen_as_cargo_chooses_them() {
        let root = tempfile::Builder::new().prefix("a [b] ").tempdir().unwrap();
        let package = |name| format!("[package]\nname = \"{name}\"\n");
        for (folder, text) in [
            ("", "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"crates/out\"]\n".to_owned()),
            ("crates/app", package("app") + "[target.'cfg(unix)'.dependencies]\nlib = { path = \"../../lib\" }\n"),
            ("crates/out", package("out")),
            ("lib", format!("\u{feff}{}", package("lib").replace('\n', "\r\n"))),
        ] {
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(root.path().join(folder).join(MANIFEST), text).unwrap();
        }
        let chosen = |folder: &str, selection: Selection| {
            let manifest_path = Some(root.path().join(folder).join(MANIFEST));
            let members = Selection { manifest_path, ..selection }.members().map_err(|error| error.to_string())?;
            Ok::<_, String>(members.into_iter().map(|member| member.name).collect::<Vec<_>>().join(" "))
        };
        let named = |name: &str| vec![name.parse().unwrap()];
        let everything = || Selection { workspace: true, ..Selection::default() };
        assert_eq!(chosen("", Selection::default()).unwrap(), "app lib");
        assert_eq!(chosen("crates/app", Selection::default()).unwrap(), "app");
        assert_eq!(chosen("lib", everything()).unwrap(), "app lib");
        assert_eq!(chosen("lib", Selection { exclude: named("l*"), ..everything() }).unwrap(), "app");
        assert_eq!(chosen("crates/out", everything()).unwrap(), "out");
        assert_eq!(chosen("crates/app", Selection { package: named("lib"), ..Selection::default() }).unwrap(), "lib");
        let unknown = chosen("", Selection { package: named("out"), ..Selection::default() }).unwrap_err();
        assert!(unknown.contains("the packages here are app, lib"), "{unknown}");
    }
}
