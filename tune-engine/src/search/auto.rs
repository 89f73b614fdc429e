//! `auto`: Bayesian optimisation. A Gaussian process models the time, and the candidate with the greatest expected
//! improvement for its cost is measured next.

use std::collections::HashSet;

use fastrand::Rng;

use super::cost::Costs;
use super::history::History;
use super::model::{Covariance, Features, GaussianProcess, Transfer, samples, slope, thin};
use super::moves::Moves;
use super::strategy::Strategy;
use super::subspace::Subspace;
use crate::space::{Cursor, Point, Space};

/// The points measured before the model is used, without and with a model of other sources.
const COLD_STARTS: usize = 8;
const WARM_STARTS: usize = 3;
/// A random start is the one of this many draws with the most powers of two.
const DRAWS: usize = 8;
/// How much slower, in standard deviations, a value that is not a power of two is presumed to make a point.
const PREJUDICE: f64 = 0.5;
/// Other sources speed the start but can hide this device's own optimum, so they are heeded less and less often,
/// and never after this many results.
const HEEDED_UNTIL: f64 = 80.0;
/// The results modelled, and those that length scales are learned from. These bound the cost of a proposal.
const MAX_MODELLED: usize = 200;
const MAX_LEARNED: usize = 80;
/// Candidates are sought around this many of the fastest points, and then around the best candidates.
const SEEDS: usize = 12;
const FIRST_ROUND: usize = 400;
const SECOND_ROUND: usize = 200;
/// Runners-up carried to the next proposal, so that the search for a good candidate continues across proposals.
const CARRIED: usize = 12;
/// Where the budget covers the space, order matters only in case time runs out, so the model stops here.
const MODELLED_BEFORE_SWEEP: usize = 100;

pub(super) struct Auto {
    features: Features,
    covariance: Covariance,
    transfer: Transfer,
    carried: Vec<Point>,
    sweep: Cursor,
    moves: Moves,
    rng: Rng,
}

/// What one proposal's candidates are judged by. Times are in standard deviations.
struct Judge {
    process: GaussianProcess,
    /// The weight of the other sources' opinion, which the process leaves out.
    heed: f64,
    /// What is left of [`PREJUDICE`].
    prejudice: f64,
    /// The time to beat.
    incumbent: f64,
    costs: Option<Costs>,
}

impl Auto {
    pub fn new(space: &Space, rng: Rng) -> Self {
        let features = Features::new(space);
        Self {
            covariance: Covariance::new(&features.relevances()),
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
        let depth = if history.best().is_none() { COLD_STARTS } else { 1 };
        if let Some(winner) = self.transfer.leaders(depth).find(usable).filter(|_| taken < COLD_STARTS) {
            return Some(winner.clone());
        }
        let starts = if self.transfer.has_model() { WARM_STARTS } else { COLD_STARTS };
        if taken >= starts && history.best().is_some() && history.results().len() > 1 {
            return None;
        }
        // If the usual starts have all failed, the powers of two may be why.
        let draws = if history.results().len() < COLD_STARTS { DRAWS } else { 1 };
        (0..draws).filter_map(|_| history.draw_untaken(&mut self.rng)).min_by_key(|point| self.features.oddities(point))
    }

    fn propose(&mut self, history: &History) -> Option<Point> {
        let mut subspace = Subspace::choose(history, &history.leaders(SEEDS), &mut self.rng);
        let mut points = self.first_round(history, &subspace);
        if points.is_empty() {
            subspace = Subspace::Whole;
            points = self.first_round(history, &subspace);
        }
        let judge = self.judge(history, &subspace)?;
        let mut ranked = Vec::new();
        self.rank(&judge, &points, &mut ranked);

        let seeds: Vec<Point> = ranked.iter().take(SEEDS / 2).map(|(_, point)| point.clone()).collect();
        let seen: HashSet<Point> = points.into_iter().collect();
        let mut points = self.moves.gather(history, &seeds, SECOND_ROUND, &mut self.rng);
        points.retain(|point| subspace.holds(point) && !seen.contains(point));
        self.rank(&judge, &points, &mut ranked);

        let mut ranked = ranked.into_iter().map(|(_, point)| point);
        let best = ranked.next();
        self.carried = ranked.collect();
        best
    }

    fn first_round(&mut self, history: &History, subspace: &Subspace) -> Vec<Point> {
        let mut seeds = history.leaders(MAX_MODELLED);
        seeds.retain(|point| subspace.holds(point));
        seeds.truncate(SEEDS);
        seeds.extend(self.carried.iter().chain(self.transfer.leaders(2).take(SEEDS)).cloned());
        let mut points = self.moves.gather(history, &seeds, FIRST_ROUND, &mut self.rng);
        points.retain(|point| subspace.holds(point));
        points
    }

    fn judge(&mut self, history: &History, subspace: &Subspace) -> Option<Judge> {
        let mut samples = samples(&self.features, history.results(), MAX_MODELLED);
        let mut incumbent = samples.iter().find(|sample| subspace.holds(&sample.point)).or(samples.first())?.target;
        let costs = history.overhead.and_then(|overhead| Costs::new(&samples, overhead));
        let few = thin(&samples, MAX_LEARNED);
        for _ in 0..(2 * MAX_LEARNED / samples.len()).clamp(1, 4) {
            self.covariance.learn(&few);
        }
        let done = history.results().len() as f64;
        let is_heeded = self.transfer.has_model() && self.rng.f64() * HEEDED_UNTIL > done;
        let heed = if is_heeded { self.transfer.explain(&mut samples) } else { 0.0 };
        let mut process = GaussianProcess::new(&self.covariance.shaken(&mut self.rng), &samples);
        // Results crowd ever more around the best, and so make the space look smoother than it is.
        process.doubt((2.0 + done / 50.0).min(5.0));
        for point in history.pending().iter().rev().take(MAX_LEARNED) {
            let features = self.features.of(point);
            let expected = process.suppose(&features) + self.transfer.weighed(heed, point, &features);
            if subspace.holds(point) {
                incumbent = incumbent.min(expected);
            }
        }
        // Prejudice gives way to other sources, to results that contradict it, and to the process as that learns.
        let oddities: Vec<f64> = samples.iter().map(|sample| self.features.oddities(&sample.point) as f64).collect();
        let prejudice = if heed > 0.0 { 0.0 } else { slope(&oddities, &samples, PREJUDICE).clamp(0.0, PREJUDICE) };
        let prejudice = prejudice / (1.0 + done / 25.0);
        Some(Judge { process, heed, prejudice, incumbent, costs })
    }

    /// Merges `points` into `ranked`, which keeps the few with the greatest expected improvement, in order.
    fn rank(&mut self, judge: &Judge, points: &[Point], ranked: &mut Vec<(f64, Point)>) {
        for point in points {
            let features = self.features.of(point);
            let prediction = judge.process.predict(&features);
            let expected = prediction.mean
                + self.transfer.weighed(judge.heed, point, &features)
                + judge.prejudice * self.features.oddities(point) as f64;
            let floor = ranked.get(CARRIED).map_or(0.0, |last| last.0);
            let cost = judge.costs.as_ref().map_or(1.0, |costs| costs.of(expected));
            if let Some(improvement) = judge.process.improvement(prediction, judge.incumbent - expected, floor * cost) {
                let improvement = improvement / cost;
                ranked.insert(ranked.partition_point(|other| other.0 >= improvement), (improvement, point.clone()));
                ranked.truncate(CARRIED + 1);
            }
        }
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
        // Which parameters matter carries over even where their best values do not.
        if self.transfer.has_model() {
            self.covariance.expect_like(&self.transfer.covariances());
        }
    }
}
