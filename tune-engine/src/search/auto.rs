//! `auto`: Bayesian optimisation. A Gaussian process models the time, and the candidate with the greatest expected
//! improvement is measured next.

use fastrand::Rng;

use super::model::{Features, Kernel, Process, Transfer, samples, thin};
use super::moves::Moves;
use super::{History, Strategy, candidates};
use crate::space::{Cursor, Point, Space};

/// The results modelled, and those that length scales are learned from. These bound the cost of a proposal.
const MAX_MODELLED: usize = 200;
const MAX_LEARNED: usize = 80;
/// Runners-up carried to the next proposal, so that the search for a good candidate continues across proposals.
const CARRIED: usize = 12;
/// Where the budget covers the space, order matters only in case time runs out, so the model stops here.
const MODELLED_BEFORE_SWEEP: usize = 100;

pub(super) struct Auto {
    features: Features,
    kernel: Kernel,
    transfer: Transfer,
    carried: Vec<Point>,
    sweep: Cursor,
    moves: Moves,
    rng: Rng,
}

impl Auto {
    pub fn new(space: &Space, rng: Rng) -> Self {
        let features = Features::new(space);
        Self {
            kernel: Kernel::new(&features.relevances()),
            features,
            transfer: Transfer::default(),
            carried: Vec::new(),
            sweep: Cursor::default(),
            moves: Moves::new(space),
            rng,
        }
    }

    /// One of the first few points: each other source's winner, or else a random point.
    fn open(&mut self, history: &History) -> Option<Point> {
        let taken = history.results().len() + history.pending().len();
        let usable = |point: &&Point| !history.is_taken(point) && history.space().contains(point);
        let depth = if history.best().is_none() { 8 } else { 1 };
        if let Some(winner) = self.transfer.leaders(depth).find(usable).filter(|_| taken < 8) {
            return Some(winner.clone());
        }
        let starts = if self.transfer.has_model() { 4 } else { 8 };
        if taken >= starts && history.best().is_some() && history.results().len() > 1 {
            return None;
        }
        history.draw_untaken(&mut self.rng)
    }

    fn propose(&mut self, history: &History) -> Option<Point> {
        let mut samples = samples(&self.features, history.results(), MAX_MODELLED);
        let mut incumbent = samples.first()?.target;
        let done = history.results().len();
        // Other sources speed the start but can hide this device's own optimum, so they are heard less and less.
        let heed = self.transfer.has_model() && self.rng.f64() * 60.0 > done as f64;
        let few = thin(&samples, MAX_LEARNED);
        for _ in 0..(2 * MAX_LEARNED / samples.len()).clamp(1, 4) {
            self.kernel.learn(&few);
        }
        let weight = if heed { self.transfer.explain(&mut samples) } else { 0.0 };
        let mut process = Process::new(&self.kernel, &samples);
        let mut prior =
            |point: &Point, features: &[f64]| if heed { weight * self.transfer.opinion(point, features) } else { 0.0 };
        for point in history.pending().iter().rev().take(MAX_LEARNED) {
            let features = self.features.of(point);
            incumbent = incumbent.min(process.suppose(&features) + prior(point, &features));
        }

        let mut seeds = history.leaders(6);
        seeds.append(&mut self.carried);
        seeds.extend(self.transfer.leaders(2).take(16).cloned());
        let mut prior =
            |point: &Point, features: &[f64]| if heed { weight * self.transfer.opinion(point, features) } else { 0.0 };
        let mut ranked: Vec<(f64, Point)> = Vec::new();
        for point in candidates::gather(history, &self.moves, &seeds, 600, &mut self.rng) {
            let features = self.features.of(&point);
            let prediction = process.predict(&features);
            let gain = incumbent - prediction.mean - prior(&point, &features);
            let floor = ranked.get(CARRIED).map_or(0.0, |last| last.0);
            if let Some(improvement) = process.improvement(prediction, gain, floor) {
                ranked.insert(ranked.partition_point(|other| other.0 >= improvement), (improvement, point));
                ranked.truncate(CARRIED + 1);
            }
        }
        let mut ranked = ranked.into_iter().map(|(_, point)| point);
        let best = ranked.next();
        self.carried = ranked.collect();
        best
    }
}

impl Strategy for Auto {
    fn ask(&mut self, history: &History) -> Option<Point> {
        let covered =
            history.space().count().zip(history.planned_evals()).is_some_and(|(all, planned)| all <= planned as u64);
        if covered && history.results().len() >= MODELLED_BEFORE_SWEEP {
            return history.next_untaken(&mut self.sweep);
        }
        self.open(history).or_else(|| self.propose(history))
    }

    fn warm(&mut self, _: &History, results: &[(Point, Option<f64>)]) {
        self.transfer.add(&self.features, results);
    }
}
