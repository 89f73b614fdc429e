//! PTX's types and their arithmetic.
//!
//! Every value is held in a `u64`. The bits above its type's width mean nothing, so each operation ignores them.

pub mod approximate;
mod float;

pub use float::{Arithmetic, Float, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// An integer, untyped bits, or a predicate, which has one bit.
    Integer(Integer),
    Float(Float),
    /// Two 16-bit floats in 32 bits.
    Pair(Float),
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let integer = |bits, is_signed| Self::Integer(Integer { bits, is_signed });
        Some(match name {
            "pred" => integer(1, false),
            "f16" => Self::Float(Float::Half),
            "bf16" => Self::Float(Float::Brain),
            "f32" => Self::Float(Float::Single),
            "f64" => Self::Float(Float::Double),
            "f16x2" => Self::Pair(Float::Half),
            "bf16x2" => Self::Pair(Float::Brain),
            _ => {
                let bits = name.strip_prefix(['b', 'u', 's'])?.parse().ok()?;
                [8, 16, 32, 64].contains(&bits).then_some(integer(bits, name.starts_with('s')))?
            }
        })
    }

    /// The integer type that a load or a move treats it as.
    pub fn storage(self) -> Integer {
        match self {
            Self::Integer(integer) => integer,
            Self::Float(float) => Integer::unsigned(float.bits()),
            Self::Pair(_) => Integer::U32,
        }
    }

    pub fn bytes(self) -> usize {
        self.storage().bits.div_ceil(8) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub const U32: Self = Self::unsigned(32);

    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, is_signed: false }
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The value with zeros or its sign in all the bits above it.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        let sign = u64::from(self.is_signed) << (self.bits - 1);
        ((value & self.mask()) ^ sign).wrapping_sub(sign)
    }

    /// A number that is ordered as the values of this type are.
    #[inline(always)]
    pub fn rank(self, value: u64) -> u64 {
        (value & self.mask()) ^ u64::from(self.is_signed) << (self.bits - 1)
    }

    #[inline(always)]
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed { (self.extend(bits) as i64).into() } else { self.extend(bits).into() }
    }

    /// The nearest value of this type.
    pub fn saturate(self, value: i128) -> u64 {
        let least = -(i128::from(self.is_signed) << (self.bits - 1));
        value.clamp(least, least + i128::from(self.mask())) as u64
    }

    #[inline(always)]
    pub fn least(self, a: u64, b: u64) -> u64 {
        if self.rank(a) < self.rank(b) { a } else { b }
    }

    #[inline(always)]
    pub fn greatest(self, a: u64, b: u64) -> u64 {
        if self.rank(a) > self.rank(b) { a } else { b }
    }
}
