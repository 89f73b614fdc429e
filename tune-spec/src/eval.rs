//! Evaluates expressions. Generated code must compute the same values; a property test holds the two together.

use crate::expr::{Binary, Expr, Kind, Property, Unary, Value};
use crate::types::Number;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What expressions can ask of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// One value per argument; those of buffers are not read.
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
            Expr::Cast(inner, ty) => cast(self.value(inner)?, ty.resolve(self.instance))?,
            Expr::Widen(inner, Kind::Float) => cast(self.value(inner)?, Number::F64)?,
            Expr::Widen(inner, _) => self.value(inner)?,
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

/// Converts as `as` does, except that a value outside an integer type has no result.
pub fn cast(value: Value, to: Number) -> Option<Value> {
    let int = match (value, to) {
        (Value::Float(_), Number::F64) => return Some(value),
        (Value::Float(float), Number::F32) => return Some(Value::Float(float as f32 as f64)),
        (Value::Float(float), _) if float.is_nan() => return None,
        (Value::Float(float), _) => i64::try_from(float as i128).ok()?,
        (Value::Bool(flag), _) => flag as i64,
        (Value::Int(int), _) => int,
    };
    let (least, most) = to.bounds();
    match to {
        Number::F32 => Some(Value::Float(int as f32 as f64)),
        Number::F64 => Some(Value::Float(int as f64)),
        _ if least <= int && int <= most => Some(Value::Int(int)),
        _ => None,
    }
}

fn unary(op: Unary, value: Value) -> Option<Value> {
    Some(match (op, value) {
        (Unary::Neg, Value::Int(a)) => Value::Int(a.checked_neg()?),
        (Unary::Neg, Value::Float(a)) => Value::Float(-a),
        (Unary::Not, Value::Int(a)) => Value::Int(!a),
        (Unary::Not, Value::Bool(a)) => Value::Bool(!a),
        (Unary::Abs, Value::Int(a)) => Value::Int(a.checked_abs()?),
        (Unary::Abs, Value::Float(a)) => Value::Float(a.abs()),
        (Unary::Ilog2, Value::Int(a)) => Value::Int(a.checked_ilog2()?.into()),
        (Unary::IsPowerOfTwo, Value::Int(a)) => Value::Bool(a > 0 && a & (a - 1) == 0),
        (Unary::NextPowerOfTwo, Value::Int(a)) => {
            Value::Int(u64::try_from(a).ok()?.next_power_of_two().try_into().ok()?)
        }
        _ => return None,
    })
}

fn binary(op: Binary, left: Value, right: Value) -> Option<Value> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => match op {
            Binary::IsMultipleOf => Some(Value::Bool(if b == 0 { a == 0 } else { a.wrapping_rem(b) == 0 })),
            _ => integer(op, a, b).map(Value::Int).or_else(|| compare(op, a, b)),
        },
        (Value::Float(a), Value::Float(b)) => Some(Value::Float(match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Rem => a % b,
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            _ => return compare(op, a, b),
        })),
        (Value::Bool(a), Value::Bool(b)) => Some(Value::Bool(match op {
            Binary::And | Binary::BitAnd => a & b,
            Binary::Or | Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            _ => return compare(op, a, b),
        })),
        _ => None,
    }
}

fn integer(op: Binary, a: i64, b: i64) -> Option<i64> {
    match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div => a.checked_div(b),
        Binary::Rem => a.checked_rem(b),
        Binary::Shl if (0..64).contains(&b) => i64::try_from(i128::from(a) << b).ok(),
        Binary::Shr if (0..64).contains(&b) => Some(a >> b),
        Binary::BitAnd => Some(a & b),
        Binary::BitOr => Some(a | b),
        Binary::BitXor => Some(a ^ b),
        Binary::Min => Some(a.min(b)),
        Binary::Max => Some(a.max(b)),
        Binary::Pow => a.checked_pow(b.try_into().ok()?),
        Binary::DivCeil if b > 0 => Some(a / b + i64::from(a % b > 0)),
        Binary::NextMultipleOf => integer(Binary::DivCeil, a, b)?.checked_mul(b),
        _ => None,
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
