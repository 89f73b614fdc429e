//! Finds a kernel's *limit*: the smallest call from which all its configurations fail, as past a 16-bit index.
//!
//! A launch refuses each call that is as large as the limit in every size. Wherever the search for it stops short, the
//! limit is put just past what was seen to be right, so that a launch refuses too much rather than too little.

use super::one_call::check_larger;
use super::probes::Probed;
use super::reference::SolvedWorkload;
use crate::problem::Case;
use crate::tuner::interface::{Cause, Event, SeenFault, Verdict, Warning};
use crate::tuner::policy;
use crate::tuner::running::{Context, Runner, SolvedCase, is_as_large};
use std::iter::zip;
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// Whether a configuration failed in a call that no workload is as large as in every size.
pub fn is_failure_above(context: &Context, workloads: &[SolvedWorkload], probed: &Probed) -> bool {
    let Verdict::Wrong(SeenFault { call: Some(call), rejection }) = &probed.verdict else { return false };
    let sizes = context.faults.sizes(call);
    let is_covered = workloads.iter().any(|workload| is_as_large(&context.faults.sizes(&workload.given.case), &sizes));
    !is_covered && !sizes.is_empty() && !rejection.is_known
}

/// Verifies a configuration that has `passed` its own probes in the calls of `failures` too. A slow one may have been
/// spared those sizes, and then its passing would not show that the kernel has no limit.
pub fn verify_where_others_fail(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    config: &Config,
    passed: &mut Vec<Case>,
    failures: &[(Config, Probed)],
) -> Verdict {
    let context = runner.context;
    for (_, probed) in failures.iter().take(policy::LIMIT_CONFIGS) {
        let Verdict::Wrong(SeenFault { call: Some(call), .. }) = &probed.verdict else { continue };
        let reaches = |other: &Case| is_as_large(&context.faults.sizes(other), &context.faults.sizes(call));
        if passed.iter().any(reaches) || !context.task.problem.allows(call, config) {
            continue;
        }
        match check_larger(runner, workloads[0].solved(), config, call) {
            Ok(_) => passed.push(call.clone()),
            Err(Verdict::Refused(_)) => {}
            // The reference fails there, and this one ran without harm.
            Err(verdict) if matches!(verdict.cause(), Some(Cause::ReferenceFailsProbe { .. })) => {}
            Err(Verdict::Wrong(seen)) if seen.rejection.fault == Fault::Timeout => {
                return Verdict::Unchecked(Cause::Disturbed("it is too slow for that size".into()).into());
            }
            Err(verdict) => return verdict,
        }
    }
    Verdict::Right
}

/// Finds and records the limit that explains `failures`, each of which is [above the workloads](is_failure_above). Gives
/// whether it did.
pub fn find_limit(runner: &mut Runner, workloads: &[SolvedWorkload], failures: &[(Config, Probed)]) -> bool {
    let (context, failures) = (runner.context, &failures[..failures.len().min(policy::LIMIT_CONFIGS)]);
    let faults = &context.faults;
    let seen = failures.iter().filter_map(|(config, probed)| match &probed.verdict {
        Verdict::Wrong(seen @ SeenFault { call: Some(call), .. }) => Some((config, seen, call)),
        _ => None,
    });
    let smallest = seen.min_by_key(|(.., call)| context.state(call).bytes());
    let Some((config, seen, call)) = smallest.filter(|_| faults.limits().len() < policy::MOST_LIMITS) else {
        return false;
    };
    let passed = failures.iter().flat_map(|(_, probed)| &probed.passed);
    let right = workloads.iter().map(|workload| &workload.given.case).chain(passed).map(|case| faults.sizes(case));
    let failing = faults.sizes(call);
    let now = context.budget.elapsed();
    let left = if context.budget.is_interrupted() {
        Duration::ZERO
    } else {
        context.budget.limit_times(1.0).saturating_sub(now)
    };
    let mut search = Bisection {
        runner,
        like: workloads[0].solved(),
        configs: failures.iter().map(|(config, _)| config).collect(),
        call,
        right: right.filter(|sizes| !is_as_large(sizes, &failing)).collect(),
        failing,
        example: (config, seen.clone()),
        steps: 0,
        deadline: now + left.clamp(*policy::LIMIT_TIME.start(), *policy::LIMIT_TIME.end()),
    };
    let limit = faults.resized(call, &search.limit());
    let (config, SeenFault { rejection, .. }) = search.example;
    let example = context.rejected(config, &rejection);
    let arguments = context.task.problem.describe(&limit);
    context.emit(Event::Warning(Warning::Limit { call: limit.clone(), arguments, example }));
    faults.add_limit(SeenFault { rejection, call: Some(limit) });
    true
}

struct Bisection<'s, 'a> {
    runner: &'s mut Runner<'a>,
    /// The workload that each call is like.
    like: SolvedCase<'s>,
    configs: Vec<&'s Config>,
    /// What gives the arguments that are not sizes.
    call: &'s Case,
    /// The sizes of the calls that were seen to be right.
    right: Vec<Vec<i64>>,
    /// The smallest sizes at which any of the configurations was seen to fail, and what happened there.
    failing: Vec<i64>,
    example: (&'s Config, SeenFault),
    steps: usize,
    deadline: Duration,
}

impl<'s> Bisection<'s, '_> {
    /// Bisects all sizes together, and then each on its own.
    fn limit(&mut self) -> Vec<i64> {
        let clipped = |sizes: &Vec<i64>| Vec::from_iter(zip(sizes, &self.failing).map(|(a, b)| *a.min(b)));
        let volume = |sizes: &Vec<i64>| sizes.iter().fold(1, |all: i64, size| all.saturating_mul(*size.max(&1)));
        if let Some(nearest) = self.right.iter().map(clipped).max_by_key(volume) {
            self.narrow(nearest);
        }
        let mut limit = self.failing.clone();
        for axis in 0..limit.len() {
            let mut low = self.failing.clone();
            low[axis] = self.largest_right(&limit, axis).min(low[axis]);
            self.narrow(low);
            limit[axis] = self.failing[axis].min(self.largest_right(&limit, axis) + 1);
        }
        limit
    }

    /// The largest size on one axis among the right calls that reach `limit` on all the others; 0 if there are none.
    fn largest_right(&self, limit: &[i64], axis: usize) -> i64 {
        let reaches = |sizes: &&Vec<i64>| (0..limit.len()).all(|other| other == axis || sizes[other] >= limit[other]);
        self.right.iter().filter(reaches).map(|sizes| sizes[axis]).max().unwrap_or(0)
    }

    /// Moves `failing` towards `low` for as long as there is a call between them, and time to try it. Configurations
    /// mostly share their edge, so one of them finds it, and the others are tried only just below.
    fn narrow(&mut self, mut low: Vec<i64>) {
        let all = self.configs.clone();
        while let Some(sizes) = self.largest_right_for_example(&low).or_else(|| self.next_step(&all, &low)) {
            match self.fails_at(&all, &sizes) {
                Some(true) => self.failing = sizes,
                Some(false) => {
                    self.right.push(sizes.clone());
                    low = sizes;
                }
                None => return,
            }
        }
    }

    /// Bisects with the configuration that failed last. `None` if it was not seen to be right above `low`.
    fn largest_right_for_example(&mut self, low: &[i64]) -> Option<Vec<i64>> {
        let (example, mut right) = ([self.example.0], None);
        while let Some(middle) = self.next_step(&example, right.as_deref().unwrap_or(low)) {
            match self.fails_at(&example, &middle) {
                Some(true) => self.failing = middle,
                Some(false) => right = Some(middle),
                None => break,
            }
        }
        right
    }

    /// Sizes between `low` and `failing` that one of `configs` allows, unless the steps or the time are spent.
    fn next_step(&mut self, configs: &[&Config], low: &[i64]) -> Option<Vec<i64>> {
        let context = self.runner.context;
        if self.steps >= policy::LIMIT_STEPS || context.budget.elapsed() >= self.deadline {
            return None;
        }
        let middle = between(low, &self.failing).find(|sizes| {
            let probe = context.faults.resized(self.call, sizes);
            configs.iter().any(|config| context.task.problem.allows(&probe, config))
        })?;
        self.steps += 1;
        Some(middle)
    }

    /// Whether any of `configs` fails at these sizes; `None` if that could not be found out.
    fn fails_at(&mut self, configs: &[&'s Config], sizes: &[i64]) -> Option<bool> {
        let (context, mut fails) = (self.runner.context, None);
        let probe = &context.faults.resized(self.call, sizes);
        for &config in configs.iter().filter(|config| context.task.problem.allows(probe, config)) {
            fails = match check_larger(self.runner, self.like, config, probe) {
                Ok(_) => Some(false),
                Err(Verdict::Refused(_)) => continue,
                Err(Verdict::Wrong(seen)) => {
                    self.example = (config, seen);
                    Some(true)
                }
                Err(_) => None,
            };
            if fails != Some(false) {
                break;
            }
        }
        self.runner.forget(probe);
        fails
    }
}

/// Sizes about halfway from `low` to `high`, in ever coarser steps, and last twice `low`.
fn between<'s>(low: &'s [i64], high: &'s [i64]) -> impl Iterator<Item = Vec<i64>> + 's {
    // Both ends are allowed, so whatever a size must be a multiple of divides both.
    let divides = move |grain: i64, axis: usize| low[axis] % grain == 0 && high[axis] % grain == 0;
    let grains = (1..=policy::MOST_GRAIN)
        .filter(move |grain| (0..low.len()).any(|axis| low[axis] < high[axis] && divides(*grain, axis)));
    let halfway = grains.map(move |grain| {
        let middle = |axis: usize| {
            let step = (1..=grain).rev().find(|step| grain % step == 0 && divides(*step, axis)).unwrap_or(1);
            low[axis] + (high[axis] - low[axis]) / 2 / step * step
        };
        (0..low.len()).map(middle).collect::<Vec<_>>()
    });
    let doubled = zip(low, high).map(|(low, high)| low.saturating_mul(2).clamp(*low, *high)).collect();
    halfway.chain([doubled]).filter(move |sizes| sizes != low && sizes != high)
}
