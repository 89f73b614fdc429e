//! Memory over many candidates, and time and memory against the size of the data.

use crate::{cold, installed};
use anyhow::{Result, ensure};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tune_tests::{Project, processes, samples};

/// Tunes, and gives the seconds it took and, over time, the candidates done and the MiB of the tuner and its workers.
fn follow(project: &Project) -> Result<(f64, Vec<(usize, u64)>)> {
    let resident = |id: u32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim_end_matches("kB").trim().parse::<u64>().ok())
    };
    let mut command = cold(project, installed());
    let (started, mut samples) = (Instant::now(), Vec::new());
    let mut tuner = command.args(["-q", "--strategy", "full"]).stdout(Stdio::null()).spawn()?;
    while tuner.try_wait()?.is_none() {
        let kib: u64 = processes::workers(project).into_iter().chain([tuner.id()]).filter_map(resident).sum();
        samples.push((project.journal().len(), kib / 1024));
        std::thread::sleep(Duration::from_millis(250));
    }
    ensure!(tuner.wait()?.success(), "tuning failed");
    Ok((started.elapsed().as_secs_f64(), samples))
}

pub fn run() -> Result<()> {
    let project = samples::scale("growth");
    // Each candidate is another kernel to the compiler.
    project.edit("kernels/scale.cl", "i < n", "i < n && n != 1000000000 + SPARE");
    project.edit("src/main.rs", "GROUP = [16, 64]", "GROUP = [256], SPARE = 1..=1000");
    let (_, samples) = follow(&project)?;
    for first in (0..1000).step_by(200) {
        let peak = samples.iter().filter(|(done, _)| (first..first + 200).contains(done)).map(|(_, size)| size).max();
        println!("candidates {first} to {}: at most {} MiB", first + 199, peak.unwrap_or(&0));
    }
    project.edit("src/main.rs", "1..=1000", "1..=20");
    for (old, new) in [("4096", "4_000_000"), ("4_000_000", "40_000_000")] {
        let (seconds, samples) = follow(project.edit("src/main.rs", old, new))?;
        println!("n = {new}: {seconds:.1} s, at most {} MiB", samples.iter().map(|(_, size)| size).max().unwrap_or(&0));
    }
    Ok(())
}
