//! What tuning tells its caller.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;
use tune_spec::cache::{Entry, Fault};
use tune_spec::problem::Mistake;

/// The most of a compiler's log that is kept.
const DETAIL_BYTES: usize = 32 << 10;

/// Why a configuration cannot win.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    /// The kind of fault.
    pub fault: Fault,
    /// What was seen: a wrong element, a compiler's log, a signal.
    pub detail: String,
}

impl Rejection {
    pub(crate) fn new(fault: Fault, detail: impl fmt::Display) -> Self {
        let mut detail = detail.to_string();
        if let Some(cut) = (DETAIL_BYTES..detail.len()).find(|at| detail.is_char_boundary(*at)) {
            detail.replace_range(cut.., "\n(cut short)");
        }
        Self { fault, detail }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{}", self.fault, if self.detail.contains('\n') { "\n" } else { " " }, self.detail)
    }
}

/// What came of one configuration on one workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It was right, and took this many nanoseconds.
    TimeNs(u64),
    /// It was not.
    Rejected(Rejection),
}

impl Outcome {
    /// The time, if it was right.
    pub fn time(&self) -> Option<f64> {
        match self {
            Self::TimeNs(time) => Some(*time as f64),
            Self::Rejected(_) => None,
        }
    }
}

/// The results of a task.
#[derive(Clone, Debug)]
pub struct Report {
    /// One for each workload that the device can run.
    pub entries: Vec<Entry>,
    /// What a shard measured, now or in an earlier run.
    pub findings: super::Findings,
    /// Whether the search ran to its end, rather than out of time.
    pub is_complete: bool,
    /// How many configurations were measured now, and not read from the journal.
    pub measured: u64,
    /// The rejected configurations.
    pub rejections: Vec<(String, Rejection)>,
    /// What was added to the journal, in order.
    pub trials: Vec<super::Trial>,
}

/// Something to show while tuning goes on.
#[derive(Clone, Debug)]
pub enum Event {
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
    /// The finalists are being verified and timed.
    Finals,
    /// Something that a strategy has to say.
    Note(String),
    /// Something that the user should act on.
    Warning(String),
}

/// Why a task has no results.
#[derive(Clone, Debug)]
pub enum Error {
    /// The function, its kernels or its data are at fault.
    Mistake(Mistake),
    /// This device or this machine cannot run it.
    Unable(String),
    /// Time ran out, or the user stopped it, before anything was verified.
    Stopped,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mistake(Mistake { message, .. }) | Self::Unable(message) => f.write_str(message),
            Self::Stopped => f.write_str("tuning stopped before any configuration was verified"),
        }
    }
}

impl std::error::Error for Error {}
