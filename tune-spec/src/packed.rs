//! What a function's `#[packed]` inputs come to in one configuration.

use crate::eval::{Env, Overflow};
use crate::expr::Expr;
use crate::function::{BufferArg, Function, PackedArg};
use std::collections::BTreeSet;

/// One of them.
#[derive(Clone, Copy)]
pub struct PackedInput<'a> {
    /// Its position among the buffers.
    pub slot: usize,
    /// Its position among the arguments.
    pub arg: usize,
    /// What it has in common with any buffer.
    pub buffer: &'a BufferArg,
    /// How it is packed.
    pub packed: &'a PackedArg,
}

impl PackedArg {
    /// All that its arrangement depends on.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().map(|argument| &argument.value).chain([&self.len])
    }
}

impl Function {
    /// The inputs that are packed. A function that has any is launched only with given constants.
    pub fn packed_inputs(&self) -> impl Iterator<Item = PackedInput<'_>> {
        let buffers = self.buffers().enumerate();
        buffers.filter_map(|(slot, (arg, buffer))| {
            Some(PackedInput { slot, arg, buffer, packed: buffer.packed.as_ref()? })
        })
    }

    /// The parameters that say how those are packed.
    pub fn packing_params(&self) -> BTreeSet<usize> {
        self.packed_inputs().flat_map(|input| input.packed.exprs()).flat_map(|expr| self.params_in(expr)).collect()
    }

    /// The size of one in a call. A negative length has none.
    pub fn packed_bytes(&self, input: PackedInput, env: &Env) -> Result<usize, Overflow> {
        if self.args[input.arg].is_absent(&env.args[input.arg]) {
            return Ok(0);
        }
        let len = usize::try_from(env.int(&input.packed.len)?).map_err(|_| Overflow)?;
        len.checked_mul(input.buffer.element.size(env.instance)).ok_or(Overflow)
    }
}
