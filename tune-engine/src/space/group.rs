//! Dimensions tied together by constraints, in the order that lets those constraints prune soonest.

use std::sync::Arc;

/// Takes one index for each dimension of the space.
pub(super) type Test = Arc<dyn Fn(&[u32]) -> bool + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Constraint {
    pub label: String,
    pub uses: Vec<usize>,
    pub test: Test,
}

/// One dimension's turn in a depth-first search.
pub(super) struct Level {
    pub dimension: usize,
    pub size: u32,
    /// The constraints that can be decided once this dimension has a value.
    pub checks: Vec<usize>,
}

pub(super) struct Group {
    pub levels: Vec<Level>,
    pub constraints: Vec<Constraint>,
    /// The number of dimensions in the whole space.
    pub width: usize,
}

impl Group {
    pub fn new(mut unplaced: Vec<usize>, sizes: &[u32], constraints: Vec<Constraint>) -> Self {
        let mut open: Vec<usize> = (0..constraints.len()).collect();
        let mut waiting = vec![true; sizes.len()];
        let mut levels = Vec::new();
        while let Some(&any) = unplaced.first() {
            let missing = |c: usize| constraints[c].uses.iter().copied().filter(|&d| waiting[d]);
            let cost = |c: usize| missing(c).map(|d| f64::from(sizes[d])).product::<f64>();
            let cheapest = open.iter().copied().min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
            let dimension = cheapest.and_then(|c| missing(c).next()).unwrap_or(any);
            unplaced.retain(|&d| d != dimension);
            waiting[dimension] = false;
            let checks = open.extract_if(.., |&mut c| constraints[c].uses.iter().all(|&d| !waiting[d])).collect();
            levels.push(Level { dimension, size: sizes[dimension], checks });
        }
        Self { levels, constraints, width: sizes.len() }
    }

    pub fn combinations(&self) -> f64 {
        self.levels.iter().map(|level| f64::from(level.size)).product()
    }

    pub fn allows(&self, indices: &[u32]) -> bool {
        self.constraints.iter().all(|constraint| (constraint.test)(indices))
    }

    /// Whether the constraints decided at `level` pass.
    pub fn passes(&self, level: &Level, indices: &[u32]) -> bool {
        level.checks.is_empty() || level.checks.iter().all(|&c| (self.constraints[c].test)(indices))
    }

    /// Copies this group's dimensions, and leaves the others alone.
    pub fn copy(&self, from: &[u32], to: &mut [u32]) {
        for level in &self.levels {
            to[level.dimension] = from[level.dimension];
        }
    }
}

impl Level {
    pub fn distance(&self, index: u32, target: &[u32]) -> f64 {
        let share = f64::from(index.abs_diff(target[self.dimension])) / f64::from(self.size);
        share * share
    }
}
