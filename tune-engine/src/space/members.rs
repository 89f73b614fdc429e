//! A group with its valid combinations, listed if that was affordable, and the walk through those of all groups.

use super::diagram::Diagram;
use super::dimension::Point;
use super::group::Group;
use super::unlisted::{self, FoundMembers};

pub(super) struct SolvedGroup {
    pub group: Group,
    pub members: Members,
}

/// What is known of a group's valid combinations.
pub(super) enum Members {
    Listed(Diagram),
    Unlisted(FoundMembers),
}

/// The longest run of invalid combinations to cross in an uncounted group: seconds in a build script.
const LONGEST_GAP: u32 = 2_000_000;

/// A position in a space's points that does not borrow the space. It steps like an odometer whose wheels are the groups.
#[derive(Default)]
pub(crate) struct Cursor {
    indices: Vec<u32>,
    ranks: Vec<u64>,
    started: bool,
    finished: bool,
}

impl Cursor {
    /// `width` is the number of dimensions.
    pub(super) fn next(&mut self, groups: &[SolvedGroup], width: usize) -> Option<Point> {
        self.finished = self.finished || !if self.started { self.step(groups) } else { self.start(groups, width) };
        (!self.finished).then(|| self.indices.as_slice().into())
    }

    fn start(&mut self, groups: &[SolvedGroup], width: usize) -> bool {
        self.started = true;
        self.indices = vec![0; width];
        self.ranks = vec![0; groups.len()];
        groups.iter().all(|group| turn(group, 0, &mut self.indices))
    }

    fn step(&mut self, groups: &[SolvedGroup]) -> bool {
        for (group, rank) in groups.iter().zip(&mut self.ranks) {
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
fn turn(SolvedGroup { group, members }: &SolvedGroup, rank: u64, indices: &mut [u32]) -> bool {
    match members {
        Members::Listed(diagram) if rank < diagram.count() => {
            diagram.write_nth(group, rank, indices);
            true
        }
        Members::Listed(_) => false,
        Members::Unlisted(_) => unlisted::advance(group, rank == 0, LONGEST_GAP, indices),
    }
}
