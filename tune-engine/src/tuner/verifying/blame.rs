//! Decides whether failures at the probes are the faults of configurations, or a limit of the kernel.
//!
//! They are faults if some configuration is right where the others fail. If none is, the failing calls are described, a
//! launch refuses them, and the configurations are verified again in the rest.

use super::dispute::poll_doubted;
use super::limits::{find_size_limit, is_above};
use super::one_call::{Finding, Poisons, check_drawn, check_larger};
use super::probes::{Probed, Stage};
use super::reference::SolvedWorkload;
use super::survey::find_limits;
use crate::problem::{Case, Scale};
use crate::tuner::interface::{Cause, Error, Event, Verdict, Warning};
use crate::tuner::policy;
use crate::tuner::running::{Context, Runner, is_as_large, locked};
use tune_core::tuning::{Config, Fault};

/// A configuration, and its failure at a probe.
pub type Undecided = (Config, Probed);

/// Whether a configuration failed in a call in which all may fail: a drawn one, or one that no workload is as large as.
pub fn may_be_a_limit(context: &Context, workloads: &[SolvedWorkload], probed: &Probed) -> bool {
    let (Verdict::Wrong(seen), Some(call)) = (&probed.verdict, probed.failing_call()) else { return false };
    !seen.rejection.is_known
        && match probed.stage {
            Stage::Workloads => false,
            Stage::Drawn | Stage::WithoutAnswer(_) => call.workload.is_none(),
            Stage::Larger => is_above(context, workloads, call),
        }
}

/// Verifies a configuration that has `passed` its own probes in the calls of `failures` too. Its own draws may have
/// missed those, and then its passing would not show that the kernel has no limit. The `Some` is what it came to.
pub fn verify_where_others_fail(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    config: &Config,
    passed: &mut Vec<Case>,
    failures: &[Undecided],
) -> Option<Probed> {
    let (context, like) = (runner.context, &workloads[0]);
    let mut tried = Vec::new();
    for (_, failure) in failures.iter().take(policy::LIMIT_CONFIGS) {
        let is_new = |call: &&Case| !tried.contains(call) && context.allows(call, config);
        let Some(call) = failure.failing_call().filter(is_new) else { continue };
        tried.push(call);
        let is_as_large = |other: &Case| is_as_large(&context.faults.sizes(other), &context.faults.sizes(call));
        let reaches = |other: &Case| is_as_large(other) && context.faults.differs_only_in_sizes(other, call);
        let verdict = match failure.stage {
            Stage::Drawn => match check_drawn(runner, like, config, call, Poisons::Each) {
                Ok(Finding::Wrong(seen)) => Verdict::Wrong(seen),
                Ok(_) | Err(Verdict::Refused(_)) => continue,
                Err(verdict) => verdict,
            },
            Stage::Larger if !passed.iter().any(reaches) => match check_larger(runner, like, config, call) {
                Ok(time) => {
                    passed.extend(time.map(|_| call.clone()));
                    continue;
                }
                Err(Verdict::Wrong(seen)) if seen.rejection.fault == Fault::Timeout => {
                    Verdict::Unchecked(Cause::Disturbed("it is too slow for that size".into()).into())
                }
                Err(verdict) => verdict,
            },
            _ => continue,
        };
        return Some(Probed { passed: passed.clone(), drawn: 0, verdict, stage: failure.stage.clone() });
    }
    None
}

/// Records a limit that explains some of `failures`, if they are the kernel's, and gives whether it did. `has_right` says
/// whether some configuration is right in their calls.
pub fn explain_failures(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    failures: &[Undecided],
    has_right: bool,
) -> Result<bool, Error> {
    let context = runner.context;
    let at = |stage: Stage| Vec::from_iter(failures.iter().filter(move |(_, probed)| probed.stage == stage));
    let can_add = context.faults.limits().len() < policy::MOST_LIMITS;
    if let Some((_, Probed { stage: Stage::WithoutAnswer(culprit), verdict: Verdict::Wrong(seen), .. })) =
        failures.iter().find(|(_, probed)| matches!(probed.stage, Stage::WithoutAnswer(_)))
    {
        poll_doubted(runner, workloads)?;
        let others = context.default.iter().chain(failures.iter().map(|(config, _)| config));
        let suspects = Vec::from_iter([culprit].into_iter().chain(others).map(|config| (config, seen)));
        if can_add && find_limits(runner, workloads, &suspects, false) {
            return Ok(true);
        }
        return Err(Cause::HarmWithoutAnswer(Box::new(context.rejected(culprit, &seen.rejection))).into());
    }
    if has_right || !can_add {
        return Ok(false);
    }
    let (larger, drawn) = (at(Stage::Larger), at(Stage::Drawn));
    if !larger.is_empty() {
        let seen = Vec::from_iter(larger.iter().filter_map(|(config, probed)| Some((config, probed.verdict.fault()?))));
        return Ok(find_size_limit(runner, workloads, &seen, larger.iter().flat_map(|(_, probed)| &probed.passed)));
    }
    let drawn = drawn.iter().filter_map(|(config, probed)| Some((config, probed.verdict.fault()?)));
    let (mut usual, scaled): (Vec<_>, Vec<_>) =
        drawn.partition(|(_, seen)| seen.call.as_ref().is_some_and(|call| call.scale == Scale::USUAL));
    if let (true, Some((config, seen))) = (usual.is_empty(), scaled.first()) {
        let scale = seen.call.as_ref().map_or(Scale::USUAL, |call| call.scale);
        locked(&context.notes).dropped_scales.push(scale);
        context.emit(Event::Warning(Warning::WrongOnOtherData(context.rejected(config, &seen.rejection))));
        return Ok(true);
    }
    // The fastest, the default and the slowest are the least alike.
    let ends = [0, usual.len().saturating_sub(1)];
    let mut place = 0..;
    usual.retain(|(config, _)| {
        place.next().is_some_and(|at| ends.contains(&at)) || Some(*config) == context.default.as_ref()
    });
    Ok(find_limits(runner, workloads, &usual, true))
}
