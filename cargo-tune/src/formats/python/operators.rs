//! Python's binary operators: division rounds down, and a remainder has the divisor's sign.

use std::cmp::Ordering;

use super::value::{Fault, Value, spend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Or,
    Xor,
    And,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

/// The left-associative operators, loosest first.
pub(super) const ARITHMETIC: [&[(&str, Arithmetic)]; 6] = [
    &[("|", Arithmetic::Or)],
    &[("^", Arithmetic::Xor)],
    &[("&", Arithmetic::And)],
    &[("<<", Arithmetic::ShiftLeft), (">>", Arithmetic::ShiftRight)],
    &[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)],
    &[
        ("*", Arithmetic::Multiply),
        ("/", Arithmetic::Divide),
        ("//", Arithmetic::FloorDivide),
        ("%", Arithmetic::Remainder),
    ],
];

impl Arithmetic {
    #[inline]
    pub fn apply(self, a: &Value, b: &Value, steps: &mut u64) -> Result<Value, Fault> {
        if let (Some(a), Some(b)) = (a.integer(), b.integer()) {
            return self.on_integers(a, b);
        }
        if let (Some(a), Some(b)) = (a.number(), b.number()) {
            return self.on_floats(a, b);
        }
        match (self, a, b) {
            (Self::Add, Value::List(left), Value::List(right)) => {
                spend(steps, a.weight() + b.weight())?;
                Ok(Value::List(left.iter().chain(right.iter()).cloned().collect()))
            }
            _ => Err(Fault::Type("arithmetic needs two numbers, or two lists for `+`")),
        }
    }

    #[inline]
    pub fn on_integers(self, a: i64, b: i64) -> Result<Value, Fault> {
        let remainder =
            || a.checked_rem(b).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest });
        let result = match self {
            Self::FloorDivide | Self::Remainder if b == 0 => return Err(Fault::DivisionByZero),
            Self::ShiftLeft | Self::ShiftRight if b < 0 => return Err(Fault::Type("a shift is negative")),
            Self::Power if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            Self::Divide | Self::Power => return self.on_floats(a as f64, b as f64),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::And => Some(a & b),
            Self::ShiftLeft => i64::try_from(i128::from(a) << b.min(64)).ok(),
            Self::ShiftRight => Some(a >> b.min(63)),
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide => remainder().and_then(|rest| a.checked_sub(rest)?.checked_div(b)),
            Self::Remainder => remainder(),
        };
        result.map(Value::Int).ok_or(Fault::Overflow)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<Value, Fault> {
        let remainder = || if a % b != 0.0 && (a % b < 0.0) != (b < 0.0) { a % b + b } else { a % b };
        let result = match self {
            Self::Divide | Self::FloorDivide | Self::Remainder if b == 0.0 => return Err(Fault::DivisionByZero),
            Self::Power if a == 0.0 && b < 0.0 => return Err(Fault::DivisionByZero),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::FloorDivide => ((a - remainder()) / b).round(),
            Self::Remainder => remainder(),
            Self::Power => a.powf(b),
            _ => return Err(Fault::Type("bitwise operators need integers")),
        };
        if result.is_finite() { Ok(Value::Float(result)) } else { Err(Fault::Overflow) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Order(fn(Ordering) -> bool),
    In,
    NotIn,
}

pub(super) const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<", Comparison::Order(Ordering::is_lt)),
    ("<=", Comparison::Order(Ordering::is_le)),
    (">", Comparison::Order(Ordering::is_gt)),
    (">=", Comparison::Order(Ordering::is_ge)),
    ("in", Comparison::In),
];

impl Comparison {
    pub fn holds(self, a: &Value, b: &Value) -> Result<bool, Fault> {
        Ok(match (self, a, b) {
            (Self::Equal, ..) => equal(a, b),
            (Self::Unequal, ..) => !equal(a, b),
            (Self::Order(test), ..) => test(order(a, b)?),
            (Self::In, Value::Text(part), Value::Text(whole)) => whole.contains(&**part),
            (Self::In, ..) => b.items()?.iter().any(|item| equal(a, item)),
            (Self::NotIn, ..) => !Self::In.holds(a, b)?,
        })
    }
}

fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b)),
        _ => order(a, b) == Ok(Ordering::Equal),
    }
}

pub(super) fn order(a: &Value, b: &Value) -> Result<Ordering, Fault> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        _ => a.number().zip(b.number()).and_then(|(a, b)| a.partial_cmp(&b)),
    }
    .ok_or(Fault::Type("only two numbers or two strings can be ordered"))
}
