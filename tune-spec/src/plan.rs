//! The body of a launch function.

use crate::expr::Expr;
use crate::types::{Element, Type};
use serde::{Deserialize, Serialize};

/// A checked body. Buffers are named by slot: the buffer arguments in order, then one slot per `scratch!`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// What it does.
    pub statements: Vec<Statement>,
    /// The kernels it launches, in order of first mention.
    pub kernels: Vec<String>,
    /// What each slot holds.
    pub slots: Vec<Element>,
    /// How many `let` bindings and loop counters it has.
    pub locals: usize,
}

impl Plan {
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
                    let scalars = launch.operands.iter().filter_map(|operand| match operand {
                        Operand::Scalar(value, _) => Some(value),
                        Operand::Buffer(_) => None,
                    });
                    scalars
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// A position in [`Plan::kernels`].
    pub kernel: usize,
    /// The kernel's arguments.
    pub operands: Vec<Operand>,
    /// `global` or `groups`, in one to three dimensions.
    pub extent: Vec<Expr>,
    /// Whether `extent` counts work-groups.
    pub in_groups: bool,
    /// The work-group's size, in as many dimensions; without it the back end chooses.
    pub local: Option<Vec<Expr>>,
    /// Bytes of local memory given at launch.
    pub shared: Option<Expr>,
    /// CUDA `__constant__` symbols and the slots they are set from.
    pub symbols: Vec<(String, usize)>,
}

/// A kernel's argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operand {
    /// The buffer in a slot.
    Buffer(usize),
    /// An [`Expr::Arg`] or [`Expr::Cast`], and its type.
    Scalar(Expr, Type),
}
