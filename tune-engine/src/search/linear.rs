//! `linear`: ridge regression on the features, their squares and their products in pairs.

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::predicting::Regression;

/// Samples are usually fewer than terms, so the weights are held small, and the second-order ones more so.
const RIDGE: f64 = 0.5;
const SECOND_ORDER_SCALE: f64 = 0.4;
/// Past this many features, pairs are too many to learn from any affordable sample.
const MAX_PAIRED: usize = 24;
const MAX_ITERATIONS: usize = 60;

#[derive(Default)]
pub(super) struct Linear {
    weights: Array1<f64>,
}

fn terms(inputs: ArrayView2<f64>) -> Array2<f64> {
    let width = inputs.ncols();
    let partners = |a: usize| if width <= MAX_PAIRED { a..width } else { a..a + 1 };
    let pairs: Vec<(usize, usize)> = (0..width).flat_map(|a| partners(a).map(move |b| (a, b))).collect();
    let mut terms = Vec::new();
    for row in inputs.rows() {
        let row = row.to_vec();
        terms.push(1.0);
        terms.extend_from_slice(&row);
        terms.extend(pairs.iter().map(|&(a, b)| SECOND_ORDER_SCALE * row[a] * row[b]));
    }
    Array2::from_shape_vec((inputs.nrows(), 1 + width + pairs.len()), terms).expect("each row has every term")
}

impl Regression for Linear {
    /// Conjugate gradients on the normal equations, which never forms their matrix.
    fn fit(&mut self, inputs: ArrayView2<f64>, targets: ArrayView1<f64>, _: &mut Rng) {
        let terms = terms(inputs);
        let transposed = terms.t().as_standard_layout().into_owned();
        self.weights = Array1::zeros(terms.ncols());
        let mut residual = transposed.dot(&targets);
        let mut direction = residual.clone();
        for _ in 0..MAX_ITERATIONS {
            let before = residual.dot(&residual);
            if before < 1e-12 {
                break;
            }
            let image = transposed.dot(&terms.dot(&direction)) + RIDGE * &direction;
            let step = before / direction.dot(&image);
            self.weights.scaled_add(step, &direction);
            residual.scaled_add(-step, &image);
            direction = residual.dot(&residual) / before * direction + &residual;
        }
    }

    fn predict(&self, inputs: ArrayView2<f64>) -> Array1<f64> {
        terms(inputs).dot(&self.weights)
    }
}
