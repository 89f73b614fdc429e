//! Verifies a configuration at the probes: sizes below and above the workloads'.

use super::context::{CaseState, Context};
use super::error::{Cause, Error, StepError};
use super::event::{Event, Warning};
use super::reference::{SolvedWorkload, right_output};
use super::runner::Runner;
use super::threads::locked;
use super::verification::verify_thoroughly;
use crate::outcome::Rejection;
use crate::problem::Case;
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// The most that one run at a larger size may be expected to take,
const AFFORDABLE: Duration = Duration::from_secs(2);
/// and the same once the budget is spent.
const AFFORDABLE_IN_A_HURRY: Duration = Duration::from_millis(250);

/// What came of one configuration's probes.
pub enum Probed {
    /// It is right at these, and could not be checked at any others.
    Passed(Vec<Case>),
    Failed(ProbeFailure),
    /// The machine had this trouble.
    Disturbed(String),
}

pub struct ProbeFailure {
    pub probe: Case,
    pub rejection: Rejection,
    /// Whether it is right at all the probes that are no larger than the workloads.
    pub is_larger: bool,
}

/// What came of one probe.
enum Checked {
    /// A run took at most this long, of the configuration and of the reference.
    Right(Duration),
    Wrong(Rejection),
    /// There is no right output here, or a launch would see for itself that the configuration does not fit.
    Unknown,
}

/// A size that has been run, from which the cost of a larger one is foreseen.
#[derive(Clone, Copy)]
struct Cost {
    bytes: u64,
    time: Duration,
}

impl Cost {
    /// That of a case on which a run takes `on_device`. Its host functions count too.
    fn of(state: &CaseState, on_device: Duration) -> Self {
        Self { bytes: state.bytes(), time: state.run_time(on_device) + *locked(&state.host_time) }
    }
}

#[derive(Default)]
pub struct Prober {
    /// Whether to leave out the probes that are larger than the workloads.
    pub skips_larger: bool,
    has_warned: bool,
}

impl Prober {
    /// `time_on` gives the configuration's time on a workload, by its position in `workloads`.
    pub fn probe(
        &mut self,
        runner: &mut Runner,
        workloads: &[SolvedWorkload],
        config: &Config,
        time_on: impl Fn(usize) -> Option<f64>,
    ) -> Result<Probed, Error> {
        let (mut passed, bases) = (Vec::new(), bases(workloads, &time_on));
        let mut failure = match smaller(runner, bases.iter().map(|index| &workloads[*index]), config, &mut passed) {
            Ok(failure) => failure,
            Err(StepError::Fatal(error)) => return Err(error),
            Err(StepError::Disturbed(cause) | StepError::Rejected(Rejection { detail: cause, .. })) => {
                return Ok(Probed::Disturbed(cause));
            }
        };
        for (index, workload) in bases.into_iter().map(|index| (index, &workloads[index])) {
            if failure.is_none()
                && !self.skips_larger
                && let Some(nanos) = time_on(index)
            {
                let time = Duration::from_nanos(nanos as u64).max(workload.right.author_time);
                failure = self.larger(runner, workload, config, time, &mut passed)?;
            }
        }
        Ok(failure.map_or(Probed::Passed(passed), Probed::Failed))
    }

    /// Climbs each of a workload's series of larger sizes as far as is affordable, in as few steps as it can.
    fn larger(
        &mut self,
        runner: &mut Runner,
        workload: &SolvedWorkload,
        config: &Config,
        time: Duration,
        passed: &mut Vec<Case>,
    ) -> Result<Option<ProbeFailure>, Error> {
        let context = runner.context;
        for series in context.task.problem.larger_probes(&workload.given.case, config) {
            let (mut known, mut ahead) = (Cost::of(&workload.state, time), &series[..]);
            while let Some(step) =
                ahead.iter().rposition(|probe| passed.contains(probe) || is_affordable(context, probe, known))
            {
                let probe = &ahead[step];
                ahead = &ahead[step + 1..];
                if passed.contains(probe) {
                    continue;
                }
                match check(runner, workload, config, probe) {
                    Ok(Checked::Right(time)) => known = Cost::of(&context.state(probe), time),
                    Ok(Checked::Wrong(rejection)) => return Ok(Some(failure(context, probe, &rejection, true))),
                    // A kernel may have a limit that its author never wrote down, and never calls it past.
                    Err(StepError::Fatal(Error::Failed(failure))) => {
                        if failure.cause.is_mistake() && !std::mem::replace(&mut self.has_warned, true) {
                            context.emit(Event::Warning(Warning::AuthorFailsWhenLarger(failure)));
                        }
                        break;
                    }
                    Err(StepError::Fatal(error)) => return Err(error),
                    Ok(Checked::Unknown) | Err(StepError::Disturbed(_) | StepError::Rejected(_)) => break,
                }
                passed.push(probe.clone());
            }
        }
        Ok(None)
    }
}

/// The workloads that probes start from. Of a range's samples, that is the largest on which the configuration ran.
fn bases(workloads: &[SolvedWorkload], time_on: &impl Fn(usize) -> Option<f64>) -> Vec<usize> {
    let is_base = |index: &usize| {
        let Some(sample) = &workloads[*index].given.sample else { return true };
        let of_range = (0..workloads.len()).filter(|other| workloads[*other].given.sample_of(sample.range).is_some());
        of_range.max_by_key(|other| time_on(*other).is_some()) == Some(*index)
    };
    (0..workloads.len()).filter(is_base).collect()
}

/// Verifies a configuration at the edge of a region, which is next to the sample `near`. One that would take long is
/// left out under a time limit, and where it is larger than any sample that could be run.
pub fn probe_edge(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    near: usize,
    config: &Config,
    edge: &Case,
) -> Result<Probed, Error> {
    let (context, near) = (runner.context, &workloads[near]);
    let is_beyond = workloads.iter().all(|workload| workload.state.bytes() < context.state(edge).bytes());
    let may_be_left_out = is_beyond || context.task.search.seconds.is_some() || context.budget.is_interrupted();
    if may_be_left_out && !is_affordable(context, edge, Cost::of(&near.state, near.right.author_time)) {
        return Ok(Probed::Passed(Vec::new()));
    }
    match check(runner, near, config, edge) {
        Ok(Checked::Right(_)) => Ok(Probed::Passed(vec![edge.clone()])),
        Ok(Checked::Unknown) => Ok(Probed::Passed(Vec::new())),
        Ok(Checked::Wrong(rejection)) => Ok(Probed::Failed(failure(context, edge, &rejection, false))),
        Err(StepError::Fatal(error)) => Err(error),
        Err(StepError::Disturbed(cause) | StepError::Rejected(Rejection { detail: cause, .. })) => {
            Ok(Probed::Disturbed(cause))
        }
    }
}

fn smaller<'w>(
    runner: &mut Runner,
    workloads: impl Iterator<Item = &'w SolvedWorkload<'w>>,
    config: &Config,
    passed: &mut Vec<Case>,
) -> Result<Option<ProbeFailure>, StepError> {
    let context = runner.context;
    for workload in workloads {
        let mut probes = context.task.problem.probes(&workload.given.case, config);
        // With no other size to try each poison at, the workload's own has to do.
        if probes.is_empty() && context.has_unwritten_memory(&workload.state, config) {
            probes.push(workload.given.case.clone());
        }
        for probe in probes {
            if passed.contains(&probe) {
                continue;
            }
            match check(runner, workload, config, &probe)? {
                Checked::Right(_) => passed.push(probe),
                Checked::Wrong(rejection) => return Ok(Some(failure(context, &probe, &rejection, false))),
                Checked::Unknown => {}
            }
        }
    }
    Ok(None)
}

/// Time is taken to grow with the square of the data, as a comparison of all pairs does.
fn is_affordable(context: &Context, probe: &Case, known: Cost) -> bool {
    let state = context.state(probe);
    let growth = (state.bytes() as f64 / known.bytes.max(1) as f64).max(1.0);
    let running = known.time.as_secs_f64() * growth * growth;
    let most = if context.budget.is_hurried() { AFFORDABLE_IN_A_HURRY } else { AFFORDABLE };
    // A run that is slow only because it is large must not be taken for a hang.
    let most = most.min(context.timeout(&state) / 5);
    running + context.seconds_for_data(&state) <= most.as_secs_f64() && context.machine.memory.holds(state.bytes())
}

fn check(runner: &mut Runner, workload: &SolvedWorkload, config: &Config, probe: &Case) -> Result<Checked, StepError> {
    let context = runner.context;
    let state = context.state(probe);
    let author_fails = |rejection| {
        let arguments = context.task.problem.describe(probe);
        StepError::from(Cause::AuthorFailsProbe {
            author: context.author(),
            rejection,
            probe: Box::new(probe.clone()),
            arguments,
        })
    };
    let right = match right_output(runner, &state) {
        Ok(right) => right,
        Err(StepError::Rejected(rejection)) if rejection.fault.is_harmful() => return Err(author_fails(rejection)),
        // The reference is not valid at this size, or the data has no meaning.
        Err(StepError::Rejected(_)) => return Ok(Checked::Unknown),
        Err(StepError::Fatal(Error::Failed(failure)))
            if matches!(*failure.cause, Cause::Data { .. } | Cause::NanInOutput { .. }) =>
        {
            return Ok(Checked::Unknown);
        }
        Err(error) => return Err(error),
    };
    if workload.right.is_complete && !right.is_complete && !context.has_reference() {
        return Err(author_fails(Rejection::new(Fault::Wrong, "it leaves part of the output unwritten")));
    }
    match verify_thoroughly(runner, &state, &right, config) {
        Ok(time) => Ok(Checked::Right(time.max(right.author_time))),
        Err(StepError::Rejected(rejection)) if rejection.fault == Fault::Limit => Ok(Checked::Unknown),
        // A launch too would find that this variant does not compile, and pass to another row.
        Err(StepError::Rejected(rejection))
            if rejection.fault == Fault::Compile && context.subject().has_variants() =>
        {
            Ok(Checked::Unknown)
        }
        Err(StepError::Rejected(rejection)) => Ok(Checked::Wrong(rejection)),
        Err(error) => Err(error),
    }
}

fn failure(context: &Context, probe: &Case, seen: &Rejection, is_larger: bool) -> ProbeFailure {
    let rejection = match probe.workload {
        Some(_) => seen.clone(),
        None => seen.clone().at_probe(&context.task.problem.describe(probe)),
    };
    ProbeFailure { probe: probe.clone(), rejection, is_larger }
}
