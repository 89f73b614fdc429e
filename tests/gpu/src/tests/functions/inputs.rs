//! The types and the values that a function is tried with.

use super::case::{Type, Value, WIDTHS, bits, bounds, least_normal, round_to, wrap};
use fastrand::Rng;
use std::f64::consts::{FRAC_PI_2, PI};
use tune_core::Number;

/// How much to try.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Each number type in one width, which changes from one function to the next.
    Quick,
    /// Each number type in every width, and more random values.
    Full,
}

impl Extent {
    /// The types for the function that is at `position` in its table.
    pub fn types(self, numbers: &[Number], widths: &[usize], position: usize) -> Vec<Type> {
        let widths_of = |(at, &number): (usize, &Number)| {
            let one = (position + at * (widths.len() / 2 + 1)) % widths.len();
            let widths = if self == Extent::Full { widths } else { &widths[one..=one] };
            widths.iter().map(move |&width| Type { number, width })
        };
        numbers.iter().enumerate().flat_map(widths_of).collect()
    }

    /// [`Extent::types`], of any width.
    pub fn any_types(self, numbers: &[Number], position: usize) -> Vec<Type> {
        self.types(numbers, &WIDTHS, position)
    }

    /// How many rows are random.
    pub fn random_rows(self) -> usize {
        if self == Extent::Full { 2000 } else { 200 }
    }

    /// Rows of one value for each of `arguments`: every combination of special values, and then random ones.
    pub fn rows(self, arguments: &[Type]) -> Vec<Vec<Value>> {
        let most = [usize::MAX, 28, 10][arguments.len() - 1];
        let mut rows = vec![Vec::new()];
        for argument in arguments {
            let values = &special(argument.number);
            let extend = |row: Vec<Value>| values.iter().take(most).map(move |value| [&row[..], &[*value]].concat());
            rows = rows.into_iter().flat_map(extend).collect();
        }
        let mut rng = Rng::with_seed(1);
        let mut row = || arguments.iter().map(|argument| random(argument.number, &mut rng)).collect();
        rows.extend((0..self.random_rows()).map(|_| row()));
        rows
    }
}

/// The values at which a function is most often wrong, the most telling first.
pub fn special(number: Number) -> Vec<Value> {
    if !number.is_float() {
        let (least, most) = bounds(number);
        let bits = i128::from(bits(number));
        let first = [0, 1, -1, least, most, 2, -3, most - 1, least + 1, most / 2 + 1, bits - 1, bits, bits + 1, 3, -2];
        let around = |power: u32| [1 << power, (1 << power) - 1, (1 << power) + 1, -(1 << power), -(1 << power) - 1];
        let all = first.into_iter().chain([24, 23, 7, 8, 15, 16, 31, 32, 53].into_iter().flat_map(around));
        return all.map(|value| Value::Integer(wrap(value, number))).collect();
    }
    let (most, epsilon) = match number {
        Number::F32 => (f32::MAX.into(), f32::EPSILON.into()),
        _ => (f64::MAX, f64::EPSILON),
    };
    let least = least_normal(number);
    let first = [0.0, 1.0, f64::INFINITY, 0.5, most, f64::NAN, 2.0, 3.0, 2.5, 1.0 + epsilon, least, least * epsilon];
    let ordinary = [1e20, 1e-30, 1.5, 0.1, 0.75, 0.5 - epsilon / 4.0, 1.0 - epsilon / 2.0, FRAC_PI_2, PI, 10.0, 1e-4];
    // Where exponentials and `tgamma` overflow, and where the fraction ends.
    let large = [35.0, 38.5, 88.5, 104.0, 127.5, 171.5, 709.5, 745.0, 1e5, 0.5 / epsilon + 0.5, 1.0 / epsilon + 1.0];
    let integer_ends = [7, 8, 15, 16, 31, 32, 63, 64].into_iter().flat_map(|power| {
        let end = 2f64.powi(power);
        [end, end - 0.5, end + 0.5, end * (1.0 - epsilon / 2.0)]
    });
    let all = first.into_iter().chain(ordinary).chain(large).chain(integer_ends);
    all.flat_map(|value| [value, -value]).map(|value| Value::Real(round_to(value, number))).collect()
}

/// A value of ordinary size, or of any.
pub fn random(number: Number, rng: &mut Rng) -> Value {
    let any = Value::from_bits(rng.u64(..), number);
    match (any, rng.u8(..4)) {
        // OpenCL need not support a signalling NaN.
        (Value::Real(value), 0) if !value.is_nan() => any,
        (Value::Real(_), kind) => {
            let reach = [1.0, 1.0, 4.0, 40.0][usize::from(kind)];
            Value::Real(round_to(reach * (2.0 * rng.f64() - 1.0), number))
        }
        (Value::Integer(_), 0) => any,
        (Value::Integer(value), _) => Value::Integer(value >> rng.u32(..bits(number))),
    }
}
