//! A Cholesky factor that grows a row at a time, and whose solves can stop half-way.
//!
//! This is the inner loop of `auto`, and build scripts compile it unoptimised. Iterators and generic matrix types
//! then cost several calls per element, so these loops use slice patterns, which cost none.

/// The inner product over the shorter of the two.
pub(super) fn dot(mut a: &[f64], mut b: &[f64]) -> f64 {
    let (mut s0, mut s1, mut s2, mut s3) = (0.0, 0.0, 0.0, 0.0);
    while let (&[a0, a1, a2, a3, ref a_rest @ ..], &[b0, b1, b2, b3, ref b_rest @ ..]) = (a, b) {
        s0 += a0 * b0;
        s1 += a1 * b1;
        s2 += a2 * b2;
        s3 += a3 * b3;
        (a, b) = (a_rest, b_rest);
    }
    while let (&[a0, ref a_rest @ ..], &[b0, ref b_rest @ ..]) = (a, b) {
        s0 += a0 * b0;
        (a, b) = (a_rest, b_rest);
    }
    (s0 + s2) + (s1 + s3)
}

/// A row of the factor: what lies left of the diagonal, and the diagonal's reciprocal.
struct Row {
    left: Vec<f64>,
    reciprocal: f64,
}

/// The lower triangle `L` of a positive definite `K = L Lᵀ`.
#[derive(Default)]
pub(super) struct Triangle {
    rows: Vec<Row>,
}

impl Triangle {
    /// Borders `K` with a row: its entries against the earlier rows, and its own.
    pub fn push(&mut self, mut left: Vec<f64>, diagonal: f64) {
        let explained = self.forward(&mut left, f64::INFINITY);
        self.rows.push(Row { left, reciprocal: (diagonal - explained).max(1e-10).sqrt().recip() });
    }

    /// Replaces `x` by `L⁻¹ x` and returns its squared length, stopping once that passes `limit`.
    pub fn forward(&self, x: &mut [f64], limit: f64) -> f64 {
        let (mut rows, mut i, mut length) = (self.rows.as_slice(), 0, 0.0);
        while let [row, rest @ ..] = rows {
            x[i] = (x[i] - dot(&row.left, x)) * row.reciprocal;
            length += x[i] * x[i];
            if length > limit {
                break;
            }
            (rows, i) = (rest, i + 1);
        }
        length
    }

    /// `K⁻¹ y`.
    pub fn solve(&self, y: &[f64]) -> Vec<f64> {
        let mut x = y.to_vec();
        self.forward(&mut x, f64::INFINITY);
        for (i, row) in self.rows.iter().enumerate().rev() {
            let solved = x[i] * row.reciprocal;
            x[i] = solved;
            x.iter_mut().zip(&row.left).for_each(|(x, l)| *x -= l * solved);
        }
        x
    }

    /// The columns of `L⁻¹`, each from the bottom up to the diagonal, so that the [`dot`] of two is an entry of `K⁻¹`.
    pub fn inverse_columns(&self) -> Vec<Vec<f64>> {
        let column = |j: usize| {
            let mut column = vec![self.rows[j].reciprocal];
            for row in &self.rows[j + 1..] {
                column.push(-dot(&row.left[j..], &column) * row.reciprocal);
            }
            column.reverse();
            column
        };
        (0..self.rows.len()).map(column).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};

    use super::*;

    #[test]
    fn solves_and_inverts() {
        let mut rng = fastrand::Rng::with_seed(1);
        let root = Array2::from_shape_simple_fn((11, 11), || rng.f64());
        let matrix = root.dot(&root.t()) + Array2::<f64>::eye(11);
        let mut triangle = Triangle::default();
        (0..11).for_each(|i| triangle.push((0..i).map(|j| matrix[[i, j]]).collect(), matrix[[i, i]]));
        let y: Vec<f64> = (0..11).map(f64::from).collect();
        assert!((matrix.dot(&Array1::from(triangle.solve(&y))) - Array1::from(y)).abs().sum() < 1e-9);
        let columns = triangle.inverse_columns();
        let inverse = Array2::from_shape_fn((11, 11), |(i, j)| dot(&columns[i], &columns[j]));
        assert!((matrix.dot(&inverse) - Array2::<f64>::eye(11)).abs().sum() < 1e-9);
    }
}
