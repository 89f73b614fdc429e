//! The times of some configurations at some sizes.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// What is known of one configuration at one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    /// It is right there, and takes this many nanoseconds.
    Measured(f64),
    /// It was too slow nearby to be worth running, and would take about this many.
    Foreseen(f64),
    /// It cannot be launched there.
    Invalid,
}

impl Time {
    /// The nanoseconds, measured or not.
    pub fn nanos(self) -> Option<f64> {
        match self {
            Self::Measured(nanos) | Self::Foreseen(nanos) => Some(nanos),
            Self::Invalid => None,
        }
    }

    pub fn measured(self) -> Option<f64> {
        if let Self::Measured(nanos) = self { Some(nanos) } else { None }
    }

    /// What it would be on a machine that takes `factor` times as long.
    pub fn scaled(self, factor: f64) -> Self {
        match self {
            Self::Measured(nanos) => Self::Measured(nanos * factor),
            Self::Foreseen(nanos) => Self::Foreseen(nanos * factor),
            Self::Invalid => Self::Invalid,
        }
    }
}

/// Each configuration's time at one size.
#[derive(Clone, Debug)]
pub struct TimesAtSize {
    pub sizes: Vec<i64>,
    pub times: Vec<Time>,
}

impl TimesAtSize {
    pub fn best(&self) -> Option<f64> {
        self.times.iter().filter_map(|time| time.nanos()).reduce(f64::min)
    }

    /// A configuration's time over the best.
    pub fn slowdown(&self, config: usize) -> Option<f64> {
        Some(self.times[config].nanos()? / self.best()?)
    }

    /// For each configuration, the logarithm of its time over the best.
    pub fn regrets(&self) -> Vec<Option<f64>> {
        let best = self.best();
        self.times.iter().map(|time| Some((time.nanos()? / best?).ln())).collect()
    }
}

/// What it costs to have no valid configuration at a size: more than any slow one does.
pub const UNCOVERED: f64 = 50.0;

/// What a regret costs. One size at twice the best is worse than ten at 7% over it.
pub fn loss(regret: f64) -> f64 {
    let regret = regret.min(4.0);
    regret + 2.0 * regret * regret
}

/// How many times the best is far from it. A range's ends are sizes that its author named, so they are held closer.
pub fn far_ratio(is_at_corner: bool) -> f64 {
    if is_at_corner { 1.15 } else { 1.25 }
}

/// The rows with a time that are nearest to the corners of a range.
pub fn corners(rows: &[TimesAtSize], bounds: &[RangeInclusive<i64>]) -> BTreeSet<usize> {
    let timed = Vec::from_iter((0..rows.len()).filter(|at| rows[*at].best().is_some()));
    let nearest = |bits: usize| {
        let end = |(axis, bounds): (usize, &RangeInclusive<i64>)| [*bounds.start(), *bounds.end()][bits >> axis & 1];
        let corner: Vec<i64> = bounds.iter().enumerate().map(end).collect();
        let distances = timed.iter().map(|&at| (at, distance(&rows[at].sizes, &corner)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    };
    (0..1 << bounds.len()).filter_map(nearest).collect()
}

/// Whether a size may owe its times to having no remainder. Such sizes say little of those between them.
pub fn is_round(size: i64) -> bool {
    size % 4 == 0
}

/// How far apart two sizes are, in their logarithms.
pub fn distance(a: &[i64], b: &[i64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (*a.max(&1) as f64 / *b.max(&1) as f64).ln().powi(2)).sum::<f64>().sqrt()
}
