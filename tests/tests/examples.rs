//! The examples whose point is what happens around the build.

use tune_tests::{Project, Run, repository};

fn copy_of(example: &str) -> Project {
    let (project, from) = (Project::new(&format!("{example}-copy")), repository().join("examples").join(example));
    project.command("cp").arg("-R").args([from.join("src"), from.join("kernels")]).arg(".").ok();
    project
}

#[test]
fn the_matrix_product_tunes_in_its_build_and_is_right() {
    let project = copy_of("matmul");
    project.cargo("run").env("TUNE_SECONDS", "8").ok().says("tuned on this device").says("verified").says("GFLOP/s");
}

#[test]
fn a_captured_launch_becomes_a_workload() {
    let project = copy_of("spmv");
    let source = project.read("src/main.rs");
    let (before, rest) = source.split_once("    workload(").unwrap();
    let (_, after) = rest.split_once("),\n").unwrap();
    project.features(&["opencl", "capture"], &[]).write("src/main.rs", format!("{before}/* here */{after}"));
    project.cargo("run").ok().lacks("to tune `spmv`");
    let capture = |folder| project.command(project.program()).env("TUNE_CAPTURE", folder).ok();
    capture("Cargo.toml/data").says("cannot capture `spmv`");
    capture("my data").says("rows = 1000, entries = 7069, starts = \"my data/spmv-1/starts.npy\"");
    let second = capture("my data").says("my data/spmv-2/x.npy").lacks("y.npy").stderr.clone();
    let committed = repository().join("examples/spmv/data/spmv-1/columns.npy");
    assert_eq!(
        std::fs::read(project.root().join("my data/spmv-2/columns.npy")).unwrap(),
        std::fs::read(committed).unwrap()
    );

    project.edit("src/main.rs", "/* here */", second.lines().last().unwrap());
    project.tune("--evals 3").ok().lacks("Rejected");
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("tuned on this device");
}
