//! A temporary copy of a subject's package, which can be edited and then read as `cargo tune` reads it.

use crate::subjects::Subject;
use anyhow::{Context, anyhow, ensure};
use std::fs;
use std::path::Path;
use tempfile::TempDir;
use tune_core::Backend;
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::problem::Problem;
use tune_engine::space::Space;
use tune_project::instance::Instance;
use tune_project::package::{Fingerprinted, Package};
use tune_project::problem::{FunctionProblem, workload_case};

/// Copies the subject's package, with the smaller workloads if `shrinks`.
pub fn copy(subject: &Subject, shrinks: bool) -> anyhow::Result<TempDir> {
    let (from, to) = (tune_tests::repository().join(subject.package), tempfile::tempdir()?);
    fs::copy(from.join("Cargo.toml"), to.path().join("Cargo.toml"))?;
    for folder in ["src", "kernels", "data"].into_iter().filter(|folder| from.join(folder).exists()) {
        copy_folder(&from.join(folder), &to.path().join(folder))?;
    }
    for (old, new) in subject.shrink.iter().filter(|_| shrinks) {
        let mut is_found = false;
        for entry in fs::read_dir(to.path().join("src"))? {
            let path = entry?.path();
            let text = if path.is_file() { fs::read_to_string(&path)? } else { continue };
            is_found |= text.contains(old);
            fs::write(path, text.replace(old, new))?;
        }
        ensure!(is_found, "{} no longer has `{old}`", subject.package);
    }
    Ok(to)
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to)? } else { fs::copy(from, to).map(drop)? }
    }
    Ok(())
}

/// The OpenCL instances of a function in the package at `root`.
pub fn instances(root: &Path, function: &str) -> anyhow::Result<Vec<Fingerprinted>> {
    let mut functions = Package::load(root, &|_| None).functions.into_iter();
    let found = functions.find(|one| one.name() == function).with_context(|| format!("`{function}` is missing"))?;
    let instances = found.instances.map_err(|mistake| anyhow!(mistake.message))?;
    Ok(instances.into_iter().filter(|one| one.instance.backend == Backend::OpenCl).collect())
}

/// The instance for a type such as `f32`, which is empty if the function has no choice.
pub fn instance(root: &Path, function: &str, number: &str) -> anyhow::Result<Fingerprinted> {
    let is_it = |one: &Fingerprinted| one.instance.types.first().map_or("", |first| first.name()) == number;
    instances(root, function)?.into_iter().find(is_it).with_context(|| format!("`{function}` has no `{number}`"))
}

/// The configurations that are valid for an instance's last workload.
pub fn space(instance: &Instance, device: &Device) -> anyhow::Result<std::sync::Arc<Space>> {
    let last = workload_case(instance, instance.function().workloads.len() - 1);
    Ok(FunctionProblem::new(instance, device).subject().space(&last)?)
}

/// The valid configuration that is nearest to the default with these `changes`, such as `GROUP=1 WIDTH=8`.
pub fn config_near(instance: &Instance, device: &Device, changes: &str) -> anyhow::Result<Config> {
    let function = instance.function();
    let default = function.config_text(&instance.default_config());
    let name = |pair: &str| pair.split('=').next().map(String::from);
    let changed = |pair| changes.split(' ').find(|change| name(change) == name(pair)).unwrap_or(pair);
    let wanted = config(instance, &Vec::from_iter(default.split(' ').map(changed)).join(" "))?;
    Ok(Config(space(instance, device)?.nearest(&wanted.0).indices().to_vec()))
}

/// The configuration with this text.
pub fn config(instance: &Instance, text: &str) -> anyhow::Result<Config> {
    instance.function().config_from_text(text).with_context(|| format!("{} has no {text}", instance.label()))
}
