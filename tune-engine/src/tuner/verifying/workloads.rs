//! Finds the right output of each of a task's workloads, and leaves out those that cannot have one.

use super::reference::{SolvedWorkload, right_output};
use super::sample_costs::{Affordable, SampleCosts};
use crate::host::HostFault;
use crate::pool::ProgramKey;
use crate::tuner::interface::{Cause, Error, Event, Failure, Shortage, StepError, Warning, Workload};
use crate::tuner::running::{CaseState, Context, RightOutput, Runner, on_each};
use std::iter::zip;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tune_core::tuning::Fault;

/// The workloads that have a right output.
pub struct Solved<'a> {
    pub workloads: Vec<SolvedWorkload<'a>>,
    /// Whether the time limit left out samples of a range.
    pub is_short: bool,
}

/// One that the device cannot run is left out, with a warning. So are the runners for which there is no memory.
pub fn solve_workloads<'a>(context: &'a Context, runners: &mut Vec<Runner>) -> Result<Solved<'a>, Error> {
    let workloads = &context.task.workloads;
    let spaces: Vec<_> = workloads.iter().map(|workload| context.subject().space(&workload.case)).collect();
    // A range's later samples wait, since the earlier ones tell what they will cost.
    let is_first = |workload: &Workload| {
        let first_of = |range| workloads.iter().find(|other| other.sample_of(range).is_some());
        let first = workload.sample.as_ref().and_then(|sample| first_of(sample.range));
        first.is_none_or(|first| first.case == workload.case)
    };
    let runnable = zip(workloads, &spaces).filter(|(workload, space)| {
        space.is_ok() && is_first(workload) && context.faults.limit_reached_by(&workload.case).is_none()
    });
    let first_cases: Vec<_> = runnable.map(|(workload, _)| context.state(&workload.case)).collect();
    keep_as_many_as_fit(runners, &first_cases);
    solve_side_by_side(&first_cases, runners)?;

    let (mut solved, mut left_out, mut unaffordable) =
        (Vec::<SolvedWorkload>::new(), Vec::<Failure>::new(), Vec::new());
    let mut costs = SampleCosts::default();
    for (position, (given, space)) in zip(workloads, spaces).enumerate() {
        if let Some(limit) = context.faults.limit_reached_by(&given.case) {
            let cause = Cause::PastLimit { arguments: context.task.problem.describe(&limit.call) };
            left_out.extend(is_first(given).then(|| cause.at(given.case.workload)));
            continue;
        }
        let state = context.state(&given.case);
        let found = match costs.judge(context, given, &state) {
            Affordable::Yes => space.map_err(|cause| Cause::Space(cause).into()).and_then(|space| {
                let right = right_output_from_any(runners, &state)?;
                Ok(SolvedWorkload { position, given, state, right, space })
            }),
            Affordable::No(shortage) => {
                unaffordable.push((shortage, given));
                continue;
            }
            Affordable::Never(time) => {
                Err(Cause::Unaffordable(format!("its reference would take {time:.0?} or more")).into())
            }
        };
        match found {
            Ok(workload) => {
                costs.add(given, &workload.state, workload.right.reference_time);
                solved.push(workload);
            }
            Err(error) => match failure(context, given, error)? {
                failure if failure.cause.is_mistake() && !is_of_one_size(given, &failure) => {
                    return Err(Error::Failed(failure));
                }
                failure
                    if left_out.iter().any(|other| given.sample.is_some() && other.workload == failure.workload) => {}
                failure => left_out.push(failure),
            },
        }
    }
    let has_no_sample = |failure: &&Failure| solved.iter().all(|other| other.given.case.workload != failure.workload);
    if let Some(mistake) = left_out.iter().filter(has_no_sample).find(|failure| failure.cause.is_mistake()) {
        return Err(Error::Failed(mistake.clone()));
    }
    if solved.is_empty() {
        return Err(Error::NoWorkload(left_out));
    }
    // Many a kernel has nothing to write at its smallest size.
    left_out.retain(|failure| !matches!(*failure.cause, Cause::NothingWritten | Cause::CheckAcceptsAnything));
    left_out.into_iter().for_each(|failure| context.emit(Event::Warning(Warning::WorkloadLeftOut(failure))));
    for shortage in [Shortage::Time, Shortage::Memory] {
        let mut samples = unaffordable.iter().filter(|(cause, _)| *cause == shortage);
        let Some((_, first)) = samples.next() else { continue };
        let (count, arguments) = (1 + samples.count(), context.task.problem.describe(&first.case));
        context.emit(Event::Warning(Warning::SamplesLeftOut { shortage, count, arguments }));
    }
    keep_as_many_as_fit(runners, solved.iter().map(|workload| &workload.state));
    Ok(Solved { workloads: solved, is_short: unaffordable.iter().any(|(cause, _)| *cause == Shortage::Time) })
}

/// Ends the runners beyond those that have the memory for their own copies of `cases`.
fn keep_as_many_as_fit<'a>(runners: &mut Vec<Runner>, cases: impl IntoIterator<Item = &'a Arc<CaseState>>) {
    let bytes = cases.into_iter().map(|state| runners[0].context.held_bytes(state)).fold(0, u64::saturating_add);
    let fitting = runners[0].context.machine.memory.workers(bytes).min(runners.len());
    runners.drain(fitting..).for_each(Runner::end);
}

/// Whether a sample's failure leaves the rest of its range as good as before.
fn is_of_one_size(workload: &Workload, failure: &Failure) -> bool {
    workload.sample.is_some()
        && matches!(
            *failure.cause,
            Cause::NothingWritten | Cause::CheckAcceptsAnything | Cause::NanInOutput { .. } | Cause::Data { .. }
        )
}

/// Why a workload has no right output, unless the whole task ends with `error`.
fn failure(context: &Context, workload: &Workload, error: StepError) -> Result<Failure, Error> {
    let (reference, sample) =
        (context.reference_kind(), workload.sample.as_ref().map(|_| context.task.problem.describe(&workload.case)));
    // A task with a time limit makes do with the sizes that it can have.
    let must_afford = sample.is_some() && context.task.search.seconds.is_none();
    if let StepError::Rejected(rejection) = &error {
        context.blame_reference(&context.state(&workload.case), rejection);
    }
    let cause = match (error, &sample) {
        (StepError::Rejected(late), _) if must_afford && late.fault == Fault::Timeout => {
            Cause::Unaffordable(format!("{reference} {late}"))
        }
        (StepError::Rejected(rejection), Some(arguments)) if rejection.fault.is_harmful() && !rejection.is_known => {
            let (probe, arguments) = (Box::new(workload.case.clone()), arguments.clone());
            return Ok(Cause::ReferenceFailsProbe { reference, rejection, probe, arguments }.at(workload.case.workload));
        }
        (StepError::Rejected(rejection), _) => Cause::ReferenceRejected { reference, rejection },
        (StepError::Disturbed(cause), _) => Cause::Worker(cause),
        (StepError::Fatal(Error::Failed(failure)), _) => match *failure.cause {
            Cause::Host { title, error, .. } if must_afford && error.fault == HostFault::Timeout => {
                Cause::Unaffordable(format!("{title} {}", error.detail))
            }
            cause => cause,
        },
        (StepError::Fatal(error), _) => return Err(error),
    };
    Ok(Failure { sample, ..cause.at(workload.case.workload) })
}

/// On a GPU that takes few processes, only some runners can have a worker.
fn right_output_from_any(runners: &mut [Runner], state: &CaseState) -> Result<Arc<RightOutput>, StepError> {
    let (first, others) = runners.split_first_mut().expect("there is always a runner");
    match right_output(first, state) {
        Err(StepError::Fatal(error)) if error.is_worker_failure() && !others.is_empty() => {
            right_output_from_any(others, state)
        }
        result => result,
    }
}

/// Shares the cases among the runners. Each case keeps its result.
fn solve_side_by_side(cases: &[Arc<CaseState>], runners: &mut [Runner]) -> Result<(), Error> {
    let next = AtomicUsize::new(0);
    on_each(runners, |runner| {
        let mut is_idle = true;
        while let Some(state) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            is_idle = false;
            let _ = right_output(runner, state);
        }
        // A worker's first compilation is slow, and one with nothing to solve can get that over with.
        if is_idle
            && let (Some(state), Some(default)) = (cases.first(), &runner.context.default)
            && !runner.context.faults.is_excluded(default)
        {
            let _ = runner.prepare(state).and_then(|_| runner.compile(state, &ProgramKey::subject(default)));
        }
        Ok(())
    })
}
