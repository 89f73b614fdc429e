//! One instance to tune on one device: what the engine is told of it, and the entries that are made of its report.

use super::entry::EntryMaker;
use super::error::is_unsupported;
use super::prior::Prior;
use super::workloads::Workloads;
use crate::cache::entry::{CHECKS, Entry, Origin};
use crate::cache::record::{self, Results};
use crate::instance::Instance;
use crate::package::Fingerprinted;
use crate::problem::FunctionProblem;
use std::collections::BTreeMap;
use tune_core::tuning::{Config, SearchOptions};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::journal::Home;
use tune_engine::problem::Case;
use tune_engine::tuner::{self as engine, Cause, Failure, Workload};
use tune_source::digest;
use tune_spec::plan::Statement;

pub use super::entry::NEXT_BEST;
pub use tune_engine::tuner::{Outcome, Rejection, Settings, Shard, Trial};

/// Something to show while tuning goes on.
pub type Event = engine::Event<String>;

/// What shards measured: what came of each configuration on each workload. A key is the workload's fingerprint, which
/// for a sample of a range is followed by a space and its sizes.
pub type Findings = BTreeMap<String, BTreeMap<String, Outcome>>;

/// One thing to tune.
pub struct Task<'a> {
    /// The function, its types and its back end.
    pub one: &'a Fingerprinted,
    /// Positions among its workloads.
    pub workloads: Vec<usize>,
    /// How to search.
    pub search: SearchOptions,
    /// The function's cache, fresh or not, on every device.
    pub cache: &'a [Results],
    /// The most winners of other devices and workloads to time.
    pub most_to_compare: usize,
    /// Whether to forget what the journal holds, and to give every fault another chance.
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
    /// The positions of the workloads that it can never run.
    pub unsupported: Vec<usize>,
    /// How many others were left out, because of this machine's trouble.
    pub left_out: usize,
    /// What a shard measured, now or in an earlier run.
    pub findings: Findings,
    /// Whether the search and the finals ran to their end, rather than out of time.
    pub is_complete: bool,
    /// How many configurations were measured now, and not read from the journal.
    pub measured: u64,
    /// How many were too slow to be run to their end on some workload.
    pub too_slow: usize,
    /// The rejected configurations, by their text.
    pub rejections: Vec<(String, Rejection)>,
}

impl Report {
    /// Whether the search may not have seen every launch work. Otherwise checking the launches would find nothing.
    pub fn may_hide_bad_launch(&self, instance: &Instance) -> bool {
        let is_conditional = |step: &Statement| matches!(step, Statement::If { .. } | Statement::For { .. });
        self.measured == 0 || instance.function().plan.statements.iter().any(is_conditional)
    }
}

impl Task<'_> {
    /// The task in the engine's terms, with what `prior` knows of its timings.
    pub(super) fn for_engine<'a>(
        &self,
        part: Part,
        problem: &'a FunctionProblem,
        workloads: &'a Workloads,
        prior: &Prior,
    ) -> engine::Task<'a> {
        let findings = |given: &Workload| -> Vec<(Config, Outcome)> {
            let Part::Finals(findings) = part else { return Vec::new() };
            let found = findings.get(findings_key(given)).into_iter().flatten();
            let config = |text| self.one.instance.function().config_from_text(text);
            found.filter_map(|(text, outcome)| Some((config(text)?, outcome.clone()))).collect()
        };
        let with_prior = |given: &Workload| {
            let (workload, is_plain) = (given.case.workload.unwrap_or_default(), given.sample.is_none());
            let sizes = given.sample.as_ref().map(|sample| &sample.sizes[..]);
            Workload {
                incumbent: prior.incumbent(workload).filter(|_| is_plain),
                is_incumbent_trusted: prior.fresh_entry(workload).is_some() && !self.is_fresh,
                always_verified: is_plain.then(|| prior.portable(workload)).flatten(),
                warm_starts: prior.warm_starts(workload, sizes, self.is_fresh),
                findings: findings(given),
                ..given.clone()
            }
        };
        let ranges = workloads.ranges(|workload| prior.incumbent_rule(workload));
        let mut always_timed: Vec<Config> = prior.to_compare(&self.workloads).take(self.most_to_compare).collect();
        for config in ranges.iter().flat_map(|range| &range.incumbent).flat_map(|region| &region.configs) {
            always_timed.extend((!always_timed.contains(config)).then(|| config.clone()));
        }
        engine::Task {
            workloads: workloads.all.iter().map(with_prior).collect(),
            ranges,
            always_timed,
            part: match part {
                Part::Whole => engine::Part::Whole,
                Part::Shard(shard) => engine::Part::Shard(shard),
                Part::Finals(_) => engine::Part::Finals,
            },
            is_fresh: self.is_fresh,
            ..engine::Task::single(problem, self.search.clone())
        }
    }

    /// The results in the engine's report. `left_out` says why it lacks some workloads.
    pub(super) fn report(
        &self,
        part: Part,
        workloads: &Workloads,
        prior: &Prior,
        measured: &engine::Report,
        left_out: &[Failure],
    ) -> Report {
        let (instance, is_complete) =
            (&self.one.instance, measured.is_complete && !measured.is_cut_short && !workloads.is_coarse);
        let text = |config: &Config| instance.function().config_text(config);
        let (mut entries, mut findings, mut lacking) = (Vec::new(), Findings::new(), self.workloads.clone());
        let given: Vec<&Workload> = measured.workloads.iter().map(|position| &workloads.all[*position]).collect();
        for (index, workload) in given.iter().map(|given| given.case.workload.unwrap_or_default()).enumerate() {
            lacking.retain(|other| *other != workload);
            let maker = || {
                let origin = Origin { timer: measured.timer, ..self.origin(part, prior, workload, is_complete) };
                EntryMaker { instance, prior, report: measured, workload, origin }
            };
            if let Part::Shard(shard) = part {
                let owned = measured.measurements.outcomes(index).iter().filter(|(config, _)| shard.owns(&config.0));
                let outcomes = owned.map(|(config, outcome)| (text(config), outcome.clone()));
                findings.insert(findings_key(given[index]).into(), outcomes.collect());
            } else if given[index].sample.is_none() {
                let same_call =
                    (0..given.len()).filter(|other| given[*other].case.arguments == given[index].case.arguments);
                entries.push(maker().plain(index, same_call));
            } else if let Some(tuned) = measured.ranges.iter().find(|tuned| tuned.samples[0] == index) {
                entries.push(maker().range(tuned));
            }
        }
        let is_due_to = |workload: &usize, cause: &dyn Fn(&Failure) -> bool| {
            left_out.iter().any(|it| it.workload == Some(*workload) && cause(it))
        };
        let (unsupported, mut failed): (Vec<_>, Vec<_>) =
            lacking.into_iter().partition(|it| is_due_to(it, &is_unsupported));
        failed.retain(|workload| !is_due_to(workload, &|it| matches!(*it.cause, Cause::CachedStands)));
        let rejections = measured.measurements.rejections().into_iter();
        Report {
            entries,
            unsupported,
            left_out: failed.len(),
            findings,
            is_complete,
            measured: measured.measured,
            too_slow: measured.measurements.too_slow().len(),
            rejections: rejections.map(|(config, rejection)| (text(config), rejection.clone())).collect(),
        }
    }

    /// Whether each workload's entry comes from this very search, which had finished.
    pub(super) fn repeats_search(&self, part: Part, prior: &Prior) -> bool {
        self.workloads.iter().all(|&workload| {
            let held = prior.fresh_entry(workload).and_then(|held| held.origin.finished_search.as_ref());
            held.is_some() && held == self.origin(part, prior, workload, true).finished_search.as_ref()
        })
    }

    /// The origin of a workload's new entry, but for its timer and how many configurations were tried.
    fn origin(&self, part: Part, prior: &Prior, workload: usize, is_complete: bool) -> Origin {
        let held = prior.fresh_entry(workload).map(|held| held.origin.clone()).unwrap_or_default();
        let SearchOptions { strategy, seed, evals, fraction, .. } = &self.search;
        let is_range = self.one.instance.function().workloads[workload].range.is_some();
        let fitting = if is_range { format!(" {}", tune_engine::range::FITTING) } else { String::new() };
        let hash = |text: String| Some(digest((text + &fitting).as_bytes())[..8].to_owned()).filter(|_| is_complete);
        Origin {
            driver: prior.device.driver.clone(),
            checks: CHECKS,
            finished_search: match part {
                Part::Finals(findings) if findings.is_empty() => held.finished_search,
                Part::Finals(findings) => hash(format!("{findings:?}")),
                Part::Whole | Part::Shard(_) => hash(format!("{strategy:?} {seed:?} {evals:?} {fraction:?}")),
            },
            compared_with: if is_complete { prior.peers_hash(workload) } else { held.compared_with },
            ..Origin::default()
        }
    }
}

/// The journal's key for a workload's finals names it among the [`Findings`] too.
fn findings_key(workload: &Workload) -> &str {
    workload.journal.as_ref().map_or("", |keys| &keys.finals)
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
