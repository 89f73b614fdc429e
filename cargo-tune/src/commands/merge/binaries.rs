//! Merges the files of binaries among other machines' results.

use crate::project::{Project, shown};
use crate::shell;
use anyhow::Result;
use std::path::{Path, PathBuf};
use tune_project::binaries::Kept;
use tune_project::binaries::merge::merge;
use tune_project::cache::binary_file::BinaryFile;
use tune_project::cache::incoming::is_for;

/// Gives how many files have changed. What is not merged is added to `refusals`.
pub(super) fn merge_all(project: &Project, paths: &[PathBuf], refusals: &mut Vec<String>) -> usize {
    let mut changed = 0;
    for path in paths {
        refusals.extend(merge_one(project, path, &mut changed).err().map(|refusal| refusal.to_string()));
    }
    changed
}

fn merge_one(project: &Project, path: &Path, changed: &mut usize) -> Result<()> {
    let name = shown(path);
    let offer = BinaryFile::read_whole(path).map_err(|why| anyhow::anyhow!("{name} {why}\nhelp: {}", why.cure()))?;
    let (mut least_stale, mut is_own) = (None::<usize>, false);
    for package in &project.packages {
        let kept = Kept::read(&package.cache, BinaryFile::read);
        is_own |= kept.files.iter().flat_map(|file| &file.contents).any(|own| *own == offer);
        // Several packages may each have a function of this name.
        for tunable in package.functions.iter().filter(|tunable| is_for(tunable, &offer.function, path)) {
            let merged = merge(&kept, tunable, offer.clone())?;
            merged.written.iter().for_each(|path| shell::status("Merged", shown(path)));
            *changed += merged.written.iter().count();
            least_stale = Some(least_stale.map_or(merged.stale, |least| least.min(merged.stale)));
        }
    }
    match least_stale {
        // What went out with the copy and came back unchanged is no reason to refuse.
        _ if is_own => Ok(()),
        Some(0) => Ok(()),
        Some(stale) => anyhow::bail!(
            "stale: {} of `{}` in {name}: the kernel's text or options differ from those here",
            shell::counted(stale, "binary", "binaries"),
            offer.function
        ),
        None => anyhow::bail!("foreign: {name} is for `{}`, which is no function here", offer.function),
    }
}
