//! A line of text that stands for a right output, by which a later run can tell whether an edit has changed it. Where
//! the default configuration gives the right output, nothing else can.
//!
//! Numbers that must be exact get a hash. The others get a few sums, on a scale on which the tolerance of every number
//! is the same: linear near zero and logarithmic further out. So one huge number hides no change of the small ones.

use super::reference::SolvedWorkload;
use crate::bytes::Bytes;
use crate::host::HostRole;
use crate::problem::Problem;
use crate::protocol::Comparison;
use crate::tuner::interface::OutputSummary;
use std::collections::BTreeMap;
use std::iter::zip;
use std::sync::Arc;
use tune_core::tuning::Value;
use tune_core::{Number, with_number};
use tune_source::digest;

/// The numbers are dealt at random to this many sums, each with a random sign.
const SHARES: usize = 8;
/// The last so many numbers have sums of their own, since a dropped tail may be too few to move the others.
const TAILS: [usize; 4] = [16, 256, 4096, 65536];
/// How far a sum may move, in units of the distance that it typically would if every number moved by its tolerance.
const MOST_STEPS: u64 = 4;
/// Stands in for a relative tolerance of 0 beside an absolute one.
const LEAST_REL: f64 = 1e-12;

/// How a right output compares with an earlier one's summary.
#[derive(Clone, Debug, PartialEq)]
pub enum OutputChange {
    /// They differ by rounding at most.
    Same,
    /// The buffer with this name differs by more.
    Changed(String),
    /// The earlier one came from other inputs or had other tolerances.
    Incomparable,
}

/// The summaries of the workloads whose right output comes from the subject itself, by their cases' `workload`.
pub fn summarise_outputs(problem: &dyn Problem, workloads: &[SolvedWorkload]) -> BTreeMap<usize, OutputSummary> {
    let has_host_judge = [HostRole::Reference, HostRole::Check].iter().any(|it| problem.host_function(*it).is_some());
    let mut largest = BTreeMap::new();
    for workload in workloads.iter().filter(|_| problem.reference().is_none() && !has_host_judge) {
        let Some(position) = workload.state.case.workload else { continue };
        let known: &mut &SolvedWorkload = largest.entry(position).or_insert(workload);
        if workload.state.bytes() > known.state.bytes() {
            *known = workload;
        }
    }
    let summary = |(position, workload): (usize, &SolvedWorkload)| {
        let parts = Vec::from_iter(compared_planes(workload).iter().map(|plane| plane.summary(plane.exponent())));
        let text = format!("{}; {}", inputs_hash(problem, workload), parts.join("; "));
        (!parts.is_empty())
            .then(|| (position, OutputSummary { arguments: workload.state.case.arguments.clone(), text }))
    };
    largest.into_iter().filter_map(summary).collect()
}

/// Compares a workload's right output with the [text](OutputSummary::text) of an `earlier` one's summary.
pub fn output_change(problem: &dyn Problem, workload: &SolvedWorkload, earlier: &str) -> OutputChange {
    let (parts, planes) = (Vec::from_iter(earlier.split("; ")), compared_planes(workload));
    if parts[0] != inputs_hash(problem, workload) || parts.len() != planes.len() + 1 {
        return OutputChange::Incomparable;
    }
    let mut changes = zip(&planes, &parts[1..]).map(|(plane, earlier)| plane.change(earlier));
    changes.find(|change| *change != OutputChange::Same).unwrap_or(OutputChange::Same)
}

/// A hash of all but the kernel that the summary depends on. Names are not in it.
fn inputs_hash(problem: &dyn Problem, SolvedWorkload { state, right, .. }: &SolvedWorkload) -> String {
    let mut text = Vec::from_iter(state.case.arguments.iter().map(Value::to_string)).join(" ");
    let contents = state.contents.get().and_then(|contents| contents.as_ref().ok()).into_iter().flatten();
    for (buffer, (layout, contents)) in zip(state.layouts.iter().flatten(), contents).enumerate() {
        let (initial, abs) = (digest(contents.initial.bytes()), problem.compare(buffer).tolerance.abs);
        text +=
            &format!("\n{} {} {initial} {abs:?} {}", layout.number.name(), layout.bytes(), contents.expected.is_some());
    }
    for Comparison { rel, is_unordered, is_skipped, .. } in &right.comparisons {
        text += &format!("\n{rel:?} {is_unordered} {is_skipped}");
    }
    digest(text.as_bytes())[..8].to_owned()
}

/// One field of every element of a written buffer, in the right output.
struct ComparedPlane<'a> {
    buffer: &'a str,
    number: Number,
    /// In ascending order, if their order does not matter.
    numbers: Arc<Bytes>,
    comparison: Comparison,
}

/// Leaves out what is skipped, and what the problem says to expect.
fn compared_planes<'a>(SolvedWorkload { state, right, .. }: &'a SolvedWorkload) -> Vec<ComparedPlane<'a>> {
    let contents = state.contents.get().and_then(|contents| contents.as_ref().ok()).into_iter().flatten();
    let written = zip(state.layouts.iter().flatten(), contents).filter(|(layout, _)| layout.is_written());
    let (mut comparisons, mut all, mut unordered_floats) = (right.comparisons.iter(), Vec::new(), 0);
    for ((layout, contents), output) in zip(written, &right.buffers) {
        for (plane, &comparison) in zip(layout.planes(), &mut comparisons) {
            if !comparison.is_skipped && contents.expected.is_none() {
                let (buffer, number) = (&*layout.name, plane.number());
                unordered_floats += if comparison.is_unordered && number.is_float() { plane.field.width() } else { 0 };
                all.push(ComparedPlane { buffer, number, numbers: plane.read(output), comparison });
            }
        }
    }
    // Rounding may move a row past another that begins nearly alike, and so move its other floats far.
    if unordered_floats > 1 {
        all.iter_mut().filter(|it| it.comparison.is_unordered && it.number.is_float()).for_each(ComparedPlane::sort);
    }
    all
}

impl ComparedPlane<'_> {
    /// Puts its numbers in ascending order, whatever rows they are in.
    fn sort(&mut self) {
        let place = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value };
        with_number!(self.number, T => {
            let numbers = Arc::make_mut(&mut self.numbers).get_mut::<T>();
            numbers.sort_unstable_by(|a, b| place(*a as f64).total_cmp(&place(*b as f64)));
        });
    }

    fn rel(&self) -> f64 {
        self.comparison.rel.max(LEAST_REL)
    }

    /// The binary exponent at which the scale turns from linear to logarithmic; `None` if the numbers must be exact.
    fn exponent(&self) -> Option<i64> {
        let Comparison { rel, abs, most_slack, .. } = self.comparison;
        // Small numbers may be what rounding left when large terms cancelled, unless they are far smaller even than that.
        let slack = if abs > most_slack * rel * 1e-7 { most_slack / 8.0 } else { 0.0 };
        let turn = abs.max(slack) / self.rel();
        (self.number.is_float() || rel > 0.0 || abs > 0.0).then(|| (turn.log2().floor() as i64).clamp(-1022, 1000))
    }

    /// A hash, or else the `exponent` and the sums.
    fn summary(&self, exponent: Option<i64>) -> String {
        match exponent {
            Some(exponent) => {
                self.sums(exponent).iter().fold(exponent.to_string(), |text, sum| format!("{text} {sum}"))
            }
            None => digest(self.numbers.bytes())[..16].to_owned(),
        }
    }

    fn change(&self, earlier: &str) -> OutputChange {
        let is_same = if self.exponent().is_some() {
            let numbers: Option<Vec<i64>> = earlier.split(' ').map(|number| number.parse().ok()).collect();
            let Some([exponent @ -1022..=1000, then @ ..]) = numbers.as_deref() else {
                return OutputChange::Incomparable;
            };
            let now = self.sums(*exponent);
            if now.len() != then.len() {
                return OutputChange::Incomparable;
            }
            zip(now, then).all(|(now, then)| now.abs_diff(*then) <= MOST_STEPS)
        } else {
            self.summary(None) == earlier
        };
        if is_same { OutputChange::Same } else { OutputChange::Changed(self.buffer.into()) }
    }

    /// The sum of the magnitudes, and the signed sums of the tails and of the shares. Each is rounded to whole steps.
    ///
    /// Build scripts are not optimised, and there an iterator or a call costs ten times a plain loop's body.
    fn sums(&self, exponent: i64) -> Vec<i64> {
        let (turn_bits, count) = (((exponent + 1023) as u64) << 52, self.numbers.bytes().len() / self.number.size());
        let (turn, mut random) = (f64::from_bits(turn_bits), 0x9E37_79B9_7F4A_7C15u64);
        let (mut magnitudes, mut shares, mut tails, mut at) = (0i128, [0i128; SHARES], Vec::new(), count);
        for tail in TAILS.into_iter().filter(|tail| *tail < count).chain([count]) {
            with_number!(self.number, T => {
                let (numbers, first) = (self.numbers.get::<T>(), count - tail);
                while at > first {
                    at -= 1;
                    let value = numbers[at] as f64;
                    let size = if value < 0.0 { -value } else { value };
                    // A positive float's bits are nearly its logarithm, with 52 binary places. All NaNs are alike.
                    let scaled = (if size >= 0.0 { (size + turn).to_bits() - turn_bits } else { 1 << 63 }) as i128;
                    random ^= random << 13;
                    random ^= random >> 7;
                    random ^= random << 17;
                    magnitudes += scaled;
                    shares[(random >> 32) as usize % SHARES] += if (value < 0.0) == (random >> 63 == 0) { scaled } else { -scaled };
                }
            });
            tails.push((shares.iter().sum(), tail));
        }
        tails.pop();
        // Errors with random signs add up as the root of their count.
        let steps =
            |sum: i128, errors: f64| (sum as f64 / (errors.max(1.0) * self.rel() * 2f64.powi(52))).round() as i64;
        let signed = tails.into_iter().chain(shares.map(|sum| (sum, count / SHARES)));
        let signed = signed.map(|(sum, count)| steps(sum, (count as f64).sqrt()));
        [steps(magnitudes, count as f64)].into_iter().chain(signed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::tolerance::Survey;
    use super::*;
    use tune_core::tuning::Compare;

    type Edit<'a> = &'a dyn Fn(&mut [f32]);

    fn floats(values: &[f32]) -> ComparedPlane<'static> {
        let numbers = Arc::new(Bytes::copied(values));
        let comparison =
            Survey::new(&numbers, Number::F32, |_| &[0; 4]).comparison(Compare::default(), Number::F32, true);
        ComparedPlane { buffer: "y", number: Number::F32, numbers, comparison }
    }

    fn has_changed(before: &[f32], edit: impl Fn(&mut [f32])) -> bool {
        let (plane, mut after) = (floats(before), before.to_vec());
        edit(&mut after);
        let change = floats(&after).change(&plane.summary(plane.exponent()));
        assert_ne!(change, OutputChange::Incomparable);
        change != OutputChange::Same
    }

    fn random(count: usize, seed: u64) -> Vec<f32> {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| 2.0 * rng.f32() - 1.0).collect()
    }

    #[test]
    fn a_constant_an_index_or_a_tail_shows_even_beside_huge_numbers() {
        for (count, is_masked) in [(40, false), (5000, true), (300_000, false)] {
            let mut before = random(count, 1);
            before.iter_mut().step_by(3).filter(|_| is_masked).for_each(|value| *value = -1e30);
            let scale = |all: &mut [f32], by: f32| all.iter_mut().filter(|it| **it > -9.0).for_each(|it| *it *= by);
            let edits: [Edit; 7] = [
                &|all| scale(all, 1.002),
                &|all| scale(all, -1.0),
                &|all| scale(all, 1e9),
                &|all| all.swap(4, 20),
                &|all| all[count - 1] += 0.01,
                &|all| all[count / 2] = f32::NAN,
                &|all| all.rotate_left(3),
            ];
            for (at, edit) in edits.into_iter().enumerate() {
                assert!(has_changed(&before, edit), "edit {at} of {count}");
            }
        }
        assert!(has_changed(&[3.0], |all| all[0] = 3.03) && has_changed(&[0.0; 99], |all| all[5] = 1e-20));
    }

    #[test]
    fn another_order_of_a_sum_does_not_show() {
        for (seed, (count, terms)) in (0..).zip([(1, 100_000), (3, 4096), (17, 4096), (2000, 64)].repeat(5)) {
            let terms = Vec::from_iter(random(count * terms, seed).chunks(terms).map(<[f32]>::to_vec));
            let before = Vec::from_iter(terms.iter().map(|terms| terms.iter().sum::<f32>()));
            let backwards = Vec::from_iter(terms.iter().map(|terms| terms.iter().rev().sum::<f32>()));
            assert!(!has_changed(&before, |all| all.copy_from_slice(&backwards)), "{seed}");
        }
        // Every other number is nothing but what rounding left.
        let with_noise = |seed| Vec::from_iter(zip(random(999, 0), random(999, seed)).flat_map(|(a, b)| [a, b * 2e-7]));
        assert!(!has_changed(&with_noise(1), |all| all.copy_from_slice(&with_noise(2))));
    }

    #[test]
    fn integers_are_exact_unless_they_have_a_tolerance() {
        let change = |abs: f64, added: i32| {
            let plane = |added: i32| {
                let numbers = Arc::new(Bytes::copied(&Vec::from_iter((0..1000).map(|at| at % 200 + added))));
                ComparedPlane {
                    buffer: "y",
                    number: Number::I32,
                    numbers,
                    comparison: Comparison { abs, ..Comparison::default() },
                }
            };
            plane(added).change(&plane(0).summary(plane(0).exponent())) != OutputChange::Same
        };
        assert_eq!([change(0.0, 0), change(0.0, 1), change(1.0, 1), change(1.0, 5)], [false, true, false, true]);
    }

    #[test]
    fn damaged_sums_cannot_be_compared() {
        for damaged in ["", "x", "0 1 2", "99999 1 2 3 4 5 6 7 8 9"] {
            assert_eq!(floats(&[1.0]).change(damaged), OutputChange::Incomparable);
        }
    }
}
