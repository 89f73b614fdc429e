//! Chooses which configurations to measure.
//!
//! ```
//! use std::sync::Arc;
//! use tune_engine::search::Search;
//! use tune_engine::space::{Dimension, Space};
//!
//! let sizes: Vec<f64> = (1..=64).map(f64::from).collect();
//! let space = Space::builder().dimension(Dimension::numbers("TILE", sizes.clone())).build()?;
//! let mut search = Search::new(Arc::new(space), &"auto".parse()?, 0, Some(20));
//! for _ in 0..20 {
//!     let Some(point) = search.ask() else { break };
//!     let tile = sizes[point.indices()[0] as usize];
//!     search.tell(&point, Some(tile + 400.0 / tile));
//! }
//! assert!(search.history().best().is_some_and(|(_, time)| time < 41.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annealing;
mod auto;
mod cost;
mod full;
mod history;
mod linear;
mod model;
mod moves;
mod neural;
mod noise;
mod predicting;
mod pso;
mod random;
pub(crate) mod shard;
mod strategy;
mod subspace;
mod vectors;

use std::sync::Arc;

use fastrand::Rng;
use tune_core::tuning::Method;

pub use history::History;
pub use noise::Noise;
pub use strategy::Strategy;
pub use tune_core::tuning::{StrategyError, StrategySpec};

use crate::space::{Cursor, Point, Space};
use predicting::Predicting;

/// Unusable proposals to hear from a strategy before choosing for it.
const PATIENCE: usize = 64;

/// A running search, which proposes each valid point at most once.
pub struct Search {
    strategy: Box<dyn Strategy>,
    history: History,
    rng: Rng,
    sweep: Cursor,
}

impl Search {
    /// Searches with a built-in strategy. The same seed and the same calls give the same proposals.
    ///
    /// `planned_evals` is how many results the caller expects in all, if it knows. It paces the strategy and is
    /// not a limit.
    pub fn new(space: Arc<Space>, spec: &StrategySpec, seed: u64, planned_evals: Option<usize>) -> Self {
        let rng = Rng::with_seed(seed).fork();
        let strategy: Box<dyn Strategy> = match spec.method() {
            Method::Full => Box::new(full::Full::default()),
            Method::Random => Box::new(random::Random(rng)),
            Method::Annealing => Box::new(annealing::Annealing::new(&space, spec, rng)),
            Method::Pso => Box::new(pso::Swarm::new(&space, spec, rng)),
            Method::Linear => Box::new(Predicting::new(&space, spec, rng, linear::Linear::default())),
            Method::Neural => Box::new(Predicting::new(&space, spec, rng, neural::Neural::new(spec))),
            _ => Box::new(auto::Auto::new(&space, rng)),
        };
        Self::with_strategy(space, strategy, seed, planned_evals)
    }

    /// Searches with a strategy of your own. `seed` draws the points used when it proposes none.
    pub fn with_strategy(
        space: Arc<Space>,
        strategy: Box<dyn Strategy>,
        seed: u64,
        planned_evals: Option<usize>,
    ) -> Self {
        Self {
            strategy,
            history: History::new(space, planned_evals),
            rng: Rng::with_seed(seed),
            sweep: Cursor::default(),
        }
    }

    /// Proposes only the points of one shard.
    pub(crate) fn keep_to(&mut self, shard: shard::Shard) {
        self.history.shard = Some(shard);
    }

    /// Says that measuring a point costs its own time and this much more, in the same unit. `auto` then prefers the
    /// cheaper of two points that promise as much.
    pub(crate) fn weigh_costs(&mut self, overhead: f64) {
        self.history.overhead = Some(overhead);
    }

    /// A valid point that has been neither asked for nor told, or `None` when none is left.
    ///
    /// Ask several times before telling to get a batch.
    pub fn ask(&mut self) -> Option<Point> {
        if self.history.is_exhausted() {
            return None;
        }
        let history = &self.history;
        let mut proposals = std::iter::from_fn(|| self.strategy.ask(history)).take(PATIENCE);
        let point = proposals
            .find(|point| !history.is_taken(point) && history.space().contains(point))
            .or_else(|| history.draw_untaken(&mut self.rng))
            .or_else(|| history.next_untaken(&mut self.sweep))?;
        self.history.reserve(point.clone());
        Some(point)
    }

    /// Records a time in any unit, or `None` for a failure. The point need not have been asked for.
    ///
    /// A second result for a point is ignored, as is a point outside the space.
    pub fn tell(&mut self, point: &Point, time: Option<f64>) {
        let time = usable(time);
        if self.history.record(point, time) {
            self.strategy.tell(&self.history, point, time);
        }
    }

    /// Offers the results of one other source: a device, a workload or a stale entry. Call it once for each.
    pub fn warm(&mut self, results: &[(Point, Option<f64>)]) {
        let in_range = results.iter().filter(|(point, _)| self.history.space().in_range(point.indices()));
        let results: Vec<_> = in_range.map(|(point, time)| (point.clone(), usable(*time))).collect();
        if !results.is_empty() {
            self.strategy.warm(&self.history, &results);
        }
    }

    /// What the strategy has to report, such as the validation error of `linear` and `neural`.
    pub fn note(&self) -> Option<String> {
        self.strategy.note()
    }

    /// What has been asked and told so far.
    pub fn history(&self) -> &History {
        &self.history
    }
}

/// Models take logarithms, so a time of zero, which a coarse clock can give, becomes a tiny one.
fn usable(time: Option<f64>) -> Option<f64> {
    time.filter(|time| time.is_finite() && *time >= 0.0).map(|time| time.max(1e-30))
}
