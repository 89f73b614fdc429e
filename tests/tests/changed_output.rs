//! `cargo tune bench` tells whether an edit has changed the output of a function that has no judge but itself.

use tune_tests::{Project, Run};

const KERNEL: &str =
    "__kernel void sums(uint n, __global const float *x, __global float *y, __global int *z, __global int *any) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    float sum = 0;
    for (int at = 0; at < 64; at++) sum += x[i * 64 + at] * 0.3f;
    y[i] = 2 * sum;
    z[i] = i % 7;
    any[i] = 1;
}";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(opencl = "sums.cl", params(GROUP = [16]), workload(n = 300))]
fn sums(
    queue: &Queue, n: u32, #[len(n * 64)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>,
    #[len(n)] #[out] #[compare(unordered)] z: &mut Buffer<i32>, #[len(n)] #[out] #[compare(skip)] any: &mut Buffer<i32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types and stays below n.
    unsafe { launch!(sums(n, x, y, z, any), global = n, local = GROUP) }
}

fn main() {}
"#;

const CHANGED: &str = "the output has changed";
const UNKNOWN: &str = "cannot tell whether the output is as before";

fn tuned(name: &str, main: &str) -> Project {
    let project = Project::new(name);
    project.write("src/main.rs", main).write("sums.cl", KERNEL).tune("").ok();
    project
}

#[test]
fn an_edit_fails_if_it_changes_more_than_rounding_and_order() {
    let project = tuned("changed-output", MAIN);
    let bench = |kernel: String| project.write("sums.cl", kernel).tune("bench");
    let harmless = KERNEL
        .replace("sum += x[i * 64 + at] * 0.3f", "sum = fma(x[i * 64 + 63 - at], 0.3f, sum)")
        .replace("z[i]", "z[n - 1 - i]")
        .replace("any[i] = 1", "any[i] = 2");
    bench(harmless).ok().says("sums (stale)").lacks(CHANGED).lacks(UNKNOWN);
    bench(KERNEL.replace("2 * sum", "-7 * sum")).fails().says(CHANGED).says("`y` is not what it was");
    bench(KERNEL.replace("i % 7", "i % 6")).fails().says(CHANGED).says("`z` is not what it was");

    project.write("src/main.rs", MAIN.replace("x: &Buffer", "#[fill(0.0..1.0)] x: &Buffer"));
    project.tune("bench").ok().says(UNKNOWN).says("its inputs");
    project.write("src/main.rs", MAIN).edit(&project.cache_files("sums")[0], "\noutput = ", "\n# ");
    project.tune("bench").ok().says(UNKNOWN).says("no summary");
}

#[test]
fn a_range_is_compared_at_its_largest_sample() {
    let project = tuned("changed-range", &MAIN.replace("n = 300", "n = 20..=40"));
    assert!(project.read(&project.cache_files("sums")[0]).contains("output_at = \"n=40\""));
    project.edit("sums.cl", "2 * sum", "sum + sum").tune("bench").ok().lacks(UNKNOWN);
    project.edit("sums.cl", "at < 64", "at < 63").tune("bench").fails().says(CHANGED);
}

#[test]
fn rounding_may_move_one_unordered_row_past_another() {
    let project = Project::new("changed-rows");
    let main = MAIN
        .replace("#[out] y", "#[out] #[compare(unordered)] y")
        .replace("z: &mut Buffer<i32>", "z: &mut Buffer<f32>");
    let kernel = KERNEL.replace("int *z", "float *z").replace("2 * sum", "1 + (i % 2) * 1e-6f");
    project.write("src/main.rs", main).write("sums.cl", kernel).tune("").ok();
    project.edit("sums.cl", "1 + (i", "1 - (i").tune("bench").ok().lacks(UNKNOWN);
    project.edit("sums.cl", "i % 7", "i % 6").tune("bench").fails().says(CHANGED);
}
