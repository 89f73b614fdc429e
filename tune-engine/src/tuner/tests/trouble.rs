//! The machine's trouble is never a verdict on a configuration.

use super::script::*;
use crate::tuner::{Cause, Error, Task, Warning};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use tune_core::tuning::Fault;

/// A machine on which `trouble` answers for the best configuration, 3, for as long as the flag is set.
fn troubled(trouble: Answer) -> (Scripted, Arc<AtomicBool>) {
    let is_troubled = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_troubled);
    let machine = Scripted::new(move |asked| match (asked.action, asked.x) {
        (Action::Verify, 3) if flag.load(Ordering::Relaxed) => trouble,
        _ => valley(3, asked),
    });
    (machine, is_troubled)
}

fn with_incumbent(mut task: Task<'_>, x: u32) -> Task<'_> {
    (task.workloads[0].incumbent, task.workloads[0].is_incumbent_trusted) = (Some(config(x)), true);
    task
}

#[test]
fn one_stall_is_forgiven_wherever_it_falls() {
    let requests = |stall_at: usize| {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&count);
        let machine = Scripted::new(move |asked| match counter.fetch_add(1, Ordering::Relaxed) == stall_at {
            true => Answer::Hangs,
            false => valley(2, asked),
        });
        let report = machine.tune(&Toy::new(3).task(&[100])).unwrap();
        assert_eq!((winner(&report, 0), report.measurements.rejections().len()), (2, 0), "request {stall_at}");
        count.load(Ordering::Relaxed)
    };
    let all = requests(usize::MAX);
    assert!(all > 100);
    (0..all).for_each(|stall_at| _ = requests(stall_at));
}

#[test]
fn a_lack_of_memory_or_a_kill_is_tried_again_in_the_next_run() {
    for trouble in [Answer::LacksMemory, Answer::IsKilled] {
        let (toy, (machine, is_troubled)) = (Toy::new(4), troubled(trouble));
        let report = machine.tune(&toy.task(&[100])).unwrap();
        assert_eq!((winner(&report, 0), fault(&report, 3), report.is_complete), (2, None, false));
        assert!(
            matches!(&machine.warnings.lock().unwrap()[..], [Warning::Disturbed { config, .. }] if config == "X=3")
        );
        is_troubled.store(false, Ordering::Relaxed);
        assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 3);
    }
}

#[test]
fn a_time_out_is_no_verdict_while_the_reference_times_out_too() {
    let has_stalled = AtomicBool::new(false);
    let machine = Scripted::new(move |asked| match (asked.action, asked.x) {
        (Action::Verify, 3) => {
            has_stalled.store(true, Ordering::Relaxed);
            Answer::Hangs
        }
        (Action::Run, 0) if asked.size == 100 && has_stalled.load(Ordering::Relaxed) => Answer::Hangs,
        _ => valley(3, asked),
    });
    assert_eq!(fault(&machine.tune(&Toy::new(4).task(&[100])).unwrap(), 3), None);
}

#[test]
fn a_hang_is_remembered_until_the_limit_is_longer() {
    let (toy, (mut machine, is_troubled)) = (Toy::new(4), troubled(Answer::Hangs));
    assert_eq!(fault(&machine.tune(&toy.task(&[100])).unwrap(), 3), Some(Fault::Timeout));
    is_troubled.store(false, Ordering::Relaxed);
    assert_eq!(fault(&machine.tune(&toy.task(&[100])).unwrap(), 3), Some(Fault::Timeout));
    machine.timeout = Some(Duration::from_secs(600));
    assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 3);
    machine.timeout = None;
    assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 3, "the later result stands");
}

#[test]
fn no_trouble_displaces_the_cached_winner() {
    for trouble in [Answer::Hangs, Answer::LacksMemory, Answer::IsKilled] {
        let Err(Error::Failed(failure)) = troubled(trouble).0.tune(&with_incumbent(Toy::new(4).task(&[100]), 3)) else {
            panic!("there should be no new winner");
        };
        assert!(matches!(*failure.cause, Cause::IncumbentDisturbed { .. }) && !failure.cause.is_mistake());
    }
    let (machine, _) = troubled(Answer::Rejects(Fault::Wrong));
    assert_eq!(winner(&machine.tune(&with_incumbent(Toy::new(4).task(&[100]), 3)).unwrap(), 0), 2, "a fault does");
}

#[test]
fn a_reference_that_times_out_is_not_the_problems_mistake() {
    let machine = Scripted::new(|asked| if asked.action == Action::Run { Answer::Hangs } else { valley(0, asked) });
    let Err(Error::NoWorkload(failures)) = machine.tune(&Toy::new(2).task(&[100])) else { panic!("it should fail") };
    assert!(!failures[0].cause.is_mistake());
}

#[test]
fn workers_that_cannot_have_the_device_retire_and_the_rest_go_on() {
    let mut machine = Scripted::new(|asked| match asked {
        Asked { action: Action::Allocate, size: 100, repeat: 1.., .. } => Answer::Unable,
        _ => valley(7, asked),
    });
    machine.jobs = 3;
    let report = machine.tune(&Toy::new(20).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), report.measured, report.is_complete), (7, 20, true));
}

#[test]
fn a_driver_that_stops_working_at_any_point_leaves_no_fault_behind() {
    for (trouble, compilations) in
        [Answer::Dies, Answer::Rejects(Fault::Compile)].into_iter().flat_map(|it| (0..6).map(move |n| (it, n)))
    {
        let room = Arc::new(AtomicUsize::new(compilations));
        let left = Arc::clone(&room);
        let machine = Scripted::new(move |asked| {
            let take_room =
                || left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
            let compiles = [Action::Compile, Action::CheckDriver].contains(&asked.action);
            if compiles && !take_room() { trouble } else { valley(3, asked) }
        });
        let mut toy = Toy::new(4);
        toy.has_variants = true;
        let error = machine.tune(&toy.task(&[100])).unwrap_err();
        assert!(error.to_string().contains("even an empty one"), "{error}");
        assert!(!matches!(&error, Error::Failed(failure) if failure.cause.is_mistake()));
        assert!(machine.evidence().faults.is_empty() && machine.evidence().limits.is_empty());
        room.store(usize::MAX, Ordering::Relaxed);
        let report = machine.tune(&toy.task(&[100])).unwrap();
        assert_eq!((winner(&report, 0), report.measurements.rejections().len()), (3, 0));
    }
}
