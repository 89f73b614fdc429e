//! The seam between the tuner and its workers. A real worker is a process; tests put a script in its place.

use super::gate::Gate;
use crate::protocol::{Message, Reply, Request};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// Starts workers.
pub trait WorkerFactory: Send + Sync {
    fn start(&self, gate: &Arc<Gate>) -> io::Result<Box<dyn Connection>>;
}

/// A running worker, which is ended on drop.
pub trait Connection: Send {
    /// The number by which the [`Gate`] knows it.
    fn id(&self) -> u32;

    /// Sends a request and waits for the reply.
    fn ask(&mut self, request: &Message<Request>, patience: Patience) -> Result<Message<Reply>, Lost>;

    /// Whether it takes a [`Request::Unanswered`]. Asking that returns at once, and it travels with the next request.
    fn takes_unanswered(&self) -> bool {
        false
    }
}

/// How long to wait for a reply: for up to `limit`, or until `give_up` says so.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub limit: Duration,
    pub give_up: &'a dyn Fn() -> bool,
}

impl Patience<'_> {
    /// What to say once the limit has passed.
    pub fn timed_out(self) -> String {
        format!("no end after {:.0?} (TUNE_TIMEOUT sets the limit in seconds)", self.limit)
    }
}

/// Why a worker gave no reply. It is of no more use.
pub enum Lost {
    /// It died, with this status and these last words.
    Died(String),
    /// Something outside ended it, such as the system when memory runs out.
    Killed(String),
    TimedOut,
    /// The caller stopped waiting.
    Abandoned,
}
