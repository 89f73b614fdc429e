//! `cargo tune check`.

mod promise;

use crate::project::{Function, Project, shown};
use crate::workspace::Selection;
use crate::{shards, shell, winners};
use anyhow::{Result, bail};
use tune_build::__private::Cache;
use tune_spec::cache::Results;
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
    for function in project.functions() {
        match function.cache() {
            Ok(cache) => {
                faults.extend(stale(function, &cache).into_iter().chain(missing(function, &cache)));
                caches.push((function, cache));
            }
            Err(error) => faults.push(format!("{error:#}")),
        }
        for path in shards::files(&function.folder()) {
            shell::warn(format_args!("{} is a shard that awaits `cargo tune merge`", shown(&path)));
        }
    }
    let promised: Vec<_> = args.device.iter().flat_map(|name| promise::check(name, &caches, &mut faults)).collect();
    let orphan = |(folder, _): (std::path::PathBuf, _)| format!("stale: {} belongs to no function", shown(&folder));
    faults.extend(project.orphans()?.into_iter().map(orphan));
    faults.iter().for_each(shell::error);
    if !faults.is_empty() {
        bail!(
            "the cache has {}\nhelp: `cargo tune` tunes on this machine's device, and `cargo tune prune` drops what is stale",
            shell::counted(faults.len(), "fault", "faults")
        );
    }
    let count = project.functions().filter(|function| function.tunable.is_tuned()).count();
    shell::status("Fresh", format_args!("the cache of {}", shell::counted(count, "function", "functions")));
    promised.iter().for_each(|device| shell::status("Covered", device.id()));
    Ok(())
}

fn stale(function: Function, cache: &Cache) -> Vec<String> {
    let mut faults = Vec::new();
    for (results, path) in cache.results.iter().zip(&cache.paths) {
        for entry in results.entries.iter().filter(|entry| function.tunable.fresh(results, entry).is_none()) {
            let name = winners::label(function.name(), &entry.types);
            faults.push(format!("stale: `{name}` for {} in {}", entry.workload, shown(path)));
        }
    }
    faults
}

/// What no device is tuned for. What only some lack is a warning: the others' results stand in for it.
fn missing(function: Function, cache: &Cache) -> Vec<String> {
    let (parsed, mut faults) = (&function.tunable.function, Vec::new());
    if parsed.params.is_empty() {
        return faults;
    }
    if parsed.workloads.is_empty() {
        faults.push(format!("missing: `{}` has parameters, but no `workload(..)` to tune for", function.name()));
    }
    let problems = function.tunable.problems().iter().map(|(problem, _)| problem);
    for problem in problems.filter(|problem| problem.backend == parsed.kernels[0].backend) {
        for (at, workload) in parsed.workloads.iter().enumerate() {
            let types = instance_name(&problem.instance);
            let covers = |results: &&Results| {
                let mut entries = results.entries.iter().filter(|entry| entry.types == types);
                entries.any(|entry| function.tunable.fresh(results, entry).is_some_and(|(_, fresh)| fresh == at))
            };
            let (covered, lacking): (Vec<_>, Vec<_>) = cache.results.iter().partition(covers);
            let what = format!("`{}` for {}", problem.label(), parsed.workload_text(workload));
            match covered.is_empty() {
                true => faults.push(format!("missing: {what}")),
                false => {
                    lacking.iter().for_each(|on| shell::warn(format!("{what} is not tuned on {}", on.device.id())))
                }
            }
        }
    }
    faults
}
