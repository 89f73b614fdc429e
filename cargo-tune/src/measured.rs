//! All that was measured for each fresh cache entry: the entry's own times, and the journal's if this machine has them.

use crate::project::{Function, Project};
use crate::shell;
use crate::winners;
use crate::workspace::Selection;
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use tune_engine::journal::Home;
use tune_engine::tuner::{self, Outcome, Rejection, Trial};
use tune_spec::cache::{Device, Entry, Fault};
use tune_spec::config::{self, Config};
use tune_spec::eval::Env;
use tune_spec::expr::{Expr, Value};
use tune_spec::problem::Problem;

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
    pub(crate) problem: Problem,
    pub(crate) workload: usize,
    pub(crate) device: Device,
    pub(crate) entry: Entry,
    /// Each configuration once, with the search's time or the cause of its rejection.
    pub(crate) trials: Vec<(Config, Outcome)>,
    /// Whether `trials` are the journal's, in the order measured, and not just the few that the cache keeps.
    pub(crate) has_journal: bool,
}

impl Filter {
    pub(crate) fn gather(&self, selection: &Selection) -> Result<Vec<Measured>> {
        let (project, mut all) = (Project::load(selection, &self.functions)?, Vec::new());
        let home = Home::locate(std::env::var_os("TUNE_HOME").as_deref());
        for function in project.functions() {
            all.extend(of_function(function, &home)?);
        }
        if all.is_empty() {
            bail!("the cache has no fresh results\nhelp: `cargo tune` fills it");
        }
        let known = titles(&all);
        all.retain(|measured| self.admits(measured));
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
            let values = config::pairs(&entry.workload).unwrap_or_default();
            let wanted = wanted.replace(" = ", "=").replace(',', " ");
            config::pairs(wanted.trim()).is_some_and(|wanted| wanted.iter().all(|pair| values.contains(pair)))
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

fn of_function(function: Function, home: &Home) -> Result<Vec<Measured>> {
    let (mut all, mut stale) = (Vec::new(), 0);
    for results in &function.cache()?.results {
        for entry in &results.entries {
            let Some((problem, workload)) = function.tunable.fresh(results, entry) else {
                stale += 1;
                continue;
            };
            let (problem, device, entry) = (problem.clone(), results.device.clone(), entry.clone());
            let journal = tuner::trials(home, &device, &problem);
            let mut measured = Measured { problem, workload, device, entry, trials: Vec::new(), has_journal: false };
            measured.collect(journal);
            all.push(measured);
        }
    }
    if stale > 0 {
        let entries = shell::counted(stale, "stale entry is", "stale entries are");
        shell::warn(format_args!("`{}`: {entries} left out; `cargo tune check` names each", function.name()));
    }
    Ok(all)
}

impl Measured {
    pub(crate) fn function(&self) -> &tune_spec::function::Function {
        self.problem.function()
    }

    pub(crate) fn label(&self) -> String {
        winners::label(&self.function().name, &self.entry.types)
    }

    pub(crate) fn arguments(&self) -> Vec<Value> {
        self.function().arguments(&self.function().workloads[self.workload], &self.problem.instance)
    }

    /// The trials by their text, the finalists with their times from the finals as the cache has them.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (String, Outcome)> {
        let finalists = BTreeMap::from_iter(self.entry.verified());
        self.trials.iter().map(move |(config, outcome)| {
            let text = self.function().config_text(config);
            let outcome = finalists.get(&*text).map_or_else(|| outcome.clone(), |time| Outcome::TimeNs(*time));
            (text, outcome)
        })
    }

    /// The journal is shared with narrower and wider spaces, so it may hold what `require` now rules out.
    fn allows(&self, config: &Config) -> bool {
        let (constants, args) = (self.function().partial_constants(&config.0).0, self.arguments());
        let env = Env { constants: &constants, args: &args, instance: &self.problem.instance, ..Env::default() };
        let needs_device = |require: &Expr| require.any(|expr| matches!(expr, Expr::Device(_)));
        self.function().requires.iter().all(|require| needs_device(require) || env.holds(require))
    }

    fn collect(&mut self, journal: Vec<Vec<Trial>>) {
        let last_words = |trials: &Vec<Trial>| -> BTreeMap<String, Outcome> {
            trials.iter().map(|trial| (trial.config.clone(), trial.outcome.clone())).collect()
        };
        let mut verdicts: Vec<_> = journal.iter().map(last_words).collect();
        let mut own = verdicts.remove(self.workload);
        self.has_journal = own.contains_key(&self.entry.params);
        // What is at fault in one workload is ruled out in all, and seldom run on the others.
        for (text, outcome) in verdicts.into_iter().flatten() {
            if matches!(&outcome, Outcome::Rejected(rejection) if rejection.fault != Fault::Limit)
                && own.get(&text).is_none_or(|known| known.time().is_some())
            {
                own.insert(text, outcome);
            }
        }
        let (entry, mut order) = (&self.entry, Vec::new());
        let timed = entry.timed.iter().map(|(text, time)| (text.as_str(), *time));
        let timed = entry.verified().into_iter().chain(timed).map(|(text, time)| (text, Outcome::TimeNs(time)));
        let rejected =
            |(text, fault)| (String::as_str(text), Outcome::Rejected(Rejection { fault, detail: String::new() }));
        for (text, cached) in timed.chain(entry.rejected.iter().map(|(text, fault)| rejected((text, *fault)))) {
            order.push(text);
            // The cache has the last word on whether a configuration is right.
            if own.get(text).is_none_or(|known| known.time().is_some() != cached.time().is_some()) {
                own.insert(text.into(), cached);
            }
        }
        let in_order = journal[self.workload]
            .iter()
            .chain(journal.iter().flatten())
            .map(|trial| trial.config.as_str())
            .chain(order);
        let once = in_order.filter_map(|text| Some((self.function().config_from_text(text)?, own.remove(text)?)));
        self.trials = once.filter(|(config, _)| self.allows(config)).collect();
    }
}
