//! The body of a launch function.

use crate::expr::Expr;
use crate::shape::Shape;
use crate::types::{Element, Type};
use tune_core::image::Sampler;

/// A checked body. Buffers are named by slot: the buffer arguments in order, then one slot per `scratch!`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// What it does.
    pub statements: Vec<Statement>,
    /// The kernels it launches, in order of first mention.
    pub kernels: Vec<String>,
    /// What each slot holds.
    pub slots: Vec<Element>,
    /// What the elements of each slot are made of.
    pub shapes: Vec<Shape>,
    /// How many `let` bindings and loop counters it has.
    pub locals: usize,
    /// Those that [may be large](crate::function::Function::may_be_large).
    pub large_locals: Vec<usize>,
}

impl Plan {
    /// Every launch, in the order written.
    pub fn launches(&self) -> Vec<&Launch> {
        let (mut launches, mut pending) = (Vec::new(), self.statements.iter().rev().collect::<Vec<_>>());
        while let Some(statement) = pending.pop() {
            match statement {
                Statement::If { yes, no, .. } => pending.extend(yes.iter().chain(no).rev()),
                Statement::For { body, .. } => pending.extend(body.iter().rev()),
                Statement::Launch(launch) => launches.push(launch),
                _ => {}
            }
        }
        launches
    }

    /// Calls `visit` on each expression that a statement holds.
    pub fn each_expr(&self, visit: &mut impl FnMut(&Expr)) {
        let mut pending: Vec<&Statement> = self.statements.iter().collect();
        while let Some(statement) = pending.pop() {
            match statement {
                Statement::Let { value, .. }
                | Statement::Fill { value, .. }
                | Statement::Scratch { len: value, .. } => visit(value),
                Statement::If { test, yes, no } => {
                    visit(test);
                    pending.extend(yes.iter().chain(no));
                }
                Statement::For { range, body, .. } => {
                    [&range.start, &range.end, &range.step].into_iter().for_each(&mut *visit);
                    pending.extend(body);
                }
                Statement::Launch(launch) => {
                    (launch.operands.iter().flat_map(Operand::exprs))
                        .chain(&launch.extent)
                        .chain(launch.local.iter().flatten())
                        .chain(&launch.shared)
                        .for_each(&mut *visit);
                }
                Statement::Copy { .. } | Statement::Swap(..) | Statement::Return => {}
            }
        }
    }
}

/// One statement.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Statement {
    Let { local: usize, value: Expr },
    If { test: Expr, yes: Vec<Statement>, no: Vec<Statement> },
    For { local: usize, range: Range, body: Vec<Statement> },
    Scratch { slot: usize, len: Expr },
    Fill { slot: usize, value: Expr },
    Copy { to: usize, from: usize },
    Swap(usize, usize),
    Launch(Launch),
    Return,
}

/// What a `for` counts over.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    /// The first value.
    pub start: Expr,
    /// One past the last.
    pub end: Expr,
    /// The distance between values.
    pub step: Expr,
    /// Whether the values come last first.
    pub reversed: bool,
}

/// A `launch!`.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// How many `launch!`s are written before it.
    pub number: usize,
    /// A position in [`Plan::kernels`].
    pub kernel: usize,
    /// The kernel's arguments.
    pub operands: Vec<Operand>,
    /// For each of those, the `U` of its `.cast::<U>()`. That says what the kernel takes, and changes nothing that runs.
    pub casts: Vec<Option<Shape>>,
    /// `global` or `groups`, in one to three dimensions.
    pub extent: Vec<Expr>,
    /// Whether `extent` counts work-groups.
    pub in_groups: bool,
    /// The work-group's size, in as many dimensions; without it the back end chooses.
    pub local: Option<Vec<Expr>>,
    /// Bytes of local memory given at launch.
    pub shared: Option<Expr>,
    /// Whether all of its work-groups must run at once.
    pub is_cooperative: bool,
    /// CUDA `__constant__` symbols and the slots they are set from.
    pub symbols: Vec<(String, usize)>,
}

/// A kernel's argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// The buffer in a slot.
    Buffer(usize),
    /// An [`Expr::Arg`] or [`Expr::Cast`], and its type.
    Scalar(Expr, Type),
    /// The array or struct at this position among the arguments.
    Composite(usize),
    /// An array or a struct that the body puts together.
    Built {
        /// What it is made of.
        shape: Shape,
        /// For each of the shape's [leaves](Shape::leaves), an [`Expr::Arg`] or [`Expr::Cast`] of its type.
        numbers: Vec<Expr>,
    },
    /// Some of the buffer in a slot.
    Slice {
        /// The slot.
        slot: usize,
        /// The first element.
        start: Expr,
        /// One past the last, if not the buffer's declared length.
        end: Option<Expr>,
        /// Whether it is written as `slice_mut`.
        is_mut: bool,
    },
    /// `None`: a null pointer.
    Null,
    /// The image in a slot.
    Image(usize),
    /// `sampler!`.
    Sampler(Sampler),
    /// `local!`.
    Local {
        /// What it holds.
        element: Element,
        /// What that is made of.
        shape: Shape,
        /// How many elements it holds.
        len: Expr,
    },
}

impl Operand {
    fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Scalar(value, _) | Self::Local { len: value, .. } => vec![value],
            Self::Built { numbers, .. } => numbers.iter().collect(),
            Self::Slice { start, end, .. } => std::iter::once(start).chain(end).collect(),
            Self::Buffer(_) | Self::Composite(_) | Self::Null | Self::Image(_) | Self::Sampler(_) => Vec::new(),
        }
    }
}
