//! Decides whether the numbers of one plane are right.

use crate::bytes::Bytes;
use crate::outcome::Mismatch;
use crate::plane::Plane;
use crate::protocol::Comparison;
use std::ops::Range;
use std::sync::Arc;
use tune_core::{Bits, with_number};

/// Bytes that are passed over at once when they are the same as some already known to be right.
const CHUNK: usize = 16 << 10;

/// The right contents of one plane.
pub struct ExpectedPlane {
    pub want: Arc<Bytes>,
    pub plane: Plane,
    pub comparison: Comparison,
    /// For each number, what its own sensitivity adds to the absolute tolerance; empty until that is measured.
    pub slack: Option<Arc<Bytes>>,
    /// The last output that passed without being the same. Candidates often round alike, and comparing bytes is the
    /// one thing that is fast in an unoptimised build.
    accepted: Option<Bytes>,
}

/// What marks a number as unwritten, in a buffer that is only written.
#[derive(Clone, Copy)]
pub struct Unwritten {
    /// In the right output.
    pub in_want: Bits,
    /// In the run being checked.
    pub in_got: Bits,
}

impl ExpectedPlane {
    pub fn new(want: Arc<Bytes>, plane: Plane, comparison: Comparison) -> Self {
        Self { want, plane, comparison, slack: None, accepted: None }
    }

    pub fn mismatch(&mut self, got: &Bytes, unwritten: Option<Unwritten>) -> Option<Mismatch> {
        let at = self.first_wrong(got, unwritten)?;
        let description = format!("{} {}", self.plane.name_of(at as i64), self.describe(got, at, unwritten));
        Some(Mismatch { description, may_be_rounding: self.may_be_rounding(got, at), is_reordered: false })
    }

    fn first_wrong(&mut self, got: &Bytes, unwritten: Option<Unwritten>) -> Option<usize> {
        let (size, mut is_new) = (self.plane.number().size(), false);
        for (index, chunk) in got.bytes().chunks(CHUNK).enumerate() {
            let same = |known: &Bytes| known.bytes()[index * CHUNK..][..chunk.len()] == *chunk;
            if !same(&self.want) && !self.accepted.as_ref().is_some_and(same) {
                is_new = true;
                let start = index * CHUNK / size;
                if let Some(wrong) = self.scan(start..start + chunk.len() / size, got, start, unwritten) {
                    return Some(wrong);
                }
            }
        }
        if is_new && unwritten.is_none_or(|marks| marks.in_got == marks.in_want) {
            self.accepted = Some(got.clone());
        }
        None
    }

    /// Whether the element at `got_at` in `got` passes for the right one at `want_at`.
    pub fn element_passes(&self, want_at: usize, got: &Bytes, got_at: usize, unwritten: Option<Unwritten>) -> bool {
        let width = self.plane.field.width();
        self.scan(want_at * width..(want_at + 1) * width, got, got_at * width, unwritten).is_none()
    }

    /// One of `numbers`, which are of this plane's type.
    pub fn value(&self, numbers: &Bytes, at: usize) -> f64 {
        with_number!(self.plane.number(), T => numbers.get::<T>()[at] as f64)
    }

    /// Nothing that is outside these two passes for the right number at `at`.
    pub fn bounds(&self, at: usize) -> [f64; 2] {
        let (want, slack) = (self.value(&self.want, at), self.slack.as_ref().filter(|slack| !slack.bytes().is_empty()));
        let allowed =
            self.comparison.abs + slack.map_or(0.0, |slack| self.value(slack, at)) + self.comparison.rel * want.abs();
        let reach = if want.is_finite() { allowed + (allowed + want.abs()) * 4.0 * f64::EPSILON } else { 0.0 };
        [want - reach, want + reach]
    }

    /// Whether only the very same numbers pass.
    pub fn is_exact(&self) -> bool {
        !self.plane.number().is_float() && self.comparison.rel == 0.0 && self.comparison.abs == 0.0
    }

    /// Whether its numbers may yet get slack for their sensitivity.
    pub fn may_get_slack(&self) -> bool {
        self.slack.is_none() && self.comparison.most_slack > 0.0
    }

    /// The first of the right numbers in `range` that is not matched by those of `got` from `got_start` on.
    ///
    /// Build scripts are not optimised, and there an iterator or a call costs ten times a plain loop's body.
    fn scan(&self, range: Range<usize>, got: &Bytes, got_start: usize, unwritten: Option<Unwritten>) -> Option<usize> {
        let (start, end, mut at) = (range.start, range.len(), 0);
        let (Comparison { rel, abs, .. }, is_float) = (self.comparison, self.plane.number().is_float());
        with_number!(self.plane.number(), T => {
            let (got, want) = (&got.get::<T>()[got_start..], &self.want.get::<T>()[start..]);
            let slack = self.slack.as_ref().and_then(|slack| slack.get::<T>().get(start..)).unwrap_or_default();
            while at < end {
                if got[at] != want[at] {
                    // Two large integers may be the same `f64`.
                    let error =
                        if is_float { got[at] as f64 - want[at] as f64 } else { (got[at] as i128 - want[at] as i128) as f64 };
                    let (error, size) = (if error < 0.0 { -error } else { error }, want[at] as f64);
                    let own = if at < slack.len() { slack[at] as f64 } else { 0.0 };
                    // A NaN fails both comparisons.
                    let is_near = error <= f64::MAX && error <= abs + own + rel * if size < 0.0 { -size } else { size };
                    let are_nan = || (got[at] as f64).is_nan() && (want[at] as f64).is_nan();
                    if !is_near && !self.is_alike(&got[at].to_ne_bytes(), &want[at].to_ne_bytes(), are_nan(), unwritten) {
                        return Some(start + at);
                    }
                }
                at += 1;
            }
        });
        None
    }

    /// Whether two numbers that are not near each other match all the same.
    fn is_alike(&self, got: &[u8], want: &[u8], are_nan: bool, unwritten: Option<Unwritten>) -> bool {
        match unwritten.map(|marks| [marks.in_got.as_bytes() == got, marks.in_want.as_bytes() == want]) {
            Some([true, true]) => true,
            Some([true, false] | [false, true]) => false,
            // Otherwise a NaN passes only as the very one that the reference left alone.
            Some([false, false]) | None => got == want || are_nan && self.comparison.nan_matches,
        }
    }

    fn may_be_rounding(&self, got: &Bytes, at: usize) -> bool {
        let Comparison { rel, most_slack, .. } = self.comparison;
        let [got, want] = [got, &self.want].map(|side| self.value(side, at));
        let allowed = self.comparison.abs + most_slack + rel * want.abs();
        self.may_get_slack() && allowed.is_finite() && (got - want).abs() <= allowed
    }

    fn describe(&self, got: &Bytes, at: usize, unwritten: Option<Unwritten>) -> String {
        with_number!(self.plane.number(), T => {
            let (got, want) = (got.get::<T>()[at], self.want.get::<T>()[at]);
            match unwritten {
                Some(marks) if marks.in_got.as_bytes() == got.to_ne_bytes() => {
                    format!("is left unwritten, and should be {want:?}")
                }
                Some(marks) if marks.in_want.as_bytes() == want.to_ne_bytes() => {
                    format!("is {got:?}, and should be left unwritten")
                }
                _ => format!("is {got:?}, and should be {want:?}"),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tune_core::tuning::Access;
    use tune_core::{Number, Primitive};

    const UNWRITTEN: f32 = f32::from_bits(0x7FA5_A5A5);

    fn expecting<T: bytemuck::Pod + Primitive>(want: &[T], comparison: Comparison) -> ExpectedPlane {
        let number = Number::from_name(T::NAME).unwrap();
        let whole = tune_core::Field { path: String::new(), number, lanes: None, offset: 0 };
        let layout = crate::problem::BufferLayout::new("y", vec![whole], want.len(), Access::Out);
        ExpectedPlane::new(Arc::new(Bytes::copied(want)), layout.planes().remove(0), comparison)
    }

    fn within(rel: f64, abs: f64) -> Comparison {
        Comparison { rel, abs, ..Comparison::default() }
    }

    fn marks(in_got: f32) -> Option<Unwritten> {
        Some(Unwritten { in_want: UNWRITTEN.bits(), in_got: in_got.bits() })
    }

    #[test]
    fn each_number_is_judged_by_its_own_size() {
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
            (UNWRITTEN, UNWRITTEN, true),
            (UNWRITTEN, f32::NAN, false),
            (UNWRITTEN, 0.0, false),
        ] {
            let mut expected = expecting(&[1.0, want], within(1e-4, 1e-3));
            let wrong = expected.first_wrong(&Bytes::copied(&[1.00001, got]), marks(UNWRITTEN));
            assert_eq!(wrong, (!passes).then_some(1), "{got} for {want}");
        }
    }

    #[test]
    fn integers_are_exact_unless_they_have_a_tolerance() {
        let (large, next) = ([1u64 << 60], |step: u64| Bytes::copied(&[(1u64 << 60) + step]));
        assert_eq!(expecting(&large, within(0.0, 0.0)).first_wrong(&next(1), None), Some(0));
        assert_eq!(expecting(&large, within(0.0, 1.0)).first_wrong(&next(1), None), None);
        assert_eq!(expecting(&large, within(0.0, 1.0)).first_wrong(&next(2), None), Some(0));
        assert_eq!(expecting(&[i16::MIN], within(0.0, 1.0)).first_wrong(&Bytes::copied(&[i16::MAX]), None), Some(0));
    }

    #[test]
    fn errors_do_not_add_up_over_accepted_outputs() {
        let mut expected = expecting(&[1.0f32; 10_000], within(0.0, 0.1));
        let mut got = [1.08f32; 10_000];
        assert_eq!(expected.first_wrong(&Bytes::copied(&got), None), None);
        got[9_999] = 1.16;
        assert_eq!(expected.first_wrong(&Bytes::copied(&got), None), Some(9_999));
        assert_eq!(expected.first_wrong(&Bytes::copied(&got), None), Some(9_999));
    }

    #[test]
    fn a_nan_that_is_allowed_matches_any_written_nan_and_nothing_else() {
        let passes = |want: f32, got: f32| {
            let mut expected = expecting(&[want], Comparison { nan_matches: true, ..within(1e-4, 0.0) });
            expected.mismatch(&Bytes::copied(&[got]), marks(UNWRITTEN)).is_none()
        };
        assert!(passes(f32::NAN, -f32::NAN));
        assert!(!passes(f32::NAN, 0.0) && !passes(0.0, f32::NAN));
        assert!(!passes(f32::NAN, UNWRITTEN) && !passes(UNWRITTEN, f32::NAN));
    }

    #[test]
    fn another_poison_may_stay_only_where_the_reference_wrote_nothing() {
        let mut expected = expecting(&[UNWRITTEN, 2.0], within(1e-4, 0.0));
        assert_eq!(expected.first_wrong(&Bytes::copied(&[f32::MAX, 2.0]), marks(f32::MAX)), None);
        assert_eq!(expected.first_wrong(&Bytes::copied(&[f32::MAX, f32::MAX]), marks(f32::MAX)), Some(1));
        assert_eq!(expected.first_wrong(&Bytes::copied(&[f32::MAX, 2.0]), marks(UNWRITTEN)), Some(0));
    }

    #[test]
    fn a_number_may_use_its_own_slack_and_no_other() {
        let mut expected = expecting(&[0.0f32, 0.0], Comparison { most_slack: 1.0, ..within(1e-4, 0.0) });
        let rounding = |expected: &mut ExpectedPlane, got: [f32; 2]| {
            expected.mismatch(&Bytes::copied(&got), None).map(|difference| difference.may_be_rounding)
        };
        assert_eq!(
            (rounding(&mut expected, [0.5, 0.0]), rounding(&mut expected, [2.0, 0.0])),
            (Some(true), Some(false))
        );
        expected.slack = Some(Arc::new(Bytes::copied(&[0.6f32, 0.0])));
        assert_eq!((rounding(&mut expected, [0.5, 0.0]), rounding(&mut expected, [0.0, 0.5])), (None, Some(false)));
    }
}
