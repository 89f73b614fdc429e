//! The flags that override a function's `search(..)`.

use anyhow::{Result, ensure};
use tune_core::tuning::{Method, SearchOptions, StrategySpec};

#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct SearchFlags {
    /// auto, full, random, annealing, pso, linear or neural, with any settings: "pso(swarm = 8)"
    #[arg(long, value_name = "S")]
    strategy: Option<StrategySpec>,
    /// The most configurations to measure for each function [default: the attribute's, else 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    evals: Option<u64>,
    /// The most to measure as a share of the space, above 0 and up to 1
    #[arg(long, value_name = "F", value_parser = fraction)]
    fraction: Option<f64>,
    /// The time for the whole run, shared among the functions, by their recorded shares if they have any
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub(super) seconds: Option<f64>,
    /// The seed of the search
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn fraction(text: &str) -> Result<f64> {
    let fraction = text.parse()?;
    ensure!(0.0 < fraction && fraction <= 1.0, "a fraction is above 0 and at most 1");
    Ok(fraction)
}

fn seconds(text: &str) -> Result<f64> {
    Ok(tune_core::variables::parse_seconds("it", text)?.as_secs_f64())
}

impl SearchFlags {
    /// The flags as another `cargo tune` would be given them.
    pub(crate) fn words(&self) -> Vec<String> {
        let words = [
            self.strategy.as_ref().map(|strategy| format!("--strategy={strategy}")),
            self.evals.map(|evals| format!("--evals={evals}")),
            self.fraction.map(|fraction| format!("--fraction={fraction}")),
            self.seconds.map(|seconds| format!("--seconds={seconds}")),
            self.seed.map(|seed| format!("--seed={seed}")),
        ];
        words.into_iter().flatten().collect()
    }

    /// The options for a task that gets this `part_of_rest`, when `spent` seconds are gone. A limit among the flags, or
    /// `full`, takes the place of all the attribute's limits.
    pub(crate) fn over(&self, own: &SearchOptions, spent: f64, part_of_rest: f64) -> SearchOptions {
        let is_full = self.strategy.as_ref().is_some_and(|strategy| strategy.method() == Method::Full);
        let has_limit = self.evals.is_some() || self.fraction.is_some() || self.seconds.is_some();
        let seconds = self.seconds.map(|seconds| (seconds - spent).max(0.0) * part_of_rest);
        let limits = match is_full || has_limit {
            true => SearchOptions { evals: self.evals, fraction: self.fraction, seconds, ..SearchOptions::default() },
            false => own.clone(),
        };
        let strategy = self.strategy.as_ref().map(ToString::to_string).or_else(|| own.strategy.clone());
        SearchOptions { strategy, seed: self.seed.or(own.seed), ..limits }
    }
}
