//! The checked arithmetic of launch functions. Generated code and the tuner's evaluator both call it, so they compute
//! the same values. Each operation is Rust's of that name, and gives `None` where that would overflow or panic.
#![allow(missing_docs)]

use crate::Primitive;

/// What `as` takes.
pub trait Castable {
    fn convert<T: Primitive>(self) -> Option<T>;
}

impl<N: Primitive> Castable for N {
    #[inline]
    fn convert<T: Primitive>(self) -> Option<T> {
        self.cast()
    }
}

impl Castable for bool {
    #[inline]
    fn convert<T: Primitive>(self) -> Option<T> {
        u8::from(self).cast()
    }
}

#[inline]
pub fn cast<T: Primitive>(value: impl Castable) -> Option<T> {
    value.convert()
}

/// An integer of any type, in one that holds them all.
#[inline]
pub fn wide(value: impl Primitive) -> Option<i128> {
    value.cast::<i64>().map(i128::from).or_else(|| value.cast::<u64>().map(i128::from))
}

/// The nearest value that `T` holds, if `T` is a float. Otherwise `value` itself.
#[inline]
pub fn rounded<T: Primitive>(value: f64) -> f64 {
    T::from_float(value).filter(|narrow| narrow.bits().is_float()).and_then(Primitive::cast).unwrap_or(value)
}

/// The operations that integers and floats share.
pub trait Arithmetic: Sized {
    fn add(self, other: Self) -> Option<Self>;
    fn sub(self, other: Self) -> Option<Self>;
    fn mul(self, other: Self) -> Option<Self>;
    fn div(self, other: Self) -> Option<Self>;
    fn rem(self, other: Self) -> Option<Self>;
    fn neg(self) -> Option<Self>;
    fn abs(self) -> Option<Self>;
}

macro_rules! arithmetic {
    ($ty:ty: $($name:ident($($arg:ident),*) = $value:expr;)*) => {
        impl Arithmetic for $ty {$(
            #[inline]
            fn $name($($arg: Self),*) -> Option<Self> {
                $value
            }
        )*}
    };
}

arithmetic! { i64:
    add(self, b) = self.checked_add(b);
    sub(self, b) = self.checked_sub(b);
    mul(self, b) = self.checked_mul(b);
    div(self, b) = self.checked_div(b);
    rem(self, b) = self.checked_rem(b);
    neg(self) = self.checked_neg();
    abs(self) = self.checked_abs();
}

arithmetic! { f64:
    add(self, b) = Some(self + b);
    sub(self, b) = Some(self - b);
    mul(self, b) = Some(self * b);
    div(self, b) = Some(self / b);
    rem(self, b) = Some(self % b);
    neg(self) = Some(-self);
    abs(self) = Some(f64::abs(self));
}

#[inline]
pub fn shl(a: i64, b: i64) -> Option<i64> {
    (0..64).contains(&b).then(|| i128::from(a) << b)?.try_into().ok()
}

#[inline]
pub fn shr(a: i64, b: i64) -> Option<i64> {
    a.checked_shr(b.try_into().ok()?)
}

#[inline]
pub fn pow(a: i64, b: i64) -> Option<i64> {
    a.checked_pow(b.try_into().ok()?)
}

#[inline]
pub fn div_ceil(a: i64, b: i64) -> Option<i64> {
    // Most launches divide by a power of two, for which a division is needlessly slow.
    if b > 0 && b & (b - 1) == 0 {
        return Some((a >> b.trailing_zeros()) + i64::from(a & (b - 1) != 0));
    }
    (b > 0).then(|| a / b + i64::from(a % b > 0))
}

#[inline]
pub fn next_multiple_of(a: i64, b: i64) -> Option<i64> {
    div_ceil(a, b)?.checked_mul(b)
}

#[inline]
pub fn is_multiple_of(a: i64, b: i64) -> Option<bool> {
    Some(if b == 0 { a == 0 } else { a.wrapping_rem(b) == 0 })
}

/// The most bytes that `x.is_aligned(..)` can ask for: those of a `double16`, for which any buffer's start is aligned.
pub const MOST_ALIGNMENT: usize = 128;

/// Whether a view that begins at this `byte` of a buffer is aligned to `bytes`, which must be a power of two.
#[inline]
pub fn is_aligned(byte: i64, bytes: i64) -> Option<bool> {
    (bytes > 0 && MOST_ALIGNMENT as i64 % bytes == 0).then(|| byte & (bytes - 1) == 0)
}

#[inline]
pub fn ilog2(a: i64) -> Option<i64> {
    a.checked_ilog2().map(i64::from)
}

#[inline]
pub fn is_power_of_two(a: i64) -> Option<bool> {
    Some(u64::try_from(a).is_ok_and(u64::is_power_of_two))
}

#[inline]
pub fn next_power_of_two(a: i64) -> Option<i64> {
    u64::try_from(a).ok()?.next_power_of_two().try_into().ok()
}

#[inline]
pub fn is_nan(a: f64) -> Option<bool> {
    Some(a.is_nan())
}

#[inline]
pub fn is_finite(a: f64) -> Option<bool> {
    Some(a.is_finite())
}

/// The operations, besides comparisons, that also take a `u64` above [`i64::MAX`].
#[derive(Clone, Copy, Debug)]
pub enum OnLarge {
    Add,
    Sub,
    Div,
    Rem,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
    /// It gives 0 or 1.
    IsMultipleOf,
}

impl OnLarge {
    /// Each operand is an `i64` or a `u64`. The operation is that of `i64` if that holds both, and else that of `u64`.
    #[inline]
    pub fn apply(self, a: i128, b: i128) -> Option<i128> {
        match (i64::try_from(a), i64::try_from(b), self) {
            (Ok(a), Ok(b), _) => self.signed(a, b).map(i128::from),
            // A mask such as `!0xFF` is negative here.
            (.., Self::BitAnd) => Some(a & b),
            _ => self.unsigned(a.try_into().ok()?, b.try_into().ok()?).map(i128::from),
        }
    }
}

macro_rules! on_large {
    ($($name:ident: $ty:ty, $is_multiple_of:expr;)*) => {
        impl OnLarge {$(
            #[inline]
            fn $name(self, a: $ty, b: $ty) -> Option<$ty> {
                match self {
                    Self::Add => a.checked_add(b),
                    Self::Sub => a.checked_sub(b),
                    Self::Div => a.checked_div(b),
                    Self::Rem => a.checked_rem(b),
                    Self::Shr => a.checked_shr(b.try_into().ok()?),
                    Self::BitAnd => Some(a & b),
                    Self::BitOr => Some(a | b),
                    Self::BitXor => Some(a ^ b),
                    Self::Min => Some(a.min(b)),
                    Self::Max => Some(a.max(b)),
                    Self::IsMultipleOf => $is_multiple_of(a, b).map(<$ty>::from),
                }
            }
        )*}
    };
}

on_large! {
    signed: i64, is_multiple_of;
    unsigned: u64, |a: u64, b| Some(a.is_multiple_of(b));
}

/// The values of a `for`.
#[inline]
pub fn range(start: i64, end: i64, step: i64, reversed: bool) -> Option<impl Iterator<Item = i64>> {
    let step = u64::try_from(step).ok().filter(|step| *step > 0)?;
    let trips = if end > start { end.abs_diff(start).div_ceil(step) } else { 0 };
    Some((0..trips).map(move |trip| start.wrapping_add_unsigned(step * if reversed { trips - 1 - trip } else { trip })))
}
