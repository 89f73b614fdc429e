//! A space as the product of its independent groups of dimensions.

use super::dimension::{Dimension, Point};
use super::group::Test;
use super::members::{Cursor, Members, SolvedGroup};
use fastrand::Rng;
use std::fmt;

/// The valid combinations of some parameters' values. Never empty.
pub struct Space {
    pub(super) dimensions: Vec<Dimension>,
    /// For each dimension, the tests that must all pass for it to matter.
    pub(super) conditions: Vec<Vec<Test>>,
    /// No constraint spans two groups, so the space is their product.
    pub(super) groups: Vec<SolvedGroup>,
}

impl Space {
    /// The dimensions, in the order they were added.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// Whether `point` has one index in range per dimension and passes every constraint.
    pub fn contains(&self, point: &Point) -> bool {
        self.in_range(point.indices()) && self.allows(point.indices())
    }

    /// The number of valid points, or `None` where they are too many to count quickly.
    pub fn count(&self) -> Option<u64> {
        self.groups.iter().try_fold(1u64, |total, SolvedGroup { members, .. }| match members {
            Members::Listed(diagram) => total.checked_mul(diagram.count()),
            Members::Unlisted(_) => None,
        })
    }

    /// Every valid point, once, in a fixed order.
    ///
    /// Where [`count`](Self::count) is `None`, this ends early at a gap of millions of invalid combinations.
    pub fn points(&self) -> impl Iterator<Item = Point> + '_ {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || self.next_point(&mut cursor))
    }

    /// The point after the last one that `cursor` gave.
    pub(crate) fn next_point(&self, cursor: &mut Cursor) -> Option<Point> {
        cursor.next(&self.groups, self.dimensions.len())
    }

    /// The valid point drawn by `seed`. The draw is uniform where the space is counted.
    pub fn sample(&self, seed: u64) -> Point {
        self.draw(&mut Rng::with_seed(seed))
    }

    /// The valid point whose indices are nearest to `target`, each measured as a share of its dimension.
    ///
    /// Exact where the space is counted. Missing indices are taken as 0.
    pub fn nearest(&self, target: &[u32]) -> Point {
        let wanted = self.dimensions.iter().enumerate();
        let target: Vec<u32> = wanted.map(|(d, of)| target.get(d).map_or(0, |&at| at.min(of.count() - 1))).collect();
        let mut indices = target.clone();
        for SolvedGroup { group, members } in self.groups.iter().filter(|solved| !solved.group.allows(&target)) {
            match members {
                Members::Listed(diagram) => diagram.write_nearest(group, &target, &mut indices),
                Members::Unlisted(known) => known.write_nearest(group, &target, &mut indices),
            }
        }
        indices.into()
    }

    /// Whether `dimension` matters at `point`, or is pinned by [`only_if`](super::SpaceBuilder::only_if).
    pub fn is_active(&self, point: &Point, dimension: usize) -> bool {
        let at = point.indices();
        self.in_range(at) && self.conditions.get(dimension).is_some_and(|tests| tests.iter().all(|test| test(at)))
    }

    /// Sets each dimension that does not matter to its first value.
    pub(crate) fn pin(&self, indices: &mut [u32]) {
        for (dimension, tests) in self.conditions.iter().enumerate() {
            if !tests.is_empty() && !tests.iter().all(|test| test(indices)) {
                indices[dimension] = 0;
            }
        }
    }

    pub(crate) fn in_range(&self, indices: &[u32]) -> bool {
        indices.len() == self.dimensions.len() && indices.iter().zip(&self.dimensions).all(|(&at, of)| at < of.count())
    }

    pub(crate) fn allows(&self, indices: &[u32]) -> bool {
        self.groups.iter().all(|SolvedGroup { group, members }| match members {
            Members::Listed(diagram) => diagram.contains(group, indices),
            Members::Unlisted(_) => group.allows(indices),
        })
    }

    pub(crate) fn draw(&self, rng: &mut Rng) -> Point {
        let mut indices = vec![0; self.dimensions.len()];
        for SolvedGroup { group, members } in &self.groups {
            match members {
                Members::Listed(diagram) => diagram.write_nth(group, rng.u64(..diagram.count()), &mut indices),
                Members::Unlisted(known) => known.write_random(group, rng, &mut indices),
            }
        }
        indices.into()
    }
}

impl fmt::Debug for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Space").field("dimensions", &self.dimensions).field("count", &self.count()).finish()
    }
}
