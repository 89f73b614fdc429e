//! Interprets a function's body, to give the steps that its compiled form would take.

use std::fmt::Display;
use tune_core::Number;
use tune_core::tuning::{Config, Fault, Value};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::problem::{Call, Launch, Operand, Scratch, Step, Symbol};
use tune_engine::tuner::Rejection;
use tune_spec::eval::{Env, Overflow, Properties};
use tune_spec::function::{Define, Function};
use tune_spec::interpret::{self, Actual, EvaluatedLaunch};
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

/// One call of a function in one configuration.
pub fn call(
    function: &Function,
    types: &[Number],
    config: &Config,
    args: &[Value],
    device: &Device,
) -> Result<Call, Rejection> {
    let constants = function.constants(config, types).map_err(|Overflow| {
        let lacking = function.defines_without_value(&function.partial_constants(&config.0, types).0, types);
        without_value(&function.defines[lacking.iter().position(|lacks| *lacks).unwrap_or(0)])
    })?;
    variant(function, types, config, args)?;
    let env = Env { constants: &constants, args, instance: types, device: properties(device), ..Env::default() };
    if let Some(broken) = function.broken_requirement(&env) {
        return Err(refused(format_args!("`require({})` is not met", function.show(broken))));
    }
    let lengths = function.lengths(args, types).map_err(|name| refused(format_args!("`{name}` has no length")))?;
    let mut call = Call::default();
    for ((_, buffer), len) in function.buffers().zip(&lengths) {
        let bytes = (*len as usize).checked_mul(buffer.element.size(types));
        call.argument_bytes.push(bytes.ok_or_else(|| refused("a buffer's size overflows"))?);
    }
    let steps = function.plan.steps(env, lengths.len()).map_err(refused)?;
    call.scratch = largest_scratch(&steps, lengths.len())?;
    let mut scratch_bytes: Vec<usize> = call.scratch.iter().map(|scratch| scratch.bytes).collect();
    let is_absent =
        |buffer| function.buffers().nth(buffer).is_some_and(|(arg, _)| function.args[arg].is_absent(&args[arg]));
    for step in steps {
        match step {
            interpret::Step::Scratch { buffer, number, width, len } => {
                let bytes = Scratch::new(number, width, len)?.bytes;
                if std::mem::replace(&mut scratch_bytes[buffer - lengths.len()], bytes) != bytes {
                    call.steps.push(Step::Resize { buffer, bytes });
                }
            }
            interpret::Step::Fill { buffer, value, number } => {
                call.steps.push(Step::Fill { buffer, value: value.bits(number) });
            }
            interpret::Step::Copy { to, from } => call.steps.push(Step::Copy { to, from }),
            interpret::Step::Launch(evaluated) => {
                let argument_bytes = |arg| function.argument_bytes(arg, args, types);
                call.steps.push(Step::Launch(launch(evaluated, is_absent, argument_bytes)));
            }
        }
    }
    Ok(call)
}

/// Each scratch buffer, with the most room that any of the steps asks of it.
fn largest_scratch(steps: &[interpret::Step], arguments: usize) -> Result<Vec<Scratch>, Rejection> {
    let mut buffers: Vec<Scratch> = Vec::new();
    for step in steps {
        if let interpret::Step::Scratch { buffer, number, width, len } = *step {
            let asked = Scratch::new(number, width, len)?;
            match buffers.get_mut(buffer - arguments) {
                Some(reused) => reused.bytes = reused.bytes.max(asked.bytes),
                None => buffers.push(asked),
            }
        }
    }
    Ok(buffers)
}

fn launch(
    evaluated: EvaluatedLaunch,
    is_absent: impl Fn(usize) -> bool,
    argument_bytes: impl Fn(usize) -> Vec<u8>,
) -> Launch {
    let EvaluatedLaunch { kernel, operands, extent, in_groups, local, shared, symbols } = evaluated;
    let operand = |actual| match actual {
        Actual::Buffer(buffer) | Actual::Slice { buffer, .. } if is_absent(buffer) => Operand::Null,
        Actual::Image(image) => Operand::Image(image),
        Actual::Sampler(sampler) => Operand::Sampler(sampler),
        Actual::Null => Operand::Null,
        Actual::Buffer(buffer) => Operand::Buffer(buffer),
        Actual::Slice { buffer, start, end } => Operand::Slice { buffer, start, end },
        Actual::Local { bytes } => Operand::Local { bytes },
        Actual::Composite { arg } => Operand::Composite(argument_bytes(arg)),
        Actual::Scalar(value, number) => Operand::Scalar(value.bits(number)),
    };
    let operands = operands.into_iter().map(operand).collect();
    let symbols = symbols.into_iter().map(|(name, buffer)| Symbol { name: name.into(), buffer }).collect();
    Launch { kernel, operands, extent, in_groups, local, shared, symbols }
}

/// A program's launch would see the same for itself, and pass to another row.
fn refused(cause: impl Display) -> Rejection {
    Rejection::new(Fault::Limit, cause)
}
