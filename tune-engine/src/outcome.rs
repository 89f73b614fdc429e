//! What comes of measuring one configuration.

use crate::wire::{self, Wire};
use serde::{Deserialize, Serialize};
use std::fmt;
use tune_core::tuning::{Fault, Value};

/// The most of a compiler's log that is kept.
const DETAIL_BYTES: usize = 32 << 10;

/// Why a configuration cannot win.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    /// The kind of fault.
    #[serde(with = "wire")]
    pub fault: Fault,
    /// What was seen: a wrong element, a compiler's log, a signal.
    pub detail: String,
    /// Whether it failed at a probe, and not at a workload.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_at_probe: bool,
    /// For a time-out, the limit in milliseconds. A later run with a longer one tries again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_ms: Option<u64>,
    /// The arguments of the call that showed it, unless that is a plain workload.
    #[serde(default, with = "wire", skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Value>,
    /// Whether it is a fault that the caller knew of, so that the configuration was not run.
    #[serde(skip)]
    pub is_known: bool,
}

impl Rejection {
    /// A very long `detail` is cut short.
    pub fn new(fault: Fault, detail: impl fmt::Display) -> Self {
        let mut detail = detail.to_string();
        if let Some(cut) = (DETAIL_BYTES..detail.len()).find(|at| detail.is_char_boundary(*at)) {
            detail.replace_range(cut.., "\n(cut short)");
        }
        Self { fault, detail, is_at_probe: false, limit_ms: None, arguments: Vec::new(), is_known: false }
    }

    /// A fault that the caller knew of.
    pub(crate) fn known(fault: Fault) -> Self {
        Self { is_known: true, ..Self::new(fault, "it did so when it was last tuned") }
    }

    /// Whether it is harm that shows without a right output to compare with. A time-out may be the machine's doing.
    pub(crate) fn needs_no_reference(&self) -> bool {
        matches!(self.fault, Fault::Crash | Fault::OutOfBounds | Fault::ChangedInput | Fault::Hazard)
    }
}

/// Each value as text. That of a float is never an integer's, and reads back exactly.
impl Wire for Vec<Value> {
    type Form = Vec<String>;

    fn to_form(&self) -> Vec<String> {
        self.iter().map(Value::to_string).collect()
    }

    fn from_form(form: Vec<String>) -> Option<Self> {
        let value = |text: &String| {
            let exact = Value::parse_integer(text).or_else(|| text.parse().map(Value::Bool).ok());
            exact.or_else(|| text.parse().map(Value::Float).ok())
        };
        form.iter().map(value).collect()
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{}", self.fault, if self.detail.contains('\n') { "\n" } else { " " }, self.detail)
    }
}

/// How a run's output differs from the right one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    /// The first wrong number, and what it should be.
    pub description: String,
    /// Whether that number may pass once its sensitivity is known.
    pub may_be_rounding: bool,
    /// Whether its buffer has the right elements in another order.
    pub is_reordered: bool,
}

impl Mismatch {
    pub(crate) fn rejection(&self) -> Rejection {
        Rejection::new(Fault::Wrong, &self.description)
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
    /// It would take about this many nanoseconds or more, far past the best, and so was not run to its end. That is no
    /// fault, and says nothing of other workloads.
    TooSlowNs(u64),
}

impl Outcome {
    /// A time, which is never zero.
    pub(crate) fn timed(nanos: f64) -> Self {
        Self::TimeNs(nanos.round().max(1.0) as u64)
    }

    /// The time, or for one that is too slow the least that it would take.
    pub fn estimate(&self) -> Option<f64> {
        match self {
            Self::TimeNs(time) | Self::TooSlowNs(time) => Some(*time as f64),
            Self::Rejected(_) => None,
        }
    }

    /// The time, if it was right.
    pub fn time(&self) -> Option<f64> {
        match self {
            Self::TimeNs(time) => Some(*time as f64),
            Self::Rejected(_) | Self::TooSlowNs(_) => None,
        }
    }

    /// Why it is ruled out.
    pub fn rejection(&self) -> Option<&Rejection> {
        match self {
            Self::TimeNs(_) | Self::TooSlowNs(_) => None,
            Self::Rejected(rejection) => Some(rejection),
        }
    }
}
