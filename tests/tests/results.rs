//! No fault is forgotten and no result lost, whatever the commands. `tune-project` tries random sequences of them.

use std::process::Stdio;
use tune_tests::samples::{WAIT, npy};
use tune_tests::{Outcome, Project, Run, processes};

/// `BAD` names the mode that a driver's bug makes wrong. The higher modes are slower.
const KERNEL: &str = "#include \"wait.h\"
#ifndef BAD
#define BAD -1
#endif
__kernel void twice(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    WAIT(MODE == 3 ? 16 : MODE == 2 ? 2 : 0)
    if (i < n) y[i] = (MODE == BAD ? 3 : 2) * x[i];
}
__kernel void plain(uint n, __global const float *x, __global float *y) {
    if (get_global_id(0) < n) y[get_global_id(0)] = 2 * x[get_global_id(0)];
}";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(opencl = "k.cl", params(MODE = [1, 2, 3]), default(MODE = 3), workload(n = 1024), reference = plain)]
fn twice(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types and stays below n.
    unsafe { launch!(twice(n, x, y), global = n, local = 16) }
}

#[tunable(opencl = "k.cl", define(MODE = 0))]
fn plain(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types and stays below n.
    unsafe { launch!(plain(n, x, y), global = n, local = 16) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    for n in [1024, 65536, 65537] {
        let (x, mut y) = (queue.upload(&vec![1.0; n as usize])?, queue.zeros(n as usize)?);
        match twice(&queue, n, &x, &mut y) {
            Ok(()) => println!("{n}: MODE={}", twice_tuning::explain(&queue, n)?.params.mode),
            Err(error) => {
                println!("{n}: {error}");
                continue;
            }
        }
        assert!(queue.download(&y)?.iter().all(|y| *y == 2.0), "a wrong result was `Ok`");
    }
    Ok(())
}
"#;

const FLAGS: &str = "POCL_EXTRA_BUILD_FLAGS";

fn project(name: &str) -> Project {
    let project = Project::new(name);
    project.write("k.cl", KERNEL).write("wait.h", WAIT).write("src/main.rs", MAIN);
    project
}

fn cache(project: &Project) -> String {
    project.read(&project.cache_files("twice")[0])
}

/// That of `twice`. The modes of `plain` are equally fast, so its winner is left to chance.
fn winner(project: &Project) -> i64 {
    let winners = project.winners();
    winners.iter().find(|winner| winner["function"] == "twice").unwrap()["params"]["MODE"].as_i64().unwrap()
}

/// Makes all that is known so far that of an earlier version of the driver.
fn update_the_driver(project: &Project) {
    project.write(&project.cache_files("twice")[0], cache(project).replace("driver = \"", "driver = \"before "));
    project.tune("clean").ok();
}

#[test]
fn a_drivers_bug_that_moves_is_followed_by_builds_verify_and_tuning() {
    let project = project("moving-bug");
    project.tune("").env(FLAGS, "-DBAD=2").ok();
    update_the_driver(&project);
    let old = cache(&project);
    assert!(winner(&project) == 1 && old.contains("\"MODE=2\", fault = \"wrong\", call = \"n=1024\""), "{old}");

    let run = || project.cargo("run").env(FLAGS, "-DBAD=1").ok();
    run().says("MODE=1 is wrong on this version of the driver").says("1024: MODE=3");
    project.write("build.rs", project.read("build.rs") + "\n");
    run().lacks("is wrong on").says("1024: MODE=3");
    assert_eq!(cache(&project), old);
    project.cargo("run").env(FLAGS, "-DBAD=1").env("TUNE_MODE", "locked").ok().says("1024: MODE=3");
    project.tune("check").fails().says("unrecorded: a build found `twice` wrong");
    assert_eq!(winner(&project), 3);

    project.tune("clean").ok();
    project.tune("verify").env(FLAGS, "-DBAD=1").fails().says("WRONG").says("Recorded");
    project.tune("show").ok().says("does not launch its winner");
    assert_eq!(winner(&project), 3);

    project.tune("").env(FLAGS, "-DBAD=1").ok();
    let new = cache(&project);
    assert!(winner(&project) == 2 && new.contains("cleared = \"by-driver\""), "{new}");
    project.write("old/opencl-old.toml", old).tune("merge old").ok();
    project.tune("").env(FLAGS, "-DBAD=1").ok().says("Unchanged");
    assert_eq!(cache(&project), new);
}

#[test]
fn a_fault_outlives_edits_short_searches_merges_and_prunes_but_not_its_kernel() {
    let project = project("lasting-fault");
    let is_banned =
        || winner(&project) != 1 && cache(&project).contains("\"MODE=1\", fault = \"wrong\", call = \"n=1024\" }");
    project.tune("").env(FLAGS, "-DBAD=1").ok();
    project.write("first/opencl-first.toml", cache(&project));

    // The bug does not show any more, which is no proof that it is gone.
    project.edit("src/main.rs", "n = 1024)", "n = 512)").tune("prune").ok().says("1 entry from");
    project.tune("clean").ok();
    project.tune("").ok();
    assert!(is_banned());

    project.edit("src/main.rs", "n = 512)", "n = 1024)");
    std::fs::remove_dir_all(project.root().join("tuning")).unwrap();
    for command in ["--evals 1", "--evals 1 --fresh", "merge first"] {
        project.tune(command).ok();
    }
    assert!(is_banned() && winner(&project) == 2, "the longer search stands");

    project.tune("--fresh").ok();
    project.tune("merge first").ok();
    assert_eq!(winner(&project), 1);
    project.edit("k.cl", "? 16", "? 17").tune("").ok();
    assert!(!cache(&project).contains("[[faults]]"));
}

#[test]
fn a_pass_under_other_terms_says_nothing_of_those_that_showed_the_fault() {
    let project = project("undone-change");
    let is_banned = || !project.tune("export --format c").ok().stdout.contains("#define MODE 1");
    project.tune("").env(FLAGS, "-DBAD=1").ok();
    let (faulty, file) = (cache(&project), &project.cache_files("twice")[0]);
    project.edit("src/main.rs", "workload(", "tolerance(rel = 0.9), workload(").tune("").env(FLAGS, "-DBAD=1").ok();
    assert!(!is_banned());
    project.write("lenient/opencl-lenient.toml", cache(&project)).edit("src/main.rs", "tolerance(rel = 0.9), ", "");
    project.write(file, &faulty).tune("merge lenient").fails().says("stale");
    assert!(is_banned());

    // A machine with another driver finds it right.
    project.write(file, &faulty);
    update_the_driver(&project);
    project.tune("").ok();
    assert!(!is_banned());
    project.write(file, cache(&project).replace("driver = \"before ", "driver = \""));
    project.cargo("run").env(FLAGS, "-DBAD=1").ok().says("1024: MODE=2");
}

#[test]
fn a_cleared_fault_comes_back_by_a_shard_that_sees_it_and_not_by_an_old_journal() {
    let project = project("cleared-fault");
    project.tune("").env(FLAGS, "-DBAD=1").ok();
    project.tune("--fresh").env("TUNE_HOME", project.root().join("other-home")).ok();
    let cleared = cache(&project);
    project.tune("").ok();
    assert!(cache(&project) == cleared && winner(&project) == 1);

    project.tune("clean").ok();
    for command in ["--shard 1/2", "--shard 2/2", "clean", "merge ."] {
        project.tune(command).env(FLAGS, "-DBAD=1").ok();
    }
    assert_eq!(winner(&project), 2);
}

#[test]
fn a_limit_is_lifted_by_a_finalist_without_it_and_not_hidden_by_a_slow_one() {
    let project = project("whose-limit");
    project.edit("k.cl", "get_global_id(0);", "MODE == 3 ? (ushort)get_global_id(0) : get_global_id(0);");
    project.tune("--evals 1").ok().says("require(n");
    project.tune("").ok();
    project.tune("show").ok().lacks("refuses large calls");

    // The second is too slow to be tried at a large size for its own sake.
    let slow = "ushort i = get_global_id(0); for (volatile int spin = 0; spin < (MODE == 2) * 20000; spin++) {}";
    project.write("k.cl", KERNEL.replace("size_t i = get_global_id(0);", slow));
    project.edit("src/main.rs", "[1, 2, 3]), default(MODE = 3)", "[1, 2])").tune("").ok();
    project.tune("show").ok().says("refuses large calls: from n = 65537 on");
}

#[test]
fn a_call_past_the_size_at_which_all_fail_is_an_error_that_names_it() {
    let project = project("size-limit");
    project.edit("k.cl", "size_t i", "ushort i").tune("").ok().says("require(n");
    let tuned = cache(&project);
    project.tune("").ok();
    assert_eq!(cache(&project), tuned);
    project.tune("show").ok().says("refuses large calls: from n = 65537 on");
    let run = project.cargo("run").env("TUNE_MODE", "locked").ok();
    run.says("65536: MODE=")
        .says("65537: `twice` cannot run")
        .says("from n = 65537 on, every configuration gave wrong");

    project.edit("src/main.rs", "workload(", "workload(n = 64), workload(");
    project
        .cargo("build")
        .env("TUNE_MODE", "locked")
        .fails()
        .says("is not tuned for workload(n = 64), and the mode is");
}

#[test]
fn an_interrupted_search_keeps_the_winner_that_it_did_not_come_to() {
    let project = project("interrupted-afresh");
    project.edit("src/main.rs", "[1, 2, 3])", "[1, 2, 3], SPARE = 1..=4000), hide(SPARE)").tune("--evals 12").ok();
    for (edit, command) in [("", "--fresh -j 1"), ("uint unused;", "-j 1")] {
        project.write("k.cl", KERNEL.replace("size_t i", &format!("{edit} size_t i"))).tune("clean").ok();
        let mut tuner = project.tune(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The default is measured first.
        while project.journal().is_empty() && tuner.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        processes::signal("INT", tuner.id());
        assert_eq!(Outcome::from(tuner.wait_with_output().unwrap()).code, Some(130));
        assert_eq!(winner(&project), 1);
    }
}

#[test]
fn the_time_that_one_function_does_not_need_goes_to_one_that_does() {
    let project = project("shared-time");
    project.edit("src/main.rs", "[1, 2, 3])", "[1, 2, 3], SPARE = 1..=4000), name = \"first\"");
    project.edit("src/main.rs", "define(MODE = 0)", "define(MODE = 0), workload(n = 64)");
    let tuned = project.tune("--seconds 20").ok();
    assert!(tuned.stderr.matches("Tuning first").count() > 1, "{}", tuned.stderr);
    assert_eq!(tuned.stderr.matches("Tuning plain").count(), 1);
}

#[test]
fn shards_stay_until_every_final_is_in_the_cache() {
    let project = project("kept-shards");
    project.write(
        "src/host.rs",
        "pub fn twice(_: u32, x: &[f32], y: &mut [f32]) { for i in 0..y.len() { y[i] = 2.0 * x[i] } }",
    );
    project.edit("src/main.rs", "reference = plain", "reference = host(\"src/host.rs\", twice)");
    project.edit("src/main.rs", "define(MODE = 0)", "params(MODE = [0, 1]), workload(n = 64)");
    for shard in ["1/2", "2/2"] {
        project.tune(&format!("--shard {shard}")).ok();
    }
    let shards = || project.command("find").args(["tuning", "-name", "*.shard.json"]).ok().stdout.lines().count();
    project.tune("clean").ok();
    project.tune("merge .").env("RUSTC", "no-such-compiler").fails().says("needs a Rust toolchain");
    assert_eq!(shards(), 4);
    project.tune("").env("RUSTC", "no-such-compiler").fails().says("1 function could not be tuned");
    project.tune("merge .").ok();
    assert_eq!((shards(), winner(&project)), (0, 1));
}

#[test]
fn what_a_device_cannot_run_is_passed_over_by_every_command() {
    let project = project("unsupported");
    let halves = r#"
#[tunable(opencl = source("__kernel void k(__global T *y) { y[0] *= (T)G; }"), types(T = [f16]), params(G = [2]), workload(n = 1))]
fn halves<T>(queue: &Queue, n: u32, #[len(n)] y: &mut Buffer<T>) -> Result<()> { unsafe { launch!(k(y), global = 1) } }"#;
    project.write("src/main.rs", MAIN.to_owned() + halves).tune("").ok().says("cannot compute with `f16`");
    project.tune("verify").ok().says("`halves<f16>` (G=2) is not checked");
    project.tune("check --device cpu").ok();
    project.tune("bench").ok();
    project.edit("src/main.rs", "*= (T)G", "+= (T)G").tune("check --device cpu").fails().says("missing: `halves<f16>`");
}

#[test]
fn workloads_that_differ_only_in_their_data_share_the_least_bad() {
    let project = Project::new("two-distributions");
    // Each of the first two is the best on one file by a little, and far the worst on the other.
    let kernel = "__kernel void k(uint n, __global const uchar *kind, __global uchar *y) {
        WAIT(FOR == 2 ? 1 : FOR == kind[0] ? 0 : 200)
        for (uint i = 0; i < n; i++) y[i] = kind[i] + 1;
    }";
    let function = r#"#[tunable(opencl = "k.cl", params(FOR = 0..=2), workload(n = 1, kind = "0.npy"), workload(n = 1, kind = "1.npy"))]
        fn f(queue: &Queue, n: u32, #[len(n)] kind: &Buffer<u8>, #[len(n)] #[out] y: &mut Buffer<u8>) -> Result<()> {
            unsafe { launch!(k(n, kind, y), global = 1) }
        }"#;
    for kind in [0, 1] {
        project.write(format!("{kind}.npy"), npy("|u1", &[[kind]]));
    }
    project.write("k.cl", [WAIT, kernel].concat()).write("src/main.rs", function).tune("").ok();
    assert_eq!(Vec::from_iter(project.winners().iter().map(|winner| winner["params"]["FOR"].clone())), [2, 2]);
    project.tune("bench").ok().says("FOR=2").lacks("FOR=0").lacks("FOR=1");
}
