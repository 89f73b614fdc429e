//! Works out which of a call's buffers come from memory, by keeping what launches have used as a cache would.

use crate::buffer::View;
use std::collections::{BTreeSet, VecDeque};

/// To fetch a smaller buffer takes too little time to decide between configurations.
const LEAST_BYTES: usize = 64 << 10;
/// The most buffers that are remembered as having been used. A program may allocate a new one for every call.
const MOST_SEEN: usize = 1 << 16;

/// An allocation, and a first byte in it.
type Place = (usize, usize);

#[derive(Default)]
pub struct Recency {
    /// The buffers that the cache holds, with their sizes. The latest is first.
    cached: VecDeque<(Place, usize)>,
    seen: BTreeSet<Place>,
}

impl Recency {
    /// Takes note of a call's buffers, and gives a bit for each that would fit in `cache_bytes` and is not there.
    pub fn use_all(&mut self, views: impl Iterator<Item = View>, cache_bytes: usize) -> u64 {
        let mut uncached = 0;
        for (index, view) in views.enumerate().filter(|(_, view)| view.bytes >= LEAST_BYTES) {
            // The host may have just written a new buffer, but not all of an allocation that is larger than the cache.
            let place = (view.whole.allocation, view.offset());
            let was_pushed_out = !self.seen.insert(place) || view.whole.bytes > cache_bytes;
            let cached =
                self.cached.iter().position(|(known, _)| *known == place).and_then(|at| self.cached.remove(at));
            if cached.is_none() && was_pushed_out && view.bytes < cache_bytes && index < 64 {
                uncached |= 1 << index;
            }
            self.cached.push_front((place, view.bytes));
        }
        let mut total = 0;
        self.cached.retain(|(_, bytes)| {
            total += bytes;
            total <= cache_bytes
        });
        if self.seen.len() > MOST_SEEN {
            self.seen.clear();
        }
        uncached
    }
}

#[test]
fn weights_that_pass_through_the_cache_are_uncached_and_what_every_call_uses_is_not() {
    use crate::backend::{Handle, KernelAccess, Whole};
    const MIB: usize = 1 << 20;
    let part = |allocation, whole: usize, start: usize, bytes: usize| {
        let whole =
            Whole { handle: Handle::default(), bytes: whole * MIB, allocation, offset: 0, access: KernelAccess::Any };
        View { owner: 0, whole, start: start * MIB, bytes: bytes * MIB }
    };
    let passes = |layers: Vec<View>| {
        let (mut recency, state) = (Recency::default(), part(0, 1, 0, 1));
        [(); 2].map(|()| Vec::from_iter(layers.iter().map(|it| recency.use_all([state, *it].into_iter(), 8 * MIB))))
    };
    assert_eq!(passes((0..3).map(|layer| part(1, 12, 4 * layer, 4)).collect()), [[2; 3]; 2], "in one buffer");
    assert_eq!(passes((1..4).map(|layer| part(layer, 4, 0, 4)).collect()), [[0; 3], [2; 3]], "each in its own");
    assert_eq!(passes((1..4).map(|layer| part(layer, 2, 0, 2)).collect()), [[0; 3]; 2], "all fit");
    assert_eq!(passes(vec![part(1, 9, 0, 9)]), [[0], [1]], "one that never fits pushes the other out");
}
