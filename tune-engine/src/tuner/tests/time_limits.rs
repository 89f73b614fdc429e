//! A task ends in time, and keeps only what it has verified.

use super::ranges::ranged;
use super::script::*;
use crate::tuner::{Report, Task, Warning};
use std::time::Duration;
use tune_core::tuning::Fault;

fn within(seconds: f64, mut task: Task<'_>) -> Task<'_> {
    task.search.seconds = Some(seconds);
    task
}

/// What `work` gives, and the seconds that it took by the machine's clock.
fn clocked<T>(machine: &Scripted, work: impl FnOnce() -> T) -> (T, f64) {
    let started = machine.now();
    (work(), (machine.now() - started).as_secs_f64())
}

/// Each configuration that may be launched, and whether it was seen to be right at the probe.
fn kept(report: &Report, machine: &Scripted) -> Vec<(u32, bool)> {
    let finalists = report.finals.iter().flatten().map(|finalist| &finalist.config);
    let in_rules = report.ranges.iter().flat_map(|range| &range.regions).flat_map(|region| &region.configs);
    finalists.chain(in_rules).map(|config| (config.0[0], machine.verifications(config.0[0], PROBE) > 0)).collect()
}

#[test]
fn a_task_ends_within_a_fifth_of_its_limit_and_one_step_and_a_first_right_configuration() {
    let (mut finished, mut cut_short) = (0, 0);
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (limit, compiling) = (0.5 * 100f64.powf(rng.f64()), 0.05 * 60f64.powf(rng.f64()));
        let (values, run_ns, wrong_share) = (rng.i64(1..30), (1e5 * 1000f64.powf(rng.f64())) as u64, rng.f64() * 0.7);
        let draw =
            move |x: u32, size: i64| fastrand::Rng::with_seed(seed << 32 | u64::from(x) << 16 | size as u64).f64();
        let is_wrong = move |x: u32| x > 0 && draw(x, 0) < wrong_share;
        let new_machine = || {
            let script = move |asked: Asked| match asked.action {
                Action::Verify if asked.size == PROBE && is_wrong(asked.x) => Answer::Rejects(Fault::Wrong),
                _ => Answer::Takes((run_ns as f64 * (1.0 + draw(asked.x, asked.size))) as u64),
            };
            Scripted::new(script).compiling_in(Duration::from_secs_f64(compiling))
        };
        let mut toy = Toy::new(values);
        toy.has_variants = rng.bool();
        let (is_range, sizes) = (seed % 4 == 0, &[100, 120, 140][..rng.usize(1..=3)]);
        let new_task = || if is_range { ranged(&toy, Vec::new()) } else { toy.task(sizes) };

        // A first right configuration is verified, and has its few samples on each workload.
        let (machine, step) = (new_machine(), compiling.max(2.0 * run_ns as f64 / 1e9));
        let (_, verifying) = clocked(&machine, || machine.verdicts(&within(1000.0, new_task()), &[0]));
        let first_right = verifying + 10.0 * new_task().workloads.len() as f64 * run_ns as f64 / 1e9;

        let (machine, mut task) = (new_machine(), within(limit, new_task()));
        for run in 0..2 {
            let (report, took) = clocked(&machine, || machine.tune(&task).unwrap());
            let most = 1.2 * limit + step + first_right;
            assert!(took <= most, "seed {seed}, run {run}: {took} s of {limit}, where {most} is allowed");
            assert!(run == 1 || !kept(&report, &machine).is_empty());
            assert!(kept(&report, &machine).iter().all(|(x, is_probed)| *is_probed && !is_wrong(*x)), "seed {seed}");
            if report.workloads.len() == task.workloads.len() {
                let is_known = |x: u32, at| {
                    let measurements = &report.measurements;
                    measurements.outcomes(at).contains_key(&config(x)) || measurements.banned().contains_key(&config(x))
                };
                let is_finished = (0..values as u32).all(|x| (0..task.workloads.len()).all(|at| is_known(x, at)));
                assert!(report.is_complete <= is_finished, "seed {seed}");
                assert!(report.is_complete == is_finished || task.workloads.len() > 1, "seed {seed}");
            }
            (finished, cut_short) =
                (finished + u32::from(report.is_complete), cut_short + u32::from(report.is_cut_short));
            // The second run is a retune, which has the first one's journal and winners.
            for (position, finalists) in report.workloads.iter().zip(&report.finals) {
                task.workloads[*position].incumbent = finalists.first().map(|winner| winner.config.clone());
                task.workloads[*position].is_incumbent_trusted = true;
            }
            task.ranges.iter_mut().zip(report.ranges).for_each(|(range, rule)| range.incumbent = rule.regions);
        }
    }
    assert!(finished > 30 && cut_short > 30, "both ends are tested: {finished}, {cut_short}");
}

#[test]
fn where_each_probe_compiles_there_are_fewer_finalists_and_the_best_still_wins() {
    let (mut toy, machine) = (Toy::new(50), Scripted::new(|asked| valley(2, asked)));
    toy.has_variants = true;
    let (report, took) = clocked(&machine, || machine.tune(&within(20.0, toy.task(&[100]))).unwrap());
    assert_eq!((kept(&report, &machine), report.is_complete), (vec![(2, true), (0, true)], false));
    assert!(took < 24.0, "{took}");
}

#[test]
fn the_search_has_all_the_time_that_the_finals_do_not_need() {
    let (toy, machine) = (Toy::new(900), Scripted::new(|_| Answer::Takes(MS)).compiling_in(Duration::from_millis(200)));
    let (report, took) = clocked(&machine, || machine.tune(&within(100.0, toy.task(&[100]))).unwrap());
    assert!(report.measured > 420 && took < 100.0 && !report.is_cut_short, "{} in {took} s", report.measured);
}

#[test]
fn a_search_that_has_nothing_left_is_complete_though_its_time_is_up() {
    let (toy, machine) = (Toy::new(3), Scripted::new(|asked| valley(2, asked)));
    assert!(!machine.tune(&within(0.1, toy.task(&[100]))).unwrap().is_complete);
    assert!(machine.tune(&within(2.5, toy.task(&[100]))).is_ok() && machine.tune(&toy.task(&[100])).is_ok());
    let report = machine.tune(&within(0.1, toy.task(&[100]))).unwrap();
    assert_eq!((report.is_complete, winner(&report, 0)), (true, 2));
}

#[test]
fn a_cached_winner_that_there_was_no_time_for_is_not_replaced() {
    let (mut toy, machine) = (Toy::new(4), Scripted::new(|asked| valley(asked.size as u32 % 100, asked)));
    toy.has_variants = true;
    let mut task = within(0.1, toy.task(&[101, 102, 103]));
    for (workload, x) in task.workloads.iter_mut().zip(1..) {
        (workload.incumbent, workload.is_incumbent_trusted) = (Some(config(x)), true);
    }
    let report = machine.tune(&task).unwrap();
    assert_eq!((&report.workloads[..], winner(&report, 0), report.is_cut_short), (&[0][..], 1, true));
    assert!(matches!(machine.warnings.lock().unwrap()[..], [Warning::WorkloadLeftOut(_), Warning::WorkloadLeftOut(_)]));
}

#[test]
fn a_limit_that_there_is_no_time_to_find_lies_just_past_what_was_seen_to_be_right() {
    let machine = Scripted::new(|asked| match asked {
        Asked { action: Action::Verify, x: ..REFERENCE, size: 777.., .. } => Answer::Rejects(Fault::Wrong),
        _ => Answer::Takes(MS),
    });
    let mut toy = Toy::new(30).with_reference();
    toy.has_variants = true;
    let report = machine.tune(&within(1.0, toy.task(&[100]))).unwrap();
    let limit = machine.evidence().limits[0].0.call.integer(0).unwrap();
    assert!((101..777).contains(&limit) && machine.runs(winner(&report, 0), limit - 1) > 0, "{limit}");
}
