//! What a function says takes effect, or a build and the command say that it does not.

use tune_tests::{Project, Run, samples};

const KERNELS: &str = "#include <inc/f.h>
__kernel void set(uint n, __global int *y) { if (get_global_id(0) < n) y[get_global_id(0)] = F + FORCED; }
";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = "kernels/set.cl",
    options = ["-include inc/forced.h"],
    params(CAUSAL = bool, W = [0, 1]),
    require(CAUSAL == causal, 4 % W == 0),
    workload(n = 4, causal = true, a = 0.0, expected(y = "y.npy")),
    workload(n = 4, causal = false, a = 0.0),
    workload(n = 4, causal = false, a = 0.5),
    tolerance(abs = 1),
)]
fn set(queue: &Queue, n: u32, causal: bool, a: f32, #[len(n)] #[out] y: &mut Buffer<i32>) -> Result<()> {
    #[cfg(not(feature = "lean"))]
    fill!(y, 0)?;
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(set(n, y), global = n) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let mut y = queue.zeros::<i32>(1)?;
    set(&queue, 1, true, 0.0, &mut y)?;
    println!("y = {:?}", queue.download(&y)?);
    for (causal, a) in [(true, 0.0), (false, 0.0), (false, 0.4)] {
        println!("{causal} {a}: {}", set_tuning::explain(&queue, 4, causal, a)?.workload.unwrap());
    }
    Ok(())
}
"#;

const FIND: &str = r#"#include "tuned.h"
#include <stdio.h>
int main(void) {
    const char *device = tune_set_rows[0].about.device;
    puts(tune_set_find("opencl", device, 4, 0, 0.0)->about.workload);
    puts(tune_set_find("opencl", device, 4, 0, 0.4)->about.workload);
    return !tune_set_find("opencl", device, 4, 1, 0.0);
}
"#;

#[test]
fn keys_headers_and_cfgs_take_effect_and_the_rest_is_reported() {
    let project = Project::new("ignored");
    project.write("src/main.rs", MAIN).write("kernels/set.cl", KERNELS);
    project.write("inc/f.h", "#define F 2\n").write("inc/forced.h", "#define FORCED 10\n");
    project.write("y.npy", samples::npy("<i4", &[12i32.to_le_bytes(); 5]));
    project.edit("Cargo.toml", "[workspace]", "[workspace]\n[features]\nlean = []");
    let tuned = project.tune("").ok();
    tuned.says("--> src/main.rs:11:5").says("in the function `set`").says("--> src/main.rs:8:58");
    tuned.says("1 configuration is left out, since `require(4 % W == 0)`").says("(CAUSAL=true W=0)");
    for outcome in [tuned, project.cargo("build").env("TUNE_MODE", "locked").ok()] {
        outcome.says("`tolerance(..)` has no effect").says("#[compare(abs = ..)]");
        outcome.says("`y.npy` holds 5 numbers, and only the first 4 are used");
    }
    // The program has only source, and its driver cannot find the headers from here.
    let run = project.command(project.program()).current_dir(project.home()).ok();
    run.says("y = [12]").says("true 0: workload(n = 4, causal = true, a = 0.0)");
    run.says("false 0: workload(n = 4, causal = false, a = 0.0)");
    run.says("false 0.4: workload(n = 4, causal = false, a = 0.5)");

    project.write("tuned.h", project.tune("export --format c").ok().stdout).write("find.c", FIND);
    project.command("cc").args(["-std=c99", "-Wall", "-Werror", "find.c", "-o", "find"]).ok();
    let found = project.command(project.root().join("find")).ok();
    assert_eq!(found.stdout, "n=4 causal=false a=0.0\nn=4 causal=false a=0.5\n");

    let lean = project.cargo("check --features lean").env("TUNE_MODE", "locked").fails();
    lean.says("a `#[cfg]` turns this off").says("src/main.rs:14:");
    for header in ["inc/f.h", "inc/forced.h"] {
        project.tune("check").ok();
        project.edit(header, "#define", "#undef A\n#define").tune("check").fails().says("stale");
        project.edit(header, "#undef A\n", "");
    }
}

#[test]
fn the_command_shows_each_mistake_with_its_file_line_and_function() {
    let project = samples::scale("command-mistakes");
    let broken = samples::SCALE_MAIN.replace("n: u32", "é: Size");
    project.write("src/main.rs", format!("\u{feff}{}", broken.replace('\n', "\r\n")));
    project.write("src/other.rs", "// tunable\nfn open( {}\n");
    let outcome = project.tune("check").fails();
    outcome
        .says("error: the package defines no struct or alias `Size`\n --> src/main.rs:8:28")
        .says("in the function `scale`");
    outcome.says("= help: define a").says("--> src/other.rs:2:").says("2 mistakes");
    project.write("src/other.rs", "").write("src/main.rs", samples::SCALE_MAIN.replace("scale.cl", "scael.cl"));
    project.tune("").fails().says("--> src/main.rs:4:14").says("in the function `scale`");
}
