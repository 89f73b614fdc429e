//! Decides whether a probe has a right answer at all. That takes further runs, so it is asked only after a failure.
//!
//! A reference gives some output in most calls. It is no standard if it is not finite, if it comes from memory outside the
//! buffers, or if it depends on the order of work-items.

use super::comparing::verify_program;
use super::reference::{SolvedWorkload, right_output};
use crate::poison::Poison;
use crate::problem::{Case, Depth};
use crate::tuner::interface::{Cause, Error, StepError};
use crate::tuner::policy;
use crate::tuner::running::{Runner, SolvedCase, locked};
use std::iter::zip;
use tune_core::tuning::{Access, Value};
use tune_core::with_number;

/// Whether the reference's output in a probe, which is `like` a workload, is the one right answer.
pub fn has_right_answer(runner: &mut Runner, like: &SolvedWorkload, probe: SolvedCase) -> Result<bool, StepError> {
    let of_plain = runner.without_offsets(probe.state, |runner, state| {
        let right = right_output(runner, state)?;
        has_right_answer(runner, like, SolvedCase { state, right: &right })
    });
    if let Some(answer) = of_plain {
        return answer;
    }
    let (context, call) = (runner.context, &probe.state.case);
    // A workload may well have infinities of its own, as in a mask.
    if has_infinity(probe) && (call.scale.changes_magnitude() || !has_infinity(like.solved())) {
        return Ok(false);
    }
    // Where nobody has said what an argument means, one that makes less work may be a stride or a count.
    let has_same_sizes = context.faults.sizes(call) == context.faults.sizes(&like.given.case);
    if !context.task.problem.vouches_for(call)
        && has_same_sizes
        && changed_elements(probe) < changed_elements(like.solved()) / 2
    {
        return Ok(false);
    }
    Ok(repeats_beside_other_memory(runner, probe)? && !has_collisions(runner, like, probe)?)
}

/// Whether the default, as the reference, leaves unwritten a part of an output that it writes whole in the workload.
/// Only other sizes make that a fault: a flag may ask for less, a stride leaves gaps, and an empty call has nothing to do.
pub fn leaves_out_work(runner: &mut Runner, like: &SolvedWorkload, probe: SolvedCase) -> Result<bool, StepError> {
    let (context, call) = (runner.context, &probe.state.case);
    if context.has_reference() || probe.right.is_complete || !like.right.is_complete {
        return Ok(false);
    }
    let is_fault = context.faults.differs_only_in_sizes(call, &like.given.case)
        && context.faults.sizes(call).iter().all(|size| *size > 0)
        && spreading_sizes(runner, like)?.is_empty();
    if is_fault {
        locked(&context.notes).doubted.push(call.clone());
    }
    Ok(is_fault)
}

/// How many elements of the compared buffers the reference changes.
pub fn changed_elements(SolvedCase { state, right }: SolvedCase) -> usize {
    let (Ok(layouts), Some(Ok(contents))) = (&state.layouts, state.contents.get()) else { return 0 };
    let written = zip(layouts, contents).filter(|(layout, _)| layout.is_written());
    let mut count = 0;
    for ((layout, contents), after) in zip(written, &right.buffers) {
        let poison =
            (layout.access == Access::Out).then(|| Poison::Usual.contents(layout, state.case.workload.is_none()));
        let (before, size) = (poison.as_ref().unwrap_or(&contents.initial).bytes(), layout.element_bytes());
        count += zip(before.chunks(size), after.bytes().chunks(size)).filter(|(before, after)| before != after).count();
    }
    count
}

pub fn has_infinity(SolvedCase { state, right }: SolvedCase) -> bool {
    let written = state.layouts.iter().flatten().filter(|layout| layout.is_written());
    zip(written, &right.buffers).filter(|(_, output)| !output.bytes().is_empty()).any(|(layout, output)| {
        let mut floats = layout.planes().into_iter().filter(|plane| plane.number().is_float());
        floats.any(|plane| with_number!(plane.number(), T => plane.read(output).get::<T>().iter().any(|it| (*it as f64).is_infinite())))
    })
}

/// Runs the reference again, with other numbers in the guard zones. That shows a read outside a buffer, and many a race.
fn repeats_beside_other_memory(runner: &mut Runner, probe: SolvedCase) -> Result<bool, StepError> {
    let Some(reference) = &probe.right.program else { return Ok(true) };
    let twin = runner.context.twin(probe.state, true);
    let again = runner
        .with_retry(|runner| verify_program(runner, SolvedCase { state: &twin, ..probe }, reference, Poison::Usual));
    runner.release(&twin);
    match again {
        Ok(_) => Ok(true),
        Err(StepError::Rejected(_)) => Ok(false),
        Err(StepError::Fatal(Error::Failed(it))) if matches!(*it.cause, Cause::ReferenceUnstable { .. }) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether several work-items write one element, as with a stride of 0. A wide stride then changes more elements.
fn has_collisions(runner: &mut Runner, like: &SolvedWorkload, probe: SolvedCase) -> Result<bool, StepError> {
    for arg in spreading_sizes(runner, like)? {
        let spread = widened(runner, &probe.state.case, arg, 1)?;
        if spread.is_some_and(|spread| spread.changed > changed_elements(probe)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The sizes with which the outputs grow and the count of changed elements does not: their strides and offsets.
fn spreading_sizes(runner: &mut Runner, like: &SolvedWorkload) -> Result<Vec<usize>, StepError> {
    let (context, problem) = (runner.context, runner.context.task.problem);
    if let Some(known) = &locked(&context.notes).spreading {
        return Ok(known.clone());
    }
    let probes = |default| problem.probes(&like.given.case, default, &context.faults.limit_tests(), Depth::Essential);
    let (small, mut found) = (context.default.iter().flat_map(probes).next(), Vec::new());
    for (small, arg) in small.iter().flat_map(|small| problem.size_arguments().into_iter().map(move |arg| (small, arg)))
    {
        if let Some(wide) = widened(runner, small, arg, 1)?
            && let Some(wider) = widened(runner, small, arg, 2)?
            && wider.room > wide.room
            && wider.changed == wide.changed
        {
            found.push(arg);
        }
    }
    Ok(locked(&context.notes).spreading.insert(found).clone())
}

/// The elements in a call's written buffers.
struct Written {
    room: usize,
    changed: usize,
}

/// What the reference writes if one size is some `times` the length of the call's outputs, unless that cannot be run.
fn widened(runner: &mut Runner, call: &Case, arg: usize, times: i64) -> Result<Option<Written>, StepError> {
    let (context, problem) = (runner.context, runner.context.task.problem);
    let room = |call: &Case| {
        problem.buffers(call).iter().flatten().filter(|it| it.is_written()).map(|it| it.len).sum::<usize>()
    };
    let largest = context.faults.sizes(call).into_iter().map(i64::unsigned_abs).fold(room(call) as u64, u64::max);
    let wide = call.with(arg, Value::Int((largest.min(1 << 40) + 1).next_power_of_two() as i64 * times));
    if context.default.as_ref().is_none_or(|default| !problem.allows(&wide, default)) {
        return Ok(None);
    }
    let state = context.state(&wide);
    let right = if state.bytes() <= policy::WIDENED_BYTES { Some(right_output(runner, &state)) } else { None };
    runner.forget(&wide);
    match right {
        Some(Ok(right)) => Ok(Some(Written {
            room: room(&wide),
            changed: changed_elements(SolvedCase { state: &state, right: &right }),
        })),
        Some(Err(stopped @ StepError::Fatal(Error::Stopped))) => Err(stopped),
        _ => Ok(None),
    }
}
