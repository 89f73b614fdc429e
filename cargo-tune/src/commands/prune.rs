//! `cargo tune prune`.

use crate::project::{FoundCache, Project, read_cache, shown};
use crate::shell;
use crate::workspace::Selection;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;
use tune_project::binaries::update::{self, wanted_by};
use tune_project::binaries::{Kept, KeptFile};
use tune_project::cache::binary_file::BinaryFile;
use tune_project::cache::prune::Pruned;
use tune_project::cache::{self, shard_file};
use tune_project::files;
use tune_project::package::Package;
use tune_project::program::calls::{self, Call};

/// Drop stale entries, shards and binaries, the faults of kernels that have changed, and the results and recorded calls of functions that no longer exist
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The functions to prune [default: all]
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Drop all the drivers' binaries too, so that `cargo tune` no longer keeps any
    #[arg(long, conflicts_with = "functions")]
    binaries: bool,
    /// Only say what would be dropped
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::read(selection, &args.functions)?;
    project.unread.iter().for_each(shell::warn);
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
    for package in &project.packages {
        for file in &Kept::read(&package.cache, BinaryFile::read).files {
            if let Some(what) = prune_binaries(args, &project, package, file)? {
                shell::status(if args.dry_run { "Would drop" } else { "Dropped" }, what);
                is_untouched = false;
            }
        }
    }
    for (root, unfit) in unfit_calls(&project).into_iter().filter(|_| args.functions.is_empty()) {
        if !args.dry_run {
            calls::write(root, &Vec::from_iter(calls::read(root)?.into_iter().filter(|call| !unfit.contains(&call))))?;
        }
        let what = format!("{} from {}", shell::counted(unfit.len(), "call", "calls"), shown(&calls::path(root)));
        shell::status(if args.dry_run { "Would drop" } else { "Dropped" }, what);
        is_untouched = false;
    }
    if is_untouched {
        shell::status("Fresh", "nothing is stale");
    }
    Ok(())
}

/// The recorded calls that no function takes, by the folder of the program that has them.
fn unfit_calls(project: &Project) -> BTreeMap<&Path, Vec<&Call>> {
    let (mut all, mut program) = (BTreeMap::<_, Vec<_>>::new(), Path::new(""));
    for package in &project.packages {
        program = if package.dependency.is_none() { &package.root } else { program };
        package.unfit.iter().for_each(|unfit| all.entry(program).or_default().push(&unfit.call));
    }
    all
}

/// Drops the binaries that no launch can reach, and says which. A file that is left empty stays, since it is what has
/// `cargo tune` keep its device's binaries.
fn prune_binaries(args: &Args, project: &Project, package: &Package, file: &KeptFile) -> Result<Option<String>> {
    let (path, is_unwanted) = (&file.path, args.binaries || project.is_orphan(package, file));
    let tunable = project.functions_of(package).find(|tunable| file.is_of(tunable));
    match (&file.contents, tunable) {
        (Err(damage), _) if is_unwanted && !damage.is_of_our_file() => {
            shell::warn(format_args!("{} {damage}\nhelp: it may not be tune's, so delete it yourself", shown(path)));
        }
        _ if is_unwanted => {
            if !args.dry_run {
                update::remove(path)?;
            }
            return Ok(Some(shown(path)));
        }
        (Err(damage), Some(_)) => shell::warn(format_args!("{} {damage}\nhelp: {}", shown(path), damage.cure())),
        (Ok(old), Some(tunable)) => {
            let (wanted, mut left) = (wanted_by(tunable, &read_cache(tunable)?.results, &old.device), old.clone());
            left.binaries.retain(|key, _| wanted.contains_key(key));
            let dropped = old.binaries.len() - left.binaries.len();
            if dropped > 0 && !args.dry_run {
                update::write(path, &left)?;
            }
            let count = shell::counted(dropped, "binary", "binaries");
            return Ok((dropped > 0).then(|| format!("{count} from {}", shown(path))));
        }
        (_, None) => {}
    }
    Ok(None)
}
