//! Has one task tuned, says how it went, and stores what came of it. The threads of all devices share one [`Run`].

use super::display::{self, Display};
use crate::project::{Function, shown};
use crate::shell::{self, Interrupted};
use crate::winners::{self, Winner};
use crate::{shards, store};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tune_engine::device::Device;
use tune_engine::tuner::{self, Part, Report, Settings, Task, Tuner};
use tune_spec::cache;
use tune_spec::fingerprint::digest;
use tune_spec::function::SearchOptions;
use tune_spec::problem::Problem;

/// One type of one function, on one back end.
#[derive(Clone, Copy)]
pub(crate) struct Work<'a> {
    pub(crate) function: Function<'a>,
    pub(crate) problem: &'a Problem,
}

pub(crate) struct Run {
    pub(crate) settings: Settings,
    /// Whether to forget the journal, and to replace entries that are only confirmed.
    pub(crate) is_fresh: bool,
    /// Whether several devices talk at once.
    pub(crate) is_crowded: bool,
    /// Where shard files go, if not beside the cache.
    pub(crate) shard_folder: Option<PathBuf>,
    /// Also held while a file is written, since identical devices share their files.
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    winners: Vec<Winner>,
    successes: usize,
    failures: usize,
}

impl Run {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, is_fresh: false, is_crowded: false, shard_folder: None, tally: Mutex::default() }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.settings.stop.load(Ordering::Relaxed)
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn display(&self, label: &str, device: &cache::Device) -> Display {
        if self.is_crowded { Display::in_lines(&format!("{label} on {}", device.id())) } else { Display::new(label) }
    }

    /// Waits for the device; `None` if the user stops that.
    pub(crate) fn open(&self, device: &Device) -> Result<Option<Tuner>> {
        let label = device.to_string();
        let waiting = if self.is_crowded { Display::in_lines(&label) } else { Display::new(&label) };
        match Tuner::open(device, self.settings.clone(), &|event| waiting.show(&event)) {
            Err(tuner::Error::Stopped) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    /// A mistake in the function is reported and counted, so that the others are still tuned.
    pub(crate) fn tune(&self, tuner: &mut Tuner, work: Work, search: SearchOptions, part: Part) -> Result<()> {
        let (Work { function, problem }, device) = (work, tuner.device().clone());
        let what = format!("{} on {}:{}", problem.label(), device.backend, device.label);
        match part {
            Part::Whole => shell::status("Tuning", what),
            Part::Shard(shard) => shell::status("Tuning", format_args!("{what}, shard {shard}")),
            Part::Finals(_) => shell::status("Comparing", format_args!("the finalists of {what}")),
        }
        let (started, cache) = (Instant::now(), function.cache()?);
        let task = Task {
            problem,
            workloads: (0..problem.function().workloads.len()).collect(),
            search,
            cache: &cache.results,
            most_rivals: usize::MAX,
            space: None,
            is_fresh: self.is_fresh && !matches!(part, Part::Finals(_)),
        };
        let display = self.display(&problem.label(), &device);
        let report = tuner.tune_part(&task, part, &|event| display.show(&event));
        drop(display);
        let mut tally = self.tally();
        match report {
            // A signal to the whole job also ends the workers, which is no fault of the function's.
            Err(_) if self.is_interrupted() => {}
            Err(tuner::Error::Unable(why)) => {
                shell::warn(format_args!("`{}` is not tuned on {}: {why}", problem.label(), device.id()));
            }
            Err(error) => {
                shell::error(function.blame(&error.to_string()));
                tally.failures += 1;
            }
            Ok(report) => {
                if self.is_crowded {
                    shell::status("Finished", format_args!("{} on {}", problem.label(), device.id()));
                }
                display::summarise(&report, started.elapsed());
                self.store(&mut tally, function, &device, part, report)?;
                tally.successes += 1;
            }
        }
        Ok(())
    }

    fn store(
        &self,
        tally: &mut Tally,
        function: Function,
        device: &cache::Device,
        part: Part,
        report: Report,
    ) -> Result<()> {
        if let Part::Shard(shard) = part {
            // A merge takes the file to mean that the shard is done. Until then the journal has it all.
            if !self.is_interrupted() {
                let package = digest(function.root.as_os_str().as_encoded_bytes());
                let aside = self.shard_folder.as_ref().map(|folder| folder.join(&package[..8]).join(function.name()));
                let folder = aside.unwrap_or_else(|| function.folder());
                shell::status("Wrote", shown(&shards::add(&folder, function, device, shard, report.findings)?));
            }
            return Ok(());
        }
        let (entries, written) = store::update(function, device, report.entries, self.is_fresh)?;
        match written {
            Some(path) => shell::status("Wrote", shown(&path)),
            None => shell::status("Unchanged", "the cached winners stand"),
        }
        for entry in entries {
            let winner = Winner { function: function.name().into(), device: device.clone(), entry, is_fresh: true };
            let is_same = |known: &&mut Winner| {
                (&known.function, &known.entry.fingerprint) == (&winner.function, &winner.entry.fingerprint)
                    && known.device.is(device)
            };
            match tally.winners.iter_mut().find(is_same) {
                Some(known) => *known = winner,
                None => tally.winners.push(winner),
            }
        }
        Ok(())
    }

    /// Prints the winners, whatever the `outcome`, and then says whether all went well.
    pub(crate) fn finish(&self, outcome: Result<()>) -> Result<()> {
        let mut tally = self.tally();
        tally.winners.sort_by(|a, b| (&a.function, &a.device).cmp(&(&b.function, &b.device)));
        if !tally.winners.is_empty() {
            shell::print(winners::table(&tally.winners))?;
        }
        outcome?;
        ensure!(!self.is_interrupted(), Interrupted);
        ensure!(tally.failures == 0, "{} could not be tuned", shell::counted(tally.failures, "function", "functions"));
        ensure!(tally.successes > 0, "nothing could be tuned on this machine");
        Ok(())
    }
}
