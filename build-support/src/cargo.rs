//! Talking to Cargo: variables, warnings and what to watch.

use crate::Error;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

/// The one door to the variables that a user may set. An empty one counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The same, as text.
pub fn text(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().trim().to_owned())
}

/// A variable that Cargo sets, and itself reruns the script for.
pub fn given(name: &str) -> Result<OsString, Error> {
    std::env::var_os(name).ok_or_else(|| Error(format!("{name} is not set; call `tune_build::run()` from build.rs")))
}

/// How many threads the build may use.
pub fn jobs() -> usize {
    given("NUM_JOBS").ok().and_then(|jobs| jobs.to_str()?.parse().ok()).unwrap_or(1).max(1)
}

/// `each` of the items, on as many threads as the build may use.
pub fn in_parallel<'a, T: Sync, R: Send>(items: &'a [T], each: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(jobs()).max(1));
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
    written.map_err(|cause| Error(format!("cannot write {}: {cause}", path.display())))
}

/// Has the script rerun when one of `paths` changes, or comes to exist.
pub fn watch(paths: &BTreeSet<PathBuf>, out: &Path) {
    let (mut watched, missing): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.exists());
    match stand_in(&missing, &out.join("missing")) {
        Ok(folder) => watched.push(folder),
        Err(_) => watched.extend(missing),
    }
    // A line break in a name would end the instruction and begin another.
    for path in watched.iter().map(|path| path.to_string_lossy()).filter(|path| !path.contains('\n')) {
        println!("cargo::rerun-if-changed={path}");
    }
}

/// Cargo reruns a script on every build while a path that it watches is missing. Inside a watched folder, though, it
/// follows links and passes over those that lead nowhere. So this makes a folder of links, dated before the build.
#[cfg(unix)]
fn stand_in(missing: &[PathBuf], folder: &Path) -> std::io::Result<PathBuf> {
    let _ = std::fs::remove_dir_all(folder);
    std::fs::create_dir_all(folder)?;
    for (index, path) in missing.iter().enumerate() {
        std::os::unix::fs::symlink(path, folder.join(index.to_string()))?;
    }
    std::fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30))?;
    Ok(folder.to_owned())
}

#[cfg(not(unix))]
fn stand_in(_: &[PathBuf], _: &Path) -> std::io::Result<PathBuf> {
    Err(std::io::ErrorKind::Unsupported.into())
}
