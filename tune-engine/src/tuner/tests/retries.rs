//! Who is blamed when a worker fails.

use super::script::*;
use crate::tuner::{Cause, Error, Warning};
use tune_core::tuning::Fault;

#[test]
fn one_crash_is_forgiven_and_two_are_not() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.repeat) {
        (Action::Verify, 2, 0) if asked.size == 100 => Answer::Dies,
        (Action::Verify, 3, _) => Answer::Dies,
        _ => valley(2, asked),
    });
    let report = machine.tune(&Toy::new(5).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), fault(&report, 2), fault(&report, 3)), (2, None, Some(Fault::Crash)));
    assert_eq!(machine.asked(Action::Verify).iter().filter(|x| **x == 3).count(), 2);
    assert_eq!(machine.workers_started(), 4, "one at first, and one after each death");
}

#[test]
fn a_stray_write_costs_the_worker_and_wrong_output_does_not() {
    for (planted, workers) in [(Fault::Wrong, 1), (Fault::ChangedInput, 1), (Fault::OutOfBounds, 2)] {
        let machine = Scripted::new(move |asked| match (asked.action, asked.x) {
            (Action::Verify, 1) => Answer::Rejects(planted),
            _ => valley(1, asked),
        });
        let report = machine.tune(&Toy::new(4).task(&[100])).unwrap();
        assert_eq!((fault(&report, 1), machine.workers_started()), (Some(planted), workers));
        assert!(!machine.asked(Action::Time).contains(&1), "what is wrong is never timed");
    }
}

#[test]
fn a_hang_is_cut_off_at_ten_times_the_reference_and_ten_seconds() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x) {
        (Action::Verify, 1) => Answer::Hangs,
        _ => Answer::Takes(500 * MS),
    });
    let report = machine.tune(&Toy::new(3).task(&[100])).unwrap();
    let rejection = report.measurements.rejection(0, &config(1)).unwrap();
    assert_eq!(rejection.fault, Fault::Timeout);
    assert!(rejection.detail.contains("after 25s"), "the reference took 1.5 s: {rejection}");
    assert!(report.measurements.time(0, &config(2)).is_some(), "the search goes on");
}

#[test]
fn a_worker_that_dies_before_any_kernel_is_no_fault_of_the_problem() {
    let Err(Error::NoWorkload(failures)) = Scripted::new(|_| Answer::Dies).tune(&Toy::new(3).task(&[100])) else {
        panic!("the machine should be blamed");
    };
    assert!(matches!(*failures[0].cause, Cause::Worker(_)), "{failures:?}");
}

#[test]
fn a_workload_that_does_not_fit_is_left_out_with_a_warning() {
    let machine = Scripted::new(|asked| if asked.size == 900 { Answer::Unable } else { valley(1, asked) });
    let report = machine.tune(&Toy::new(3).task(&[900, 100])).unwrap();
    assert_eq!((&report.workloads[..], winner(&report, 0)), (&[1][..], 1));
    let warnings = machine.warnings.lock().unwrap();
    assert!(
        matches!(&warnings[..], [Warning::WorkloadLeftOut(failure)] if failure.workload == Some(0)),
        "{warnings:?}"
    );
}

#[test]
fn a_default_that_does_not_compile_has_a_stand_in_and_one_that_crashes_has_none() {
    let with_default = |answer: Answer, action| {
        let script = move |asked: Asked| if (asked.action, asked.x) == (action, 0) { answer } else { valley(2, asked) };
        Scripted::new(script).tune(&Toy::new(3).task(&[100]))
    };
    assert_eq!(winner(&with_default(Answer::Rejects(Fault::Compile), Action::Compile).unwrap(), 0), 2);
    let Err(Error::Failed(failure)) = with_default(Answer::Dies, Action::Run) else { panic!("it should fail") };
    assert!(matches!(*failure.cause, Cause::ReferenceRejected { .. }) && failure.cause.is_mistake(), "{failure:?}");
}

#[test]
fn a_worker_is_replaced_after_200_compilations() {
    let machine = Scripted::new(|asked| valley(0, asked));
    machine.tune(&Toy::new(250).task(&[100])).unwrap();
    assert_eq!(machine.workers_started(), 2);
}
