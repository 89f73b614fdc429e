//! The time goes to configurations that may win.

use super::script::*;
use crate::tuner::{Outcome, Report, Task};
use std::sync::atomic::{AtomicUsize, Ordering};
use tune_core::tuning::Fault;

fn screened(values: i64) -> Toy {
    let mut toy = Toy::new(values).with_reference();
    toy.is_screened = true;
    toy
}

/// Each `X` takes its milliseconds at size 100, and in proportion at the others. The reference takes 5 s.
fn in_proportion(millis: &[u64], asked: Asked) -> Answer {
    Answer::Takes(millis.get(asked.x as usize).unwrap_or(&5000) * MS * asked.size as u64 / 100)
}

fn too_slow(report: &Report) -> Vec<u32> {
    report.measurements.too_slow().iter().map(|config| config.0[0]).collect()
}

#[test]
fn a_hopeless_candidate_is_never_run_at_full_size_and_a_slow_default_only_once() {
    for jobs in [1, 2] {
        let mut machine = Scripted::new(|asked| in_proportion(&[2500, 16_000, 100, 110, 120], asked));
        machine.jobs = jobs;
        let report = machine.tune(&screened(5).task(&[100])).unwrap();
        assert_eq!((winner(&report, 0), too_slow(&report), fault(&report, 1)), (2, vec![1], None));
        assert_eq!([0, 1].map(|x| machine.runs(x, 100)), [1, 0], "{jobs} workers");
        let default = report.finals[0].iter().find(|finalist| finalist.config == config(0)).unwrap();
        assert_eq!((default.time_ns(), default.drawn), (2500 * MS, 1), "it is still timed and probed");
    }
}

#[test]
fn a_clear_loser_runs_once_where_there_is_no_small_case() {
    let machine =
        Scripted::new(|asked| in_proportion(&[10, 11, 12, 13, 3000, 50], Asked { x: asked.x % REFERENCE, ..asked }));
    let report = machine.tune(&Toy::new(6).with_reference().task(&[100])).unwrap();
    assert_eq!([4, 5].map(|x| machine.runs(x, 100)), [1, 1]);
    assert_eq!(report.measurements.time(0, &config(4)), Some(3e9));
}

#[test]
fn a_run_far_past_the_best_is_given_up_but_a_hang_is_still_a_fault() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.size) {
        (Action::Compile | Action::Allocate, ..) => Answer::Takes(0),
        // One is slow at every size, one only at the workload's, and one never ends.
        (_, 4, size) => Answer::Takes(size as u64 * 80 * MS),
        (_, 5, 100) => Answer::Takes(3_600_000 * MS),
        (_, 6, _) => Answer::Hangs,
        (_, _, size) => Answer::Takes(size as u64 * MS / 100),
    });
    let report = machine.tune(&screened(7).task(&[100])).unwrap();
    assert_eq!(too_slow(&report), [4, 5]);
    assert_eq!([4, 5].map(|x| machine.runs(x, 100)), [1, 1]);
    assert_eq!([4, 5, 6].map(|x| fault(&report, x)), [None, None, Some(Fault::Timeout)]);
}

#[test]
fn a_finalist_is_verified_on_a_workload_for_which_it_was_too_slow() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.size) {
        (Action::Verify, 1, 1000) => Answer::Rejects(Fault::Wrong),
        (_, 1, 20) => Answer::Takes(MS),
        (_, 1, 100) => Answer::Takes(900 * MS),
        _ => in_proportion(&[30, 30], asked),
    });
    let report = machine.tune(&screened(2).task(&[20, 1000])).unwrap();
    assert_eq!((winner(&report, 0), fault(&report, 1)), (0, Some(Fault::Wrong)));
}

#[test]
fn what_was_too_slow_beside_a_wrong_leader_gets_its_turn() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.size) {
        (Action::Verify, 1, PROBE) => Answer::Rejects(Fault::Wrong),
        _ => in_proportion(&[4000, 100, 900, 500, 3000], asked),
    });
    let report = machine.tune(&screened(5).task(&[100])).unwrap();
    assert_eq!((winner(&report, 0), too_slow(&report)), (3, vec![2, 4]));
}

#[test]
fn a_fault_at_the_small_size_is_recorded() {
    let machine = Scripted::new(|asked| match (asked.action, asked.x, asked.size) {
        (Action::Verify, 1, 10) => Answer::Rejects(Fault::OutOfBounds),
        _ => in_proportion(&[100, 9000], asked),
    });
    let report = machine.tune(&screened(2).task(&[100])).unwrap();
    assert_eq!(report.measurements.rejection(0, &config(1)).unwrap().detail, "with 10, as scripted");
}

#[test]
fn too_slow_is_resumed_unless_the_time_is_now_wanted() {
    let (toy, machine) = (screened(2), Scripted::new(|asked| in_proportion(&[100, 9000], asked)));
    machine.tune(&toy.task(&[100])).unwrap();
    let again = machine.tune(&toy.task(&[100])).unwrap();
    assert_eq!((again.measured, &again.measurements.outcomes(0)[&config(1)]), (0, &Outcome::TooSlowNs(9000 * MS)));
    let with_it_timed = machine.tune(&Task { always_timed: vec![config(1)], ..toy.task(&[100]) }).unwrap();
    assert_eq!(with_it_timed.measurements.time(0, &config(1)), Some(9e9));
}

#[test]
fn a_slow_reference_runs_once_unless_its_file_is_damaged_or_the_search_is_fresh() {
    let (toy, machine) = (screened(2), Scripted::new(|asked| in_proportion(&[100, 90], asked)));
    let runs_after = |task: Task| machine.tune(&task).map(|_| machine.runs(REFERENCE, 100)).unwrap();
    assert_eq!([runs_after(toy.task(&[100])), runs_after(screened(3).task(&[100]))], [1, 1]);
    assert_eq!(runs_after(Task { is_fresh: true, ..toy.task(&[100]) }), 2);
    let file = std::fs::read_dir(machine.home().join("outputs")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&file).unwrap();
    *bytes.iter_mut().nth_back(40).unwrap() ^= 1;
    std::fs::write(file, bytes).unwrap();
    assert_eq!([runs_after(toy.task(&[100])), runs_after(toy.task(&[100]))], [3, 3]);
}

#[test]
fn the_best_wins_though_the_machine_was_slow_while_the_search_timed_it() {
    let timings = AtomicUsize::new(0);
    let machine = Scripted::new(move |asked| match (asked.action, asked.x) {
        (Action::Time, 30) if timings.fetch_add(1, Ordering::Relaxed) < 2 => Answer::Takes(25 * MS),
        (_, 30) => Answer::Takes(9 * MS),
        (_, x) => Answer::Takes(10 * MS + u64::from(x) * 2 * MS),
    });
    assert_eq!(winner(&machine.tune(&Toy::new(48).task(&[100])).unwrap(), 0), 30);
}

#[test]
fn auto_spends_less_on_losers_where_running_dominates() {
    use crate::search::Search;
    use crate::space::{Dimension, Space};
    let sides = || Dimension::numbers("SIDE", (1..=24).map(f64::from).collect());
    let space = Space::builder().dimension(sides()).dimension(sides()).dimension(sides()).build().unwrap();
    let space = std::sync::Arc::new(space);
    let time = |at: &[u32]| at.iter().map(|side| 1.0 + (f64::from(*side) - 9.0).powi(2) / 20.0).product::<f64>();
    let spent = |overhead: f64, seed| {
        let mut search = Search::new(space.clone(), &Default::default(), seed, None);
        search.weigh_costs(overhead);
        let mut measure = |_| {
            let point = search.ask().unwrap();
            search.tell(&point, Some(time(point.indices())));
            time(point.indices())
        };
        (0..40).map(&mut measure).skip(8).sum::<f64>()
    };
    let [weighed, free] = [0.01, 1e9].map(|overhead| (0..4).map(|seed| spent(overhead, seed)).sum::<f64>());
    assert!(weighed < 0.7 * free, "{weighed} against {free}");
}
