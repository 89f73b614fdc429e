//! Kernels that are tuned with their files untouched: `define`, `hide`, `replace`, `source` and `generated`.

use tune_tests::{Project, Run};

/// As CLBlast keeps its kernels. `N` is an argument here, and a tuned parameter in Rust.
const KERNEL: &str = r#"// For a C++ file to include.
R"(
#include HELPERS
#define STEP 1
#if PRECISION == 64
typedef double real;
#else
typedef float real;
#endif
__kernel void scale(const int N, __global real *x) {
    int first = get_global_id(0) * STEP;
    for (int i = first; i < first + STEP && i < N; i++) x[i] = twice((WIDE)x[i]) * FACTOR + sizeof(FACTOR);
}
)"
"#;

const BUILD: &str = r#"fn main() {
    let text = format!("__kernel void add(__global uint *x) {{ x[get_global_id(0)] += {} + MORE; }}", 6 * 7);
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/add.cl", text).unwrap();
    tune_build::run();
}"#;

const MAIN: &str = r##"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = "scale.cl",
    types(T = [f32, f64]),
    params(N = [4, 8], STEP = [2, 3]),
    define(PRECISION = 8 * size_of::<T>(), FACTOR = 0.25 as T, HELPERS = "\"helpers.h\""),
    define(WIDE = if PRECISION == 64 { "double" } else { "float" }),
    hide(N),
    replace(STEP),
    workload(n = 100),
)]
fn scale<T>(queue: &Queue, n: i32, #[len(n)] x: &mut Buffer<T>) -> Result<()> {
    unsafe { launch!(scale(n, x), global = n.div_ceil(STEP), local = N) }
}

#[tunable(opencl = [source(r#"#define MORE 100"#), generated("add.cl")], params(G = [1, 2]), workload())]
fn add(queue: &Queue, #[len(2)] #[fill(0)] x: &mut Buffer<u32>) -> Result<()> {
    unsafe { launch!(add(x), global = 2, local = G) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (mut x, mut y, mut z) = (queue.upload(&[2f32; 100])?, queue.upload(&[2f64; 100])?, queue.upload(&[0u32; 2])?);
    scale(&queue, 100, &mut x)?;
    add(&queue, &mut z)?;
    // Whichever of these is not the winner is compiled here, from source.
    for step in [2, 3] {
        scale_tuning::with_params(&queue, scale_tuning::Params { n: 8, step }, 100, &mut y)?;
    }
    println!("{} {} {}", queue.download(&x)?[99], queue.download(&y)?[99], queue.download(&z)?[1]);
    Ok(())
}
"##;

/// Form 1 is right at the workloads, and wrong at a radius past twice theirs. Form 2 is wrong only for few items at a
/// workload's own radius. Form 3 compiles for one workload only, and is the fastest there.
const WINDOW: &str = r##"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = source(r#"
        #if FORM == 3 && RADIUS != 1
        #error only for a radius of 1
        #endif
        __kernel void window(uint n, __global const int *x, __global int *y) {
            size_t i = get_global_id(0);
            if (FORM == 0) for (volatile int j = 0; j < 10000; j++) {}
            int sum = FORM == 2 && RADIUS == 2 && n < 9;
            for (int j = 0; j <= (FORM == 1 && RADIUS > 2 ? 2 : RADIUS); j++) sum += x[i + j];
            y[i] = sum;
        }
    "#),
    params(FORM = 0..=3),
    default(FORM = 0),
    define(RADIUS = radius),
    require(n <= 64),
    workload(n = 64, radius = 1),
    workload(n = 64, radius = 2),
)]
fn window(queue: &Queue, n: u32, radius: u32, #[len(n + radius)] #[fill(1..9)] x: &Buffer<i32>, #[len(n)] #[out] y: &mut Buffer<i32>) -> Result<()> {
    unsafe { launch!(window(n, x, y), global = n, local = 1) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1; 100])?, queue.zeros(64)?);
    for radius in [1, 2, 30] {
        window(&queue, 64, radius, &x, &mut y)?;
        println!("{} gives {}", window_tuning::explain(&queue, 64, radius)?, queue.download(&y)?[63]);
    }
    Ok(())
}
"##;

#[test]
fn a_define_of_an_argument_is_verified_at_other_values_and_embedded_for_the_workloads() {
    let project = Project::new("define-argument");
    project.write("src/main.rs", WINDOW);
    project
        .tune("-v")
        .ok()
        .says("FORM=1 gave wrong output: in workload(n = 1, radius = ")
        .says("in workload(n = 1, radius = 2)");
    let winners: Vec<_> = project.winners().iter().map(|winner| winner["params"]["FORM"].clone()).collect();
    assert_eq!(winners, [3, 0]);
    project.tune("verify --sanitize").ok();
    let run = project.cargo("run").ok();
    let run = run.says("for RADIUS = 1, loaded from an embedded binary gives 2").says("for RADIUS = 2, loaded");
    run.says("for RADIUS = 30, compiled from source").says("beyond the sizes").says("gives 31");
    project.tune("export --format c").ok().says("#define FORM 0\\n#define RADIUS 2").says("long long radius)");
}

#[test]
fn untouched_inline_and_generated_kernels_tune_check_and_run() {
    let project = Project::new("sources");
    project.write("scale.cl", KERNEL).write("helpers.h", "#define twice(x) (2 * (x))\n".repeat(50));
    project.write("build.rs", BUILD).write("src/main.rs", MAIN);
    project.tune("").ok().lacks("Rejected").lacks("warning");
    project.tune("check").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("5 12.5 142");
    let program = std::fs::read(project.program()).unwrap();
    assert_eq!(
        program.windows(19).filter(|bytes| bytes == b"__kernel void scale").count(),
        1,
        "both types share the text"
    );
    project.cargo("build -v").env("TUNE_MODE", "locked").ok().says("Fresh sources");

    project.edit("build.rs", "6 * 7", "6 * 8").tune("check").fails().says("stale: `add`").lacks("`scale");
    project.edit("src/main.rs", "hide(N),", "").tune("scale").fails().says("add `hide(N)`");
    project.edit("src/main.rs", "replace(STEP),", "").tune("scale").fails().says("add `replace(STEP)`");
    project.edit("src/main.rs", "types(", "replace(STEP, N), types(").tune("scale").fails().says("no `#define N`");
}
