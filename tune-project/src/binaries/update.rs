//! Changes the files of binaries.

use super::kept::{Kept, KeptFile};
use super::wanted::{Wanted, wanted};
use crate::cache::binary_file::{BinaryFile, Damage, Key, MOST_BYTES};
use crate::cache::record::{Device, Results};
use crate::choice::Table;
use crate::files::{self, WriteError, shown};
use crate::package::Tunable;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

/// Why a file is left as it is.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum UpdateError {
    Write(WriteError),
    /// The new file would pass the limits.
    TooLarge {
        path: PathBuf,
    },
    /// What is in the file's place may be of use to someone. `why` follows the path, and ends with the cure.
    InTheWay {
        path: PathBuf,
        why: String,
    },
}

impl fmt::Display for UpdateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(cause) => cause.fmt(f),
            Self::TooLarge { path } => write!(
                f,
                "the binaries for {} pass the limit of {} MiB\nhelp: give the function fewer workloads, or a file with only its own kernels",
                shown(path),
                MOST_BYTES >> 20
            ),
            Self::InTheWay { path, why } => write!(f, "{} {why}", shown(path)),
        }
    }
}

impl std::error::Error for UpdateError {}

/// What all a function's instances want on `device`, if its cache is `cache`.
pub fn wanted_by(tunable: &Tunable, cache: &[Results], device: &Device) -> BTreeMap<Key, Wanted> {
    let instances = tunable.instances_on(device).filter(|_| !tunable.is_off);
    instances.flat_map(|one| wanted(&Table::new(one, cache), device)).collect()
}

/// A function's file for a device, if it is whole. A damaged one is as good as none, since a driver can make it again,
/// but what may be whole to someone else is an error.
pub(super) fn replaceable<'a>(
    kept: &'a Kept,
    tunable: &Tunable,
    device: &Device,
) -> Result<Option<&'a BinaryFile>, UpdateError> {
    let Some(KeptFile { path, contents }) = kept.of(tunable, device) else { return Ok(None) };
    let why = match contents {
        Ok(file) => return Ok(Some(file)),
        Err(damage @ (Damage::Unreadable(_) | Damage::LfsPointer | Damage::NewerFormat(_))) => {
            format!("{damage}\nhelp: {}", damage.cure())
        }
        Err(damage) if path.is_symlink() => format!("is a link to a file that {damage}\nhelp: delete the link"),
        Err(_) => return Ok(None),
    };
    Err(UpdateError::InTheWay { path: path.clone(), why })
}

/// Writes a file, and gives its length.
pub fn write(path: &Path, file: &BinaryFile) -> Result<usize, UpdateError> {
    let bytes = file.encode().ok_or_else(|| UpdateError::TooLarge { path: path.to_owned() })?;
    files::replace(path, &bytes).map(|()| bytes.len()).map_err(UpdateError::Write)
}

/// Removes a file, and its folder if nothing is left there.
pub fn remove(path: &Path) -> Result<(), WriteError> {
    files::remove(path).inspect(|()| _ = std::fs::remove_dir(path.with_file_name("")))
}
