//! The binaries in `OUT_DIR`, named by all that they depend on, so that a later run of the script compiles nothing.

use crate::{Error, cargo};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const FOLDER: &str = "binaries";

/// `code` and its checksum, as the runtime reads them.
pub fn seal(mut code: Vec<u8>) -> Vec<u8> {
    code.extend(crc32fast::hash(&code).to_le_bytes());
    code
}

/// The file's contents, if they are whole.
pub fn read_sealed(path: &Path) -> Option<Vec<u8>> {
    let sealed = fs::read(path).ok()?;
    let (code, sum) = sealed.split_last_chunk()?;
    (!code.is_empty() && crc32fast::hash(code).to_le_bytes() == *sum).then_some(sealed)
}

pub struct Shelf {
    folder: PathBuf,
    used: Mutex<BTreeSet<String>>,
}

impl Shelf {
    pub fn new(out: &Path) -> Self {
        Self { folder: out.join(FOLDER), used: Mutex::default() }
    }

    /// The file with the sealed result of `make`, or why there is none. That is kept too: finding it out took as long.
    pub fn get_or_make(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Result<String, String>, Error> {
        self.used.lock().into_iter().for_each(|mut used| _ = used.insert(key.to_owned()));
        let [binary, failure] = ["bin", "log"].map(|ending| self.folder.join(key).with_extension(ending));
        if let Ok(why) = fs::read_to_string(&failure) {
            return Ok(Err(why));
        }
        match read_sealed(&binary).map_or_else(make, Ok) {
            Ok(sealed) => cargo::write(&binary, &sealed).map(|()| Ok(format!("{FOLDER}/{key}.bin"))),
            Err(why) => cargo::write(&failure, why.as_bytes()).map(|()| Err(why)),
        }
    }

    /// Removes what earlier runs made and this one did not ask for.
    pub fn clear_unused(self) {
        let Ok(used) = self.used.into_inner() else { return };
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in files.filter(|file| !used.contains(&*file.file_stem().unwrap_or_default().to_string_lossy())) {
            let _ = fs::remove_file(file);
        }
    }
}
