//! A range gets a rule, whose borders are looked at closely and verified.

use super::script::*;
use crate::problem::Case;
use crate::range::{Region, Sizes};
use crate::tuner::{Cause, Error, Range, Report, Sample, Shortage, Task, Warning};
use std::ops::RangeInclusive;
use tune_core::tuning::{Config, Fault, SearchOptions, Value};

const SAMPLES: [i64; 6] = [4, 16, 64, 256, 1024, 4096];

/// Every length from 4 to 4096.
struct Lengths;

impl Sizes for Lengths {
    fn bounds(&self) -> Vec<RangeInclusive<i64>> {
        vec![4..=4096]
    }

    fn near(&self, sizes: &[i64]) -> Option<Case> {
        Some(Case::of_workload(0, vec![Value::Int(sizes[0])]))
    }

    fn typical(&self, number: u32) -> Option<Vec<i64>> {
        [7, 100, 2500].get(number as usize).map(|size| vec![*size])
    }

    fn of(&self, case: &Case) -> Vec<i64> {
        vec![case.arguments[0].as_float() as i64]
    }

    fn edges(&self, region: &[RangeInclusive<i64>], _: &Config) -> Vec<Case> {
        [region[0].start(), region[0].end()].map(|size| Case::probe(vec![Value::Int(*size)])).into()
    }
}

pub fn ranged(toy: &Toy, incumbent: Vec<Region>) -> Task<'_> {
    sampled_at(toy, incumbent, &SAMPLES)
}

fn sampled_at<'a>(toy: &'a Toy, incumbent: Vec<Region>, samples: &[i64]) -> Task<'a> {
    let mut task = Task { ranges: vec![Range { sizes: &Lengths, incumbent }], ..toy.task(samples) };
    for (workload, &size) in task.workloads.iter_mut().zip(samples) {
        (workload.case.workload, workload.sample) = (Some(0), Some(Sample { range: 0, sizes: vec![size] }));
    }
    task
}

/// `X = 1` is best up to 40, `X = 2` up to 700, and `X = 3` above. `X = 4` is a close second everywhere.
fn stepped(asked: Asked) -> Answer {
    let best = 1 + u32::from(asked.size > 40) + u32::from(asked.size > 700);
    Answer::Takes(if asked.x == best { 10 * MS } else { 15 * MS - u64::from(asked.x == 4) * 2 * MS })
}

fn launched(report: &Report, size: i64) -> u32 {
    report.ranges[0].regions.iter().find(|region| region.bounds[0].contains(&size)).unwrap().configs[0].0[0]
}

#[test]
fn borders_are_found_between_the_samples_and_each_source_is_compiled_once() {
    let machine = Scripted::new(stepped);
    let report = machine.tune(&ranged(&Toy::new(6), Vec::new())).unwrap();
    assert_eq!([4, 34, 47, 600, 820, 4096].map(|size| launched(&report, size)), [1, 1, 2, 2, 3, 3]);
    assert_eq!(machine.asked(Action::Compile), [0, 1, 2, 3, 4, 5]);
    let tuned = &report.ranges[0];
    for Region { bounds, configs } in &tuned.regions {
        let verified: Vec<i64> = tuned.verified[&configs[0]].iter().flat_map(|case| Lengths.of(case)).collect();
        assert!(verified.contains(bounds[0].start()) && verified.contains(bounds[0].end()), "{verified:?}");
    }
}

#[test]
fn a_configuration_that_is_wrong_only_at_the_edge_of_its_region_is_kept_nowhere() {
    let clean = Scripted::new(stepped).tune(&ranged(&Toy::new(6), Vec::new())).unwrap();
    let edge = *clean.ranges[0].regions[1].bounds[0].start();
    assert!(!clean.ranges[0].sizes.contains(&vec![edge]));
    let machine = Scripted::new(move |asked| match asked {
        Asked { action: Action::Verify, x: 2, size, .. } if size == edge => Answer::Rejects(Fault::Wrong),
        _ => stepped(asked),
    });
    let report = machine.tune(&ranged(&Toy::new(6), Vec::new())).unwrap();
    assert_eq!([4, 200, 4096].map(|size| launched(&report, size)), [1, 4, 3]);
    assert_eq!(report.measurements.banned()[&config(2)].detail, format!("with {edge}, as scripted"));
}

#[test]
fn the_cached_rule_stands_unless_another_is_clearly_better() {
    let rule = |borders: [i64; 2]| {
        let bounds = [4..=borders[0], borders[0] + 1..=borders[1], borders[1] + 1..=4096];
        (1..)
            .zip(bounds)
            .map(|(x, bounds)| Region { bounds: vec![bounds], configs: vec![config(x)] })
            .collect::<Vec<_>>()
    };
    for (held, stands) in [(rule([37, 650]), true), (rule([10, 650]), false)] {
        let report = Scripted::new(stepped).tune(&ranged(&Toy::new(6), held.clone())).unwrap();
        assert_eq!(report.ranges[0].regions == held, stands);
    }
}

#[test]
fn a_candidate_that_is_slow_at_smaller_sizes_is_not_run_at_larger_ones() {
    let time = |asked: Asked| Answer::Takes(asked.size as u64 * if asked.x == 0 { 20_000 } else { 50_000 });
    let (machine, toy) = (Scripted::new(time), Toy::new(30));
    let task = Task { search: SearchOptions::default(), ..ranged(&toy, Vec::new()) };
    let report = machine.tune(&task).unwrap();
    let tried = [0, SAMPLES.len() - 1].map(|sample| report.measurements.outcomes(sample).len());
    assert!(tried[0] == 30 && tried[1] <= 10, "{tried:?}");
    assert_eq!(machine.tune(&task).unwrap().measured, 0);
}

#[test]
fn sizes_that_take_too_long_are_left_out_under_a_time_limit_and_an_error_without_one() {
    let machine = Scripted::new(|asked| Answer::Takes(asked.size as u64 * 30 * MS / if asked.x == 1 { 2 } else { 1 }));
    let toy = Toy::new(2);
    let search = SearchOptions { seconds: Some(40.0), ..SearchOptions::default() };
    let report = machine.tune(&Task { search, ..ranged(&toy, Vec::new()) }).unwrap();
    assert_eq!(
        (report.ranges[0].sizes.concat(), launched(&report, 4096), report.is_complete),
        (vec![4, 7, 16, 64], 1, false)
    );
    assert!(matches!(&machine.warnings.lock().unwrap()[..], [Warning::SamplesLeftOut { count: 3, .. }]));

    let Err(Error::Failed(failure)) = machine.tune(&ranged(&toy, Vec::new())) else { panic!("it should fail") };
    assert!(matches!(*failure.cause, Cause::Unaffordable(_)) && failure.cause.is_mistake());
    assert_eq!(failure.sample.as_deref(), Some("4096"));
}

/// The largest size that a task of 12 s measures, and what it left others out for.
fn largest_sample(machine: &Scripted, samples: &[i64]) -> (i64, Option<Shortage>) {
    let (toy, search) = (Toy::new(1), SearchOptions { seconds: Some(12.0), ..SearchOptions::default() });
    let report = machine.tune(&Task { search, ..sampled_at(&toy, Vec::new(), samples) }).unwrap();
    let shortage = machine.warnings.lock().unwrap().iter().find_map(|warning| match warning {
        Warning::SamplesLeftOut { shortage, .. } => Some(*shortage),
        _ => None,
    });
    assert_eq!(report.is_complete, shortage != Some(Shortage::Time), "only more time can add to a task");
    (samples[*report.workloads.last().unwrap()], shortage)
}

#[test]
fn samples_go_as_far_as_the_measured_speed_of_their_data_allows() {
    let with_nanos_per_byte = |loading| {
        let machine = Scripted::new(|_| Answer::Takes(1000)).with_delays(Delays { loading, running: 0 });
        largest_sample(&machine, &[4, 1 << 20, 2 << 20, 4 << 20])
    };
    // All the samples together may take a second.
    assert_eq!(with_nanos_per_byte(100), (4 << 20, None));
    assert_eq!(with_nanos_per_byte(300), (2 << 20, Some(Shortage::Time)));
    assert_eq!(with_nanos_per_byte(900), (1 << 20, Some(Shortage::Time)));
}

#[test]
fn a_run_that_is_short_only_by_the_devices_clock_counts_as_long() {
    let machine = Scripted::new(|_| Answer::Takes(1000)).with_delays(Delays { loading: 0, running: 2 * MS });
    assert_eq!(largest_sample(&machine, &SAMPLES), (256, Some(Shortage::Time)));
}

#[test]
fn samples_that_do_not_fit_in_either_memory_are_left_out() {
    let with_memory = |host_bytes, device_bytes| {
        let mut machine = Scripted::new(|_| Answer::Takes(1000));
        (machine.host_bytes, machine.device_bytes) = (host_bytes, device_bytes);
        largest_sample(&machine, &SAMPLES)
    };
    assert_eq!(with_memory(40_000, 16_000), (4096, None));
    assert_eq!(with_memory(10_000, 16_000), (1024, Some(Shortage::Memory)));
    assert_eq!(with_memory(40_000, 1000), (256, Some(Shortage::Memory)));
}
