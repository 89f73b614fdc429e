//! Verifying above the workload's size, and verifying the reference itself.

use super::script::*;
use crate::tuner::{Cause, Error, Report, Warning};
use tune_core::tuning::{Fault, Value};

fn probed_sizes(report: &Report) -> Vec<Value> {
    assert_eq!(report.finals[0][0].drawn, 1);
    report.finals[0][0].probes.iter().map(|probe| probe.arguments[0]).collect()
}

#[test]
fn the_fastest_loses_if_it_is_wrong_only_above_the_workload() {
    let machine = Scripted::new(|asked| match asked {
        Asked { action: Action::Verify, x: 4, size: 101.., .. } => Answer::Differs { is_reordered: false },
        _ => valley(4, asked),
    });
    let report = machine.tune(&Toy::new(5).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), fault(&report, 4)), (3, Some(Fault::Wrong)));
}

#[test]
fn larger_sizes_are_tried_as_far_as_they_are_affordable() {
    for (nanos, expected) in [(100, &[1000, 1_000_000][..]), (100 * MS, &[300]), (400 * MS, &[])] {
        let machine = Scripted::new(move |asked| Answer::Takes(nanos * asked.size as u64 / 100));
        let report = machine.tune(&Toy::new(1).task(&[100])).unwrap();
        assert_eq!(
            probed_sizes(&report),
            expected.iter().map(|size| Value::Int(*size)).collect::<Vec<_>>(),
            "{nanos} ns"
        );
    }
}

#[test]
fn a_limit_of_the_whole_kernel_above_the_workload_is_a_warning() {
    let default_crashes = Scripted::new(|asked| match asked {
        Asked { action: Action::Run, size: 101.., .. } => Answer::Dies,
        _ => valley(1, asked),
    });
    let report = default_crashes.tune(&Toy::new(3).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), probed_sizes(&report)), (1, vec![Value::Int(100)]));
    assert!(matches!(default_crashes.warnings.lock().unwrap()[..], [Warning::Limit { .. }]));

    let reference_crashes = Scripted::new(|asked| match asked {
        Asked { x: REFERENCE, size: 101.., .. } => Answer::Dies,
        _ => valley(1, Asked { x: asked.x % REFERENCE, ..asked }),
    });
    let report = reference_crashes.tune(&Toy::new(3).with_reference().task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), probed_sizes(&report)), (1, vec![]));
    assert!(matches!(reference_crashes.warnings.lock().unwrap()[..], [Warning::ReferenceFailsProbe(_)]));
    assert!(reference_crashes.evidence().faults.is_empty() && reference_crashes.evidence().limits.is_empty());

    let all_wrong = Scripted::new(|asked| match asked {
        Asked { x: REFERENCE, .. } => Answer::Takes(MS),
        Asked { action: Action::Verify, size: 101.., .. } => Answer::Differs { is_reordered: false },
        _ => valley(1, asked),
    });
    let report = all_wrong.tune(&Toy::new(3).with_reference().task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), probed_sizes(&report)), (1, vec![Value::Int(100)]));
    assert!(matches!(all_wrong.warnings.lock().unwrap()[..], [Warning::Limit { .. }]));
}

#[test]
fn a_reference_that_disagrees_with_itself_stops_the_run_even_if_it_agrees_at_first() {
    for agreements in [0, 1, 4] {
        let machine = Scripted::new(move |asked| match asked {
            Asked { action: Action::Verify, x: REFERENCE, repeat, .. } if repeat < agreements => Answer::Takes(MS),
            Asked { action: Action::Verify, x: 1 | REFERENCE, .. } => Answer::Differs { is_reordered: true },
            _ => Answer::Takes(MS),
        });
        let Err(Error::Failed(failure)) = machine.tune(&Toy::new(2).with_reference().task(&[100])) else {
            panic!("it should fail after {agreements} agreements");
        };
        assert!(matches!(*failure.cause, Cause::ReferenceUnstable { .. }) && failure.cause.is_mistake());
    }
}

#[test]
fn a_slow_reference_runs_twice_only_at_small_sizes() {
    let machine = Scripted::new(|asked| match asked {
        Asked { x: REFERENCE, action: Action::Verify, size: 100, .. } => panic!("it is run again"),
        Asked { x: REFERENCE, size, .. } => Answer::Takes(size as u64 * 50 * MS),
        _ => Answer::Takes(MS),
    });
    machine.tune(&Toy::new(2).with_reference().task(&[100])).unwrap();
    assert!(machine.asked(Action::Verify).contains(&REFERENCE));
}
