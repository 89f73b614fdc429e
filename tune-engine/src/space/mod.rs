//! The set of valid configurations: counted, sampled and walked without being listed.
//!
//! ```
//! use tune_engine::space::{Dimension, Point, Space};
//!
//! let space = Space::builder()
//!     .dimension(Dimension::numbers("GROUP", vec![32.0, 64.0, 128.0]))
//!     .dimension(Dimension::numbers("PER_ITEM", vec![1.0, 2.0, 4.0]))
//!     .constraint("GROUP * PER_ITEM <= 128", &[0, 1], |at| (32 << at[0]) * (1 << at[1]) <= 128)
//!     .build()?;
//! assert_eq!(space.count(), Some(6));
//! assert!(!space.contains(&Point::from(vec![2, 1])));
//! # Ok::<(), tune_engine::space::SpaceError>(())
//! ```

mod builder;
mod diagram;
mod dimension;
mod error;
mod group;
mod points;
mod unlisted;

use std::fmt;
use std::sync::Arc;

use fastrand::Rng;

pub use builder::SpaceBuilder;
pub use dimension::{Dimension, Point};
pub use error::SpaceError;
pub(crate) use points::Cursor;

use group::{Group, Members};

pub(crate) type Test = Arc<dyn Fn(&[u32]) -> bool + Send + Sync>;

/// The valid combinations of some parameters' values. Never empty.
pub struct Space {
    dimensions: Vec<Dimension>,
    /// For each dimension, the tests that must all pass for it to matter.
    conditions: Vec<Vec<Test>>,
    /// No constraint spans two groups, so the space is their product.
    groups: Vec<(Group, Members)>,
}

impl Space {
    /// Starts describing a space.
    pub fn builder() -> SpaceBuilder {
        SpaceBuilder::default()
    }

    /// The space of exactly these points, such as those of a recorded run.
    ///
    /// # Errors
    /// If a dimension is malformed or no point lies within the dimensions.
    pub fn from_points(
        dimensions: Vec<Dimension>,
        points: impl IntoIterator<Item = Point>,
    ) -> Result<Self, SpaceError> {
        let all: Vec<usize> = (0..dimensions.len()).collect();
        let mut points: Vec<Point> = points.into_iter().filter(|point| point.0.len() == all.len()).collect();
        points.sort();
        let points = Arc::new(points);
        let mut builder = dimensions.into_iter().fold(Self::builder(), SpaceBuilder::dimension);
        // A test per prefix keeps the work proportional to the points, however sparse they are.
        for length in 0..=all.len() {
            let points = points.clone();
            let listed =
                move |at: &[u32]| points.binary_search_by(|point| point.0[..length].cmp(&at[..length])).is_ok();
            builder = builder.constraint("the list of points", &all[..length], listed);
        }
        builder.effort(u64::MAX).build()
    }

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
        self.groups.iter().try_fold(1u64, |total, (_, members)| match members {
            Members::Listed(diagram) => total.checked_mul(diagram.count()),
            Members::Unlisted(_) => None,
        })
    }

    /// Every valid point, once, in a fixed order.
    ///
    /// Where [`count`](Self::count) is `None`, this ends early at a gap of millions of invalid combinations.
    pub fn points(&self) -> impl Iterator<Item = Point> + '_ {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || cursor.next(self))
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
        for (group, members) in self.groups.iter().filter(|(group, _)| !group.allows(&target)) {
            match members {
                Members::Listed(diagram) => diagram.write_nearest(group, &target, &mut indices),
                Members::Unlisted(known) => known.write_nearest(group, &target, &mut indices),
            }
        }
        indices.into()
    }

    /// Whether `dimension` matters at `point`, or is pinned by [`SpaceBuilder::only_if`].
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
        self.groups.iter().all(|(group, members)| match members {
            Members::Listed(diagram) => diagram.contains(group, indices),
            Members::Unlisted(_) => group.allows(indices),
        })
    }

    pub(crate) fn draw(&self, rng: &mut Rng) -> Point {
        let mut indices = vec![0; self.dimensions.len()];
        for (group, members) in &self.groups {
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
