//! Changes files so that a failure loses nothing. Every file that `cargo tune` gives a user is written by [`replace`].
//!
//! New contents go to a *draft* beside the file, which takes the file's place once it is whole. On Linux a draft has no
//! name while it is written, so a kill leaves nothing behind. A named draft that a kill does leave is removed by the
//! next change in its folder.

use std::fmt;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Begins a draft's name, and 16 hexadecimal digits end it.
const DRAFT_PREFIX: &str = ".tune-unfinished-";

/// A file could not be changed.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum WriteError {
    Write { path: PathBuf, cause: io::Error },
    Remove { path: PathBuf, cause: io::Error },
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { path, cause } => write!(f, "cannot write {}: {cause}", shown(path)),
            Self::Remove { path, cause } => write!(f, "cannot remove {}: {cause}", shown(path)),
        }
    }
}

impl std::error::Error for WriteError {}

/// Gives a file new contents, and makes its folder if need be. A reader sees the old contents or the new, and a failure
/// leaves the old. The file keeps its permissions, and a link to it stays a link.
pub fn replace(path: &Path, contents: &[u8]) -> Result<(), WriteError> {
    try_replace(path, contents).map_err(|cause| WriteError::Write { path: path.to_owned(), cause })
}

fn try_replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (target, permissions) = match path.metadata() {
        Ok(old) => match path.canonicalize() {
            Ok(target) if old.is_file() => (target, Some(old.permissions())),
            // What is no plain file, such as `/dev/stdout`, has no contents to lose and must stay what it is.
            _ => return fs::write(path, contents),
        },
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
        Err(_) => match path.read_link() {
            Ok(leads_to) => return try_replace(&folder_of(path).join(leads_to), contents),
            Err(_) => (path.to_owned(), None),
        },
    };
    let folder = folder_of(&target);
    fs::create_dir_all(folder)?;
    remove_abandoned_drafts(folder);
    let write = |mut draft: Draft| {
        // Some file systems have no permissions.
        permissions.iter().for_each(|kept| _ = draft.file.set_permissions(kept.clone()));
        draft.file.write_all(contents)?;
        draft.file.sync_all()?;
        draft.put_at(&target)
    };
    if let Some(unnamed) = Draft::unnamed(folder) {
        return write(unnamed);
    }
    match write(Draft::named(folder)?) {
        // Another writer took the draft for abandoned, in the moment before it was locked.
        Err(cause) if cause.kind() == ErrorKind::NotFound => write(Draft::named(folder)?),
        written => written,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that is being written. It is locked for as long as its writer lives.
struct Draft {
    file: File,
    /// Its name, or the one that it gets just before it replaces a file.
    path: PathBuf,
    is_named: bool,
}

impl Draft {
    fn new(file: File, path: PathBuf, is_named: bool) -> Self {
        // Where there are no locks, no draft is ever taken for abandoned.
        let _ = file.try_lock();
        Self { file, path, is_named }
    }

    fn random_path(folder: &Path) -> PathBuf {
        folder.join(format!("{DRAFT_PREFIX}{:016x}", RandomState::new().hash_one(std::process::id())))
    }

    fn named(folder: &Path) -> io::Result<Self> {
        let path = Self::random_path(folder);
        Ok(Self::new(File::create_new(&path)?, path, true))
    }

    /// `None` where the system or the file system has no unnamed files.
    fn unnamed(folder: &Path) -> Option<Self> {
        Some(Self::new(unnamed::create(folder)?, Self::random_path(folder), false))
    }

    fn put_at(mut self, target: &Path) -> io::Result<()> {
        if !self.is_named {
            // A link cannot take the place of a file, as a rename can.
            if unnamed::link(&self.file, target).is_ok() {
                return Ok(());
            }
            unnamed::link(&self.file, &self.path)?;
            self.is_named = true;
        }
        fs::rename(&self.path, target)?;
        self.is_named = false;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.is_named {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;
    use std::{fs::File, io, path::Path};

    /// The only way to name an open file without privileges.
    const OPEN_FILES: &str = "/proc/self/fd";

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?;
        Path::new(OPEN_FILES).exists().then(|| file.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let open = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, open, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Removes the drafts whose writers have died.
fn remove_abandoned_drafts(folder: &Path) {
    let is_draft = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let digits = name.to_str().and_then(|name| name.strip_prefix(DRAFT_PREFIX)).unwrap_or_default();
        digits.len() == 16
            && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
            && entry.file_type().is_ok_and(|kind| kind.is_file())
    };
    for path in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_draft).map(|entry| entry.path()) {
        if File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
            let _ = fs::remove_file(path);
        }
    }
}

/// Finds out whether files can be written in a folder, which need not exist yet. It leaves no draft there.
pub fn check_writable(folder: &Path) -> Result<(), WriteError> {
    let existing = folder.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(folder);
    remove_abandoned_drafts(existing);
    let tried = Draft::unnamed(existing).map_or_else(|| Draft::named(existing), Ok);
    tried.map(drop).map_err(|cause| WriteError::Write { path: existing.to_owned(), cause })
}

/// Removes a file.
pub fn remove(path: &Path) -> Result<(), WriteError> {
    remove_abandoned_drafts(folder_of(path));
    fs::remove_file(path).map_err(|cause| WriteError::Remove { path: path.to_owned(), cause })
}

/// A path for a message: from the current folder, if it is under it.
pub fn shown(path: &Path) -> String {
    let here = fs::canonicalize(".").unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_change_removes_the_drafts_of_dead_writers_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, file) = (folder.path(), folder.path().join("a.toml"));
        let users = [".tmpAb12Cd", ".tune-unfinished-0123456789abcdef.bak", ".tune-unfinished-notes-of-my-own!"];
        users.iter().for_each(|name| fs::write(folder.join(name), "").unwrap());
        let mut live = Draft::named(folder).unwrap();
        let changes: [&dyn Fn() -> _; 3] = [&|| replace(&file, b"old"), &|| check_writable(folder), &|| remove(&file)];
        for change in changes {
            let abandoned = Draft::random_path(folder);
            fs::write(&abandoned, "half").unwrap();
            change().unwrap();
            assert!(!abandoned.exists() && live.path.exists());
        }
        live.file.write_all(b"new").unwrap();
        live.put_at(&file).unwrap();
        assert!(Draft::named(folder).unwrap().put_at(&folder.join("absent/b.toml")).is_err());
        assert_eq!(names(folder), [&users[..], &["a.toml"]].concat());
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_stay() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [link, file, circle] = ["link", "file", "circle"].map(|name| folder.path().join(name));
        symlink("file", &link).unwrap();
        replace(&link, b"first").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        replace(&link, b"second").unwrap();
        assert!(link.is_symlink() && fs::read(&file).unwrap() == b"second");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        symlink("circle", &circle).unwrap();
        assert!(replace(&circle, b"").is_err() && circle.is_symlink());
        assert_eq!(names(folder.path()), ["circle", "file", "link"]);
    }
}
