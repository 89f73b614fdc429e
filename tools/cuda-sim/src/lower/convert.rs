//! Moves, and conversions between types.

use super::float::{Finish, pair};
use super::line::{Line, WORD, parts};
use crate::error::Result;
use crate::machine::Register;
use crate::number::{Float, Integer, Rounding, Type};

pub fn lower(line: &mut Line) -> Result<()> {
    let to = line.ty()?;
    if line.name == "mov" {
        return copy(line, to);
    }
    let from = line.ty()?;
    let result = match (to, from) {
        (Type::Integer(to), Type::Integer(from)) if line.take("sat") => {
            return line.map::<1>(move |value, _, _| to.saturate(from.value(value)));
        }
        (Type::Integer(to), Type::Integer(from)) => return line.map::<1>(move |it, _, _| to.extend(from.extend(it))),
        (Type::Integer(to), Type::Float(from)) => to_integer(line, to, from)?,
        (Type::Float(to), Type::Integer(from)) => {
            let (rounding, finish) =
                (line.choice(&Rounding::TO_FLOAT).ok_or_else(|| line.unknown())?, Finish::take(line));
            let input = line.inputs::<1>(WORD)?;
            let rounded = line.code.compute(&input, move |value, _, _| to.round_integer(from.value(value), rounding));
            finish.output(line.code, to, rounded)
        }
        (Type::Float(to), Type::Float(from)) => to_floats::<1>(line, to, from)?[0],
        (Type::Pair(to), Type::Float(from)) => {
            let [upper, lower] = to_floats(line, to, from)?;
            pair(line.code, lower, upper)
        }
        _ => return Err(line.unknown()),
    };
    line.set(&[result])
}

/// A move, which may also join a vector's elements into one register or split one into them, the lowest first.
fn copy(line: &mut Line, ty: Type) -> Result<()> {
    let [to, from] = line.operands()?;
    let (values, pieces) = (line.values(parts(from), ty)?, parts(to).len());
    let piece = Integer::unsigned(ty.storage().bits / values.len().max(pieces).max(1) as u32);
    match (&values[..], pieces) {
        ([value], 1) => line.set(&[*value]),
        ([whole], 2 | 4) => {
            let shifted = |at| line.code.compute(&[*whole], move |whole, _, _| whole >> (at as u32 * piece.bits));
            let values: Vec<_> = (0..pieces).map(shifted).collect();
            line.set(&values)
        }
        ([lower @ .., highest], 1) if piece.bits > 0 => {
            let join = move |higher: u64, lower: u64, _| higher << piece.bits | lower & piece.mask();
            let whole = lower.iter().rfold(*highest, |higher, lower| line.code.compute(&[higher, *lower], join));
            line.set(&[whole])
        }
        _ => Err(line.unknown()),
    }
}

/// It always saturates. A NaN becomes 0, or only the highest bit if either type has 64 bits.
fn to_integer(line: &mut Line, to: Integer, from: Float) -> Result<Register> {
    let (rounding, finish) = (line.choice(&Rounding::TO_WHOLE).ok_or_else(|| line.unknown())?, Finish::take(line));
    let of_nan = if from == Float::Double || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    let [value] = line.inputs(Type::Float(from))?;
    let value = finish.input(line.code, from, value);
    Ok(line.code.compute(&[value], move |bits, _, _| match from.is_nan(bits) {
        true => of_nan,
        false => to.saturate(rounding.whole(from.value(bits)) as i128),
    }))
}

/// Converts each input. Here `.ftz` touches only singles.
fn to_floats<const N: usize>(line: &mut Line, to: Float, from: Float) -> Result<[Register; N]> {
    let whole = line.choice(&Rounding::TO_WHOLE);
    let (rounding, finish) = (line.choice(&Rounding::TO_FLOAT).unwrap_or(Rounding::Nearest), Finish::take(line));
    Ok(line.inputs(Type::Float(from))?.map(|value| {
        let value = finish.flushing_if(from == Float::Single).input(line.code, from, value);
        let converted = line.code.compute(&[value], move |bits, _, _| {
            let value = from.value(bits);
            to.round(whole.map_or(value, |whole| whole.whole(value)), rounding)
        });
        finish.flushing_if(to == Float::Single).output(line.code, to, converted)
    }))
}
