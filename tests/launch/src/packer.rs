//! A host file.

/// Leaves a gap after each block of `tile`.
pub fn in_blocks<T: Copy>(tile: usize, plain: &[T], packed: &mut [T]) {
    for (from, to) in plain.chunks(tile).zip(packed.chunks_mut(tile + 1)) {
        to[..from.len()].copy_from_slice(from);
    }
}
