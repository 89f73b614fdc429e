//! Brings in the binaries that other machines have made.

use super::kept::Kept;
use super::update::{UpdateError, replaceable, write};
use super::wanted::freshness;
use crate::cache::binary_file::BinaryFile;
use crate::package::Tunable;
use std::path::PathBuf;

/// What came of offering a file to a function.
#[derive(Debug, Default, PartialEq)]
pub struct Merged {
    /// How many of its binaries were compiled from another source, and so were left out.
    pub stale: usize,
    /// The function's file, if that has changed.
    pub written: Option<PathBuf>,
}

/// Merges the binaries in `offer` that are of today's source with the function's own. The order of merges does not matter:
/// the later driver stands, and one driver's binaries add up. Of two for one source the longer stands, as it has code for more
/// launches.
pub fn merge(kept: &Kept, tunable: &Tunable, mut offer: BinaryFile) -> Result<Merged, UpdateError> {
    let (is_fresh, offered) = (freshness(tunable, &offer.device), offer.binaries.len());
    offer.binaries.retain(|key, _| is_fresh(key));
    let stale = offered - offer.binaries.len();
    if offer.binaries.is_empty() {
        return Ok(Merged { stale, written: None });
    }
    let (path, own) = (kept.path_for(tunable, &offer.device), replaceable(kept, tunable, &offer.device)?);
    let mut merged = offer;
    if let Some(own) = own.filter(|own| own.binaries.keys().any(&is_fresh) && recency(own) >= recency(&merged)) {
        if recency(own) > recency(&merged) {
            return Ok(Merged { stale, written: None });
        }
        for (key, packed) in own.binaries.iter().filter(|(key, _)| is_fresh(key)) {
            if merged.binaries.get(key).is_none_or(|offered| offered < packed) {
                merged.binaries.insert(key.clone(), packed.clone());
            }
        }
    }
    let written = (own != Some(&merged)).then(|| write(&path, &merged).map(|_| path)).transpose()?;
    Ok(Merged { stale, written })
}

/// Orders one device's files by their drivers' versions. Only those from the same compiler are equal.
fn recency(file: &BinaryFile) -> (Vec<u64>, [String; 3]) {
    let numbers = file.device.driver.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
    (numbers, [&file.device.driver, &file.device.label, &file.system].map(String::clone))
}
