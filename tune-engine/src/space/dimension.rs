//! A space's axes, and a position along them.

use std::sync::Arc;

/// One parameter: a name and the values it can take.
#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    name: String,
    count: u32,
    numbers: Option<Vec<f64>>,
}

impl Dimension {
    /// A parameter whose values are quantities, in any order. Close values are expected to run alike.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        let count = values.len();
        Self { numbers: Some(values), ..Self::choices(name, count) }
    }

    /// A parameter with `count` values that have no order.
    pub fn choices(name: impl Into<String>, count: usize) -> Self {
        Self { name: name.into(), count: u32::try_from(count).unwrap_or(u32::MAX), numbers: None }
    }

    /// The name, which only messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many values there are.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The values, if they are quantities.
    pub fn values(&self) -> Option<&[f64]> {
        self.numbers.as_deref()
    }
}

/// A configuration, as the index of a value in each dimension. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point(pub(super) Arc<[u32]>);

impl Point {
    /// One index per dimension.
    pub fn indices(&self) -> &[u32] {
        &self.0
    }
}

impl From<Vec<u32>> for Point {
    fn from(indices: Vec<u32>) -> Self {
        Self(indices.into())
    }
}

impl From<&[u32]> for Point {
    fn from(indices: &[u32]) -> Self {
        Self(indices.into())
    }
}
