//! Finds the right output for a case: from what the problem expects, its reference, or the default configuration.

use super::comparing::verify_program;
use super::kept_output::KeptOutput;
use super::reference_run::run_reference;
use super::right_output::right_output_of;
use crate::host::{HostRole, buffers_before};
use crate::poison::Poison;
use crate::problem::{Case, Depth};
use crate::space::Space;
use crate::tuner::interface::{Cause, Error, StepError, Workload};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Context, OnHost, RightOutput, Runner, SolvedCase, WallTimes, locked};
use std::iter::zip;
use std::sync::Arc;

/// A workload that this device can run, with its right output.
pub struct SolvedWorkload<'a> {
    /// Its position in the task.
    pub position: usize,
    pub given: &'a Workload,
    pub state: Arc<CaseState>,
    pub right: Arc<RightOutput>,
    pub space: Arc<Space>,
}

impl SolvedWorkload<'_> {
    pub fn solved(&self) -> SolvedCase<'_> {
        SolvedCase { state: &self.state, right: &self.right }
    }
}

/// A case's right output, which this runner finds if no other has. A rejection is that of the reference.
pub fn right_output(runner: &mut Runner, state: &CaseState) -> Result<Arc<RightOutput>, StepError> {
    let mut known = locked(&state.right_output);
    let result = known.clone().unwrap_or_else(|| solve(runner, state).map(Arc::new));
    let is_passing = match &result {
        Err(StepError::Disturbed(_) | StepError::Fatal(Error::Stopped)) => true,
        Err(StepError::Fatal(error)) => error.is_worker_failure(),
        Ok(_) | Err(StepError::Rejected(_)) => false,
    };
    *known = (!is_passing).then(|| result.clone());
    result
}

fn solve(runner: &mut Runner, state: &CaseState) -> Result<RightOutput, StepError> {
    let (context, problem) = (runner.context, runner.context.task.problem);
    let contents = runner.with_retry(|runner| runner.prepare(state))?;
    // The default may mishandle offsets as any other does, so what it gives without them is no run of this case.
    let of_plain = runner.without_offsets(state, |runner, plain| {
        let right = right_output(runner, plain);
        locked(&state.reference_config).clone_from(&locked(&plain.reference_config));
        Ok(RightOutput { program: None, ..RightOutput::clone(&*right?) })
    });
    if let Some(right) = of_plain {
        return right;
    }
    let layouts = state.layouts.as_deref().unwrap_or_default();
    if let Some(check) = problem.host_function(HostRole::Check) {
        let before = buffers_before(layouts, contents, |layout| Poison::Usual.contents(layout, false));
        let untouched =
            Vec::from_iter(zip(layouts, before).filter(|(layout, _)| layout.is_written()).map(|(_, it)| it));
        let on_host = OnHost { context, state, should_stop: &runner.should_stop() };
        if state.case.workload.is_some() && on_host.refusal(check, contents, &untouched)?.is_none() {
            return Err(Cause::CheckAcceptsAnything.into());
        }
        return Ok(RightOutput { digest: check.digest()[..8].to_owned(), ..RightOutput::default() });
    }
    let mut written = zip(layouts, contents).filter(|(layout, _)| layout.is_written()).peekable();
    let is_all_given = written.peek().is_some() && written.all(|(_, contents)| contents.expected.is_some());
    let place = KeptOutput::of(context, state, contents).filter(|_| !is_all_given);
    let kept = place.as_ref().and_then(|place| {
        let _computing = context.machine.gate.computing();
        place.read()
    });
    let is_new = kept.is_none();
    let run = match problem.host_function(HostRole::Reference) {
        _ if is_all_given || !is_new => kept,
        Some(reference) => {
            Some(OnHost { context, state, should_stop: &runner.should_stop() }.reference(reference, contents)?)
        }
        None => Some(run_reference(runner, state)?),
    };
    let mut right = {
        let _computing = context.machine.gate.computing();
        let (right, surveying) =
            context.clocked(|| right_output_of(problem, &state.case, layouts, contents, run.clone()));
        let WallTimes { making, loading, .. } = *locked(&state.wall_times);
        context.add_data_time(state.bytes(), making + loading + surveying);
        right?
    };
    if state.case.workload.is_none() {
        allow_for_exact_zeros(context, &mut right);
        allow_for_long_sums(context, &state.case, &mut right);
    }
    // A reference that disagrees with itself would reject candidates at random. At a probe that is asked after a mismatch.
    let is_smaller = |probe: &Case| context.faults.sizes(probe) != context.faults.sizes(&state.case);
    let has_smaller =
        |default| problem.probes(&state.case, default, &[], Depth::Essential).first().is_some_and(is_smaller);
    if let Some(reference) = &right.program
        && is_new
        && state.case.workload.is_some()
        && (right.reference_time < policy::SLOW_REFERENCE || !context.default.as_ref().is_some_and(has_smaller))
    {
        let case = SolvedCase { state, right: &right };
        let time = runner.with_retry(|runner| verify_program(runner, case, reference, Poison::Usual))?;
        right.reference_time = right.reference_time.min(time);
    }
    if let Some((place, run)) = place.zip(run).filter(|_| is_new)
        && right.reference_time + *locked(&state.host_time) >= policy::SLOW_REFERENCE
    {
        let _computing = context.machine.gate.computing();
        place.write(&run);
    }
    Ok(right)
}

/// A probe's output may be all zeros, as the variance of one number is, and then says nothing of its terms' size. So it may
/// be off by a small part of what the workload's may.
fn allow_for_exact_zeros(context: &Context, right: &mut RightOutput) {
    let of_workload = |given: &Workload| locked(&context.state(&given.case).right_output).clone()?.ok();
    let Some(like) = context.task.workloads.iter().find_map(of_workload) else { return };
    for (own, like) in zip(&mut right.comparisons, &like.comparisons).filter(|(own, _)| own.abs == 0.0) {
        own.abs = like.abs.min(own.rel / policy::SMALL_BY_CHANCE);
    }
}

fn allow_for_long_sums(context: &Context, probe: &Case, right: &mut RightOutput) {
    let (least, times) = policy::FAR_ABOVE;
    let is_far = |arg: usize| {
        let tuned = context.task.workloads.iter().filter_map(|given| given.case.integer(arg)).max().unwrap_or(0);
        probe.integer(arg) > Some(tuned.saturating_mul(times).max(least))
    };
    if context.task.problem.size_arguments().into_iter().any(is_far) {
        for own in right.comparisons.iter_mut().filter(|own| own.rel > 0.0 && own.rel < policy::GROSS) {
            let factor = policy::GROSS / own.rel;
            (own.rel, own.abs, own.most_slack) = (policy::GROSS, own.abs * factor, own.most_slack * factor);
        }
    }
}
