//! Python's values, and the ways evaluation fails.

use std::fmt;
use std::sync::Arc;

/// How much of a string one step pays for.
const BYTES_PER_STEP: u64 = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(Arc<str>),
    /// Also a tuple or a range.
    List(Arc<[Value]>),
}

impl Value {
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Bool(flag) => *flag,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            _ => self.number() != Some(0.0),
        }
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        match *self {
            Self::Int(integer) => Some(integer),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.integer().map(|integer| integer as f64),
        }
    }

    pub(super) fn items(&self) -> Result<&[Self], Fault> {
        match self {
            Self::List(items) => Ok(items),
            _ => Err(Fault::Type("a list is needed")),
        }
    }

    /// The most work that one operation on this can take. It counts shared lists each time they occur.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::weight).sum::<u64>(),
            Self::Text(text) => 1 + text.len() as u64 / BYTES_PER_STEP,
            _ => 1,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(integer) => write!(f, "{integer}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    DivisionByZero,
    Overflow,
    TooLong,
    Type(&'static str),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DivisionByZero => "division by zero",
            Self::Overflow => "a result is not a real number that fits in 64 bits",
            Self::TooLong => "evaluating it takes too many steps",
            Self::Type(message) => message,
        })
    }
}

impl std::error::Error for Fault {}

/// Takes `cost` off `steps`.
pub(super) fn spend(steps: &mut u64, cost: u64) -> Result<(), Fault> {
    *steps = steps.checked_sub(cost).ok_or(Fault::TooLong)?;
    Ok(())
}
