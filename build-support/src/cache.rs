//! Reads the committed cache.

use crate::package::Tunable;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_spec::cache::{FORMAT, Results};

/// The cache's folder in a package.
pub const FOLDER: &str = "tuning";
/// Far above what a hundred workloads of a hundred types take.
const FILE_BYTES: u64 = 64 << 20;

/// One function's cache.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// The file of each of `results`.
    pub paths: Vec<PathBuf>,
    /// One for each device.
    pub results: Vec<Results>,
}

impl Cache {
    /// The files in a function's folder, which need not exist.
    pub fn files(folder: &Path) -> Result<Vec<PathBuf>, String> {
        let entries = match std::fs::read_dir(folder) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| format!("cannot read {}: {cause}", folder.display()))?,
        };
        let is_ours = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "toml")
                && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
        };
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(is_ours).collect();
        paths.sort();
        Ok(paths)
    }

    /// Reads a function's folder.
    pub fn read(folder: &Path) -> Result<Self, String> {
        let paths = Self::files(folder)?;
        let results = paths.iter().map(|path| read_file(path)).collect::<Result<Vec<_>, _>>()?;
        for (index, later) in results.iter().enumerate() {
            if let Some(earlier) = results[..index].iter().position(|earlier| earlier.device.is(&later.device)) {
                return Err(format!(
                    "{} and {} are for the same device\nhelp: delete one",
                    shown(&paths[earlier]),
                    shown(&paths[index])
                ));
            }
        }
        Ok(Self { paths, results })
    }

    /// Reads the cache of `tunable` in the package at `root`, and checks that each fresh entry's winner is in its space.
    pub fn of(root: &Path, tunable: &Tunable) -> Result<Self, String> {
        let cache = Self::read(&root.join(FOLDER).join(&tunable.function.name))?;
        let mut checked = BTreeSet::new();
        for (path, results) in cache.paths.iter().zip(&cache.results) {
            let fresh = results.entries.iter().filter(|entry| tunable.fresh(results, entry).is_some());
            let mut fresh = fresh.filter(|entry| checked.insert(entry.params.as_str()));
            if let Some(entry) = fresh.find(|entry| tunable.function.config_from_text(&entry.params).is_none()) {
                return Err(damaged(
                    path,
                    format_args!("`{}` is not a configuration of `{}`", entry.params, tunable.function.name),
                ));
            }
        }
        Ok(cache)
    }
}

/// A cache file's path from its package's root.
fn shown(path: &Path) -> String {
    let parts: Vec<_> = path.iter().collect();
    parts[parts.len().saturating_sub(3)..].iter().collect::<PathBuf>().display().to_string()
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> String {
    let cure = "restore it from version control, or delete it and run `cargo tune`";
    format!("the cache file {} is damaged: {}\nhelp: {cure}", shown(path), cause.to_string().trim_end())
}

/// Reads one cache file.
pub fn read_file(path: &Path) -> Result<Results, String> {
    if std::fs::metadata(path).is_ok_and(|file| file.len() > FILE_BYTES) {
        return Err(damaged(path, format_args!("it passes the limit of {} MiB", FILE_BYTES >> 20)));
    }
    let text = std::fs::read_to_string(path).map_err(|cause| damaged(path, cause))?;
    let parsed = crate::written::read(&text).map_or_else(|| toml::from_str::<Results>(&text), Ok);
    let format = match &parsed {
        Ok(results) => Some(results.format.into()),
        Err(_) => text.parse::<toml::Table>().ok().and_then(|table| table.get("format")?.as_integer()),
    };
    if let Some(format) = format.filter(|format| *format > FORMAT.into()) {
        let cure = "update tune-build and cargo-tune";
        return Err(format!(
            "the cache file {} has format {format}, newer than the {FORMAT} that this version reads\nhelp: {cure}",
            shown(path)
        ));
    }
    let results = parsed.map_err(|cause| {
        match text.lines().position(|line| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)))
        {
            Some(line) => {
                let cure = "keep either side whole, as `git checkout --ours` does, and run `cargo tune check`";
                format!("the cache file {} has merge-conflict marks at line {}\nhelp: {cure}", shown(path), line + 1)
            }
            None => damaged(path, cause),
        }
    })?;
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    match results.format {
        // The name becomes part of a path.
        FORMAT if !results.device.name.chars().all(is_plain) => {
            Err(damaged(path, "the device's `name` may have only a-z, 0-9 and `-`"))
        }
        FORMAT => Ok(results),
        other => Err(damaged(path, format_args!("there is no format {other}"))),
    }
}
