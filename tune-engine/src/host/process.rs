//! A process that answers messages, and how to wait for it under a time limit.

use crate::bytes::Bytes;
use crate::os;
use crate::protocol::{self, Message};
use crate::threads::in_background;
use std::io::{self, BufReader};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// How often a wait looks at the process, the clock and Ctrl-C. An answer ends the wait at once.
const TICK: Duration = Duration::from_millis(2);
/// How long its output may take to arrive once it has ended. A child that it left behind may keep the pipes open.
const DRAINING: Duration = Duration::from_secs(10);
/// How much of what it says is kept: a compiler's log whole, and not an endless one.
const TAIL_BYTES: usize = 32 << 10;

/// A process that has ended.
pub struct Ended {
    /// How it ended.
    pub status: ExitStatus,
    /// Whether something outside killed it, as the system does when memory runs out.
    pub was_killed: bool,
    /// The end of its standard error.
    pub last_words: String,
}

/// Why a program did not run to its end.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Unended {
    NotStarted(io::Error),
    TimedOut,
    Stopped,
}

/// When to give up waiting.
#[derive(Clone, Copy)]
pub(super) struct Deadline<'a> {
    pub started: Instant,
    pub limit: Duration,
    pub should_stop: &'a dyn Fn() -> bool,
}

impl Deadline<'_> {
    fn check(self) -> Result<(), Unended> {
        if (self.should_stop)() {
            return Err(Unended::Stopped);
        }
        if self.started.elapsed() > self.limit { Err(Unended::TimedOut) } else { Ok(()) }
    }
}

/// A process's message: the nanoseconds that its work took if that succeeded, and its data.
pub(super) type Answer = Message<Option<u64>>;

/// A running process, which is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    requests: Sender<Message<()>>,
    answers: Receiver<Answer>,
    last_words: Receiver<String>,
}

impl Process {
    pub fn start(command: Command) -> Result<Self, Unended> {
        let (child, mut stdin, stdout, stderr) = os::spawn(command).map_err(Unended::NotStarted)?;
        let ((requests, to_send), (received, answers)) = (mpsc::channel(), mpsc::channel());
        in_background(move || -> io::Result<()> {
            let mut stdout = BufReader::new(stdout);
            for request in to_send {
                protocol::send(&mut stdin, &request)?;
                drop(request);
                let _ = received.send(protocol::receive(&mut stdout)?);
            }
            Ok(())
        });
        Ok(Self { child, requests, answers, last_words: in_background(move || os::tail(stderr, TAIL_BYTES)) })
    }

    /// Sends `input` as one message of the workers' protocol. Gives the answer, or `None` if there will be none.
    pub fn ask(&mut self, input: &[Arc<Bytes>], deadline: Deadline) -> Result<Option<Answer>, Unended> {
        let _ = self.requests.send(Message { body: (), blobs: input.to_vec() });
        loop {
            match self.answers.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if self.status()?.is_none() => deadline.check()?,
                Err(RecvTimeoutError::Timeout) => return Ok(self.answers.recv_timeout(DRAINING).ok()),
                answer => return Ok(answer.ok()),
            }
        }
    }

    /// Waits for it to end by itself.
    pub fn end(mut self, deadline: Deadline) -> Result<Ended, Unended> {
        loop {
            if let Some(status) = self.status()? {
                let last_words = self.last_words.recv_timeout(DRAINING).unwrap_or_default();
                return Ok(Ended { status, was_killed: os::was_killed(&status), last_words });
            }
            deadline.check()?;
            std::thread::sleep(TICK);
        }
    }

    fn status(&mut self) -> Result<Option<ExitStatus>, Unended> {
        self.child.try_wait().map_err(Unended::NotStarted)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The number of a process that has been waited for may be another's by now.
        if let Ok(None) = self.child.try_wait() {
            os::kill(&mut self.child);
            let _ = self.child.wait();
        }
    }
}
