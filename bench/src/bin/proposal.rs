//! The processor time of a proposal after 200 results, and the memory that searching 10^15 combinations takes.
//!
//! Run it with and without `--release`: build scripts are not optimised.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use cpu_time::ThreadTime;
use tune_bench::recorded::Recorded;
use tune_engine::search::Search;
use tune_engine::space::{Dimension, Point, Space, SpaceBuilder};

const RESULTS: usize = 200;
/// Enough proposals to include a refit of `linear` and `neural`.
const TIMED: u32 = 25;

#[derive(Parser)]
struct Args {
    /// The folder with `recorded/<kernel>/<gpu>_T4.json.gz`
    data: PathBuf,
}

fn report(name: &str, mut search: Search, time: impl Fn(&Point) -> Option<f64>) -> Result<()> {
    let mut step = || {
        let start = ThreadTime::now();
        let point = search.ask().context("the space is too small")?;
        search.tell(&point, time(&point));
        Ok(start.elapsed())
    };
    let costs = (0..RESULTS + TIMED as usize).map(|_| step()).collect::<Result<Vec<_>>>()?;
    let mean = costs[RESULTS..].iter().sum::<Duration>() / TIMED;
    println!("| {name} | {mean:.2?} | {:.2?} |", costs.iter().max().context("nothing was timed")?);
    Ok(())
}

/// 15 parameters of 10 values, under one constraint that reads them all and so defeats counting.
fn huge() -> Result<()> {
    let dimension = |d| Dimension::numbers(format!("P{d}"), (1..=10).map(f64::from).collect());
    let builder = (0..15).map(dimension).fold(Space::builder(), SpaceBuilder::dimension);
    let space = builder.constraint("sum", &Vec::from_iter(0..15), |at| at.iter().sum::<u32>() < 70).build()?;
    let bowl = |point: &Point| Some(point.indices().iter().map(|at| f64::from(1 + at.abs_diff(3).pow(2))).sum());
    report("auto, 10^15 combinations", Search::new(Arc::new(space), &"auto".parse()?, 0, None), bowl)
}

fn peak_memory() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned()))
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!("| search | mean after {RESULTS} results | slowest of all |\n|---|---|---|");
    huge()?;
    let memory = peak_memory();

    let spaces = Recorded::load_all(&args.data)?;
    let target = spaces.first().context("there is no recorded space")?;
    let start = |strategy: &str| anyhow::Ok(Search::new(target.space.clone(), &strategy.parse()?, 0, Some(RESULTS)));
    let mut warm = start("auto")?;
    for other in spaces[1..].iter().filter(|other| other.kernel == target.kernel) {
        warm.warm(&other.replay(Search::new(other.space.clone(), &"auto".parse()?, 1, None), 100, 100, 1));
    }
    report("auto, warm", warm, |point| target.time(point))?;
    for strategy in ["auto", "annealing", "pso", "linear", "neural"] {
        report(strategy, start(strategy)?, |point| target.time(point))?;
    }
    println!("\npeak memory for 10^15 combinations: {}", memory.as_deref().unwrap_or("known only on Linux"));
    Ok(())
}
