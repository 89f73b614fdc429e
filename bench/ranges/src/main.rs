//! At random sizes and at its range's corners, times what each function's rule launches beside every other
//! configuration. `run` tunes them first.

mod functions;

use functions::*;
use std::array::from_fn;
use std::fmt::Debug;
use std::time::Instant;
use tune_runtime::{Queue, Result};

const SIZES: usize = 16;
/// All configurations are timed for some rounds. The few best and the rule's then get fresh ones, so that the luck of
/// being chosen from many does not count.
const FIRST_ROUNDS: usize = 5;
const LEADERS: usize = 4;
const LAST_ROUNDS: usize = 41;
/// Short launches are timed in batches of about this many seconds.
const BATCH: f64 = 3e-4;
const ELEMENTS: usize = 2048 * 4096;

type Launch<'a, P> = dyn FnMut(P) -> Result<()> + 'a;

/// Each configuration's median seconds, from rounds in which all take turns.
fn race<P: Copy>(queue: &Queue, configs: &[P], rounds: usize, launch: &mut Launch<P>) -> Result<Vec<f64>> {
    let mut time = |params: P, count: usize| {
        Ok(queue.time(|| (0..count).try_for_each(|_| launch(params)))?.as_secs_f64() / count as f64)
    };
    let mut batches = Vec::new();
    for &params in configs {
        time(params, 1)?;
        batches.push(((BATCH / time(params, 1)?).ceil() as usize).clamp(1, 64));
    }
    let (mut samples, mut order) = (vec![Vec::new(); configs.len()], Vec::from_iter(0..configs.len()));
    for _ in 0..rounds {
        fastrand::shuffle(&mut order);
        for &at in &order {
            samples[at].push(time(configs[at], batches[at])?);
        }
    }
    samples.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(samples.iter().map(|times| times[rounds / 2]).collect())
}

/// How many times the best configuration's time the `chosen` take.
fn slowdowns<P: Copy + PartialEq>(
    queue: &Queue,
    all: &[P],
    chosen: [P; 2],
    launch: &mut Launch<P>,
) -> Result<[f64; 2]> {
    let mut ranked: Vec<(f64, P)> =
        race(queue, all, FIRST_ROUNDS, launch)?.into_iter().zip(all.iter().copied()).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut finalists: Vec<P> = ranked.iter().take(LEADERS).map(|(_, params)| *params).collect();
    chosen.iter().for_each(|one| finalists.extend((!finalists.contains(one)).then_some(*one)));
    let times = race(queue, &finalists, LAST_ROUNDS, launch)?;
    let best = times.iter().copied().fold(f64::INFINITY, f64::min);
    Ok(chosen.map(|one| times[finalists.iter().position(|params| *params == one).unwrap_or(0)] / best))
}

/// Prints the slowdowns of the rule, and of the configuration that it has for the largest size: at the `random` sizes,
/// and at the range's `corners`.
fn summarise<S: Copy + Debug>(
    name: &str,
    random: [S; SIZES],
    corners: &[S],
    mut slowdowns_at: impl FnMut(S) -> Result<[f64; 2]>,
) -> Result<()> {
    let mut measure = |sizes: &[S]| sizes.iter().map(|&at| Ok((at, slowdowns_at(at)?))).collect::<Result<Vec<_>>>();
    let (random, corners) = (measure(&random)?, measure(corners)?);
    for (which, whose) in ["the rule", "the largest size's winner"].into_iter().enumerate() {
        let mean = (random.iter().map(|(_, both)| both[which].ln()).sum::<f64>() / SIZES as f64).exp();
        let [worst, corner] = [&random, &corners].map(|all| {
            let (size, both) = all.iter().max_by(|a, b| a.1[which].total_cmp(&b.1[which])).expect("there are sizes");
            format!("{:.2} at {size:?}", both[which])
        });
        println!("{name}: {whose} takes {mean:.2} in the mean and at worst {worst}; its worst corner is {corner}");
    }
    Ok(())
}

/// Every combination of three parameters' values.
fn combinations<P>(lists: [&[i64]; 3], params: impl Fn(i64, i64, i64) -> P) -> Vec<P> {
    let pairs = lists[0].iter().flat_map(|a| lists[1].iter().map(move |b| (*a, *b)));
    pairs.flat_map(|(a, b)| lists[2].iter().map(move |c| (a, b, *c))).map(|(a, b, c)| params(a, b, c)).collect()
}

/// The host's median nanoseconds for a call with other sizes each time: of the range, and of the fixed function.
fn idle_nanos(call: &mut dyn FnMut(bool, u32, u32) -> Result<()>) -> Result<(f64, f64)> {
    let mut rng = fastrand::Rng::with_seed(2);
    let sizes: Vec<(u32, u32)> = (0..1000).map(|_| (1 << rng.u32(1..11), 1 << rng.u32(1..11))).collect();
    let mut median = |is_ranged: bool| {
        let mut times = Vec::new();
        for _ in 0..LAST_ROUNDS {
            let started = Instant::now();
            sizes.iter().try_for_each(|&(rows, columns)| call(is_ranged, rows, columns))?;
            times.push(started.elapsed().as_nanos() as f64 / sizes.len() as f64);
        }
        times.sort_by(f64::total_cmp);
        Ok::<_, tune_runtime::Error>(times[LAST_ROUNDS / 2])
    };
    Ok((median(true)?, median(false)?))
}

fn main() -> Result<()> {
    let (queue, mut rng) = (Queue::open()?, fastrand::Rng::with_seed(1));
    let (x, mut y) = (queue.upload(&vec![0.5f32; ELEMENTS])?, queue.zeros::<f32>(ELEMENTS)?);
    // A random size in one of equal parts of a range, in proportion.
    let mut size = |part: usize, least: f64, most: f64| {
        (least * (most / least).powf((part as f64 + rng.f64()) / SIZES as f64)).round() as u32
    };

    let lists: [&[i64]; 3] = [&[1, 2, 4, 8, 16, 32, 64], &[1, 16], &[8, 128]];
    let all = combinations(lists, |width, rows, group| row_sums_tuning::Params { width, rows, group });
    summarise("row_sums", from_fn(|part| size(part, 2.0, 4096.0)), &[2, 4096], |columns| {
        let chosen = [row_sums_tuning::explain(&queue, 2048, columns)?, row_sums_tuning::explain(&queue, 2048, 4096)?];
        let launch = &mut |params| row_sums_tuning::with_params(&queue, params, 2048, columns, &x, &mut y);
        slowdowns(&queue, &all, chosen.map(|it| it.params), launch)
    })?;

    let lists: [&[i64]; 3] = [&[1, 4, 8, 16, 32], &[1, 2, 4], &[1, 8]];
    let all = combinations(lists, |width, height, group| product_tuning::Params { width, height, group });
    summarise("product", from_fn(|part| size(part, 8.0, 512.0)), &[8, 512], |n| {
        let chosen = [product_tuning::explain(&queue, n)?, product_tuning::explain(&queue, 512)?];
        let launch = &mut |params| product_tuning::with_params(&queue, params, n, &x, &x, &mut y);
        slowdowns(&queue, &all, chosen.map(|it| it.params), launch)
    })?;

    let lists: [&[i64]; 3] = [&[1, 4, 16, 64, 128], &[1, 4, 8], &[4, 64]];
    let all = combinations(lists, |outputs, step, group| filter_tuning::Params { outputs, step, group });
    summarise("filter", from_fn(|part| size(part, 64.0, 1048576.0)), &[64, 1 << 20], |n| {
        let chosen = [filter_tuning::explain(&queue, n, 33)?, filter_tuning::explain(&queue, 1 << 20, 33)?];
        let launch = &mut |params| filter_tuning::with_params(&queue, params, n, 33, &x, &x, &mut y);
        slowdowns(&queue, &all, chosen.map(|it| it.params), launch)
    })?;

    let lists: [&[i64]; 3] = [&[1, 16, 256], &[1, 16, 64, 1024], &[1, 16]];
    let all = combinations(lists, |wide, tall, group| transpose_tuning::Params { wide, tall, group });
    let random = from_fn(|part| {
        let rows = size(part, 2.0, 16384.0);
        (rows, size(part * 7 % SIZES, 2.0, f64::from(16384.min((1 << 21) / rows))))
    });
    summarise("transpose", random, &[(2, 2), (2, 16384), (16384, 2)], |(rows, columns)| {
        let chosen = [
            transpose_tuning::explain(&queue, rows, columns, false)?,
            transpose_tuning::explain(&queue, 1448, 1448, false)?,
        ];
        let launch = &mut |params| transpose_tuning::with_params(&queue, params, rows, columns, false, &x, &mut y);
        slowdowns(&queue, &all, chosen.map(|it| it.params), launch)
    })?;

    let lists: [&[i64]; 3] = [&[16, 32, 64, 128], &[1, 2, 4, 6], &[1, 2]];
    let all = combinations(lists, |width, height, group| layer_tuning::Params { width, height, group });
    summarise("layer", from_fn(|part| size(part, 1.0, 256.0)), &[1, 256], |m| {
        let chosen = [layer_tuning::explain(&queue, m)?, layer_tuning::explain(&queue, 256)?];
        let launch = &mut |params| layer_tuning::with_params(&queue, params, m, &x, &x, &mut y);
        slowdowns(&queue, &all, chosen.map(|it| it.params), launch)
    })?;

    let regions = transpose_tuning::TABLE.to_string().matches(" at rows = ").count();
    let (ranged, fixed) = idle_nanos(&mut |is_ranged, rows, columns| match is_ranged {
        true => transpose(&queue, rows, columns, true, &x, &mut y),
        false => fixed_transpose(&queue, rows, columns, true, &x, &mut y),
    })?;
    println!("choosing among {regions} regions: {ranged:.0} ns a call, and {fixed:.0} ns with nothing to choose");
    Ok(())
}
