//! A host function's compiled program, whose processes serve call after call.
//!
//! Where the system can fork, such a process forks for each call, so no call sees the `static`s that another left.
//! Elsewhere it ends after one call.

use super::process::{Deadline, Ended, Process, Unended};
use crate::bytes::Bytes;
use crate::protocol::Message;
use crate::threads::locked;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A program, and those of its processes that wait for a call.
pub struct Program {
    path: PathBuf,
    folder: PathBuf,
    idle: Mutex<Vec<Process>>,
}

/// How a call of a [`Program`] went.
pub enum Called {
    /// The function returned.
    Returned {
        /// How long the function itself took.
        time: Duration,
        /// What the program sent back.
        blobs: Vec<Arc<Bytes>>,
    },
    /// The function panicked, at this place and with this text.
    Panicked(String),
    /// The process ended with no answer.
    Ended(Ended),
}

impl Program {
    /// The program at `path`, which is to run in `folder`.
    pub fn new(path: PathBuf, folder: PathBuf) -> Self {
        Self { path, folder, idle: Mutex::default() }
    }

    pub(super) fn call(&self, input: &[Arc<Bytes>], deadline: Deadline) -> Result<Called, Unended> {
        let idle = locked(&self.idle).pop();
        // A process may have been killed while it waited, and its last words are those of earlier calls too. So only
        // a new one can show that a call crashes.
        if let Some(process) = idle {
            match self.call_in(process, input, deadline)? {
                Called::Ended(_) => {}
                called => return Ok(called),
            }
        }
        let mut command = Command::new(&self.path);
        command.current_dir(&self.folder);
        self.call_in(Process::start(command)?, input, deadline)
    }

    fn call_in(&self, mut process: Process, input: &[Arc<Bytes>], deadline: Deadline) -> Result<Called, Unended> {
        Ok(match process.ask(input, deadline)? {
            Some(Message { body: Some(nanos), blobs }) => {
                if cfg!(unix) {
                    locked(&self.idle).push(process);
                }
                Called::Returned { time: Duration::from_nanos(nanos), blobs }
            }
            Some(Message { blobs, .. }) => {
                Called::Panicked(blobs.iter().map(|blob| String::from_utf8_lossy(blob.bytes())).collect())
            }
            None => Called::Ended(process.end(deadline)?),
        })
    }
}
