//! `cargo tune show`.

mod fallbacks;

use crate::project::Project;
use crate::shell;
use crate::winners::{self, Winner};
use crate::workspace::Selection;
use anyhow::Result;

/// Print the cached winners, and what devices that were not tuned get
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The functions to show [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Print an array of {function, type, backend, device, workload, params, time_ns, fresh}
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    let known = project.functions().map(|function| Ok((Some(function), function.cache()?)));
    let orphans = project.orphans()?.into_iter().map(|(_, cache)| (None, cache));
    let (mut winners, mut fallbacks) = (Vec::new(), Vec::new());
    for (function, cache) in known.collect::<Result<Vec<_>>>()?.into_iter().chain(orphans) {
        fallbacks.extend(function.into_iter().flat_map(|function| fallbacks::rows(function, &cache.results)));
        for results in &cache.results {
            winners.extend(results.entries.iter().map(|entry| Winner {
                function: function.as_ref().map_or(&*results.function, |function| function.name()).to_owned(),
                device: results.device.clone(),
                entry: entry.clone(),
                is_fresh: function.is_some_and(|function| function.tunable.fresh(results, entry).is_some()),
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
