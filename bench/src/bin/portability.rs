//! What a GPU that nobody tuned gets. Each recorded GPU is left out in turn, the others are tuned as `cargo tune`
//! would, and the row that a build would put first is looked up on the one left out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tune_bench::recorded::{Recorded, Results};
use tune_core::tuning::{Fault, StrategySpec};
use tune_engine::search::Search;
use tune_engine::space::Point;
use tune_engine::tuner::{FINALISTS, REACH};
use tune_project::cache::entry::Entry;
use tune_project::choice::fallback::{least_bad, to_compare, whole};
use tune_project::tuning::task::NEXT_BEST;

/// The configurations that a GPU may measure in all: its own search, and then what the other GPUs found.
const EVALS: usize = 100;
const SEARCH_EVALS: usize = 80;
/// The slowdown that no GPU should pass.
const TARGET: f64 = 1.7;

#[derive(Parser)]
struct Args {
    /// The folder with `recorded/<kernel>/<gpu>_T4.json.gz`
    data: PathBuf,
    /// Runs for each GPU left out, each with other seeds and the others in another order
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
}

/// A GPU, its journal and its cache entry.
struct Machine<'a> {
    gpu: &'a Recorded,
    journal: BTreeMap<String, Option<f64>>,
    entry: Option<Entry>,
}

fn text(gpu: &Recorded, point: &Point) -> String {
    let pair = |(dimension, at): (&tune_engine::space::Dimension, &u32)| {
        format!("{}={}", dimension.name(), dimension.values().unwrap_or_default()[*at as usize])
    };
    gpu.space.dimensions().iter().zip(point.indices()).map(pair).collect::<Vec<_>>().join(" ")
}

fn point(gpu: &Recorded, text: &str) -> Point {
    let position = |(dimension, (_, value)): (&tune_engine::space::Dimension, (&str, &str))| {
        dimension.values().unwrap_or_default().iter().take_while(|known| known.to_string() != value).count() as u32
    };
    let pairs = tune_core::tuning::pairs(text).unwrap_or_default();
    gpu.space.dimensions().iter().zip(pairs).map(position).collect::<Vec<_>>().into()
}

fn default(gpu: &Recorded) -> String {
    let middle: Vec<u32> = gpu.space.dimensions().iter().map(|dimension| (dimension.count() - 1) / 2).collect();
    text(gpu, &gpu.space.nearest(&middle))
}

impl Machine<'_> {
    /// One `cargo tune`, given the cache. Without a seed it has no search left to do.
    fn tune(&mut self, cache: &[Entry], seed: Option<u64>) {
        let (gpu, default, peers) = (self.gpu, default(self.gpu), Vec::from_iter(cache));
        let mut compared = to_compare(&peers);
        compared.insert(0, &default);
        for config in &compared {
            if self.journal.len() < EVALS {
                self.journal.insert((*config).to_owned(), gpu.time(&point(gpu, config)));
            }
        }
        if let Some(seed) = seed {
            self.search(cache, seed);
        }
        let seeds =
            [Some(&*default), self.entry.as_ref().map(Entry::winner), least_bad(&whole(&peers)).first().copied()];
        self.entry = self.conclude(&seeds, &compared);
    }

    fn search(&mut self, cache: &[Entry], seed: u64) {
        let gpu = self.gpu;
        let mut search = Search::new(gpu.space.clone(), &StrategySpec::default(), seed, Some(SEARCH_EVALS));
        for entry in cache {
            let timed = entry.times.iter().map(|row| &*row.0).filter(|config| !entry.finalists.contains_key(*config));
            let known = entry.within(&[]).finalists().into_iter().chain(timed);
            let result = |config: &str| (point(gpu, config), entry.time_of(config).map(|time| time as f64));
            search.warm(&known.chain(entry.refused.keys().map(String::as_str)).map(result).collect::<Results>());
        }
        self.journal.iter().for_each(|(config, time)| search.tell(&point(gpu, config), *time));
        let results = gpu.replay(search, SEARCH_EVALS.min(EVALS - self.journal.len()), EVALS, 1);
        self.journal.extend(results.iter().map(|(point, time)| (text(gpu, point), *time)));
    }

    /// Keeps what the tuner keeps: the finalists, the compared and the next best.
    fn conclude(&self, seeds: &[Option<&str>], compared: &[&str]) -> Option<Entry> {
        let timed = self.journal.iter().filter_map(|(config, time)| Some((((*time)? * 1e6) as u64, config)));
        let mut ranking: Vec<_> = timed.collect();
        ranking.sort();
        let (&(time_ns, _), mut ranked, mut next_best) = (ranking.first()?, 0, 0);
        let (mut finalists, mut timed) = (Vec::new(), Vec::new());
        for (time, config) in ranking {
            let is_seed = seeds.contains(&Some(config));
            let is_in_reach = ranked < *FINALISTS.end() && (time as f64) < REACH * time_ns as f64;
            if is_seed || ranked < *FINALISTS.start() || is_in_reach {
                ranked += usize::from(!is_seed);
                finalists.push((&**config, time));
            } else if next_best < NEXT_BEST || compared.contains(&&**config) {
                next_best += 1;
                timed.push((&**config, time));
            }
        }
        let failed = compared.iter().filter(|config| self.journal.get(**config) == Some(&None));
        let refused = failed.map(|config| ((*config).to_owned(), Fault::Limit)).collect();
        Some(Entry { refused, ..Entry::plain(&finalists, &timed) })
    }
}

const WAYS: [&str; 5] =
    ["the default", "the first GPU's winner", "tuned in turn, once", "tuned in turn, twice", "tuned side by side"];

/// The slowdown on `left_out` in each of the `WAYS`.
fn run(left_out: &Recorded, others: &[&Recorded], rng: &mut fastrand::Rng) -> Result<[f64; WAYS.len()]> {
    let machines =
        || others.iter().map(|gpu| Machine { gpu, journal: BTreeMap::new(), entry: None }).collect::<Vec<_>>();
    let cache = |machines: &[Machine]| machines.iter().flat_map(|machine| machine.entry.clone()).collect::<Vec<_>>();
    // As at a launch, a row that the GPU cannot run passes to the next.
    let slowdown = |rows: &[&str]| {
        let least = left_out.space.points().map(|point| text(left_out, &point));
        let mut chain = rows.iter().map(|row| (*row).to_owned()).chain([default(left_out)]).chain(least);
        let time = chain.find_map(|row| left_out.time(&point(left_out, &row)));
        time.map(|time| time / left_out.optimum).context("nothing runs on a GPU")
    };
    let portable = |cache: Vec<Entry>| slowdown(&least_bad(&whole(&Vec::from_iter(&cache))));

    let mut in_turn = machines();
    let mut round = |seed: &mut dyn FnMut() -> Option<u64>| {
        for at in 0..in_turn.len() {
            let known = cache(&in_turn);
            in_turn[at].tune(&known, seed());
        }
        cache(&in_turn)
    };
    let (once, twice) = (round(&mut || Some(rng.u64(..))), round(&mut || None));
    let borrowed = portable(once[..1].to_vec())?;

    let mut at_once = machines();
    at_once.iter_mut().for_each(|machine| machine.tune(&[], Some(rng.u64(..))));
    let known = cache(&at_once);
    at_once.iter_mut().for_each(|machine| machine.tune(&known, None));
    Ok([slowdown(&[])?, borrowed, portable(once)?, portable(twice)?, portable(cache(&at_once))?])
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (all, mut rng) = (Recorded::load_all(&args.data)?, fastrand::Rng::with_seed(0));
    let row = |head: &str, cell: &dyn Fn(usize) -> String| {
        println!("| {head} | {} |", (0..WAYS.len()).map(cell).collect::<Vec<_>>().join(" | "));
    };
    row("left out", &|way| WAYS[way].into());
    row("---", &|_| "---".into());
    let mut cases: Vec<[Vec<f64>; WAYS.len()]> = Vec::new();
    for left_out in &all {
        let mut others: Vec<_> =
            all.iter().filter(|gpu| gpu.kernel == left_out.kernel && gpu.gpu != left_out.gpu).collect();
        ensure!(!others.is_empty(), "`{}` was recorded on one GPU only", left_out.kernel);
        let mut ways: [Vec<f64>; WAYS.len()] = Default::default();
        for _ in 0..args.runs {
            rng.shuffle(&mut others);
            ways.iter_mut().zip(run(left_out, &others, &mut rng)?).for_each(|(way, slowdown)| way.push(slowdown));
        }
        row(&format!("{}, {}", left_out.kernel, left_out.gpu), &|way| format!("{:.2}", geometric_mean(&ways[way])));
        cases.push(ways);
    }
    let runs = |way: usize| cases.iter().flat_map(|case| case[way].clone()).collect::<Vec<_>>();
    let worst = |values: &mut dyn Iterator<Item = f64>| format!("{:.2}", values.fold(1.0, f64::max));
    row("geometric mean", &|way| format!("{:.2}", geometric_mean(&runs(way))));
    row("worst GPU", &|way| worst(&mut cases.iter().map(|case| geometric_mean(&case[way]))));
    row("worst single run", &|way| worst(&mut runs(way).into_iter()));
    row(&format!("runs above {TARGET}"), &|way| {
        format!("{} of {}", runs(way).iter().filter(|slowdown| **slowdown > TARGET).count(), runs(way).len())
    });
    Ok(())
}
