//! Decides whether a configuration is right on a case, and whom to blame if it does not finish.

use super::reference_run::run_reference;
use super::sensitivity::measure_slack;
use crate::poison::Poison;
use crate::pool::{Compared, ProgramKey};
use crate::tuner::interface::{Cause, Error, StepError};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Runner, SolvedCase};
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// Runs a program once, and gives its time if the output is right.
pub fn verify_program(
    runner: &mut Runner,
    case: SolvedCase,
    program: &ProgramKey,
    poison: Poison,
) -> Result<Duration, StepError> {
    let compared = runner.check(case, program, poison)?;
    judge(runner, case, program, poison, compared)
}

/// Gives the time of a run that has been made, if its output is right. A mismatch may yet be put down to rounding, or to the reference.
pub fn judge(
    runner: &mut Runner,
    case: SolvedCase,
    program: &ProgramKey,
    poison: Poison,
    mut compared: Compared,
) -> Result<Duration, StepError> {
    if matches!(&compared, Compared::Wrong(mismatch) if mismatch.may_be_rounding) {
        measure_slack(runner, case)?;
        compared = runner.check(case, program, poison)?;
    }
    let mismatch = match compared {
        Compared::Right(time) => return Ok(time),
        Compared::Wrong(mismatch) => mismatch,
    };
    match &case.right.program {
        Some(reference) if reference == program && poison == Poison::Usual => {
            let cause = Cause::ReferenceUnstable { reference: runner.context.reference_kind(), mismatch };
            return Err(StepError::Fatal(Error::Failed(cause.at(case.state.case.workload))));
        }
        Some(reference) if mismatch.is_reordered && poison == Poison::Usual => {
            for _ in 0..policy::RUNS_IN_DOUBT {
                if let Err(fatal @ StepError::Fatal(_)) = verify_program(runner, case, reference, poison) {
                    return Err(fatal);
                }
            }
        }
        _ => {}
    }
    Err(StepError::Rejected(mismatch.rejection()))
}

/// Verifies one of the subject's configurations, and gives the time of that run.
pub fn verify_config(runner: &mut Runner, case: SolvedCase, config: &Config) -> Result<Duration, StepError> {
    let program = ProgramKey::subject(config);
    with_fair_blame(runner, case.state, config, |runner| verify_program(runner, case, &program, Poison::Usual))
}

/// Verifies with each poison in turn, which shows a running minimum or maximum that starts from unwritten memory.
pub fn verify_thoroughly(runner: &mut Runner, case: SolvedCase, config: &Config) -> Result<Duration, StepError> {
    let (program, mut time) = (ProgramKey::subject(config), verify_config(runner, case, config)?);
    if !runner.context.has_unwritten_memory(case.state, config) {
        return Ok(time);
    }
    for poison in [Poison::Greatest, Poison::Least] {
        match with_fair_blame(runner, case.state, config, |runner| verify_program(runner, case, &program, poison)) {
            Err(StepError::Rejected(mut rejection)) => {
                rejection.detail += "; that depends on what unwritten memory holds, so it reads some";
                return Err(StepError::Rejected(rejection));
            }
            again => time = time.min(again?),
        }
    }
    Ok(time)
}

/// Runs `steps` with a retry. A second time-out is the configuration's fault only if the reference still runs in time,
/// and never if the configuration is a cached winner.
pub fn with_fair_blame<T>(
    runner: &mut Runner,
    state: &CaseState,
    config: &Config,
    steps: impl FnMut(&mut Runner) -> Result<T, StepError>,
) -> Result<T, StepError> {
    let rejection = match runner.with_retry(steps) {
        Err(StepError::Rejected(rejection)) if rejection.fault == Fault::Timeout => rejection,
        result => return result,
    };
    if runner.context.is_trusted(config) {
        return Err(StepError::Disturbed(rejection.detail));
    }
    match runner.without_offsets(state, run_reference).unwrap_or_else(|| run_reference(runner, state)) {
        Ok(_) => Err(StepError::Rejected(rejection)),
        Err(StepError::Rejected(_) | StepError::Disturbed(_)) => Err(StepError::Disturbed(rejection.detail)),
        Err(fatal) => Err(fatal),
    }
}
