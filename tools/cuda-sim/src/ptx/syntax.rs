//! A parsed module.

use crate::number::Type;

#[derive(Default)]
pub struct Module {
    /// The architecture in `.target`: 90 for `sm_90`.
    pub target: u32,
    pub variables: Vec<Variable>,
    /// The functions that have a body.
    pub functions: Vec<Function>,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub const NAMES: [(&str, Self); 7] = [
        ("global", Self::Global),
        ("const", Self::Const),
        ("shared", Self::Shared),
        ("shared::cta", Self::Shared),
        ("local", Self::Local),
        ("param", Self::Param),
        ("param::func", Self::Param),
    ];
}

pub struct Variable {
    pub name: String,
    pub space: Space,
    pub element: Type,
    pub alignment: usize,
    /// 0 for `extern __shared__`, whose size a launch gives.
    pub bytes: usize,
    /// The first elements. The rest are zero.
    pub initial: Vec<Operand>,
}

pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    /// From `.maxntid`.
    pub most_threads: Option<u32>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<Statement>,
}

pub enum Statement {
    /// Statements in braces, whose names are their own.
    Block(Vec<Statement>),
    /// One register, or with a count that many, named with the numbers from 0.
    Registers(String, Option<usize>),
    Variable(Variable),
    Label(String),
    /// A named list of labels, for `brx.idx`.
    Targets(String, Vec<String>),
    Instruction(Instruction),
}

pub struct Instruction {
    pub line: usize,
    /// The predicate after `@`.
    pub guard: Option<Operand>,
    /// The operation with its modifiers, such as `ld.global.f32`.
    pub opcode: String,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub enum Operand {
    /// A register, variable, function or label, and a number added to it.
    Name(String, i64),
    /// `generic(name)` and a number added to it, in a variable's initial value.
    Generic(String, i64),
    /// `!predicate`.
    Not(String),
    Integer(i64),
    /// The bits after `0f`.
    Single(u32),
    Double(f64),
    /// `[place]`.
    Address(Box<Operand>),
    /// Operands in braces or parentheses.
    List(Vec<Operand>),
    /// `first|second`.
    Both(Box<[Operand; 2]>),
}
