//! The inputs that a caller packs for certain constants, whose lengths follow from those.

use super::bind::bad_buffer;
use super::call::{CompiledCall, Length};
use crate::Result;
use crate::backend::Slot;

/// The positions of those among the buffers.
#[inline]
pub fn packed_inputs(call: &impl CompiledCall) -> impl Iterator<Item = usize> {
    let buffers = call.table().function.buffers;
    (0..buffers.len()).filter(|buffer| buffers[*buffer].is_packed)
}

/// How many elements one has when it is packed for these `values` of the parameters.
pub fn packed_len(call: &impl CompiledCall, buffer: usize, values: &[i64]) -> Result<usize> {
    let function = &call.table().function;
    function.check_listed(values)?;
    let constants = function.constants(values, call.types());
    let constants =
        constants.ok_or_else(|| bad_buffer(call, buffer, format_args!("has no length: a `define` overflows")))?;
    packed_length(call, buffer, &constants).map(|(length, _)| length.elements as usize)
}

/// Its length and its bytes, given all the constants.
#[inline]
pub fn packed_length(call: &impl CompiledCall, buffer: usize, constants: &[i64]) -> Result<(Length, usize)> {
    let with_bytes = call.packed_length(buffer, constants).and_then(|length| Some((length, length.bytes()?)));
    with_bytes.ok_or_else(|| {
        let len = call.table().function.buffers[buffer].len;
        bad_buffer(call, buffer, format_args!("has no length: `{len}` is negative or overflows"))
    })
}

/// Checks that each has exactly its length. A longer one would do no harm, but was probably packed for other constants.
#[inline]
pub fn check_packed(call: &impl CompiledCall, constants: &[i64], slots: &[Slot]) -> Result<()> {
    for buffer in packed_inputs(call) {
        let (Length { elements, element_size }, bytes) = packed_length(call, buffer, constants)?;
        if slots[buffer].bytes != bytes {
            let (function, has) = (&call.table().function, slots[buffer].bytes / element_size);
            let what = format_args!(
                "has {has} elements, and with {} `#[len({})]` is exactly {elements}\n\
                 help: launch with the constants that it was packed for, and pass a slice if its buffer is longer",
                function.show(constants),
                function.buffers[buffer].len
            );
            return Err(bad_buffer(call, buffer, what));
        }
    }
    Ok(())
}
