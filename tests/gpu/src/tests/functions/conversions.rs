//! `convert_*` and `as_*`, between every two number types.

use super::case::{Case, Expected, INTEGERS, REALS, Type, Value, bounds, wrap};
use super::inputs::Extent;
use tune_core::Number;

type Rounding = (&'static str, fn(f64) -> f64);

const ROUNDINGS: [Rounding; 5] =
    [("", f64::trunc), ("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

pub fn cases(extent: Extent) -> Vec<Case> {
    let numbers = [&INTEGERS[..], &REALS].concat();
    let mut cases = Vec::new();
    for (position, &to) in numbers.iter().enumerate() {
        for (at, from) in extent.any_types(&numbers, position).into_iter().enumerate() {
            let (to, rows) = (from.of(to), extent.rows(&[from]));
            let mut add = |name: String, expect: &dyn Fn(Value) -> Expected| {
                cases.push(Case::by_lane(&format!("{name}(a)"), &[from], to, &rows, |row| expect(row[0])));
            };
            if from.number.size() == to.number.size() {
                add(format!("as_{to}"), &|value| match Value::from_bits(value.to_bits(from.number), to.number) {
                    Value::Real(value) => Expected::exact(value),
                    Value::Integer(value) => Expected::Integer(value),
                });
            }
            if to.number.is_float() {
                add(format!("convert_{to}{}", ["", "_rte"][at % 2]), &|value| to_real(value, to));
                continue;
            }
            // A rounding mode does nothing to an integer, so each pair of those gets one.
            let one = (position + at) % ROUNDINGS.len();
            let is_every = from.number.is_float() && (extent == Extent::Full || to.number == Number::I32);
            for (suffix, round) in if is_every { &ROUNDINGS } else { &ROUNDINGS[one..=one] } {
                add(format!("convert_{to}{suffix}"), &|value| to_integer(value, to, *round));
                add(format!("convert_{to}_sat{suffix}"), &|value| saturate(value, to, *round));
            }
        }
    }
    cases
}

fn to_real(value: Value, to: Type) -> Expected {
    Expected::exact(match value {
        // By way of `f64` it would be rounded twice.
        Value::Integer(value) if to.number == Number::F32 => (value as f32).into(),
        _ => value.real(),
    })
}

fn to_integer(value: Value, to: Type, round: fn(f64) -> f64) -> Expected {
    match value {
        Value::Integer(value) => Expected::Integer(wrap(value, to.number)),
        Value::Real(value) => {
            let whole = round(value) as i128;
            Expected::Integer(whole).only_if(!value.is_nan() && wrap(whole, to.number) == whole)
        }
    }
}

fn saturate(value: Value, to: Type, round: fn(f64) -> f64) -> Expected {
    let (least, most) = bounds(to.number);
    // Rust's cast makes zero of a NaN, as OpenCL's does.
    let whole = if let Value::Real(value) = value { round(value) as i128 } else { value.integer() };
    Expected::Integer(whole.clamp(least, most))
}
