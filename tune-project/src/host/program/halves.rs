//! `f16` and `bf16` for a host program, which `rustc` compiles with no other crate. They have the `half` crate's
//! methods, constants and operators, and round as the tuner does.

#![allow(non_camel_case_types)]

use super::__half_format::Format;
use std::cmp::Ordering;
use std::{fmt, iter, ops};

const SIGN: u16 = 0x8000;

macro_rules! operators {
    ($half:ident: $($Operator:ident $method:ident $Assign:ident $assign:ident),*) => {$(
        impl<Other: std::borrow::Borrow<$half>> ops::$Operator<Other> for $half {
            type Output = $half;
            fn $method(self, other: Other) -> $half {
                $half::from_f32(ops::$Operator::$method(self.to_f32(), other.borrow().to_f32()))
            }
        }
        impl<Other: std::borrow::Borrow<$half>> ops::$Operator<Other> for &$half {
            type Output = $half;
            fn $method(self, other: Other) -> $half {
                ops::$Operator::$method(*self, other)
            }
        }
        impl<Other: std::borrow::Borrow<$half>> ops::$Assign<Other> for $half {
            fn $assign(&mut self, other: Other) {
                *self = ops::$Operator::$method(*self, other);
            }
        }
    )*};
}

/// Gives a half the methods of the same names that `f32` has.
macro_rules! through_f32 {
    ($($test:ident)*; $($unary:ident)*; $($binary:ident)*) => {
        $(pub fn $test(self) -> bool { self.to_f32().$test() })*
        $(pub fn $unary(self) -> Self { Self::from_f32(self.to_f32().$unary()) })*
        $(pub fn $binary(self, other: Self) -> Self { Self::from_f32(self.to_f32().$binary(other.to_f32())) })*
    };
}

macro_rules! half {
    ($half:ident, $format:expr) => {
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $half(u16);

        impl $half {
            const FORMAT: Format = $format;
            pub const ZERO: Self = Self(0);
            pub const NEG_ZERO: Self = Self(SIGN);
            pub const ONE: Self = Self::from_f64(1.0);
            pub const NEG_ONE: Self = Self::from_f64(-1.0);
            pub const PI: Self = Self::from_f64(std::f64::consts::PI);
            pub const E: Self = Self::from_f64(std::f64::consts::E);
            pub const EPSILON: Self = Self::from_f64(1.0 / Self::MIN_POSITIVE.0 as f64);
            pub const MIN_POSITIVE: Self = Self(1 << Self::FORMAT.layout().0);
            pub const MAX: Self = Self(Self::INFINITY.0 - 1);
            pub const MIN: Self = Self(Self::MAX.0 | SIGN);
            pub const INFINITY: Self = Self::from_f64(f64::INFINITY);
            pub const NEG_INFINITY: Self = Self(Self::INFINITY.0 | SIGN);
            pub const NAN: Self = Self::from_f64(f64::NAN);

            pub const fn from_f64(value: f64) -> Self {
                Self(Self::FORMAT.narrow(value))
            }
            pub const fn from_f32(value: f32) -> Self {
                Self::from_f64(value as f64)
            }
            pub const fn from_f32_const(value: f32) -> Self {
                Self::from_f32(value)
            }
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }
            pub const fn from_le_bytes(bytes: [u8; 2]) -> Self {
                Self(u16::from_le_bytes(bytes))
            }
            pub const fn from_ne_bytes(bytes: [u8; 2]) -> Self {
                Self(u16::from_ne_bytes(bytes))
            }
            pub const fn to_f64(self) -> f64 {
                self.to_f32() as f64
            }
            pub const fn to_f32(self) -> f32 {
                Self::FORMAT.widen(self.0)
            }
            pub const fn to_bits(self) -> u16 {
                self.0
            }
            pub const fn to_le_bytes(self) -> [u8; 2] {
                self.0.to_le_bytes()
            }
            pub const fn to_ne_bytes(self) -> [u8; 2] {
                self.0.to_ne_bytes()
            }
            pub fn clamp(self, least: Self, most: Self) -> Self {
                Self::from_f32(self.to_f32().clamp(least.to_f32(), most.to_f32()))
            }
            pub fn total_cmp(&self, other: &Self) -> Ordering {
                self.to_f32().total_cmp(&other.to_f32())
            }
            through_f32!(is_nan is_finite is_infinite is_sign_negative is_sign_positive; signum; min max copysign);
        }

        operators!($half:
            Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
            Div div DivAssign div_assign, Rem rem RemAssign rem_assign
        );

        impl ops::Neg for $half {
            type Output = Self;
            fn neg(self) -> Self {
                Self(self.0 ^ SIGN)
            }
        }
        impl PartialEq for $half {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }
        impl PartialOrd for $half {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }
        impl<Item: std::borrow::Borrow<$half>> iter::Sum<Item> for $half {
            fn sum<I: Iterator<Item = Item>>(items: I) -> Self {
                Self::from_f32(items.map(|item| item.borrow().to_f32()).sum())
            }
        }
        impl<Item: std::borrow::Borrow<$half>> iter::Product<Item> for $half {
            fn product<I: Iterator<Item = Item>>(items: I) -> Self {
                Self::from_f32(items.map(|item| item.borrow().to_f32()).product())
            }
        }
        impl From<$half> for f32 {
            fn from(half: $half) -> Self {
                half.to_f32()
            }
        }
        impl From<$half> for f64 {
            fn from(half: $half) -> Self {
                half.to_f64()
            }
        }
        impl From<i8> for $half {
            fn from(int: i8) -> Self {
                Self::from_f32(int.into())
            }
        }
        impl From<u8> for $half {
            fn from(int: u8) -> Self {
                Self::from_f32(int.into())
            }
        }
        impl fmt::Debug for $half {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }
        impl fmt::Display for $half {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    };
}

half!(f16, Format::F16);
half!(bf16, Format::BF16);

#[test]
fn every_value_converts_as_in_the_half_crate() {
    macro_rules! compare {
        ($half:ident) => {
            for bits in (0..=u16::MAX).filter(|bits| !half::$half::from_bits(*bits).is_nan()) {
                let value = half::$half::from_bits(bits).to_f32();
                assert_eq!($half::from_bits(bits).to_f32().to_bits(), value.to_bits());
                // Halfway to the next, which is a tie, and on either side of that.
                let step = (value - half::$half::from_bits(bits ^ 1).to_f32()).abs();
                let tie = value + (step / 2.0).copysign(value);
                for near in [value, tie, tie.next_up(), tie.next_down()].into_iter().filter(|near| !near.is_nan()) {
                    assert_eq!($half::from_f32(near).to_bits(), half::$half::from_f32(near).to_bits(), "{near}");
                }
            }
            assert!($half::from_f32(f32::NAN).is_nan());
            assert_eq!(($half::EPSILON + $half::ONE).to_bits(), (half::$half::EPSILON + half::$half::ONE).to_bits());
            assert_eq!($half::MIN.to_bits(), half::$half::MIN.to_bits());
        };
    }
    compare!(f16);
    compare!(bf16);
}
