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

/// What its `#[fill]` gives a buffer. Each field is filled alone, and padding holds zeros.
pub fn contents(
    buffer: &BufferArg,
    layout: &BufferLayout,
    env: Env,
    seed: u64,
    should_stop: &dyn Fn() -> bool,
) -> Result<Bytes, DataError> {
    if layout.fields.is_empty() {
        return Filler { layout, env, should_stop }.filled(buffer.fill.as_ref(), seed);
    }
    let mut data = Bytes::zeroed(layout.bytes());
    let positions = (0..layout.fields.len()).filter(|at| !layout.fields[*at].is_padding());
    for (plane, at) in layout.planes().into_iter().zip(positions) {
        let name = format!("{}{}", layout.name, plane.field.path);
        let field = Field { path: String::new(), ..plane.field.clone() };
        let layout = &BufferLayout::new(&name, vec![field], layout.len, layout.access);
        let filled = Filler { layout, env, should_stop }.filled(buffer.fill_of(at), seed | (at as u64) << 32)?;
        plane.scatter(&filled, &mut data);
    }
    Ok(data)
}

/// Fills a buffer that has numbers of one type, or one field of a buffer of structs.
struct Filler<'a> {
    layout: &'a BufferLayout,
    env: Env<'a>,
    should_stop: &'a dyn Fn() -> bool,
}

impl Filler<'_> {
    fn filled(&self, fill: Option<&Fill>, seed: u64) -> Result<Bytes, DataError> {
        let random = |interval| Bytes::random(self.layout.number, self.layout.bytes(), interval, seed);
        match fill {
            None | Some(Fill::Fields(_)) => Ok(random(USUAL)),
            Some(Fill::Range(low, high, includes_high)) => self.interval(low, high, *includes_high).map(random),
            Some(Fill::Constant(value)) => self.computed(value, false),
            Some(Fill::Indexed(value)) => self.computed(value, true),
        }
    }

    fn invalid(&self, cause: &str) -> DataError {
        DataError::Invalid { file: None, message: format!("the `#[fill]` of `{}` {cause}", self.layout.name) }
    }

    fn unfit(&self, place: &str) -> DataError {
        self.invalid(&format!("overflows or does not fit `{}`{place}", self.layout.number.name()))
    }

    /// A range that has values, all of which fit the buffer. An empty buffer takes any.
    fn interval(&self, low: &Expr, high: &Expr, includes_high: bool) -> Result<Interval, DataError> {
        let Self { layout, env, .. } = self;
        let (Ok(low), Ok(high)) = (env.eval(low), env.eval(high)) else { return Err(self.unfit("")) };
        let (is_empty, last) =
            match (low.as_integer(), high.as_integer(), low.cast(Number::F64), high.cast(Number::F64)) {
                (Some(from), Some(to), ..) => (
                    from > to || from == to && !includes_high,
                    Value::of_integer(to - i128::from(!includes_high)).unwrap_or(high),
                ),
                (.., Some(Value::Float(from)), Some(Value::Float(to))) if (from + to).is_finite() => {
                    (from > to || from == to && !includes_high, high)
                }
                _ => return Err(self.unfit("")),
            };
        if layout.len > 0 && is_empty {
            return Err(self.invalid("is an empty range"));
        }
        if layout.len > 0 && (low.cast(layout.number).is_none() || last.cast(layout.number).is_none()) {
            return Err(self.unfit(""));
        }
        Ok(Interval { low, high, includes_high })
    }

    /// Evaluates `value` for each element, or once unless it `uses_index`. The loops are plain, since build scripts are
    /// not optimised, and there an iterator costs ten times a plain loop's body.
    fn computed(&self, value: &Expr, uses_index: bool) -> Result<Bytes, DataError> {
        let Self { layout, env, should_stop } = *self;
        let BufferLayout { number, width, len, .. } = *layout;
        let mut data = Bytes::zeroed(layout.bytes());
        with_number!(number, T => {
            let (numbers, mut element, mut current) = (data.get_mut::<T>(), 0, 0 as T);
            while element < len {
                if element == 0 || uses_index {
                    if element % ELEMENTS_PER_LOOK == ELEMENTS_PER_LOOK - 1 && should_stop() {
                        return Err(DataError::Stopped);
                    }
                    let value = Env { locals: &[Value::Int(element as i64)], ..env }.eval(value);
                    current = match value.ok().and_then(|value| value.cast(number)) {
                        Some(Value::Int(int)) => int as T,
                        Some(Value::Large(large)) => large as T,
                        Some(Value::Float(float)) if number.is_half() => half::narrow(number, float) as T,
                        Some(Value::Float(float)) => float as T,
                        _ => return Err(self.unfit(&format!(" at element {element}"))),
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
}
