//! What counts against a budget, and when a search ends.

use super::script::*;
use crate::search::{History, Strategy};
use crate::space::{Point, Space};
use crate::tuner::{Error, Task};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tune_core::tuning::{Fault, SearchOptions};

fn limited(task: Task<'_>, evals: Option<u64>, seconds: Option<f64>) -> Task<'_> {
    Task { search: SearchOptions { evals, seconds, ..task.search.clone() }, ..task }
}

#[test]
fn evals_are_kept_to_exactly_by_any_number_of_workers() {
    for jobs in [1, 2, 5] {
        let (toy, mut machine) = (Toy::new(50), Scripted::new(|asked| valley(3, asked)));
        machine.jobs = jobs;
        let report = machine.tune(&limited(toy.task(&[100, 200]), Some(7), None)).unwrap();
        assert_eq!((report.measured, report.is_complete), (7, true), "{jobs} workers");
    }
}

#[test]
fn a_configuration_is_compiled_once_for_all_workloads() {
    let machine = Scripted::new(|asked| valley(3, asked));
    machine.tune(&Toy::new(6).task(&[100, 200, 300])).unwrap();
    assert_eq!(machine.asked(Action::Compile), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn always_timed_ones_and_what_the_device_rules_out_are_free() {
    let too_large = GROUP_LIMIT as u32;
    let (toy, machine) = (Toy::new(GROUP_LIMIT + 1), Scripted::new(|asked| valley(40, asked)));
    let task = Task { always_timed: vec![config(too_large), config(40)], ..limited(toy.task(&[100]), Some(3), None) };
    let report = machine.tune(&task).unwrap();
    assert_eq!(machine.asked(Action::Compile), [0, 40, 1, 2]);
    assert_eq!((winner(&report, 0), fault(&report, too_large)), (40, Some(Fault::Limit)));
}

#[test]
fn the_search_gets_three_quarters_of_a_short_time_and_the_finals_fit_in_the_rest() {
    let (toy, machine) = (Toy::new(500), Scripted::new(|_| Answer::Takes(MS)));
    let started = machine.now();
    let report = machine.tune(&limited(toy.task(&[100]), None, Some(40.0))).unwrap();
    assert_eq!((report.measured, report.is_complete), (30, false), "each takes a second to compile");
    assert!((machine.now() - started).as_secs_f64() < 40.0);
}

#[test]
fn a_tiny_budget_goes_on_until_something_is_right_but_not_for_ever() {
    let right_from = |first: u32| {
        let script = move |asked: Asked| match asked.action {
            Action::Verify if asked.x < first => Answer::Rejects(Fault::Wrong),
            _ => Answer::Takes(MS),
        };
        let machine = Scripted::new(script);
        (
            machine.tune(&limited(Toy::new(100).with_reference().task(&[100]), None, Some(0.1))),
            machine.asked(Action::Compile).len() - 1,
        )
    };
    let (found, compiled) = right_from(5);
    assert_eq!((winner(&found.unwrap(), 0), compiled), (5, 6));
    let (found, compiled) = right_from(90);
    assert!(matches!(found, Err(Error::Failed(_))));
    assert_eq!(compiled, 19, "the grace is 20 s, of which the reference takes one");
}

#[test]
fn a_count_is_passed_only_until_something_is_within_the_kernels_limits() {
    let compiled_with = |fault: Fault, first_right: u32| {
        let machine = Scripted::new(move |asked: Asked| match asked.action {
            Action::Verify if asked.x < first_right => Answer::Rejects(fault),
            _ => Answer::Takes(MS),
        });
        let report = machine.tune(&limited(Toy::new(100).with_reference().task(&[100]), Some(3), None));
        (report.ok().map(|report| winner(&report, 0)), machine.asked(Action::Compile).len() - 1)
    };
    assert_eq!(compiled_with(Fault::Limit, 9), (Some(9), 10));
    assert_eq!(compiled_with(Fault::Limit, 90), (None, 53));
    assert_eq!(compiled_with(Fault::Wrong, 9), (None, 3));
}

#[test]
fn stopping_gives_the_best_so_far_verified() {
    let stop = Arc::new(AtomicBool::new(false));
    let stopping = Arc::clone(&stop);
    let mut machine = Scripted::new(move |asked| {
        stopping.fetch_or(asked.x == 4, Ordering::Relaxed);
        match (asked.action, asked.x, asked.size) {
            (Action::Verify, 4, PROBE) => Answer::Rejects(Fault::Wrong),
            _ => valley(9, asked),
        }
    });
    machine.stop = stop;
    let report = machine.tune(&Toy::new(10).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), report.measured, report.is_complete), (3, 5, false));
}

#[test]
fn a_strategy_of_the_caller_chooses_what_is_measured() {
    struct Tens;
    impl Strategy for Tens {
        fn ask(&mut self, history: &History) -> Option<Point> {
            Some(vec![10 * history.results().len() as u32].into())
        }
    }
    let (toy, machine) = (Toy::new(100), Scripted::new(|asked| valley(22, asked)));
    let make = |_: &Space| Box::new(Tens) as Box<dyn Strategy>;
    let report =
        machine.tune(&Task { custom_strategy: Some(&make), ..limited(toy.task(&[100]), Some(4), None) }).unwrap();
    assert_eq!((machine.asked(Action::Compile), winner(&report, 0)), (vec![0, 10, 20, 30], 20));
}
