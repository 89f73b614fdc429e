//! `cargo tune check`.

mod promise;

pub(crate) use promise::called;

use crate::diagnostics;
use crate::project::{Project, read_cache, shown};
use crate::shell;
use crate::workspace::Selection;
use anyhow::{Result, bail};
use promise::FunctionCache;
use std::collections::BTreeSet;
use tune_project::cache::record::Results;
use tune_project::cache::{self, Cache, shard_file};
use tune_project::package::{Tunable, label};
use tune_spec::types::instance_name;

/// Exit with 1 if a cache entry is stale or missing; needs no device
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The functions to check [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// A device that must be tuned for everything: its id, its name or some words of that; repeatable
    #[arg(long, value_name = "NAME")]
    device: Vec<String>,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    let (mut faults, mut caches) = (Vec::new(), Vec::new());
    for tunable in project.functions() {
        diagnostics::warn(tunable);
        match read_cache(tunable) {
            Ok(cache) => {
                faults.extend(stale(tunable, &cache).into_iter().chain(missing(tunable, &cache)));
                for results in &cache.results {
                    promise::partly_measured(tunable, &results.device, &results.entries).for_each(shell::warn);
                }
                caches.push(FunctionCache { tunable, cache });
            }
            Err(error) => faults.push(format!("{error:#}")),
        }
        for path in shard_file::list(&cache::folder_of(tunable)) {
            shell::warn(format_args!("{} is a shard that awaits `cargo tune merge`", shown(&path)));
        }
    }
    let promised: Vec<_> = args.device.iter().flat_map(|name| promise::check(name, &caches, &mut faults)).collect();
    let orphan = |cache: Cache| format!("stale: {} belongs to no function", shown(&cache.folder));
    faults.extend(project.orphans()?.into_iter().map(orphan));
    let faults = each_once(faults);
    faults.iter().for_each(shell::error);
    if !faults.is_empty() {
        bail!(
            "the cache has {}\nhelp: `cargo tune` tunes on this machine's device, and `cargo tune prune` drops what is stale",
            shell::counted(faults.len(), "fault", "faults")
        );
    }
    let count = project.functions().filter(|tunable| tunable.is_tuned()).count();
    shell::status("Fresh", format_args!("the cache of {}", shell::counted(count, "function", "functions")));
    promised.iter().for_each(|device| shell::status("Covered", device.id()));
    Ok(())
}

/// What is missing on a promised device is not said to be missing everywhere as well.
fn each_once(mut faults: Vec<String>) -> Vec<String> {
    let with_device = faults.iter().filter(|fault| fault.starts_with("missing: "));
    let mut said: BTreeSet<String> =
        with_device.filter_map(|fault| Some(fault.rsplit_once(" on ")?.0.into())).collect();
    faults.retain(|fault| said.insert(fault.clone()));
    faults
}

fn stale(tunable: &Tunable, cache: &Cache) -> Vec<String> {
    let mut faults = Vec::new();
    for (results, path) in cache.results.iter().zip(&cache.paths) {
        for entry in results.entries.iter().filter(|entry| !tunable.is_fresh(results, entry)) {
            let name = label(tunable.name(), &entry.types);
            faults.push(format!("stale: `{name}` for {} in {}", entry.workload, shown(path)));
        }
    }
    faults
}

/// What no device is tuned for. What only some lack is a warning: the others' results stand in for it.
fn missing(tunable: &Tunable, cache: &Cache) -> Vec<String> {
    let (parsed, mut faults) = (&tunable.function, Vec::new());
    if parsed.params.is_empty() {
        return faults;
    }
    if parsed.workloads.is_empty() {
        faults.push(format!("missing: `{}` has parameters, but no `workload(..)` to tune for", tunable.name()));
    }
    for instance in tunable.instances_by_type() {
        for (at, workload) in parsed.workloads.iter().enumerate() {
            let types = instance_name(&instance.types);
            let covers = |results: &&Results| {
                let mut entries = results.entries.iter().filter(|entry| entry.types == types);
                entries.any(|entry| tunable.fresh_on(&results.device, entry).is_some_and(|fresh| fresh.workload == at))
            };
            let (covered, lacking): (Vec<_>, Vec<_>) = cache.results.iter().partition(covers);
            // A stale entry is a fault already.
            let text = parsed.workload_text(workload);
            let is_stale =
                |results: &&Results| results.entries.iter().any(|it| it.types == types && it.workload == text);
            let (stale, lacking): (Vec<_>, Vec<_>) = lacking.into_iter().partition(is_stale);
            let what = format!("`{}` for {text}", instance.label());
            match covered.is_empty() && stale.is_empty() {
                true => faults.push(format!("missing: {what}")),
                false => {
                    lacking.iter().for_each(|on| shell::warn(format!("{what} is not tuned on {}", on.device.id())))
                }
            }
        }
    }
    faults
}
