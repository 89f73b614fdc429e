//! Tunes one instance on one device: gives the engine a problem and what the cache knows, and makes entries of its report.

use super::checked::check_outputs;
use super::entry::entry;
use super::prior::Prior;
use super::range_entry::range_entry;
use super::workloads::Workloads;
use crate::cache::record::{self, Entry, Results};
use crate::instance::Instance;
use crate::launches;
use crate::mistake::Mistake;
use crate::problem::wording::Wording;
use crate::problem::{FunctionProblem, properties};
use crate::warnings::valueless;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use tune_core::tuning::{Config, SearchOptions};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::journal::Home;
use tune_engine::problem::Case;
use tune_engine::tuner::{self as engine, BinaryMaker, Workload};
use tune_spec::plan::Statement;

pub use super::checked::Checked;
pub use super::entry::NEXT_BEST;
pub use tune_engine::tuner::{Benched, Benchmark, Outcome, Rejection, Settings, Shard, Trial};

/// Something to show while tuning goes on.
pub type Event = engine::Event<String>;

/// What shards measured: what came of each configuration on each workload. A key is the workload's fingerprint, which
/// for a sample of a range is followed by a space and its sizes.
pub type Findings = BTreeMap<String, BTreeMap<String, Outcome>>;

/// One thing to tune.
pub struct Task<'a> {
    /// The function, its types and its back end.
    pub instance: &'a Instance,
    /// Positions among its workloads.
    pub workloads: Vec<usize>,
    /// How to search.
    pub search: SearchOptions,
    /// The function's cache, fresh or not, on every device.
    pub cache: &'a [Results],
    /// The most winners of other devices and workloads to time.
    pub most_rivals: usize,
    /// Whether to forget what the journal holds.
    pub is_fresh: bool,
}

/// How much of a task to do.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The search and the finals.
    Whole,
    /// One shard of the search, which gives findings and no entries.
    Shard(Shard),
    /// The finals, among these findings, the journal's and the winners of other devices.
    Finals(&'a Findings),
}

/// The results of a task.
#[derive(Clone, Debug)]
pub struct Report {
    /// One for each workload that the device can run.
    pub entries: Vec<Entry>,
    /// What a shard measured, now or in an earlier run.
    pub findings: Findings,
    /// Whether the search ran to its end, rather than out of time.
    pub is_complete: bool,
    /// How many configurations were measured now, and not read from the journal.
    pub measured: u64,
    /// How many were too slow to be run to their end on some workload.
    pub too_slow: usize,
    /// The rejected configurations, by their text.
    pub rejections: Vec<(String, Rejection)>,
}

impl Report {
    /// Whether the search may not have seen every launch work. Otherwise [`Tuner::check_launches`] would find nothing.
    pub fn may_hide_bad_launch(&self, instance: &Instance) -> bool {
        let is_conditional = |step: &Statement| matches!(step, Statement::If { .. } | Statement::For { .. });
        self.measured == 0 || instance.function().plan.statements.iter().any(is_conditional)
    }
}

/// Why a task has no results.
#[derive(Clone, Debug)]
pub enum Error {
    /// The function, its kernels or its data are at fault.
    Mistake(Mistake),
    /// This device or this machine cannot run it.
    Unable(String),
    /// Another process kept the device for longer than this one would wait.
    Busy,
    /// Time ran out, or the user stopped it, before anything was verified.
    Stopped,
}

/// A device, held for measuring.
pub struct Tuner {
    engine: engine::Tuner,
    device: Device,
    record: record::Device,
    settings: Settings,
}

impl Tuner {
    /// Waits until no other process measures on `device`.
    pub fn open(device: &Device, settings: Settings, events: &dyn Fn(Event)) -> Result<Self, Error> {
        let events = |event: engine::Event| events(event.worded(|warning| warning.to_string()));
        let stop = Arc::clone(&settings.stop);
        let gave_up = || if stop.load(Ordering::Relaxed) { Error::Stopped } else { Error::Busy };
        let engine = engine::Tuner::open(device, settings.clone(), &events).ok_or_else(gave_up)?;
        Ok(Self { engine, device: device.clone(), record: record(device), settings })
    }

    /// The device as a cache names it.
    pub fn device(&self) -> &record::Device {
        &self.record
    }

    /// Looks for a launch that cannot work, which a search that has a winner does not report.
    pub fn check_launches(&self, instance: &Instance) -> Result<(), Mistake> {
        let mut maker = BinaryMaker::new(&self.device, &self.settings.worker, self.settings.timeout);
        let problem = FunctionProblem::new(instance, &self.device);
        launches::check(instance, Some(properties(&self.device)), &[], |config| {
            maker.signatures(&problem, config, &launches::checked_variant(instance, config)?).ok()
        })
    }

    /// Verifies each of `configs` at all of an instance's workloads and their probes.
    pub fn verify(&mut self, instance: &Instance, configs: &[Config], events: &(dyn Fn(Event) + Sync)) -> Vec<Checked> {
        check_outputs(&mut self.engine, &self.device, instance, configs, events)
    }

    /// Verifies and times a configuration in each of some cases.
    pub fn bench(
        &mut self,
        instance: &Instance,
        benchmarks: &[(Case, Benchmark)],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Benched>, Error> {
        let problem = FunctionProblem::new(instance, &self.device);
        let workload = |(case, benchmark): &(Case, Benchmark)| (Workload::new(case.clone()), benchmark.clone());
        let (workloads, benchmarks): (_, Vec<_>) = benchmarks.iter().map(workload).unzip();
        let task = engine::Task { workloads, ..engine::Task::single(&problem, SearchOptions::default()) };
        let wording = Wording { instance, first_workload: task.workloads.first().map(|workload| &workload.case) };
        let benched = self.engine.bench(&task, &benchmarks, &|event| events(event.worded(|it| wording.warning(it))));
        benched.map_err(|error| self.word_error(error, &wording))
    }

    /// Does `part` of a task.
    pub fn tune(&mut self, task: &Task, part: Part, events: &(dyn Fn(Event) + Sync)) -> Result<Report, Error> {
        let (problem, prior) =
            (FunctionProblem::new(task.instance, &self.device), Prior::new(task.instance, &self.record, task.cache));
        let workloads = Workloads::new(task.instance, &task.workloads, task.search.seconds);
        let given = engine_task(task, part, &problem, &workloads, &prior);
        let first_workload = task.workloads.first().map(|workload| problem.workload_case(*workload));
        let wording = Wording { instance: task.instance, first_workload: first_workload.as_ref() };
        let valueless = valueless::warnings(task.instance, &task.workloads, properties(&self.device));
        valueless.into_iter().for_each(|warning| events(Event::Warning(warning)));
        match self.engine.tune(&given, &|event| events(event.worded(|warning| wording.warning(warning)))) {
            Ok(measured) => Ok(report(task, part, &workloads, &prior, &measured)),
            Err(error) => Err(self.word_error(error, &wording)),
        }
    }

    fn word_error(&self, error: engine::Error, wording: &Wording) -> Error {
        match error {
            engine::Error::Failed(failure) if failure.cause.is_mistake() => {
                // A launch that cannot work is the cause of all else, and has a place of its own.
                let launch = failure.cause.is_compile_fault().then(|| self.check_launches(wording.instance).err());
                Error::Mistake(launch.flatten().unwrap_or_else(|| wording.mistake(&failure)))
            }
            engine::Error::Failed(failure) => Error::Unable(wording.message(&failure)),
            engine::Error::NoWorkload(failures) => {
                let messages: Vec<String> = failures.iter().map(|failure| wording.message(failure)).collect();
                Error::Unable(messages.join("\n"))
            }
            engine::Error::Stopped => Error::Stopped,
        }
    }
}

fn engine_task<'a>(
    task: &Task,
    part: Part,
    problem: &'a FunctionProblem,
    workloads: &'a Workloads,
    prior: &Prior,
) -> engine::Task<'a> {
    let findings = |given: &Workload| -> Vec<(Config, Outcome)> {
        let Part::Finals(findings) = part else { return Vec::new() };
        let found = findings.get(findings_key(given)).into_iter().flatten();
        let config = |text| task.instance.function().config_from_text(text);
        found.filter_map(|(text, outcome)| Some((config(text)?, outcome.clone()))).collect()
    };
    let with_prior = |given: &Workload| {
        let (workload, is_plain) = (given.case.workload.unwrap_or_default(), given.sample.is_none());
        Workload {
            incumbent: prior.incumbent(workload).filter(|_| is_plain),
            is_incumbent_trusted: prior.is_tuned(workload) && !task.is_fresh,
            always_verified: is_plain.then(|| prior.portable(workload)).flatten(),
            warm_starts: prior.warm_starts(
                workload,
                given.sample.as_ref().map(|sample| &sample.sizes[..]),
                task.is_fresh,
            ),
            findings: findings(given),
            ..given.clone()
        }
    };
    let ranges = workloads.ranges(|workload| prior.incumbent_rule(workload));
    let mut rivals: Vec<Config> = prior.rivals(&task.workloads).take(task.most_rivals).collect();
    for config in ranges.iter().flat_map(|range| &range.incumbent).flat_map(|region| &region.configs) {
        rivals.extend((!rivals.contains(config)).then(|| config.clone()));
    }
    engine::Task {
        problem,
        workloads: workloads.all.iter().map(with_prior).collect(),
        ranges,
        search: task.search.clone(),
        custom_strategy: None,
        always_timed: rivals,
        part: match part {
            Part::Whole => engine::Part::Whole,
            Part::Shard(shard) => engine::Part::Shard(shard),
            Part::Finals(_) => engine::Part::Finals,
        },
        is_fresh: task.is_fresh,
        ..engine::Task::single(problem, SearchOptions::default())
    }
}

/// The journal's key for a workload's finals names it among the [`Findings`] too.
fn findings_key(workload: &Workload) -> &str {
    workload.journal.as_ref().map_or("", |keys| &keys.finals)
}

fn report(task: &Task, part: Part, workloads: &Workloads, prior: &Prior, measured: &engine::Report) -> Report {
    let text = |config: &Config| task.instance.function().config_text(config);
    let (mut entries, mut findings) = (Vec::new(), Findings::new());
    for (index, given) in measured.workloads.iter().map(|position| &workloads.all[*position]).enumerate() {
        let workload = given.case.workload.unwrap_or_default();
        if let Part::Shard(shard) = part {
            let owned = measured.measurements.outcomes(index).iter().filter(|(config, _)| shard.owns(&config.0));
            let outcomes = owned.map(|(config, outcome)| (text(config), outcome.clone()));
            findings.insert(findings_key(given).into(), outcomes.collect());
        } else if given.sample.is_none() {
            entries.push(entry(task.instance, prior, measured, index, workload));
        } else if let Some(tuned) = measured.ranges.iter().find(|tuned| tuned.samples[0] == index) {
            entries.push(range_entry(task.instance, prior, measured, tuned, workload));
        }
    }
    let rejections = measured.measurements.rejections().into_iter();
    let rejections = rejections.map(|(config, rejection)| (text(config), rejection.clone())).collect();
    let too_slow = measured.measurements.too_slow().len();
    let is_complete = measured.is_complete && !workloads.is_coarse;
    Report { entries, findings, is_complete, measured: measured.measured, too_slow, rejections }
}

/// What the journal holds on a device for each of an instance's workloads and samples, in the order measured.
pub fn trials(home: &Home, device: &record::Device, instance: &Instance) -> Vec<(Case, Vec<Trial>)> {
    let workloads = Workloads::new(instance, &Vec::from_iter(0..instance.function().workloads.len()), None);
    let read = |workload: Workload| {
        let trials = workload.journal.map(|keys| engine::trials(home, &device.id(), &device.driver, &keys));
        (workload.case, trials.unwrap_or_default())
    };
    workloads.all.into_iter().map(read).collect()
}

/// A device as a cache names it.
pub fn record(device: &Device) -> record::Device {
    let identity = device.identity();
    record::Device {
        backend: device.backend(),
        kind: device.kind(),
        vendor: identity.vendor.into(),
        architecture: identity.architecture.into(),
        compute_units: identity.compute_units,
        name: identity.name.into(),
        label: device.name().into(),
        driver: device.driver().into(),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mistake(Mistake { message, .. }) | Self::Unable(message) => f.write_str(message),
            Self::Busy => {
                f.write_str("another process is tuning on the device, and has kept it for longer than the budget")
            }
            Self::Stopped => engine::Error::Stopped.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
