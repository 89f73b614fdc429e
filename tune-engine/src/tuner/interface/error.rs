//! Why a task has no results. `Display` says what happened; a caller adds where, and the cure in its own terms.

use crate::host::{HostError, HostFault, HostRole};
use crate::outcome::{Mismatch, Rejection};
use crate::problem::{Case, DataError};
use crate::protocol::Trouble;
use crate::space::SpaceError;
use std::collections::BTreeMap;
use std::fmt;
use tune_core::tuning::{Fault, StrategyError};

/// Why a task has no results.
#[derive(Clone, Debug)]
pub enum Error {
    /// Something went wrong.
    Failed(Failure),
    /// The device can run none of the workloads, each for its own reason.
    NoWorkload(Vec<Failure>),
    /// Time ran out, or the user stopped it, before anything was verified.
    Stopped,
}

/// What went wrong, and where.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The [`Case::workload`] that it concerns, if only one.
    pub workload: Option<usize>,
    /// If that is a range, the [described](crate::problem::Problem::describe) arguments of the sample.
    pub sample: Option<String>,
    /// What went wrong.
    pub cause: Box<Cause>,
}

/// What can go wrong.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Cause {
    /// The problem needs `f64`, and the device has none.
    NoF64,
    /// The problem needs images, and the device has none.
    NoImages,
    /// The problem computes with `f16`, and the device cannot.
    NoF16,
    /// The back end's compiler is missing.
    NoCompiler(tune_runtime::Error),
    /// A worker could not start, or could not do what any candidate needs.
    Worker(String),
    /// The machine had this trouble, which says nothing about any configuration.
    Disturbed(String),
    /// The call with these arguments has no right output to compare with.
    NoRightOutput { arguments: String },
    /// A known limit refuses a workload. It was seen with these arguments.
    PastLimit { arguments: String },
    /// No configuration is valid on this device.
    Space(SpaceError),
    /// The strategy's text does not parse.
    Strategy(StrategyError),
    /// The problem could not make a case's data.
    Data { file: Option<String>, message: String },
    /// A host function failed, at a workload or at this `probe`, whose `arguments` are described.
    Host { role: HostRole, title: String, error: HostError, probe: Option<Box<Case>>, arguments: Option<String> },
    /// What should give the right output was itself rejected.
    ReferenceRejected { reference: ReferenceKind, rejection: Rejection },
    /// What should give the right output failed at a probe, whose `arguments` are [described](crate::problem::Problem::describe).
    ReferenceFailsProbe { reference: ReferenceKind, rejection: Rejection, probe: Box<Case>, arguments: String },
    /// What should give the right output gave another in a later run.
    ReferenceUnstable { reference: ReferenceKind, mismatch: Mismatch },
    /// The default gives the right output, and other configurations agree with each other against it.
    DefaultOutvoted(Box<Dispute>),
    /// A configuration does harm in a call that has no right output, and such calls could not be told from the others.
    HarmWithoutAnswer(Box<RejectedConfig>),
    /// The check accepts buffers that no kernel has run on.
    CheckAcceptsAnything,
    /// The machine kept the winner so far from being measured, so nothing can be said to beat it.
    IncumbentDisturbed { config: String, cause: String },
    /// Time ran out before what is cached for a workload was verified again or beaten.
    CachedStands,
    /// A sample of a range is too large to get its right output, for this reason.
    Unaffordable(String),
    /// The right output has NaN in this buffer.
    NanInOutput { buffer: usize, element: String },
    /// The right output is what the buffers held before.
    NothingWritten,
    /// Every configuration that was tried was rejected. This many of them had `known` faults, and were not run.
    NothingPassed { counts: BTreeMap<Fault, usize>, known: usize, example: Box<RejectedConfig>, is_default: bool },
}

/// What gives the right output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    /// The reference of this name.
    Named(Box<str>),
    /// The subject's default configuration.
    Default,
}

/// A rejected configuration that a user should hear of.
#[derive(Clone, Debug)]
pub struct RejectedConfig {
    /// Its text.
    pub config: String,
    /// Why it was rejected.
    pub rejection: Rejection,
}

/// How configurations stand to the default in a call, where that is taken to give the right output.
#[derive(Clone, Debug)]
pub struct Dispute {
    /// The default's text.
    pub default: String,
    /// How many of those that were asked agree with each other, and not with it.
    pub against: usize,
    /// How many others agree with it.
    pub with_default: usize,
    /// How one of the first differs from it.
    pub example: RejectedConfig,
}

impl Cause {
    /// Whether the problem is at fault. Otherwise this device or this machine cannot run it.
    pub fn is_mistake(&self) -> bool {
        // A slow or busy machine is as likely a cause of a time-out as a hang is.
        let is_own_fault = |rejection: &Rejection| !matches!(rejection.fault, Fault::Limit | Fault::Timeout);
        match self {
            Self::NoF64
            | Self::NoImages
            | Self::NoF16
            | Self::NoCompiler(_)
            | Self::Worker(_)
            | Self::Disturbed(_)
            | Self::NoRightOutput { .. }
            | Self::PastLimit { .. }
            | Self::CachedStands
            | Self::Space(_)
            | Self::IncumbentDisturbed { .. } => false,
            Self::ReferenceRejected { rejection, .. } | Self::ReferenceFailsProbe { rejection, .. } => {
                is_own_fault(rejection)
            }
            Self::NothingPassed { example, .. } => is_own_fault(&example.rejection),
            Self::Host { error, .. } => matches!(error.fault, HostFault::Compile | HostFault::Failed),
            Self::Strategy(_)
            | Self::Data { .. }
            | Self::ReferenceUnstable { .. }
            | Self::DefaultOutvoted(_)
            | Self::HarmWithoutAnswer(_)
            | Self::CheckAcceptsAnything
            | Self::NanInOutput { .. }
            | Self::Unaffordable(_)
            | Self::NothingWritten => true,
        }
    }

    /// Whether what was rejected did not compile, or compiled to kernels that do not fit its launches.
    pub fn is_compile_fault(&self) -> bool {
        match self {
            Self::ReferenceRejected { rejection, .. } => rejection.fault == Fault::Compile,
            Self::NothingPassed { counts, .. } => counts.contains_key(&Fault::Compile),
            _ => false,
        }
    }

    pub(crate) fn at(self, workload: Option<usize>) -> Failure {
        Failure { workload, sample: None, cause: Box::new(self) }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self::Failed(cause.at(None))
    }
}

/// Why one step with one configuration gave no result.
#[derive(Clone, Debug)]
pub(crate) enum StepError {
    /// The configuration is at fault.
    Rejected(Rejection),
    /// The machine had this trouble, which says nothing about the configuration.
    Disturbed(String),
    /// Something else is, and the task cannot go on.
    Fatal(Error),
}

impl StepError {
    /// Whether a fresh worker might do better.
    pub fn is_worth_a_retry(&self) -> bool {
        match self {
            Self::Rejected(rejection) => matches!(rejection.fault, Fault::Crash | Fault::Timeout),
            Self::Disturbed(_) => true,
            Self::Fatal(error) => error.is_worker_failure(),
        }
    }
}

impl Error {
    /// Whether it concerns one worker, so that another may yet succeed.
    pub(crate) fn is_worker_failure(&self) -> bool {
        matches!(self, Self::Failed(failure) if matches!(*failure.cause, Cause::Worker(_)))
    }
}

impl From<Cause> for StepError {
    fn from(cause: Cause) -> Self {
        Self::Fatal(cause.into())
    }
}

impl From<Trouble> for StepError {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Rejected(rejection) => Self::Rejected(rejection),
            Trouble::Unable(message) => Cause::Worker(message).into(),
            Trouble::Disturbed(cause) => Self::Disturbed(cause),
            Trouble::Abandoned => Self::Fatal(Error::Stopped),
        }
    }
}

impl From<DataError> for StepError {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Invalid { file, message } => Cause::Data { file, message }.into(),
            DataError::Stopped => Self::Fatal(Error::Stopped),
        }
    }
}

impl fmt::Display for ReferenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "the reference `{name}`"),
            Self::Default => f.write_str("the default configuration"),
        }
    }
}

impl fmt::Display for RejectedConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}) {}", self.config, self.rejection)
    }
}

impl fmt::Display for Dispute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { default, against, with_default, example: RejectedConfig { config, rejection } } = self;
        write!(f, "{against} other configurations agree against the default ({default}), and {with_default} with it")?;
        write!(f, "\nby the default's output, one of them ({config}) {rejection}")
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoImages => f.write_str("the device has no images"),
            Self::NoF16 => f.write_str("the device cannot compute with `f16`: it lacks `cl_khr_fp16`"),
            Self::NoF64 => f.write_str("the device has no `f64`"),
            Self::NoCompiler(cause) => cause.fmt(f),
            Self::Worker(message) | Self::Disturbed(message) | Self::Data { message, .. } => f.write_str(message),
            Self::NoRightOutput { arguments } => write!(f, "with {arguments}, there is no right output to compare with"),
            Self::PastLimit { arguments } => {
                write!(f, "every configuration failed in such calls when it was last tuned, as with {arguments}")
            }
            Self::Space(cause) => cause.fmt(f),
            Self::Strategy(cause) => cause.fmt(f),
            Self::Host { title, error, arguments: None, .. } => write!(f, "{title} {}", error.detail),
            Self::Host { title, error, arguments: Some(arguments), .. } => {
                write!(f, "with {arguments}, {title} {}", error.detail)
            }
            Self::ReferenceRejected { reference, rejection } => write!(f, "{reference} {rejection}"),
            Self::ReferenceFailsProbe { reference, rejection, arguments, .. } => {
                write!(f, "with {arguments}, {reference} itself {rejection}")
            }
            Self::ReferenceUnstable { reference, mismatch } => {
                write!(f, "{reference} disagrees with itself from one run to the next: {}", mismatch.description)
            }
            Self::DefaultOutvoted(dispute) => write!(f, "the default seems to be wrong, so none is rejected for differing from it: {dispute}"),
            Self::HarmWithoutAnswer(example) => write!(f, "in a call that has no right output, a configuration {example}"),
            Self::CheckAcceptsAnything => f.write_str(
                "the check accepts buffers that no kernel has written\nhelp: make it stricter; a kernel that did nothing would pass",
            ),
            Self::IncumbentDisturbed { config, cause } => {
                write!(f, "the winner so far ({config}) could not be measured, so it stands: {cause}")
            }
            Self::CachedStands => f.write_str("time ran out before its cached result was verified or beaten, so that stands"),
            Self::Unaffordable(why) => write!(f, "the range is too large to tune here: {why}"),
            Self::NanInOutput { element, .. } => write!(f, "the right output has NaN at {element}"),
            Self::NothingWritten => f.write_str(
                "the reference writes nothing\nhelp: check the kernel and the workload; a kernel that did nothing would pass",
            ),
            Self::NothingPassed { counts, known, example, is_default } => {
                let counts: Vec<String> = counts.iter().map(|(fault, count)| format!("{count} {fault}")).collect();
                let which = if *is_default { "the default itself" } else { "one of them" };
                write!(f, "no configuration passed: {}", counts.join(", "))?;
                if *known > 0 {
                    write!(f, "; {known} of them failed when last tuned, and were not run again")?;
                }
                write!(f, "\n{which} {example}")
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(failure) => failure.cause.fmt(f),
            Self::NoWorkload(failures) => {
                let causes: Vec<String> = failures.iter().map(|failure| failure.cause.to_string()).collect();
                f.write_str(&causes.join("\n"))
            }
            Self::Stopped => f.write_str("tuning stopped before any configuration was verified"),
        }
    }
}

impl std::error::Error for Error {}
