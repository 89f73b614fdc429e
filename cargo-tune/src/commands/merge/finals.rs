//! Joins shards. Each was timed on another node, so their best meet in a final on one device.

use crate::commands::tune::{self, Run, Work};
use crate::project::Project;
use crate::shards::ShardFile;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::PathBuf;
use tune_engine::device::{self, Device};
use tune_engine::tuner::{Findings, Outcome, Part};
use tune_spec::cache::{self, Results};
use tune_spec::function::SearchOptions;

/// Missing shards that a message names before it counts the rest.
const NAMED_SHARDS: usize = 8;

pub(super) struct Final<'a> {
    work: Work<'a>,
    device: Device,
    findings: Findings,
}

/// The finals to hold, and the project's own shard files, which are of no use once that is done.
pub(super) fn plan<'a>(
    project: &'a Project,
    shards: &[(PathBuf, ShardFile)],
    refusals: &mut Vec<String>,
) -> Result<(Vec<Final<'a>>, Vec<PathBuf>)> {
    let (mut due, mut own) = (Vec::new(), Vec::new());
    for function in project.functions() {
        let (cache, folder) = (function.cache()?, function.folder());
        own.extend(shards.iter().map(|(path, _)| path).filter(|path| path.starts_with(&folder)).cloned());
        for (problem, fingerprints) in function.tunable.problems() {
            let is_ours = |file: &&ShardFile| {
                file.function == function.name() && fingerprints.iter().any(|one| file.findings.contains_key(one))
            };
            let mut files: Vec<&ShardFile> = shards.iter().map(|(_, file)| file).filter(is_ours).collect();
            while let Some(ShardFile { device, .. }) = files.first().copied() {
                let set: Vec<_> = files.extract_if(.., |file| file.device.is(device)).collect();
                let (what, findings) = (format!("`{}` on {}", problem.label(), device.id()), union(&set, fingerprints));
                if let Some(missing) = missing(&set) {
                    let cure = "give every shard's folder, and run all shards on one model of device";
                    refusals.push(format!("incomplete: {what} lacks {missing}\nhelp: {cure}"));
                } else if !is_settled(&cache.results, device, &findings) {
                    match Device::all().into_iter().find(|here| device::record(here).is(device)) {
                        Some(device) => due.push(Final { work: Work { function, problem }, device, findings }),
                        None => refusals.push(format!(
                            "the shards of {what} end with a final, and this machine has no such device\n\
                             help: merge them on one that has, and then merge its `tuning` folder here"
                        )),
                    }
                }
            }
        }
    }
    Ok((due, own))
}

/// The shards that a set lacks, unless some number of shards is whole.
fn missing(set: &[&ShardFile]) -> Option<String> {
    let given: BTreeSet<_> = set.iter().map(|file| (file.shard.count(), file.shard.number())).collect();
    let counts: BTreeSet<u32> = given.iter().map(|(count, _)| *count).collect();
    let lacking = |count| -> Vec<String> {
        (1..=count)
            .filter(|number| !given.contains(&(count, *number)))
            .map(|number| format!("{number}/{count}"))
            .collect()
    };
    let fewest = counts.into_iter().map(lacking).min_by_key(Vec::len)?;
    match fewest.len() {
        0 => None,
        1 => Some(format!("shard {}", fewest[0])),
        2..=NAMED_SHARDS => Some(format!("shards {}", fewest.join(", "))),
        all => Some(format!("shards {} and {} more", fewest[..NAMED_SHARDS].join(", "), all - NAMED_SHARDS)),
    }
}

/// Where a shard was run twice, a fault stands over a time, and the shorter time over the longer.
fn union(set: &[&ShardFile], fingerprints: &[String]) -> Findings {
    let weight = |outcome: &Outcome| match outcome {
        Outcome::TimeNs(time) => (None, std::cmp::Reverse(*time)),
        Outcome::Rejected(rejection) => (Some(rejection.fault), std::cmp::Reverse(0)),
    };
    let mut union = Findings::new();
    for (fingerprint, outcomes) in
        set.iter().flat_map(|file| &file.findings).filter(|(one, _)| fingerprints.contains(one))
    {
        let known = union.entry(fingerprint.clone()).or_default();
        for (config, outcome) in outcomes {
            if known.get(config).is_none_or(|known| weight(known) < weight(outcome)) {
                known.insert(config.clone(), outcome.clone());
            }
        }
    }
    union
}

/// Whether the cache holds the outcome of a final among these findings. Times never repeat, so another final might
/// change it.
fn is_settled(cache: &[Results], device: &cache::Device, findings: &Findings) -> bool {
    let own = || cache.iter().filter(|results| results.device.is(device)).flat_map(|results| &results.entries);
    findings.iter().all(|(fingerprint, outcomes)| {
        let times = outcomes.iter().filter_map(|(config, outcome)| Some((outcome.time()? as u64, config)));
        let fastest = times.min().map(|(_, config)| config);
        own()
            .filter(|entry| entry.fingerprint == *fingerprint)
            .any(|entry| entry.tried >= outcomes.len() as u64 && fastest.is_none_or(|config| entry.knows(config)))
    })
}

pub(super) fn hold(due: &[Final]) -> Result<()> {
    let run = Run::new(tune::settings(None)?);
    let hold = |finals: &[Final]| {
        let Some(mut tuner) = run.open(&finals[0].device)? else { return Ok(()) };
        finals.iter().take_while(|_| !run.is_interrupted()).try_for_each(|Final { work, findings, .. }| {
            run.tune(&mut tuner, *work, SearchOptions::default(), Part::Finals(findings))
        })
    };
    run.finish(due.chunk_by(|a, b| device::position(&a.device) == device::position(&b.device)).try_for_each(hold))
}
