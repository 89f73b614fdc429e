//! Makes a rule for a range of sizes from times at some of them: a few configurations, each with its regions.
//!
//! *Sizes* are one number for each of the range's axes. Nothing here measures: the tuner does that.
//!
//! This module serves `tune-project`, which pins this crate's exact version. It may change in any release.

mod exceptions;
mod gaps;
mod rule;
mod shortlist;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use exceptions::{Miss, misses, with_exceptions};
pub(crate) use gaps::sizes_to_add;
pub use rule::Region;
pub(crate) use rule::{Leaf, Rule, cost_of_region, fit};
pub(crate) use shortlist::{choose_shortlist, overlooked};
pub(crate) use table::{Time, TimesAtSize, distance};

use crate::problem::Case;
use std::ops::RangeInclusive;
use tune_core::tuning::Config;

/// The version of the way in which rules are made. A search that has finished is another one when this goes up, so that
/// its rule may give way to a better one.
pub const FITTING: u32 = 2;

/// The cases of one range, which only the problem knows.
pub trait Sizes: Sync {
    /// The least and greatest size on each axis.
    fn bounds(&self) -> Vec<RangeInclusive<i64>>;

    /// The case at these sizes or near them, if there is one.
    fn near(&self, sizes: &[i64]) -> Option<Case>;

    /// One of a sequence of sizes that are spread over the range as calls are; `None` if it has no case there.
    fn typical(&self, number: u32) -> Option<Vec<i64>>;

    /// The sizes of one of its cases.
    fn of(&self, case: &Case) -> Vec<i64>;

    /// The cases at the edges of a region that a configuration allows, as probes.
    fn edges(&self, region: &[RangeInclusive<i64>], config: &Config) -> Vec<Case>;
}
