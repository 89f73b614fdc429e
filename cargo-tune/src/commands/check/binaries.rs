//! Whether the binaries that a package keeps are those that its programs need.

use crate::project::{Project, shown};
use crate::shell;
use std::collections::BTreeSet;
use tune_project::binaries::update::wanted_by;
use tune_project::binaries::{Kept, KeptFile, Shortfall};
use tune_project::cache::Cache;
use tune_project::cache::binary_file::BinaryFile;
use tune_project::cache::record::Device;
use tune_project::package::Tunable;

/// What is wrong with the binaries of the functions asked for. It warns of what does less harm.
pub(crate) fn faults(project: &Project) -> Vec<String> {
    let mut faults = Vec::new();
    for package in &project.packages {
        let kept = Kept::read(&package.cache, BinaryFile::read_whole);
        let functions = Vec::from_iter(project.functions_of(package));
        for file @ KeptFile { path, contents } in &kept.files {
            if project.is_orphan(package, file) {
                faults.push(format!("stale: {} belongs to no function", shown(path)));
            } else if let (Err(damage), true) = (contents, functions.iter().any(|tunable| file.is_of(tunable))) {
                faults.push(format!("{} {damage}\nhelp: {}", shown(path), damage.cure()));
            }
        }
        // A function whose sources or cache cannot be read has a fault of its own.
        let readable = functions.iter().filter(|tunable| !kept.files.is_empty() && tunable.instances.is_ok());
        let caches = Vec::from_iter(readable.filter_map(|tunable| Some((*tunable, Cache::of(tunable).ok()?))));
        for device in kept.devices() {
            faults.extend(caches.iter().flat_map(|(tunable, cache)| shortfall(&kept, tunable, cache, device)));
            warn_of_drivers(&kept, &caches, device);
        }
    }
    faults
}

fn shortfall(kept: &Kept, tunable: &Tunable, cache: &Cache, device: &Device) -> Option<String> {
    let file = kept.of(tunable, device).map(|file| file.contents.as_ref()).transpose().ok()?;
    let Shortfall { stale, missing, missing_borrowed } =
        Shortfall::of(tunable, file, &wanted_by(tunable, &cache.results, device));
    let (name, path) = (tunable.name(), shown(&kept.path_for(tunable, device)));
    let count = |count| shell::counted(count, "binary", "binaries");
    if stale > 0 {
        return Some(format!("stale: {} of `{name}` in {path}", count(stale)));
    }
    if missing == 0 && missing_borrowed > 0 {
        shell::warn(format_args!("{path} lacks {} of rows that other devices lend", count(missing_borrowed)));
    }
    (missing > 0).then(|| format!("missing: {} of `{name}` in {path}", count(missing)))
}

/// A program has one driver, and compiles whatever another has made.
fn warn_of_drivers(kept: &Kept, caches: &[(&Tunable, Cache)], device: &Device) {
    let files = caches.iter().filter_map(|(tunable, _)| kept.of(tunable, device)?.contents.as_ref().ok());
    let tuned = caches.iter().filter_map(|(_, cache)| cache.on(device));
    let drivers = files.map(|file| &file.device).chain(tuned.map(|results| &results.device));
    let drivers = Vec::from_iter(BTreeSet::from_iter(drivers.map(|device| device.driver.as_str())));
    if drivers.len() > 1 {
        shell::warn(format_args!(
            "the cache and the binaries for {} come from several drivers ({}), and a binary serves only its own\n\
             help: run `cargo tune` with the driver that you ship to",
            device.id(),
            drivers.join(", ")
        ));
    }
}
