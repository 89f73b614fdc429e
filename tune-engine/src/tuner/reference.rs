//! Finds the right output for a case: from what the problem expects, its reference, or the default configuration.

use super::author::run_author;
use super::context::{CaseState, WallTimes};
use super::error::StepError;
use super::kept_output::KeptOutput;
use super::on_host::OnHost;
use super::right_output::RightOutput;
use super::runner::Runner;
use super::task::Workload;
use super::threads::locked;
use super::verification::verify_program;
use crate::host::HostRole;
use crate::poison::Poison;
use crate::space::Space;
use std::iter::zip;
use std::sync::Arc;
use std::time::Duration;

/// A reference that takes longer than this is run twice only at the probes, and its output is kept.
const SLOW: Duration = Duration::from_millis(500);

/// A workload that this device can run, with its right output.
pub struct SolvedWorkload<'a> {
    /// Its position in the task.
    pub position: usize,
    pub given: &'a Workload,
    pub state: Arc<CaseState>,
    pub right: Arc<RightOutput>,
    pub space: Arc<Space>,
}

/// A case's right output, which this runner finds if no other has. A rejection is that of the reference.
pub fn right_output(runner: &mut Runner, state: &CaseState) -> Result<Arc<RightOutput>, StepError> {
    let mut known = locked(&state.right_output);
    let result = known.clone().unwrap_or_else(|| solve(runner, state).map(Arc::new));
    let is_passing = match &result {
        Err(StepError::Disturbed(_)) => true,
        Err(StepError::Fatal(error)) => error.is_worker_failure(),
        Ok(_) | Err(StepError::Rejected(_)) => false,
    };
    *known = (!is_passing).then(|| result.clone());
    result
}

fn solve(runner: &mut Runner, state: &CaseState) -> Result<RightOutput, StepError> {
    let (context, problem) = (runner.context, runner.context.task.problem);
    let contents = runner.with_retry(|runner| runner.prepare(state))?;
    let layouts = state.layouts.as_deref().unwrap_or_default();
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
        None => Some(run_author(runner, state)?),
    };
    let mut right = {
        let _computing = context.machine.gate.computing();
        let (right, surveying) =
            context.clocked(|| RightOutput::new(problem, &state.case, layouts, contents, run.clone()));
        let WallTimes { making, loading, .. } = *locked(&state.wall_times);
        locked(&context.data_speed).add(state.bytes(), making + loading + surveying);
        right?
    };
    // An author that disagrees with itself would reject candidates at random.
    let has_probes =
        || context.default.as_ref().is_some_and(|default| !problem.probes(&state.case, default).is_empty());
    if let Some(author) = &right.author
        && is_new
        && (right.author_time < SLOW || state.case.workload.is_none() || !has_probes())
    {
        let time = runner.with_retry(|runner| verify_program(runner, state, &right, author, Poison::Usual))?;
        right.author_time = right.author_time.min(time);
    }
    if let Some((place, run)) = place.zip(run).filter(|_| is_new)
        && right.author_time + *locked(&state.host_time) >= SLOW
    {
        let _computing = context.machine.gate.computing();
        place.write(&run);
    }
    Ok(right)
}
