//! Worker processes, as the tuner sees them.

mod gate;
pub mod os;

pub use gate::Gate;

use crate::worker::protocol::{self, Bytes, Reply, Request};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// How often a wait looks at the clock and at Ctrl-C.
const TICK: Duration = Duration::from_millis(50);
/// How much of a dead worker's last words is kept.
const TAIL_BYTES: usize = 2000;

/// How to start a worker: a program whose `main` begins with [`serve_if_worker`](crate::serve_if_worker).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    program: PathBuf,
    args: Vec<OsString>,
}

impl WorkerCommand {
    /// Runs `program`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args: Vec::new() }
    }

    /// Runs the program that is running now. A test binary would rerun its tests, and so cannot use this as it is.
    pub fn this_program() -> io::Result<Self> {
        std::env::current_exe().map(Self::new)
    }

    /// Adds an argument.
    #[must_use]
    pub fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.args.push(arg.into());
        self
    }
}

/// Why a worker gave no reply. It is of no more use.
pub enum Lost {
    /// It died, with this status and these last words.
    Died(String),
    TimedOut,
    /// The caller stopped waiting.
    Abandoned,
}

/// A worker process, killed on drop.
pub struct Worker {
    child: Child,
    input: ChildStdin,
    replies: mpsc::Receiver<(Reply, Vec<Bytes>)>,
    last_words: mpsc::Receiver<String>,
    gate: Arc<Gate>,
    is_reaped: bool,
}

impl Worker {
    pub fn start(command: &WorkerCommand, gate: &Arc<Gate>) -> io::Result<Self> {
        let mut process = Command::new(&command.program);
        process.args(&command.args).env(protocol::VARIABLE, "1").env("RUST_BACKTRACE", "0");
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let _not_timing = gate.computing();
        let mut child = os::spawn(process)?;
        gate.workers().push(child.id());
        let (Some(input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the worker has no pipes"));
        };
        let ((reply, replies), (words, last_words)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while protocol::receive(&mut output).is_ok_and(|message| reply.send(message).is_ok()) {}
        });
        std::thread::spawn(move || {
            let (mut tail, mut chunk) = (VecDeque::new(), [0; 4096]);
            while let Ok(count @ 1..) = errors.read(&mut chunk) {
                tail.extend(&chunk[..count]);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
            words.send(String::from_utf8_lossy(tail.make_contiguous()).trim().to_owned())
        });
        Ok(Self { child, input, replies, last_words, gate: Arc::clone(gate), is_reaped: false })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a request and waits for the reply. Time for which the worker is paused does not count against `limit`.
    pub fn ask(
        &mut self,
        request: &Request,
        blobs: &[Bytes],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
    ) -> Result<(Reply, Vec<Bytes>), Lost> {
        // If this fails the worker is dead, which the wait finds out.
        let _ = protocol::send(&mut self.input, request, blobs);
        let mut waited = Duration::ZERO;
        loop {
            match self.replies.recv_timeout(TICK) {
                Ok(reply) => return Ok(reply),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Lost::Died(self.obituary())),
                Err(_) if give_up() => return Err(Lost::Abandoned),
                Err(_) if waited >= limit => return Err(Lost::TimedOut),
                Err(_) if self.gate.is_paused(self.id()) => {}
                Err(_) => waited += TICK,
            }
        }
    }

    fn reap(&mut self) -> io::Result<std::process::ExitStatus> {
        // Once it is reaped its number may be another process's, which must get no signal.
        if !std::mem::replace(&mut self.is_reaped, true) {
            self.gate.workers().retain(|worker| *worker != self.child.id());
            os::kill(&mut self.child);
        }
        self.child.wait()
    }

    fn obituary(&mut self) -> String {
        let status = self.reap().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let words = self.last_words.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        format!("the worker died with {status}\n{words}").trim_end().to_owned()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.reap();
    }
}
