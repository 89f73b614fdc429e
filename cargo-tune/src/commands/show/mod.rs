//! `cargo tune show`.

mod all;
mod fallbacks;

use crate::project::{FoundCache, Project};
use crate::shell;
use crate::winners::{self, Winner};
use crate::workspace::Selection;
use anyhow::Result;
use tune_project::cache::bans::Rejected;
use tune_project::cache::rank;
use tune_project::cache::record::Results;
use tune_project::package::Tunable;

/// Print the cached winners, and what devices that were not tuned get
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The functions to show [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Print an array of {function, type, backend, device, workload, params, time_ns, fresh}
    #[arg(long)]
    json: bool,
    /// Print every configuration that was timed, fastest first
    #[arg(long)]
    all: bool,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    if args.all {
        return all::print(&project, args.json);
    }
    let (mut winners, mut fallbacks) = (Vec::new(), Vec::new());
    for FoundCache { tunable, cache } in project.all_caches()? {
        fallbacks.extend(tunable.into_iter().flat_map(|tunable| fallbacks::rows(tunable, &cache.results)));
        tunable.into_iter().for_each(|tunable| warn_of_banned_winners(tunable, &cache.results));
        for results in &cache.results {
            winners.extend(results.entries.iter().map(|entry| Winner {
                function: tunable.map_or(&*results.function, |tunable| tunable.name()).to_owned(),
                device: results.device.clone(),
                entry: entry.clone(),
                is_fresh: tunable.is_some_and(|tunable| tunable.is_fresh(results, entry)),
                unmeasured: tunable.map(|tunable| tunable.unmeasured(&results.device, entry)).unwrap_or_default(),
                before_ns: None,
            }));
        }
    }
    match (args.json, winners.is_empty()) {
        (true, _) => shell::print(format_args!("{:#}", winners::json(&winners)))?,
        (false, true) => shell::warn("the cache is empty; `cargo tune` fills it"),
        (false, false) => shell::print(winners::table(&winners))?,
    }
    if !args.json && !fallbacks.is_empty() {
        shell::print(format_args!("\n{}", shell::table(&fallbacks::HEADER, fallbacks)))?;
    }
    Ok(())
}

/// The table has each entry's winner, even one that another entry has since found wrong.
fn warn_of_banned_winners(tunable: &Tunable, cache: &[Results]) {
    for one in tunable.instances() {
        for group in rank::groups(one, cache) {
            for entry in group.own_entries.iter().flatten() {
                let Some(Rejected { fault, device }) = group.bans.listed.get(entry.params.as_str()) else { continue };
                shell::warn(format_args!(
                    "`{}` on {} does not launch its winner for {}, {}: that {fault} on {}",
                    one.instance.label(),
                    group.tuned_on[0].id(),
                    entry.workload,
                    entry.params,
                    device.id()
                ));
            }
        }
    }
}
