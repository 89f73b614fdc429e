//! Judges an output on data that is far larger or smaller than the usual. No tolerance was chosen for that, so only a gross
//! error counts: a number that is not finite, or many that are far off.

use super::reference::{SolvedWorkload, right_output};
use super::tolerance::default_rel;
use crate::bytes::Bytes;
use crate::pool::ProgramKey;
use crate::problem::{BufferLayout, Case, Scale};
use crate::protocol::Comparison;
use crate::tuner::interface::{Error, StepError};
use crate::tuner::policy;
use crate::tuner::running::{Runner, SolvedCase};
use std::iter::zip;
use std::sync::Arc;
use tune_core::tuning::Config;
use tune_core::with_number;

/// Whether a configuration is grossly wrong in a probe, where the right output does not itself hang on rounding.
pub fn is_gross(
    runner: &mut Runner,
    like: &SolvedWorkload,
    probe: SolvedCase,
    config: &Config,
) -> Result<bool, StepError> {
    let (context, layouts) = (runner.context, probe.state.layouts.as_deref().unwrap_or_default());
    let got = match runner.with_retry(|runner| runner.output(probe.state, &ProgramKey::subject(config))) {
        Err(StepError::Rejected(_)) => return Ok(true),
        run => run?.buffers,
    };
    if context.has_check() {
        return Ok(has_overflowed(layouts, &got));
    }
    let differs = |other: &[Arc<Bytes>]| differs_grossly(layouts, &like.right.comparisons, &probe.right.buffers, other);
    if !differs(&got) {
        return Ok(false);
    }
    let step =
        layouts.iter().flat_map(BufferLayout::planes).map(|plane| default_rel(plane.field.number)).fold(0.0, f64::max);
    let nudged = Case { scale: Scale(probe.state.case.scale.0 * (1.0 + step)), ..probe.state.case.clone() };
    let right = right_output(runner, &context.state(&nudged));
    runner.forget(&nudged);
    match right {
        Err(stopped @ StepError::Fatal(Error::Stopped)) => Err(stopped),
        right => Ok(right.is_ok_and(|right| !differs(&right.buffers))),
    }
}

/// Whether an output has an infinity, or a NaN that arithmetic made. The poison is a signalling one.
fn has_overflowed(layouts: &[BufferLayout], outputs: &[Arc<Bytes>]) -> bool {
    zip(layouts.iter().filter(|layout| layout.is_written()), outputs).any(|(layout, output)| {
        layout.planes().iter().filter(|plane| plane.number().is_float()).any(|plane| {
            let poison = plane.read_one(crate::poison::Poison::Usual.bits(plane.field.number, true));
            let is_bad = |value: f64, bytes: &[u8]| !value.is_finite() && bytes != poison.as_bytes();
            with_number!(plane.number(), T => plane.read(output).get::<T>().iter().any(|it| is_bad(*it as f64, &it.to_ne_bytes())))
        })
    })
}

/// `comparisons` are the workload's, one for each plane. What they let pass is never gross.
fn differs_grossly(
    layouts: &[BufferLayout],
    comparisons: &[Comparison],
    want: &[Arc<Bytes>],
    got: &[Arc<Bytes>],
) -> bool {
    let written = zip(layouts.iter().filter(|layout| layout.is_written()), zip(want, got));
    let planes = written.flat_map(|(layout, outputs)| layout.planes().into_iter().map(move |plane| (plane, outputs)));
    zip(planes, comparisons).filter(|(_, comparison)| !comparison.is_skipped).any(|((plane, (want, got)), comparison)| {
        let [want, got] = [want, got].map(|output| {
            let mut numbers = with_number!(plane.number(), T => Vec::from_iter(plane.read(output).get::<T>().iter().map(|it| *it as f64)));
            if comparison.is_unordered {
                numbers.sort_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
            }
            numbers
        });
        // An integer may be rounded the other way.
        are_far_apart(&want, &got, comparison.rel, comparison.abs.max(if plane.number().is_float() { 0.0 } else { 1.0 }))
    })
}

fn are_far_apart(want: &[f64], got: &[f64], rel: f64, abs: f64) -> bool {
    let finite = || zip(want, got).filter(|(want, _)| want.is_finite());
    let (count, rel) = (finite().count(), rel.max(policy::GROSS));
    let typical = finite().map(|(want, _)| want.abs() / count as f64).sum::<f64>();
    let far_off = finite().filter(|(want, got)| (*got - *want).abs() > abs + rel * (want.abs() + typical)).count();
    finite().any(|(_, got)| !got.is_finite()) || far_off > count / policy::OUTLIERS_ONE_IN
}

#[test]
fn an_overflow_or_many_large_errors_are_gross_and_one_flipped_result_is_not() {
    let want = Vec::from_iter((0..100).map(f64::from));
    let is_gross =
        |change: fn(f64) -> f64| are_far_apart(&want, &Vec::from_iter(want.iter().copied().map(change)), 1e-4, 0.0);
    assert!(!is_gross(|x| x * 1.05 + 1.0) && !is_gross(|x| if x == 7.0 { 1e9 } else { x }));
    assert!(is_gross(|x| x.min(50.0)) && is_gross(|x| if x == 7.0 { f64::INFINITY } else { x }));
    assert!(is_gross(|x| if x == 7.0 { f64::NAN } else { x }));
    assert!(are_far_apart(&[1e-6], &[0.0], 1e-4, 0.0) && !are_far_apart(&[1e-6], &[0.0], 1e-4, 1e-5));
}
