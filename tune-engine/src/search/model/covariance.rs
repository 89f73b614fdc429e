//! A covariance that learns how much each feature matters.
//!
//! It is rational quadratic, `1 / (1 + d²)`. That searches as well as Matérn's, and needs no root or exponential.

use fastrand::Rng;

use super::Sample;
use super::triangle::Triangle;
use crate::search::vectors::dot;

/// Features scaled so that the distance between two is the covariance's `d`.
pub(super) struct Scaled {
    position: Vec<f64>,
    square: f64,
}

impl Scaled {
    fn correlation(&self, other: &Self) -> f64 {
        1.0 / (1.0 + self.square + other.square - 2.0 * dot(&self.position, &other.position))
    }

    pub fn correlations(&self, mut others: &[Self]) -> Vec<f64> {
        let mut row = vec![0.0; others.len()];
        let mut slots = row.as_mut_slice();
        while let ([slot, slots_left @ ..], [other, others_left @ ..]) = (slots, others) {
            *slot = self.correlation(other);
            (slots, others) = (slots_left, others_left);
        }
        row
    }
}

/// The logarithm of a learned quantity, with a normal prior and its optimiser's state.
#[derive(Clone)]
struct Hyperparameter {
    log: f64,
    prior: f64,
    /// A running mean of the squared gradient, which makes steps about equal in size.
    energy: f64,
}

impl Hyperparameter {
    fn new(value: f64) -> Self {
        Self { log: value.ln(), prior: value.ln(), energy: 1.0 }
    }

    fn climb(&mut self, likelihood_gradient: f64) {
        let gradient = likelihood_gradient - (self.log - self.prior);
        self.energy = 0.8 * self.energy + 0.2 * gradient * gradient;
        self.log = (self.log + 0.3 * gradient / (self.energy.sqrt() + 0.5)).clamp(self.prior - 2.0, self.prior + 5.0);
    }
}

#[derive(Clone)]
pub(in crate::search) struct Covariance {
    /// The inverse square of each feature's length scale.
    weights: Vec<Hyperparameter>,
    noise: Hyperparameter,
    scales: Vec<f64>,
}

impl Covariance {
    /// Two random points start about equally correlated, however many features there are.
    pub fn new(relevances: &[f64]) -> Self {
        let total: f64 = relevances.iter().sum();
        let weights = relevances.iter().map(|relevance| Hyperparameter::new(4.0 * relevance / total)).collect();
        let mut covariance = Self { weights, noise: Hyperparameter::new(0.01), scales: Vec::new() };
        covariance.rescale();
        covariance
    }

    /// Starts over from the mean of some others on the same features, which must be at least one.
    pub fn expect_like(&mut self, others: &[&Self]) {
        for (f, weight) in self.weights.iter_mut().enumerate() {
            let log = others.iter().map(|other| other.weights[f].log).sum::<f64>() / others.len() as f64;
            *weight = Hyperparameter::new(log.exp());
        }
        self.rescale();
    }

    /// A copy with each weight a little off. A few results cannot fix the weights, so no one guess is kept to.
    pub fn shaken(&self, rng: &mut Rng) -> Self {
        let mut shaken = self.clone();
        shaken.weights.iter_mut().for_each(|weight| weight.log += 1.7 * (rng.f64() - rng.f64()));
        shaken.rescale();
        shaken
    }

    fn rescale(&mut self) {
        self.scales = self.weights.iter().map(|weight| (0.5 * weight.log).exp()).collect();
    }

    pub(super) fn noise(&self) -> f64 {
        self.noise.log.exp()
    }

    pub(super) fn scale(&self, features: &[f64]) -> Scaled {
        let position: Vec<f64> = features.iter().zip(&self.scales).map(|(x, scale)| x * scale).collect();
        Scaled { square: dot(&position, &position), position }
    }

    pub(super) fn factor(&self, points: &[Scaled]) -> Triangle {
        let mut triangle = Triangle::default();
        for (i, point) in points.iter().enumerate() {
            triangle.push(point.correlations(&points[..i]), 1.0 + self.noise());
        }
        triangle
    }

    /// One step up the marginal likelihood, with the level and the variance at their best values.
    pub fn learn(&mut self, samples: &[Sample]) {
        let points: Vec<Scaled> = samples.iter().map(|sample| self.scale(&sample.features)).collect();
        let triangle = self.factor(&points);
        let Fit { alpha, variance, .. } = Fit::new(&triangle, samples);
        let inverse = triangle.inverse_columns();
        let columns: Vec<Vec<f64>> =
            (0..self.weights.len()).map(|f| points.iter().map(|point| point.position[f]).collect()).collect();
        // `pulls[i][j]` is the likelihood's slope in the squared distance between two points.
        let mut pulls = vec![vec![0.0; points.len()]; points.len()];
        let mut trace = 0.0;
        for i in 0..points.len() {
            let slope = |j: usize| alpha[i] * alpha[j] / variance - dot(&inverse[i], &inverse[j]);
            trace += slope(i);
            for j in 0..i {
                let correlation = points[i].correlation(&points[j]);
                let pull = -slope(j) * correlation * correlation;
                (pulls[i][j], pulls[j][i]) = (pull, pull);
            }
        }
        let totals: Vec<f64> = pulls.iter().map(|row| row.iter().sum()).collect();
        for (weight, x) in self.weights.iter_mut().zip(&columns) {
            // The sum over pairs of pull × (xᵢ − xⱼ)², expanded into inner products.
            weight.climb((0..x.len()).map(|i| x[i] * (x[i] * totals[i] - dot(&pulls[i], x))).sum());
        }
        self.noise.climb(0.5 * trace * self.noise());
        self.rescale();
    }
}

/// The most likely constant level and variance, and the weight of each sample in a prediction.
pub(super) struct Fit {
    pub level: f64,
    pub variance: f64,
    pub alpha: Vec<f64>,
}

impl Fit {
    pub fn new(triangle: &Triangle, samples: &[Sample]) -> Self {
        let targets: Vec<f64> = samples.iter().map(|sample| sample.target).collect();
        let shares = triangle.solve(&vec![1.0; targets.len()]);
        let level = dot(&shares, &targets) / shares.iter().sum::<f64>();
        let centred: Vec<f64> = targets.iter().map(|target| target - level).collect();
        let alpha = triangle.solve(&centred);
        Self { level, variance: (dot(&alpha, &centred) / targets.len() as f64).max(1e-6), alpha }
    }
}
