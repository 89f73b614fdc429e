//! `cargo tune merge`.

mod binaries;
mod finals;

use super::check::faults_of_binaries;
use crate::project::{Project, read_cache, shown};
use crate::shell;
use crate::workspace::{self, Selection};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_project::cache::incoming::{self, Incoming, Recipient};
use tune_project::cache::layout::Place;
use tune_project::cache::{self, merge::merge};
use tune_project::files;

/// Bring in results from other machines, and hold the final of a search in shards
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A copy of the package or its workspace, its `tuning` folder, or any folder or file from there
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &[])?;
    let Incoming { recipients, shards, binaries, refusals, .. } = gather(&project, selection, &args.folders)?;
    let mut refusals: Vec<String> = refusals.iter().map(ToString::to_string).collect();
    let mut changed = 0;
    for Recipient { tunable, cache, offers } in recipients {
        merge(tunable, &cache, offers, |path| {
            shell::status("Merged", shown(path));
            changed += 1;
        })?;
    }
    changed += binaries::merge_all(&project, &binaries, &mut refusals);
    let due = finals::plan(&project, &shards, &mut refusals)?;
    refusals.iter().for_each(shell::error);
    if !due.is_empty() {
        finals::hold(&due)?;
    } else if changed == 0 && refusals.is_empty() {
        shell::status("Unchanged", "the cache has all these results, or newer ones");
    }
    // New rows need binaries, which only their device can make.
    faults_of_binaries(&project).iter().for_each(shell::warn);
    // Only now does the cache have all that came of every shard.
    if refusals.is_empty() {
        let is_own = |path: &Path| project.functions().any(|tunable| path.starts_with(cache::folder_of(tunable)));
        shards.iter().filter(|shard| is_own(&shard.path)).try_for_each(|shard| files::remove(&shard.path))?;
    }
    let refused = shell::counted(refusals.len(), "result was", "results were");
    ensure!(refusals.is_empty(), "{refused} refused; the rest, if any, are merged");
    Ok(())
}

/// Reads the results in `folders`, apart from those of the workspace's packages that were not chosen.
fn gather<'a>(project: &'a Project, selection: &Selection, folders: &[PathBuf]) -> Result<Incoming<'a>> {
    let recipient = |tunable| Ok(Recipient { tunable, cache: read_cache(tunable)?, offers: Vec::new() });
    let recipients = project.functions().map(recipient).collect::<Result<_>>()?;
    let (_, mut left_out) = selection.whole()?;
    left_out.retain(|member| project.packages.iter().all(|it| it.root != member.root || it.dependency.is_some()));
    let is_left_out = |path: &Path| {
        let package = Place::of(path).and_then(|place| workspace::package_name(place.root));
        left_out.iter().any(|member| Some(&member.name) == package.as_ref())
    };
    let mut paths = BTreeSet::new();
    for folder in folders {
        paths.extend(incoming::result_files(folder)?);
    }
    let mut incoming = Incoming::new(recipients, project.orphans()?);
    paths.iter().filter(|path| !is_left_out(path)).for_each(|path| incoming.add(path));
    Ok(incoming)
}
