//! Finds a default configuration that is wrong where it is taken to give the right output.
//!
//! Those that differ from it would be rejected, though they are right. So where some do, configurations from all over the
//! space are asked, and if they agree with each other against the default, the task ends and nobody is blamed.

use super::comparing::verify_config;
use super::doubts::{changed_elements, has_infinity};
use super::reference::{SolvedWorkload, right_output};
use super::right_output::right_output_of;
use crate::outcome::Rejection;
use crate::pool::{ProgramKey, Role, RunOutput};
use crate::problem::{Case, Scale};
use crate::tuner::interface::{Cause, Dispute, Error, Event, StepError, Warning};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, ReferenceRun, RightOutput, Runner, SolvedCase, locked};
use std::collections::BTreeSet;
use std::sync::Arc;
use tune_core::tuning::{Config, Fault};

/// Configurations that give one output, which is not the default's.
struct Camp {
    state: CaseState,
    output: RightOutput,
    members: Vec<Config>,
    /// How the first differs from the default.
    rejection: Rejection,
}

/// Polls in the calls in which configurations were found to differ from the default.
pub fn poll_disputes(runner: &mut Runner, workloads: &[SolvedWorkload]) -> Result<(), Error> {
    for (config, call) in runner.context.faults.mismatches() {
        poll(runner, workloads, &call, Some(&config))?;
    }
    poll_doubted(runner, workloads)
}

/// Polls in the first call in which the default was seen to do less than usual.
pub fn poll_doubted(runner: &mut Runner, workloads: &[SolvedWorkload]) -> Result<(), Error> {
    let doubted = std::mem::take(&mut locked(&runner.context.notes).doubted);
    doubted.first().map_or(Ok(()), |call| poll(runner, workloads, call, None))
}

fn poll(runner: &mut Runner, workloads: &[SolvedWorkload], call: &Case, accused: Option<&Config>) -> Result<(), Error> {
    let (context, polled) = (runner.context, locked(&runner.context.notes).polled.clone());
    let is_open = call.scale == Scale::USUAL && polled.len() < policy::MOST_POLLS && !polled.contains(call);
    if context.has_reference() || context.budget.is_interrupted() || !is_open {
        return Ok(());
    }
    let state = context.state(call);
    let Ok(right) = right_output(runner, &state) else { return Ok(()) };
    let Some(ProgramKey { role: Role::Subject, config: default }) = &right.program else { return Ok(()) };
    let case = SolvedCase { state: &state, right: &right };
    let (mut camps, mut with_default) = (Vec::<Camp>::new(), 1);
    if let Some(accused) = accused {
        let Some(camp) = found_camp(runner, case, accused) else { return Ok(()) };
        camps.push(camp);
    }
    locked(&context.notes).polled.push(call.clone());
    let deadline =
        context.budget.elapsed() + if context.budget.is_hurried() { policy::POLL_IN_A_HURRY } else { policy::POLL };
    let drawn = (0..policy::POLL_DRAWS).map(|seed| Config(workloads[0].space.sample(seed).indices().to_vec()));
    let mut asked = BTreeSet::from_iter(accused.into_iter().chain([default]).cloned());
    let jurors =
        drawn.filter(|it| asked.insert(it.clone()) && !context.faults.is_dangerous(it) && context.allows(call, it));
    for juror in jurors.take(policy::JURORS) {
        if with_default > policy::JURORS / 2 || context.budget.is_past(deadline) {
            break;
        }
        match verify_config(runner, case, &juror) {
            Ok(_) => with_default += 1,
            Err(StepError::Rejected(Rejection { fault: Fault::Wrong, .. })) => {
                let mut agrees = |camp: &Camp| {
                    verify_config(runner, SolvedCase { state: &camp.state, right: &camp.output }, &juror).is_ok()
                };
                match camps.iter().position(&mut agrees) {
                    Some(at) => camps[at].members.push(juror),
                    None => camps.extend(found_camp(runner, case, &juror)),
                }
            }
            Err(_) => {}
        }
    }
    camps.iter().for_each(|camp| runner.release(&camp.state));
    let largest = camps.iter().rev().max_by_key(|camp| camp.members.len());
    let Some(camp) = largest.filter(|camp| camp.members.len() >= with_default.max(2)) else { return Ok(()) };
    let rejection = context.seen_in(call, camp.rejection.clone()).rejection;
    let dispute = Dispute {
        default: context.text(default),
        against: camp.members.len(),
        with_default: with_default - 1,
        example: context.rejected(&camp.members[0], &rejection),
    };
    // In a tie, the side that leaves work undone at another size is the likelier to be wrong.
    let does_less = changed_elements(case) < changed_elements(SolvedCase { state: &camp.state, right: &camp.output })
        && workloads.iter().any(|workload| context.faults.differs_only_in_sizes(call, &workload.given.case));
    if camp.members.len() >= 2 * with_default || does_less {
        return Err(Error::Failed(Cause::DefaultOutvoted(Box::new(dispute)).at(call.workload)));
    }
    context.emit(Event::Warning(Warning::DefaultDisputed(dispute)));
    Ok(())
}

/// The camp of a configuration that differs from the default, unless its output is plainly at fault: not finite, or with
/// less of the work done.
fn found_camp(runner: &mut Runner, case: SolvedCase, config: &Config) -> Option<Camp> {
    let context = runner.context;
    let RunOutput { buffers, time } =
        runner.with_retry(|runner| runner.output(case.state, &ProgramKey::subject(config))).ok()?;
    let same = |(own, default): (&Arc<crate::bytes::Bytes>, &Arc<crate::bytes::Bytes>)| own.bytes() == default.bytes();
    if buffers.iter().zip(&case.right.buffers).all(same) {
        return None;
    }
    let (layouts, contents) = (case.state.layouts.as_deref().ok()?, case.state.contents.get()?.as_deref().ok()?);
    let run = ReferenceRun { program: None, outputs: buffers, time };
    let output = right_output_of(context.task.problem, &case.state.case, layouts, contents, Some(run)).ok()?;
    let state = context.twin(case.state, false);
    let own = SolvedCase { state: &state, right: &output };
    if has_infinity(own) && !has_infinity(case) || changed_elements(own) < changed_elements(case) {
        return None;
    }
    let Err(StepError::Rejected(rejection)) = verify_config(runner, case, config) else { return None };
    Some(Camp { state, output, members: vec![config.clone()], rejection })
}
