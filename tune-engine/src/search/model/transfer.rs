//! What other devices and workloads say about a point.

use std::collections::HashMap;

use super::{Covariance, Features, GaussianProcess, Sample, samples, slope, thin};
use crate::space::Point;

/// Every candidate is scored against each source's samples, so both are limited. Richer sources are kept.
const MAX_SOURCES: usize = 4;
const MAX_SAMPLES: usize = 100;
const MAX_LEARNED: usize = 80;
const LEARNING_STEPS: usize = 12;
/// A source with fewer results offers its winners, but no model.
const MIN_RESULTS: usize = 5;
const MAX_REMEMBERED: usize = 50_000;

#[derive(Default)]
pub(in crate::search) struct Transfer {
    sources: Vec<(usize, GaussianProcess)>,
    /// Each source's fastest points, fastest first.
    leaders: Vec<Vec<Point>>,
    remembered: HashMap<Point, f64>,
}

impl Transfer {
    pub fn add(&mut self, features: &Features, results: &[(Point, Option<f64>)]) {
        let samples = samples(features, results, MAX_SAMPLES);
        let timed = results.iter().filter(|result| result.1.is_some()).count();
        self.leaders.push(samples.iter().take(timed.min(8)).map(|sample| sample.point.clone()).collect());
        let rank = self.sources.partition_point(|source| source.0 >= timed);
        if timed < MIN_RESULTS || rank == MAX_SOURCES {
            return;
        }
        let (mut covariance, few) = (Covariance::new(&features.relevances()), thin(&samples, MAX_LEARNED));
        (0..LEARNING_STEPS).for_each(|_| covariance.learn(&few));
        self.sources.insert(rank, (timed, GaussianProcess::new(&covariance, &samples)));
        self.sources.truncate(MAX_SOURCES);
        self.remembered.clear();
    }

    pub fn has_model(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The `depth` fastest points of each source: all the winners, then all the runners-up.
    pub fn leaders(&self, depth: usize) -> impl Iterator<Item = &Point> {
        (0..depth).flat_map(|rank| self.leaders.iter().filter_map(move |leaders| leaders.get(rank)))
    }

    pub fn covariances(&self) -> Vec<&Covariance> {
        self.sources.iter().map(|(_, process)| &process.covariance).collect()
    }

    /// `weight` times the sources' opinion, which is costly and so not sought for a weight of nothing.
    pub fn weighed(&mut self, weight: f64, point: &Point, features: &[f64]) -> f64 {
        if weight > 0.0 { weight * self.opinion(point, features) } else { 0.0 }
    }

    /// The sources' mean prediction, in standard deviations; lower is faster.
    fn opinion(&mut self, point: &Point, features: &[f64]) -> f64 {
        if let Some(&opinion) = self.remembered.get(point) {
            return opinion;
        }
        if self.remembered.len() == MAX_REMEMBERED {
            self.remembered.clear();
        }
        let sum: f64 = self.sources.iter().map(|(_, process)| process.predict(features).mean).sum();
        let opinion = sum / self.sources.len().max(1) as f64;
        self.remembered.insert(point.clone(), opinion);
        opinion
    }

    /// Subtracts from each target the part that the sources explain, and returns the weight given to their opinion:
    /// the slope of a regression, or nothing where they disagree with this device.
    pub fn explain(&mut self, samples: &mut [Sample]) -> f64 {
        let opinions: Vec<f64> = samples.iter().map(|sample| self.opinion(&sample.point, &sample.features)).collect();
        // Until results say otherwise, the sources are believed.
        let weight = slope(&opinions, samples, 1.0).clamp(0.0, 1.5);
        samples.iter_mut().zip(opinions).for_each(|(sample, opinion)| sample.target -= weight * opinion);
        weight
    }
}
