//! The blur, tuned by `cargo tune` and by Kernel Tuner, and then every winner timed again in one process.

use crate::{cold, installed, seconds};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::PathBuf;
use tune_bench::blur;
use tune_tests::Run;

/// How many of each tuner's best are timed again, to find the best of all.
const LEADERS: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// The blur kernel
    kernel: PathBuf,
    /// A script that tunes it with Kernel Tuner, and prints `{wall_s, results}` with the fastest first
    script: PathBuf,
    /// A Python that has kernel-tuner and pyopencl
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many seeds to run `--evals 25` with
    #[arg(long, default_value_t = 5)]
    seeds: u64,
}

fn text(params: &Value) -> String {
    blur::PARAMS.map(|name| format!("{name}={}", params[name])).join(" ")
}

pub fn run(args: &Args) -> Result<()> {
    let (project, cargo_tune) = (blur::project("versus", &args.kernel)?, installed());
    project.cargo("build").env("TUNE_MODE", "defaults").ok();
    let peer: Value = serde_json::from_str(&cold(&project, &args.python).arg(args.script.canonicalize()?).ok().stdout)?;
    let (wall, results) =
        (peer["wall_s"].as_f64().context("no time")?, peer["results"].as_array().context("no results")?);
    let mut runs = vec![("Kernel Tuner".to_owned(), wall, text(&results[0]))];
    let mut leaders: Vec<String> = results.iter().take(LEADERS).map(text).collect();
    for flags in (0..args.seeds).map(|seed| format!("--evals 25 --seed {seed}")).chain(["--strategy full".into()]) {
        let took = seconds(cold(&project, &cargo_tune).args(flags.split(' ')));
        runs.push((flags, took, text(&project.winners()[0]["params"])));
    }
    let mut measured = project.journal();
    println!("configurations: {} here, {} in Kernel Tuner", measured.len(), results.len());
    measured.sort_by_key(|record| record["time_ns"].as_u64().unwrap_or(u64::MAX));
    leaders.extend(measured.iter().take(LEADERS).filter_map(|record| record["config"].as_str().map(String::from)));
    leaders.extend(runs.iter().map(|(.., winner)| winner.clone()));
    leaders.sort();
    leaders.dedup();
    let times: Vec<f64> =
        project.command(project.program()).args(&leaders).ok().stdout.lines().flat_map(str::parse).collect();
    let best = times.iter().copied().fold(f64::INFINITY, f64::min);
    println!("the best takes {:.2} ms", best / 1e6);
    for (name, took, winner) in runs {
        let ratio =
            times[leaders.iter().position(|leader| *leader == winner).context("a winner was not timed")?] / best;
        println!("{name:22} {took:6.1} s, {:5.1} times sooner; winner {ratio:.3} of the best: {winner}", wall / took);
    }
    Ok(())
}
