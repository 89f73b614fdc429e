//! PTX's syntax. Every instruction has one shape here, an opcode with modifiers and operands; `lower` gives the meaning.
//!
//! The parser is our own because no crate suits. `ptx-syntax` generates a type for each form of each instruction, in
//! 120,000 lines that CI would have to compile, `singe-ptx` is an alpha, and `ptx-parser` has had no release since 2023.

mod lexer;
mod parser;
mod syntax;

pub use parser::parse;
pub use syntax::{Function, Instruction, Module, Operand, Space, Statement, Variable};
