//! All that was measured for each fresh cache entry: the entry's own times, and the journal's if this machine has them.

use crate::project::{Project, read_cache};
use crate::shell;
use crate::summary::Summary;
use crate::workspace::Selection;
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::mem::discriminant;
use std::ops::RangeInclusive;
use tune_core::tuning::pairs;
use tune_core::tuning::{Config, Fault, Value};
use tune_engine::journal::Home;
use tune_engine::problem::Case;
use tune_project::cache::entry::Entry;
use tune_project::cache::faults::Culprit;
use tune_project::cache::record::{Device, Results};
use tune_project::choice::rank;
use tune_project::instance::Instance;
use tune_project::package::{Fresh, Tunable, label};
use tune_project::problem::workload_case;
use tune_project::settings::Environment;
use tune_project::tuning::task::{self, Outcome, Rejection, Trial};

#[derive(clap::Args)]
pub(crate) struct Filter {
    /// The functions to take [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Only devices whose id or name has this in it
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Only workloads with these values: "m=512 n=512"
    #[arg(long, value_name = "VALUES")]
    workload: Option<String>,
    /// Only this type of a generic function
    #[arg(long = "type", value_name = "T")]
    types: Option<String>,
}

/// One function, type and workload on one device.
pub(crate) struct Measured {
    pub(crate) instance: Instance,
    pub(crate) workload: usize,
    pub(crate) device: Device,
    pub(crate) entry: Summary,
    /// The entry that this is all of, or one size of.
    pub(crate) whole: Entry,
    /// The configurations that the cache has as refused or as harmful.
    rejected: Vec<(String, Fault)>,
    /// Those of the workload, or of a range's largest case.
    pub(crate) arguments: Vec<Value>,
    /// For a range, one for each size that was measured.
    pub(crate) by_size: Vec<Measured>,
    /// For a range, what this device may launch in each region.
    pub(crate) regions: Vec<LaunchedRegion>,
    /// The fastest finalist that this device may launch, and its time. Another entry may have found the winner wrong.
    pub(crate) launched: Option<(String, u64)>,
    /// Each configuration once, with the search's time or the cause of its rejection.
    pub(crate) trials: Vec<(Config, Outcome)>,
    /// Whether `trials` are the journal's, in the order measured, and not just the few that the cache keeps.
    pub(crate) has_journal: bool,
}

/// A region of a range.
pub(crate) struct LaunchedRegion {
    pub(crate) bounds: Vec<RangeInclusive<i64>>,
    /// In the order that a launch tries them.
    pub(crate) configs: Vec<Config>,
    /// The arguments of the calls in it that were measured.
    pub(crate) calls: Vec<Vec<Value>>,
}

/// Puts each range's sizes in the place of the range.
pub(crate) fn size_by_size(all: Vec<Measured>) -> Vec<Measured> {
    all.into_iter().flat_map(|one| if one.by_size.is_empty() { vec![one] } else { one.by_size }).collect()
}

impl Filter {
    pub(crate) fn gather(&self, selection: &Selection) -> Result<Vec<Measured>> {
        let (project, mut all) = (Project::load(selection, &self.functions)?, Vec::new());
        let home = Environment::UNWATCHED.home();
        for tunable in project.functions() {
            all.extend(of_function(tunable, &home)?);
        }
        if all.is_empty() {
            bail!("the cache has no fresh results\nhelp: `cargo tune` fills it");
        }
        let known = titles(&all);
        // `--workload` may name one size of a range.
        let admitted = |one: Measured| match self.admits(&one) {
            true => vec![one],
            false => one.by_size.into_iter().filter(|size| self.admits(size)).collect(),
        };
        let all: Vec<Measured> = all.into_iter().flat_map(admitted).collect();
        if all.is_empty() {
            bail!("no results match; there are:{known}");
        }
        Ok(all)
    }

    fn admits(&self, Measured { device, entry, .. }: &Measured) -> bool {
        let on_device = |part: &String| {
            [&device.id(), &device.label].iter().any(|name| name.to_lowercase().contains(&part.to_lowercase()))
        };
        let has_values = |wanted: &String| {
            let values = pairs(&entry.workload).unwrap_or_default();
            let wanted = wanted.replace(" = ", "=").replace(',', " ");
            pairs(wanted.trim()).is_some_and(|wanted| wanted.iter().all(|pair| values.contains(pair)))
        };
        self.device.iter().all(on_device)
            && self.workload.iter().all(has_values)
            && self.types.iter().all(|types| types.replace(' ', "") == entry.types)
    }
}

/// A line for each, to follow a message.
pub(crate) fn titles(all: &[Measured]) -> String {
    all.iter().map(|one| format!("\n  {} on {} with {}", one.label(), one.device.id(), one.entry.workload)).collect()
}

/// One for each fresh entry. Stale ones get a warning.
pub(crate) fn of_function(tunable: &Tunable, home: &Home) -> Result<Vec<Measured>> {
    let (mut all, mut stale) = (Vec::new(), 0);
    let cache = read_cache(tunable)?;
    let groups: Vec<_> =
        tunable.instances().iter().map(|one| (&one.instance, rank::groups(one, &cache.results))).collect();
    for results in &cache.results {
        for entry in &results.entries {
            let Some(fresh @ Fresh { instance, workload }) = tunable.fresh_on(&results.device, entry) else {
                stale += 1;
                continue;
            };
            let of_instance = groups.iter().filter(|(other, _)| std::ptr::eq(*other, instance));
            let groups = of_instance.flat_map(|(_, groups)| groups);
            let cases: Vec<&rank::Case> = groups.flat_map(|group| group.own_cases(&results.device, workload)).collect();
            let region = |case: &&rank::Case| {
                let configs =
                    case.rows.iter().filter_map(|row| tunable.function.config_from_text(row.config)).collect();
                entry.is_range().then(|| LaunchedRegion {
                    bounds: case.region.bounds.clone(),
                    configs,
                    calls: case.calls(instance),
                })
            };
            let (journal, arguments) =
                (task::trials(home, &results.device, instance), workload_case(instance, workload).arguments);
            let mut measured = Measured {
                launched: cases
                    .last()
                    .and_then(|case| case.rows.first())
                    .map(|row| (row.config.to_owned(), row.time_ns)),
                regions: cases.iter().filter_map(region).collect(),
                ..Measured::new(
                    fresh,
                    &results.device,
                    entry,
                    Summary::of(entry),
                    rejected(tunable, results, entry),
                    arguments,
                    &journal,
                )
            };
            measured.by_size = measured.sizes(&journal);
            all.push(measured);
        }
    }
    if stale > 0 {
        let entries = shell::counted(stale, "stale entry is", "stale entries are");
        shell::warn(format_args!("`{}`: {entries} left out; `cargo tune check` names each", tunable.name()));
    }
    Ok(all)
}

/// What an entry has as refused, and what did harm with its kernel.
fn rejected(tunable: &Tunable, results: &Results, entry: &Entry) -> Vec<(String, Fault)> {
    let instances = tunable.instances().iter().filter(|one| one.fingerprints.contains(&entry.fingerprint));
    let harmful =
        instances.flat_map(|one| results.faults.against(&one.kernel)).filter_map(|seen| match &seen.culprit {
            Culprit::Config(config) => Some((config.clone(), seen.fault)),
            Culprit::Size | Culprit::Unlisted { .. } => None,
        });
    entry.refused.clone().into_iter().chain(harmful).collect()
}

impl Measured {
    /// With the trials that the `journal` and the entry have.
    fn new(
        Fresh { instance, workload }: Fresh,
        device: &Device,
        whole: &Entry,
        entry: Summary,
        rejected: Vec<(String, Fault)>,
        arguments: Vec<Value>,
        journal: &[(Case, Vec<Trial>)],
    ) -> Self {
        let (instance, device, (by_size, regions, launched, trials, has_journal)) =
            (instance.clone(), device.clone(), Default::default());
        let mut this = Self {
            instance,
            workload,
            device,
            entry,
            whole: whole.clone(),
            rejected,
            arguments,
            by_size,
            regions,
            launched,
            trials,
            has_journal,
        };
        this.collect(journal);
        this
    }

    /// One for each size that was measured, if it is a range.
    fn sizes(&self, journal: &[(Case, Vec<Trial>)]) -> Vec<Self> {
        let (function, fresh) = (self.function(), Fresh { instance: &self.instance, workload: self.workload });
        let at_size = |(at, sizes): (usize, &Vec<i64>)| {
            let plain = function.workload_at(&function.workloads[self.workload], sizes)?;
            let default = function.config_text(&self.instance.default_config());
            let entry = Summary::at_size(&self.whole, at, function.workload_text(&plain), &default)?;
            let launched = self.launched.as_ref().map(|_| (entry.params.clone(), entry.time_ns));
            let arguments = function.arguments(&plain, &self.instance.types);
            Some(Self {
                launched,
                ..Self::new(fresh, &self.device, &self.whole, entry, self.rejected.clone(), arguments, journal)
            })
        };
        self.whole.sizes.iter().enumerate().filter(|_| self.whole.is_range()).filter_map(at_size).collect()
    }

    pub(crate) fn function(&self) -> &tune_spec::function::Function {
        self.instance.function()
    }

    pub(crate) fn label(&self) -> String {
        label(&self.function().name, &self.entry.types)
    }

    /// The trials by their text, the finalists with their times from the finals as the cache has them.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (String, Outcome)> {
        self.trials.iter().map(move |(config, outcome)| {
            let text = self.function().config_text(config);
            let in_final = self
                .entry
                .times
                .get(&text)
                .filter(|_| self.whole.finalists.contains_key(&text) && outcome.time().is_some());
            let outcome = in_final.map_or_else(|| outcome.clone(), |time| Outcome::TimeNs(*time));
            (text, outcome)
        })
    }

    /// The journal is shared with narrower and wider spaces, so it may hold what `require` now rules out.
    fn allows(&self, config: &Config) -> bool {
        self.function().allows_on_some_device(config, &self.instance.types, &self.arguments)
    }

    fn collect(&mut self, journal: &[(Case, Vec<Trial>)]) {
        let is_own = |case: &Case| case.workload == Some(self.workload) && case.arguments == self.arguments;
        let own_trials = journal.iter().find(|(case, _)| is_own(case)).map_or(&[][..], |(_, trials)| trials);
        let last_words = |trials: &[Trial]| -> BTreeMap<String, Outcome> {
            trials.iter().map(|trial| (trial.config.clone(), trial.outcome.clone())).collect()
        };
        let (verdicts, mut own) = (journal.iter().map(|(_, trials)| last_words(trials)), last_words(own_trials));
        self.has_journal = own.contains_key(&self.entry.params);
        // What is at fault in one workload is ruled out in all, and seldom run on the others.
        for (text, outcome) in verdicts.flatten() {
            if matches!(&outcome, Outcome::Rejected(rejection) if rejection.fault != Fault::Limit)
                && own.get(&text).is_none_or(|known| known.rejection().is_none())
            {
                own.insert(text, outcome);
            }
        }
        let (mut order, mut timed) = (Vec::new(), Vec::from_iter(&self.entry.times));
        timed.sort_by_key(|(text, time)| {
            (**text != self.entry.params, !self.whole.finalists.contains_key(*text), **time)
        });
        let timed = timed.into_iter().map(|(text, time)| (text.as_str(), Outcome::TimeNs(*time)));
        let rejected =
            self.rejected.iter().map(|(text, fault)| (&**text, Outcome::Rejected(Rejection::new(*fault, ""))));
        for (text, cached) in timed.chain(rejected) {
            order.push(text);
            // The cache has the last word on whether a configuration is right.
            if own.get(text).is_none_or(|known| discriminant(known) != discriminant(&cached)) {
                own.insert(text.into(), cached);
            }
        }
        let in_order = own_trials
            .iter()
            .chain(journal.iter().flat_map(|(_, trials)| trials))
            .map(|trial| trial.config.as_str())
            .chain(order);
        let once = in_order.filter_map(|text| Some((self.function().config_from_text(text)?, own.remove(text)?)));
        self.trials = once.filter(|(config, _)| self.allows(config)).collect();
    }
}
