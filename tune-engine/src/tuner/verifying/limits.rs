//! Finds a limit that is a *corner*: the smallest call from which all configurations fail, as past a 16-bit index.
//!
//! A launch refuses each call that is as large as the limit in every size. Wherever the search for it stops short, the
//! limit is put just past what was seen to be right, so that a launch refuses too much rather than too little.

use super::one_call::check_larger;
use super::reference::SolvedWorkload;
use crate::problem::Case;
use crate::tuner::interface::{Limit, SeenFault, Verdict};
use crate::tuner::policy;
use crate::tuner::running::{Context, Runner, is_as_large};
use std::iter::zip;
use std::time::Duration;
use tune_core::tuning::Config;

/// Whether no workload is as large as a call in every size.
pub fn is_above(context: &Context, workloads: &[SolvedWorkload], call: &Case) -> bool {
    let sizes = context.faults.sizes(call);
    !sizes.is_empty()
        && !workloads.iter().any(|workload| is_as_large(&context.faults.sizes(&workload.given.case), &sizes))
}

/// Finds and records the limit that explains `failures`, each of which is above the workloads. `passed` has calls that
/// were seen to be right. Gives whether it did.
pub fn find_size_limit<'c>(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    failures: &[(&Config, &SeenFault)],
    passed: impl IntoIterator<Item = &'c Case>,
) -> bool {
    let (context, failures) = (runner.context, &failures[..failures.len().min(policy::LIMIT_CONFIGS)]);
    let faults = &context.faults;
    let seen = failures.iter().filter_map(|&(config, seen)| Some((config, seen, seen.call.as_ref()?)));
    let Some((config, seen, call)) = seen.min_by_key(|(.., call)| context.state(call).bytes()) else { return false };
    let right = workloads.iter().map(|workload| faults.sizes(&workload.given.case));
    let right = right.chain(passed.into_iter().map(|call| faults.sizes(call)));
    let failing = faults.sizes(call);
    let now = context.budget.elapsed();
    let left = if context.budget.is_interrupted() {
        Duration::ZERO
    } else {
        context.budget.limit_times(1.0).saturating_sub(now)
    };
    let mut search = Bisection {
        runner,
        like: &workloads[0],
        configs: failures.iter().map(|(config, _)| *config).collect(),
        call,
        right: right.filter(|sizes| !is_as_large(sizes, &failing)).collect(),
        failing,
        example: (config, seen.clone()),
        steps: 0,
        deadline: now + left.clamp(*policy::LIMIT_TIME.start(), *policy::LIMIT_TIME.end()),
    };
    let limit = Limit::from_sizes_of(faults.resized(call, &search.limit()), &context.task.problem.size_arguments());
    context.add_limit(limit, search.example.0, &search.example.1.rejection, true);
    true
}

struct Bisection<'s, 'a> {
    runner: &'s mut Runner<'a>,
    /// The workload that each call is like.
    like: &'s SolvedWorkload<'s>,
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
            configs.iter().any(|config| context.allows(&probe, config))
        })?;
        self.steps += 1;
        Some(middle)
    }

    /// Whether any of `configs` fails at these sizes; `None` if that could not be found out.
    fn fails_at(&mut self, configs: &[&'s Config], sizes: &[i64]) -> Option<bool> {
        let (context, mut fails) = (self.runner.context, None);
        let probe = &context.faults.resized(self.call, sizes);
        for &config in configs.iter().filter(|config| context.allows(probe, config)) {
            fails = match check_larger(self.runner, self.like, config, probe) {
                Ok(_) if context.fits_device(context.subject(), config, probe).is_err() => continue,
                Ok(time) => time.map(|_| false),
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
