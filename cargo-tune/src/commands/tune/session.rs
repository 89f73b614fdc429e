//! Has one task tuned, says how it went, and stores what came of it. The threads of all devices share one [`Session`].

use super::display::{self, Display};
use super::flags::SearchFlags;
use crate::diagnostics;
use crate::project::{read_cache, shown};
use crate::shell::{self, Interrupted};
use crate::winners::{self, Winner};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tune_core::tuning::SearchOptions;
use tune_engine::device::Device;
use tune_project::cache::record::Entry;
use tune_project::cache::update::{Updated, update};
use tune_project::cache::{self, record, shard_file};
use tune_project::mistake::Mistake;
use tune_project::package::{Tunable, label};
use tune_project::tuning::schedule::{Runner, Turn, Work};
use tune_project::tuning::task::{self, Part, Report, Settings, Task, Tuner};
use tune_source::digest;
use tune_spec::function::Site;

/// A winner that takes this many times as long as before an edit gets a warning. Less may be the machine's doing.
const NOTABLY_SLOWER: f64 = 1.5;

/// One command's tuning.
pub(crate) struct Session {
    settings: Settings,
    flags: SearchFlags,
    /// Whether to forget the journal, and to replace entries that are only confirmed.
    pub(crate) is_fresh: bool,
    /// Whether several devices talk at once.
    pub(crate) shares_terminal: bool,
    /// Where shard files go, if not beside the cache.
    pub(crate) shard_folder: Option<PathBuf>,
    /// Also held while a file is written, since identical devices share their files.
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    winners: Vec<Winner>,
    /// The functions whose right output is their own default's.
    without_reference: BTreeSet<String>,
    successes: usize,
    failures: usize,
}

impl Runner for Session {
    type Error = anyhow::Error;

    fn is_interrupted(&self) -> bool {
        self.settings.stop.load(Ordering::Relaxed)
    }

    fn open(&self, device: &Device) -> Result<Option<Tuner>> {
        let label = device.to_string();
        let waiting = if self.shares_terminal { Display::in_lines(&label) } else { Display::new(&label) };
        match Tuner::open(device, self.settings.clone(), &|event| waiting.show(&event)) {
            Err(task::Error::Stopped) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    fn run(&self, tuner: &mut Tuner, work: Work, part: Part, turn: Turn) -> Result<()> {
        let search = self.flags.over(&work.tunable.function.search, turn.spent, turn.tasks_left);
        self.tune(tuner, work, search, part)
    }
}

impl Session {
    pub(crate) fn new(settings: Settings, flags: SearchFlags) -> Self {
        Self { settings, flags, is_fresh: false, shares_terminal: false, shard_folder: None, tally: Mutex::default() }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn display(&self, label: &str, device: &record::Device) -> Display {
        if self.shares_terminal {
            Display::in_lines(&format!("{label} on {}", device.id()))
        } else {
            Display::new(label)
        }
    }

    /// A mistake in the function is reported and counted, so that the others are still tuned.
    pub(crate) fn tune(&self, tuner: &mut Tuner, work: Work, search: SearchOptions, part: Part) -> Result<()> {
        let (Work { tunable, instance }, device) = (work, tuner.device().clone());
        let what = format!("{} on {}:{}", instance.label(), device.backend, device.label);
        match part {
            Part::Whole => shell::status("Tuning", what),
            Part::Shard(shard) => shell::status("Tuning", format_args!("{what}, shard {shard}")),
            Part::Finals(_) => shell::status("Comparing", format_args!("the finalists of {what}")),
        }
        let (started, cache) = (Instant::now(), read_cache(tunable)?);
        let task = Task {
            instance,
            workloads: (0..instance.function().workloads.len()).collect(),
            search,
            cache: &cache.results,
            most_rivals: usize::MAX,
            is_fresh: self.is_fresh && !matches!(part, Part::Finals(_)),
        };
        let display = self.display(&instance.label(), &device);
        let report = tuner.tune(&task, part, &|event| display.show(&event));
        drop(display);
        let report = report.and_then(|report| {
            if report.may_hide_bad_launch(instance) && !self.is_interrupted() {
                tuner.check_launches(instance).map_err(task::Error::Mistake)?;
            }
            Ok(report)
        });
        let mut tally = self.tally();
        match report {
            // A signal to the whole job also ends the workers, which is no fault of the function's.
            Err(_) if self.is_interrupted() => {}
            Err(task::Error::Unable(why)) => {
                shell::warn(format_args!("`{}` is not tuned on {}: {why}", instance.label(), device.id()));
            }
            Err(error) => {
                let site =
                    if let task::Error::Mistake(mistake) = &error { mistake.site.clone() } else { Site::Function };
                shell::error(diagnostics::mistake(tunable, &Mistake { site, message: error.to_string() }));
                tally.failures += 1;
            }
            Ok(report) => {
                if self.shares_terminal {
                    shell::status("Finished", format_args!("{} on {}", instance.label(), device.id()));
                }
                display::summarise(&report, started.elapsed());
                self.store(&mut tally, tunable, &device, part, report)?;
                tally.successes += 1;
                if !matches!(part, Part::Shard(_)) && tunable.function.is_own_reference() {
                    tally.without_reference.insert(tunable.name().into());
                }
            }
        }
        Ok(())
    }

    fn store(
        &self,
        tally: &mut Tally,
        tunable: &Tunable,
        device: &record::Device,
        part: Part,
        report: Report,
    ) -> Result<()> {
        if let Part::Shard(shard) = part {
            // A merge takes the file to mean that the shard is done. Until then the journal has it all.
            if !self.is_interrupted() {
                let package = digest(tunable.root.as_os_str().as_encoded_bytes());
                let aside = self.shard_folder.as_ref().map(|folder| folder.join(&package[..8]).join(tunable.name()));
                let folder = aside.unwrap_or_else(|| cache::folder_of(tunable));
                shell::status("Wrote", shown(&shard_file::add(&folder, tunable, device, shard, report.findings)?));
            }
            return Ok(());
        }
        let cache = read_cache(tunable)?;
        let Updated { entries, written } = update(tunable, &cache, device, report.entries.clone(), self.is_fresh)?;
        match written {
            Some(path) => shell::status("Wrote", shown(&path)),
            None => shell::status("Unchanged", "the cached winners stand"),
        }
        for (standing, measured) in entries.into_iter().zip(&report.entries) {
            let before = cache.entries_on(device).iter().find(|old| old.is_for_same_call(measured));
            let (entry, before_ns) = (as_timed_now(standing, measured), before.map(|old| old.time_ns));
            if before.is_some_and(|old| old.fingerprint != entry.fingerprint) {
                warn_if_slower(tunable, &entry, before_ns);
            }
            let unmeasured = tunable.unmeasured(device, &entry);
            let (function, device) = (tunable.name().into(), device.clone());
            let winner = Winner { function, device, entry, is_fresh: true, unmeasured, before_ns };
            let is_same = |known: &&mut Winner| {
                (&known.function, &known.entry.fingerprint) == (&winner.function, &winner.entry.fingerprint)
                    && known.device.is(&winner.device)
            };
            match tally.winners.iter_mut().find(is_same) {
                Some(known) => *known = Winner { before_ns: known.before_ns, ..winner },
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
        if !tally.without_reference.is_empty() {
            let names: Vec<String> = tally.without_reference.iter().map(|name| format!("`{name}`")).collect();
            shell::print(format_args!(
                "note: for {}, the only reference is the default configuration, so a mistake that every configuration \
                 shares is not found; `reference = ..` names an independent one",
                names.join(", ")
            ))?;
        }
        outcome?;
        ensure!(!self.is_interrupted(), Interrupted);
        ensure!(tally.failures == 0, "{} could not be tuned", shell::counted(tally.failures, "function", "functions"));
        ensure!(tally.successes > 0, "nothing could be tuned on this machine");
        Ok(())
    }
}

/// An entry that was only confirmed keeps its old times in the cache. The table has today's.
fn as_timed_now(standing: Entry, measured: &Entry) -> Entry {
    match measured.time_of(&standing.params) {
        Some(time_ns) => Entry { time_ns, default_ns: measured.default_ns, ..standing },
        None => standing,
    }
}

fn warn_if_slower(tunable: &Tunable, entry: &Entry, before_ns: Option<u64>) {
    if let Some(before) = before_ns.filter(|before| entry.time_ns as f64 > *before as f64 * NOTABLY_SLOWER) {
        shell::warn(format_args!(
            "`{}` for {} is {} than before the edit: {}, and now {}",
            label(tunable.name(), &entry.types),
            entry.workload,
            shell::change(before, entry.time_ns),
            shell::time(before),
            shell::time(entry.time_ns)
        ));
    }
}
