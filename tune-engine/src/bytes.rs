//! The contents of a buffer, on the host.
//!
//! Build scripts are not optimised, and there an iterator or a call costs ten times a plain loop's body. Hence the
//! `while` loops, here and in the comparison.

use tune_core::tuning::Value;
use tune_core::{Number, half, with_number};

/// Host memory, aligned for any number type.
#[derive(Clone, Default)]
pub struct Bytes {
    words: Vec<u64>,
    len: usize,
}

/// The values that random numbers are drawn from. For integers `high` may be one past the type's greatest value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Interval {
    pub low: Value,
    pub high: Value,
    pub includes_high: bool,
}

impl Bytes {
    /// `len` bytes of zero.
    pub fn zeroed(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(8)], len }
    }

    /// A copy of `values`.
    pub fn copied<T: bytemuck::Pod>(values: &[T]) -> Self {
        let mut bytes = Self::zeroed(size_of_val(values));
        bytes.get_mut().copy_from_slice(values);
        bytes
    }

    /// `len` bytes of numbers drawn evenly from `interval`.
    pub fn random(number: Number, len: usize, interval: Interval, seed: u64) -> Self {
        let Interval { low, high, includes_high } = interval;
        if number.is_half() {
            return Self::random_halves(number, len, interval, seed);
        }
        let mut data = Self::zeroed(len);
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
        match (low.as_integer(), high.as_integer()) {
            (Some(low), Some(high)) if !number.is_float() => {
                let span = high.abs_diff(low) + u128::from(includes_high);
                each!(T => (low + ((state as u128 * span) >> 64) as i128) as T);
            }
            _ => {
                let [low, high] = [low, high].map(Value::as_float);
                each!(T => {
                    let share = (state >> 11) as f64 / (1u64 << 53) as f64;
                    let value = (low * (1.0 - share) + high * share) as T;
                    if includes_high || value < high as T { value } else { low as T }
                });
            }
        }
        data
    }

    fn random_halves(number: Number, len: usize, interval: Interval, seed: u64) -> Self {
        let mut data = Self::random(Number::F32, 2 * len, interval, seed).narrowed(number);
        let [low, high] = [interval.low, interval.high].map(|end| half::narrow(number, end.as_float()));
        let (numbers, mut at) = (data.get_mut::<u16>(), 0);
        while at < numbers.len() && !interval.includes_high {
            if numbers[at] == high {
                numbers[at] = low;
            }
            at += 1;
        }
        data
    }

    /// These `f32`s as halves of the type `number`.
    pub fn narrowed(&self, number: Number) -> Self {
        let mut halves = Self::zeroed(self.len / 2);
        let (to, from, mut at) = (halves.get_mut::<u16>(), self.get::<f32>(), 0);
        while at < to.len() {
            to[at] = half::narrow(number, from[at] as f64);
            at += 1;
        }
        halves
    }

    /// The contents as numbers.
    pub fn get<T: bytemuck::Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.len / size_of::<T>()]
    }

    /// The contents as numbers, to write.
    pub fn get_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len / size_of::<T>()]
    }

    /// The contents as bytes.
    pub fn bytes(&self) -> &[u8] {
        self.get()
    }
}

#[test]
fn draws_cover_their_range_and_stay_inside_it() {
    let draw =
        |number, len, low, high, includes_high| Bytes::random(number, len, Interval { low, high, includes_high }, 1);
    let bytes = draw(Number::U8, 10_000, Value::Int(0), Value::Int(256), false);
    assert_eq!(bytes.get::<u8>().iter().collect::<std::collections::BTreeSet<_>>().len(), 256);
    let dice = draw(Number::I32, 4000, Value::Int(-2), Value::Int(3), true);
    assert_eq!((dice.get::<i32>().iter().min(), dice.get::<i32>().iter().max()), (Some(&-2), Some(&3)));
    let narrow = draw(Number::F32, 4000, Value::Float(1.0), Value::Float(1.000_000_2), false);
    assert!(narrow.get::<f32>().iter().all(|value| (1.0..1.000_000_2).contains(value)));
}
