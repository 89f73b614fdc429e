//! Talking to Cargo: variables, warnings and what to watch.

use crate::error::{Cause, Error};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use tune_project::settings::Environment;

/// The settings that a user may give. Cargo reruns the script when one that was used changes.
pub const ENVIRONMENT: Environment = Environment::watched(watch_variable);

fn watch_variable(name: &str) {
    println!("cargo::rerun-if-env-changed={name}");
}

/// Reads a variable that Cargo sets. These need no watching, since Cargo reruns the script when one changes.
#[allow(clippy::disallowed_methods)]
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// A variable that Cargo sets for every build script.
pub fn required(name: &'static str) -> Result<OsString, Error> {
    Ok(variable(name).ok_or(Cause::NotABuildScript(name))?)
}

/// Whether docs.rs runs this build.
pub fn is_docs_rs() -> bool {
    watch_variable("DOCS_RS");
    variable("DOCS_RS").is_some_and(|value| !value.is_empty())
}

/// The values of a `cfg` key. Cargo cannot know about `test` and flags given to the compiler.
pub fn cfg_values(key: &str) -> Option<Vec<String>> {
    let values = variable(&format!("CARGO_CFG_{}", key.to_uppercase()))?;
    Some(values.to_string_lossy().split(',').map(str::to_owned).collect())
}

/// Cargo's `--jobs`.
pub fn jobs() -> Option<usize> {
    variable("NUM_JOBS")?.to_str()?.parse().ok()
}

/// How many threads the build may use.
pub fn threads() -> usize {
    jobs().unwrap_or(1).max(1)
}

/// `each` of the items, on as many threads as the build may use.
pub fn in_parallel<'a, T: Sync, R: Send>(items: &'a [T], each: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(threads()).max(1));
        let threads: Vec<_> = chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&each).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

pub fn warn(message: &str) {
    message.lines().for_each(|line| println!("cargo::warning={line}"));
}

/// Writes a file unless it already has these contents, so that the compiler sees no change.
pub fn write(path: &Path, contents: &[u8]) -> Result<(), Error> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, contents));
    written.map_err(|cause| Cause::Write { path: path.to_owned(), cause }.into())
}

/// Has the script rerun when one of `paths` changes, or comes to exist.
pub fn watch_paths(paths: &BTreeSet<PathBuf>, root: &Path, out: &Path) {
    let (mut watched, missing): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.exists());
    match links_to(&missing, &out.join("missing")) {
        Ok(folder) => watched.push(folder),
        Err(_) => watched.extend(missing.iter().filter_map(|path| watched_instead(path, root))),
    }
    // A line break in a name would end the instruction and begin another.
    for path in watched.iter().map(|path| path.to_string_lossy()).filter(|path| !path.contains('\n')) {
        println!("cargo::rerun-if-changed={path}");
    }
}

/// What to watch for a `missing` path where there are no links. The folder above it sees it come, but the package's
/// `root` holds `target`, which every build changes. Most packages never get the source folders that they lack, so those
/// go unwatched. Any other path is watched as it is, and reruns the script until it exists.
fn watched_instead(missing: &Path, root: &Path) -> Option<PathBuf> {
    if tune_project::scan::FOLDERS.iter().any(|folder| missing == root.join(folder)) {
        return None;
    }
    let above = missing.ancestors().find(|folder| folder.is_dir());
    Some(above.filter(|folder| folder.starts_with(root) && *folder != root).unwrap_or(missing).to_owned())
}

/// Cargo reruns a script on every build while a path that it watches is missing. Inside a watched folder, though, it
/// follows links and passes over those that lead nowhere. So this makes a folder of links, dated before the build.
#[cfg(unix)]
fn links_to(missing: &[PathBuf], folder: &Path) -> std::io::Result<PathBuf> {
    let _ = std::fs::remove_dir_all(folder);
    std::fs::create_dir_all(folder)?;
    for (index, path) in missing.iter().enumerate() {
        std::os::unix::fs::symlink(path, folder.join(index.to_string()))?;
    }
    std::fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30))?;
    Ok(folder.to_owned())
}

#[cfg(not(unix))]
fn links_to(_: &[PathBuf], _: &Path) -> std::io::Result<PathBuf> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[test]
fn without_links_a_missing_path_is_watched_through_the_folder_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let instead = |path: &str| watched_instead(&root.join(path), root);
    assert_eq!(instead("src/absent/common.h"), Some(root.join("src")));
    assert_eq!(instead("benches"), None);
    assert_eq!(instead("tuning"), Some(root.join("tuning")), "a new cache must be noticed");
}
