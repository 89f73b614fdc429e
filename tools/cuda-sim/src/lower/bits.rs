//! Logic, shifts and fields of bits.

use super::line::{Line, WORD};
use crate::error::Result;
use crate::number::Integer;
use crate::ptx::Operand;

/// The lowest `count` bits, for any count.
fn lowest(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// `high` and `low` as the halves of one number.
fn joined(low: u64, high: u64) -> u64 {
    high << 32 | low & lowest(32)
}

pub fn lower(line: &mut Line) -> Result<()> {
    let ty = line.integer()?;
    match line.name {
        "and" => line.map::<2>(|a, b, _| a & b),
        "or" => line.map::<2>(|a, b, _| a | b),
        "xor" => line.map::<2>(|a, b, _| a ^ b),
        "not" => line.map::<1>(|a, _, _| !a),
        "cnot" => line.map::<1>(move |a, _, _| (a & ty.mask() == 0).into()),
        "lop3" => by_table(line),
        // A distance of the type's width or more shifts everything out.
        "shl" => line.map::<2>(|a, by, _| a.unbounded_shl(by as u32)),
        "shr" if ty.is_signed => line.map::<2>(move |a, by, _| (ty.extend(a) as i64).unbounded_shr(by as u32) as u64),
        "shr" => line.map::<2>(move |a, by, _| (a & ty.mask()).unbounded_shr(by as u32)),
        "shf" => {
            let (is_left, count) = (line.one_of(&["l", "r"])? == "l", count_of_bits(line)?);
            line.map::<3>(move |a, b, by| joined(a, b) >> if is_left { 32 - count(by) } else { count(by) })
        }
        "prmt" => line.map::<3>(|a, b, choices| {
            let byte = |choice: u64| (joined(a, b) >> ((choice & 7) * 8)) as i8 >> if choice & 8 == 0 { 0 } else { 7 };
            u32::from_le_bytes([0, 4, 8, 12].map(|at| byte(choices >> at) as u8)).into()
        }),
        "popc" => line.map::<1>(move |a, _, _| (a & ty.mask()).count_ones().into()),
        "clz" => line.map::<1>(move |a, _, _| ((a & ty.mask()).leading_zeros() - (64 - ty.bits)).into()),
        "brev" => line.map::<1>(move |a, _, _| a.reverse_bits() >> (64 - ty.bits)),
        "bfind" => highest_bit(line, ty),
        "bfe" => line.map::<3>(move |a, start, length| extract(ty, a, (start as u8).into(), (length as u8).into())),
        "bfi" => {
            let [field, into, start, length] = line.inputs(WORD)?;
            let place = line.code.compute(&[start, length], |start, length, _| joined(start, length));
            let result = line.code.compute(&[field, into, place], |field, into, place| {
                let [start, length] = [place, place >> 32].map(|number| u32::from(number as u8));
                let mask = lowest(length).unbounded_shl(start);
                into & !mask | field.unbounded_shl(start) & mask
            });
            line.set(&[result])
        }
        "szext" => {
            let count = count_of_bits(line)?;
            line.map::<2>(move |a, length, _| extract(ty, a, 0, count(length)))
        }
        "bmsk" => {
            let count = count_of_bits(line)?;
            line.map::<2>(move |start, length, _| lowest(count(length)) << count(start))
        }
        _ => Err(line.unknown()),
    }
}

/// What `.clamp` or `.wrap` makes of a count of bits.
fn count_of_bits(line: &mut Line) -> Result<impl Fn(u64) -> u32 + use<>> {
    let is_clamped = line.one_of(&["clamp", "wrap"])? == "clamp";
    Ok(move |count| if is_clamped { 32.min(count as u32) } else { count as u32 % 32 })
}

/// A field, with its own highest bit as its sign. Beyond the type's width, a signed value repeats its sign.
fn extract(ty: Integer, value: u64, start: u32, length: u32) -> u64 {
    let shifted = (ty.value(value) >> start.min(64)) as u64;
    if length == 0 { 0 } else { Integer { bits: length.min(64), ..ty }.extend(shifted) }
}

/// The highest bit that is not a copy of the sign, or all bits set if there is none.
fn highest_bit(line: &mut Line, ty: Integer) -> Result<()> {
    let is_distance = line.take("shiftamt");
    line.map::<1>(move |a, _, _| {
        let magnitude = if ty.value(a) < 0 { !ty.extend(a) } else { ty.extend(a) };
        magnitude.checked_ilog2().map_or(u64::MAX, |bit| if is_distance { ty.bits - 1 - bit } else { bit }.into())
    })
}

/// Any function of three bits, given by its truth table.
fn by_table(line: &mut Line) -> Result<()> {
    let &[_, _, _, _, Operand::Integer(table)] = line.operands()? else { return Err(line.unknown()) };
    let [a, b, c, _] = line.inputs(WORD)?;
    let result = line.code.compute(&[a, b, c], move |a, b, c| {
        let literal = |value: u64, is_set: i64| if is_set == 0 { !value } else { value };
        let rows = (0..8).filter(|row| table >> row & 1 == 1);
        rows.fold(0, |all, row| all | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
    });
    line.set(&[result])
}
