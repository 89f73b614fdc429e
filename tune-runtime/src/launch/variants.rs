//! Keeps the programs of a function whose `define`s name arguments. Such a function has a program for each *variant*:
//! each list of values that calls give those `define`s.

use super::embedded::Origin;
use crate::Result;
use crate::backend::Program;
use std::collections::VecDeque;

/// The programs that a target keeps on a queue, besides the one that each candidate used last.
const MOST_SHELVED: usize = 32;

/// One variant of a configuration, compiled.
pub struct Compiled {
    pub variant: Vec<i64>,
    pub program: Result<Box<dyn Program>>,
    pub origin: Origin,
    /// Whether a CUDA graph has captured a launch of it. It then lives as long as its queue.
    pub is_in_graph: bool,
}

/// The programs that made way for another variant, each with its candidate's position. The last used is first.
#[derive(Default)]
pub struct Shelf(VecDeque<(usize, Compiled)>);

impl Shelf {
    /// Exchanges a candidate's `current` program for that of `variant`, if it is here. It allocates nothing.
    pub fn exchange(&mut self, candidate: usize, current: &mut Compiled, variant: &[i64]) -> bool {
        let found = self.0.iter().position(|(owner, kept)| *owner == candidate && kept.variant == variant);
        let Some((_, wanted)) = found.and_then(|at| self.0.remove(at)) else { return false };
        self.0.push_front((candidate, std::mem::replace(current, wanted)));
        true
    }

    /// Keeps a program, and if there is no room drops the one that was used longest ago.
    pub fn put(&mut self, candidate: usize, compiled: Compiled) {
        self.0.push_front((candidate, compiled));
        let mut shelved = 0;
        self.0.retain(|(_, kept)| {
            shelved += usize::from(!kept.is_in_graph);
            kept.is_in_graph || shelved <= MOST_SHELVED
        });
    }
}

#[test]
fn the_program_that_was_used_longest_ago_is_dropped() {
    let compiled = |value: usize| Compiled {
        variant: vec![value as i64],
        program: Err(crate::Error::new(crate::ErrorKind::Compile, "")),
        origin: Origin::default(),
        is_in_graph: false,
    };
    let (mut shelf, mut current) = (Shelf::default(), compiled(100));
    (0..MOST_SHELVED).for_each(|value| shelf.put(7, compiled(value)));
    assert!(!shelf.exchange(8, &mut current, &[0]), "another candidate's program is of no use");
    assert!(shelf.exchange(7, &mut current, &[0]) && current.variant == [0]);
    shelf.put(7, compiled(200));
    assert_eq!(
        [1, 2, 0, 100, 200].map(|value| shelf.exchange(7, &mut current, &[value])),
        [false, true, true, true, true]
    );
    assert_eq!(shelf.0.len(), MOST_SHELVED);
}
