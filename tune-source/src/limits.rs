//! How much one source may ask for. Each limit is far above real use, and exists so that a few small files that multiply
//! one another are refused at once.

/// The bytes of source, once its includes are pasted in. Fingerprints depend on this one.
pub(crate) const MOST_BYTES: usize = 16 << 20;
/// The bytes of files, counted each time that one is pasted. Not all of them reach the source.
pub(crate) const MOST_BYTES_READ: usize = 2 * MOST_BYTES;
/// The levels of includes.
pub(crate) const MOST_DEPTH: usize = 64;
/// How often one file is pasted.
pub(crate) const MOST_PASTINGS: usize = 2000;
/// How often a header is looked for, by an `#include` or a `__has_include`.
pub(crate) const MOST_SEARCHES: usize = 50_000;
/// The bytes that the macros in `#include` lines go through, all together.
pub(crate) const MOST_EXPANDED_BYTES: usize = 1 << 20;
