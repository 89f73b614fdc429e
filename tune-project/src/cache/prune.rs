//! Drops from a cache what is no longer about its function.

use super::record::Results;
use super::write::write_file;
use crate::files::WriteError;
use crate::package::Tunable;
use std::path::Path;

/// What is left of one file's results once the stale are dropped.
pub struct Pruned {
    left: Results,
    /// How many entries are stale.
    pub entries: usize,
    /// How many faults are of another kernel.
    pub faults: usize,
}

impl Pruned {
    /// `tunable` is `None` if the function is gone.
    pub fn of(results: &Results, tunable: Option<&Tunable>) -> Self {
        let mut left = results.clone();
        left.entries.retain(|entry| tunable.is_some_and(|tunable| tunable.is_fresh(results, entry)));
        left.faults.0.retain(|seen, _| tunable.is_some_and(|tunable| tunable.has_kernel(&seen.circumstances.kernel)));
        left.unsupported.retain(|fingerprint| tunable.is_some_and(|tunable| tunable.has_fingerprint(fingerprint)));
        Self {
            entries: results.entries.len() - left.entries.len() + results.unsupported.len() - left.unsupported.len(),
            faults: results.faults.0.len() - left.faults.0.len(),
            left,
        }
    }

    /// Writes what is left to the file that the results came from, or removes that if nothing is.
    pub fn write(&self, path: &Path) -> Result<(), WriteError> {
        write_file(path, &self.left)
    }
}
