//! Arithmetic on integers.

use super::line::{Line, WORD};
use crate::error::Result;
use crate::machine::Register;
use crate::number::Integer;

/// A GPU has no divider, and takes about this many instructions instead.
const DIVISION_CYCLES: u32 = 20;

pub fn lower(line: &mut Line) -> Result<()> {
    let ty = line.integer()?;
    match line.name {
        "add" | "addc" | "sub" | "subc" => {
            let [a, b] = line.inputs(WORD)?;
            sum(line, ty, [a, b])
        }
        "mul" | "mul24" => {
            let factors = line.inputs(WORD)?;
            let (product, _) = product(line, ty, factors)?;
            line.set(&[product])
        }
        "mad" | "madc" | "mad24" => {
            let [a, b, c] = line.inputs(WORD)?;
            let (product, ty) = product(line, ty, [a, b])?;
            sum(line, ty, [product, c])
        }
        "div" | "rem" => divide(line, ty),
        "abs" => line.map::<1>(move |a, _, _| (ty.extend(a) as i64).unsigned_abs()),
        "neg" => line.map::<1>(|a, _, _| a.wrapping_neg()),
        "min" => line.map::<2>(move |a, b, _| ty.least(a, b)),
        "max" => line.map::<2>(move |a, b, _| ty.greatest(a, b)),
        "sad" => line.map::<3>(move |a, b, c| c.wrapping_add(ty.rank(a).abs_diff(ty.rank(b)))),
        "dp4a" | "dp2a" => dot_product(line, ty),
        _ => Err(line.unknown()),
    }
}

/// The part of a product that the line asks for, and its type.
fn product(line: &mut Line, ty: Integer, factors: [Register; 2]) -> Result<(Register, Integer)> {
    let (part, is_short) = (line.one_of(&["lo", "hi", "wide"])?, line.name.ends_with("24"));
    let factor = if is_short { Integer { bits: 24, ..ty } } else { ty };
    let shift = match (part, is_short) {
        ("hi", true) => 16,
        ("hi", false) => ty.bits,
        _ => 0,
    };
    let product = match shift {
        64 => line.code.compute(&factors, move |a, b, _| (ty.value(a).wrapping_mul(ty.value(b)) >> 64) as u64),
        0 if part == "lo" && !is_short => line.code.compute(&factors, |a, b, _| a.wrapping_mul(b)),
        _ => line.code.compute(&factors, move |a, b, _| factor.extend(a).wrapping_mul(factor.extend(b)) >> shift),
    };
    Ok((product, if part == "wide" { Integer { bits: 64.min(ty.bits * 2), ..ty } } else { ty }))
}

/// Sets the destination to a sum or a difference, which may saturate, take a carry or leave one.
fn sum(line: &mut Line, ty: Integer, [a, b]: [Register; 2]) -> Result<()> {
    let sign = if line.name.starts_with("sub") { -1 } else { 1 };
    let (takes_carry, leaves_carry) = (line.name.ends_with('c'), line.take("cc"));
    let result = if takes_carry || leaves_carry {
        let (carry, unsigned) = (line.code.carry(), Integer::unsigned(ty.bits));
        let from = [a, b, if takes_carry { carry } else { line.code.constant(0) }];
        let exact = move |a, b, carry: u64| unsigned.value(a) + sign * (unsigned.value(b) + i128::from(carry & 1));
        let result = line.code.compute(&from, move |a, b, carry| exact(a, b, carry) as u64);
        if leaves_carry {
            let left = line.code.compute(&from, move |a, b, carry| (exact(a, b, carry) >> ty.bits) as u64);
            line.code.assign(carry, left);
        }
        result
    } else if line.take("sat") {
        line.code.compute(&[a, b], move |a, b, _| ty.saturate(ty.value(a) + sign * ty.value(b)))
    } else if sign < 0 {
        line.code.compute(&[a, b], |a, b, _| a.wrapping_sub(b))
    } else {
        line.code.compute(&[a, b], |a, b, _| a.wrapping_add(b))
    };
    line.set(&[result])
}

/// Dividing by zero is no fault, and sets every bit.
fn divide(line: &mut Line, ty: Integer) -> Result<()> {
    line.code.cycles = DIVISION_CYCLES;
    let is_remainder = line.name == "rem";
    line.map::<2>(move |a, b, _| match (ty.extend(a), ty.extend(b), ty.is_signed, is_remainder) {
        (_, 0, ..) => u64::MAX,
        (a, b, false, false) => a / b,
        (a, b, false, true) => a % b,
        (a, b, true, false) => (a as i64).wrapping_div(b as i64) as u64,
        (a, b, true, true) => (a as i64).wrapping_rem(b as i64) as u64,
    })
}

/// Four bytes by four bytes, or two 16-bit numbers by the lower or upper two bytes.
fn dot_product(line: &mut Line, first: Integer) -> Result<()> {
    let second = Integer { bits: 8, ..line.integer()? };
    let (terms, skipped) = match line.name {
        "dp4a" => (4, 0),
        _ => (2, if line.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let first = Integer { bits: 32 / terms, ..first };
    line.map::<3>(move |a, b, c| {
        let term = |at| first.extend(a >> (at * first.bits)).wrapping_mul(second.extend(b >> ((at + skipped) * 8)));
        (0..terms).map(term).fold(c, u64::wrapping_add)
    })
}
