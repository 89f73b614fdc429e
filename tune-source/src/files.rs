//! Reads files, and remembers every path on which the result depends.

use crate::digest::digest_file;
use crate::error::FileError;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use tune_core::GENERATED;

/// The files under one folder.
#[derive(Debug)]
pub struct Files {
    root: PathBuf,
    /// The folder that [`GENERATED`] stands for, once it is known.
    pub generated: Option<PathBuf>,
    /// The paths that were read or looked for, whether or not they exist.
    pub seen: BTreeSet<PathBuf>,
    digests: BTreeMap<String, String>,
    /// The code digest of each source so far, by its digest. Functions often share a long one.
    pub(crate) code_digests: BTreeMap<String, String>,
}

impl Files {
    /// Takes relative paths from `root`.
    pub fn new(root: &Path) -> Self {
        let (seen, digests, code_digests) = Default::default();
        Self { root: root.to_owned(), generated: None, seen, digests, code_digests }
    }

    /// The folder that relative paths are taken from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where `path` leads.
    pub fn locate(&mut self, path: &str) -> PathBuf {
        let located = self.resolve(path);
        // A build script that watched what it writes would run on every build.
        self.seen.extend((!path.starts_with(GENERATED)).then(|| located.clone()));
        located
    }

    fn resolve(&self, path: &str) -> PathBuf {
        match (path.strip_prefix(GENERATED), &self.generated) {
            (Some(inside), Some(folder)) => folder.join(inside),
            _ => self.root.join(path),
        }
    }

    /// The hash of a file of at most `limit` bytes. Each file is read once.
    pub fn digest(&mut self, path: &str, limit: u64) -> Result<String, FileError> {
        if let Some(known) = self.digests.get(path) {
            return Ok(known.clone());
        }
        let digest = digest_file(&self.checked(path, limit)?)
            .map_err(|cause| FileError::Unreadable { path: path.into(), cause })?;
        self.digests.insert(path.into(), digest.clone());
        Ok(digest)
    }

    /// The contents of a file of at most `limit` bytes.
    pub fn read(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, FileError> {
        let mut bytes = Vec::new();
        // A file that the system makes up as it is read may be longer than it says.
        let read = File::open(self.checked(path, limit)?)
            .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes));
        match read {
            Err(cause) => Err(FileError::Unreadable { path: path.into(), cause }),
            Ok(len) if len as u64 > limit => Err(FileError::TooLarge { path: path.into(), limit }),
            Ok(_) => Ok(bytes),
        }
    }

    pub(crate) fn is_file(&mut self, path: &str) -> bool {
        self.locate(path).is_file()
    }

    /// Cargo watches all that is inside a folder, so one that exists is not remembered.
    pub(crate) fn is_folder(&mut self, path: &str) -> bool {
        self.resolve(path).is_dir() || self.locate(path).is_dir()
    }

    /// A path that is the same however the file is reached.
    pub(crate) fn identify(&self, path: &str) -> PathBuf {
        let path = self.resolve(path);
        path.canonicalize().unwrap_or(path)
    }

    fn checked(&mut self, path: &str, limit: u64) -> Result<PathBuf, FileError> {
        let located = self.locate(path);
        match std::fs::metadata(&located) {
            Err(cause) => Err(FileError::Missing { path: path.into(), cause }),
            Ok(found) if !found.is_file() => Err(FileError::NotAFile { path: path.into() }),
            Ok(found) if found.len() > limit => Err(FileError::TooLarge { path: path.into(), limit }),
            Ok(_) => Ok(located),
        }
    }
}
