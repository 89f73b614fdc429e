//! Finds the offset of a view, for a function that takes it at any element.

use super::call::OffsetUse;
use crate::backend::Info;
use crate::buffer::View;
use tune_core::arithmetic::MOST_ALIGNMENT;

impl OffsetUse {
    /// Whether the offset can be other than 0. Where a part of a buffer is an object of its own, that is aligned.
    #[inline]
    pub(super) fn varies_on(self, device: &Info) -> bool {
        self.goes_whole || !device.backend.capabilities().needs_aligned_slices
    }

    /// What the address that the offset counts from is a multiple of.
    #[inline]
    pub(super) fn alignment(self, device: &Info) -> usize {
        let is_address = !device.backend.capabilities().needs_aligned_slices;
        if is_address && self.is_tested { MOST_ALIGNMENT.max(device.alignment) } else { device.alignment }
    }

    /// How many elements of `size` bytes a view is past an aligned address; `None` if no whole number leads to one.
    ///
    /// For `whole()` that address is the buffer's own if it will do. Otherwise it is the nearest, which is inside the
    /// buffer unless handles are addresses.
    #[inline]
    pub(super) fn of(self, device: &Info, view: &View, size: usize) -> Option<usize> {
        if view.bytes == 0 || !self.varies_on(device) {
            return Some(0);
        }
        let alignment = self.alignment(device);
        if self.goes_whole && view.start.is_multiple_of(size) && view.whole.offset.is_multiple_of(alignment) {
            return Some(view.start / size);
        }
        let room = if device.backend.capabilities().needs_aligned_slices { view.start } else { view.offset() };
        elements_past_aligned(view.offset(), size, alignment).filter(|elements| elements * size <= room)
    }
}

/// The fewest elements of `size` bytes by which `byte` is past a multiple of `alignment`.
#[inline]
fn elements_past_aligned(byte: usize, size: usize, alignment: usize) -> Option<usize> {
    let past = byte % alignment;
    if past.is_multiple_of(size) {
        return Some(past / size);
    }
    (0..alignment).find(|elements| elements * size % alignment == past)
}

#[test]
fn any_address_that_suits_an_element_is_a_whole_number_of_them_past_an_aligned_one() {
    for size in [1usize, 2, 4, 12, 18, 32, 48, 256] {
        for byte in 4096..4096 + 300 {
            let found = elements_past_aligned(byte, size, 16);
            assert_eq!(found, (0..16).find(|elements| (byte - elements * size).is_multiple_of(16)), "{size} at {byte}");
            assert_eq!(found.is_some(), byte.is_multiple_of((1 << size.trailing_zeros()).min(16)), "{size} at {byte}");
        }
    }
}
