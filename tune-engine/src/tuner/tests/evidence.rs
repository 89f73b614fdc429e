//! What a task makes of known faults and limits, and what it says of new ones.

use super::script::*;
use crate::problem::Case;
use crate::tuner::{Cause, Error, KnownFault, KnownLimit, Limit, Part, SeenFault, Task, Verdict};
use tune_core::tuning::{Fault, SearchOptions, Value};

fn probe(size: i64) -> Case {
    Case::probe(vec![Value::Int(size)])
}

fn known(x: u32, sizes: &[i64], is_due: bool) -> KnownFault {
    KnownFault { config: config(x), fault: Fault::Wrong, calls: sizes.iter().copied().map(probe).collect(), is_due }
}

fn size(seen: &SeenFault) -> i64 {
    seen.call.as_ref().unwrap().arguments[0].as_float() as i64
}

/// Each faulty `X`, and the size that showed it.
fn faults(machine: &Scripted) -> Vec<(u32, i64)> {
    machine.evidence().faults.iter().map(|(config, seen)| (config.0[0], size(seen))).collect()
}

fn cleared(machine: &Scripted) -> Vec<u32> {
    machine.evidence().cleared.iter().map(|config| config.0[0]).collect()
}

fn limits(machine: &Scripted) -> Vec<i64> {
    machine.evidence().limits.iter().map(|(limit, _)| limit.call.integer(0).unwrap()).collect()
}

/// A machine on which 3 is the fastest, and a configuration is wrong where `is_wrong` says so of its `X` and size.
fn wrong_where(is_wrong: impl Fn(u32, i64) -> bool + Send + Sync + 'static) -> Scripted {
    Scripted::new(move |asked| match asked.action {
        _ if asked.x == REFERENCE => Answer::Takes(MS),
        Action::Verify if is_wrong(asked.x, asked.size) => Answer::Rejects(Fault::Wrong),
        _ => valley(3, asked),
    })
}

#[test]
fn faults_keep_their_calls_through_a_resume_a_shard_and_an_error() {
    let (toy, machine) = (Toy::new(5), wrong_where(|x, size| [(1, 100), (3, PROBE)].contains(&(x, size))));
    for part in [Part::Whole, Part::Whole, Part::Shard("1/1".parse().unwrap())] {
        machine.tune(&Task { part, ..toy.task(&[100]) }).unwrap();
        assert_eq!(faults(&machine), [(1, 100), (3, PROBE)]);
    }
    assert_eq!(machine.evidence().faults[&config(1)].call.as_ref().unwrap().workload, Some(0));
    let machine = wrong_where(|_, size| size == 100);
    assert!(machine.tune(&Toy::new(2).with_reference().task(&[100])).is_err());
    assert_eq!(faults(&machine), [(0, 100), (1, 100)]);
}

#[test]
fn a_drawn_call_that_every_configuration_fails_is_a_limit_and_nobodys_fault() {
    let (toy, machine) = (Toy::new(5).with_reference(), wrong_where(|_, size| size == PROBE));
    assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 3);
    assert_eq!((limits(&machine), faults(&machine)), (vec![PROBE], vec![]));
    let (limit, _) = machine.evidence().limits.remove(0);
    assert!(limit.refuses(&probe(PROBE), &[]) && !limit.refuses(&probe(100), &[]));

    let task = |is_due| Task { known_limits: vec![KnownLimit { limit: limit.clone(), is_due }], ..toy.task(&[100]) };
    let mended = wrong_where(|_, _| false);
    mended.tune(&task(false)).unwrap();
    assert!(mended.runs(3, PROBE) == 0 && mended.evidence().lifted.is_empty());
    for (machine, is_lifted) in [(&mended, true), (&machine, false)] {
        machine.tune(&task(true)).unwrap();
        assert_eq!(machine.evidence().lifted.contains(&0), is_lifted);
    }

    let one_is_right = wrong_where(|x, size| x != 0 && size == PROBE);
    assert_eq!(winner(&one_is_right.tune(&toy.task(&[100])).unwrap(), 0), 0);
    assert_eq!((limits(&one_is_right), faults(&one_is_right).len()), (vec![], 4));
}

#[test]
fn a_crash_of_the_reference_is_a_fault_only_if_that_is_the_default() {
    for at in [100, PROBE, 1000] {
        let machine = Scripted::new(move |asked| match asked {
            Asked { action: Action::Run, x: 0 | REFERENCE, size, .. } if size == at => Answer::Dies,
            _ => Answer::Takes(MS),
        });
        assert_eq!(machine.tune(&Toy::new(3).task(&[100])).is_ok(), at != 100);
        // In a drawn call the others would be left with nothing to be compared with, so such calls are refused.
        let expected = if at == PROBE { (vec![], vec![at]) } else { (vec![(0, at)], vec![]) };
        assert_eq!((faults(&machine), limits(&machine)), expected);
        _ = machine.tune(&Task { is_fresh: true, ..Toy::new(3).with_reference().task(&[100]) });
        assert_eq!(faults(&machine), []);
    }
}

#[test]
fn a_known_fault_is_never_compiled_and_costs_nothing() {
    let (toy, machine) = (Toy::new(9), wrong_where(|_, _| false));
    let search = SearchOptions { evals: Some(3), strategy: Some("full".into()), ..SearchOptions::default() };
    let task = Task { search, known_faults: vec![known(0, &[], false), known(3, &[], false)], ..toy.task(&[100]) };
    let report = machine.tune(&task).unwrap();
    assert_eq!((machine.asked(Action::Compile), faults(&machine)), (vec![1, 2, 4], vec![]));
    assert!(report.measurements.rejections()[&config(3)].detail.contains("when it was last tuned"));
    assert!(matches!(machine.verdicts(&task, &[3, 2])[..], [Verdict::Wrong(_), Verdict::Right]));
    assert!(!machine.asked(Action::Compile).contains(&3));

    let toy = Toy::new(1).with_reference();
    let task = Task { known_faults: vec![known(0, &[], false)], ..toy.task(&[100]) };
    let Err(Error::Failed(failure)) = machine.tune(&task) else { panic!("nothing is left") };
    assert!(matches!(*failure.cause, Cause::NothingPassed { known: 1, .. }));
}

#[test]
fn a_due_fault_is_cleared_only_by_passing_its_own_calls() {
    let script = |asked: Asked| match asked {
        Asked { action: Action::Verify, x: 3, size: 77, .. } => Answer::Rejects(Fault::Wrong),
        Asked { action: Action::Run, size: 55, .. } => Answer::Rejects(Fault::Limit),
        _ => valley(3, asked),
    };
    let (toy, machine) = (Toy::new(50), Scripted::new(script));
    let known_faults = vec![known(3, &[77], true), known(4, &[55], true), known(5, &[77], true), known(40, &[9], true)];
    let search = SearchOptions { evals: Some(2), strategy: Some("full".into()), ..SearchOptions::default() };
    let task = Task { search, known_faults, ..toy.task(&[100]) };
    let report = machine.tune(&task).unwrap();
    assert!(report.finals[0].iter().all(|finalist| ![3, 4].contains(&finalist.config.0[0])));
    assert_eq!((report.measured, faults(&machine), cleared(&machine)), (6, vec![(3, 77)], vec![5, 40]));
    let verdicts = machine.verdicts(&task, &[3, 4, 5]);
    assert!(matches!(verdicts[..], [Verdict::Wrong(_), Verdict::Unchecked(_), Verdict::Right]));
    assert_eq!((faults(&machine), cleared(&machine)), (vec![(3, 77)], vec![5]));
}

#[test]
fn the_limit_is_the_first_size_at_which_any_finalist_fails() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let edges = [(); 3].map(|()| rng.i64(101..=1000));
        let (toy, least) = (Toy::new(3).with_reference(), *edges.iter().min().unwrap());
        let machine = wrong_where(move |x, size| size >= edges[x as usize]);
        assert_eq!(winner(&machine.tune(&toy.task(&[100])).unwrap(), 0), 2);
        assert_eq!((limits(&machine), faults(&machine)), (vec![least], vec![]));
        let verdicts = machine.verdicts(&toy.task(&[100]), &[0, 1, 2]);
        assert!(verdicts.iter().all(|verdict| matches!(verdict, Verdict::Wrong(_))));
        assert_eq!((limits(&machine), faults(&machine)), (vec![least], vec![]));
    }
}

#[test]
fn a_finalist_that_is_too_slow_for_the_large_probes_does_not_hide_a_limit() {
    for (edge_of_default, found, faulty) in [(900, vec![900], 0), (i64::MAX, vec![], 2)] {
        let machine = Scripted::new(move |asked| match (asked.x, &asked.action) {
            (0, Action::Verify) if asked.size >= edge_of_default => Answer::Rejects(Fault::Wrong),
            (1 | 2, Action::Verify) if asked.size >= 900 => Answer::Rejects(Fault::Wrong),
            (0, _) => Answer::Takes(500 * MS),
            _ => Answer::Takes(MS),
        });
        let toy = Toy::new(3).with_reference();
        machine.tune(&toy.task(&[100])).unwrap();
        assert_eq!((limits(&machine), faults(&machine).len()), (found.clone(), faulty));
        machine.verdicts(&toy.task(&[100]), &[0, 1, 2]);
        assert_eq!((limits(&machine), faults(&machine).len()), (found, faulty));
    }
}

#[test]
fn a_known_limit_is_kept_to_until_it_is_due() {
    let toy = Toy::new(3).with_reference();
    let task = |is_due| Task {
        known_limits: vec![KnownLimit { limit: Limit::from_sizes_of(probe(500), &[0]), is_due }],
        ..toy.task(&[100])
    };
    let machine = Scripted::new(|asked| if asked.size < 500 { Answer::Takes(MS) } else { panic!("{asked:?}") });
    machine.tune(&task(false)).unwrap();
    assert!(limits(&machine).is_empty() && machine.evidence().lifted.is_empty());
    for (edge, found, is_lifted) in [(500, vec![500], false), (700, vec![700], true), (i64::MAX, vec![], true)] {
        let machine = wrong_where(move |_, size| size >= edge);
        machine.tune(&task(true)).unwrap();
        assert_eq!((limits(&machine), machine.evidence().lifted.contains(&0)), (found, is_lifted));
    }
}

#[test]
fn workloads_with_one_call_both_time_the_configuration_that_is_least_bad_on_both() {
    let machine = Scripted::new(|asked| {
        let from_best = if asked.size == 100 { asked.x } else { 30 - asked.x };
        Answer::Takes(u64::from(10 + 2 * from_best) * MS)
    });
    let toy = Toy::new(31);
    let mut task = toy.task(&[100, 101]);
    task.workloads[1].same_call_as = Some(0);
    let report = machine.tune(&task).unwrap();
    assert!(report.finals.iter().all(|finalists| finalists.iter().any(|finalist| finalist.config == config(15))));
}
