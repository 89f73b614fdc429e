//! What the tuner tells its caller while it works.

use super::error::{Dispute, Failure, RejectedConfig};
use super::evidence::Limit;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// Something to show while tuning goes on. A caller that words warnings itself passes them on as another `W`.
#[derive(Clone, Debug)]
pub enum Event<W = Warning> {
    /// Another process has the device.
    Waiting,
    /// The search has come this far.
    Searching {
        /// Configurations tried.
        done: u64,
        /// How many are planned, if the limit is a count.
        total: Option<u64>,
        /// An estimate of the time left.
        left: Option<Duration>,
    },
    /// The finals have come this far.
    Finals {
        /// The workloads that have a winner.
        done: usize,
        /// All the workloads.
        total: usize,
        /// What is being done for the next.
        step: FinalStep,
    },
    /// Something that a strategy has to say.
    Note(String),
    /// Something that the user should act on.
    Warning(W),
}

/// A step towards one workload's winner. Each counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FinalStep {
    /// This many of the search's leaders race.
    Race { leaders: usize },
    /// A range's shortlist is timed at one of its sizes.
    Size { number: usize },
    /// A finalist is verified at other sizes.
    Verifying { finalist: usize },
    /// The finalists race again, since the first race did not settle it.
    Timing { round: usize },
}

impl<W> Event<W> {
    /// This event, with a warning put into words.
    pub fn worded(self, word: impl FnOnce(W) -> String) -> Event<String> {
        match self {
            Self::Waiting => Event::Waiting,
            Self::Searching { done, total, left } => Event::Searching { done, total, left },
            Self::Finals { done, total, step } => Event::Finals { done, total, step },
            Self::Note(note) => Event::Note(note),
            Self::Warning(warning) => Event::Warning(word(warning)),
        }
    }
}

/// Something that went wrong, though tuning goes on.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Warning {
    /// The device's lock could not be taken in this folder.
    NoLock { folder: PathBuf, cause: String },
    /// The journal could not be written.
    NoJournal(String),
    /// The device cannot run one of the workloads.
    WorkloadLeftOut(Failure),
    /// This many of a range's samples are left out, the first of which has these arguments.
    SamplesLeftOut { shortage: Shortage, count: usize, arguments: String },
    /// The configuration that untuned devices get is at fault.
    DefaultRejected(RejectedConfig),
    /// The machine's trouble kept a configuration from being measured. A later run tries it again.
    Disturbed { config: String, cause: String },
    /// A worker could not go on, and the others did.
    WorkerRetired(Failure),
    /// The reference fails at a probe, so nothing is compared in such calls.
    ReferenceFailsProbe(Failure),
    /// The finalists fail in some calls as the `example` does, so they compete in the others only.
    /// Unless such calls `have_answers`, what was seen is harm, and there is no right output.
    Limit { limit: Limit, example: RejectedConfig, have_answers: bool },
    /// Every finalist is wrong on data of another size or sign, as this one is. No launch can refuse such data.
    WrongOnOtherData(RejectedConfig),
    /// As many configurations differ from the default, all in one way, as agree with it.
    DefaultDisputed(Dispute),
}

/// What there is too little of to measure a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The task's time.
    Time,
    /// The host's memory or the device's.
    Memory,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLock { folder, cause } => write!(f, "cannot lock the device in {}: {cause}", folder.display()),
            Self::NoJournal(message) => f.write_str(message),
            Self::WorkloadLeftOut(failure) => write!(f, "a workload is left out: {}", failure.cause),
            Self::SamplesLeftOut { shortage, count, arguments } => {
                let cause = match shortage {
                    Shortage::Time => "the time limit is too short",
                    Shortage::Memory => "there is too little memory",
                };
                write!(f, "{cause} to tune a range at {count} of its sizes, such as {arguments}")
            }
            Self::DefaultRejected(default) => write!(f, "the default configuration {default}"),
            Self::Disturbed { config, cause } => {
                write!(f, "{config} was passed over, and will be tried again in the next run: {cause}")
            }
            Self::WorkerRetired(failure) => write!(f, "a worker has stopped, and the others go on: {}", failure.cause),
            Self::ReferenceFailsProbe(failure) => write!(f, "some calls are not verified: {}", failure.cause),
            Self::Limit { example, have_answers, .. } => {
                f.write_str(&limit_warning("in some calls", example, *have_answers))
            }
            Self::WrongOnOtherData(example) => {
                write!(f, "every finalist is wrong on other data than the workload's; one of them {example}")
            }
            Self::DefaultDisputed(dispute) => write!(f, "the default is taken to be right, and may not be: {dispute}"),
        }
    }
}

/// The words of a [`Warning::Limit`], given those for its `calls`.
pub fn limit_warning(calls: &str, example: &RejectedConfig, have_answers: bool) -> String {
    let what = if have_answers { "every finalist fails" } else { "no configuration can be shown to be right" };
    format!("{what} {calls}, so such a call is an error; one of them {example}")
}
