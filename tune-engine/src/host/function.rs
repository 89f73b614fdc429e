//! What the engine asks of a host function, and what it lends one.

use super::process::{Deadline, Ended, Process, Unended};
use super::program::{Called, Program};
use crate::bytes::Bytes;
use crate::journal::Home;
use crate::problem::{BufferLayout, Case, Contents};
use std::iter::zip;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tune_core::tuning::Access;

/// What a host function is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostRole {
    /// It makes the inputs.
    Setup,
    /// It gives the right output.
    Reference,
    /// It says whether a candidate's output, which it finds in the written buffers, is right.
    Check,
    /// It [packs](super::Packing) the input at this position among the buffers.
    Pack(usize),
}

/// A function of a case's arguments that runs on the host.
pub trait HostFunction: Sync {
    /// What it is and where, for messages: ``the host reference `pull` (src/host.rs:12)``.
    fn title(&self) -> String;

    /// A hash of all that it computes with, apart from its arguments.
    fn digest(&self) -> String;

    /// Runs it on what each of the case's buffers holds.
    fn run(&self, case: &Case, buffers: &[Arc<Bytes>], host: Host) -> Result<HostRun, HostError>;
}

/// One run of a host function.
pub struct HostRun {
    /// What every buffer holds afterwards.
    pub buffers: Vec<Arc<Bytes>>,
    /// How long the function itself took.
    pub time: Duration,
    /// What a [check](HostRole::Check) returned. It is true for the other roles.
    pub is_accepted: bool,
}

/// Why a host function gave nothing.
#[derive(Clone, Debug)]
pub struct HostError {
    /// Whose fault that is.
    pub fault: HostFault,
    /// What happened, in words that follow the function's title.
    pub detail: String,
}

/// The kinds of [`HostError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFault {
    /// It does not compile.
    Compile,
    /// It panics, crashes or misuses a buffer.
    Failed,
    /// It did not end in time.
    Timeout,
    /// This machine cannot compile or run it.
    Unable,
    /// The tuner stopped waiting.
    Stopped,
}

/// The machine, lent to a host function while nothing is timed on it.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// Where compiled programs are kept.
    pub home: &'a Home,
    /// How long the function may run.
    pub limit: Duration,
    /// Whether the tuner has stopped waiting.
    pub should_stop: &'a dyn Fn() -> bool,
}

impl Host<'_> {
    /// Runs a command to its end, or kills it.
    pub fn run(&self, command: Command) -> Result<Ended, Unended> {
        Process::start(command)?.end(self.deadline())
    }

    /// Has a host function's program make one call, with `input` as its arguments.
    pub fn call(&self, program: &Program, input: &[Arc<Bytes>]) -> Result<Called, Unended> {
        program.call(input, self.deadline())
    }

    fn deadline(&self) -> Deadline<'_> {
        Deadline { started: Instant::now(), limit: self.limit, should_stop: self.should_stop }
    }

    /// Has `setup` change what the buffers hold before a run, and gives how long it took.
    pub(crate) fn set_up(
        self,
        setup: &dyn HostFunction,
        case: &Case,
        layouts: &[BufferLayout],
        contents: &mut [Contents],
    ) -> Result<Duration, HostError> {
        let before = buffers_before(layouts, contents, |layout| Bytes::zeroed(layout.bytes()));
        let HostRun { buffers, time, .. } = setup.run(case, &before, self)?;
        for ((layout, contents), made) in zip(zip(layouts, contents), buffers) {
            if layout.access != Access::Out {
                contents.initial = made;
            }
        }
        Ok(time)
    }
}

/// What each buffer holds before a run. Those that are only written get what `fill` gives.
pub(crate) fn buffers_before(
    layouts: &[BufferLayout],
    contents: &[Contents],
    fill: impl Fn(&BufferLayout) -> Bytes,
) -> Vec<Arc<Bytes>> {
    let before = |(layout, contents): (&BufferLayout, &Contents)| match layout.access {
        Access::Out => Arc::new(fill(layout)),
        Access::In | Access::InOut => Arc::clone(&contents.initial),
    };
    zip(layouts, contents).map(before).collect()
}
