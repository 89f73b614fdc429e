//! Verifies a configuration in one call that is not a workload, whatever chose that call.

use super::comparing::{verify_config, verify_thoroughly};
use super::doubts::{has_right_answer, leaves_out_work};
use super::magnitudes::is_gross;
use super::reference::{SolvedWorkload, right_output};
use crate::host::HostFault;
use crate::outcome::Rejection;
use crate::pool::ProgramKey;
use crate::problem::Case;
use crate::tuner::interface::{Cause, Error, Event, SeenFault, StepError, Verdict, Warning};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Context, Runner, SolvedCase, locked};
use std::sync::atomic::Ordering;
use std::time::Duration;
use tune_core::tuning::{Config, Fault, Value};

/// With which contents of unwritten memory a configuration is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Poisons {
    Usual,
    Each,
}

/// What a drawn call shows.
pub enum Finding {
    /// The configuration is right. This is the longer of its time and the reference's.
    Right(Duration),
    /// The call has a right answer, and the configuration does not give it.
    Wrong(SeenFault),
    /// The call has no right answer to judge by, and this configuration does harm in it. That may be the default.
    Harm(Config, SeenFault),
    /// A launch would not make this call, or it has no right answer.
    NoEvidence,
}

/// What comparing with the right output shows.
enum Comparison {
    Right(Duration),
    Wrong(SeenFault),
    /// The configuration failed, but the reference's output is only one of many.
    InDoubt(SeenFault),
    /// The configuration is the same as the default, which gives the right output and does only part of the work.
    Incomplete,
    /// What gives the right output did harm, or hung.
    ReferenceFails(Rejection),
    /// There is no right output for another reason, which is given if the user should hear of it.
    NoOutput(Option<Cause>),
}

/// Verifies in a drawn call, which is `like` a workload. The `Err` says why that cannot be done.
pub fn check_drawn(
    runner: &mut Runner,
    like: &SolvedWorkload,
    config: &Config,
    call: &Case,
    poisons: Poisons,
) -> Result<Finding, Verdict> {
    let (context, workload) = (runner.context, &like.given.case);
    if context.faults.refuses(call, config) || locked(&context.notes).is_hopeless(call, workload) {
        return Ok(Finding::NoEvidence);
    }
    let state = context.state(call);
    let finding = compare(runner, like, config, &state, poisons).and_then(|comparison| {
        let is_lost = matches!(&comparison, Comparison::ReferenceFails(why) if matches!(why.fault, Fault::Timeout | Fault::Crash));
        let finding = conclude(runner, config, &state, comparison)?;
        if !matches!(finding, Finding::Harm(..)) {
            locked(&context.notes).add_reference_run(call, workload, !is_lost);
        }
        Ok(finding)
    });
    runner.release(&state);
    match finding {
        // A launch too would find that this variant does not compile, and pass to another row.
        Err(Verdict::Refused(why)) if why.fault == Fault::Limit || context.subject().has_variants() => {
            Ok(Finding::NoEvidence)
        }
        finding => finding,
    }
}

fn conclude(
    runner: &mut Runner,
    config: &Config,
    state: &CaseState,
    comparison: Comparison,
) -> Result<Finding, Verdict> {
    let (context, call) = (runner.context, &state.case);
    // Arguments can be refused, and data cannot.
    let can_refuse = !call.scale.changes_magnitude() && context.task.problem.vouches_for(call);
    let harm = |config: &Config, rejection| Finding::Harm(config.clone(), context.seen_in(call, rejection));
    Ok(match comparison {
        Comparison::Right(time) => Finding::Right(time),
        Comparison::Wrong(seen) => Finding::Wrong(seen),
        _ if !can_refuse => Finding::NoEvidence,
        Comparison::InDoubt(seen) if seen.rejection.needs_no_reference() => Finding::Harm(config.clone(), seen),
        Comparison::InDoubt(_) => Finding::NoEvidence,
        Comparison::Incomplete => harm(config, incomplete()),
        Comparison::ReferenceFails(why) => match state.config_to_blame(&why) {
            Some(default) => harm(&default, why),
            None => {
                let has_hung = why.fault == Fault::Timeout;
                warn_of_reference(context, call, reference_fails(context, call, why));
                let own = if has_hung { None } else { own_harm(runner, state, config) };
                own.map_or(Finding::NoEvidence, |own| harm(config, own))
            }
        },
        Comparison::NoOutput(cause) => {
            cause.into_iter().for_each(|cause| warn_of_reference(context, call, cause));
            own_harm(runner, state, config).map_or(Finding::NoEvidence, |own| harm(config, own))
        }
    })
}

/// Verifies in a call that may be past the kernel's limit, and gives the time unless the call is no evidence. If the
/// configuration that serves as the reference does harm there, this one is wrong if it does so too.
pub fn check_larger(
    runner: &mut Runner,
    like: &SolvedWorkload,
    config: &Config,
    call: &Case,
) -> Result<Option<Duration>, Verdict> {
    let (context, state) = (runner.context, runner.context.state(call));
    let cause = match compare(runner, like, config, &state, Poisons::Each) {
        Ok(Comparison::Right(time)) => return Ok(Some(time)),
        Ok(Comparison::Wrong(seen)) => return Err(Verdict::Wrong(seen)),
        Ok(Comparison::InDoubt(_)) | Err(Verdict::Refused(_)) => None,
        Ok(Comparison::Incomplete) => Some(reference_fails(context, call, incomplete())),
        Ok(Comparison::NoOutput(cause)) => cause,
        Ok(Comparison::ReferenceFails(why)) => {
            let own = match state.config_to_blame(&why) {
                Some(default) if default == *config => Some(why.clone()),
                Some(_) => own_harm(runner, &state, config),
                None => None,
            };
            if let Some(own) = own.filter(|_| context.task.problem.vouches_for(call)) {
                return Err(Verdict::Wrong(context.seen_in(call, own)));
            }
            Some(reference_fails(context, call, why))
        }
        Err(verdict) => return Err(verdict),
    };
    cause.into_iter().for_each(|cause| warn_of_reference(context, call, cause));
    Ok(None)
}

/// What a configuration does in a call that is harm whatever the right output is.
pub fn own_harm(runner: &mut Runner, state: &CaseState, config: &Config) -> Option<Rejection> {
    match runner.with_retry(|runner| runner.output(state, &ProgramKey::subject(config))) {
        Err(StepError::Rejected(harm)) if harm.needs_no_reference() => Some(harm),
        _ => None,
    }
}

fn compare(
    runner: &mut Runner,
    like: &SolvedWorkload,
    config: &Config,
    state: &CaseState,
    poisons: Poisons,
) -> Result<Comparison, Verdict> {
    let (context, call) = (runner.context, &state.case);
    let right = match right_output(runner, state) {
        Ok(right) => right,
        Err(StepError::Rejected(why)) if why.fault.is_harmful() && !why.is_known => {
            return Ok(Comparison::ReferenceFails(why));
        }
        Err(error) => return no_output(context, call, error),
    };
    let case = SolvedCase { state, right: &right };
    let verified = match poisons {
        Poisons::Usual => verify_config(runner, case, config),
        Poisons::Each => verify_thoroughly(runner, case, config)
            .and_then(|time| verify_beside_other_memory(runner, case, config).map(|()| time)),
    };
    let unchecked = |error| context.verdict(call, error);
    let is_incomplete = leaves_out_work(runner, like, case).map_err(unchecked)?;
    let rejection = match verified {
        Ok(_) if is_incomplete => return Ok(Comparison::Incomplete),
        Ok(time) => return Ok(Comparison::Right(time.max(right.reference_time))),
        Err(StepError::Rejected(rejection)) if rejection.fault == Fault::Wrong && runner.ignores_mismatches => {
            return Ok(Comparison::Right(right.reference_time));
        }
        Err(StepError::Rejected(rejection)) if rejection.fault.is_harmful() => rejection,
        Err(error @ StepError::Fatal(_)) => return no_output(context, call, error),
        Err(error) => return Err(unchecked(error)),
    };
    if is_incomplete && rejection.fault == Fault::Wrong {
        return Ok(Comparison::Incomplete);
    }
    let is_rounding = rejection.fault == Fault::Wrong
        && call.scale.changes_magnitude()
        && !is_gross(runner, like, case, config).map_err(unchecked)?;
    let counts = !is_rounding && has_right_answer(runner, like, case).map_err(unchecked)?;
    let seen = context.seen_in(call, rejection);
    Ok(if counts { Comparison::Wrong(seen) } else { Comparison::InDoubt(seen) })
}

/// Verifies with other numbers in the guard zones, and NaN around inputs. That shows a stray read that is multiplied by zero.
fn verify_beside_other_memory(runner: &mut Runner, case: SolvedCase, config: &Config) -> Result<(), StepError> {
    if case.state.bytes() > policy::TWIN_BYTES || case.right.program == Some(ProgramKey::subject(config)) {
        return Ok(());
    }
    let twin = runner.context.twin(case.state, true);
    let verified = verify_config(runner, SolvedCase { state: &twin, ..case }, config);
    runner.release(&twin);
    if let Err(StepError::Rejected(mut rejection)) = verified {
        rejection.detail += "; that depends on what is outside its buffers, so it reads there";
        return Err(StepError::Rejected(rejection));
    }
    verified.map(drop)
}

/// The reference is not valid in this call, cannot run it, or does not repeat itself; or the data has no meaning.
fn no_output(context: &Context, call: &Case, error: StepError) -> Result<Comparison, Verdict> {
    let StepError::Fatal(Error::Failed(failure)) = &error else {
        return if let StepError::Rejected(_) = error {
            Ok(Comparison::NoOutput(None))
        } else {
            Err(context.verdict(call, error))
        };
    };
    match &*failure.cause {
        Cause::Data { .. } | Cause::NanInOutput { .. } | Cause::ReferenceUnstable { .. } => {
            Ok(Comparison::NoOutput(None))
        }
        Cause::Host { error, .. } if error.fault == HostFault::Timeout => {
            Ok(Comparison::ReferenceFails(Rejection::new(Fault::Timeout, &error.detail)))
        }
        cause @ Cause::Host { error, .. } if error.fault == HostFault::Failed => {
            Ok(Comparison::NoOutput(Some(cause.clone())))
        }
        _ => Err(context.verdict(call, error)),
    }
}

fn incomplete() -> Rejection {
    Rejection::new(Fault::Wrong, "it leaves part of the output unwritten")
}

fn reference_fails(context: &Context, call: &Case, rejection: Rejection) -> Cause {
    let (probe, arguments) = (Box::new(call.clone()), context.task.problem.describe(call));
    Cause::ReferenceFailsProbe { reference: context.reference_kind(), rejection, probe, arguments }
}

/// Says once that a call is not verified. Few references are written for empty calls, so those pass in silence.
fn warn_of_reference(context: &Context, call: &Case, cause: Cause) {
    let is_low = |arg: usize| matches!(call.arguments[arg], Value::Int(..=0));
    let is_as_in_a_workload =
        |arg: usize| context.task.workloads.iter().any(|it| it.case.arguments[arg] == call.arguments[arg]);
    let is_ordinary = (0..call.arguments.len()).all(|arg| !is_low(arg) || is_as_in_a_workload(arg));
    let is_news = cause.is_mistake() && is_ordinary && context.task.problem.vouches_for(call);
    if is_news && !context.has_warned_of_reference.swap(true, Ordering::Relaxed) {
        context.emit(Event::Warning(Warning::ReferenceFailsProbe(cause.at(None))));
    }
}
