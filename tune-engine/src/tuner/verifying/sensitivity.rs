//! Measures how far each output moves when the inputs move by the relative tolerance.
//!
//! That is about the size of the terms that the output is made of, times the tolerance, however they cancel. It takes
//! several more runs of the reference, so it is done only once a candidate's error could be put down to it.

use super::reference_run::run_reference;
use super::right_output::is_float_input;
use super::tolerance::default_rel;
use crate::bytes::{Bytes, Interval};
use crate::plane::Plane;
use crate::problem::{BufferLayout, Contents};
use crate::protocol::Comparison;
use crate::tuner::interface::StepError;
use crate::tuner::policy;
use crate::tuner::running::{ReferenceRun, Runner, SolvedCase, locked};
use crate::unordered::{Group, groups, row_width, with_rows_sorted};
use std::iter::zip;
use std::sync::Arc;
use tune_core::tuning::Value;
use tune_core::{Number, with_number};

/// Gives the case the slack of each number in its written buffers, unless it has that.
pub fn measure_slack(runner: &mut Runner, SolvedCase { state, right }: SolvedCase) -> Result<(), StepError> {
    let _one_at_a_time = locked(&state.measuring_slack);
    if state.slack.get().is_some() {
        return Ok(());
    }
    let of_plain = runner.without_offsets(state, |runner, plain| {
        measure_slack(runner, SolvedCase { state: plain, right }).map(|()| plain.slack.get().cloned())
    });
    if let Some(slack) = of_plain.transpose()?.flatten() {
        state.slack.get_or_init(|| slack);
        return Ok(());
    }
    let (gate, contents) = (&runner.context.machine.gate, runner.prepare(state)?);
    let layouts = state.layouts.as_deref().unwrap_or_default();
    let written: Vec<&BufferLayout> = layouts.iter().filter(|layout| layout.is_written()).collect();
    // A smaller step would be lost in the rounding of the coarsest type.
    let step =
        layouts.iter().flat_map(BufferLayout::planes).map(|plane| default_rel(plane.field.number)).fold(0.0, f64::max);
    let room_for_slack = |(plane, comparison): (Plane, &Comparison)| {
        let needs_slack = comparison.most_slack > 0.0 && !comparison.is_skipped;
        Bytes::zeroed(if needs_slack { plane.count() * plane.number().size() } else { 0 })
    };
    let planes = written.iter().flat_map(|layout| layout.planes());
    let mut slack: Vec<Bytes> = zip(planes, &right.comparisons).map(room_for_slack).collect();
    // Given output is no baseline: the program's own differs from it by rounding, or is wrong.
    if let Some(ReferenceRun { program: Some(program), outputs: baseline, .. }) =
        unless_rejected(run_reference(runner, state))?
    {
        let groups = groups(&written, &right.comparisons);
        let baseline = {
            let _computing = gate.computing();
            with_rows_sorted(&baseline, &written, &groups)
        };
        for seed in 0..policy::SENSITIVITY_RUNS {
            let moved: Vec<Contents> = {
                let _computing = gate.computing();
                let seeds = seed * layouts.len() as u64..;
                zip(zip(layouts, contents), seeds).map(|((layout, one), seed)| moved(layout, one, step, seed)).collect()
            };
            let Some(outputs) = unless_rejected(runner.output_from(state, &program, &moved))? else { break };
            let _computing = gate.computing();
            let outputs = with_rows_sorted(&outputs, &written, &groups);
            let mut each_plane = zip(&mut slack, &right.comparisons);
            for (index, layout) in written.iter().enumerate() {
                let has_rows = |Group { members, is_unordered }: &Group| {
                    *is_unordered && members.contains(&index) && row_width(members.iter().map(|at| written[*at])) > 1
                };
                let is_in_rows = groups.iter().any(has_rows);
                for (plane, (slack, comparison)) in zip(layout.planes(), &mut each_plane) {
                    let pair = [&baseline[index], &outputs[index]].map(|output| plane.read(output));
                    widen(slack, pair, plane.number(), *comparison, step, is_in_rows);
                }
            }
        }
    }
    state.slack.get_or_init(|| slack.into_iter().map(Arc::new).collect());
    Ok(())
}

/// A program may fail on inputs that it was never meant for. The outputs then get no more slack.
fn unless_rejected<T>(result: Result<T, StepError>) -> Result<Option<T>, StepError> {
    match result {
        Err(StepError::Rejected(_)) => Ok(None),
        result => result.map(Some),
    }
}

/// A buffer with each float changed by up to twice `step` of itself. Whole numbers stay: they are often masks, flags or
/// indices, which no rounding touches.
fn moved(layout: &BufferLayout, contents: &Contents, step: f64, seed: u64) -> Contents {
    if !is_float_input(layout) {
        return contents.clone();
    }
    let shares = Interval { low: Value::Float(-2.0 * step), high: Value::Float(2.0 * step), includes_high: true };
    let mut buffer = Bytes::clone(&contents.initial);
    for (plane, index) in zip(layout.planes(), 0u64..).filter(|(plane, _)| plane.number().is_float()) {
        let (number, before) = (plane.number(), plane.read(&contents.initial));
        let mut moved = Bytes::random(number, before.bytes().len(), shares, !seed ^ index << 32);
        with_number!(number, T => {
            let (numbers, before, mut at) = (moved.get_mut::<T>(), before.get::<T>(), 0);
            while at < numbers.len() {
                let (value, share) = (before[at] as f64, numbers[at] as f64);
                let has_fraction = -4e15 < value && value < 4e15 && value != value as i64 as f64;
                numbers[at] = if has_fraction { (value + value * share) as T } else { before[at] };
                at += 1;
            }
        });
        plane.write(&moved, &mut buffer);
    }
    Contents { initial: Arc::new(buffer), expected: None }
}

/// Raises each number's slack to how far it differs between two outputs, whose inputs differ by `step`.
///
/// A jump is no sensitivity, and gives none. But if the number `is_in_rows` that were sorted, a jump is another row in
/// its place, which hides how far it moved, and so gives the most.
fn widen(
    slack: &mut Bytes,
    [before, after]: [Arc<Bytes>; 2],
    number: Number,
    comparison: Comparison,
    step: f64,
    is_in_rows: bool,
) {
    let (scale, most) = (comparison.rel / step, comparison.most_slack);
    let largest_change = if is_in_rows { f64::MAX } else { most * policy::SENSITIVITY_JUMP };
    with_number!(number, T => {
        let (slack, before, after, mut at) = (slack.get_mut::<T>(), before.get::<T>(), after.get::<T>(), 0);
        while at < slack.len() {
            let change = (after[at] as f64 - before[at] as f64) * scale;
            let change = if change < 0.0 { -change } else { change };
            if change <= largest_change && change > slack[at] as f64 {
                slack[at] = (if change < most { change } else { most }) as T;
            }
            at += 1;
        }
    });
}
