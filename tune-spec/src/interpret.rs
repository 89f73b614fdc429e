//! Runs a plan without a device, giving the steps that the compiled function would enqueue.

use crate::eval::{Env, Overflow};
use crate::expr::{Expr, Value};
use crate::limits;
use crate::plan::{Launch, Operand, Plan, Range, Statement};
use crate::types::Number;
use std::fmt;

/// One thing to enqueue. Buffers are numbered as they come to exist: the arguments, then each scratch buffer.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Step<'a> {
    Scratch { number: Number, width: usize, len: i64 },
    Fill { buffer: usize, value: Value, number: Number },
    Copy { to: usize, from: usize },
    Launch(Call<'a>),
}

/// A [`Launch`] with its expressions evaluated.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Call<'a> {
    pub kernel: usize,
    pub operands: Vec<Actual>,
    pub extent: Vec<i64>,
    pub in_groups: bool,
    pub local: Option<Vec<i64>>,
    pub shared: Option<i64>,
    pub symbols: Vec<(&'a str, usize)>,
}

/// An evaluated [`Operand`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Actual {
    Buffer(usize),
    Scalar(Value, Number),
}

/// Why a plan could not be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanError {
    /// An expression has no value.
    Overflow,
    /// Its loops make more than [`limits::TRIPS`] trips.
    TooManyTrips,
}

impl From<Overflow> for PlanError {
    fn from(_: Overflow) -> Self {
        Self::Overflow
    }
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overflow => write!(f, "an expression in the body {Overflow}"),
            Self::TooManyTrips => write!(f, "the body's loops pass the limit of {} trips", limits::TRIPS),
        }
    }
}

impl std::error::Error for PlanError {}

impl Plan {
    /// The steps of one call with `buffers` buffer arguments.
    pub fn steps(&self, env: Env, buffers: usize) -> Result<Vec<Step<'_>>, PlanError> {
        let mut run = Run {
            plan: self,
            env,
            locals: vec![Value::Int(0); self.locals],
            slots: (0..self.slots.len()).collect(),
            buffers,
            trips: 0,
            returned: false,
            steps: Vec::new(),
        };
        run.block(&self.statements)?;
        Ok(run.steps)
    }
}

struct Run<'a, 'e> {
    plan: &'a Plan,
    env: Env<'e>,
    locals: Vec<Value>,
    /// The buffer now in each slot.
    slots: Vec<usize>,
    buffers: usize,
    trips: u64,
    returned: bool,
    steps: Vec<Step<'a>>,
}

impl<'a> Run<'a, '_> {
    fn env(&self) -> Env<'_> {
        Env { locals: &self.locals, ..self.env }
    }

    fn block(&mut self, statements: &'a [Statement]) -> Result<(), PlanError> {
        for statement in statements {
            if !self.returned {
                self.statement(statement)?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<(), PlanError> {
        match statement {
            Statement::Let { local, value } => self.locals[*local] = self.env().eval(value)?,
            Statement::If { test, yes, no } => {
                self.block(if self.env().eval(test)? == Value::Bool(true) { yes } else { no })?;
            }
            Statement::For { local, range, body } => self.repeat(*local, range, body)?,
            Statement::Scratch { slot, len } => {
                let element = self.plan.slots[*slot];
                let (number, len) = (element.ty.resolve(self.env.instance), self.env().int(len)?);
                self.steps.push(Step::Scratch { number, width: element.width(), len });
                self.slots[*slot] = self.buffers;
                self.buffers += 1;
            }
            Statement::Fill { slot, value } => {
                let number = self.plan.slots[*slot].ty.resolve(self.env.instance);
                self.steps.push(Step::Fill { buffer: self.slots[*slot], value: self.env().eval(value)?, number });
            }
            Statement::Copy { to, from } => {
                self.steps.push(Step::Copy { to: self.slots[*to], from: self.slots[*from] })
            }
            Statement::Swap(a, b) => self.slots.swap(*a, *b),
            Statement::Launch(launch) => self.steps.push(Step::Launch(self.call(launch)?)),
            Statement::Return => self.returned = true,
        }
        Ok(())
    }

    fn repeat(&mut self, local: usize, range: &Range, body: &'a [Statement]) -> Result<(), PlanError> {
        let env = self.env();
        let (start, end, step) = (env.int(&range.start)?, env.int(&range.end)?, env.int(&range.step)?);
        if step <= 0 {
            return Err(PlanError::Overflow);
        }
        let trips = if end > start { end.abs_diff(start).div_ceil(step as u64) } else { 0 };
        for trip in 0..trips {
            self.trips += 1;
            if self.trips > limits::TRIPS {
                return Err(PlanError::TooManyTrips);
            }
            let index = if range.reversed { trips - 1 - trip } else { trip };
            self.locals[local] = Value::Int(start.wrapping_add_unsigned(index * step as u64));
            self.block(body)?;
            if self.returned {
                break;
            }
        }
        Ok(())
    }

    fn call(&self, launch: &'a Launch) -> Result<Call<'a>, Overflow> {
        let env = self.env();
        let sizes = |exprs: &Vec<Expr>| exprs.iter().map(|expr| env.int(expr)).collect::<Result<Vec<_>, _>>();
        let actual = |operand: &Operand| match operand {
            Operand::Buffer(slot) => Ok(Actual::Buffer(self.slots[*slot])),
            Operand::Scalar(expr, ty) => Ok(Actual::Scalar(env.eval(expr)?, ty.resolve(env.instance))),
        };
        Ok(Call {
            kernel: launch.kernel,
            operands: launch.operands.iter().map(actual).collect::<Result<_, _>>()?,
            extent: sizes(&launch.extent)?,
            in_groups: launch.in_groups,
            local: launch.local.as_ref().map(sizes).transpose()?,
            shared: launch.shared.as_ref().map(|bytes| env.int(bytes)).transpose()?,
            symbols: launch.symbols.iter().map(|(name, slot)| (name.as_str(), self.slots[*slot])).collect(),
        })
    }
}
