//! Works out how a configuration wants a call's inputs packed.

use super::call::{constants, refused};
use crate::host::HostProgram;
use std::iter::zip;
use tune_core::Number;
use tune_core::tuning::{Config, MOST_BUFFER_BYTES, Value};
use tune_engine::host::Packing;
use tune_engine::problem::Case;
use tune_engine::tuner::Rejection;
use tune_spec::eval::{Env, Overflow};
use tune_spec::function::Function;
use tune_spec::packed::PackedInput;

/// One for each of the function's packed inputs that is there in the call. `packers` has one for each of all.
pub fn packings<'a>(
    function: &Function,
    packers: &'a [HostProgram],
    types: &[Number],
    config: &Config,
    args: &[Value],
) -> Result<Vec<Packing<'a>>, Rejection> {
    if packers.is_empty() {
        return Ok(Vec::new());
    }
    let constants = constants(function, types, config)?;
    let env = Env { constants: &constants, args, instance: types, ..Env::default() };
    let packing = |input: PackedInput, packer: &'a HostProgram| {
        let plain_len = usize::try_from(env.int(&input.buffer.len)?).map_err(|_| Overflow)?;
        let arguments = input.packed.arguments.iter().map(|argument| env.eval(&argument.value));
        Ok(Packing {
            buffer: input.slot,
            plain_bytes: plain_len.saturating_mul(input.buffer.element.size(types)),
            packed_bytes: function.packed_bytes(input, &env)?,
            packer,
            call: Case::probe(arguments.collect::<Result<_, _>>()?),
        })
    };
    let checked = |(input, packer): (PackedInput, _)| match (&function.args[input.arg].name, packing(input, packer)) {
        (_, Ok(packing)) if packing.packed_bytes as u64 <= MOST_BUFFER_BYTES => Ok(packing),
        (name, Ok(_)) => {
            Err(refused(format_args!("packed, `{name}` passes the limit of {} GiB", MOST_BUFFER_BYTES >> 30)))
        }
        (name, Err(Overflow)) => {
            Err(refused(format_args!("the length of `{name}` or an argument of its packer {Overflow}")))
        }
    };
    let is_there = |(input, _): &(PackedInput, _)| !function.args[input.arg].is_absent(&args[input.arg]);
    zip(function.packed_inputs(), packers).filter(is_there).map(checked).collect()
}
