//! Comparisons, and choices by them.

use super::code::Code;
use super::float::{Finish, pair, upper_halves};
use super::line::Line;
use crate::error::Result;
use crate::machine::Register;
use crate::number::{Float, Rounding, Type};

/// The ways in which two values can compare. A relation is the set of those for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

const RELATIONS: [(&str, u64); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", UNORDERED | EQUAL),
    ("neu", UNORDERED | LESS | GREATER),
    ("ltu", UNORDERED | LESS),
    ("leu", UNORDERED | LESS | EQUAL),
    ("gtu", UNORDERED | GREATER),
    ("geu", UNORDERED | GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

#[inline(always)]
fn holds<T: PartialOrd>(relation: u64, a: T, b: T) -> u64 {
    let ordered = u64::from(a < b) * LESS + u64::from(a == b) * EQUAL + u64::from(a > b) * GREATER;
    (relation & if ordered == 0 { UNORDERED } else { ordered } != 0).into()
}

/// Emits a comparison of two values. Of two pairs of halves, it compares the lower halves.
fn compare(code: &mut Code, relation: u64, ty: Type, finish: Finish, values: &[Register]) -> Register {
    match ty {
        Type::Integer(ty) => code.compute(values, move |a, b, _| holds(relation, ty.rank(a), ty.rank(b))),
        Type::Float(format) | Type::Pair(format) => {
            let values: Vec<_> = values.iter().map(|value| finish.input(code, format, *value)).collect();
            code.compute(&values, move |a, b, _| holds(relation, format.value(a), format.value(b)))
        }
    }
}

fn select(code: &mut Code, if_true: Register, if_false: Register, predicate: Register) -> Register {
    code.compute(&[if_true, if_false, predicate], |a, b, predicate| if predicate & 1 == 1 { a } else { b })
}

pub fn lower(line: &mut Line) -> Result<()> {
    let ty = line.ty()?;
    let result = match line.name {
        "setp" => {
            let predicates = predicates(line, ty)?;
            return line.set(&predicates);
        }
        "set" => truth_value(line, ty)?,
        "selp" => {
            let [a, b, predicate] = line.inputs(ty)?;
            select(line.code, a, b, predicate)
        }
        "slct" => {
            let ([_, a, b, sign], sign_type, finish) = (line.operands()?, line.ty()?, Finish::take(line));
            let [a, b, sign] = [line.value(a, ty)?, line.value(b, ty)?, line.value(sign, sign_type)?];
            let zero = line.code.constant(0);
            let predicate = compare(line.code, GREATER | EQUAL, sign_type, finish, &[sign, zero]);
            select(line.code, a, b, predicate)
        }
        _ => return classify(line, ty),
    };
    line.set(&[result])
}

/// A comparison and, if the line has use for it, its opposite; or for pairs, that of each half. Each is then combined with
/// a further predicate, if the line has one.
fn predicates(line: &mut Line, ty: Type) -> Result<Vec<Register>> {
    let (relation, finish) = (line.choice(&RELATIONS).ok_or_else(|| line.unknown())?, Finish::take(line));
    let combine =
        line.choice::<fn(u64, u64) -> u64>(&[("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)]);
    let inputs = if combine.is_some() { line.inputs::<3>(ty)?.to_vec() } else { line.inputs::<2>(ty)?.to_vec() };
    let mut results = vec![compare(line.code, relation, ty, finish, &inputs[..2])];
    if matches!(ty, Type::Pair(_)) {
        let upper = upper_halves(line.code, &inputs[..2]);
        results.push(compare(line.code, relation, ty, finish, &upper));
    } else if line.destinations()?.len() == 2 {
        results.push(line.code.compute(&results, |holds, _, _| !holds));
    }
    if let Some(combine) = combine {
        for result in &mut results {
            *result = line.code.compute(&[*result, inputs[2]], move |a, b, _| combine(a, b));
        }
    }
    Ok(results)
}

/// Where a comparison holds, 1 as a float or all bits as an integer, and elsewhere 0.
fn truth_value(line: &mut Line, result: Type) -> Result<Register> {
    let truth = match result {
        Type::Float(format) | Type::Pair(format) => format.round(1.0, Rounding::Nearest),
        Type::Integer(_) => u64::MAX,
    };
    let ([truth, zero], ty) = ([truth, 0].map(|value| line.code.constant(value)), line.ty()?);
    let predicates = predicates(line, ty)?;
    let values: Vec<_> = predicates.into_iter().map(|predicate| select(line.code, truth, zero, predicate)).collect();
    Ok(if let [lower, upper] = values[..] { pair(line.code, lower, upper) } else { values[0] })
}

/// `testp`. It counts zero as normal.
fn classify(line: &mut Line, ty: Type) -> Result<()> {
    let Type::Float(format) = ty else { return Err(line.unknown()) };
    let test: fn(Float, u64) -> bool =
        match line.one_of(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
            "finite" => |format, magnitude| magnitude < format.infinity(),
            "infinite" => |format, magnitude| magnitude == format.infinity(),
            "number" => |format, magnitude| !format.is_nan(magnitude),
            "notanumber" => Float::is_nan,
            "normal" => |format, magnitude| magnitude < format.infinity() && format.flush(magnitude) == magnitude,
            _ => |format, magnitude| format.flush(magnitude) != magnitude,
        };
    let [value] = line.inputs(ty)?;
    let result = line.code.compute(&[value], move |value, _, _| test(format, format.magnitude(value)).into());
    line.set(&[result])
}
