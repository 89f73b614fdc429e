//! Turns a kernel's PTX into the machine's instructions.
//!
//! This is where each instruction gets its meaning, as NVIDIA's PTX manual gives it. An instruction is understood only if
//! every one of its modifiers is, so one that the simulator lacks is refused by name before the kernel can be launched.

mod bits;
mod code;
mod compare;
mod convert;
mod float;
mod function;
mod integer;
mod line;
mod memory;
mod names;
mod registers;
mod synchronise;

pub use function::lower;
pub use names::{Addresses, literal};
