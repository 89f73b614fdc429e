//! Steps through a space like an odometer whose wheels are its groups.

use super::group::{Group, Members};
use super::{Point, Space, unlisted};

/// The longest run of invalid combinations to cross in an uncounted group: seconds in a build script.
const LONGEST_GAP: u32 = 2_000_000;

/// A position in [`Space::points`] that does not borrow the space.
#[derive(Default)]
pub(crate) struct Cursor {
    indices: Vec<u32>,
    ranks: Vec<u64>,
    started: bool,
    finished: bool,
}

impl Cursor {
    pub(crate) fn next(&mut self, space: &Space) -> Option<Point> {
        self.finished = self.finished || !if self.started { self.step(space) } else { self.start(space) };
        (!self.finished).then(|| self.indices.as_slice().into())
    }

    fn start(&mut self, space: &Space) -> bool {
        self.started = true;
        self.indices = vec![0; space.dimensions.len()];
        self.ranks = vec![0; space.groups.len()];
        space.groups.iter().all(|group| turn(group, 0, &mut self.indices))
    }

    fn step(&mut self, space: &Space) -> bool {
        for (group, rank) in space.groups.iter().zip(&mut self.ranks) {
            *rank += 1;
            if turn(group, *rank, &mut self.indices) {
                return true;
            }
            *rank = 0;
            turn(group, 0, &mut self.indices);
        }
        false
    }
}

/// Sets a group to member `rank`, which is 0 or follows the one in `indices`. False past the last.
fn turn((group, members): &(Group, Members), rank: u64, indices: &mut [u32]) -> bool {
    match members {
        Members::Listed(diagram) if rank < diagram.count() => {
            diagram.write_nth(group, rank, indices);
            true
        }
        Members::Listed(_) => false,
        Members::Unlisted(_) => unlisted::advance(group, rank == 0, LONGEST_GAP, indices),
    }
}
