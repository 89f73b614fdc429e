//! `neural`: a network with one hidden layer of rectifiers, trained by gradient descent with momentum.

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use tune_spec::strategy::StrategySpec;

use super::predicting::Regression;

const STEPS: usize = 200;
const BATCH: usize = 32;
const RATE: f64 = 0.05;
const MOMENTUM: f64 = 0.9;
const DECAY: f64 = 0.003;

#[derive(Default)]
pub(super) struct Neural {
    hidden: usize,
    /// The targets' spread; the network sees them divided by it, so one rate suits every kernel.
    scale: f64,
    inner: Array2<f64>,
    bias: Array1<f64>,
    outer: Array1<f64>,
}

impl Neural {
    pub fn new(spec: &StrategySpec) -> Self {
        Self { hidden: spec.setting("hidden").unwrap_or(16.0) as usize, ..Self::default() }
    }

    fn activations(&self, inputs: ArrayView2<f64>) -> Array2<f64> {
        (inputs.dot(&self.inner) + &self.bias).mapv_into(|sum| sum.max(0.0))
    }
}

impl Regression for Neural {
    fn fit(&mut self, inputs: ArrayView2<f64>, targets: ArrayView1<f64>, rng: &mut Rng) {
        let (count, width) = inputs.dim();
        let mut weight = |fan_in: usize| (2.0 * rng.f64() - 1.0) / (fan_in.max(1) as f64).sqrt();
        self.scale = targets.std(0.0).max(1e-9);
        self.inner = Array2::from_shape_simple_fn((width, self.hidden), || 2.0 * weight(width));
        self.bias = Array1::from_shape_simple_fn(self.hidden, || 0.5 * weight(1));
        self.outer = Array1::from_shape_simple_fn(self.hidden, || weight(self.hidden));
        let mut velocity = (Array2::zeros(self.inner.dim()), Array1::zeros(self.hidden), Array1::zeros(self.hidden));
        // The curvature grows with the layer, and a fixed rate would diverge on a wide one.
        let rate = RATE * (16.0 / self.hidden as f64).min(1.0);
        for _ in 0..STEPS {
            let rows = rng.choose_multiple(0..count, BATCH.min(count));
            let (batch, wanted) = (inputs.select(Axis(0), &rows), targets.select(Axis(0), &rows) / self.scale);
            let active = self.activations(batch.view());
            let error = (active.dot(&self.outer) - wanted) / rows.len() as f64;
            let back = active.mapv(|a| f64::from(a > 0.0)) * &self.outer * error.view().insert_axis(Axis(1));
            velocity.0 = MOMENTUM * velocity.0 + batch.t().dot(&back) + DECAY * &self.inner;
            velocity.1 = MOMENTUM * velocity.1 + back.sum_axis(Axis(0));
            velocity.2 = MOMENTUM * velocity.2 + active.t().dot(&error) + DECAY * &self.outer;
            self.inner.scaled_add(-rate, &velocity.0);
            self.bias.scaled_add(-rate, &velocity.1);
            self.outer.scaled_add(-rate, &velocity.2);
        }
    }

    fn predict(&self, inputs: ArrayView2<f64>) -> Array1<f64> {
        self.activations(inputs).dot(&self.outer) * self.scale
    }
}
