//! The one hash, by which sources, data, fingerprints and journal files are named.

use std::fs::File;
use std::path::Path;

/// 128 bits of the BLAKE3 hash of `bytes`, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    shortened(blake3::hash(bytes))
}

/// The [`digest`] of a file, which need not fit in memory.
pub(crate) fn digest_file(path: &Path) -> std::io::Result<String> {
    Ok(shortened(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize()))
}

fn shortened(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}
