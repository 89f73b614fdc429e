//! Says what a package is built without tuning for.

use std::collections::BTreeMap;
use tune_project::cache::entry::Entry;
use tune_project::cache::record::Results;
use tune_project::choice::bans::Evidence;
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

/// Adds to `all` what a function lacks, or in locked mode refuses it.
pub fn check(tunable: &Tunable, cache: &[Results], mode: Mode, all: &mut Untuned) -> Result<(), Mistake> {
    let function = &tunable.function;
    if mode == Mode::Defaults || tunable.is_off || function.params.is_empty() {
        return Ok(());
    }
    let (mut fresh, mut state) = (Vec::new(), "missing");
    for results in cache {
        let is_of_no_use = |one: &Fingerprinted, entry: &Entry| {
            results.faults.against(&one.kernel).next().is_some()
                && Evidence::of(one, cache).on_device(&results.device).rule_out_entry(function, entry)
        };
        for entry in &results.entries {
            match tunable.fresh_on(&results.device, entry) {
                Some(it) if is_of_no_use(it.one, entry) => state = "all found wrong",
                Some(it) => fresh.push(it),
                None => state = "stale",
            }
        }
    }
    let cure = if function.workloads.is_empty() { ADD_WORKLOAD } else { RUN_TUNING };
    for instance in tunable.instances_by_type() {
        let is_fresh =
            |workload| fresh.iter().any(|it| it.one.instance.types == instance.types && it.workload == workload);
        let untuned: Vec<_> = (0..function.workloads.len()).filter(|workload| !is_fresh(*workload)).collect();
        let name = instance.label();
        if untuned.len() < function.workloads.len() {
            let shown: Vec<_> = untuned.iter().map(|at| function.show_workload(&function.workloads[*at])).collect();
            let lack = (!shown.is_empty()).then(|| format!("`{name}` is not tuned for {}", shown.join(" or ")));
            if let Some(lack) = lack.as_ref().filter(|_| mode == Mode::Locked) {
                let message = format!("{lack}, and the mode is `locked`\nhelp: {cure}");
                return Err(Mistake { site: Site::Function, message });
            }
            all.in_part.extend(lack);
        } else if mode == Mode::Locked {
            let message = format!("the cached tuning of `{name}` is {state}, and the mode is `locked`\nhelp: {cure}");
            return Err(Mistake { site: Site::Function, message });
        } else if function.workloads.is_empty() {
            all.without_workload.push(format!("`{name}`"));
        } else {
            all.with_defaults.entry(state).or_default().push(format!("`{name}`"));
        }
    }
    Ok(())
}
