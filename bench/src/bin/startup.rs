//! How much sooner a program that blurs once ends with an embedded binary than from source, with empty driver caches.
//! The binary is one that the build made, or one that `cargo tune --binaries` kept.

use anyhow::Result;
use clap::Parser;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use tune_bench::blur;
use tune_tests::{Project, Run, target_folder};

const NAME: &str = "blur-startup";

#[derive(Parser)]
struct Args {
    /// Runs of each form, taken in turns
    #[arg(long, default_value = "11")]
    runs: std::num::NonZeroUsize,
    /// Configurations to try for the winner that all programs launch
    #[arg(long, default_value_t = 20)]
    evals: u32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let project = blur::project(NAME);
    let (binary, tune) = ("loaded from an embedded binary", format!("--evals {}", args.evals));
    // Each program's name, how it is tuned, the mode that it is built in, and what it says of its kernel.
    let forms = [
        ("source", tune.clone(), "locked", "compiled from source"),
        ("built", tune.clone(), "auto", binary),
        ("kept", format!("{tune} --binaries"), "locked", binary),
    ];
    for (name, tune, mode, _) in &forms {
        let said = project.tune(tune).ok().stderr;
        said.lines().filter(|line| line.contains(".binaries")).for_each(|line| println!("{}", line.trim()));
        project.cargo("build --release").env("TUNE_MODE", mode).ok();
        std::fs::copy(target_folder().join("release").join(NAME), project.root().join(name))?;
    }
    let mut times = forms.each_ref().map(|_| Vec::new());
    for _ in 0..args.runs.get() {
        for ((name, .., form), times) in forms.iter().zip(&mut times) {
            let (mut program, started) = (cold(&project, name.as_ref()), Instant::now());
            let outcome = program.ok();
            times.push(started.elapsed().as_secs_f64() * 1e3);
            outcome.says("tuned on this device").says(form);
        }
    }
    let params = &project.winners()[0]["params"];
    let winner = blur::PARAMS.map(|name| format!("{name}={}", params[name])).join(" ");
    println!("{winner}");
    for ((name, _, mode, _), times) in forms.iter().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        // A binary that started sooner only to run slower would be no gain.
        let kernel = cold(&project, name.as_ref()).arg(&winner).ok().stdout.trim().parse::<f64>()? / 1e6;
        let (least, most) = (times[0], times[times.len() - 1]);
        let (time, size) = (median(times), project.root().join(name).metadata()?.len() >> 10);
        println!("{name}, {mode}: {time:.0} ms ({least:.0} to {most:.0}); later launches {kernel:.2} ms; {size} KiB");
    }
    let [source, built, kept] = times.map(|times| median(&times));
    println!("{:.1} times sooner with the build's binary, and {:.1} with the kept one", source / built, source / kept);
    Ok(())
}

/// One of the programs, with nothing in PoCL's, NVIDIA's or any other cache under `XDG_CACHE_HOME`.
fn cold(project: &Project, program: &Path) -> Command {
    let caches = project.root().join("caches");
    let _ = std::fs::remove_dir_all(&caches);
    let mut command = project.command(project.root().join(program));
    command.env("XDG_CACHE_HOME", &caches).env("CUDA_CACHE_PATH", &caches).env_remove("POCL_CACHE_DIR");
    command
}

fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2]
}
