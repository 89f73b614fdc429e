//! A Cholesky factor that grows a row at a time, and whose solves can stop half-way.
//!
//! This is the inner loop of `auto`, so it is written like those in `vectors`.

use crate::search::vectors::dot;

/// A row of the factor: what lies left of the diagonal, and the diagonal's reciprocal.
struct FactorRow {
    left: Vec<f64>,
    reciprocal: f64,
}

/// The lower triangle `L` of a positive definite `K = L Lᵀ`.
#[derive(Default)]
pub(super) struct Triangle {
    rows: Vec<FactorRow>,
}

impl Triangle {
    /// Borders `K` with a row: its entries against the earlier rows, and its own.
    pub fn push(&mut self, mut left: Vec<f64>, diagonal: f64) {
        let explained = self.forward(&mut left, f64::INFINITY);
        self.rows.push(FactorRow { left, reciprocal: (diagonal - explained).max(1e-10).sqrt().recip() });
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
    use super::*;
    use crate::search::vectors::product;

    #[test]
    fn solves_and_inverts() {
        let mut rng = fastrand::Rng::with_seed(1);
        let root: Vec<Vec<f64>> = (0..11).map(|_| (0..11).map(|_| rng.f64()).collect()).collect();
        let mut matrix: Vec<Vec<f64>> = root.iter().map(|row| product(&root, row)).collect();
        let mut triangle = Triangle::default();
        for (i, row) in matrix.iter_mut().enumerate() {
            row[i] += 1.0;
            triangle.push(row[..i].to_vec(), row[i]);
        }
        let error = |x: &[f64], y: &[f64]| product(&matrix, x).iter().zip(y).map(|(a, b)| (a - b).abs()).sum::<f64>();
        let y: Vec<f64> = (0..11).map(f64::from).collect();
        assert!(error(&triangle.solve(&y), &y) < 1e-9);
        let columns = triangle.inverse_columns();
        for (i, column) in columns.iter().enumerate() {
            let unit: Vec<f64> = (0..11).map(|j| f64::from(i == j)).collect();
            assert!(error(&product(&columns, column), &unit) < 1e-10);
        }
    }
}
