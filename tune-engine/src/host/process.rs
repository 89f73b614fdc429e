//! Runs a program once, under a time limit.

use crate::bytes::Bytes;
use crate::os;
use crate::protocol::{self, Message};
use crate::threads::in_background;
use std::io::{self, BufReader};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a wait looks at the program, the clock and Ctrl-C.
const TICK: Duration = Duration::from_millis(2);
/// How long its output may take to arrive once it has ended. A child that it left behind may keep the pipes open.
const DRAINING: Duration = Duration::from_secs(10);
/// How much of what it says is kept: a compiler's log whole, and not an endless one.
const TAIL_BYTES: usize = 32 << 10;

/// A program that has ended.
pub struct Ended {
    /// How it ended.
    pub status: ExitStatus,
    /// Whether something outside killed it, as the system does when memory runs out.
    pub was_killed: bool,
    /// The message that it sent, among whatever else it printed.
    pub answer: Option<Answer>,
    /// The end of its standard error.
    pub last_words: String,
}

/// A program's message.
pub struct Answer {
    /// How long its work took, if that succeeded.
    pub time: Option<Duration>,
    /// The data.
    pub blobs: Vec<Arc<Bytes>>,
}

/// Why a program did not run to its end.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Unended {
    NotStarted(io::Error),
    TimedOut,
    Stopped,
}

pub(super) fn run(
    command: Command,
    input: &[Arc<Bytes>],
    limit: Duration,
    should_stop: &dyn Fn() -> bool,
) -> Result<Ended, Unended> {
    let (mut child, mut stdin, stdout, stderr) = os::spawn(command).map_err(Unended::NotStarted)?;
    let message = Message { body: (), blobs: input.to_vec() };
    in_background(move || protocol::send(&mut stdin, &message));
    let answer = in_background(move || protocol::receive::<Option<u64>>(&mut BufReader::new(stdout)));
    let last_words = in_background(move || os::tail(stderr, TAIL_BYTES));

    let status = wait(&mut child, limit, should_stop).inspect_err(|_| {
        os::kill(&mut child);
        let _ = child.wait();
    })?;
    let answer = answer.recv_timeout(DRAINING).ok().and_then(Result::ok);
    Ok(Ended {
        status,
        was_killed: os::was_killed(&status),
        answer: answer.map(|Message { body, blobs }| Answer { time: body.map(Duration::from_nanos), blobs }),
        last_words: last_words.recv_timeout(DRAINING).unwrap_or_default(),
    })
}

fn wait(child: &mut Child, limit: Duration, should_stop: &dyn Fn() -> bool) -> Result<ExitStatus, Unended> {
    let started = Instant::now();
    loop {
        match child.try_wait().map_err(Unended::NotStarted)? {
            Some(status) => return Ok(status),
            None if should_stop() => return Err(Unended::Stopped),
            None if started.elapsed() > limit => return Err(Unended::TimedOut),
            None => std::thread::sleep(TICK),
        }
    }
}
