//! How many planted mistakes verifying catches, whether it rejects what is right, and how much it compiles.

mod caught;
mod compilations;
mod judge;
mod making;
mod mutant;
mod package;
mod report;
mod right;
mod subjects;
mod verifier;

use clap::Parser;
use std::path::{Path, PathBuf};

#[derive(Parser)]
struct Args {
    /// Where the judge's verdicts and the driver's compiled programs are kept [default: target/mutants]
    #[arg(long, global = true)]
    folder: Option<PathBuf>,
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Plant mistakes, have a long random test judge them, and count the wrong ones that verifying rejects
    Caught(caught::Args),
    /// Verify right configurations, as they are and with fast maths, and list all that is said against them
    Right(right::Args),
    /// Count the compilations for each finalist of a kernel whose sizes are `define`s
    Compilations,
    #[command(hide = true)]
    JudgeOne(judge::Trial),
}

fn main() -> anyhow::Result<()> {
    tune_engine::serve_if_worker();
    let Args { folder, benchmark } = Args::parse();
    let folder = std::path::absolute(folder.unwrap_or_else(|| tune_tests::target_folder().join("mutants")))?;
    match benchmark {
        Benchmark::Caught(args) => {
            set_up_driver(&folder.join("pocl"))?;
            caught::run(&args, &folder)
        }
        Benchmark::Right(args) => {
            set_up_driver(&folder.join("pocl"))?;
            right::run(&args)
        }
        Benchmark::Compilations => {
            let cache = tempfile::tempdir()?;
            set_up_driver(cache.path())?;
            compilations::run(cache.path())
        }
        Benchmark::JudgeOne(trial) => trial.run(),
    }
}

/// Has PoCL keep its programs in `cache`, and compile a kernel once for all shapes of group. Child processes inherit that.
fn set_up_driver(cache: &Path) -> std::io::Result<()> {
    // SAFETY: the program has no other thread yet.
    unsafe {
        std::env::set_var("POCL_CACHE_DIR", cache);
        std::env::set_var("POCL_WORK_GROUP_SPECIALIZATION", "0");
    }
    std::fs::create_dir_all(cache)
}
