//! Verifies a configuration in one call that is not a workload, whatever chose that call.

use super::comparing::verify_thoroughly;
use super::reference::right_output;
use crate::outcome::Rejection;
use crate::pool::ProgramKey;
use crate::problem::Case;
use crate::tuner::interface::{Cause, Error, StepError, Verdict};
use crate::tuner::running::{Runner, SolvedCase};
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// Whether a configuration is seen to be right in a call that the reference too must be able to run. It is not seen to be
/// where a launch would refuse it, or where there is no right output.
pub fn check_required(runner: &mut Runner, like: SolvedCase, config: &Config, call: &Case) -> Result<bool, Verdict> {
    let context = runner.context;
    if context.faults.limit_reached_by(call).is_some() {
        return Ok(false);
    }
    let Err(verdict) = check(runner, like, config, call) else { return Ok(true) };
    match (&verdict, verdict.cause()) {
        // A launch too would find that this variant does not compile, and pass to another row.
        (Verdict::Refused(why), _) if why.fault == Fault::Limit || context.subject().has_variants() => Ok(false),
        (_, Some(Cause::NoRightOutput { .. })) => Ok(false),
        (_, Some(Cause::ReferenceFailsProbe { rejection, .. })) => {
            context.blame_reference(&context.state(call), rejection);
            Err(verdict)
        }
        _ => Err(verdict),
    }
}

/// Verifies in a call that may be past the kernel's limit. If the configuration that serves as the reference crashes
/// there, this one is wrong if it does so too.
pub fn check_larger(runner: &mut Runner, like: SolvedCase, config: &Config, call: &Case) -> Result<Duration, Verdict> {
    let (context, checked) = (runner.context, check(runner, like, config, call));
    let state = context.state(call);
    if let Err(verdict) = &checked
        && let Some(Cause::ReferenceFailsProbe { rejection, .. }) = verdict.cause()
        && let Some(reference) = state.config_to_blame(rejection)
    {
        let own = match reference == *config {
            true => Some(StepError::Rejected(rejection.clone())),
            false => runner.with_retry(|runner| runner.output(&state, &ProgramKey::subject(config))).err(),
        };
        if let Some(StepError::Rejected(own)) = own
            && own.needs_no_reference()
        {
            return Err(Verdict::Wrong(context.seen_in(call, own)));
        }
    }
    checked
}

/// Verifies in one call, which is `like` a workload. Gives the longer time of the configuration and the reference.
fn check(runner: &mut Runner, like: SolvedCase, config: &Config, call: &Case) -> Result<Duration, Verdict> {
    let context = runner.context;
    let (state, arguments) = (context.state(call), || context.task.problem.describe(call));
    let unchecked = |cause: Cause| Verdict::Unchecked(cause.into());
    let reference_fails = |rejection| {
        let (reference, probe) = (context.reference_kind(), Box::new(call.clone()));
        unchecked(Cause::ReferenceFailsProbe { reference, rejection, probe, arguments: arguments() })
    };
    let right = right_output(runner, &state).map_err(|error| match error {
        StepError::Rejected(why) if why.fault.is_harmful() && !why.is_known => reference_fails(why),
        // The reference is not valid at this size, or the data has no meaning.
        StepError::Rejected(_) => unchecked(Cause::NoRightOutput { arguments: arguments() }),
        StepError::Fatal(Error::Failed(it)) if matches!(*it.cause, Cause::Data { .. } | Cause::NanInOutput { .. }) => {
            unchecked(Cause::NoRightOutput { arguments: arguments() })
        }
        error => context.verdict(call, error),
    })?;
    if like.right.is_complete && !right.is_complete && !context.has_reference() {
        return Err(reference_fails(Rejection::new(Fault::Wrong, "it leaves part of the output unwritten")));
    }
    let case = SolvedCase { state: &state, right: &right };
    let time = verify_thoroughly(runner, case, config).map_err(|error| context.verdict(call, error))?;
    Ok(time.max(right.reference_time))
}
