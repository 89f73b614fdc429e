//! Evaluates expressions, with the arithmetic that generated code calls. A property test holds the two together.

use crate::expr::{Binary, Expr, Kind, Property, Unary};
use std::fmt;
use tune_core::Number;
use tune_core::arithmetic::{self, Arithmetic};
use tune_core::tuning::Value;

/// What expressions can ask of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Properties {
    /// Work-items in a group.
    pub max_group_size: i64,
    /// Bytes of local memory in a group.
    pub local_memory: i64,
    /// Cores or multiprocessors.
    pub compute_units: i64,
    /// Bytes in a vector register.
    pub vector_bytes: i64,
    /// Whether it is a GPU.
    pub is_gpu: bool,
}

/// The values of the names an expression may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Env<'a> {
    /// The parameters, then the `define`s.
    pub constants: &'a [i64],
    /// One value per argument; that of a buffer says at most whether it is there.
    pub args: &'a [Value],
    /// `let` bindings and loop counters.
    pub locals: &'a [Value],
    /// The type parameters.
    pub instance: &'a [Number],
    /// The device.
    pub device: Properties,
}

/// An expression has no value: it overflows, divides by zero or casts out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow;

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("overflows, divides by zero or does not fit its type")
    }
}

impl std::error::Error for Overflow {}

impl Env<'_> {
    /// The value of `expr`.
    pub fn eval(&self, expr: &Expr) -> Result<Value, Overflow> {
        self.value(expr).ok_or(Overflow)
    }

    /// The value of an integer expression.
    pub fn int(&self, expr: &Expr) -> Result<i64, Overflow> {
        match self.value(expr) {
            Some(Value::Int(value)) => Ok(value),
            _ => Err(Overflow),
        }
    }

    /// Whether a condition is true. One that overflows is not.
    pub fn holds(&self, expr: &Expr) -> bool {
        matches!(self.value(expr), Some(Value::Bool(true)))
    }

    fn value(&self, expr: &Expr) -> Option<Value> {
        Some(match expr {
            Expr::Literal(value) => *value,
            Expr::Constant(index) => Value::Int(self.constants[*index]),
            Expr::Flag(index) => Value::Bool(self.constants[*index] != 0),
            Expr::Is(index, choice) => Value::Bool(self.constants[*index] == *choice as i64),
            Expr::Arg(index) => self.args[*index],
            Expr::Local(index) => self.locals[*index],
            Expr::Device(Property::MaxGroupSize) => Value::Int(self.device.max_group_size),
            Expr::Device(Property::LocalMemory) => Value::Int(self.device.local_memory),
            Expr::Device(Property::ComputeUnits) => Value::Int(self.device.compute_units),
            Expr::Device(Property::VectorBytes) => Value::Int(self.device.vector_bytes),
            Expr::Device(Property::IsGpu) => Value::Bool(self.device.is_gpu),
            Expr::SizeOf(ty) => Value::Int(ty.resolve(self.instance).size() as i64),
            Expr::Cast(inner, ty) => self.value(inner)?.cast(ty.resolve(self.instance))?,
            Expr::Widen(inner, Kind::Float) => self.value(inner)?.cast(Number::F64)?,
            Expr::Widen(inner, _) => self.value(inner)?,
            Expr::Rounded(inner, ty) => match ty.resolve(self.instance) {
                number if number.is_float() => self.value(inner)?.cast(number)?,
                _ => self.value(inner)?,
            },
            Expr::Unary(op, inner) => unary(*op, self.value(inner)?)?,
            Expr::Binary(op, left, right) => match (op, self.value(left)?) {
                (Binary::And, Value::Bool(false)) => Value::Bool(false),
                (Binary::Or, Value::Bool(true)) => Value::Bool(true),
                (_, left) => binary(*op, left, self.value(right)?)?,
            },
            Expr::If(test, yes, no) => self.value(if self.value(test)? == Value::Bool(true) { yes } else { no })?,
        })
    }
}

fn unary(op: Unary, value: Value) -> Option<Value> {
    match (op, value) {
        (Unary::Neg, Value::Int(a)) => Arithmetic::neg(a).map(Value::Int),
        (Unary::Neg, Value::Float(a)) => Arithmetic::neg(a).map(Value::Float),
        (Unary::Not, Value::Int(a)) => Some(Value::Int(!a)),
        (Unary::Not, Value::Bool(a)) => Some(Value::Bool(!a)),
        (Unary::Abs, Value::Int(a)) => Arithmetic::abs(a).map(Value::Int),
        (Unary::Abs, Value::Float(a)) => Arithmetic::abs(a).map(Value::Float),
        (Unary::Ilog2, Value::Int(a)) => arithmetic::ilog2(a).map(Value::Int),
        (Unary::IsPowerOfTwo, Value::Int(a)) => arithmetic::is_power_of_two(a).map(Value::Bool),
        (Unary::IsNan, Value::Float(a)) => arithmetic::is_nan(a).map(Value::Bool),
        (Unary::IsFinite, Value::Float(a)) => arithmetic::is_finite(a).map(Value::Bool),
        (Unary::NextPowerOfTwo, Value::Int(a)) => arithmetic::next_power_of_two(a).map(Value::Int),
        _ => None,
    }
}

fn binary(op: Binary, left: Value, right: Value) -> Option<Value> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => match op {
            Binary::IsMultipleOf => arithmetic::is_multiple_of(a, b).map(Value::Bool),
            Binary::IsAligned => arithmetic::is_aligned(a, b).map(Value::Bool),
            _ => match integer(op, a, b) {
                Some(value) => Some(Value::Int(value)),
                None => compare(op, a, b),
            },
        },
        (Value::Float(a), Value::Float(b)) => match op {
            Binary::Min => Some(Value::Float(a.min(b))),
            Binary::Max => Some(Value::Float(a.max(b))),
            _ => basic(op, a, b).map(Value::Float).or_else(|| compare(op, a, b)),
        },
        (Value::Bool(a), Value::Bool(b)) => Some(Value::Bool(match op {
            Binary::And | Binary::BitAnd => a & b,
            Binary::Or | Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            _ => return compare(op, a, b),
        })),
        _ => large(op, left.as_integer()?, right.as_integer()?),
    }
}

/// An operation on integers of which one is above [`i64::MAX`].
fn large(op: Binary, a: i128, b: i128) -> Option<Value> {
    let Some(on_large) = op.on_large() else { return compare(op, a, b) };
    let result = on_large.apply(a, b)?;
    if op.keeps_large() { Value::of_integer(result) } else { Some(Value::Bool(result != 0)) }
}

/// The operations that integers and floats share.
fn basic<T: Arithmetic>(op: Binary, a: T, b: T) -> Option<T> {
    match op {
        Binary::Add => a.add(b),
        Binary::Sub => a.sub(b),
        Binary::Mul => a.mul(b),
        Binary::Div => a.div(b),
        Binary::Rem => a.rem(b),
        _ => None,
    }
}

fn integer(op: Binary, a: i64, b: i64) -> Option<i64> {
    match op {
        Binary::Shl => arithmetic::shl(a, b),
        Binary::Shr => arithmetic::shr(a, b),
        Binary::BitAnd => Some(a & b),
        Binary::BitOr => Some(a | b),
        Binary::BitXor => Some(a ^ b),
        Binary::Min => Some(a.min(b)),
        Binary::Max => Some(a.max(b)),
        Binary::Pow => arithmetic::pow(a, b),
        Binary::DivCeil => arithmetic::div_ceil(a, b),
        Binary::NextMultipleOf => arithmetic::next_multiple_of(a, b),
        _ => basic(op, a, b),
    }
}

fn compare<T: PartialOrd>(op: Binary, a: T, b: T) -> Option<Value> {
    Some(Value::Bool(match op {
        Binary::Eq => a == b,
        Binary::Ne => a != b,
        Binary::Lt => a < b,
        Binary::Le => a <= b,
        Binary::Gt => a > b,
        Binary::Ge => a >= b,
        _ => return None,
    }))
}
