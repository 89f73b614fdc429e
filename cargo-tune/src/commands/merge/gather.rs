//! Finds results in the given folders, and sorts them into those that are fresh for a function here and the rest.

use crate::project::{Function, Project, shown};
use crate::shards::{self, ShardFile};
use crate::winners;
use crate::workspace::{self, Selection};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_build::__private::{Cache, FOLDER, read_file};
use tune_spec::cache::{Device, Entry, Results};

const STALE_CURE: &str = "its kernel, attribute or data differ from those here";

pub(super) struct Harvest {
    /// For each of the project's functions, the fresh entries.
    pub(super) offers: Vec<Vec<(Device, Entry)>>,
    /// The shards that have fresh findings.
    pub(super) shards: Vec<(PathBuf, ShardFile)>,
    pub(super) refusals: Vec<String>,
}

pub(super) fn gather(project: &Project, selection: &Selection, folders: &[PathBuf]) -> Result<Harvest> {
    let own: Vec<(Function, Cache)> =
        project.functions().map(|function| Ok((function, function.cache()?))).collect::<Result<_>>()?;
    let (_, mut left_out) = selection.whole()?;
    left_out.retain(|member| project.packages.iter().all(|package| package.root != member.root));
    let is_left_out = |path: &Path| {
        let package = path.ancestors().nth(3).and_then(workspace::package_name);
        left_out.iter().any(|member| Some(&member.name) == package.as_ref())
    };
    let mut paths = BTreeSet::new();
    for folder in folders {
        paths.extend(result_files(folder)?);
    }
    let orphans = project.orphans()?;
    let mut harvest = Harvest { offers: vec![Vec::new(); own.len()], shards: Vec::new(), refusals: Vec::new() };
    for path in paths.into_iter().filter(|path| !is_left_out(path)) {
        let sorted = match shards::is_shard_file(&path) {
            true => shards::read(&path).map(|file| harvest.sort_shard(&own, path, file)),
            false => read_file(&path).map_err(|why| anyhow::anyhow!("in {}, {why}", shown(&path))).map(|results| {
                if !orphans.iter().any(|(_, cache)| cache.results.contains(&results)) {
                    harvest.sort_results(&own, &path, &results);
                }
            }),
        };
        harvest.refusals.extend(sorted.err().map(|error| format!("{error:#}")));
    }
    Ok(harvest)
}

fn result_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = || format!("cannot read {}", folder.display());
    let is_source = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.file_name() == "target" && !is_under_cache(entry.path(), 1))
    };
    let mut paths = Vec::new();
    let root = std::fs::canonicalize(folder).with_context(unreadable)?;
    for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_source) {
        let entry = entry.with_context(unreadable)?;
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        let is_named = ["opencl-", "cuda-"].iter().any(|backend| name.starts_with(backend));
        let is_results = name.ends_with(".toml")
            && name != "Cargo.toml"
            && (is_named || entry.depth() == 0 || is_under_cache(path, 2));
        paths.extend((path.is_file() && (is_results || shards::is_shard_file(path))).then(|| path.to_owned()));
    }
    ensure!(
        !paths.is_empty(),
        "there are no results in {}\nhelp: `cargo tune` writes them to `{FOLDER}/`",
        folder.display()
    );
    Ok(paths)
}

fn is_under_cache(path: &Path, levels: usize) -> bool {
    path.ancestors().nth(levels).is_some_and(|folder| folder.ends_with(FOLDER))
}

impl Harvest {
    /// Whether no function here has this name, which is then noted.
    fn is_foreign(&mut self, own: &[(Function, Cache)], name: &str, path: &Path) -> bool {
        let is_foreign = own.iter().all(|(function, _)| function.name() != name);
        let refusal = || format!("foreign: {} is for `{name}`, which is no function here", shown(path));
        self.refusals.extend(is_foreign.then(refusal));
        is_foreign
    }

    fn sort_results(&mut self, own: &[(Function, Cache)], path: &Path, results: &Results) {
        if self.is_foreign(own, &results.function, path) {
            return;
        }
        for entry in &results.entries {
            let what = format!(
                "`{}` for {} in {}",
                winners::label(&results.function, &entry.types),
                entry.workload,
                shown(path)
            );
            let mut is_placed = false;
            let named =
                own.iter().zip(&mut self.offers).filter(|((function, _), _)| function.name() == results.function);
            for ((function, cache), offers) in named {
                if function.tunable.fresh(results, entry).is_none() {
                    // What went out with the copy and came back unchanged is not news, stale or not.
                    is_placed |= cache.results.iter().any(|known| known.entries.contains(entry));
                    continue;
                }
                is_placed = true;
                match function.tunable.function.config_from_text(&entry.params) {
                    Some(_) => offers.push((results.device.clone(), entry.clone())),
                    None => self.refusals.push(format!("damaged: {what}: `{}` is no configuration", entry.params)),
                }
            }
            self.refusals.extend((!is_placed).then(|| format!("stale: {what}: {STALE_CURE}")));
        }
    }

    fn sort_shard(&mut self, own: &[(Function, Cache)], path: PathBuf, file: ShardFile) {
        if self.is_foreign(own, &file.function, &path) {
            return;
        }
        match own.iter().any(|(function, _)| file.is_fresh(*function)) {
            true => self.shards.push((path, file)),
            false => self.refusals.push(format!(
                "stale: shard {} of `{}` in {}: {STALE_CURE}",
                file.shard,
                file.function,
                shown(&path)
            )),
        }
    }
}
