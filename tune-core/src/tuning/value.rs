//! A number or truth value whose type is known only at run time.

use crate::{Bits, Number, Primitive, half, with_number};
use std::fmt;

/// The value of an argument or an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// An integer of any type, if an `i64` holds it.
    Int(i64),
    /// A `u64` above [`i64::MAX`], such as a seed. It is never a size.
    Large(u64),
    /// A truth value.
    Bool(bool),
    /// A float of any type.
    Float(f64),
}

impl Value {
    /// The value of an integer, if an `i64` or a `u64` holds it.
    #[inline]
    pub fn of_integer(integer: i128) -> Option<Self> {
        integer.try_into().map(Self::Int).or_else(|_| integer.try_into().map(Self::Large)).ok()
    }

    /// The integer that is written as `text`.
    pub fn parse_integer(text: &str) -> Option<Self> {
        Self::of_integer(text.parse().ok()?)
    }

    /// The integer that it is, if it is one.
    #[inline]
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Int(int) => Some(int.into()),
            Self::Large(large) => Some(large.into()),
            Self::Bool(_) | Self::Float(_) => None,
        }
    }

    /// Converts as generated code does: like `as`, except that a value outside an integer type has no result.
    pub fn cast(self, to: Number) -> Option<Self> {
        if to.is_half() {
            return Some(Self::Float(half::widen(to, half::narrow(to, self.as_float())).into()));
        }
        with_number!(to, T => {
            let converted: T = match self {
                Self::Int(int) => int.cast(),
                Self::Large(large) => large.cast(),
                Self::Bool(flag) => u8::from(flag).cast(),
                Self::Float(float) => float.cast(),
            }?;
            if to.is_float() { Some(Self::Float(converted as f64)) } else { Self::of_integer(converted as i128) }
        })
    }

    /// The nearest `f64`.
    pub fn as_float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Large(large) => large as f64,
            Self::Bool(flag) => u8::from(flag).into(),
            Self::Float(float) => float,
        }
    }

    /// This value, which fits `number`, as a device sees it.
    pub fn bits(self, number: Number) -> Bits {
        if number.is_half() {
            return Bits::of_number(&half::narrow(number, self.as_float()).to_ne_bytes(), true);
        }
        with_number!(number, T => match self {
            Self::Int(int) => int as T,
            Self::Large(large) => large as T,
            Self::Bool(flag) => u8::from(flag) as T,
            Self::Float(float) => float as T,
        }.bits())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Large(value) => write!(f, "{value}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
