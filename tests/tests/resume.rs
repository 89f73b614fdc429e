//! Nothing that was measured is lost or measured again.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};
use tune_tests::{Outcome, Project, Run, processes, samples::scale};

/// A space of `count` configurations that all compile to the same kernel, which the driver then has in its cache.
fn wide(name: &str, count: usize) -> Project {
    let project = scale(name);
    project.edit("src/main.rs", "GROUP = [16, 64]", &format!("GROUP = [64], SPARE = 1..={count}"));
    project
}

fn start(project: &Project) -> Child {
    project.tune("--strategy full -j 2").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn configs(project: &Project) -> Vec<String> {
    project.journal().iter().map(|record| record["config"].as_str().unwrap().to_owned()).collect()
}

/// Whether something comes about. The limit is there only so that a failure ends.
fn within_patience(mut is_so: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() > Duration::from_secs(120) {
            return false;
        }
        sleep(Duration::from_millis(10));
    }
    true
}

/// Waits for something that must come about.
#[track_caller]
fn until(is_so: impl FnMut() -> bool) {
    assert!(within_patience(is_so));
}

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn many_kills_repeat_nothing_and_leave_no_worker() {
    const COUNT: usize = 40;
    let (project, mut rng) = (wide("killed", COUNT), fastrand::Rng::with_seed(3));
    let (mut known, mut midway) = (Vec::new(), 0);
    for _ in 0..16 {
        let mut tuner = start(&project);
        // Half the kills come after a new measurement, so that they fall in the search on a machine of any speed.
        if rng.bool() {
            until(|| project.journal().len() > known.len() || tuner.try_wait().unwrap().is_some());
            sleep(Duration::from_millis(rng.u64(..40)));
        } else {
            sleep(Duration::from_millis(rng.u64(..400)));
        }
        tuner.kill().unwrap();
        tuner.wait().unwrap();
        until(|| processes::workers(&project).is_empty());
        let now = configs(&project);
        assert!(now.starts_with(&known));
        midway += usize::from(now.len() > known.len() && now.len() < COUNT);
        known = now;
    }
    assert!(midway >= 3, "only {midway} kills fell in the search");
    project.tune("--strategy full").ok().says(&format!("Measured {} new", COUNT - known.len()));
    let all = configs(&project);
    assert_eq!((all.len(), all.iter().collect::<BTreeSet<_>>().len()), (COUNT, COUNT));
    project.tune("check").ok();
}

#[test]
fn a_worker_inside_a_hanging_kernel_dies_with_its_parent() {
    let project = scale("orphan");
    project.edit(
        "kernels/scale.cl",
        "if (i < n)",
        "while (GROUP == 64 && *(volatile __global float *)x < 2) {}\nif (i < n)",
    );
    project.edit("src/main.rs", "workload(", "default(GROUP = 16), workload(");
    // With this limit the tuner does not end the hang itself.
    let settings = [("TUNE_TIMEOUT", "600"), ("POCL_WORK_GROUP_SPECIALIZATION", "1")];
    let mut tuner = project.tune("--strategy full -j 1 -q").envs(settings).spawn().unwrap();
    let mut while_tuning = |is_so: &mut dyn FnMut() -> bool| {
        until(|| {
            assert!(tuner.try_wait().unwrap().is_none(), "the tuner ended, so nothing hung");
            is_so()
        })
    };

    // With specialisation, PoCL loads a library for each kernel and group size when it launches them.
    let hanging = || processes::workers(&project).into_iter().find(|id| processes::has_loaded(*id, "/scale/64-1-1"));
    while_tuning(&mut || hanging().is_some());
    let worker = hanging().unwrap();
    // A right launch takes microseconds.
    let launched = processes::cpu_time(worker);
    while_tuning(&mut || processes::cpu_time(worker) > launched + Duration::from_millis(500));
    assert_eq!(configs(&project), ["GROUP=16"], "the second launch has not ended");

    tuner.kill().unwrap();
    tuner.wait().unwrap();
    let has_died = within_patience(|| processes::workers(&project).is_empty());
    if !has_died {
        processes::signal("KILL", worker);
    }
    assert!(has_died, "the worker outlived its parent");
}

#[test]
fn ctrl_c_keeps_the_best_so_far() {
    let project = wide("interrupted", 4000);
    let tuner = start(&project);
    until(|| project.journal().len() >= 3);
    processes::signal("INT", tuner.id());
    let outcome = Outcome::from(tuner.wait_with_output().unwrap());
    assert_eq!(outcome.says("the best so far is kept").code, Some(130));
    assert!(project.journal().len() < 4000);
    project.tune("check").ok();
}

#[test]
fn widening_a_range_measures_only_what_is_new() {
    let project = wide("widened", 3);
    project.tune("").ok().says("Measured 3 new");
    let file = &project.cache_files("scale")[0];
    let text = project.read(file);
    project.tune("").ok().says("Measured 0 new");
    assert_eq!(project.read(file), text);

    project.edit("src/main.rs", "1..=3", "0..=4").tune("").ok().says("Measured 2 new");
    let journal = std::fs::read_dir(project.home().join("journal")).unwrap().next().unwrap().unwrap().path();
    let torn = std::fs::read(&journal).unwrap();
    std::fs::write(&journal, &torn[..torn.len() - 9]).unwrap();
    project.tune("").ok().says("Measured 1 new");
    project.tune("--fresh").ok().says("Measured 5 new");
    project.tune("clean").ok();
    assert!(project.journal().is_empty());
}

#[test]
fn a_full_disk_is_named_and_the_old_cache_stays() {
    let project = scale("full-disk");
    project.tune("").ok();
    let file = &project.cache_files("scale")[0];
    let (text, measured) = (project.read(file), project.journal().len());
    // The driver needs room for its own files, so only the tuner's writes may fail: it gets its limit once it searches.
    project.edit("src/main.rs", "[16, 64]", "[16, 64], SPARE = 1..=20");
    let mut command = project.command("sh");
    command.args(["-c", "trap '' XFSZ; exec \"$0\" -j 1"]).arg(tune_tests::cargo_tune());
    let tuner = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    until(|| project.journal().len() > measured);
    project.command("prlimit").args(["--fsize=1", "--pid", &tuner.id().to_string()]).ok();
    let outcome = Outcome::from(tuner.wait_with_output().unwrap());
    assert_eq!(outcome.says("cannot write the journal").says("cannot write tuning/scale/").code, Some(1));
    assert_eq!((project.read(file), project.cache_files("scale").len()), (text, 1));
}
