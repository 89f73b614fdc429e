//! `cargo tune`: tunes, and writes the cache.

mod crew;
mod display;
mod flags;
mod run;

pub(crate) use display::Display;
pub(crate) use flags::SearchFlags;
pub(crate) use run::{Run, Work};

use crate::project::{Function, Project};
use crate::shell::{self, Interrupted};
use crate::store;
use crate::workspace::Selection;
use anyhow::{Context, Result, bail, ensure};
use crew::Crew;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tune_engine::journal::Home;
use tune_engine::tuner::{Findings, Part, Settings, Shard};
use tune_engine::{WorkerCommand, device};
use tune_spec::cache::Device;

#[derive(Default, PartialEq, clap::Args)]
pub(crate) struct Args {
    /// The functions to tune [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// A position, type, id or part of a name from `cargo tune devices`, or `all`; repeatable
    /// [default: TUNE_DEVICE, else each back end's best]
    #[arg(long, value_name = "D")]
    device: Vec<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// Search only part I of N, counting from 1; `cargo tune merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Where `submit` has its shards write, so that the package stays as it is until they are merged
    #[arg(long, hide = true, requires = "shard")]
    shard_folder: Option<PathBuf>,
    /// Measure everything again, whatever the journal holds
    #[arg(long)]
    fresh: bool,
    /// How many workers compile at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    let functions = to_tune(&project)?;
    let works_on = |device: &Device| -> Vec<Work> {
        let all = functions.iter().flat_map(|&function| {
            function.tunable.problems().iter().map(move |(problem, _)| Work { function, problem })
        });
        all.filter(|work| work.problem.backend == device.backend).collect()
    };
    let mut devices = crew::chosen(&args.device)?;
    let first = devices[0].to_string();
    devices.retain(|device| !works_on(&device::record(device)).is_empty());
    ensure!(!devices.is_empty(), "no function has a kernel for {first}");

    let mut crew = Crew::new(&devices);
    let jobs = args.jobs.or(std::thread::available_parallelism().ok()).map(|jobs| jobs.get().div_ceil(crew.width()));
    let mut run = Run::new(settings(jobs)?);
    (run.is_fresh, run.is_crowded, run.shard_folder) = (args.fresh, crew.width() > 1, args.shard_folder.clone());
    if let Some(shard) = args.shard {
        return run.finish(crew.work(&run, (&args.search, 0), Part::Shard(shard), works_on));
    }
    // Devices that stand in for each other then time each other's finalists, which none knew when it began.
    let records: Vec<Device> = devices.iter().map(device::record).collect();
    let has_peer = |own: &Device| {
        records.iter().any(|other| (other.backend, other.kind) == (own.backend, own.kind) && !other.is(own))
    };
    let behind = |device: &Device| {
        let is_behind = |work: &Work| has_peer(device) && store::is_behind(work.function, work.problem, device);
        works_on(device).into_iter().filter(is_behind).collect()
    };
    let reserve = records.iter().filter(|own| has_peer(own)).map(|own| works_on(own).len()).max().unwrap_or(0);
    let tuned = crew.work(&run, (&args.search, reserve), Part::Whole, works_on);
    run.finish(tuned.and_then(|()| crew.work(&run, (&args.search, 0), Part::Finals(&Findings::new()), behind)))
}

/// The functions that have a workload. A damaged cache is found now, not after minutes of tuning.
pub(crate) fn to_tune(project: &Project) -> Result<Vec<Function<'_>>> {
    for function in project.functions() {
        function.cache()?;
        if !function.tunable.is_tuned() && !function.tunable.function.params.is_empty() {
            shell::warn(format_args!("`{}` is not tuned: it has no `workload(..)`", function.name()));
        }
    }
    let functions: Vec<_> = project.functions().filter(|function| function.tunable.is_tuned()).collect();
    if functions.is_empty() {
        bail!(
            "there is no `#[tunable]` function with a `workload(..)` here\nhelp: -p and --workspace choose other packages"
        );
    }
    Ok(functions)
}

/// How every command that measures runs its workers. From here on, Ctrl-C asks the tuner to stop.
pub(crate) fn settings(jobs: Option<usize>) -> Result<Settings> {
    let spare = std::env::temp_dir().join("tune-home");
    let (home, warning) = Home::locate(std::env::var_os("TUNE_HOME").as_deref()).or_spare(&spare);
    warning.iter().for_each(shell::warn);
    let timeout = std::env::var("TUNE_TIMEOUT").ok().filter(|text| !text.is_empty());
    let timeout = timeout.map(|text| tune_build::__private::seconds("TUNE_TIMEOUT", text.trim())).transpose()?;
    let stop = Arc::new(AtomicBool::new(false));
    let stopping = Arc::clone(&stop);
    ctrlc::set_handler(move || match stopping.swap(true, Ordering::Relaxed) {
        true => std::process::exit(Interrupted::STATUS.into()),
        false => shell::status("Stopping", "once the best so far is verified; Ctrl-C again stops at once"),
    })?;
    let worker = WorkerCommand::this_program().context("cannot find this program, to start it as a worker")?;
    Ok(Settings { worker, home, jobs, timeout, stop })
}
