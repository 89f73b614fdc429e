//! Has a sanitizer judge configurations.
//!
//! Starting a worker under a sanitizer takes longer than a small launch, and a log does not say which launch it is about.
//! So one worker runs a batch of configurations, and only if that is not clean does each get a worker of its own.

use super::report::{Finding, Hazard, LogReport};
use super::tool::{Program, Tool};
use super::wrapped::WrappedWorker;
use crate::pool::{Patience, WorkerCommand};
use crate::problem::{Case, Problem};
use crate::protocol::Trouble;
use crate::threads::share;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use tune_core::tuning::{Config, Fault};
use tune_runtime::driver::DeviceExt;

/// How long one compilation or run may take by default.
const TIMEOUT: Duration = Duration::from_secs(120);
/// The most configurations in a batch.
const BATCH: usize = 12;
/// By default compute-sanitizer has ten ports for all its runs on a machine.
const MOST_COMPUTE_SANITIZERS: usize = 8;

/// A sanitizer, and how to use it.
pub struct Sanitizer<'a> {
    /// The sanitizer.
    pub program: &'a Program,
    /// How to start a worker.
    pub worker: &'a WorkerCommand,
    /// The most workers; by default one per core.
    pub jobs: Option<usize>,
    /// How long one compilation or run may take.
    pub timeout: Option<Duration>,
    /// Whether Oclgrind runs only the first and the last group of each launch.
    pub is_quick: bool,
    /// Set it to leave the rest unchecked.
    pub stop: &'a AtomicBool,
}

/// A configuration to check.
pub struct Subject<'a> {
    /// Its problem, on the device that it is meant for.
    pub problem: &'a dyn Problem,
    /// The configuration.
    pub config: &'a Config,
    /// The cases to run it on.
    pub cases: &'a [Case],
}

/// What came of a [`Subject`].
#[derive(Clone, Debug, PartialEq)]
pub enum Sanitized {
    /// It ran, and the sanitizer found nothing.
    Clean,
    /// The sanitizer found these faults.
    Faulty {
        /// At least one.
        findings: Vec<Finding>,
        /// The [arguments](Problem::describe) of the first case that shows them, if one does so alone.
        arguments: Option<String>,
    },
    /// Nothing is known, for this reason.
    Unchecked(String),
}

impl Sanitizer<'_> {
    /// One result for each subject. `on_progress` is given the number that have theirs.
    pub fn check(&self, subjects: &[Subject], on_progress: &(dyn Fn(usize) + Sync)) -> Vec<Sanitized> {
        let workers = self.workers().min(subjects.len()).max(1);
        // Neighbours cost about the same, so a batch takes subjects from all over the list.
        let count = subjects.len().div_ceil(BATCH).next_multiple_of(workers);
        let batch = |first| Vec::from_iter(subjects.iter().skip(first).step_by(count));
        let done = AtomicUsize::new(0);
        let results = share(&mut vec![(); workers], &Vec::from_iter((0..count).map(batch)), |(), batch| {
            let results = self.check_batch(batch);
            on_progress(done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len());
            results
        });
        (0..subjects.len()).map(|at| results[at % count][at / count].clone()).collect()
    }

    fn workers(&self) -> usize {
        let wanted = self.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        match self.program {
            Program::Oclgrind(_) => wanted,
            Program::ComputeSanitizer(_, gpu) => {
                wanted.min(gpu.adapter().most_processes()).min(MOST_COMPUTE_SANITIZERS)
            }
        }
    }

    fn check_batch(&self, batch: &[&Subject]) -> Vec<Sanitized> {
        let mut results = vec![Sanitized::Clean; batch.len()];
        for tool in self.program.tools(self.is_quick) {
            let open: Vec<usize> = (0..batch.len()).filter(|at| results[*at] == Sanitized::Clean).collect();
            let subjects: Vec<&Subject> = open.iter().map(|at| batch[*at]).collect();
            for (at, result) in open.into_iter().zip(self.check_with(tool, &subjects)) {
                results[at] = result;
            }
        }
        results
    }

    fn check_with(&self, tool: Tool, subjects: &[&Subject]) -> Vec<Sanitized> {
        if subjects.is_empty() {
            return Vec::new();
        }
        let together = self.run(tool, subjects);
        if together.is_clean() {
            return vec![Sanitized::Clean; subjects.len()];
        }
        let alone: Vec<Sanitized> = subjects.iter().map(|subject| self.check_alone(tool, subject)).collect();
        match together.findings.first() {
            // A quick run may find faults that are none: a kernel reads what a group that was left out would have written.
            Some(finding)
                if !self.is_quick && !alone.iter().any(|result| matches!(result, Sanitized::Faulty { .. })) =>
            {
                let cause = format!("it or another of its batch showed a fault that did not recur: {finding}");
                vec![Sanitized::Unchecked(cause); subjects.len()]
            }
            _ => alone,
        }
    }

    fn check_alone(&self, tool: Tool, subject: &Subject) -> Sanitized {
        if self.is_quick && self.run(tool, &[subject]).is_clean() {
            return Sanitized::Clean;
        }
        let LogReport { mut findings, trouble } = self.run(tool.in_full(), &[subject]);
        if findings.is_empty() {
            return trouble.map_or(Sanitized::Clean, Sanitized::Unchecked);
        }
        let shows_fault = |case: &&Case| {
            let one_case = Subject { cases: std::slice::from_ref(case), ..*subject };
            let report = self.run(tool.in_full(), &[&one_case]);
            report.findings.iter().any(|finding| finding.is_same_fault(&findings[0]))
        };
        let (case, implementation) = (subject.cases.iter().find(shows_fault), subject.problem.subject());
        let arguments = case.map(|case| subject.problem.describe(case));
        let variant = case.and_then(|case| implementation.variant(subject.config, case).ok()).unwrap_or_default();
        let source = implementation.source(subject.config, &variant).text;
        findings.iter_mut().for_each(|finding| finding.locate_in(&source));
        Sanitized::Faulty { findings, arguments }
    }

    /// Runs the subjects in one new worker. The report is clean only if every one of them ran.
    fn run(&self, tool: Tool, subjects: &[&Subject]) -> LogReport {
        let give_up = || self.stop.load(Ordering::Relaxed);
        let patience = Patience { limit: self.timeout.unwrap_or(TIMEOUT), give_up: &give_up };
        if give_up() {
            return LogReport::failed("it was interrupted".into());
        }
        let mut worker = match WrappedWorker::start(self.worker, tool, patience) {
            Ok(worker) => worker,
            Err(cause) => return LogReport::failed(format!("cannot start {}: {cause}", self.program.name())),
        };
        let ran = worker.open(self.program);
        let ran = ran.and_then(|()| subjects.iter().try_for_each(|subject| run_cases(&mut worker, subject)));
        let mut report = worker.finish();
        let cause = match ran {
            Ok(()) => return report,
            Err(Trouble::Rejected(rejection)) if rejection.fault == Fault::ChangedInput => {
                report.add(Finding { hazard: Hazard::Write, message: rejection.detail, places: Vec::new() });
                return report;
            }
            Err(Trouble::Rejected(rejection)) => format!("under {} it {rejection}", self.program.name()),
            Err(Trouble::Unable(cause) | Trouble::Disturbed(cause)) => cause,
            Err(Trouble::Abandoned) => "it was interrupted".into(),
        };
        report.trouble = Some(report.trouble.map_or(cause.clone(), |trouble| format!("{cause}\n{trouble}")));
        report
    }
}

/// Runs each case that is within the limits, as a launch would. At least one must be.
fn run_cases(worker: &mut WrappedWorker, Subject { problem, config, cases }: &Subject) -> Result<(), Trouble> {
    let (mut outcome, mut compiled) = (Err(Trouble::Unable("it has no case to run".into())), None);
    let mut compile_and_run = |case| {
        let variant = problem.subject().variant(config, case).map_err(Trouble::Rejected)?;
        if compiled.take().as_ref() != Some(&variant) {
            worker.compile(*problem, config, &variant)?;
        }
        compiled = Some(variant);
        worker.run(*problem, config, case)
    };
    let is_passed_over = |fault| fault == Fault::Limit || fault == Fault::Compile && problem.subject().has_variants();
    for case in *cases {
        match compile_and_run(case) {
            Err(Trouble::Rejected(limit)) if is_passed_over(limit.fault) => {
                outcome = outcome.or(Err(Trouble::Rejected(limit)))
            }
            Err(stop) => return Err(stop),
            Ok(()) => outcome = Ok(()),
        }
    }
    outcome
}
