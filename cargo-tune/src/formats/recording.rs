//! The space that a T4 file's results span.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tune_engine::space::{Dimension, Point, Space};

use super::t4::{Invalidity, Row, T4};

/// A parameter's value, such that `32`, `32.0` and `"32"` are one: tools differ in which they write.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// The bits of an `f64`.
    Number(u64),
    Text(String),
}

impl Key {
    fn new(value: &Value) -> Self {
        let number = match value {
            Value::Bool(flag) => Some(f64::from(*flag)),
            Value::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
            _ => value.as_f64(),
        };
        number.map_or_else(|| Self::Text(value.to_string()), |number| Self::Number(number.to_bits()))
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(bits) => Some(f64::from_bits(*bits)),
            Self::Text(_) => None,
        }
    }
}

/// Each parameter's name and sorted values.
type Parameters<'a> = Vec<(&'a str, Vec<Key>)>;

pub(crate) struct Recording<'a> {
    parameters: Parameters<'a>,
    rows: HashMap<Point, &'a Row>,
    space: Arc<Space>,
}

/// A row that breaks a condition was never in the space, unlike one that failed.
fn members(file: &T4) -> impl Iterator<Item = (usize, &Row)> {
    file.results.iter().enumerate().filter(|(_, row)| row.invalidity != Invalidity::Constraints)
}

impl<'a> Recording<'a> {
    /// Where a configuration is listed twice, the first counts.
    pub(crate) fn new(file: &'a T4) -> Result<Self> {
        let (first, model) = members(file).next().context("`results` lists no configuration to search")?;
        let mut lists: BTreeMap<&str, BTreeSet<Key>> = BTreeMap::new();
        for (n, row) in members(file) {
            for (name, value) in &row.configuration {
                ensure!(
                    model.configuration.contains_key(name),
                    "results[{n}].configuration has `{name}`, which results[{first}] lacks"
                );
                lists.entry(name).or_default().insert(Key::new(value));
            }
        }
        let parameters: Parameters = lists.into_iter().map(|(name, keys)| (name, keys.into_iter().collect())).collect();
        let mut rows = HashMap::new();
        for (n, row) in members(file) {
            if let Some(point) = locate(&parameters, n, row)? {
                rows.entry(point).or_insert(row);
            }
        }
        let dimensions = parameters.iter().map(|(name, keys)| match keys.iter().map(Key::number).collect() {
            Some(numbers) => Dimension::numbers(*name, numbers),
            None => Dimension::choices(*name, keys.len()),
        });
        let space = Arc::new(Space::from_points(dimensions.collect(), rows.keys().cloned())?);
        Ok(Self { parameters, rows, space })
    }

    pub(crate) fn space(&self) -> Arc<Space> {
        self.space.clone()
    }

    pub(crate) fn size(&self) -> usize {
        self.rows.len()
    }

    /// The row of a point of [`Self::space`].
    pub(crate) fn row(&self, point: &Point) -> &'a Row {
        self.rows[point]
    }

    pub(crate) fn optimum(&self) -> Option<f64> {
        self.rows.values().filter_map(|row| row.time()).min_by(f64::total_cmp)
    }

    /// Another file's results as points, without those that have a value unknown here.
    pub(crate) fn translate(&self, other: &T4) -> Result<Vec<(Point, Option<f64>)>> {
        let result = |(n, row)| Ok(locate(&self.parameters, n, row)?.map(|point| (point, row.time())));
        members(other).map(result).filter_map(Result::transpose).collect()
    }
}

fn locate(parameters: &Parameters, n: usize, row: &Row) -> Result<Option<Point>> {
    let mut indices = Vec::with_capacity(parameters.len());
    for (name, keys) in parameters {
        // A constant, such as a problem size, may differ in results from another workload.
        if keys.len() == 1 {
            indices.push(0);
            continue;
        }
        let value =
            row.configuration.get(*name).with_context(|| format!("results[{n}].configuration lacks `{name}`"))?;
        let Ok(index) = keys.binary_search(&Key::new(value)) else { return Ok(None) };
        indices.push(index as u32);
    }
    Ok(Some(indices.into()))
}
