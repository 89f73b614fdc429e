//! The files in which shards leave what they measured, until `cargo tune merge` holds the final.

use crate::project::{Function, shown};
use crate::store;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tune_engine::tuner::{Findings, Outcome, Shard};
use tune_spec::cache::Device;

const FORMAT: u32 = 1;
const ENDING: &str = ".shard.json";
/// About two million measurements.
const FILE_BYTES: u64 = 256 << 20;
const LONGEST_NS: f64 = 1e15;

/// One shard of one function on one device.
#[derive(Serialize, Deserialize)]
pub(crate) struct ShardFile {
    format: u32,
    pub(crate) function: String,
    pub(crate) device: Device,
    pub(crate) shard: Shard,
    pub(crate) findings: Findings,
}

impl ShardFile {
    /// Whether all its findings are for what `function` is now.
    pub(crate) fn is_fresh(&self, function: Function) -> bool {
        function.name() == self.function && self.findings.keys().all(|fingerprint| is_fresh(function, fingerprint))
    }
}

fn is_fresh(function: Function, fingerprint: &String) -> bool {
    function.tunable.problems().iter().any(|(_, fresh)| fresh.contains(fingerprint))
}

pub(crate) fn is_shard_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// The shard files in a function's folder.
pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| is_shard_file(path)).collect();
    paths.sort();
    paths
}

pub(crate) fn read(path: &Path) -> Result<ShardFile> {
    let read = || {
        ensure!(std::fs::metadata(path)?.len() <= FILE_BYTES, "it passes the limit of {} MiB", FILE_BYTES >> 20);
        let file: ShardFile = serde_json::from_str(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
        ensure!(file.format == FORMAT, "it has format {}; use one version of cargo-tune throughout", file.format);
        let mut times = file.findings.values().flat_map(|outcomes| outcomes.values()).filter_map(Outcome::time);
        ensure!(times.all(|time| (1.0..=LONGEST_NS).contains(&time)), "it has a time of zero, or of days");
        Ok(file)
    };
    read().with_context(|| format!("cannot read the shard {}", shown(path)))
}

/// Adds one type's findings to the shard's file in `folder`, and gives its path.
pub(crate) fn add(folder: &Path, function: Function, device: &Device, shard: Shard, new: Findings) -> Result<PathBuf> {
    let path = folder.join(format!("{}.{}-of-{}{ENDING}", device.id(), shard.number(), shard.count()));
    let mut findings = read(&path).ok().filter(|old| old.device.is(device)).map(|old| old.findings).unwrap_or_default();
    findings.retain(|known, _| is_fresh(function, known));
    findings.extend(new);
    let file = ShardFile { format: FORMAT, function: function.name().into(), device: device.clone(), shard, findings };
    store::replace(&path, (serde_json::to_string_pretty(&file)? + "\n").as_bytes())?;
    Ok(path)
}
