//! The instructions marked `.approx` and `.full`.
//!
//! Their bits on a GPU are not published, only bounds on their errors. These stay within the bounds and have the same
//! weaknesses, so that a kernel which needs more than is promised goes wrong here too.

use super::{Float, Rounding};
use std::f64::consts::TAU;

/// Keeps 23 bits after the point, for an instruction whose error is bounded only absolutely.
fn fixed_point(value: f64) -> f64 {
    const SCALE: f64 = (1 << 23) as f64;
    (value * SCALE).trunc() / SCALE
}

/// The angle is first turned into a single's worth of revolutions, so a large one loses its fraction.
fn revolutions(angle: f64) -> f64 {
    f64::from((angle / TAU) as f32).fract() * TAU
}

pub fn sine(angle: f64) -> f64 {
    fixed_point(revolutions(angle).sin())
}

pub fn cosine(angle: f64) -> f64 {
    fixed_point(revolutions(angle).cos())
}

pub fn logarithm(value: f64) -> f64 {
    fixed_point(value.log2())
}

/// It has 11 good bits.
pub fn hyperbolic_tangent(value: f64) -> f64 {
    f64::from_bits(value.tanh().to_bits() & !0 << 41)
}

/// Rounds an approximate result of a single toward zero, so that it is often not the nearest. A half is the nearest.
pub fn round(format: Float, value: f64) -> u64 {
    let nearest = format.round(value, Rounding::Nearest);
    let rounded = format.value(nearest);
    if format == Float::Single && rounded.is_normal() && rounded.abs() > value.abs() { nearest - 1 } else { nearest }
}

/// `div.full`: the product with a reciprocal that has a single's precision and any exponent.
pub fn quotient(a: f64, b: f64) -> f64 {
    a * f64::from_bits(b.recip().to_bits().wrapping_add(1 << 28) & !0 << 29)
}

/// `div.approx`, whose reciprocal vanishes for a divisor above 2^126.
pub fn quick_quotient(a: f64, b: f64) -> f64 {
    if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { quotient(a, b) }
}

/// The forms for doubles with `.ftz`, which read and write only the upper 32 bits.
pub fn upper_word(function: impl Fn(f64) -> f64, bits: u64) -> u64 {
    let result = function(f64::from_bits(bits & !0 << 32));
    if result.is_nan() { 0x7fff_ffff << 32 } else { result.to_bits() & !0 << 32 }
}
