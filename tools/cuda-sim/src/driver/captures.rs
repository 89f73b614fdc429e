//! The captures that are under way, and what they forbid. A call that breaks a rule invalidates the capture.

use super::work::Work;
use super::{Driver, Handle};
use crate::error::{Error, Result, Status};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::thread::{self, ThreadId};

/// `CUstreamCaptureMode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Global) };
}

/// Sets the calling thread's mode, and gives the one that it had.
pub fn exchange_mode(mode: Mode) -> Mode {
    MODE.replace(mode)
}

/// Nodes of one capture, by their positions.
pub type Nodes = BTreeSet<usize>;

pub struct Capture {
    pub origin: Handle,
    pub mode: Mode,
    pub thread: ThreadId,
    /// Each with the nodes that it waits for.
    pub nodes: Vec<(Work, Nodes)>,
    /// The streams that take part, each with what its next node will wait for.
    pub streams: BTreeMap<Handle, Nodes>,
    /// Whether one of them is ordered with the legacy stream.
    pub is_blocking: bool,
    /// What invalidated it.
    pub mistake: Option<String>,
}

impl Capture {
    pub fn check(&self) -> Result<()> {
        let invalidated =
            |cause| Status::CaptureInvalidated.because(format_args!("the capture failed earlier: {cause}"));
        self.mistake.as_ref().map(invalidated).map_or(Ok(()), Err)
    }

    pub fn invalidate(&mut self, error: Error) -> Error {
        self.mistake.get_or_insert_with(|| error.cause.clone());
        error
    }

    pub fn add(&mut self, stream: Handle, work: Work) -> Result<()> {
        self.check()?;
        let after = self.streams.insert(stream, [self.nodes.len()].into()).unwrap_or_default();
        self.nodes.push((work, after));
        Ok(())
    }
}

impl Driver {
    /// The capture in which a stream takes part. The handle is the stream's own, and not a default one.
    pub(super) fn capture_with(&mut self, stream: Handle) -> Option<(Handle, &mut Capture)> {
        let mut all = self.captures.0.iter_mut().map(|(handle, (_, capture))| (*handle, capture));
        all.find(|(_, capture)| capture.streams.contains_key(&stream))
    }

    /// An error if any capture minds, which it is asked with its context.
    pub fn forbid(&mut self, minds: impl Fn(Handle, &Capture) -> bool, error: impl Fn() -> Error) -> Result<()> {
        let minding = self.captures.0.values_mut().filter(|(context, capture)| minds(*context, capture));
        let errors: Vec<Error> = minding.map(|(_, capture)| capture.invalidate(error())).collect();
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    /// For the calls that NVIDIA says are "potentially unsafe" beside a capture: the modes decide.
    pub fn forbid_beside_capture(&mut self, what: &str) -> Result<()> {
        let own = MODE.try_with(Cell::get).unwrap_or(Mode::Global);
        let minds = |_, capture: &Capture| match own {
            Mode::Relaxed => false,
            _ if capture.thread == thread::current().id() => capture.mode != Mode::Relaxed,
            _ => own == Mode::Global && capture.mode == Mode::Global,
        };
        self.forbid(minds, || Status::CaptureUnsupported.because(format_args!("{what} during a capture")))
    }
}
