//! Verifies and times configurations that were chosen earlier, each on one workload.

use super::sampling::sample_benchmark;
use crate::tuner::interface::{Error, StepError, Verdict};
use crate::tuner::policy;
use crate::tuner::running::Runner;
use crate::tuner::verifying::{SolvedWorkload, verify_config};
use tune_core::tuning::Config;

/// What to time on one workload.
#[derive(Clone, Debug)]
pub struct Benchmark {
    /// The configuration.
    pub config: Config,
    /// A time of more nanoseconds than this is taken again, before it is believed.
    pub limit_ns: Option<f64>,
}

/// For each of `benchmarks`, which are in the order of the task's workloads, its median time in nanoseconds or the
/// verdict that keeps it from having one.
pub fn run_benchmarks(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    benchmarks: &[Benchmark],
) -> Result<Vec<Result<f64, Verdict>>, Error> {
    let context = runner.context;
    let mut results = vec![Err(Verdict::Unchecked(Error::NoWorkload(Vec::new()))); benchmarks.len()];
    for workload in workloads {
        let benchmark = &benchmarks[workload.position];
        let timed = match context.faults.exclusion(&benchmark.config) {
            Some(known) => Err(Verdict::Wrong(known)),
            None => time(runner, workload, benchmark).map_err(|error| context.verdict(&workload.given.case, error)),
        };
        match &timed {
            Err(Verdict::Unchecked(error)) => return Err(error.clone()),
            Err(Verdict::Wrong(seen)) => context.faults.add(&benchmark.config, seen.clone()),
            _ => {}
        }
        results[workload.position] = timed;
    }
    Ok(results)
}

fn time(runner: &mut Runner, workload: &SolvedWorkload, benchmark: &Benchmark) -> Result<f64, StepError> {
    let Benchmark { config, limit_ns } = benchmark;
    verify_config(runner, workload.solved(), config)?;
    let mut shortest = f64::INFINITY;
    for _ in 0..policy::BENCHMARK_ATTEMPTS {
        let time =
            runner.timed(&workload.state, |stopwatch| sample_benchmark(|launches| stopwatch(config, launches)))?;
        shortest = shortest.min(time);
        if limit_ns.is_none_or(|limit| shortest <= limit) {
            break;
        }
    }
    Ok(shortest)
}
