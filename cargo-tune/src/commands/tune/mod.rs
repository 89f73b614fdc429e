//! `cargo tune`: tunes, and writes the cache.

mod display;
mod flags;

pub(crate) use display::Display;
pub(crate) use flags::SearchFlags;

use crate::project::{Function, Project, shown};
use crate::shell::{self, Interrupted};
use crate::winners::{self, Winner};
use crate::{store, workspace::Selection};
use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use tune_engine::WorkerCommand;
use tune_engine::device::{self, Device};
use tune_engine::journal::Home;
use tune_engine::tuner::{self, Settings, Task, Tuner};
use tune_spec::problem::Problem;

#[derive(Default, PartialEq, clap::Args)]
pub(crate) struct Args {
    /// The functions to tune [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// A position, type, id or part of a name from `cargo tune devices` [default: TUNE_DEVICE, else each back end's best]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// Measure everything again, whatever the journal holds
    #[arg(long)]
    fresh: bool,
    /// How many workers compile at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
}

/// One run of the command.
struct Run<'a> {
    args: &'a Args,
    settings: Settings,
    /// Seconds spent tuning. Waiting for a device does not count.
    spent: f64,
    tasks_left: usize,
    winners: Vec<Winner>,
    failures: usize,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    let functions = to_tune(&project)?;
    let selector = args.device.clone().or_else(|| std::env::var("TUNE_DEVICE").ok());
    let devices = device::chosen(selector.as_deref())?;
    let tasks_on = |device: &Device| -> Vec<(Function, &Problem)> {
        let all =
            functions.iter().flat_map(|function| function.tunable.problems().iter().map(|(one, _)| (*function, one)));
        all.filter(|(_, problem)| problem.backend == device::backend(device)).collect()
    };
    let tasks_left = devices.iter().map(|device| tasks_on(device).len()).sum();
    ensure!(tasks_left > 0, "no function has a kernel for {}", devices[0]);
    let settings = settings(args.jobs.map(usize::from))?;
    let mut run = Run { args, settings, spent: 0.0, tasks_left, winners: Vec::new(), failures: 0 };
    let tuned = devices.iter().try_for_each(|device| run.on_device(device, &tasks_on(device)));
    if !run.winners.is_empty() {
        shell::print(winners::table(&run.winners))?;
    }
    tuned?;
    ensure!(!run.is_interrupted(), Interrupted);
    ensure!(run.failures == 0, "{} could not be tuned", shell::counted(run.failures, "function", "functions"));
    ensure!(!run.winners.is_empty(), "nothing could be tuned on this machine");
    Ok(())
}

/// The functions that have a workload. A damaged cache is found now, not after minutes of tuning.
fn to_tune(project: &Project) -> Result<Vec<Function<'_>>> {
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

impl Run<'_> {
    fn is_interrupted(&self) -> bool {
        self.settings.stop.load(Ordering::Relaxed)
    }

    fn on_device(&mut self, device: &Device, tasks: &[(Function, &Problem)]) -> Result<()> {
        if tasks.is_empty() || self.is_interrupted() {
            return Ok(());
        }
        let waiting = Display::new(&device.to_string());
        let mut tuner = match Tuner::open(device, self.settings.clone(), &|event| waiting.show(&event)) {
            Err(tuner::Error::Stopped) => return Ok(()),
            opened => opened?,
        };
        drop(waiting);
        for (function, problem) in tasks {
            if !self.is_interrupted() {
                shell::status("Tuning", format_args!("{} on {device}", problem.label()));
                self.tune(&mut tuner, *function, problem)?;
                self.tasks_left -= 1;
            }
        }
        Ok(())
    }

    fn tune(&mut self, tuner: &mut Tuner, function: Function, problem: &Problem) -> Result<()> {
        let (started, cache) = (Instant::now(), function.cache()?);
        let task = Task {
            problem,
            workloads: (0..problem.function().workloads.len()).collect(),
            search: self.args.search.over(&problem.function().search, self.spent, self.tasks_left),
            cache: &cache.results,
            most_rivals: usize::MAX,
            is_fresh: self.args.fresh,
            space: None,
        };
        let display = Display::new(&problem.label());
        let report = tuner.tune(&task, &|event| display.show(&event));
        drop(display);
        self.spent += started.elapsed().as_secs_f64();
        let report = match report {
            Ok(report) => report,
            Err(tuner::Error::Stopped) if self.is_interrupted() => return Ok(()),
            Err(tuner::Error::Unable(why)) => {
                shell::warn(format_args!("`{}` is not tuned on {}: {why}", problem.label(), tuner.device().id()));
                return Ok(());
            }
            Err(error) => {
                shell::error(function.blame(&error.to_string()));
                self.failures += 1;
                return Ok(());
            }
        };
        display::summarise(&report, started.elapsed());
        let (entries, written) = store::update(function, tuner.device(), report.entries, self.args.fresh)?;
        match written {
            Some(path) => shell::status("Wrote", shown(&path)),
            None => shell::status("Unchanged", "the cached winners stand"),
        }
        let winner =
            |entry| Winner { function: function.name().into(), device: tuner.device().clone(), entry, is_fresh: true };
        self.winners.extend(entries.into_iter().map(winner));
        Ok(())
    }
}
