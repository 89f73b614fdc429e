//! Decides whether output is right.

use super::protocol::Bytes;
use crate::plan::with_number;
use tune_spec::function::Tolerance;
use tune_spec::types::Number;

/// Bytes that are passed over at once when they are the same as some already known to be right.
const CHUNK: usize = 16 << 10;

/// The relative tolerance. The defaults leave room for sums of some thousands of terms taken in another order.
pub fn relative(tolerance: Tolerance, number: Number) -> f64 {
    tolerance.rel.unwrap_or(if number == Number::F32 { 1e-4 } else { 1e-11 })
}

/// What one pass over a reference's floats finds.
#[derive(Default)]
pub struct Survey {
    /// The root mean square of the finite ones.
    pub rms: f64,
    /// The first NaN that was not there before the run.
    pub first_nan: Option<usize>,
    /// Whether a NaN from before the run is left.
    pub has_old_nan: bool,
}

/// `before` gives the bytes that a number had before the run.
pub fn survey<'a>(values: &Bytes, number: Number, before: impl Fn(usize) -> &'a [u8]) -> Survey {
    let mut survey = Survey::default();
    // Squares are summed relative to the largest value so far, so that they cannot overflow.
    let (mut largest, mut squares, mut finite, mut at) = (f64::MIN_POSITIVE, 0.0, 0.0, 0);
    with_number!(number, T => {
        let numbers = values.get::<T>();
        let count = if number.is_float() { numbers.len() } else { 0 };
        while at < count {
            let value = numbers[at] as f64;
            let size = if value < 0.0 { -value } else { value };
            if size <= f64::MAX {
                if size > largest {
                    squares *= (largest / size) * (largest / size);
                    largest = size;
                }
                squares += (size / largest) * (size / largest);
                finite += 1.0;
            } else if value.is_nan() && numbers[at].to_ne_bytes() == before(at) {
                survey.has_old_nan = true;
            } else if value.is_nan() {
                survey.first_nan.get_or_insert(at);
            }
            at += 1;
        }
    });
    survey.rms = if finite > 0.0 { largest * (squares / finite).sqrt() } else { 0.0 };
    survey
}

/// The right contents of one buffer.
pub struct Expected {
    pub want: Bytes,
    number: Number,
    rel: f64,
    abs: f64,
    /// The last output that passed without being the same. Candidates often round alike, and comparing bytes is the
    /// one thing that is fast in an unoptimised build.
    accepted: Option<Bytes>,
}

impl Expected {
    pub fn new(want: Bytes, number: Number, rel: f64, abs: f64) -> Self {
        Self { want, number, rel, abs, accepted: None }
    }

    /// The position of the first number that is wrong.
    pub fn first_wrong(&mut self, got: &Bytes) -> Option<usize> {
        let (size, mut is_new) = (self.number.size(), false);
        for (index, chunk) in got.bytes().chunks(CHUNK).enumerate() {
            let same = |known: &Bytes| known.bytes()[index * CHUNK..][..chunk.len()] == *chunk;
            if !same(&self.want) && !self.accepted.as_ref().is_some_and(same) {
                is_new = true;
                let start = index * CHUNK / size;
                if let Some(wrong) = self.scan(got, start, start + chunk.len() / size) {
                    return Some(wrong);
                }
            }
        }
        if is_new {
            self.accepted
                .get_or_insert_with(|| Bytes::zeroed(got.bytes().len()))
                .get_mut()
                .copy_from_slice(got.bytes());
        }
        None
    }

    fn scan(&self, got: &Bytes, mut at: usize, end: usize) -> Option<usize> {
        let (rel, abs, is_float) = (self.rel, self.abs, self.number.is_float());
        with_number!(self.number, T => {
            let (got, want) = (got.get::<T>(), self.want.get::<T>());
            while at < end {
                if got[at] != want[at] {
                    let (error, size) = (got[at] as f64 - want[at] as f64, want[at] as f64);
                    let (error, size) = (if error < 0.0 { -error } else { error }, if size < 0.0 { -size } else { size });
                    // A NaN fails both comparisons, and passes only as the very one that the reference left alone.
                    let is_near = is_float && error <= f64::MAX && error <= abs + rel * size;
                    if !is_near && got[at].to_ne_bytes() != want[at].to_ne_bytes() {
                        return Some(at);
                    }
                }
                at += 1;
            }
        });
        None
    }

    /// What is wrong with the number at `at`, given the mark of unwritten memory if the buffer had one.
    pub fn describe(&self, got: &Bytes, at: usize, poison: Option<&[u8]>) -> String {
        with_number!(self.number, T => {
            let (got, want) = (got.get::<T>()[at], self.want.get::<T>()[at]);
            match [got, want].map(|value| poison == Some(&value.to_ne_bytes()[..])) {
                [true, _] => format!("is left unwritten, and should be {want:?}"),
                [_, true] => format!("is {got:?}, and should be left unwritten"),
                _ => format!("is {got:?}, and should be {want:?}"),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes<T: bytemuck::Pod>(values: &[T]) -> Bytes {
        let mut bytes = Bytes::zeroed(size_of_val(values));
        bytes.get_mut().copy_from_slice(values);
        bytes
    }

    #[test]
    fn each_number_is_judged_by_its_own_size() {
        let unwritten = f32::from_bits(0x7FA5_A5A5);
        for (want, got, passes) in [
            (-1000.0, -1000.05, true),
            (-1000.0, -1000.2, false),
            (-1000.0, 1000.0, false),
            (0.0, -0.0, true),
            (0.0, 0.0009, true),
            (0.0, 0.002, false),
            (1.0, f32::NAN, false),
            (1.0, f32::INFINITY, false),
            (f32::INFINITY, f32::INFINITY, true),
            (f32::INFINITY, f32::MAX, false),
            (f32::INFINITY, f32::NEG_INFINITY, false),
            (unwritten, unwritten, true),
            (unwritten, f32::NAN, false),
            (unwritten, 0.0, false),
        ] {
            let mut expected = Expected::new(bytes(&[1.0, want]), Number::F32, 1e-4, 1e-3);
            assert_eq!(expected.first_wrong(&bytes(&[1.00001, got])), (!passes).then_some(1), "{got} for {want}");
        }
        let mut exact = Expected::new(bytes(&[1u64 << 60]), Number::U64, 0.5, 9.0);
        assert_eq!(exact.first_wrong(&bytes(&[(1u64 << 60) + 1])), Some(0));
    }

    #[test]
    fn errors_do_not_add_up_over_accepted_outputs() {
        let mut expected = Expected::new(bytes(&[1.0f32; 10_000]), Number::F32, 0.0, 0.1);
        let mut got = [1.08f32; 10_000];
        assert_eq!(expected.first_wrong(&bytes(&got)), None);
        got[9_999] = 1.16;
        assert_eq!(expected.first_wrong(&bytes(&got)), Some(9_999));
        assert_eq!(expected.first_wrong(&bytes(&got)), Some(9_999));
    }

    #[test]
    fn the_scale_of_huge_values_is_finite() {
        let found = survey(&bytes(&[3e300, -3e300, f64::INFINITY, f64::NAN]), Number::F64, |_| &[0; 8]);
        assert_eq!((found.rms, found.first_nan), (3e300, Some(3)));
    }
}
