//! Kernel Tuner's scores on the same spaces.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{Curve, TABULATED, mean};

/// One strategy on one space.
#[derive(Deserialize)]
struct Row {
    strategy: String,
    evals: usize,
    mean_fraction_of_optimum: f64,
}

pub fn read(path: &Path) -> Result<Vec<Curve>> {
    let rows = csv::Reader::from_path(path).and_then(|reader| reader.into_deserialize().collect());
    let rows: Vec<Row> = rows.with_context(|| format!("cannot read {}", path.display()))?;
    let mut strategies: BTreeMap<String, BTreeMap<usize, Vec<f64>>> = BTreeMap::new();
    for row in rows {
        strategies.entry(row.strategy).or_default().entry(row.evals).or_default().push(row.mean_fraction_of_optimum);
    }
    let curve = |(name, scores)| Curve { name: format!("Kernel Tuner's {name}"), scores: Vec::from_iter(scores) };
    Ok(strategies.into_iter().map(curve).collect())
}

/// Whichever strategy has the best mean at each budget.
pub fn best_of(curves: &[Curve]) -> Curve {
    let best = |evals| {
        let scores = curves.iter().map(|curve| curve.at(evals)).max_by(|a, b| mean(a).total_cmp(&mean(b)));
        Some((evals, scores?.to_vec()))
    };
    Curve {
        name: "Kernel Tuner's best at each budget".into(),
        scores: TABULATED.into_iter().filter_map(best).collect(),
    }
}
