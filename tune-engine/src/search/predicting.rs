//! What `linear` and `neural` share: sample, fit, validate, then measure the best predictions.

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use tune_spec::strategy::StrategySpec;

use super::model::Features;
use super::moves::Moves;
use super::{History, Strategy, candidates};
use crate::space::{Point, Space};

/// Points scored in each round of ranking, and the rounds, each of which looks around the last one's best.
const SCORED: usize = 1500;
const ROUNDS: usize = 3;
/// The fewest predictions measured before fitting again.
const MIN_QUEUE: usize = 8;

/// A model of centred log times. Rows are points and columns are features, in -1..1.
pub(super) trait Regression: Send {
    fn fit(&mut self, inputs: ArrayView2<f64>, targets: ArrayView1<f64>, rng: &mut Rng);
    fn predict(&self, inputs: ArrayView2<f64>) -> Array1<f64>;
}

pub(super) struct Predicting<R> {
    model: R,
    samples: Option<usize>,
    validation: f64,
    /// The best predictions, best last.
    queue: Vec<Point>,
    note: Option<String>,
    features: Features,
    moves: Moves,
    rng: Rng,
}

impl<R: Regression> Predicting<R> {
    pub fn new(space: &Space, spec: &StrategySpec, rng: Rng, model: R) -> Self {
        Self {
            model,
            samples: spec.setting("samples").map(|samples| samples as usize),
            validation: spec.setting("validation").unwrap_or(0.2),
            queue: Vec::new(),
            note: None,
            features: Features::new(space),
            moves: Moves::new(space),
            rng,
        }
    }

    fn inputs<'a>(&self, points: impl ExactSizeIterator<Item = &'a Point>) -> Array2<f64> {
        let mut inputs = Array2::zeros((points.len(), self.features.width()));
        for (mut row, point) in inputs.rows_mut().into_iter().zip(points) {
            row.assign(&self.features.of(point).iter().map(|x| 2.0 * x - 1.0).collect::<Array1<f64>>());
        }
        inputs
    }

    fn fit(&mut self, history: &History) {
        let mut results: Vec<_> = history.results().iter().collect();
        self.rng.shuffle(&mut results);
        let slowest = results.iter().filter_map(|result| result.1).fold(0.0, f64::max);
        let mut targets: Array1<f64> = results.iter().map(|result| result.1.unwrap_or(slowest).ln()).collect();
        targets -= targets.mean().unwrap_or(0.0);
        let inputs = self.inputs(results.iter().map(|result| &result.0));
        let held = (self.validation * results.len() as f64) as usize;
        // Only the first fit sees a fair sample of the space, so only its error says how good the model is.
        if held > 0 && self.note.is_none() {
            self.model.fit(inputs.slice(s![held.., ..]), targets.slice(s![held..]), &mut self.rng);
            let errors = self.model.predict(inputs.slice(s![..held, ..])) - targets.slice(s![..held]);
            let percent = 100.0 * errors.abs().mean().unwrap_or(0.0).exp_m1();
            let trained = results.len() - held;
            self.note = Some(format!("validation error {percent:.1}% on {held} results, after training on {trained}"));
        }
        self.model.fit(inputs.view(), targets.view(), &mut self.rng);
    }

    fn rank(&mut self, history: &History) {
        let mut seeds = history.leaders(MIN_QUEUE);
        for _ in 0..ROUNDS {
            let points = candidates::gather(history, &self.moves, &seeds, SCORED, &mut self.rng);
            let mut scored: Vec<_> =
                self.model.predict(self.inputs(points.iter()).view()).into_iter().zip(points).collect();
            scored.sort_by(|a, b| a.0.total_cmp(&b.0));
            seeds =
                scored.into_iter().take(MIN_QUEUE.max(history.results().len() / 8)).map(|(_, point)| point).collect();
        }
        seeds.reverse();
        self.queue = seeds;
    }
}

impl<R: Regression> Strategy for Predicting<R> {
    fn ask(&mut self, history: &History) -> Option<Point> {
        let budget = history.planned_evals().unwrap_or(64) as u64;
        let half = budget.min(history.space().count().unwrap_or(u64::MAX)) as usize / 2;
        if history.results().len() < self.samples.unwrap_or(half.clamp(2, 1000)) || history.best().is_none() {
            return None;
        }
        if self.queue.is_empty() {
            self.fit(history);
            self.rank(history);
        }
        self.queue.pop()
    }

    fn note(&self) -> Option<String> {
        self.note.clone()
    }
}
