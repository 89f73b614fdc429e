//! What a workload's arguments come to at each of its sizes.

use crate::eval::Env;
use crate::expr::Expr;
use crate::function::{ArgKind, Function, Origin, Workload};
use crate::range::{Derived, corners};
use std::ops::RangeInclusive;
use tune_core::Number;
use tune_core::tuning::Value;

impl Workload {
    /// Whether a program was seen to make this call.
    pub fn is_recorded(&self) -> bool {
        self.origin != Origin::Attribute
    }

    /// Whether it is a range in which the argument at this position varies.
    pub fn varies(&self, arg: usize) -> bool {
        self.range.as_ref().is_some_and(|range| range.varies(arg))
    }
}

impl Function {
    /// The plain workload that a range has at these sizes; `None` if an argument that follows from them has no value.
    pub fn workload_at(&self, workload: &Workload, sizes: &[i64]) -> Option<Workload> {
        let (range, mut values) = (workload.range.as_ref()?, workload.values.clone());
        range.axes.iter().zip(sizes).for_each(|(axis, size)| values[axis.arg] = Value::Int(*size));
        for Derived { arg, value } in &range.derived {
            let value = Env { args: &values, ..Env::default() }.eval(value).ok()?;
            let is_too_large = matches!(value, Value::Large(_)) && self.size_args().contains(arg);
            values[*arg] = self.workload_value(*arg, value).ok().filter(|_| !is_too_large)?;
        }
        Some(Workload { values, uncached: workload.uncached.clone(), ..Workload::default() })
    }

    /// `value` as a workload keeps it for a scalar argument, or else the name of a type of that which cannot hold it.
    pub fn workload_value(&self, arg: usize, value: Value) -> Result<Value, &'static str> {
        let ArgKind::Number(ty) = self.args[arg].kind else {
            return if matches!(value, Value::Bool(_)) { Ok(value) } else { Err("bool") };
        };
        let numbers: Vec<Number> = self.instances().iter().map(|instance| ty.resolve(instance)).collect();
        for number in &numbers {
            let fits = match (value, value.cast(*number)) {
                (Value::Bool(_), _) | (_, None) => false,
                (Value::Float(float), Some(Value::Int(int))) => float == int as f64,
                (_, Some(Value::Float(float))) => float.is_finite(),
                _ => true,
            };
            if !fits {
                return Err(number.name());
            }
        }
        // `a = 2` and `a = 2.0` are one workload.
        let common = if numbers.iter().all(|number| number.is_float()) { Number::F64 } else { Number::I64 };
        Ok(value.cast(common).unwrap_or(value))
    }

    /// The positions of the arguments that are an axis in any workload, in order.
    pub fn axis_args(&self) -> Vec<usize> {
        let all = || self.workloads.iter().chain(&self.set_aside);
        let axes = || all().flat_map(|workload| &workload.range).flat_map(|range| &range.axes);
        (0..self.args.len()).filter(|arg| axes().any(|axis| axis.arg == *arg)).collect()
    }

    /// The least and the greatest magnitude that an integer expression has at a workload's corners. A plain one has one.
    pub fn span_of(&self, expr: &Expr, workload: &Workload, instance: &[Number]) -> RangeInclusive<u64> {
        let corners = workload.range.iter().flat_map(|range| corners(&range.bounds()));
        let corners: Vec<Workload> = corners.filter_map(|sizes| self.workload_at(workload, &sizes)).collect();
        let magnitude = |plain: &Workload| {
            let args = self.arguments(plain, instance);
            Env { args: &args, instance, ..Env::default() }.int(expr).ok().map(i64::unsigned_abs)
        };
        let all: Vec<u64> = corners.iter().chain([workload]).filter_map(magnitude).collect();
        all.iter().copied().min().unwrap_or(0)..=all.iter().copied().max().unwrap_or(0)
    }
}
