//! Makes the contents of buffers.
//!
//! Build scripts are not optimised, and there an iterator or a call costs ten times a plain loop's body. Hence the
//! `while` loops, here and in the comparison.

use super::protocol::Bytes;
use crate::plan::with_number;
use tune_runtime::__private::Bits;
use tune_spec::eval::{Env, cast};
use tune_spec::expr::{Expr, Value};
use tune_spec::function::{BufferArg, Fill};
use tune_spec::types::Number;

/// What marks memory as unwritten: a signalling NaN, which no arithmetic gives, or an unlikely integer.
/// A small integer's mark may be a right value too, so there are two marks.
pub fn poison(number: Number, second: bool) -> Bits {
    match number {
        Number::F32 => Bits::new(&0x7FA5_A5A5u32.to_ne_bytes()),
        Number::F64 => Bits::new(&0x7FF5_A5A5_A5A5_A5A5u64.to_ne_bytes()),
        _ => Bits::new(&[if second { 0x5B } else { 0xA5 }; 8][..number.size()]),
    }
}

/// Numbers drawn evenly from `low..high`. For integers `high` may be one past the type's greatest value.
pub fn random(number: Number, bytes: usize, (low, high): (Value, Value), closed: bool, seed: u64) -> Bytes {
    let mut data = Bytes::zeroed(bytes);
    let mut state = fastrand::Rng::with_seed(seed).u64(1..);
    macro_rules! each {
        ($ty:ident => $value:expr) => {
            with_number!(number, $ty => {
                let (numbers, mut at) = (data.get_mut::<$ty>(), 0);
                let count = numbers.len();
                while at < count {
                    state ^= state << 13;
                    state ^= state >> 7;
                    state ^= state << 17;
                    numbers[at] = $value;
                    at += 1;
                }
            })
        };
    }
    match (low, high) {
        (Value::Int(low), Value::Int(high)) if !number.is_float() => {
            let span = u128::from(high.abs_diff(low)) + u128::from(closed);
            each!(T => (low as i128 + ((state as u128 * span) >> 64) as i128) as T);
        }
        _ => {
            let [low, high] = [low, high].map(|end| match cast(end, Number::F64) {
                Some(Value::Float(end)) => end,
                _ => 0.0,
            });
            each!(T => {
                let share = (state >> 11) as f64 / (1u64 << 53) as f64;
                let value = (low * (1.0 - share) + high * share) as T;
                if closed || value < high as T { value } else { low as T }
            });
        }
    }
    data
}

/// What `#[fill]` gives a buffer of `len` elements, or why it gives nothing.
pub fn contents(buffer: &BufferArg, len: usize, env: Env, seed: u64) -> Result<Bytes, String> {
    let (number, width) = (buffer.element.ty.resolve(env.instance), buffer.element.width());
    let bytes = len * width * number.size();
    let unfit = || format!("overflows or does not fit `{}`", number.name());
    let (value, is_constant): (&Expr, _) = match &buffer.fill {
        None => return Ok(random(number, bytes, (Value::Float(-1.0), Value::Float(1.0)), false, seed)),
        Some(Fill::Range(low, high, closed)) => {
            let ends = (env.eval(low).map_err(|_| unfit())?, env.eval(high).map_err(|_| unfit())?);
            let (is_empty, last) = match (ends, cast(ends.0, Number::F64), cast(ends.1, Number::F64)) {
                ((Value::Int(low), Value::Int(high)), ..) => {
                    (low > high || low == high && !closed, Value::Int(high.saturating_sub(i64::from(!closed))))
                }
                (_, Some(Value::Float(low)), Some(Value::Float(high))) if (low + high).is_finite() => {
                    (low > high || low == high && !closed, ends.1)
                }
                _ => return Err(unfit()),
            };
            return match (len > 0 && is_empty, len == 0 || cast(ends.0, number).and(cast(last, number)).is_some()) {
                (true, _) => Err("is an empty range".into()),
                (_, false) => Err(unfit()),
                _ => Ok(random(number, bytes, ends, *closed, seed)),
            };
        }
        Some(Fill::Constant(value)) => (value, true),
        Some(Fill::Indexed(value)) => (value, false),
    };
    let mut data = Bytes::zeroed(bytes);
    with_number!(number, T => {
        let (numbers, mut element, mut current) = (data.get_mut::<T>(), 0, 0 as T);
        while element < len {
            if element == 0 || !is_constant {
                let value = Env { locals: &[Value::Int(element as i64)], ..env }.eval(value);
                current = match value.ok().and_then(|value| cast(value, number)) {
                    Some(Value::Int(int)) => int as T,
                    Some(Value::Float(float)) => float as T,
                    _ => return Err(format!("{} at element {element}", unfit())),
                };
            }
            let mut at = element * width;
            element += 1;
            while at < element * width {
                numbers[at] = current;
                at += 1;
            }
        }
    });
    Ok(data)
}

#[test]
fn draws_cover_their_range_and_stay_inside_it() {
    let bytes = random(Number::U8, 10_000, (Value::Int(0), Value::Int(256)), false, 1);
    assert_eq!(bytes.get::<u8>().iter().collect::<std::collections::BTreeSet<_>>().len(), 256);
    let dice = random(Number::I32, 4000, (Value::Int(-2), Value::Int(3)), true, 2);
    assert_eq!((dice.get::<i32>().iter().min(), dice.get::<i32>().iter().max()), (Some(&-2), Some(&3)));
    let narrow = random(Number::F32, 4000, (Value::Float(1.0), Value::Float(1.000_000_2)), false, 3);
    assert!(narrow.get::<f32>().iter().all(|value| (1.0..1.000_000_2).contains(value)));
}
