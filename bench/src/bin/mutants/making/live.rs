//! Finds the code that a configuration runs: the branches that the preprocessor keeps, and the functions that its kernels call.

use super::code::Code;
use crate::judge::calls::{Calls, Tier};
use crate::package;
use crate::subjects::Subject;
use anyhow::Context;
use std::collections::BTreeSet;
use std::fs;
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::problem::Step;
use tune_project::instance::Instance;
use tune_runtime::driver::DeviceExt;

/// How many calls of each tier are drawn, to see which kernels a configuration launches.
const CALLS: usize = 200;

/// One of a function's kernel files.
pub struct LiveFile {
    /// Its path in the package.
    pub path: String,
    pub text: String,
    /// What the configuration runs of it, with each token where it is in `text`.
    pub code: Code,
}

pub fn files(
    subject: &Subject,
    instance: &Instance,
    config: &Config,
    device: &Device,
) -> anyhow::Result<Vec<LiveFile>> {
    let (function, root) = (instance.function(), package::copy(subject, true)?);
    let mut texts = Vec::new();
    for file in &function.kernels_for(instance.backend).context("the function has no kernels")?.files {
        texts.push((file.path.clone(), fs::read_to_string(root.path().join(&file.path))?));
    }

    // The compiler tells which branches it reads, by the `#error` that each gets.
    for (file, (path, text)) in texts.iter().enumerate() {
        let marked = |(at, line): (usize, &str)| match begins_branch(line) {
            true => format!("{line}\n#error {}\n", mark(file, at)),
            false => format!("{line}\n"),
        };
        fs::write(root.path().join(path), String::from_iter(text.lines().enumerate().map(marked)))?;
    }
    let number = instance.types.first().map_or("", |first| first.name());
    let marked = package::instance(root.path(), subject.name, number)?.instance;
    let variant = |workload| function.variant(config, &instance.types, &instance.arguments(workload)).ok();
    let (stream, mut log) = (device.adapter().open(false)?, String::new());
    for variant in BTreeSet::from_iter((0..function.workloads.len()).filter_map(variant)) {
        let source = marked.candidate(&marked.subject, config, &variant);
        log.extend(stream.compile(&source, &marked.options(&marked.subject), &[]).err().map(|error| error.to_string()));
    }

    let live = |(file, (path, text)): (usize, (String, String))| LiveFile {
        code: Code::read(compiled_lines(&text, |line| log.contains(&mark(file, line)))),
        path,
        text,
    };
    let mut files = Vec::from_iter(texts.into_iter().enumerate().map(live));
    let reached = reached_from(launched_kernels(subject, instance, config, device), &files);
    files.iter_mut().for_each(|file| file.code.definitions.retain(|one| reached.contains(&one.name)));
    Ok(files)
}

fn begins_branch(line: &str) -> bool {
    line.starts_with("#if") || line.starts_with("#el")
}

fn mark(file: usize, line: usize) -> String {
    format!("branch_{file}_{line}_is_read")
}

/// `text` with spaces in place of its directives, and of each branch whose first line is not one that `is_read`.
fn compiled_lines(text: &str, is_read: impl Fn(usize) -> bool) -> String {
    let (mut kept, mut branches, mut continues) = (String::new(), Vec::new(), false);
    for (at, line) in text.lines().enumerate() {
        if line.starts_with("#el") || line.starts_with("#endif") {
            branches.pop();
        }
        if begins_branch(line) {
            branches.push(is_read(at));
        }
        let is_directive = continues || line.starts_with('#');
        continues = is_directive && line.ends_with('\\');
        kept += &if is_directive || branches.contains(&false) { " ".repeat(line.len()) } else { line.into() };
        kept.push('\n');
    }
    kept
}

fn launched_kernels(subject: &Subject, instance: &Instance, config: &Config, device: &Device) -> BTreeSet<String> {
    let mut calls = Calls::new(subject, instance, config, device);
    let tiers = Tier::ALL.into_iter().flat_map(|tier| [tier; CALLS]);
    let steps = tiers.filter_map(|tier| calls.draw(tier)).flat_map(|(_, call)| call.steps);
    let kernels = steps.filter_map(|step| if let Step::Launch(launch) = step { Some(launch.kernel) } else { None });
    kernels.map(|kernel| instance.function().plan.kernels[kernel].clone()).collect()
}

/// `names`, and all that the functions among them name, directly or not.
fn reached_from(mut names: BTreeSet<String>, files: &[LiveFile]) -> BTreeSet<String> {
    loop {
        let known = names.clone();
        for code in files.iter().map(|file| &file.code) {
            let bodies =
                code.definitions.iter().filter(|one| known.contains(&one.name)).flat_map(|one| one.body.clone());
            names.extend(bodies.filter(|at| code.word(at + 1) == "(").map(|at| code.word(at).to_owned()));
        }
        if names == known {
            return names;
        }
    }
}
