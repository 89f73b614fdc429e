//! Who gets into a final, and who wins it.

use super::script::*;
use crate::tuner::{Cause, Error, Warning};
use tune_core::tuning::Fault;

#[test]
fn the_fastest_loses_if_it_is_wrong_at_a_probe() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.size) {
        (Action::Verify, 9, PROBE) => Answer::Rejects(Fault::Wrong),
        _ => valley(9, asked),
    });
    let report = machine.tune(&Toy::new(10).task(&[100])).unwrap();
    let rejection = report.measurements.rejection(0, &config(9)).unwrap();
    assert_eq!((winner(&report, 0), rejection.is_at_probe, &*rejection.detail), (8, true, "with 3, as scripted"));
}

#[test]
fn a_limit_at_a_probe_is_no_fault() {
    let machine = Scripted::new(|asked| match (asked.action, asked.size) {
        (Action::Verify, PROBE) => Answer::Rejects(Fault::Limit),
        _ => valley(3, asked),
    });
    assert_eq!(winner(&machine.tune(&Toy::new(5).task(&[100])).unwrap(), 0), 3);
}

#[test]
fn a_winner_that_fails_in_a_later_final_loses_the_earlier_one_too() {
    let machine = Scripted::new(|asked| match asked {
        Asked { action: Action::Verify, x: 4, size: 200, repeat: 1.. } => Answer::Rejects(Fault::Wrong),
        _ => valley(4, asked),
    });
    let report = machine.tune(&Toy::new(5).task(&[100, 200])).unwrap();
    assert_eq!([0, 1].map(|workload| winner(&report, workload)), [3, 3]);
}

#[test]
fn a_final_goes_on_without_a_configuration_that_kills_the_worker_in_it() {
    let machine = Scripted::new(|asked| match asked {
        Asked { action: Action::Time, x: 4, repeat: 4.., .. } => Answer::Dies,
        _ => valley(4, asked),
    });
    let report = machine.tune(&Toy::new(5).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), fault(&report, 4)), (3, Some(Fault::Crash)));
}

#[test]
fn the_incumbent_keeps_a_near_tie_and_the_always_verified_and_the_default_are_finalists() {
    for (challenger_ns, expected) in [(99 * MS / 10, 7), (9 * MS, 20)] {
        let machine = Scripted::new(move |asked| match asked.x {
            20 => Answer::Takes(challenger_ns),
            7 => Answer::Takes(10 * MS),
            x => Answer::Takes(u64::from(100 - x) * MS),
        });
        let toy = Toy::new(30);
        let mut task = toy.task(&[100]);
        (task.workloads[0].incumbent, task.workloads[0].always_verified) = (Some(config(7)), Some(config(1)));
        let report = machine.tune(&task).unwrap();
        let mut finalists: Vec<u32> = report.finals[0].iter().map(|finalist| finalist.config.0[0]).collect();
        finalists.sort_unstable();
        assert_eq!((winner(&report, 0), finalists), (expected, vec![0, 1, 7, 20, 28, 29]));
    }
}

#[test]
fn a_wrong_default_is_a_warning_and_nothing_right_is_an_error() {
    let wrong_up_to = |last: u32| {
        Scripted::new(move |asked| match asked.action {
            Action::Verify if asked.x <= last => Answer::Rejects(Fault::Wrong),
            _ => valley(0, asked),
        })
    };
    let (toy, machine) = (Toy::new(3).with_reference(), wrong_up_to(0));
    assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 1);
    assert!(matches!(&machine.warnings.lock().unwrap()[..], [Warning::DefaultRejected(one)] if one.config == "X=0"));
    let Err(Error::Failed(failure)) = wrong_up_to(2).tune(&toy.task(&[100])) else { panic!("it should fail") };
    assert!(
        matches!(&*failure.cause, Cause::NothingPassed { counts, is_default: true, .. } if counts[&Fault::Wrong] == 3)
    );
}
