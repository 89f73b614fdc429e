//! What a case's written buffers should hold, and how near a candidate must come.

use super::tolerance::Survey;
use crate::poison::Poison;
use crate::problem::{BufferLayout, Case, Contents, Problem};
use crate::tuner::interface::Cause;
use crate::tuner::running::{ReferenceRun, RightOutput};
use crate::unordered::{groups, with_rows_sorted};
use std::sync::Arc;
use std::time::Duration;
use tune_core::tuning::{Access, Compare, Tolerance};
use tune_source::digest;

/// Whether a buffer holds floats that a run reads.
pub fn is_float_input(layout: &BufferLayout) -> bool {
    layout.compared_number().is_float() && layout.access != Access::Out
}

/// What `contents` expects, and for the other written buffers what `run` left in them.
pub fn right_output_of(
    problem: &dyn Problem,
    case: &Case,
    layouts: &[BufferLayout],
    contents: &[Contents],
    run: Option<ReferenceRun>,
) -> Result<RightOutput, Cause> {
    let (mut buffers, mut comparisons) = (Vec::new(), Vec::new());
    let (mut has_written, mut is_complete) = (false, true);
    for (buffer, layout) in layouts.iter().enumerate().filter(|(_, layout)| layout.is_written()) {
        let (Contents { initial, expected }, said) = (&contents[buffer], problem.compare(buffer));
        let want = expected.as_ref().or_else(|| run.as_ref()?.outputs.get(buffers.len()));
        let want = want.ok_or_else(|| Cause::Worker("a worker gave no output".into()))?;
        for plane in layout.planes() {
            let said = if plane.number().is_float() || !layout.compared_number().is_float() {
                said
            } else {
                // Beside floats, a struct's integers are labels and counts, which the tolerance was not meant for.
                Compare { tolerance: Tolerance::default(), ..said }
            };
            let want = plane.read(want);
            let initial = if layout.access == Access::Out { Arc::default() } else { plane.read(initial) };
            let poison = plane.read_one(Poison::Usual.bits(plane.field.number, case.workload.is_none()));
            let size = plane.number().size();
            let before = |at: usize| match layout.access {
                Access::Out => poison.as_bytes(),
                Access::In | Access::InOut => &initial.bytes()[at * size..][..size],
            };
            let survey = Survey::new(&want, plane.number(), before);
            if !said.skip {
                if let Some(at) = survey.first_nan.filter(|_| !said.nan) {
                    return Err(Cause::NanInOutput { buffer, element: plane.name_of(at as i64) });
                }
                let mut numbers = want.bytes().chunks(size).enumerate();
                has_written = has_written || numbers.any(|(at, number)| number != before(at));
                // How much of an unordered buffer is filled depends on the data.
                is_complete &= !(survey.has_old_nan && layout.access == Access::Out) || said.unordered;
            }
            comparisons.push(survey.comparison(said, plane.field.number, layouts.iter().any(is_float_input)));
        }
        buffers.push(if said.skip { Arc::default() } else { Arc::clone(want) });
    }
    let written: Vec<&BufferLayout> = layouts.iter().filter(|layout| layout.is_written()).collect();
    let buffers = with_rows_sorted(&buffers, &written, &groups(&written, &comparisons));
    if !has_written && case.workload.is_some() {
        return Err(Cause::NothingWritten);
    }
    let digests: String = buffers.iter().map(|buffer| digest(buffer.bytes())).collect();
    let is_all_computed = contents.iter().all(|contents| contents.expected.is_none());
    Ok(RightOutput {
        buffers,
        comparisons,
        is_complete,
        digest: digest(digests.as_bytes())[..8].to_owned(),
        reference_time: run.as_ref().map_or(Duration::ZERO, |run| run.time),
        program: run.filter(|_| is_all_computed).and_then(|run| run.program),
    })
}
