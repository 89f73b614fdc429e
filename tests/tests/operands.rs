//! Tuning and capturing functions whose kernels take local memory, slices, null pointers and images.

use tune_tests::{Project, Run, samples::WAIT};

/// `FORM` 1 skips a slow loop, so it wins unless it is rejected. It is wrong only where `bias` is null.
const KERNELS: &str = "
__kernel void biased(uint n, __local float *tile, __global const float *x, __global const float *bias,
                     __local float *twice, __global float *y, __global float *spare) {
    size_t i = get_global_id(0), item = get_local_id(0);
    WAIT(FORM ? 0 : 4)
    tile[item] = x[i];
    twice[item] = 2 * x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = tile[item ^ 1] + twice[item] + (bias ? bias[i] : FORM);
    if (spare) spare[i] = x[i];
}

// `FORM` 1 is wrong only below the workload's size, where most sizes would misalign the slice.
__kernel void second_half(uint n, __global const float *x, __global float *y) {
    WAIT(FORM ? 0 : 4)
    y[get_global_id(0)] = FORM && n < 1024 ? 0 : x[get_global_id(0)];
}

// `FORM` 1 is right, 2 is wrong, 3 leaves a pixel out, and 4 is wrong only for an odd width.
__kernel void halved(__read_only image2d_t from, sampler_t sampler, __write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    WAIT(FORM == 0 ? 16 : FORM == 1 ? 2 : 0)
    float4 pixel = read_imagef(from, sampler, 2 * at);
    if (FORM == 2 || (FORM == 4 && get_image_width(from) % 2)) pixel.z = 1 - pixel.z;
    if (FORM != 3 || at.x != 5 || at.y != 2) write_imagef(to, at, pixel);
}";

const OTHERS: &str = "
#[tunable(opencl = \"k.cl\", params(FORM = [0, 1]), default(FORM = 0), workload(n = 1024))]
pub fn second_half(queue: &Queue, n: u32, #[len(2 * n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(second_half(n, x.slice(n..), y), global = n, local = 1) }
}
#[tunable(opencl = \"k.cl\", params(FORM = 0..=4), default(FORM = 0), workload(w = 64, h = 32))]
fn halved(queue: &Queue, w: u32, h: u32, #[size(w, h)] from: &Image<Unorm<[u8; 4]>>,
          #[size(w / 2, h / 2)] #[out] to: &mut Image<Unorm<[u8; 4]>>) -> Result<()> {
    unsafe { launch!(halved(from, sampler!(none), to), global = [w / 2, h / 2], local = [1, 1]) }
}";

const ARGUMENTS: &str = "queue: &Queue, n: u32, #[len(2 * n)] x: &Buffer<f32>, #[len(n)] bias: Option<&Buffer<f32>>,
    #[len(n)] #[out] y: &mut Buffer<f32>, #[len(n)] #[out] spare: Option<&mut Buffer<f32>>";
const BODY: &str = "unsafe {
    launch!(biased(n, local!(f32, 64), x.slice(n..), bias, local!(f32, 64), y, spare), global = n, local = 64) }";

const HOST: &str = "
pub fn biased(n: u32, x: &[f32], bias: Option<&[f32]>, y: &mut [f32], spare: Option<&mut [f32]>) {
    let x = &x[n as usize..];
    for i in 0..n as usize {
        y[i] = x[i ^ 1] + 2.0 * x[i] + bias.map_or(0.0, |bias| bias[i]);
    }
    if let Some(spare) = spare {
        spare.copy_from_slice(x);
    }
}";

const MAIN: &str = "
fn main() -> Result<()> {
    let queue = Queue::open()?;
    let x = queue.upload(&(0..256).map(|i| i as f32).collect::<Vec<_>>())?;
    let (bias, mut y) = (queue.upload(&[0.5; 128])?, queue.zeros(128)?);
    for bias in [Some(&bias), None] {
        biased(&queue, 128, &x, bias, &mut y, None)?;
        let form = biased_tuning::explain(&queue, 128, bias.is_some(), false)?.params.form;
        println!(\"form {form} gives {}\", queue.download(&y)?[0]);
    }
    assert_eq!(second_half_tuning::explain(&queue, 1024)?.params.form, 0);
    assert_eq!(hosted_tuning::explain(&queue, 128, false, true)?.params.form, 0);
    let (from, mut to) = (queue.upload_image(2, 2, &[[1, 2, 3, 4], [9; 4], [9; 4], [9; 4]])?, queue.zeros_image(1, 1)?);
    halved(&queue, 2, 2, &from, &mut to)?;
    let form = halved_tuning::explain(&queue, 2, 2)?.params.form;
    println!(\"form {form} gives {:?}\", queue.download_image(&to)?);
    biased(&queue, 128, &x, None, &mut y, Some(&mut queue.zeros(128)?))
}";

#[test]
fn each_workload_is_verified_with_the_buffers_that_it_has() {
    let project = Project::new("operands");
    let source = format!(
        "use tune_runtime::{{Buffer, Image, Queue, Result, Unorm, tunable}};
         #[tunable(opencl = \"k.cl\", params(FORM = [0, 1]), default(FORM = 0), require(n % 128 == 0), reference = plain,
                   workload(n = 1024, spare = None), workload(n = 1024, bias = None, spare = None))]
         fn biased({ARGUMENTS}) -> Result<()> {{ {BODY} }}
         #[tunable(opencl = \"k.cl\", params(FORM = [0, 1]), require(n % 128 == 0), reference = host(\"src/host.rs\", biased),
                   workload(n = 128, bias = None), workload(n = 128, spare = None))]
         pub fn hosted({ARGUMENTS}) -> Result<()> {{ {BODY} }}
         #[tunable(opencl = \"k.cl\", define(FORM = 0))]
         fn plain({ARGUMENTS}) -> Result<()> {{ {BODY} }} {OTHERS} {MAIN}"
    );
    project.features(&["opencl", "capture"], &[]).write("k.cl", [WAIT, KERNELS].concat()).write("src/main.rs", source);
    project.write("src/host.rs", HOST).tune("").ok().says("bias=None");
    let run = project.cargo("run").env("TUNE_MODE", "locked").env("TUNE_CAPTURE", "data").ok();
    run.says("gives 385.5").says("form 0 gives 385\n").lacks("warning");
    run.says("bias = \"data/biased-1/bias.npy\", spare = None)").says("biased-3/x.npy\", bias = None)");
    run.says("form 1 gives [[1, 2, 3, 4]]").says("workload(w = 2, h = 2, from = \"data/halved-1/from.npy\")");
    assert!(std::fs::read(project.root().join("data/halved-1/from.npy")).unwrap()[..].ends_with(&[9; 12]));
    let journal: String = project.journal().iter().map(ToString::to_string).collect();
    for reason in ["`y[0]` is", "`to(0, 0)[2]` is", "`to(5, 2)[0]` is left unwritten"] {
        assert!(journal.contains(reason), "no `{reason}` in {journal}");
    }
}
