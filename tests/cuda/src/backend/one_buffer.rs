//! What the macro would make of a function that reads one `f32` and has no kernel. A call gets as far as its buffer's checks.

use super::empty_call::EmptyCall;
use tune_runtime::__private::{self, Access, BufferArg, Function};
use tune_runtime::{Input, Queue, Result, Table};

static TABLE: Table = Table {
    function: Function {
        name: "one_buffer",
        params: &[],
        defines: &[],
        derive: |_, _| Some(()),
        not_compiled_in: &[],
        per_call: &[],
        requires: &[],
        body_params: 0,
        buffers: &[BufferArg { name: "x", len: "1", access: Access::In, is_packed: false }],
        kernels: &[],
        keys: 0,
        sizes: &[],
        has_scratch: false,
        is_unsafe: false,
    },
    targets: &[],
};

pub fn launch(queue: &Queue, x: impl Input<f32>) -> Result<()> {
    // SAFETY: the buffer is borrowed, and the plan launches nothing.
    unsafe { __private::launch(queue, &EmptyCall(&TABLE), None, &[], [x.view()]) }
}
