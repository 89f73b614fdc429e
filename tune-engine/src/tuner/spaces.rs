//! The space of a function's configurations, for one call on one device.

use super::Task;
use crate::space::{Dimension, Space, SpaceError};
use std::sync::Arc;
use tune_spec::eval::{Env, Properties};
use tune_spec::expr::{Expr, Value};
use tune_spec::function::{Param, ParamKind};
use tune_spec::problem::Unit;

pub fn dimension(param: &Param) -> Dimension {
    match param.kind {
        ParamKind::Int => Dimension::numbers(&param.name, param.values.iter().map(|value| *value as f64).collect()),
        _ => Dimension::choices(&param.name, param.values.len()),
    }
}

/// `unit` is the task's subject or its reference.
pub fn space(task: &Task, unit: &Arc<Unit>, args: &[Value], device: Properties) -> Result<Arc<Space>, SpaceError> {
    if let Some(space) = task.space.as_ref().filter(|_| Arc::ptr_eq(unit, &task.problem.subject)) {
        return Ok(Arc::clone(space));
    }
    let (function, instance) = (&unit.function, &task.problem.instance);
    let test = |expr: &Expr, passes: fn(&Env, &Expr) -> bool| {
        let (unit, instance, args, expr) = (Arc::clone(unit), instance.to_vec(), args.to_vec(), expr.clone());
        move |at: &[u32]| {
            let (constants, _) = unit.function.partial_constants(at);
            passes(&Env { constants: &constants, args: &args, instance: &instance, device, ..Env::default() }, &expr)
        }
    };
    let mut builder =
        function.params.iter().map(dimension).fold(Space::builder(), |builder, dimension| builder.dimension(dimension));
    for (index, param) in function.params.iter().enumerate() {
        if let Some(condition) = &param.condition {
            builder =
                builder.only_if(index, &function.params_in(condition), test(condition, |env, expr| env.holds(expr)));
        }
    }
    for require in &function.requires {
        let label = format!("require({})", function.show(require));
        builder = builder.constraint(label, &function.params_in(require), test(require, |env, expr| env.holds(expr)));
    }
    builder.build().map(Arc::new)
}
