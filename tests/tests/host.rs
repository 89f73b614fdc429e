//! `reference = host(..)` and `setup = host(..)`: plain Rust gives the right output and the inputs.

use tune_tests::{Project, Run};

/// `FORM` 0 is the default. The slow loop makes `FORM` 1 lose unless the others are rejected.
const KERNELS: &str = "
#define BEGIN size_t i = get_global_id(0); if (i >= n) return; if (FORM == 1) for (volatile int j = 0; j < 300; j++) {}
__kernel void gather(uint n, T scale, __global const uint *index, __global const T *x, __global T *y) {
    BEGIN
    if (i % 2 && FORM != 2) return;
    bool is_wrong = FORM == 0 && i == 6 || FORM == 3 && n < 100 || FORM == 4 && i > 3000 || index[i] != n - 1 - i;
    y[i] = is_wrong ? 0 : scale * x[index[i]];
}";

const LIBRARY: &str = "
use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = \"k.cl\",
    types(T = [f32, f64]),
    params(FORM = 0..=4),
    default(FORM = 0),
    workload(n = 1024, scale = 1.5, is_used = true),
    setup = host(\"src/host.rs\", inputs::reversed),
    reference = host(\"src/host.rs\", gather),
)]
pub fn gather<T>(
    queue: &Queue, n: u32, scale: T, is_used: bool,
    #[len(n)] index: &Buffer<u32>, #[len(n)] x: &Buffer<T>, #[len(n)] #[out] y: &mut Buffer<T>,
) -> Result<()> {
    unsafe { launch!(gather(n, scale, index, x, y), global = n, local = 64) }
}";

const HOST: &str = "mod inputs;
fn gather<T: Copy + std::ops::Mul<Output = T>>(n: u32, scale: T, is_used: bool, index: &[u32], x: &[T], y: &mut [T]) {
    print!(\"a reference may print\");
    assert!(is_used && n as usize == y.len());
    for i in (0..n as usize).step_by(crate::steps::EVERY) {
        y[i] = scale * x[index[i] as usize];
    }
}";

const INPUTS: &str = "pub fn reversed<T>(n: u32, _: T, _: bool, index: &mut [u32], _: &mut [T], _: &mut [T]) {
    index.iter_mut().zip((0..n).rev()).for_each(|(index, value)| *index = value);
}";

fn project(name: &str) -> Project {
    let project = Project::new(name);
    project.write("k.cl", KERNELS).write("src/lib.rs", LIBRARY).write("src/host.rs", HOST);
    project.write("src/host/inputs.rs", INPUTS).write("src/steps.rs", "pub const EVERY: usize = 2;");
    project
}

#[test]
fn host_functions_serve_every_size_and_are_in_the_fingerprint() {
    let project = project("host");
    project
        .tune("-v")
        .ok()
        .says("`y[6]` is 0.0, and should be")
        .says("and should be left unwritten")
        .says("in workload(n = 1, ")
        .says("`y[3002]` is 0.0")
        .lacks("the only reference is the default configuration");
    let winners = project.winners();
    assert!(winners.len() == 2 && winners.iter().all(|winner| winner["params"]["FORM"] == 1), "{winners:?}");

    // Another machine needs no Rust for the programs that this one has compiled, wherever it has the package.
    project.tune("clean").ok();
    project.tune("compile-hosts").ok();
    project.command("cp").args(["-r", ".", "../moved"]).ok();
    project.tune("verify --manifest-path ../moved/Cargo.toml").env("RUSTC", "no-such-compiler").ok();

    let check = || project.tune("check").env("RUSTC", "no-such-compiler").run();
    project.edit("src/host.rs", "mod inputs;", "/// Notes.\r\nmod inputs; #[cfg(test)] mod tests {}");
    assert_eq!(check().code, Some(0));
    for (file, old, new) in [("src/host/inputs.rs", ".rev()", ".skip(0)"), ("src/steps.rs", "2", "4")] {
        project.edit(file, old, new);
        check().says("stale: `gather<f32>`");
        project.edit(file, new, old);
    }
}

#[test]
fn a_failing_host_function_is_named_with_its_line() {
    let project = project("host-failures");
    project.edit("src/lib.rs", "[f32, f64]", "[i32]").edit("src/lib.rs", "1.5", "2").edit("src/lib.rs", "0..=4", "[0]");
    project.edit("k.cl", "i == 6", "false").edit("src/lib.rs", "#[len(n)] x", "#[len(n)] #[fill(2..9)] x");
    let title = "the reference `gather` (src/host.rs:2)";
    project.tune("").env("RUSTC", "no-such-compiler").fails().says("(src/host/inputs.rs:1) needs a Rust toolchain");
    project.write("src/inputs.rs", INPUTS).edit("src/lib.rs", "host.rs\", inputs::", "inputs.rs\", ");

    let with = |old: &str, new: &str| project.write("src/host.rs", HOST).edit("src/host.rs", old, new).tune("");
    with("is_used &&", "is_used + 1 &&")
        .fails()
        .says(&format!("{title} does not compile"))
        .says("--> src/host.rs:4:")
        .says("`fn gather(n: u32, scale: i32, is_used: bool, index: &[u32], x: &[i32], y: &mut [i32])`");
    with("is_used &&", "n > 1024 &&").fails().says(&format!("{title} panics at src/host.rs:4: assertion failed"));
    with("is_used &&", "n > 1 &&")
        .ok()
        .says("some calls are not verified")
        .says(&format!("with n = 1, scale = 2, is_used = true, {title} panics at src/host.rs:4: assertion failed"))
        .says("`require(");
    with("y[i] = scale", "y[i] = y[i]").fails().says(&format!("{title} reads `y` before it writes it"));
    with("fn gather", "fn other").fails().says("`src/host.rs` has no function `gather`");
    with("print!(", "while is_used {} print!(")
        .env("TUNE_TIMEOUT", "1")
        .fails()
        .says(&format!("{title} has not ended after 1s"));
}

#[test]
fn a_build_runs_host_functions_unless_it_is_offline() {
    let project = project("host-build");
    project.edit("src/lib.rs", "[f32, f64]", "[f32]").edit("src/host.rs", "is_used &&", "!is_used &&");
    project.cargo("check").env("TUNE_MODE", "offline").ok();
    project.cargo("check").fails().says("panics at src/host.rs:4").says("reference = host(");
    project.edit("src/host.rs", "!is_used &&", "is_used &&");
    project.cargo("check").ok().says("`y[6]` is 0.0, and should be");
}

#[test]
fn host_functions_know_the_element_types_and_constants() {
    let kernel = "
        typedef struct { float weights[2]; ushort scale, tag; } Item;
        typedef struct { float total; uint tag; } Sum;
        typedef struct { uint count; float bias; } Job;
        __kernel void sums(Job job, float2 mix, __global const Item *items, __global const float *extra, __global Sum *sums) {
            size_t i = get_global_id(0);
            if (i >= job.count) return;
            float total = vload_half(0, (__global const half *)&items[i].scale) * dot(mix, vload2(0, items[i].weights));
            sums[i].total = total + job.bias + (extra ? extra[i] : FORM);
            sums[i].tag = items[i].tag == 7 ? i : 0;
        }";
    let library = r#"
        mod sizes { pub const WIDTH: usize = super::ONE * 2; }
        const ONE: usize = 1;
        const TAG: u16 = 7;
        #[derive(Clone, Copy, Element, serde::Serialize)] #[repr(C)]
        struct Item { #[serde(skip)] weights: [f32; sizes::WIDTH], scale: f16, tag: u16 }
        #[derive(Clone, Copy, Element)] #[repr(C)]
        struct Job { count: u32, bias: f32 }
        #[tunable(
            opencl = "k.cl", params(FORM = [0, 1]), default(FORM = 1),
            workload(job = Job { count: 100, bias: 0.5 }, mix = [1.0, 2.0]),
            workload(job = Job { count: 100, bias: 0.5 }, mix = [1.0, 2.0], extra = None),
            setup = host("src/cpu/truth.rs", tag), reference = host("src/cpu/truth.rs", sums),
        )]
        fn sums(
            queue: &Queue, job: Job, mix: [f32; 2], #[len(job.count)] items: &Buffer<Item>,
            #[len(job.count)] extra: Option<&Buffer<f32>>, #[len(job.count)] #[out] sums: &mut Buffer<Sum>,
        ) -> Result<()> {
            unsafe { launch!(sums(job, mix, items, extra, sums), global = job.count, local = 16) }
        }"#;
    let host = "
        use super::super::*;
        #[derive(Clone, Copy, tune_runtime::Element)] #[repr(C)]
        pub struct Sum { total: f32, tag: u32 }
        pub fn tag(_: Job, _: [f32; 2], items: &mut [crate::Item], _: Option<&mut [f32]>, _: &mut [Sum]) {
            items.iter_mut().for_each(|item| (item.tag, item.scale) = (TAG, item.scale + half::f16::ONE));
        }
        pub fn sums(job: Job, mix: [f32; 2], items: &[Item], extra: Option<&[f32]>, sums: &mut [Sum]) {
            for (i, item) in items.iter().enumerate() {
                let mixed: f32 = (0..crate::sizes::WIDTH).map(|at| mix[at] * item.weights[at]).sum();
                let total = f16::to_f32(item.scale) * mixed + job.bias + extra.map_or(0.0, |extra| extra[i]);
                sums[i] = Sum { total, tag: i as u32 };
            }
        }";
    let project = Project::new("host-types");
    project.write("k.cl", kernel).write("src/lib.rs", library).write("src/cpu/truth.rs", host);
    project.tune("-v").ok().says("`sums[0].total` is");
    assert!(project.winners().iter().all(|winner| winner["params"]["FORM"] == 0));
    project.edit("src/lib.rs", "TAG: u16 = 7", "TAG: u16 = 8");
    project.tune("check").fails().says("stale");
    project.tune("").fails().says(".tag` is 0, and should be 1");
}
