//! `cargo tune verify`, and tuning on Oclgrind's device. `cuda/sanitizer.rs` has compute-sanitizer.

use crate::devices::with_oclgrind;
use std::fs;
use tune_tests::{Outcome, Project, Run, repository};

/// `CASE=1` reads one element past `x` and drops it, so its output is right. `-DBROKEN` stands for a driver that
/// miscompiles that case: below some size, so that a cache stays fresh and its row becomes wrong.
const COPY: &str = "__kernel void copy(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    volatile float ahead = x[i + CASE];
    y[i] = x[i];
#ifdef BROKEN
    if (CASE == 1 && n < BROKEN) y[i] = -7;
#endif
}
";

/// A launch function with the arguments of [`COPY`].
fn function(name: &str, options: &str) -> String {
    format!(
        "#[tune_runtime::tunable({options})]
         fn {name}(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {{
             unsafe {{ launch!({name}(n, x, y), global = n, local = 16) }}
         }}\n"
    )
}

fn copy(name: &str) -> Project {
    let project = Project::new(name);
    let options = r#"opencl = "copy.cl", params(CASE = [0, 1]), default(CASE = 0), workload(n = 32)"#;
    project.write("copy.cl", COPY).write("src/lib.rs", function("copy", options));
    project
}

/// The line of the table that begins with `function` and ends with `params`, with single spaces.
#[track_caller]
pub fn row(outcome: &Outcome, function: &str, params: &str) -> String {
    let mut lines = outcome.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let found = lines.find(|words| words[0] == function && words.join(" ").ends_with(params));
    found.unwrap_or_else(|| panic!("no such row in:\n{}", outcome.text()))[2..].join(" ")
}

#[test]
fn a_devices_rows_are_checked_and_only_a_wrong_output_is_recorded() {
    let project = copy("verify-rows");
    project.tune("").ok();
    let written = || (fs::read(&project.cache_files("copy")[0]).unwrap(), project.journal());
    let before = written();

    let right = project.tune("verify").ok();
    right.says("Verified 2 of 2 rows");
    assert_eq!(row(&right, "copy", "CASE=0"), "own is the reference - CASE=0");
    assert_eq!(row(&right, "copy", "CASE=1"), "own right - CASE=1");

    assert!(before == written());

    for (below, place) in
        [(33, "in workload(n = 32), it gave wrong output: `y[0]` is -7"), (2, "in workload(n = 1), `y[0]` is -7")]
    {
        let wrong = project.tune("verify").env("POCL_EXTRA_BUILD_FLAGS", format!("-DBROKEN={below}")).fails();
        wrong.says(place).says("1 of 2 rows failed");
        assert_eq!((wrong.code, &*row(&wrong, "copy", "CASE=1")), (Some(1), "own WRONG - CASE=1"));
        let file = &project.cache_files("copy")[0];
        let record = format!("\"CASE=1\", fault = \"wrong\", call = \"n={}\"", below - 1);
        assert!(project.read(file).contains(&record), "{}", project.read(file));
        project.tune("verify").ok().lacks("CASE=1");
        project.write(file, &before.0);
    }

    let sanitized = project.tune("verify --sanitize -j 1").fails();
    sanitized.says("(CASE=1) fails the sanitizer with n = 1").says("copy.cl:4: volatile float ahead = x[i + CASE];");
    assert_eq!(row(&sanitized, "copy", "CASE=0"), "own is the reference clean CASE=0");
    assert_eq!(row(&sanitized, "copy", "CASE=1"), "own right BAD READ CASE=1");

    // The same rows are found with no device, and one that was never tuned borrows them only from its own type.
    let simulate = |device: &str| {
        project.tune(&format!("verify --simulate {device}")).env("OCL_ICD_VENDORS", project.no_platforms()).run()
    };
    assert_eq!(row(&simulate("all"), "copy", "CASE=1"), "own - BAD READ CASE=1");
    assert_eq!(row(&simulate("cpu"), "copy", "CASE=1"), "any cpu - BAD READ CASE=1");
    simulate("gpu").says("Verified 1 of 1 row").lacks("CASE=1");
    simulate("h100").says("no device in the cache matches `h100`; those there are: opencl-cpu");
    assert!(before == written());

    project.write("copy.cl", format!("#define EDITED\n{COPY}"));
    project.tune("verify --simulate all").ok().says("`copy` has stale entries").lacks("CASE=1");
}

const HAZARDS: &str = r#"#include "helpers.h"
#define KERNEL(name) __kernel void name(uint n, __global const float *x, __global float *y)
#define START __local float tile[16]; size_t i = get_global_id(0), id = get_local_id(0)
KERNEL(sound) { START;
    tile[id] = i < n ? x[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) y[i] = tile[15 - id];
}
KERNEL(no_barrier) { START;
    tile[id] = i < n ? x[i] : 0;
    if (i < n) y[i] = tile[15 - id];
}
KERNEL(early_return) { START;
    if (i >= n) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = x[i];
}
KERNEL(across_groups) { START;
    if (i < n) y[id] = x[i];
}
KERNEL(in_header) { START;
    if (i < n) y[i] = before(x, i);
}
KERNEL(whole_groups_only) { START;
    if (i < n) y[n % 16 ? i : i + 1] = x[i];
}
KERNEL(untried) {}
"#;

#[test]
fn each_kind_of_hazard_is_found_at_its_line() {
    let project = Project::new("verify-hazards");
    let names = ["sound", "no_barrier", "early_return", "across_groups", "in_header", "whole_groups_only"];
    let functions = names.map(|name| function(name, r#"opencl = "my kernels/k.cl", workload(n = 1 << 24)"#)).concat();
    project.write("src/lib.rs", functions + &function("untried", r#"opencl = "my kernels/k.cl""#));
    project.write("my kernels/k.cl", HAZARDS);
    project
        .write("my kernels/helpers.h", "float before(__global const float *x, size_t i) {\n    return x[i - 1];\n}\n");

    let found = project.tune("verify --simulate gpu").fails();
    found.says("5 of 7 rows failed").says("`untried` is not checked: it has no `workload(..)`");
    assert_eq!(row(&found, "sound", ""), "default - clean");
    assert_eq!(row(&found, "untried", ""), "default - not checked");
    for (function, cell, lines) in [
        ("no_barrier", "RACE", &["k.cl:10: tile[id] =", "k.cl:11: if"][..]),
        ("early_return", "DIVERGENT BARRIER", &["k.cl:15: barrier"]),
        ("across_groups", "RACE", &["k.cl:19: if"]),
        ("in_header", "BAD READ", &["helpers.h:2: return x[i - 1];"]),
        ("whole_groups_only", "BAD WRITE", &["k.cl:25: if"]),
    ] {
        assert_eq!(row(&found, function, ""), format!("default - {cell}"));
        lines.iter().for_each(|line| _ = found.says(&format!("--> my kernels/{line}")));
    }
    project.tune("verify untried --simulate gpu").fails().says("no row was checked");
}

#[test]
#[cfg(unix)]
fn what_a_sanitizer_did_not_see_does_not_pass() {
    let project = copy("verify-unchecked");
    let folder = project.no_platforms();
    let missing = project.tune("verify --sanitize").env("PATH", &folder).fails();
    missing.says("Oclgrind, which checks OpenCL kernels, is not on PATH").says("apt-get install oclgrind");

    // This one runs the worker without itself, which then has a real device and an empty log.
    let script = "#!/bin/sh\nfor worker; do :; done\nexec \"$worker\"\n";
    fs::write(folder.join("oclgrind"), script).unwrap();
    project.command("chmod").arg("+x").arg(folder.join("oclgrind")).ok();
    let absent = project.tune("verify --simulate gpu").env("PATH", &folder).fails();
    assert_eq!(row(&absent, "copy", "CASE=0"), "default - not checked CASE=0");

    project.write("copy.cl", "float elsewhere(float);\n".to_owned() + &COPY.replace("= x[i];", "= elsewhere(x[i]);"));
    let unsupported = project.tune("verify --simulate gpu").fails();
    unsupported.says("could not be checked").says("1 of 1 row could not be checked");
}

#[test]
fn tuning_on_oclgrind_rejects_what_it_reports() {
    let project = copy("tune-on-oclgrind");
    project.edit("src/lib.rs", "[0, 1]", "[1, 100, 0, 100000]");
    let tuned = project.tune("-v -j 1").env("OCL_ICD_VENDORS", with_oclgrind(&project, false)).ok();
    for case in [1, 100, 100000] {
        tuned.says(&format!("CASE={case} failed Oclgrind's checks: copy.cl:4: Invalid read of size 4"));
    }
    assert_eq!(project.winners()[0]["params"]["CASE"], 0);
}

/// One CPU's, and a GPU's. `cargo tune verify -p tune-kernels --simulate all` checks every row, and takes minutes.
#[test]
fn the_librarys_first_choices_are_clean() {
    let mut verify =
        Project::new("verify-kernels").tune("verify -p tune-kernels --quick --simulate avx512 --simulate cuda:gpu");
    let checked = verify.current_dir(repository()).ok();
    checked.lacks("not checked").lacks("warning").says("cuda-untuned-gpu").says("TILED=false");
}
