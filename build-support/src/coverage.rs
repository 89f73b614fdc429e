//! Says what a package is built without tuning for.

use std::collections::BTreeMap;
use tune_project::cache::entry::Entry;
use tune_project::cache::record::Results;
use tune_project::choice::bans::Evidence;
use tune_project::instance::Instance;
use tune_project::mistake::Mistake;
use tune_project::package::{Fingerprinted, Tunable};
use tune_project::settings::Mode;
use tune_spec::function::Site;

const RUN_TUNING: &str = "run `cargo tune` and commit `tuning/`";
const ADD_WORKLOAD: &str = "add a `workload(..)` to tune for";

/// What has no fresh entry on any device.
#[derive(Default)]
pub struct Untuned {
    /// The instances that have none at all, by whether their tuning is missing or stale.
    with_defaults: BTreeMap<&'static str, Vec<String>>,
    /// A clause for each instance that lacks only some.
    in_part: Vec<String>,
    /// The functions that have nothing to be tuned for.
    without_workload: Vec<String>,
}

impl Untuned {
    /// One warning for all.
    pub fn warning(&self, why: Option<&str>) -> Option<String> {
        let with_defaults = self.with_defaults.iter().map(|(state, names)| match &names[..] {
            [name] => format!("{name} uses its defaults: its cached tuning is {state}"),
            _ => format!("each of {} uses its defaults: its cached tuning is {state}", names.join(", ")),
        });
        let clauses: Vec<String> = with_defaults.chain(self.in_part.iter().cloned()).collect();
        let because = why.map(|why| format!(", and {why}")).unwrap_or_default();
        let tunable = (!clauses.is_empty()).then(|| format!("{}{because}; {RUN_TUNING}", clauses.join("; ")));
        let untunable = match &self.without_workload[..] {
            [] => None,
            [name] => Some(format!("{name} uses its defaults: {ADD_WORKLOAD}")),
            names => Some(format!("each of {} uses its defaults: {ADD_WORKLOAD}", names.join(", "))),
        };
        [tunable, untunable].into_iter().flatten().reduce(|first, second| format!("{first}. {second}"))
    }
}

/// The workloads of one choice of a function's types that have no fresh entry on any device.
pub struct Lack {
    pub name: String,
    /// What has become of their tuning.
    pub state: &'static str,
    /// As the attribute would write them.
    pub workloads: Vec<String>,
    /// Whether it has no others.
    pub is_whole: bool,
}

/// What a function with parameters lacks.
pub fn lacks(tunable: &Tunable, cache: &[Results]) -> Vec<Lack> {
    if tunable.is_off || tunable.function.params.is_empty() {
        return Vec::new();
    }
    let (mut fresh, mut state) = (Vec::new(), "missing");
    for results in cache {
        let is_of_no_use = |one: &Fingerprinted, entry: &Entry| {
            results.faults.against(&one.kernel).next().is_some()
                && Evidence::of(one, cache).on_device(&results.device).rule_out_entry(&tunable.function, entry)
        };
        for entry in &results.entries {
            match tunable.fresh_on(&results.device, entry) {
                Some(it) if is_of_no_use(it.one, entry) => state = "all found wrong",
                Some(it) => fresh.push(it),
                None => state = "stale",
            }
        }
    }
    let lack = |instance: &Instance| {
        let function = instance.function();
        let is_fresh = |at| fresh.iter().any(|it| it.one.instance.types == instance.types && it.workload == at);
        let untuned = function.workloads.iter().enumerate().filter(|(at, _)| !is_fresh(*at));
        let workloads = Vec::from_iter(untuned.map(|(_, workload)| function.show_workload(workload)));
        let is_whole = workloads.len() == function.workloads.len();
        // A recording says which types a program uses, and the others need no workload.
        let is_lacking = !workloads.is_empty() || tunable.function.workloads.is_empty();
        is_lacking.then(|| Lack { name: instance.label(), state, workloads, is_whole })
    };
    tunable.instances_by_type().filter_map(lack).collect()
}

/// Adds to `all` what a function lacks, or in locked mode refuses it.
pub fn check(tunable: &Tunable, cache: &[Results], mode: Mode, all: &mut Untuned) -> Result<(), Mistake> {
    if mode == Mode::Defaults {
        return Ok(());
    }
    for Lack { name, state, workloads, is_whole } in lacks(tunable, cache) {
        let lack = match is_whole {
            true => format!("the cached tuning of `{name}` is {state}"),
            false => format!("`{name}` is not tuned for {}", workloads.join(" or ")),
        };
        if mode == Mode::Locked {
            let cure = if workloads.is_empty() { ADD_WORKLOAD } else { RUN_TUNING };
            let message = format!("{lack}, and the mode is `locked`\nhelp: {cure}");
            return Err(Mistake { site: Site::Function, message });
        } else if !is_whole {
            all.in_part.push(lack);
        } else if workloads.is_empty() {
            all.without_workload.push(format!("`{name}`"));
        } else {
            all.with_defaults.entry(state).or_default().push(format!("`{name}`"));
        }
    }
    Ok(())
}
