//! `cargo tune prune`.

use crate::project::{Function, Project, shown};
use crate::workspace::Selection;
use crate::{shards, shell, store};
use anyhow::{Context, Result};
use tune_spec::cache::Results;

/// Drop stale entries and shards, and those of functions that no longer exist
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The functions to prune [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Only say what would be dropped
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &args.functions)?;
    // Everything is read first, so that an error leaves the cache as it was.
    let mut caches: Vec<(Option<Function>, _)> =
        project.functions().map(|function| Ok((Some(function), function.cache()?))).collect::<Result<_>>()?;
    caches.extend(project.orphans()?.into_iter().map(|(_, cache)| (None, cache)));
    let mut is_untouched = true;
    for (function, cache) in &caches {
        for (results, path) in cache.results.iter().zip(&cache.paths) {
            let is_fresh =
                |entry: &_| function.is_some_and(|function| function.tunable.fresh(results, entry).is_some());
            let (entries, stale): (Vec<_>, Vec<_>) = results.entries.iter().cloned().partition(is_fresh);
            if stale.is_empty() && function.is_some() {
                continue;
            }
            if !args.dry_run {
                store::write(path, &Results { entries, ..results.clone() })?;
            }
            let what = format!("{} from {}", shell::counted(stale.len(), "entry", "entries"), shown(path));
            shell::status(if args.dry_run { "Would drop" } else { "Dropped" }, what);
            is_untouched = false;
        }
    }
    for function in project.functions() {
        for path in shards::files(&function.folder()) {
            if shards::read(&path)?.is_fresh(function) {
                continue;
            }
            if !args.dry_run {
                std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", shown(&path)))?;
            }
            shell::status(if args.dry_run { "Would drop" } else { "Dropped" }, shown(&path));
            is_untouched = false;
        }
    }
    if is_untouched {
        shell::status("Fresh", "nothing is stale");
    }
    Ok(())
}
