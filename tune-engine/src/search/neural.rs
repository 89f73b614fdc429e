//! `neural`: a network with one hidden layer of rectifiers, trained by gradient descent with momentum.

use fastrand::Rng;
use tune_core::tuning::StrategySpec;

use super::predicting::Regression;
use super::vectors::{add_scaled, dot};

const STEPS: usize = 200;
const BATCH: usize = 32;
const RATE: f64 = 0.05;
const MOMENTUM: f64 = 0.9;
const DECAY: f64 = 0.003;

pub(super) struct Neural {
    /// The targets' spread; the network sees them divided by it, so one rate suits every kernel.
    scale: f64,
    units: Vec<Neuron>,
}

/// The weights of one hidden unit, or how fast they are changing.
#[derive(Clone, Default)]
struct Neuron {
    inner: Vec<f64>,
    bias: f64,
    outer: f64,
}

impl Neuron {
    fn activation(&self, features: &[f64]) -> f64 {
        (dot(features, &self.inner) + self.bias).max(0.0)
    }
}

impl Neural {
    pub fn new(spec: &StrategySpec) -> Self {
        Self { scale: 1.0, units: vec![Neuron::default(); spec.setting("hidden").unwrap_or(16.0) as usize] }
    }

    fn output(&self, features: &[f64]) -> f64 {
        self.units.iter().map(|unit| unit.activation(features) * unit.outer).sum()
    }

    fn randomise(&mut self, width: usize, rng: &mut Rng) {
        let hidden = self.units.len();
        let mut weight = |fan_in: usize| (2.0 * rng.f64() - 1.0) / (fan_in.max(1) as f64).sqrt();
        self.units.iter_mut().for_each(|unit| unit.inner.clear());
        for _ in 0..width {
            self.units.iter_mut().for_each(|unit| unit.inner.push(2.0 * weight(width)));
        }
        self.units.iter_mut().for_each(|unit| unit.bias = 0.5 * weight(1));
        self.units.iter_mut().for_each(|unit| unit.outer = weight(hidden));
    }
}

impl Regression for Neural {
    fn fit(&mut self, inputs: &[Vec<f64>], targets: &[f64], rng: &mut Rng) {
        let (count, width) = (inputs.len(), inputs.first().map_or(0, Vec::len));
        let mean = targets.iter().sum::<f64>() / count as f64;
        let variance = targets.iter().map(|target| (target - mean).powi(2)).sum::<f64>() / count as f64;
        self.scale = variance.sqrt().max(1e-9);
        self.randomise(width, rng);
        let mut velocities = vec![Neuron { inner: vec![0.0; width], ..Neuron::default() }; self.units.len()];
        // The curvature grows with the layer, and a fixed rate would diverge on a wide one.
        let rate = RATE * (16.0 / self.units.len() as f64).min(1.0);
        for _ in 0..STEPS {
            let rows = rng.choose_multiple(0..count, BATCH.min(count));
            let error = |row: usize| (self.output(&inputs[row]) - targets[row] / self.scale) / rows.len() as f64;
            let batch: Vec<(&[f64], f64)> = rows.iter().map(|&row| (&inputs[row][..], error(row))).collect();
            for (unit, velocity) in self.units.iter_mut().zip(&mut velocities) {
                descend(unit, velocity, &batch, rate);
            }
        }
    }

    fn predict(&self, inputs: &[Vec<f64>]) -> Vec<f64> {
        inputs.iter().map(|features| self.output(features) * self.scale).collect()
    }
}

/// One step of one unit. The batch has each point's features, and its share of the network's error.
fn descend(unit: &mut Neuron, velocity: &mut Neuron, batch: &[(&[f64], f64)], rate: f64) {
    velocity.inner.iter_mut().for_each(|speed| *speed *= MOMENTUM);
    add_scaled(&mut velocity.inner, DECAY, &unit.inner);
    velocity.bias *= MOMENTUM;
    velocity.outer = MOMENTUM * velocity.outer + DECAY * unit.outer;
    for &(features, error) in batch {
        let activation = unit.activation(features);
        if activation > 0.0 {
            add_scaled(&mut velocity.inner, unit.outer * error, features);
            velocity.bias += unit.outer * error;
            velocity.outer += activation * error;
        }
    }
    add_scaled(&mut unit.inner, -rate, &velocity.inner);
    unit.bias -= rate * velocity.bias;
    unit.outer -= rate * velocity.outer;
}
