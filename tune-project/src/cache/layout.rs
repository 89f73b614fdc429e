//! Where things are in a package's `tuning` folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The cache's folder in a package.
pub const FOLDER: &str = "tuning";
/// The file in it that has a program's recorded calls.
pub const CALLS: &str = "calls.toml";
/// The folder in it that has a cache for each of a program's dependencies.
pub const FOR_DEPENDENCIES: &str = "for-dependencies";

/// The cache that the program at `root` keeps for a dependency.
pub fn for_dependency(root: &Path, package: &str) -> PathBuf {
    root.join(FOLDER).join(FOR_DEPENDENCIES).join(package)
}

/// Whose cache a function's file is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place<'a> {
    /// The folder of the package that keeps it.
    pub root: &'a Path,
    /// The dependency that it is kept for, if it is not that package's own.
    pub dependency: Option<&'a OsStr>,
}

impl<'a> Place<'a> {
    /// `None` if the file is in no `tuning` folder.
    pub fn of(file: &'a Path) -> Option<Self> {
        let cache = file.parent()?.parent()?;
        match cache.parent()? {
            above if above.ends_with(Path::new(FOLDER).join(FOR_DEPENDENCIES)) => {
                Some(Self { root: above.parent()?.parent()?, dependency: cache.file_name() })
            }
            root => cache.ends_with(FOLDER).then_some(Self { root, dependency: None }),
        }
    }
}
