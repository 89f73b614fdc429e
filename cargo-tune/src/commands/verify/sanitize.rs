//! Runs rows at small sizes under a sanitizer.

use super::rows::{Row, Status};
use crate::shell;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::problem::{Call, Case, Problem};
use tune_engine::sanitizer::{Program, Sanitized, Sanitizer, Subject};
use tune_project::instance::Instance;
use tune_project::problem::FunctionProblem;
use tune_project::tuning::task::Settings;

/// The time between lines of progress.
const PAUSE: Duration = Duration::from_secs(10);
/// The most bytes of buffers in a case for Oclgrind, which keeps some fifty bytes for each to find races.
const MOST_SIMULATED_BYTES: usize = 16 << 20;

/// What runs for a row, and the device whose properties its launches are worked out with.
pub(super) struct Target<'a> {
    pub(super) instance: &'a Instance,
    pub(super) device: Device,
}

/// All that a sanitizer's verdict depends on.
struct Run<'a> {
    target: Target<'a>,
    config: Config,
    cases: Vec<Case>,
    calls: Vec<Call>,
    /// The positions of the rows that it stands for. Devices often share a row.
    rows: Vec<usize>,
}

/// Gives each row that may be launched its sanitizer's status.
pub(super) fn check<'a>(
    rows: &mut [Row<'a>],
    target_of: &dyn Fn(&Row<'a>) -> Result<Target<'a>, Status>,
    program: &Program,
    settings: &Settings,
    is_quick: bool,
) {
    let mut runs: Vec<Run> = Vec::new();
    for (position, row) in rows.iter_mut().enumerate().filter(|(_, row)| !row.is_not_launched()) {
        let target = if row.cases.is_empty() { Err(Status::no_workload()) } else { target_of(row) };
        match target.and_then(|target| plan(row, target, program, is_quick)) {
            Ok(run) => match runs.iter_mut().find(|known| known.is_same_as(&run)) {
                Some(known) => known.rows.push(position),
                None => runs.push(Run { rows: vec![position], ..run }),
            },
            Err(status) => row.sanitizer = Some(status),
        }
    }
    for (run, verdict) in runs.iter().zip(verdicts(&runs, program, settings, is_quick)) {
        let status = match verdict {
            Sanitized::Clean => Status::Passed,
            Sanitized::Faulty { findings, arguments } => Status::Faulty { findings, arguments },
            Sanitized::Unchecked(cause) => Status::Unchecked(cause),
        };
        run.rows.iter().for_each(|position| rows[*position].sanitizer = Some(status.clone()));
    }
}

/// Chooses a row's cases: the small ones of every workload that it allows, or if it `is_quick`, of its own.
fn plan<'a>(row: &Row, target: Target<'a>, program: &Program, is_quick: bool) -> Result<Run<'a>, Status> {
    let problem = FunctionProblem::new(target.instance, &target.device);
    let all = (0..target.instance.function().workloads.len()).map(|workload| problem.workload_case(workload));
    let others = all.filter(|other| !is_quick && row.cases.iter().all(|own| own.workload != other.workload));
    let (mut cases, mut calls, mut obstacle) = (Vec::new(), Vec::new(), None);
    for whole in row.cases.iter().cloned().chain(others) {
        for case in problem.small_cases(&whole, &row.config, is_quick) {
            let bytes: usize = problem.buffers(&case).iter().flatten().map(|layout| layout.bytes()).sum();
            match problem.allowed_call(&row.config, &case) {
                Err(refusal) => _ = obstacle.get_or_insert(Status::NotLaunched(refusal.detail)),
                Ok(_) if matches!(program, Program::Oclgrind(_)) && bytes > MOST_SIMULATED_BYTES => {
                    let limit = MOST_SIMULATED_BYTES >> 20;
                    let cause = format!(
                        "its buffers cannot shrink to {limit} MiB, as Oclgrind needs\nhelp: add a small workload"
                    );
                    obstacle = Some(Status::Unchecked(cause));
                }
                Ok(_) if cases.contains(&case) => {}
                Ok(call) => {
                    cases.push(case);
                    calls.push(call);
                }
            }
        }
    }
    match obstacle {
        Some(status) if cases.is_empty() => Err(status),
        _ => Ok(Run { target, config: row.config.clone(), cases, calls, rows: Vec::new() }),
    }
}

impl Run<'_> {
    fn is_same_as(&self, other: &Self) -> bool {
        let is_same_program = std::ptr::eq(self.target.instance, other.target.instance) && self.config == other.config;
        is_same_program && self.cases == other.cases && self.calls == other.calls
    }
}

fn verdicts(runs: &[Run], program: &Program, settings: &Settings, is_quick: bool) -> Vec<Sanitized> {
    let problems: Vec<_> =
        runs.iter().map(|run| FunctionProblem::new(run.target.instance, &run.target.device)).collect();
    let subject = |(run, problem)| {
        let (Run { config, cases, .. }, problem): (&Run, &FunctionProblem) = (run, problem);
        Subject { problem, config, cases }
    };
    let subjects: Vec<Subject> = runs.iter().zip(&problems).map(subject).collect();
    let count = shell::counted(runs.len(), "configuration", "configurations");
    shell::status("Sanitizing", format_args!("{count} under {}", program.name()));
    let last_line = Mutex::new(Instant::now());
    let show_progress = |done: usize| {
        let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last_line.elapsed() >= PAUSE {
            *last_line = Instant::now();
            shell::status("Progress", format_args!("{done} of {}", runs.len()));
        }
    };
    let Settings { worker, jobs, timeout, stop, .. } = settings;
    Sanitizer { program, worker, jobs: *jobs, timeout: *timeout, is_quick, stop }.check(&subjects, &show_progress)
}
