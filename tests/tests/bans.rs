//! What is known to be wrong is never launched, and `explain` says how far a choice was verified.

use tune_tests::{Project, Run};

/// `W = 4` is right. It needs a multiple of four, and all 26 configurations for other sizes are wrong.
const KERNEL: &str = "__kernel void copy(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] = W == 1 ? -x[i] : x[i];
}";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    portable = "copy.cl",
    params(W = [1, 4], U = 1..=26),
    default(W = 4, U = 1),
    require(n % W == 0, W == 1 || U <= 2),
    workload(n = 64),
    search(strategy = "full"),
)]
fn copy(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types and stays below n.
    unsafe { launch!(copy(n, x, y), global = n, local = 16) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1.0; 4])?, queue.zeros(4)?);
    println!("three: {:?}", copy(&queue, 3, &x, &mut y));
    for (w, u) in [(1, 26), (4, 2)] {
        println!("given {w}: {:?}", copy_tuning::with_params(&queue, copy_tuning::Params { w, u }, 4, &x, &mut y));
    }
    assert!(!queue.download(&y)?.contains(&-1.0));
    for n in [64, 1 << 30] {
        println!("{n}: {:?}", copy_tuning::explain(&queue, n).map(|choice| choice.to_string()));
    }
    Ok(())
}
"#;

const REFUSED: [&str; 2] = ["three: Err(NoConfiguration", "given 1: Err(NoConfiguration"];

#[test]
fn no_way_of_launching_reaches_what_the_cache_knows_to_be_wrong() {
    let project = Project::new("bans");
    project.write("src/main.rs", MAIN).write("copy.cl", KERNEL).tune("").ok();
    let path = &project.cache_files("copy")[0];
    let tuned = project.read(path);
    assert_eq!(tuned.matches("= \"wrong\"").count(), 26);
    let run = || {
        let outcome = project.cargo("run").env("TUNE_MODE", "offline").ok();
        outcome.says(REFUSED[0]).says(REFUSED[1]);
        outcome
    };
    let own = run();
    own.says("it gave wrong output on ").says("given 4: Ok").lacks("verified nowhere");
    let is_beyond = |line: &&str| line.contains("beyond the sizes that were verified, which go up to n = ");
    assert!(
        matches!(own.stdout.lines().filter(is_beyond).collect::<Vec<_>>()[..], [line] if line.starts_with("1073741824:"))
    );

    // Format 1 named only 24, and its entries were verified up to their workload.
    let (entry, faults) = tuned.split_at(tuned.find("\n[[faults]]").unwrap());
    let is_new = |line: &&str| ["checks", "verified_", "search"].iter().any(|key| line.starts_with(key));
    let old: String = entry.lines().filter(|line| !is_new(line)).map(|line| format!("{line}\n")).collect();
    let rejected: String = (1..=24).map(|u| format!("\"W=1 U={u}\" = \"wrong\"\n")).collect();
    project.write(path, old.replace("format = 3", "format = 1") + "[entry.rejected]\n" + &rejected);
    run().says("than the cache lists").says("given 4: Ok").says("go up to n = 64\"");
    project.tune("").ok();
    let renewed = project.read(path);
    for line in [
        "checks = 3",
        "\"W=1 U=26\", fault = \"wrong\"",
        "unlisted_among = 28, fault = \"wrong\", cleared = \"afresh\"",
    ] {
        assert!(renewed.contains(line), "{renewed}");
    }
    project.tune("").ok();
    assert_eq!(project.read(path), renewed);

    // A GPU with the other back end found the default wrong as well, and this device was never tuned.
    let package = tune_project::package::Package::load(&project.root(), &|_| None);
    let [opencl, cuda] = [0, 1].map(|backend| &package.functions[0].instances()[backend]);
    let on_gpu = |text: &str| text.replace("\"cpu\"", "\"gpu\"").replace("\nname = \"", "\nname = \"other-");
    let head = &tuned[..tuned.find("[entry.runners_up]").unwrap()];
    let faults = faults.replace("seen = [", "seen = [{ params = 'W=4 U=1', fault = 'crash' },");
    let without_default = on_gpu(head).replace("W=4 U=1", "W=4 U=2") + &faults;
    let on_cuda =
        without_default.replace(&opencl.fingerprints[0], &cuda.fingerprints[0]).replace(&opencl.kernel, &cuda.kernel);
    project.write(path, on_cuda.replace("\"opencl\"", "\"cuda\""));
    run().says("W = 4, U = 2\\n  not tuned: a last resort").says("it crashed on").says("verified nowhere");

    // The winner was verified here by older rules than those that it failed on the GPU.
    let head = head.replace("checks = 3\n", "").replace("W=4 U=2", "W=4 U=1");
    project.write(path, head + "[entry.runners_up]\n\"W=4 U=2\" = 999999999\n");
    project.write(path.with_file_name("gpu.toml"), without_default);
    project.tune("show").ok().says("does not launch its winner for n=64, W=4 U=1: that crashed on");
    project.tune("export --format c").ok().says("#define U 2").lacks("#define U 1");
}
