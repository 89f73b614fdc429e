//! `cargo tune prune`.

use crate::project::{FoundCache, Project, shown};
use crate::shell;
use crate::workspace::Selection;
use anyhow::Result;
use tune_project::cache::prune::Pruned;
use tune_project::cache::{self, shard_file};
use tune_project::files;

/// Drop stale entries and shards, the faults of kernels that have changed, and the results of functions that no longer exist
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
    let mut is_untouched = true;
    // Everything is read first, so that an error leaves the cache as it was.
    for FoundCache { tunable, cache } in project.all_caches()? {
        for (results, path) in cache.results.iter().zip(&cache.paths) {
            let pruned = Pruned::of(results, tunable);
            if pruned.entries + pruned.faults == 0 && tunable.is_some() {
                continue;
            }
            if !args.dry_run {
                pruned.write(path)?;
            }
            let faults =
                (pruned.faults > 0).then(|| format!(" and {}", shell::counted(pruned.faults, "fault", "faults")));
            let entries = shell::counted(pruned.entries, "entry", "entries");
            let what = format!("{entries}{} from {}", faults.unwrap_or_default(), shown(path));
            shell::status(if args.dry_run { "Would drop" } else { "Dropped" }, what);
            is_untouched = false;
        }
    }
    for tunable in project.functions() {
        for path in shard_file::list(&cache::folder_of(tunable)) {
            if shard_file::read(&path)?.is_fresh(tunable) {
                continue;
            }
            if !args.dry_run {
                files::remove(&path)?;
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
