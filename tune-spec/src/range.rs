//! Workloads that are ranges, such as `workload(n = 2..=4096)`.
//!
//! An *axis* is an argument that has a range. *Sizes* are one value for each axis, in the order of the arguments.

use crate::expr::Expr;
use std::ops::RangeInclusive;
use tune_core::tuning::Value;

/// How a workload's arguments vary.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SizeRange {
    /// The axes, in the order of the arguments. There is at least one.
    pub axes: Vec<Axis>,
    /// The arguments that follow from the axes, in the order written.
    pub derived: Vec<Derived>,
    /// What all the sizes in the range meet.
    pub within: Vec<Expr>,
}

/// An argument that has a range.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Axis {
    pub arg: usize,
    pub bounds: RangeInclusive<i64>,
}

/// An argument whose value is an expression of axes, as in `lda = k`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Derived {
    pub arg: usize,
    pub value: Expr,
}

impl SizeRange {
    /// The bounds of each axis.
    pub fn bounds(&self) -> Vec<RangeInclusive<i64>> {
        self.axes.iter().map(|axis| axis.bounds.clone()).collect()
    }

    /// Whether the argument at this position is an axis or follows from one.
    pub fn varies(&self, arg: usize) -> bool {
        self.axes.iter().any(|axis| axis.arg == arg) || self.derived.iter().any(|derived| derived.arg == arg)
    }

    /// The sizes among a call's arguments.
    pub fn sizes_in(&self, args: &[Value]) -> Vec<i64> {
        self.axes.iter().map(|axis| if let Value::Int(size) = args[axis.arg] { size } else { 0 }).collect()
    }
}

/// Every combination of the bounds' ends, from all least to all most.
pub fn corners(bounds: &[RangeInclusive<i64>]) -> Vec<Vec<i64>> {
    let corner = |bits: usize| {
        let end = |(axis, bounds): (usize, &RangeInclusive<i64>)| match bits >> axis & 1 {
            0 => *bounds.start(),
            _ => *bounds.end(),
        };
        bounds.iter().enumerate().map(end).collect()
    };
    (0..1 << bounds.len()).map(corner).collect()
}
