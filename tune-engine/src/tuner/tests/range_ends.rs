//! A range's rule holds at its corners, and wherever else a size was measured.

use super::script::*;
use crate::problem::Case;
use crate::range::{Region, Sizes};
use crate::tuner::{Range, RangeReport, Sample, Task};
use std::ops::RangeInclusive;
use tune_core::tuning::{Config, SearchOptions, Value};

/// Sizes from 1 to `side` on each axis. They are the digits of a case's length.
#[derive(Clone, Copy)]
struct Cube {
    axes: u32,
    side: i64,
}

const LINE: Cube = Cube { axes: 1, side: 256 };
const SQUARE: Cube = Cube { axes: 2, side: 64 };

impl Cube {
    fn length(self, sizes: &[i64]) -> i64 {
        1 + sizes.iter().fold(0, |length, size| length * self.side + size - 1)
    }

    fn sizes(self, length: i64) -> Vec<i64> {
        (0..self.axes).rev().map(|axis| 1 + (length - 1) / self.side.pow(axis) % self.side).collect()
    }

    fn samples(self) -> Vec<i64> {
        match self.axes {
            1 => vec![1, 2, 5, 8, 19, 32, 75, 128, 256],
            _ => [1, 5, 16, 64].iter().flat_map(|&m| [1, 7, 64].map(|n| self.length(&[m, n]))).collect(),
        }
    }

    fn task<'a>(&'a self, toy: &'a Toy, incumbent: Vec<Region>) -> Task<'a> {
        let mut task = Task { ranges: vec![Range { sizes: self, incumbent }], ..toy.task(&self.samples()) };
        for (workload, length) in task.workloads.iter_mut().zip(self.samples()) {
            (workload.case.workload, workload.sample) = (Some(0), Some(Sample { range: 0, sizes: self.sizes(length) }));
        }
        task
    }

    /// A machine on which `time` gives tens of milliseconds from `X` and the sizes. Each run is off by up to `noise`.
    fn machine(self, noise: f64, seed: u64, time: impl Fn(u32, &[i64]) -> f64 + Send + Sync + 'static) -> Scripted {
        let rng = std::sync::Mutex::new(fastrand::Rng::with_seed(seed));
        Scripted::new(move |asked| {
            let factor = 1.0 + noise * rng.lock().unwrap().f64();
            Answer::Takes((time(asked.x, &self.sizes(asked.size.max(1))) * factor * 1e7) as u64)
        })
    }

    fn tune(self, machine: &Scripted, incumbent: Vec<Region>) -> RangeReport {
        machine.tune(&self.task(&Toy::new(4), incumbent)).unwrap().ranges.remove(0)
    }
}

impl Sizes for Cube {
    fn bounds(&self) -> Vec<RangeInclusive<i64>> {
        vec![1..=self.side; self.axes as usize]
    }

    fn near(&self, sizes: &[i64]) -> Option<Case> {
        Some(Case::of_workload(0, vec![Value::Int(self.length(sizes))]))
    }

    fn typical(&self, number: u32) -> Option<Vec<i64>> {
        let size = |axis: u32| (self.side as f64).powf((f64::from(number + 1) * f64::from(2 + axis).sqrt()).fract());
        Some((0..self.axes).map(|axis| size(axis).round() as i64).collect())
    }

    fn of(&self, case: &Case) -> Vec<i64> {
        self.sizes(case.arguments[0].as_float() as i64)
    }

    fn edges(&self, _: &[RangeInclusive<i64>], _: &Config) -> Vec<Case> {
        Vec::new()
    }
}

fn launched(tuned: &RangeReport, sizes: &[i64]) -> u32 {
    let has_it = |region: &&Region| region.bounds.iter().zip(sizes).all(|(bounds, size)| size <= bounds.end());
    tuned.regions.iter().find(has_it).unwrap().configs[0].0[0]
}

/// `X = 0` is steady. `X = 1` beats it by the luck of some sizes and is slow at the rest, so that cross-validation
/// wants no regions. `X = 2` is far the best at `corner` alone.
fn lucky(corner: &'static [i64]) -> impl Fn(u32, &[i64]) -> f64 + Copy {
    move |x, sizes| match x {
        0 => 1.0,
        1 if [8, 32, 128].contains(&sizes[0]) || sizes == [16, 7] || sizes == [5, 64] => 0.7,
        2 if sizes == corner => 1.0 / 1.6,
        _ => 1.9,
    }
}

const CORNERS: [(Cube, &[i64]); 5] =
    [(LINE, &[1]), (LINE, &[256]), (SQUARE, &[1, 1]), (SQUARE, &[1, 64]), (SQUARE, &[64, 64])];

#[test]
fn each_measured_size_gets_its_best_and_the_luck_of_one_does_not_spread_to_others() {
    for (seed, (cube, corner)) in (0..).zip(CORNERS) {
        let time = lucky(corner);
        let tuned = cube.tune(&cube.machine(0.1, seed, time), Vec::new());
        for sizes in &tuned.sizes {
            let best = (0..4).map(|x| time(x, sizes)).fold(f64::INFINITY, f64::min);
            assert_eq!(time(launched(&tuned, sizes), sizes), best, "at {sizes:?} of {:?}", tuned.regions);
        }
        let all = (1..=cube.side.pow(cube.axes)).map(|length| cube.sizes(length));
        let harmed = all.filter(|sizes| time(launched(&tuned, sizes), sizes) > 1.0).count();
        assert!(harmed * 20 <= cube.side.pow(cube.axes) as usize, "{harmed} sizes in {:?}", tuned.regions);
    }
}

#[test]
fn an_exception_reaches_as_far_as_its_gain() {
    let time = |x, sizes: &[i64]| if x == 2 && sizes[0] > 190 { 0.7 } else { lucky(&[])(x, sizes) };
    let tuned = LINE.tune(&LINE.machine(0.0, 0, time), Vec::new());
    assert_eq!([170, 220, 256].map(|size| launched(&tuned, &[size])), [0, 2, 2], "{:?}", tuned.regions);
}

#[test]
fn a_corner_gets_its_best_under_a_time_limit() {
    for seconds in [12.0, 20.0, 40.0] {
        let (toy, search) = (Toy::new(4), SearchOptions { seconds: Some(seconds), ..SearchOptions::default() });
        let machine = LINE.machine(0.0, 0, lucky(&[1]));
        let (started, report) = (machine.now(), machine.tune(&Task { search, ..LINE.task(&toy, Vec::new()) }).unwrap());
        assert_eq!(launched(&report.ranges[0], &[1]), 2, "in {seconds} s");
        assert!((machine.now() - started).as_secs_f64() < 1.2 * seconds);
    }
}

#[test]
fn a_loss_that_does_not_come_again_makes_no_region() {
    // The search and the first race at the corner see a gain that is not there.
    let gain_lasts = |timings: usize| {
        Scripted::new(move |asked| match asked {
            Asked { x: 2, size: 1, repeat, .. } if repeat < timings => Answer::Takes(7 * MS),
            _ => Answer::Takes((lucky(&[])(asked.x, &[asked.size.max(1)]) * 1e7) as u64),
        })
    };
    let launched_after = |timings| launched(&LINE.tune(&gain_lasts(timings), Vec::new()), &[1]);
    assert_eq!([launched_after(14), launched_after(usize::MAX)], [0, 2]);
}

#[test]
fn noise_makes_no_exception() {
    for (seed, cube) in (0..6).zip([LINE, SQUARE].into_iter().cycle()) {
        let tuned = cube.tune(&cube.machine(0.4, seed, |x, _| 1.0 + 0.1 * f64::from(x)), Vec::new());
        assert_eq!(tuned.regions.len(), 1, "{seed}: {:?}", tuned.regions);
    }
}

#[test]
fn a_cached_rule_that_is_far_from_the_best_at_a_corner_gives_way_to_one_that_then_stands() {
    for (seed, (cube, corner)) in (0..).zip([CORNERS[0], CORNERS[3]]) {
        let time = move |x, sizes: &[i64]| if x == 1 { 1.9 } else { lucky(corner)(x, sizes) };
        let held = vec![Region { bounds: cube.bounds(), configs: vec![config(0)] }];
        let tuned = cube.tune(&cube.machine(0.1, seed, time), held);
        assert_eq!(launched(&tuned, corner), 2);
        assert_eq!(cube.tune(&cube.machine(0.1, seed + 9, time), tuned.regions.clone()).regions, tuned.regions);
    }
}

#[test]
fn a_candidate_that_gains_as_sizes_grow_is_run_at_the_largest() {
    // From 200 times the best at the least size, its slowdown halves with each doubling.
    let time = |x, sizes: &[i64]| if x == 7 { 200.0 / sizes[0] as f64 } else { 1.0 + 0.001 * f64::from(x) };
    for seed in 0..3 {
        let (toy, search) = (Toy::new(8), SearchOptions { seed: Some(seed), ..SearchOptions::default() });
        let report = LINE.machine(0.0, 0, time).tune(&Task { search, ..LINE.task(&toy, Vec::new()) }).unwrap();
        assert_eq!(launched(&report.ranges[0], &[256]), 7, "{seed}");
    }
}
