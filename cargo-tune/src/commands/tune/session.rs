//! Has one task tuned, says how it went, and stores what came of it. The threads of all devices share one [`Session`].

use super::display::{self, Display};
use super::flags::SearchFlags;
use crate::diagnostics;
use crate::project::{read_all_results, read_cache, shown};
use crate::shell::{self, Interrupted};
use crate::winners::{self, Winner, in_package};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tune_core::tuning::SearchOptions;
use tune_engine::device::Device;
use tune_project::cache::entry::Entry;
use tune_project::cache::update::{News, update};
use tune_project::cache::{self, record, shard_file};
use tune_project::mistake::Mistake;
use tune_project::package::label;
use tune_project::tuning::schedule::{Runner, Turn, Work};
use tune_project::tuning::task::{Findings, Part, Settings, Shard, Task};
use tune_project::tuning::{Done, Error, FaultJournal, Tuner};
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
    /// The instances, each with its device, that could not be tuned in full.
    failed: BTreeSet<String>,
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
            Err(Error::Stopped) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    fn seconds(&self) -> Option<f64> {
        self.flags.seconds
    }

    fn run(&self, tuner: &mut Tuner, work: Work, part: Part, turn: Turn) -> Result<bool> {
        let search = self.flags.over(&work.search(), turn.spent, turn.part_of_rest);
        Ok(self.tune(tuner, work, search, part, self.is_fresh && !turn.is_resumed)? == Stored::Unfinished)
    }
}

/// How much a task has put in the cache, or in a shard's file.
#[derive(PartialEq)]
pub(crate) enum Stored {
    /// All that it could find.
    Everything,
    /// Its best so far, which more time may improve.
    Unfinished,
    /// It lacks some workload, or all.
    Less,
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
    pub(crate) fn tune(
        &self,
        tuner: &mut Tuner,
        work: Work,
        search: SearchOptions,
        part: Part,
        is_fresh: bool,
    ) -> Result<Stored> {
        let (Work { tunable, one }, device) = (work, tuner.device().clone());
        let instance = &one.instance;
        let what =
            format!("{} on {}:{}", in_package(&tunable.dependency, instance.label()), device.backend, device.label);
        match part {
            Part::Whole => shell::status("Tuning", what),
            Part::Shard(shard) => shell::status("Tuning", format_args!("{what}, shard {shard}")),
            Part::Finals(_) => shell::status("Comparing", format_args!("the finalists of {what}")),
        }
        let (started, mut cache) = (Instant::now(), read_all_results(tunable)?);
        if !matches!(part, Part::Shard(_)) {
            FaultJournal::new(&self.settings.home, one, &device).add_lasting_to(&mut cache);
        }
        let workloads = Vec::from_iter(0..one.fingerprints.len());
        let task = Task { one, workloads, search, cache: &cache, most_to_compare: usize::MAX, is_fresh };
        let display = self.display(&instance.label(), &device);
        let Done { result, faults } = tuner.tune(&task, part, &|event| display.show(&event));
        drop(display);
        let result = result.and_then(|report| {
            if report.may_hide_bad_launch(instance) && !self.is_interrupted() {
                tuner.check_launches(instance).map_err(Error::Mistake)?;
            }
            Ok(report)
        });
        let (mut tally, mut stored) = (self.tally(), Stored::Less);
        let mut news = News { faults, is_forced: is_fresh && !self.is_interrupted(), ..News::default() };
        let not_tuned = |why| format!("`{}` is not tuned on {}: {why}", instance.label(), device.id());
        match result {
            // A signal to the whole job also ends the workers, which is no fault of the function's.
            Err(_) if self.is_interrupted() => {}
            Err(Error::Unsupported(why)) => {
                shell::warn(not_tuned(why));
                news.unsupported = task.workloads;
            }
            Err(Error::NoCompiler(why)) => shell::warn(not_tuned(why)),
            Err(Error::Unable(why)) => {
                shell::error(not_tuned(why));
                tally.failed.insert(what_failed(work, &device));
            }
            Err(error) => {
                let site = if let Error::Mistake(mistake) = &error { mistake.site.clone() } else { Site::Function };
                shell::error(diagnostics::mistake(tunable, &Mistake { site, message: error.to_string() }));
                tally.failed.insert(what_failed(work, &device));
            }
            Ok(report) => {
                if self.shares_terminal {
                    shell::status("Finished", format_args!("{} on {}", instance.label(), device.id()));
                }
                display::summarise(&report, started.elapsed());
                tally.successes += 1;
                tally.failed.extend((report.left_out > 0).then(|| what_failed(work, &device)));
                if let Part::Shard(shard) = part {
                    self.store_shard(work, &device, shard, report.findings)?;
                } else if tunable.function.is_own_reference() {
                    tally.without_reference.insert(tunable.name().into());
                }
                stored = match report.left_out {
                    0 if report.is_complete || report.measured == 0 => Stored::Everything,
                    0 => Stored::Unfinished,
                    _ => Stored::Less,
                };
                (news.entries, news.unsupported) = (report.entries, report.unsupported);
            }
        }
        if !matches!(part, Part::Shard(_)) {
            store(&mut tally, work, &device, &news)?;
        }
        Ok(stored)
    }

    fn store_shard(&self, work: Work, device: &record::Device, shard: Shard, findings: Findings) -> Result<()> {
        // A merge takes the file to mean that the shard is done. Until then the journal has it all.
        if !self.is_interrupted() {
            let tunable = work.tunable;
            let package = digest(tunable.cache.as_os_str().as_encoded_bytes());
            let aside = self.shard_folder.as_ref().map(|folder| folder.join(&package[..8]).join(tunable.name()));
            let folder = aside.unwrap_or_else(|| cache::folder_of(tunable));
            shell::status("Wrote", shown(&shard_file::add(&folder, tunable, device, shard, findings)?));
        }
        Ok(())
    }

    /// Prints the winners, whatever the `outcome`, and then says whether all went well.
    pub(crate) fn finish(&self, outcome: Result<()>) -> Result<()> {
        let mut tally = self.tally();
        tally
            .winners
            .sort_by(|a, b| (&a.dependency, &a.function, &a.device).cmp(&(&b.dependency, &b.function, &b.device)));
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
        ensure!(
            tally.failed.is_empty(),
            "{} could not be tuned",
            shell::counted(tally.failed.len(), "function", "functions")
        );
        ensure!(tally.successes > 0, "nothing could be tuned on this machine");
        Ok(())
    }
}

fn what_failed(work: Work, device: &record::Device) -> String {
    format!("{} {} {}", work.tunable.cache.display(), work.one.instance.label(), device.id())
}

/// Puts `news` in the cache, and the winners that then stand in the `tally`.
fn store(tally: &mut Tally, Work { tunable, one }: Work, device: &record::Device, news: &News) -> Result<()> {
    if news.entries.is_empty() && news.faults.0.is_empty() && news.unsupported.is_empty() {
        return Ok(());
    }
    let before = read_cache(tunable)?;
    match update(tunable, one, &before, device, news)? {
        Some(path) => shell::status("Wrote", shown(&path)),
        None if news.entries.is_empty() => {}
        None => shell::status("Unchanged", "the cached winners stand"),
    }
    for mut winner in winners::of_cache(Some(tunable), &read_cache(tunable)?.results) {
        let measured = news.entries.iter().find(|measured| measured.fingerprint == winner.entry.fingerprint);
        let Some(measured) = measured.filter(|_| winner.device.is(device)) else { continue };
        // An entry that was only confirmed keeps its old times in the cache. The table has today's.
        let now = if measured.is_range() { Some(measured.time_ns()) } else { measured.time_of(&winner.summary.params) };
        if let Some(time_ns) = now {
            (winner.summary.time_ns, winner.summary.default_ns) = (time_ns, measured.default_ns);
        }
        let old = before.entries_on(device).iter().find(|old| old.is_for_same_workload(measured));
        winner.before_ns = old.map(Entry::time_ns);
        if old.is_some_and(|old| old.fingerprint != measured.fingerprint) {
            warn_if_slower(&winner);
        }
        let is_same = |known: &&mut Winner| {
            (&known.function, &known.entry.fingerprint) == (&winner.function, &measured.fingerprint)
                && known.dependency == winner.dependency
                && known.device.is(device)
        };
        match tally.winners.iter_mut().find(is_same) {
            Some(known) => *known = Winner { before_ns: known.before_ns, ..winner },
            None => tally.winners.push(winner),
        }
    }
    Ok(())
}

fn warn_if_slower(Winner { function, summary: now, before_ns, .. }: &Winner) {
    if let Some(before) = before_ns.filter(|before| now.time_ns as f64 > *before as f64 * NOTABLY_SLOWER) {
        shell::warn(format_args!(
            "`{}` for {} is {} than before the edit: {}, and now {}",
            label(function, &now.types),
            now.workload,
            shell::change(before, now.time_ns),
            shell::time(before),
            shell::time(now.time_ns)
        ));
    }
}
