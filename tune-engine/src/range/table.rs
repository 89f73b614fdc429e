//! The times of some configurations at some sizes.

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

/// How far apart two sizes are, in their logarithms.
pub fn distance(a: &[i64], b: &[i64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (*a.max(&1) as f64 / *b.max(&1) as f64).ln().powi(2)).sum::<f64>().sqrt()
}
