//! Tuning how an input is packed.

use tune_tests::{Project, Run, samples::WAIT};

/// The best `TILE` takes long to pack at the workload's size.
const HOST: &str = "
pub fn pack(tile: i64, plain: &[f32], packed: &mut [f32]) {
    if tile == 32 && plain.len() == 1024 { std::thread::sleep(std::time::Duration::from_millis(100)); }
    for (at, weight) in plain.iter().enumerate() { packed[at / tile as usize * (tile as usize + 1) + at % tile as usize] = *weight; }
}";

/// A larger `TILE` is faster. In `tail`, 32 forgets the gaps in a last block that is not whole.
const KERNEL: &str = "
__kernel void k(uint n, ulong seed, __global const float *w, __global float *y) {
    size_t i = get_global_id(0);
    WAIT(TILE == 32 ? 0 : TILE == 16 ? 2 : 8)
    bool forgets = IS_WRONG && TILE == 32 && i >= n / 32 * 32;
    if (i < n) y[i] *= w[forgets ? i : i / TILE * (TILE + 1) + i % TILE] + (seed >> 63);
}";

const FUNCTION: &str = r#"
#[tunable(opencl = "k.cl", params(TILE = [4, 16, 32]), default(TILE = 4), define(IS_WRONG = FLAG), reference = plain,
    workload(n = 1024, seed = 0x9E37_79B9_7F4A_7C15))]
pub fn NAME(queue: &Queue, n: u32, seed: u64,
    #[len(n.div_ceil(TILE) * (TILE + 1))] #[packed(plain_len = n, by = host("src/host.rs", pack(TILE)))] w: &Buffer<f32>,
    #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(k(n, seed, w, y), global = n, local = 32) }
}"#;

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};
mod host;

#[tunable(opencl = source("__kernel void k(ulong seed, __global const float *w, __global float *y) {
    y[get_global_id(0)] *= w[get_global_id(0)] + (seed >> 63); }"))]
fn plain(queue: &Queue, n: u32, seed: u64, #[len(n)] w: &Buffer<f32>, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(k(seed, w, y), groups = n, local = 1) }
}

fn main() -> Result<()> {
    let (queue, weights) = (Queue::open()?, Vec::from_iter((0..100u8).map(f32::from)));
    let params = right_tuning::explain(&queue, 100, 0)?.params;
    let mut packed = vec![0.0; right_tuning::len_of_w(params, 100, 0)?];
    host::pack(params.tile, &weights, &mut packed);
    let (w, mut y) = (queue.upload(&packed)?, queue.upload(&[1.0f32; 100])?);
    right_tuning::with_params(&queue, params, 100, 0, &w, &mut y)?;
    assert_eq!((params.tile, queue.download(&y)?), (32, weights));
    println!("{}", tail_tuning::with_params(&queue, tail_tuning::Params { tile: 32 }, 100, 0, &w, &mut y).unwrap_err());
    Ok(())
}"#;

#[test]
fn each_candidate_is_verified_and_timed_on_its_own_packing_of_the_same_data() {
    let project = Project::new("packed");
    let function = |name, flag| FUNCTION.replace("NAME", name).replace("FLAG", flag);
    project.write("src/main.rs", [MAIN, &function("right", "0"), &function("tail", "1")].concat());
    project.write("src/host.rs", HOST).write("k.cl", [WAIT, KERNEL].concat());
    project.tune("-v").ok().says("seed = 11400714819323198485), `y[32]` is").lacks("warning");
    let winners = project.winners();
    let tile = |name: &str| winners.iter().find(|one| one["function"] == name).unwrap()["params"]["TILE"].clone();
    assert_eq!([tile("right"), tile("tail")], [32, 16]);
    assert_eq!(winners[0]["workload"]["seed"], 0x9E37_79B9_7F4A_7C15u64);
    project.cargo("run").env("TUNE_MODE", "locked").ok().lacks("warning").says("failed verification");

    project.edit("src/main.rs", "right_tuning::with_params(&queue, params,", "right(&queue,");
    let plain_call = project.cargo("check").env("TUNE_MODE", "locked").fails();
    plain_call.says("`right` cannot choose its own constants, since `w` is packed").says("`right_tuning::with_params`");

    project.edit("src/host.rs", "tile as usize + 1)", "tile as usize + 2)");
    project.tune("check").fails().says("stale: `right`");
    project
        .tune("right")
        .fails()
        .says("the packer `pack` (src/host.rs:2) given `(")
        .says(", ..)` panics at src/host.rs:4")
        .says("src/main.rs:");
}
