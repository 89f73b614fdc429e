//! Asks Cargo for a workspace's packages.

use super::member::{MANIFEST, Member, Workspace};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use tune_project::program::dependencies::cargo;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: String,
    manifest_path: PathBuf,
}

/// The workspace of the manifest in `here`; `None` if there is no Cargo, or it gives no answer.
pub(super) fn workspace(here: &Path) -> Option<Workspace> {
    let mut cargo = cargo();
    // With `--no-deps` it neither fetches nor writes anything. Nor must rustup fetch a toolchain for it.
    cargo.args(["metadata", "--format-version=1", "--no-deps", "--offline"]).env("RUSTUP_AUTO_INSTALL", "0");
    let output = cargo.arg("--manifest-path").arg(here.join(MANIFEST)).output().ok()?;
    let metadata: Metadata = serde_json::from_slice(&output.stdout).ok()?;

    let (mut members, mut defaults) = (Vec::new(), Vec::new());
    for Package { id, name, version, manifest_path } in metadata.packages {
        let root = manifest_path.parent()?.canonicalize().ok()?;
        defaults.extend(metadata.workspace_default_members.contains(&id).then(|| root.clone()));
        members.push(Member { name, version, root });
    }
    members.sort_by(|a, b| a.root.cmp(&b.root));
    Some(Workspace { root: metadata.workspace_root.canonicalize().ok()?, members, defaults })
}
