//! What the guard zones around a buffer hold. A change in that shows a write outside it.

use crate::bytes::{Bytes, Interval};
use std::ops::Range;
use tune_core::tuning::Value;
use tune_core::{Number, with_number};

/// The least size of a zone: room for a stray row of a large matrix, and a multiple of every device's alignment.
pub const GUARD: usize = 64 << 10;

/// Which numbers a case's guard zones hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardNumbers {
    Usual,
    /// Numbers that are below all the usual ones.
    Other,
    /// Around a float input, in the place of `Other`. It spoils a sum even where it is multiplied by zero.
    Nan,
}

/// What each byte of some memory holds, unless it is part of the buffer. It repeats after [`GUARD`] bytes.
///
/// Around a buffer that is written its numbers are finite, and each seed gives others: a NaN would survive `y[i] += x[i]`, and a pattern that two buffers
/// share would survive `y[i] = x[i]`.
pub struct Pattern(Bytes);

impl Pattern {
    pub fn new(number: Number, numbers: GuardNumbers, seed: u64) -> Self {
        let is_unsigned = !number.is_float() && with_number!(number, T => T::MIN == T::default());
        let [low, high] = match numbers {
            GuardNumbers::Nan => return Self(Bytes::copied(&vec![0xFFu8; GUARD])),
            GuardNumbers::Usual => [2, 120],
            GuardNumbers::Other if is_unsigned => [0, 2],
            GuardNumbers::Other => [-120, -2],
        };
        let values = Interval { low: Value::Int(low), high: Value::Int(high), includes_high: false };
        Self(Bytes::random(number, GUARD, values, !seed))
    }

    /// What a range of the memory holds, in pieces. Each comes with its offset in the memory.
    pub fn pieces(&self, Range { mut start, end }: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
        let period = self.0.bytes();
        std::iter::from_fn(move || {
            let (offset, rest) = (start, &period[start % GUARD..]);
            start = end.min(start + rest.len());
            (offset < end).then(|| (offset, &rest[..start - offset]))
        })
    }

    /// Adds what a range of the memory holds to the end of `bytes`.
    pub fn append(&self, range: Range<usize>, bytes: &mut Vec<u8>) {
        self.pieces(range).for_each(|(_, piece)| bytes.extend_from_slice(piece));
    }

    /// Puts the pattern back in `zone`, which begins at `start` in the memory. Gives the offset in the memory of the first
    /// byte that was another.
    pub fn repair(&self, start: usize, zone: &mut [u8]) -> Option<usize> {
        let mut first = None;
        for (offset, piece) in self.pieces(start..start + zone.len()) {
            let seen = &mut zone[offset - start..][..piece.len()];
            if seen != piece {
                first = first.or_else(|| Some(offset + first_difference(seen, piece)));
                seen.copy_from_slice(piece);
            }
        }
        first
    }
}

/// How many bytes at the start of two slices of one length are the same. It halves the range, as comparing slices is
/// the one thing that is fast in an unoptimised build.
pub fn first_difference(a: &[u8], b: &[u8]) -> usize {
    let (mut same, mut most) = (0, a.len());
    while same < most {
        let middle = (same + most).div_ceil(2);
        if a[same..middle] == b[same..middle] { same = middle } else { most = middle - 1 }
    }
    same
}

#[test]
fn the_first_changed_byte_is_found_and_all_are_repaired() {
    let (pattern, mut whole) = (Pattern::new(Number::U8, GuardNumbers::Usual, 0), Vec::new());
    pattern.append(10..3 * GUARD, &mut whole);
    for changed in [0, 1, GUARD - 11, GUARD - 10, 3 * GUARD - 11] {
        let mut zone = whole.clone();
        zone[changed] = 0;
        zone[3 * GUARD - 11] = 0;
        assert_eq!(pattern.repair(10, &mut zone), Some(10 + changed));
        assert!(zone == whole && pattern.repair(10, &mut zone).is_none());
    }
}
