//! Makes the contents that `#[fill]` describes.

use tune_core::tuning::Value;
use tune_core::{Field, Number, half, with_number};
use tune_engine::problem::{BufferLayout, Bytes, DataError, Interval};
use tune_spec::eval::Env;
use tune_spec::expr::Expr;
use tune_spec::function::{BufferArg, Fill};

/// What a buffer with no `#[fill]` is drawn from.
const USUAL: Interval = Interval { low: Value::Float(-1.0), high: Value::Float(1.0), includes_high: false };
/// Elements between two looks at whether to stop.
const ELEMENTS_PER_LOOK: usize = 1 << 16;

enum FillError {
    Unfit,
    UnfitAt { element: usize },
    EmptyRange,
    Stopped,
}

/// What its `#[fill]` gives a buffer. Each field is filled alone, and padding holds zeros.
pub fn contents(
    buffer: &BufferArg,
    layout: &BufferLayout,
    env: Env,
    seed: u64,
    should_stop: &dyn Fn() -> bool,
) -> Result<Bytes, DataError> {
    if layout.fields.is_empty() {
        return field_contents(buffer.fill.as_ref(), layout, env, seed, should_stop);
    }
    let mut data = Bytes::zeroed(layout.bytes());
    let positions = (0..layout.fields.len()).filter(|at| !layout.fields[*at].is_padding());
    for (plane, at) in layout.planes().into_iter().zip(positions) {
        let (name, whole) =
            (format!("{}{}", layout.name, plane.field.path), Field { path: String::new(), ..plane.field.clone() });
        let (alone, seed) =
            (BufferLayout::new(&name, vec![whole], layout.len, layout.access), seed | (at as u64) << 32);
        plane.scatter(&field_contents(buffer.fill_of(at), &alone, env, seed, should_stop)?, &mut data);
    }
    Ok(data)
}

fn field_contents(
    fill: Option<&Fill>,
    layout: &BufferLayout,
    env: Env,
    seed: u64,
    should_stop: &dyn Fn() -> bool,
) -> Result<Bytes, DataError> {
    let random = |interval| Bytes::random(layout.number, layout.bytes(), interval, seed);
    let filled = match fill {
        None | Some(Fill::Fields(_)) => Ok(random(USUAL)),
        Some(Fill::Range(low, high, includes_high)) => interval(low, high, *includes_high, layout, env).map(random),
        Some(Fill::Constant(value)) => computed(value, false, layout, env, should_stop),
        Some(Fill::Indexed(value)) => computed(value, true, layout, env, should_stop),
    };
    filled.map_err(|error| {
        let unfit = format!("overflows or does not fit `{}`", layout.number.name());
        let cause = match error {
            FillError::Unfit => unfit,
            FillError::UnfitAt { element } => format!("{unfit} at element {element}"),
            FillError::EmptyRange => "is an empty range".into(),
            FillError::Stopped => return DataError::Stopped,
        };
        DataError::Invalid { file: None, message: format!("the `#[fill]` of `{}` {cause}", layout.name) }
    })
}

/// A range that has values, all of which fit the buffer. An empty buffer takes any.
fn interval(
    low: &Expr,
    high: &Expr,
    includes_high: bool,
    layout: &BufferLayout,
    env: Env,
) -> Result<Interval, FillError> {
    let (Ok(low), Ok(high)) = (env.eval(low), env.eval(high)) else { return Err(FillError::Unfit) };
    let (is_empty, last) = match (low, high, low.cast(Number::F64), high.cast(Number::F64)) {
        (Value::Int(low), Value::Int(high), ..) => {
            (low > high || low == high && !includes_high, Value::Int(high.saturating_sub(i64::from(!includes_high))))
        }
        (.., Some(Value::Float(from)), Some(Value::Float(to))) if (from + to).is_finite() => {
            (from > to || from == to && !includes_high, high)
        }
        _ => return Err(FillError::Unfit),
    };
    if layout.len > 0 && is_empty {
        return Err(FillError::EmptyRange);
    }
    if layout.len > 0 && (low.cast(layout.number).is_none() || last.cast(layout.number).is_none()) {
        return Err(FillError::Unfit);
    }
    Ok(Interval { low, high, includes_high })
}

/// Build scripts are not optimised, and there an iterator costs ten times a plain loop's body.
fn computed(
    value: &Expr,
    uses_index: bool,
    layout: &BufferLayout,
    env: Env,
    should_stop: &dyn Fn() -> bool,
) -> Result<Bytes, FillError> {
    let BufferLayout { number, width, len, .. } = *layout;
    let mut data = Bytes::zeroed(layout.bytes());
    with_number!(number, T => {
        let (numbers, mut element, mut current) = (data.get_mut::<T>(), 0, 0 as T);
        while element < len {
            if element == 0 || uses_index {
                if element % ELEMENTS_PER_LOOK == ELEMENTS_PER_LOOK - 1 && should_stop() {
                    return Err(FillError::Stopped);
                }
                let value = Env { locals: &[Value::Int(element as i64)], ..env }.eval(value);
                current = match value.ok().and_then(|value| value.cast(number)) {
                    Some(Value::Int(int)) => int as T,
                    Some(Value::Float(float)) if number.is_half() => half::narrow(number, float) as T,
                    Some(Value::Float(float)) => float as T,
                    _ => return Err(FillError::UnfitAt { element }),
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
