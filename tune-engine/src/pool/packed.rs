//! Which packed inputs a worker holds. It keeps some besides those in use, since a race goes back and forth between
//! configurations, and packing may take far longer than a launch.

use std::collections::{BTreeMap, VecDeque};

/// The most bytes that a worker keeps of packings that no case has in use.
const MOST_SPARE_BYTES: usize = 256 << 20;
/// The most of those that it keeps, however small. Each has its guard zones.
const MOST_SPARE: usize = 64;

/// The inputs of one case, as one packing has them.
#[derive(Debug, PartialEq)]
pub struct Packed {
    pub case: usize,
    pub key: String,
    pub bytes: usize,
}

#[derive(Default)]
pub struct HeldPackings {
    /// Most recently used first.
    held: VecDeque<Packed>,
    /// The key that each case has in use, unless it has its plain inputs.
    in_use: BTreeMap<usize, String>,
}

impl HeldPackings {
    pub fn is_in_use(&self, case: usize, key: &str) -> bool {
        self.in_use.get(&case).map_or("", String::as_str) == key
    }

    /// The empty key is that of the plain inputs, which are always held.
    pub fn has(&self, case: usize, key: &str) -> bool {
        key.is_empty() || self.position(case, key).is_some()
    }

    fn position(&self, case: usize, key: &str) -> Option<usize> {
        self.held.iter().position(|packed| packed.case == case && packed.key == key)
    }

    pub fn add(&mut self, packed: Packed) {
        self.held.push_front(packed);
    }

    /// Notes that a case now uses this key, and takes out what there is then no room for.
    pub fn start_using(&mut self, case: usize, key: &str) -> Vec<Packed> {
        if let Some(packed) = self.position(case, key).and_then(|at| self.held.remove(at)) {
            self.held.push_front(packed);
        }
        self.in_use.insert(case, key.into());
        let (mut count, mut bytes, mut dropped) = (0, 0, Vec::new());
        for packed in std::mem::take(&mut self.held) {
            if !self.is_in_use(packed.case, &packed.key) {
                if count == MOST_SPARE || packed.bytes > MOST_SPARE_BYTES - bytes {
                    dropped.push(packed);
                    continue;
                }
                (count, bytes) = (count + 1, bytes + packed.bytes);
            }
            self.held.push_back(packed);
        }
        dropped
    }

    pub fn forget(&mut self, case: usize) {
        self.held.retain(|packed| packed.case != case);
        self.in_use.remove(&case);
    }
}

#[test]
fn what_was_used_longest_ago_is_dropped_and_never_what_is_in_use() {
    let mut packings = HeldPackings::default();
    let mut switch = |case, key: &str, bytes| {
        if !packings.has(case, key) {
            packings.add(Packed { case, key: key.into(), bytes });
        }
        Vec::from_iter(packings.start_using(case, key).into_iter().map(|packed| packed.key))
    };
    let half = MOST_SPARE_BYTES / 2;
    for (case, key, bytes) in [(1, "huge", 4 * half), (0, "a", half), (0, "b", half), (0, "c", half), (0, "a", half)] {
        assert!(switch(case, key, bytes).is_empty());
    }
    assert_eq!(switch(0, "d", half), ["b"]);
    assert_eq!(switch(1, "", 0), ["huge"]);
}
