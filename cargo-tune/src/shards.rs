//! The files in which shards leave what they measured, until `cargo tune merge` holds the final.

use crate::project::{Function, shown};
use crate::store;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tune_engine::tuner::{Findings, Shard};
use tune_spec::cache::Device;

const FORMAT: u32 = 1;
const ENDING: &str = ".shard.json";
/// About two million measurements.
const FILE_BYTES: u64 = 256 << 20;

/// One shard of one function on one device.
#[derive(Serialize, Deserialize)]
pub(crate) struct ShardFile {
    format: u32,
    pub(crate) function: String,
    pub(crate) device: Device,
    pub(crate) shard: Shard,
    pub(crate) findings: Findings,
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
        Ok(file)
    };
    read().with_context(|| format!("cannot read the shard {}", shown(path)))
}

/// Adds one type's findings to the shard's file in `folder`, and gives its path.
pub(crate) fn add(folder: &Path, function: Function, device: &Device, shard: Shard, new: Findings) -> Result<PathBuf> {
    let path = folder.join(format!("{}.{}-of-{}{ENDING}", device.id(), shard.number(), shard.count()));
    let mut findings = read(&path).ok().filter(|old| old.device.is(device)).map(|old| old.findings).unwrap_or_default();
    findings.retain(|known, _| function.tunable.problems().iter().any(|(_, fresh)| fresh.contains(known)));
    findings.extend(new);
    let file = ShardFile { format: FORMAT, function: function.name().into(), device: device.clone(), shard, findings };
    store::replace(&path, (serde_json::to_string_pretty(&file)? + "\n").as_bytes())?;
    Ok(path)
}
