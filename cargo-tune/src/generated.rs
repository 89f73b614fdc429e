//! Has Cargo run a package's build script, for the files that `generated(..)` names.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use tune_project::package::Package;
use tune_project::program::dependencies::cargo;

/// A line of Cargo's `--message-format json`.
#[derive(Deserialize)]
struct Message {
    package_id: String,
    /// Of a compiled target.
    manifest_path: Option<PathBuf>,
    /// Of a build script that has run.
    out_dir: Option<PathBuf>,
}

/// Reads the package at `root`. That is the `program`, or one of its dependencies, in whose folder nothing is built.
pub(crate) fn load(root: &Path, program: &Path) -> Result<Package> {
    let built = OnceCell::new();
    let out_dir = || built.get_or_init(|| out_dir(root, program)).as_ref().ok().cloned();
    // Any build may turn a feature on, so no `#[cfg]` rules a function out.
    let package = Package::load_with_generated(root, &|_| None, &out_dir);
    built.into_inner().transpose().map(|_| package)
}

/// The `OUT_DIR` of the package at `root` in a build of `program`, with its files up to date.
fn out_dir(root: &Path, program: &Path) -> Result<PathBuf> {
    let manifest = root.join("Cargo.toml").canonicalize()?;
    let mut cargo = cargo();
    // This build must neither tune nor need a cache.
    cargo
        .args(["check", "--message-format", "json-render-diagnostics"])
        .env("TUNE_MODE", "defaults")
        .current_dir(program);
    let output = cargo.output().context(
        "a function has a `generated(..)` file, which takes Cargo and a Rust toolchain to make\n\
         help: install Rust here, or commit the file and name it by its path",
    )?;
    let lines = output.stdout.split(|byte| *byte == b'\n');
    let messages: Vec<Message> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let is_own = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == manifest);
    let own = messages.iter().find(|message| message.manifest_path.as_ref().is_some_and(is_own));
    let mut of_package = messages.iter().filter(|message| own.is_some_and(|own| own.package_id == message.package_id));
    // The files are there once the script has run, even if the crate then does not compile.
    match of_package.find_map(|message| message.out_dir.clone()) {
        Some(folder) => Ok(folder),
        None => bail!(
            "a function has a `generated(..)` file, and `cargo check` did not run build.rs to its end:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        ),
    }
}
