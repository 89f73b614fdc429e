//! A worker that is a process.

use super::connection::{Connection, Lost, Patience, WorkerFactory};
use super::gate::Gate;
#[cfg(unix)]
use super::socket::{Folder, Socket};
use crate::os;
use crate::protocol::{self, Message, Reply, Request};
use crate::threads::in_background;
use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tune_core::variables::Variable;

/// How often a wait looks at the clock and at Ctrl-C.
const TICK: Duration = Duration::from_millis(50);
/// How much of a dead worker's last words is kept.
const TAIL_BYTES: usize = 2000;

/// How to start a worker: a program whose `main` begins with [`serve_if_worker`](crate::serve_if_worker).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    program: PathBuf,
    args: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
    /// Whether `program` is one that starts the worker, and not the worker itself.
    #[cfg_attr(not(unix), allow(dead_code, reason = "the standard library has local sockets only on Unix"))]
    is_wrapper: bool,
}

impl WorkerCommand {
    /// Runs `program`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args: Vec::new(), variables: Vec::new(), is_wrapper: false }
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

    /// Sets a variable in the worker's environment.
    pub(crate) fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Has this command run `worker`, whose words it takes after its own.
    pub(crate) fn running(mut self, worker: &Self) -> Self {
        self.args.push(worker.program.clone().into());
        self.args.extend_from_slice(&worker.args);
        self.variables.extend_from_slice(&worker.variables);
        self.is_wrapper = true;
        self
    }
}

/// A worker process, killed on drop.
struct WorkerProcess {
    child: Child,
    input: BufWriter<Box<dyn Write + Send>>,
    replies: mpsc::Receiver<Message<Reply>>,
    last_words: mpsc::Receiver<String>,
    gate: Arc<Gate>,
    is_reaped: bool,
    #[cfg(unix)]
    _socket_folder: Option<Folder>,
}

impl WorkerFactory for WorkerCommand {
    fn start(&self, gate: &Arc<Gate>) -> io::Result<Box<dyn Connection>> {
        let mut process = Command::new(&self.program);
        process.args(&self.args).env(Variable::Worker.name(), protocol::ON_STANDARD_STREAMS).env("RUST_BACKTRACE", "0");
        process.envs(self.variables.iter().cloned());
        #[cfg(unix)]
        let socket = self.is_wrapper.then(Socket::create).transpose()?;
        #[cfg(unix)]
        process.envs(socket.iter().map(|socket| (Variable::Worker.name(), socket.path())));
        let _not_timing = gate.computing();
        #[cfg_attr(not(unix), allow(unused_mut))]
        let (mut child, input, output, errors) = os::spawn(process)?;
        let (input, output): (Box<dyn Write + Send>, Box<dyn Read + Send>) = (Box::new(input), Box::new(output));
        #[cfg(unix)]
        let (input, output, _socket_folder) = match socket {
            None => (input, output, None),
            Some(socket) => {
                let (input, output, folder) = socket.into_pipes(output).inspect_err(|_| os::kill(&mut child))?;
                (Box::new(input) as _, Box::new(output) as _, Some(folder))
            }
        };
        gate.workers().push(child.id());
        let (reply, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while protocol::receive(&mut output).is_ok_and(|message| reply.send(message).is_ok()) {}
        });
        Ok(Box::new(WorkerProcess {
            child,
            input: BufWriter::new(input),
            replies,
            last_words: in_background(move || os::tail(errors, TAIL_BYTES)),
            gate: Arc::clone(gate),
            is_reaped: false,
            #[cfg(unix)]
            _socket_folder,
        }))
    }
}

impl WorkerProcess {
    fn reap(&mut self) -> io::Result<std::process::ExitStatus> {
        // Once it is reaped its number may be another process's, which must get no signal.
        if !std::mem::replace(&mut self.is_reaped, true) {
            self.gate.workers().retain(|worker| *worker != self.child.id());
            os::kill(&mut self.child);
        }
        self.child.wait()
    }

    fn death(&mut self) -> Lost {
        let status = self.reap();
        let was_killed = status.as_ref().is_ok_and(os::was_killed);
        let status = status.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let words = self.last_words.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let message = format!("the worker died with {status}\n{words}").trim_end().to_owned();
        if was_killed { Lost::Killed(message) } else { Lost::Died(message) }
    }
}

impl Connection for WorkerProcess {
    fn id(&self) -> u32 {
        self.child.id()
    }

    fn takes_unanswered(&self) -> bool {
        true
    }

    /// Time for which the worker is paused does not count against the limit.
    fn ask(&mut self, request: &Message<Request>, patience: Patience) -> Result<Message<Reply>, Lost> {
        // If a write fails the worker is dead, which the next wait finds out.
        if matches!(request.body, Request::Unanswered(_)) {
            let _ = protocol::write(&mut self.input, request);
            return Ok(Reply::Done.into());
        }
        let _ = protocol::send(&mut self.input, request);
        let mut waited = Duration::ZERO;
        loop {
            match self.replies.recv_timeout(TICK) {
                Ok(reply) => return Ok(reply),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(self.death()),
                Err(_) if (patience.give_up)() => return Err(Lost::Abandoned),
                Err(_) if waited >= patience.limit => return Err(Lost::TimedOut),
                Err(_) if self.gate.is_paused(self.id()) => {}
                Err(_) => waited += TICK,
            }
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.reap();
    }
}
