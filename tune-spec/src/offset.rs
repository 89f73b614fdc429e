//! The buffers that a function takes at any element.
//!
//! Where such a buffer's view begins is one more integer of a call, which follows all that the signature has. It is 0 in
//! every workload. A launch works it out from the view, and verifying draws it as it does the others.

use crate::function::{BufferArg, Function, Offset};
use tune_core::Backend;
use tune_core::tuning::Value;

impl Offset {
    /// Whether it can be other than 0 on a back end.
    pub fn varies_on(self, backend: Backend) -> bool {
        self.goes_whole || !backend.capabilities().needs_aligned_slices
    }
}

impl Function {
    /// The offset of the buffer at this position among the arguments, if it has one.
    pub fn offset_of(&self, buffer: usize) -> Option<Offset> {
        self.offsets.iter().copied().find(|offset| offset.buffer == buffer)
    }

    /// The offset that the argument at this position is, if it is one, and its buffer.
    pub fn offset_at(&self, arg: usize) -> Option<(Offset, &BufferArg)> {
        let offset = *self.offsets.iter().find(|offset| offset.arg == arg)?;
        self.buffers().find(|(position, _)| *position == offset.buffer).map(|(_, buffer)| (offset, buffer))
    }

    /// How many arguments come before the offsets.
    pub fn args_before_offsets(&self) -> usize {
        self.args.len() - self.offsets.len()
    }

    /// The call with every offset at 0. `values` may be those of another function with the same signature.
    pub fn without_offsets(&self, values: &[Value]) -> Vec<Value> {
        let mut values = values[..self.args_before_offsets()].to_vec();
        values.resize(self.args.len(), Value::Int(0));
        values
    }

    /// The elements before the view of the buffer at this position among the arguments, in a call with these `values`.
    pub fn elements_before(&self, buffer: usize, values: &[Value]) -> usize {
        match self.offset_of(buffer).map(|offset| values[offset.arg]) {
            Some(Value::Int(elements)) => usize::try_from(elements).unwrap_or(0),
            _ => 0,
        }
    }

    /// The offsets of a call that are not 0, such as `x.offset() = 1`.
    pub fn show_offsets(&self, values: &[Value]) -> Vec<String> {
        let moved = self.offsets.iter().filter(|offset| values[offset.arg] != Value::Int(0));
        moved.map(|offset| format!("{} = {}", self.args[offset.arg].name, values[offset.arg])).collect()
    }
}
