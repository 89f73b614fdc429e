//! The file in which a sanitizer writes what it sees.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// A temporary file, removed on drop.
pub struct LogFile(PathBuf);

impl LogFile {
    pub fn create() -> io::Result<Self> {
        let path = std::env::temp_dir().join(format!("tune-sanitizer-{:016x}.log", fastrand::u64(..)));
        match File::create_new(&path) {
            Ok(_) => Ok(Self(path)),
            Err(cause) => Err(io::Error::new(cause.kind(), format!("cannot create {}: {cause}", path.display()))),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn read(&self) -> io::Result<String> {
        fs::read(&self.0).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
