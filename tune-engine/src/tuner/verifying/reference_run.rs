//! Runs the program that gives the right output: the reference, or else the subject's default configuration.

use crate::outcome::Rejection;
use crate::pool::{ProgramKey, Role, RunOutput};
use crate::problem::{Case, Implementation};
use crate::tuner::interface::StepError;
use crate::tuner::policy;
use crate::tuner::running::{CaseState, ReferenceRun, Runner, locked};
use std::iter::once_with;
use tune_core::tuning::{Config, Fault};

/// The output of the first configuration of the reference, or else of the subject, that the device can run.
pub fn run_reference(runner: &mut Runner, state: &CaseState) -> Result<ReferenceRun, StepError> {
    let context = runner.context;
    let role = if context.task.problem.reference().is_some() { Role::Reference } else { Role::Subject };
    let implementation = context.implementation(role);
    let (mut to_report, mut excluded, mut attempted) = (None::<Rejection>, None, Vec::new());
    let is_probe = role == Role::Subject && state.case.workload.is_none();
    let earlier = if is_probe { locked(&context.notes).stand_ins.clone() } else { Vec::new() };
    for config in default_then_stand_ins(implementation, earlier, &state.case) {
        if attempted.contains(&config) || role == Role::Subject && context.faults.refuses(&state.case, &config) {
            continue;
        }
        if role == Role::Subject
            && let Some(known) = context.faults.exclusion(&config)
        {
            excluded.get_or_insert(known.rejection);
            continue;
        }
        if is_probe && context.faults.has_fault(&config) {
            continue;
        }
        let result = context.fits_device(implementation, &config, &state.case).map_err(StepError::Rejected);
        let result = result.and_then(|()| {
            attempted.push(config.clone());
            *locked(&state.reference_config) = (role == Role::Subject).then(|| config.clone());
            let program = ProgramKey { role, config };
            let RunOutput { buffers, time } = runner.with_retry(|runner| runner.output(state, &program))?;
            let stand_ins = &mut locked(&context.notes).stand_ins;
            stand_ins.extend((is_probe && !stand_ins.contains(&program.config)).then(|| program.config.clone()));
            Ok(ReferenceRun { program: Some(program), outputs: buffers, time })
        });
        match result {
            Err(StepError::Rejected(rejection)) if !rejection.fault.is_harmful() => {
                // A compiler's log says more than a limit does.
                let says_more = |first: &Rejection| first.fault == Fault::Limit && rejection.fault == Fault::Compile;
                if to_report.as_ref().is_none_or(says_more) {
                    to_report = Some(rejection);
                }
            }
            result => return result,
        }
        if attempted.len() == policy::STAND_IN_ATTEMPTS {
            break;
        }
    }
    Err(StepError::Rejected(
        excluded.or(to_report).unwrap_or_else(|| Rejection::new(Fault::Limit, "no configuration is valid")),
    ))
}

/// Where the default cannot run, a launch would fall back on what asks least of the device, and so does this. Those that
/// stood in `earlier` save a search and a compilation.
fn default_then_stand_ins<'a>(
    implementation: &'a dyn Implementation,
    earlier: Vec<Config>,
    case: &'a Case,
) -> impl Iterator<Item = Config> {
    let least = || match implementation.space(case) {
        Ok(space) => space.points().take(policy::STAND_INS).map(|point| Config(point.indices().to_vec())).collect(),
        Err(_) => Vec::new(),
    };
    let nearest = once_with(|| implementation.nearest_valid(case)).flatten();
    implementation.default_config().into_iter().chain(earlier).chain(nearest).chain(once_with(least).flatten())
}
