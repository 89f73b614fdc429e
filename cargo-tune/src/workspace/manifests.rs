//! Finds a workspace's packages by reading its manifests, where Cargo cannot be asked.

use super::member::{MANIFEST, Member, Workspace};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tune_project::manifest::package_field;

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

/// The workspace of the manifest in `here`.
pub(super) fn workspace(here: &Path) -> Result<Workspace> {
    let (root, table) = workspace_of(here)?;
    let members = members_of(&root, &table, here)?;
    let defaults = match &table.default_members {
        Some(patterns) if here == root => expand(&root, patterns)?,
        _ if members.iter().any(|member| member.root == here) => vec![here.to_owned()],
        _ => members.iter().map(|member| member.root.clone()).collect(),
    };
    Ok(Workspace { root, members, defaults })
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
    let manifest = read(here)?;
    // Only a package can be a member of a workspace above it.
    let Some(package) = manifest.package else { return Ok((here.to_owned(), manifest.workspace.unwrap_or_default())) };
    let named = package.workspace.and_then(|root| std::fs::canonicalize(here.join(root)).ok());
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

/// The pattern that matches only this canonical path. On Windows one begins with `\\?\`, which is no longer a prefix once
/// its `?` is escaped, so the path is first given its ordinary form.
fn literal_pattern(path: &str) -> String {
    let ordinary = match path.strip_prefix(r"\\?\UNC\") {
        Some(share) => format!(r"\\{share}"),
        None => path.strip_prefix(r"\\?\").unwrap_or(path).to_owned(),
    };
    glob::Pattern::escape(&ordinary)
}

fn expand(root: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for pattern in patterns {
        let whole = Path::new(&literal_pattern(&root.to_string_lossy())).join(pattern);
        let found =
            glob::glob(&whole.to_string_lossy()).with_context(|| format!("cannot read the member `{pattern}`"))?;
        folders
            .extend(found.flatten().filter(|folder| folder.join(MANIFEST).is_file()).flat_map(std::fs::canonicalize));
    }
    Ok(folders)
}

/// The listed members, and the packages that they depend on by path and that are under `root` or name it.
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
            let belongs =
                |path: &PathBuf| path.starts_with(root) || workspace_of(path).is_ok_and(|(own, _)| own == root);
            pending.extend(path.filter(|path| path.join(MANIFEST).is_file() && belongs(path)));
        }
        seen.insert(folder, manifest.package);
    }
    let member = |(root, package): (PathBuf, Option<PackageTable>)| {
        let version = package_field(&root, "version").unwrap_or("0.0.0".into());
        Some(Member { name: package?.name, version, root })
    };
    Ok(seen.into_iter().filter_map(member).collect())
}

#[test]
fn a_canonical_path_of_windows_keeps_its_drive_in_a_pattern() {
    assert_eq!(literal_pattern(r"\\?\C:\a [b]"), r"C:\a [[]b[]]");
    assert_eq!(literal_pattern(r"\\?\UNC\server\share"), r"\\server\share");
    assert_eq!(literal_pattern("/why?"), "/why[?]");
}
