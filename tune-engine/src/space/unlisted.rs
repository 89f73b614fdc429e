//! Finds valid combinations in a group too large to count.
//!
//! A random descent suffices unless they are rare. Then a random walk sets out from members found beforehand.

use fastrand::Rng;

use super::error::SpaceError;
use super::group::{Group, Level};

/// Rejected values in one descent before it is abandoned.
const DESCENT_MISSES: u32 = 100;
const WALK_STEPS: u32 = 100;
/// Rounds spent looking for the first members, and how many are enough.
const ROUNDS: u32 = 1000;
const ENOUGH: usize = 64;

/// Some valid combinations; at least one.
pub(super) struct FoundMembers(Vec<Vec<u32>>);

impl FoundMembers {
    pub fn find(group: &Group) -> Result<Self, SpaceError> {
        let mut rng = Rng::with_seed(0);
        let mut indices = vec![0; group.width];
        let mut members = Vec::new();
        let mut rejections = vec![0u32; group.constraints.len()];
        for _ in 0..ROUNDS {
            if descend(group, &mut rng, &mut indices)
                || (0..DESCENT_MISSES / 4).any(|_| along_diagonal(group, &mut rng, &mut indices))
            {
                members.push(indices.clone());
            } else if let Some(c) = group.constraints.iter().position(|constraint| !(constraint.test)(&indices)) {
                rejections[c] += 1;
            }
            if members.len() == ENOUGH {
                break;
            }
        }
        if members.is_empty() && advance(group, true, 100_000, &mut indices) {
            members.push(indices);
        }
        if members.is_empty() {
            let worst = rejections.iter().zip(&group.constraints).max_by_key(|(count, _)| **count);
            return Err(SpaceError::NoneFound { constraint: worst.map(|(_, c)| c.label.clone()).unwrap_or_default() });
        }
        Ok(Self(members))
    }

    pub fn write_random(&self, group: &Group, rng: &mut Rng, indices: &mut [u32]) {
        if descend(group, rng, indices) {
            return;
        }
        group.copy(&self.0[rng.usize(..self.0.len())], indices);
        for _ in 0..WALK_STEPS {
            let [a, b] = [(); 2].map(|()| &group.levels[rng.usize(..group.levels.len())]);
            let before = (indices[a.dimension], indices[b.dimension]);
            indices[a.dimension] = rng.u32(..a.size);
            if rng.bool() {
                // The opposite change elsewhere keeps a sum, or a product of powers, as it was.
                indices[b.dimension] = (before.1 + before.0).saturating_sub(indices[a.dimension]).min(b.size - 1);
            }
            if !group.allows(indices) {
                (indices[a.dimension], indices[b.dimension]) = before;
            }
        }
    }

    /// Takes the nearest known member, then moves one dimension at a time towards `target`.
    pub fn write_nearest(&self, group: &Group, target: &[u32], indices: &mut [u32]) {
        let distance = |at: &[u32]| group.levels.iter().map(|l| l.distance(at[l.dimension], target)).sum::<f64>();
        if let Some(member) = self.0.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            group.copy(member, indices);
        }
        for &Level { dimension, .. } in &group.levels {
            let (start, mut tried) = (indices[dimension], target[dimension]);
            indices[dimension] = tried;
            while tried != start && !group.allows(indices) {
                tried = if tried < start { (tried + start).div_ceil(2) } else { (tried + start) / 2 };
                indices[dimension] = tried;
            }
        }
    }
}

/// Draws each level in turn, again until its constraints pass, and starts over at a dead end.
fn descend(group: &Group, rng: &mut Rng, indices: &mut [u32]) -> bool {
    let (mut depth, mut misses) = (0, 0);
    for _ in 0..DESCENT_MISSES {
        while let Some(level) = group.levels.get(depth) {
            indices[level.dimension] = rng.u32(..level.size);
            if !group.passes(level, indices) {
                break;
            }
            (depth, misses) = (depth + 1, 0);
        }
        let Some(level) = group.levels.get(depth) else { return true };
        misses += 1;
        if misses > level.size.min(DESCENT_MISSES / 4) {
            (depth, misses) = (0, 0);
        }
    }
    false
}

/// Tries a point with every dimension about equally far along its list. Limits on a product or a sum leave their
/// few valid points there, where a uniform draw never looks.
fn along_diagonal(group: &Group, rng: &mut Rng, indices: &mut [u32]) -> bool {
    let (centre, spread) = (rng.f64() * 1.2 - 0.1, rng.f64() * rng.f64());
    for level in &group.levels {
        let share = centre + spread * (rng.f64() - 0.5);
        indices[level.dimension] = ((share * f64::from(level.size)) as u32).min(level.size - 1);
    }
    group.allows(indices)
}

/// Moves to the first valid combination, or the next, in depth-first order. False if `steps` find none.
pub(super) fn advance(group: &Group, first: bool, steps: u32, indices: &mut [u32]) -> bool {
    let last = group.levels.len() - 1;
    let mut depth = if first { 0 } else { last };
    let mut index = if first { 0 } else { indices[group.levels[last].dimension] + 1 };
    for _ in 0..steps {
        let level = &group.levels[depth];
        if index == level.size {
            let Some(up) = depth.checked_sub(1) else { return false };
            (depth, index) = (up, indices[group.levels[up].dimension] + 1);
            continue;
        }
        indices[level.dimension] = index;
        match group.passes(level, indices) {
            true if depth == last => return true,
            true => (depth, index) = (depth + 1, 0),
            false => index += 1,
        }
    }
    false
}
