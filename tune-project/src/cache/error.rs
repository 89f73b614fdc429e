//! Why a cache cannot be read.

use super::format::{DecodeError, FILE_BYTES, FORMAT};
use super::layout::Place;
use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a cache cannot be read. Its text ends with the cure.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum ReadError {
    /// A function's folder cannot be listed.
    Folder { path: PathBuf, cause: io::Error },
    /// A file is not as `cargo tune` wrote it.
    Damaged { path: PathBuf, damage: Damage },
    /// Version control left both sides of a conflict in a file. Lines count from 1.
    ConflictMarks { path: PathBuf, line: usize },
    /// A later release wrote a file.
    NewerFormat { path: PathBuf, format: i64 },
    /// One function has two files for a device.
    SameDevice { first: PathBuf, second: PathBuf },
}

/// What is wrong with a damaged file.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Damage {
    /// It passes the limit of size.
    TooLarge,
    /// It cannot be read as text.
    Unreadable(io::Error),
    /// It is not TOML, or lacks the keys of a cache file.
    Malformed(DecodeError),
    /// The device's name, which becomes part of a path, is not a normalised one.
    DeviceName,
    /// The call that showed a limit is none of the function's.
    NotACall { call: String, function: String },
    /// The tests that describe a limit cannot be read as tests of the function's arguments.
    NotALimit { tests: String, function: String },
    /// A fresh entry has sizes that its workload does not.
    Axes { workload: String },
    /// A fresh entry's winner is outside the function's space.
    NotAConfiguration { params: String, function: String },
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { path, cause } => write!(f, "cannot read {}: {cause}", path.display()),
            Self::Damaged { path, damage } => write!(
                f,
                "the cache file {} is damaged: {}\n\
                 help: restore it from version control, or delete it and run `cargo tune`",
                from_package(path),
                damage.to_string().trim_end()
            ),
            Self::ConflictMarks { path, line } => write!(
                f,
                "the cache file {} has merge-conflict marks at line {line}\n\
                 help: keep either side whole, as `git checkout --ours` does, and run `cargo tune check`",
                from_package(path)
            ),
            Self::NewerFormat { path, format } => write!(
                f,
                "the cache file {} has format {format}, newer than the {FORMAT} that this version reads\n\
                 help: update tune-build and cargo-tune",
                from_package(path)
            ),
            Self::SameDevice { first, second } => {
                let [first, second] = [first, second].map(|path| from_package(path));
                write!(f, "{first} and {second} are for the same device\nhelp: delete one")
            }
        }
    }
}

impl std::error::Error for ReadError {}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => write!(f, "it passes the limit of {} MiB", FILE_BYTES >> 20),
            Self::Unreadable(cause) => cause.fmt(f),
            Self::Malformed(cause) => cause.fmt(f),
            Self::DeviceName => f.write_str("the device's `name` may have only a-z, 0-9 and `-`"),
            Self::Axes { workload } => write!(f, "the entry for {workload} has sizes that are not in that workload"),
            Self::NotACall { call, function } => write!(f, "`{call}` is not a call of `{function}`"),
            Self::NotALimit { tests, function } => write!(f, "`{tests}` does not describe calls of `{function}`"),
            Self::NotAConfiguration { params, function } => {
                write!(f, "`{params}` is not a configuration of `{function}`")
            }
        }
    }
}

/// A cache file's path from its package's root: `tuning/<function>/<device>.toml`.
fn from_package(path: &Path) -> String {
    Place::of(path).and_then(|place| path.strip_prefix(place.root).ok()).unwrap_or(path).display().to_string()
}
