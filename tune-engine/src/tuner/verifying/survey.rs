//! Finds the calls in which every configuration fails: runs a few in all the drawn calls, and describes the failures.

use super::comparing::verify_thoroughly;
use super::conditions::{Observation, describe_failures};
use super::doubts::changed_elements;
use super::drawn::for_each_drawn;
use super::limits::{find_size_limit, is_above};
use super::one_call::{Finding, Poisons, check_drawn, own_harm};
use super::probes::bases;
use super::reference::{SolvedWorkload, right_output};
use crate::problem::{Case, Scale};
use crate::tuner::interface::{Limit, SeenFault, StepError};
use crate::tuner::policy;
use crate::tuner::running::{Context, Runner, SolvedCase};
use std::iter::zip;
use tune_core::tuning::Config;

/// What one configuration did in the drawn calls.
struct Survey<'a> {
    config: &'a Config,
    passes: Vec<Case>,
    /// Each has its call.
    failures: Vec<SeenFault>,
}

/// What counts as a failure.
#[derive(Clone, Copy, PartialEq)]
enum Failing {
    Wrong,
    HarmWithoutAnswer,
    /// Any harm that shows without a right output, which the reference may be unable to give.
    OwnHarm,
}

/// Records limits that leave one of the `suspects` with no failure, and gives whether it did. Each comes with a failure
/// that was seen. Unless those calls `have_answers`, it is the first suspect that did harm in them.
pub fn find_limits(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    suspects: &[(&Config, &SeenFault)],
    have_answers: bool,
) -> bool {
    let (context, mut surveys) = (runner.context, Vec::<Survey>::new());
    for &(config, seen) in suspects {
        let failing = match (have_answers, surveys.is_empty()) {
            (true, _) => Failing::Wrong,
            (false, true) => Failing::HarmWithoutAnswer,
            (false, false) => Failing::OwnHarm,
        };
        let is_wanted = surveys.is_empty() || surveys.len() < policy::SURVEYED && !context.budget.is_hurried();
        if is_wanted
            && surveys.iter().all(|it| it.config != config)
            && !(have_answers && fails_a_workload(runner, workloads, config))
        {
            let failures = Vec::from_iter((failing != Failing::OwnHarm).then(|| seen.clone()));
            let mut survey = Survey { config, passes: Vec::new(), failures };
            runner.tolerating_stray_writes(|runner| survey.run(runner, workloads, failing));
            surveys.push(survey);
        }
    }
    let share = |survey: &Survey| survey.failures.len() * 1000 / (survey.failures.len() + survey.passes.len());
    let candidates = if have_answers { surveys.len() } else { surveys.len().min(1) };
    let Some(best) = (0..candidates).min_by_key(|at| share(&surveys[*at])) else { return false };
    surveys.swap(0, best);

    let values = Vec::from_iter(surveys.iter().map(|survey| context.faults.values(survey.config)));
    let observations = surveys.iter().zip(&values).map(|(survey, values)| {
        let failing = survey.failures.iter().filter_map(|seen| seen.call.as_ref()).map(|call| (call, true));
        let all = failing.chain(survey.passes.iter().map(|call| (call, false)));
        Vec::from_iter(all.map(|(call, is_failure)| Observation { arguments: &call.arguments, values, is_failure }))
    });
    let calls = Vec::from_iter(workloads.iter().map(|workload| &workload.given.case.arguments[..]));
    let is_last_chance = context.faults.limits().len() >= policy::MOST_LIMITS / 2;
    let found =
        describe_failures(&observations.collect::<Vec<_>>(), &calls, context.subject().params(), is_last_chance);
    let Survey { config, passes, failures } = &surveys[0];
    for tests in &found {
        let limit = Limit { tests: tests.clone(), call: Case::default() };
        let refused = failures.iter().filter_map(|seen| Some((seen, seen.call.as_ref()?)));
        let refused = refused.filter(|(_, call)| limit.refuses(call, &values[0]));
        let Some((seen, call)) = refused.min_by_key(|(_, call)| oddity(context, &workloads[0].given.case, call)) else {
            continue;
        };
        // The draws are sparse among large sizes, and there bisection finds the very edge.
        let is_past = |(arg, least): &(usize, i64)| {
            context.task.problem.size_arguments().contains(arg) && call.integer(*arg) > Some(*least)
        };
        let has_gap =
            limit.least_sizes().is_some_and(|least| least.iter().all(is_past)) && is_above(context, workloads, call);
        if !has_gap || !find_size_limit(runner, workloads, &[(config, seen)], passes) {
            context.add_limit(Limit { call: call.clone(), ..limit }, config, &seen.rejection, have_answers);
        }
    }
    !found.is_empty()
}

/// Orders calls from the plainest: those with work to do, that are like the workload but for their sizes, and small.
fn oddity(context: &Context, workload: &Case, call: &Case) -> impl Ord + use<> {
    let (sizes, own) = (context.faults.sizes(call), context.faults.sizes(workload));
    let is_empty = zip(&sizes, own).any(|(size, own)| *size < own.min(1));
    let changed = zip(&call.arguments, &workload.arguments).filter(|(own, other)| own != other).count();
    (is_empty, !context.faults.differs_only_in_sizes(call, workload), sizes.iter().sum::<i64>(), changed)
}

/// The search runs a workload with one poison only. A configuration that fails with another has no limit to blame.
fn fails_a_workload(runner: &mut Runner, workloads: &[SolvedWorkload], config: &Config) -> bool {
    let like = &workloads[0];
    runner.context.has_unwritten_memory(&like.state, config)
        && matches!(verify_thoroughly(runner, like.solved(), config), Err(StepError::Rejected(why)) if why.fault.is_harmful())
}

impl Survey<'_> {
    fn run(&mut self, runner: &mut Runner, workloads: &[SolvedWorkload], failing: Failing) {
        let context = runner.context;
        let bases = Vec::from_iter(bases(workloads, &[]).into_iter().map(|base| &workloads[base]));
        // Whatever ends the survey early only leaves less to go by.
        let _ = for_each_drawn(runner, &bases, self.config, |runner, like, call, _| {
            if call.scale != Scale::USUAL || context.faults.refuses(call, self.config) {
                return Ok(());
            }
            let state = context.state(call);
            if failing == Failing::OwnHarm {
                match own_harm(runner, &state, self.config) {
                    Some(harm) => self.failures.push(context.seen_in(call, harm)),
                    None if state.layouts.iter().flatten().all(|layout| layout.len > 0) => {
                        self.passes.push(call.clone())
                    }
                    None => {}
                }
                runner.release(&state);
                return Ok(());
            }
            match check_drawn(runner, like, self.config, call, Poisons::Each)? {
                // Any configuration is right where there is nothing to do.
                Finding::Right(_) => {
                    let has_work =
                        |right: std::sync::Arc<_>| changed_elements(SolvedCase { state: &state, right: &right }) > 0;
                    let is_telling = context.has_check() || right_output(runner, &state).is_ok_and(has_work);
                    self.passes.extend(is_telling.then(|| call.clone()));
                }
                Finding::Wrong(seen) if failing == Failing::Wrong => self.failures.push(seen),
                Finding::Harm(culprit, seen) if failing == Failing::HarmWithoutAnswer && culprit == *self.config => {
                    self.failures.push(seen)
                }
                _ => {}
            }
            Ok::<_, crate::tuner::Verdict>(())
        });
    }
}
