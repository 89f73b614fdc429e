//! The machine's instructions. Every operand is a register: constants and thread ids are registers that are preset.

use super::lanes::LaneFunction;
use crate::number::Integer;
use crate::ptx::Space;

/// A position in a warp's registers.
pub type Register = usize;

pub struct Kernel {
    pub name: String,
    pub code: Vec<Instruction>,
    /// Where in `code` each label stands.
    pub labels: Vec<usize>,
    pub registers: usize,
    pub presets: Vec<(Register, Preset)>,
    /// Where each parameter lies among a launch's bytes.
    pub parameters: Vec<std::ops::Range<usize>>,
    /// The shared memory that it declares.
    pub shared_bytes: usize,
    /// Each thread's local memory.
    pub local_bytes: usize,
}

/// What a register holds when a block starts. The sides are 0 to 2, for x to z.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    Lane,
    Warp,
    Multiprocessor,
    DynamicSharedStart,
    DynamicSharedBytes,
    /// The 32 bits, from this one up, of the address at which a cooperative grid meets. It is null in any other launch.
    Meeting(u32),
}

pub struct Instruction {
    pub operation: Operation,
    /// It acts only in the lanes where this predicate has this value.
    pub guard: Option<(Register, bool)>,
    /// The registers that it writes and reads. Those that it does not need are [`Instruction::UNUSED`].
    pub to: [Register; 4],
    pub from: [Register; 5],
    /// What it adds to the clock, apart from traffic to global memory.
    pub cycles: u32,
    /// Its line in the PTX.
    pub line: usize,
}

impl Instruction {
    /// A register that takes results which nobody wants.
    pub const UNUSED: Register = 0;
}

pub enum Operation {
    Compute(LaneFunction),
    /// Reads an address, and writes the elements.
    Load(Access),
    /// Reads an address, and then the elements.
    Store(Access),
    /// Reads an address and two operands, and writes the old value.
    Atomic(Access, Combine),
    /// Goes to a label.
    Branch(usize),
    /// Reads a position in this list of labels, and goes there.
    Switch(Vec<usize>),
    Exit,
    Trap,
    /// Reads the barrier's number, a count of threads or 0 for all, and a predicate to reduce.
    Barrier(Barrier),
    /// Reads the mask of the lanes that take part, and then its own operands.
    Collective(Collective),
    /// Writes the mask of the lanes that are here together.
    ActiveMask,
    /// Writes the cycles that the block has taken so far.
    Clock,
    /// Reads the addresses of a format and of its arguments, and writes how many those were.
    Print,
    /// Reads the addresses of a condition's text and of a file's name, and a line.
    FailAssertion,
}

/// Gives an atomic's new value, from the old one and its operands.
pub type Combine = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub offset: u64,
    pub element: Integer,
    /// The elements in a vector.
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Barrier {
    /// Counts the warp as having arrived, and does not wait.
    Arrive,
    Wait,
    /// Waits, and writes what the threads' predicates come to.
    Reduce(Reduction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Count,
    All,
    Any,
}

/// An exchange between the lanes of a warp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Wait,
    /// Reads a value, a lane or distance, and the bounds. Writes a value, and whether its lane was within them.
    Shuffle(Shuffle),
    /// Reads a value. Writes the mask of the lanes whose value is the same, and whether that is all of them.
    Match(Integer),
    /// Reads a predicate. Writes the mask of the lanes where it holds, and that of all that take part.
    Ballot,
    Sum,
    Least(Integer),
    Greatest(Integer),
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}
