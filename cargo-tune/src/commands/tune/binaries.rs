//! Keeps the drivers' binaries beside the cache, once tuning has brought that up to date.

use crate::project::{Project, read_cache, shown};
use crate::shell::{self, Interrupted};
use anyhow::{Result, ensure};
use std::sync::atomic::Ordering;
use tune_engine::Device;
use tune_project::binaries::Kept;
use tune_project::binaries::make::{Failure, Plan};
use tune_project::binaries::update::write;
use tune_project::cache::binary_file::{BinaryFile, has_driver_binaries};
use tune_project::package::Tunable;
use tune_project::tuning::task::{Settings, record};

/// Whether some package keeps the binaries of any device.
pub(super) fn are_kept(project: &Project) -> bool {
    project.packages.iter().any(|package| !Kept::read(&package.cache, BinaryFile::read).files.is_empty())
}

/// Brings up to date the binaries of those `devices` that a package keeps them for, or if they `are_asked` for, of all.
pub(super) fn keep(project: &Project, devices: &[Device], are_asked: bool, settings: &Settings) -> Result<()> {
    let (mut has_any, mut failed) = (false, 0);
    for package in &project.packages {
        for device in devices.iter().filter(|device| has_driver_binaries(device.backend())) {
            let (kept, record) = (Kept::read(&package.cache, BinaryFile::read_whole), record(device));
            let functions = project.functions_of(package).filter(|it| !it.is_off);
            let functions = functions.filter(|tunable| tunable.instances_on(&record).next().is_some());
            for tunable in functions.filter(|_| are_asked || kept.includes(&record)) {
                has_any = true;
                let is_current =
                    keep_one(&kept, tunable, device, are_asked, settings).inspect_err(|cause| shell::error(cause));
                failed += usize::from(!is_current.unwrap_or(false));
                ensure!(!settings.stop.load(Ordering::Relaxed), Interrupted);
            }
        }
    }
    if are_asked && !has_any {
        shell::warn(
            "`--binaries` keeps nothing: no function here has a kernel for a device whose driver must compile it",
        );
    }
    ensure!(failed == 0, "the binaries of {} could not be kept", shell::counted(failed, "function", "functions"));
    Ok(())
}

/// Gives whether the function's file then has all that the driver can make.
fn keep_one(kept: &Kept, tunable: &Tunable, device: &Device, retries: bool, settings: &Settings) -> Result<bool> {
    let (cache, record) = (read_cache(tunable)?.results, record(device));
    let (mut plan, path) = (Plan::new(kept, tunable, &cache, device, retries)?, kept.path_for(tunable, &record));
    if let Some(damage) = kept.of(tunable, &record).and_then(|file| file.contents.as_ref().err()) {
        shell::warn(format_args!("{} {damage}, so it is made again", shown(&path)));
    }
    if plan.lacking() > 0 {
        let earlier = plan.old.map(|old| &old.device.driver).filter(|driver| **driver != record.driver);
        let earlier = earlier.map(|driver| format!(", in the place of those of driver {driver}")).unwrap_or_default();
        let count = shell::counted(plan.lacking(), "binary", "binaries");
        shell::status("Compiling", format_args!("{count} of {} for {device}{earlier}", tunable.name()));
    }
    let failures = plan.compile(settings);
    report(&failures, device);
    if plan.old != Some(&plan.file) {
        let (bytes, file) = (write(&path, &plan.file)?, &plan.file);
        let count = file.binaries.values().filter(|packed| packed.unpacked_bytes() > 0).count();
        let [packed, unpacked] = [bytes, file.unpacked_bytes()].map(|bytes| bytes.div_ceil(1024));
        let count = shell::counted(count, "binary", "binaries");
        shell::status("Wrote", format_args!("{}: {count} in {packed} KiB, {unpacked} KiB unpacked", shown(&path)));
    }
    Ok(failures.iter().all(|failure| failure.cause.is_lasting()))
}

/// Configurations often fail alike, so only `-v` shows every log. Another device's row may well not compile here.
fn report(failures: &[Failure], device: &Device) {
    let (lasting, passing): (Vec<&Failure>, Vec<_>) = failures.iter().partition(|failure| failure.cause.is_lasting());
    let notable = lasting.iter().filter(|failure| shell::is_verbose() || !failure.is_borrowed);
    for Failure { what, cause, .. } in notable.take(if shell::is_verbose() { usize::MAX } else { 1 }) {
        shell::warn(format_args!("{what} has no binary for {device}: {cause}"));
    }
    for Failure { what, cause, .. } in passing {
        shell::error(format_args!("{what} has no binary for {device}: {cause}\nhelp: run `cargo tune` again"));
    }
}
