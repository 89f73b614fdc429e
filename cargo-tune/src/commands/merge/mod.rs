//! `cargo tune merge`.

mod entries;
mod finals;
mod gather;

use crate::project::Project;
use crate::shell;
use crate::workspace::Selection;
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// Bring in results from other machines, and hold the final of a search in shards
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A copy of the package or its workspace, its `tuning` folder, or any folder or file from there
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let project = Project::load(selection, &[])?;
    let gather::Harvest { offers, shards, mut refusals } = gather::gather(&project, selection, &args.folders)?;
    let mut changed = 0;
    for (function, offers) in project.functions().zip(offers) {
        changed += entries::join(function, offers)?;
    }
    let (due, settled) = finals::plan(&project, &shards, &mut refusals)?;
    refusals.iter().for_each(shell::error);
    if !due.is_empty() {
        finals::hold(&due)?;
    } else if changed == 0 && refusals.is_empty() {
        shell::status("Unchanged", "the cache has all these results, or newer ones");
    }
    if refusals.is_empty() {
        settled.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
    let refused = shell::counted(refusals.len(), "result was", "results were");
    ensure!(refusals.is_empty(), "{refused} refused; the rest, if any, are merged");
    Ok(())
}
