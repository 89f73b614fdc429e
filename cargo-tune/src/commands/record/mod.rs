//! `cargo tune record`: runs a program once, and keeps the calls that matter as workloads.

mod choose;
mod flags;
mod launches;
mod profile;
mod ranges;
#[cfg(test)]
mod tests;
mod trace;
mod workloads;

use crate::project::shown;
use crate::shell::Interrupted;
use crate::workspace::Selection;
use crate::{cargo_config, shell};
use anyhow::{Context, Result, ensure};
use choose::{Chosen, choose, joined};
use launches::Run;
use profile::{FunctionProfile, Profile, count_of, time_of};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use trace::Trace;
use tune_core::recording::MOST_LAUNCHES;
use tune_core::variables::Variable;
use tune_project::files;
use tune_project::manifest::has_build_crate;
use tune_project::program::calls::{self, Call, MOST_CALLS};
use tune_project::program::dependencies::cargo;

const STAYS: &str = "any earlier recording stays";

/// Run the program once, and write the calls that take its time to tuning/calls.toml, for `cargo tune` to tune
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Keep the earlier recording's calls too, as for a program that has several ways to run
    #[arg(long)]
    add: bool,
    /// Also write every launch to this file, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program's arguments
    #[arg(value_name = "ARGS", trailing_var_arg = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    flags: flags::RunFlags,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    let (workspace, _) = selection.whole()?;
    if let Some(file) = &args.trace {
        ensure!(!file.is_dir(), "--trace takes a file, and {} is a folder", file.display());
        files::check_writable(&std::path::absolute(file)?.with_file_name(""))?;
    }
    let folder = tempfile::Builder::new().prefix("tune-record-").tempdir().context("cannot make a temporary folder")?;
    run_program(args, selection, folder.path())?;

    let (mut profile, mut trace) = (Profile::default(), args.trace.as_ref().map(|file| (file, Trace::default())));
    let read = Run::read(folder.path(), |seen| {
        trace.iter_mut().for_each(|(_, trace)| trace.add(&seen));
        profile.add(seen);
    });
    let (run, in_graphs, functions) = (read.context(STAYS)?, profile.in_graphs, profile.finish());
    let program = run.program.filter(|_| !functions.is_empty()).with_context(|| {
        format!(
            "the program launched no `#[tunable]` function, so {STAYS}\n\
             help: give it arguments after `--` that make it do its usual work"
        )
    })?;
    let earlier = calls::read(&program).or_else(|damage| if args.add { Err(damage) } else { Ok(Vec::new()) })?;
    let chosen = choose(&functions, &earlier);
    shell::print(table(&functions, &chosen))?;
    if run.is_cut_short {
        shell::warn(format_args!("only a process's first {MOST_LAUNCHES} launches are recorded"));
    }
    if in_graphs > 0 {
        let calls = shell::counted(in_graphs as usize, "call was", "calls were");
        shell::warn(format_args!(
            "{calls} captured into a CUDA graph; each counts once, however often that is replayed"
        ));
    }
    if let Some((file, trace)) = trace {
        files::replace(file, trace.text().as_bytes())?;
        let cut =
            (trace.launches > trace::MOST_EVENTS).then(|| format!(", with the first {} launches", trace::MOST_EVENTS));
        shell::status("Wrote", format_args!("{}{}", shown(file), cut.unwrap_or_default()));
    }
    let calls = Vec::from_iter(chosen.into_iter().flat_map(|it| it.calls));
    ensure!(!calls.is_empty(), "none of these calls can be tuned, so {STAYS}");
    keep(if args.add { joined(calls, earlier) } else { calls }, &program, &workspace)
}

/// Has Cargo build and run the program, which writes its launches to `folder`.
fn run_program(args: &Args, selection: &Selection, folder: &Path) -> Result<()> {
    let mut cargo = cargo();
    cargo.arg("run").args(selection.cargo_flags()).args(&args.flags.0).args(shell::cargo_flags());
    cargo.arg("--").args(&args.arguments).env(Variable::Record.name(), folder);
    // Ctrl-C is the program's to answer. One that takes it as the end of its work is recorded.
    let mut is_stopping = false;
    ctrlc::set_handler(move || match std::mem::replace(&mut is_stopping, true) {
        true => std::process::exit(Interrupted::STATUS.into()),
        false => shell::status("Stopping", "once the program has ended; Ctrl-C again stops at once"),
    })?;
    let status = cargo.status().context("cannot run Cargo")?;
    ensure!(status.success(), "the program or its build failed ({status}), so {STAYS}");
    Ok(())
}

/// Writes the calls, and sees that they will reach the dependencies that they name.
fn keep(mut calls: Vec<Call>, program: &Path, workspace: &Path) -> Result<()> {
    ensure!(calls.len() <= MOST_CALLS, "the calls would pass the limit of {MOST_CALLS}, so {STAYS}");
    // Times differ from run to run, so they do not decide the order.
    calls.sort_by_cached_key(|it| (it.package.clone(), it.function.clone(), it.types.clone(), it.workload.clone()));
    let has_dependencies = calls.iter().any(|call| call.package.is_some());
    if has_dependencies {
        cargo_config::add_program(workspace, program)?;
    }
    calls::write(program, &calls)?;
    let count = shell::counted(calls.len(), "workload", "workloads");
    shell::status("Wrote", format_args!("{count} to {}; `cargo tune` tunes them", shown(&calls::path(program))));
    if has_dependencies && !has_build_crate(program) {
        let cure = "`cargo tune check` does, and so do builds after `cargo tune init`";
        shell::status("Note", format_args!("with no build script, the program cannot warn of stale tuning; {cure}"));
    }
    Ok(())
}

/// A row for each function, and under it one for each of its workloads.
fn table(functions: &[FunctionProfile], chosen: &[Chosen]) -> String {
    let (total, mut rows) = (functions.iter().map(|it| time_of(&it.shapes)).sum::<f64>().max(1.0), Vec::new());
    for (FunctionProfile { launched, shapes }, Chosen { calls, note }) in functions.iter().zip(chosen) {
        let (count, time) = (count_of(shapes).to_string(), time_of(shapes));
        let (share, note) = (format!("{:.1}%", 100.0 * time / total), note.as_ref().map(|note| format!("({note})")));
        rows.push(vec![launched.label(), count, shell::time(time as u64), share, note.unwrap_or_default()]);
        for Call { workload, count, percent, .. } in calls {
            rows.push(vec![
                String::new(),
                count.to_string(),
                String::new(),
                format!("{percent:.1}%"),
                workload.clone(),
            ]);
        }
    }
    shell::table(&["function", "calls", "time", "share", "workload"], rows)
}
