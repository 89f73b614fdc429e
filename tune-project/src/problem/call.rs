//! Interprets a function's body, to give the steps that its compiled form would take.

use std::fmt::Display;
use tune_core::Number;
use tune_core::tuning::{Config, Fault, Value};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::problem::Call;
use tune_engine::tuner::Rejection;
use tune_spec::eval::{Env, Overflow, Properties};
use tune_spec::function::{Define, Function};
use tune_spec::variant::Undefined;

/// What `device.` gives in an expression.
pub fn properties(device: &Device) -> Properties {
    Properties {
        max_group_size: device.max_group_size() as i64,
        local_memory: device.local_memory() as i64,
        compute_units: device.compute_units().into(),
        vector_bytes: device.info().vector_bytes.into(),
        is_gpu: device.kind().is_gpu(),
    }
}

/// The variant of a configuration that a call launches.
pub fn variant(function: &Function, types: &[Number], config: &Config, args: &[Value]) -> Result<Vec<i64>, Rejection> {
    function.variant(config, types, args).map_err(|Undefined(define)| without_value(define))
}

fn without_value(define: &Define) -> Rejection {
    refused(format_args!("the `define` of `{}` {Overflow}", define.name))
}

/// The values of a configuration's parameters, and then of the `define`s.
pub fn constants(function: &Function, types: &[Number], config: &Config) -> Result<Vec<i64>, Rejection> {
    function.constants(config, types).map_err(|Overflow| {
        let lacking = function.defines_without_value(&function.partial_constants(&config.0, types).0, types);
        without_value(&function.defines[lacking.iter().position(|lacks| *lacks).unwrap_or(0)])
    })
}

/// One call of a function in one configuration.
pub fn call(
    function: &Function,
    types: &[Number],
    config: &Config,
    args: &[Value],
    device: &Device,
) -> Result<Call, Rejection> {
    let constants = constants(function, types, config)?;
    variant(function, types, config, args)?;
    let env = Env { constants: &constants, args, instance: types, device: properties(device), ..Env::default() };
    if let Some(broken) = function.broken_requirement(&env) {
        return Err(refused(format_args!("`require({})` is not met", function.show(broken))));
    }
    let lengths = function.lengths(args, types).map_err(|name| refused(format_args!("`{name}` has no length")))?;
    let bytes = function
        .buffers()
        .zip(lengths)
        .map(|((_, buffer), len)| (len as usize).checked_mul(buffer.element.size(types)));
    let mut bytes: Vec<usize> = bytes.collect::<Option<_>>().ok_or_else(|| refused("a buffer's size overflows"))?;
    for input in function.packed_inputs() {
        let no_length = |Overflow| refused(format_args!("`{}` has no length", function.args[input.arg].name));
        bytes[input.slot] = function.packed_bytes(input, &env).map_err(no_length)?;
    }
    let steps = function.steps(env, &bytes).map_err(refused)?;
    Ok(Call::new(bytes, steps))
}

/// A program's launch would see the same for itself, and pass to another row.
pub fn refused(cause: impl Display) -> Rejection {
    Rejection::new(Fault::Limit, cause)
}
