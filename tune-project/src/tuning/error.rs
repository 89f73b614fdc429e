//! Why a task has no results.

use crate::mistake::Mistake;
use crate::problem::wording::Wording;
use std::fmt;
use tune_core::tuning::Fault;
use tune_engine::tuner::{self as engine, Cause, Failure};

/// Why a task has no results.
#[derive(Clone, Debug)]
pub enum Error {
    /// The function, its kernels or its data are at fault.
    Mistake(Mistake),
    /// The device can never run it, so it is passed over.
    Unsupported(String),
    /// The back end's compiler is not installed, so its devices are passed over.
    NoCompiler(String),
    /// This machine could not run it now.
    Unable(String),
    /// Another process kept the device for longer than this one would wait.
    Busy,
    /// Time ran out, or the user stopped it, before anything was verified.
    Stopped,
}

/// Whether a failure lies in what the device is, and so would be the same on any machine that has it.
pub(super) fn is_unsupported(failure: &Failure) -> bool {
    match &*failure.cause {
        Cause::NoF64 | Cause::NoF16 | Cause::NoImages | Cause::Space(_) => true,
        Cause::ReferenceRejected { rejection, .. } => rejection.fault == Fault::Limit,
        Cause::NothingPassed { counts, .. } => counts.keys().all(|fault| *fault == Fault::Limit),
        _ => false,
    }
}

impl Error {
    pub(super) fn worded(error: &engine::Error, wording: &Wording) -> Self {
        let failures = match error {
            engine::Error::Failed(failure) if failure.cause.is_mistake() => {
                return Self::Mistake(wording.mistake(failure));
            }
            engine::Error::Failed(failure) => std::slice::from_ref(failure),
            engine::Error::NoWorkload(failures) => failures,
            engine::Error::Stopped => return Self::Stopped,
        };
        let message = failures.iter().map(|failure| wording.message(failure)).collect::<Vec<_>>().join("\n");
        match failures {
            [only] if matches!(*only.cause, Cause::NoCompiler(_)) => Self::NoCompiler(message),
            _ if failures.iter().all(is_unsupported) => Self::Unsupported(message),
            _ => Self::Unable(message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mistake(Mistake { message, .. })
            | Self::Unsupported(message)
            | Self::NoCompiler(message)
            | Self::Unable(message) => f.write_str(message),
            Self::Busy => {
                f.write_str("another process is tuning on the device, and has kept it for longer than the budget")
            }
            Self::Stopped => engine::Error::Stopped.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
