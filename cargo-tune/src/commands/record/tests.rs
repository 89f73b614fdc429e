//! From a run's files to its calls, with no device.

use super::choose::{choose, joined};
use super::launches::Run;
use super::profile::Profile;
use super::trace::Trace;
use tempfile::TempDir;
use tune_core::recording::{FORMAT, Launch, Line};
use tune_core::tuning::Value::{self, Bool, Float, Int, Large};
use tune_project::program::calls::Call;

/// A package with one function, and a folder for a run's files.
struct Program {
    root: TempDir,
    run: TempDir,
}

impl Program {
    /// The function has these `arguments`, and then `x` with this `len`. `modifier` goes before its `fn`.
    fn new(modifier: &str, arguments: &str, len: &str) -> Self {
        let [root, run] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let function = format!(
            "#[derive(Clone, Copy, Element)] #[repr(C)] struct Step {{ rows: u32, dt: f32 }}
            #[tunable(opencl = \"k.cl\", params(A = [1, 2]))]
            {modifier} fn f(queue: &Queue, {arguments}, #[len({len})] x: &Buffer<f32>) -> Result<()> {{
                unsafe {{ launch!(k(x), global = 1) }}
            }}"
        );
        std::fs::create_dir(root.path().join("src")).unwrap();
        std::fs::write(root.path().join("src/lib.rs"), function).unwrap();
        std::fs::write(root.path().join("k.cl"), "kernel void k(global float *x) {}").unwrap();
        Self { root, run }
    }

    /// Writes a run of these calls, each with its nanoseconds, and reads it.
    fn run(&self, calls: impl IntoIterator<Item = (Vec<Value>, Option<u64>)>, earlier: &[Call]) -> (Vec<Call>, Trace) {
        let root = self.root.path().to_str().unwrap();
        let head = [
            Line::Process { format: FORMAT, program: root },
            Line::Function { name: "f", types: "", root },
            Line::Queue("\"a\""),
        ];
        let launch = |(at, (arguments, time)): (u64, _)| {
            Line::Launch(Launch { function: 0, queue: 0, end: (1 << 40) + (at << 20), time, uncached: 0, arguments })
        };
        let lines = head.into_iter().chain((0..).zip(calls).map(launch)).map(|line| format!("{line}\n"));
        std::fs::write(self.run.path().join("1"), lines.collect::<String>() + "launch 0 0 1").unwrap();
        let (mut profile, mut trace) = (Profile::default(), Trace::default());
        Run::read(self.run.path(), |seen| {
            trace.add(&seen);
            profile.add(seen)
        })
        .unwrap();
        (choose(&profile.finish(), earlier).remove(0).calls, trace)
    }

    /// The workloads of calls that have just these integers before `x`, and take as long as each other.
    fn workloads<const N: usize>(&self, calls: impl IntoIterator<Item = [i64; N]>) -> Vec<String> {
        let call = |sizes: [i64; N]| (sizes.map(Int).into_iter().chain([Bool(true)]).collect(), Some(1000));
        let mut texts = Vec::from_iter(self.run(calls.into_iter().map(call), &[]).0.into_iter().map(|it| it.workload));
        texts.sort();
        texts
    }
}

#[test]
fn a_few_sizes_stay_as_they_are_and_many_become_a_range() {
    let program = Program::new("", "ld: u32, m: u32, n: u32", "m * ld + n");
    assert_eq!(program.workloads([[8, 1, 7], [8, 2, 7], [8, 1, 7]]), ["ld = 8, m = 1, n = 7", "ld = 8, m = 2, n = 7"]);
    let growing = || (5..=90).flat_map(|m| [[8, m, 768], [8, m, 3072]]);
    assert_eq!(program.workloads(growing()), ["ld = 8, m = 5..=90, n = 3072", "ld = 8, m = 5..=90, n = 768"]);
    let mostly_one = growing().filter(|it| it[2] == 768).chain([[8, 1, 768]; 50]);
    assert_eq!(program.workloads(mostly_one), ["ld = 8, m = 1, n = 768", "ld = 8, m = 5..=90, n = 768"]);
}

#[test]
fn a_call_that_was_held_up_does_not_take_its_size_from_the_range() {
    let call = |at: i64| (vec![Int(1 + at / 2), Bool(true)], Some(if at == 1 { 9_000_000 } else { 1000 }));
    let (calls, _) = Program::new("", "n: u32", "n").run((0..40).map(call), &[]);
    assert_eq!(Vec::from_iter(calls.into_iter().map(|call| call.workload)), ["n = 1..=20"]);
}

#[test]
fn sizes_that_follow_from_others_are_no_axes() {
    let program = Program::new("", "ld: u32, m: u32, n: u32", "m * ld + n");
    let range = |sizes: fn(i64) -> [i64; 3]| program.workloads((1..=40).map(sizes)).join("; ");
    assert_eq!(range(|i| [3 * i + 2, i, 100 - i]), "m = 1..=40, ld = 3 * m + 2, n = 100 - m");
    assert_eq!(range(|i| [i * i, i, 9]), "m = 1..=40, n = 9, ld = m * m");
    assert_eq!(range(|i| [16 * i - 1, 7, 16 * i]), "ld = 15..=639, m = 7, n = ld + 1");
    assert_eq!(range(|i| [5, 7, 16 * i]), "ld = 5, m = 7, n = 16..=640, within(n % 16 == 0)");
    assert_eq!(range(|i| [i * (i * 7 % 41), i, i * 7 % 41]), "m = 1..=40, n = 1..=40, ld = m * n");
    assert_eq!(range(|i| [1, i, 1000 / i]), "ld = 1, m = 1..=40, n = 25..=1000, within(m * n <= 1000)");
}

#[test]
fn an_unsafe_function_gets_only_calls_that_were_made() {
    let workloads = Program::new("unsafe", "n: u32", "n").workloads((1..=40).map(|n| [n]));
    assert!(workloads.len() == 16 && workloads.iter().all(|text| !text.contains("..")), "{workloads:?}");
}

#[test]
fn seeds_and_steps_make_no_workloads_and_no_diff() {
    let program = Program::new("", "r#type: u32, seed: u64, floor: f32, step: Step", "r#type * step.rows");
    let run = |seed: u64, earlier: &[Call]| {
        let call = |at: u64| {
            let (dt, floor) =
                (if at.is_multiple_of(4) { 0.0 } else { 0.1f32 * (seed + at) as f32 }, Float(f64::NEG_INFINITY));
            (
                vec![Int(3), Large(u64::MAX - seed - at), floor, Bool(true), Bool(true), Int(64), Float(dt.into())],
                Some(10),
            )
        };
        program.run((0..100).map(call), earlier).0
    };
    let calls = run(0, &[]);
    let text = |seed: u64, dt| {
        format!("r#type = 3, seed = {}, floor = -60000.0, step = Step {{ rows: 64, dt: {dt} }}", u64::MAX - seed)
    };
    let described = Vec::from_iter(calls.iter().map(|call| (call.workload.clone(), call.count, call.percent)));
    assert_eq!(described, [(text(85, "8.5"), 75, 75.0), (text(60, "0.0"), 25, 25.0)]);
    assert_ne!(run(7, &[]), calls);
    assert_eq!(run(7, &calls), calls);
    let lesser = Call { count: 1, percent: 1.0, ..calls[0].clone() };
    assert_eq!(joined(vec![lesser], calls.clone()), calls);
}

#[test]
fn shares_leave_out_a_first_calls_compiling_and_what_does_not_matter() {
    let program = Program::new("", "n: u32", "n");
    let call = |n, time| (vec![Int(n), Bool(true)], time);
    let calls = [
        call(1, Some(900_000)),
        call(1, Some(100)),
        call(2, Some(300)),
        call(2, None),
        call(0, Some(0)),
        call(3, Some(1)),
    ];
    let (calls, trace) = program.run(calls, &[]);
    let shares = Vec::from_iter(calls.iter().map(|call| (call.workload.as_str(), call.percent)));
    assert_eq!(shares, [("n = 2", 74.9), ("n = 1", 25.0)]);

    let trace: serde_json::Value = serde_json::from_str(&trace.text()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert_eq!((events.len(), &events[0]["args"]["name"]), (7, &"queue 1 on \"a\"".into()));
    let third = &events[3];
    assert_eq!((&third["name"], &third["dur"], &third["args"]["call"]), (&"f".into(), &0.3.into(), &"n = 2".into()));
    assert_eq!(third["ts"], (2 * 1024 * 1024 + 900_000 - 300) as f64 / 1e3);
    let (_, overlapping) = program.run([call(1, Some(1 << 30)), call(1, Some(1 << 30))], &[]);
    assert!(overlapping.text().contains("\"ts\":1073741.824"), "{}", overlapping.text());
}

#[test]
fn a_run_that_could_not_be_written_whole_or_is_of_another_version_is_refused() {
    for (name, text, why) in [
        ("1.failed", "", "could not write all its launches"),
        ("1", "process 0 .\n", "another version of tune-runtime"),
        ("1", "launch 0 0 1 1 0\n", "cannot be read"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        assert!(Run::read(folder.path(), |_| {}).err().unwrap().to_string().contains(why), "{why}");
    }
}
