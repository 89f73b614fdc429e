//! A Gaussian process conditioned on some samples, and the improvement it expects from another.

use super::covariance::{Fit, Scaled};
use super::triangle::Triangle;
use super::{Covariance, Sample};
use crate::search::vectors::dot;

pub(in crate::search) struct GaussianProcess {
    pub(super) covariance: Covariance,
    points: Vec<Scaled>,
    triangle: Triangle,
    fit: Fit,
}

/// The cheap half of a prediction. The variance costs far more, and most candidates never need it in full.
pub(in crate::search) struct Prediction {
    pub mean: f64,
    correlations: Vec<f64>,
}

impl GaussianProcess {
    /// `samples` must not be empty.
    pub fn new(covariance: &Covariance, samples: &[Sample]) -> Self {
        let points: Vec<Scaled> = samples.iter().map(|sample| covariance.scale(&sample.features)).collect();
        let triangle = covariance.factor(&points);
        Self { covariance: covariance.clone(), fit: Fit::new(&triangle, samples), points, triangle }
    }

    /// Multiplies the variance of every prediction.
    pub fn doubt(&mut self, factor: f64) {
        self.fit.variance *= factor;
    }

    pub fn predict(&self, features: &[f64]) -> Prediction {
        let correlations = self.covariance.scale(features).correlations(&self.points);
        Prediction { mean: self.fit.level + dot(&correlations, &self.fit.alpha), correlations }
    }

    /// Supposes that a pending point turns out as predicted, which it returns. No mean moves, but the doubt around
    /// the point goes, so the next proposal of a batch lands elsewhere.
    pub fn suppose(&mut self, features: &[f64]) -> f64 {
        let Prediction { mean, correlations } = self.predict(features);
        self.triangle.push(correlations, 1.0 + self.covariance.noise());
        self.points.push(self.covariance.scale(features));
        mean
    }

    /// The expected improvement of `gain`, the incumbent less the mean, or `None` once it cannot reach `floor`.
    pub fn improvement(&self, mut prediction: Prediction, gain: f64, floor: f64) -> Option<f64> {
        let at = |explained: f64| expected_improvement(gain, (self.fit.variance * (1.0 - explained).max(1e-12)).sqrt());
        if at(0.0) < floor {
            return None;
        }
        // Each sample explains more of the variance. Find how much is too much, and stop there.
        let (mut enough, mut too_much) = (0.0, 1.0);
        for _ in 0..8 {
            let middle = 0.5 * (enough + too_much);
            *(if at(middle) < floor { &mut too_much } else { &mut enough }) = middle;
        }
        Some(at(self.triangle.forward(&mut prediction.correlations, too_much))).filter(|&found| found >= floor)
    }
}

/// The mean of `max(0, x)` for a normal `x`.
fn expected_improvement(mean: f64, deviation: f64) -> f64 {
    let z = (mean / deviation).abs();
    let density = (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
    // A rational fit to 1 − z × Mills' ratio that is exact at 0 and at infinity; subtracting would lose the tail.
    let tail = (1.0 + 0.2800 * z) / (1.0 + z * (1.5333 + z * (0.9430 + 0.2800 * z)));
    mean.max(0.0) + deviation * density * tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expected_improvement_matches_its_integral() {
        for mean in [-4.0, -2.0, -1.0, -0.3, 0.0, 0.5, 3.0] {
            let density = |x: f64| (-0.5 * (x - mean) * (x - mean)).exp() / std::f64::consts::TAU.sqrt();
            let integral: f64 = (0..12_000).map(|n| f64::from(n) * 1e-3).map(|x| x * density(x) * 1e-3).sum();
            assert!((expected_improvement(mean, 1.0) / integral - 1.0).abs() < 0.05, "{mean}");
        }
    }
}
