//! Goes through the calls that the problem draws for a configuration, for as long as they are worth their time.

use super::one_call::Poisons;
use super::reference::SolvedWorkload;
use crate::problem::{Case, Depth};
use crate::tuner::policy;
use crate::tuner::running::{Context, Runner, locked};
use std::collections::HashSet;
use std::time::Duration;
use tune_core::tuning::Config;

/// Has `visit` try each call, with the workload that it is like. Those that have shown faults come first, then the
/// essential ones of each of the `bases`, and then the rest.
pub fn for_each_drawn<E>(
    runner: &mut Runner,
    bases: &[&SolvedWorkload],
    config: &Config,
    mut visit: impl FnMut(&mut Runner, &SolvedWorkload, &Case, Poisons) -> Result<(), E>,
) -> Result<(), E> {
    let (context, limits, mut seen) = (runner.context, runner.context.faults.limit_tests(), HashSet::new());
    let telling = locked(&context.notes).telling.clone();
    for call in telling.into_iter().filter(|call| context.task.problem.allows(call, config)) {
        visit(runner, bases[0], &call, Poisons::Each)?;
        seen.insert(call);
    }
    let free = if context.budget.limit.is_some() { Duration::ZERO } else { policy::QUICK_CALL };
    let (mut spent, mut excused) = (Duration::ZERO, 0);
    for (depth, like) in
        [Depth::Essential, Depth::Full].into_iter().flat_map(|depth| bases.iter().map(move |it| (depth, *it)))
    {
        let is_over =
            |spent, count| spent > time_allowed(context, depth) || depth == Depth::Full && count >= policy::MOST_DRAWN;
        if is_over(spent, seen.len()) {
            continue;
        }
        for call in context.task.problem.probes(&like.given.case, config, &limits, depth) {
            if is_over(spent, seen.len()) {
                break;
            }
            if seen.contains(&call) {
                continue;
            }
            let is_thorough = depth == Depth::Essential || seen.len() % policy::THOROUGH_ONE_IN == 0;
            let (poisons, compiled) = (if is_thorough { Poisons::Each } else { Poisons::Usual }, runner.compiled());
            let (result, took) = context.clocked(|| visit(runner, like, &call, poisons));
            result?;
            seen.insert(call);
            // Compiling, or losing a worker, says nothing of what the other calls cost.
            match runner.compiled() != compiled && excused < policy::EXCUSED_DRAWN {
                true => excused += 1,
                false => spent += took.saturating_sub(free),
            }
        }
    }
    Ok(())
}

/// How long a configuration's calls may take, up to the last of this `depth`.
fn time_allowed(context: &Context, depth: Depth) -> Duration {
    let (most, share) = match depth {
        Depth::Essential => policy::ESSENTIAL_TIME,
        Depth::Full if context.budget.is_hurried() => return Duration::ZERO,
        Depth::Full => policy::DRAWN_TIME,
    };
    context.budget.limit_times(share).clamp(policy::LEAST_DRAWN_TIME, most)
}
