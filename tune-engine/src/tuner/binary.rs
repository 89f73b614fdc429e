//! Has a driver compile a winner, and takes the result for a program to embed.
//!
//! Nothing is timed, so this does not wait for the device's lock: a build with a fresh cache never stands behind
//! another process's search.

use crate::host::data_for_launch;
use crate::outcome::Rejection;
use crate::poison::Poison;
use crate::pool::{Client, Gate, Patience, ProgramKey, WorkerCommand};
use crate::problem::{Case, DataError, Problem};
use crate::protocol::{Message, Request, Target, Trouble};
use crate::tuner::policy;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tune_core::signature::Signature;
use tune_core::tuning::{Config, Fault};
use tune_runtime::Device;
use tune_runtime::driver::DeviceExt;

/// For every request that is not the configuration's to delay.
const SET_UP: Patience = Patience { limit: policy::FIRST_TIMEOUT, give_up: &|| false };
const NOT_OFFERED: &str = "the driver gives none";

/// A worker on one device, started when it is first needed.
pub struct BinaryMaker<'a> {
    device: &'a Device,
    command: &'a WorkerCommand,
    patience: Patience<'a>,
    client: Client,
}

/// A launch that a binary is to have code for. Its configuration has the binary's source.
#[allow(missing_docs)]
pub struct PlannedLaunch {
    pub config: Config,
    pub case: Case,
}

/// Why there is no binary.
#[derive(Clone, Debug)]
pub struct BinaryError {
    message: String,
    is_lasting: bool,
}

impl<'a> BinaryMaker<'a> {
    /// The most that should work side by side. They are few, since each holds a workload's buffers.
    pub const MOST_AT_ONCE: usize = 4;

    /// Starts nothing yet.
    pub fn new(device: &'a Device, command: &'a WorkerCommand, timeout: Option<Duration>) -> Self {
        let patience = Patience { limit: timeout.unwrap_or(SET_UP.limit), ..SET_UP };
        Self { device, command, patience, client: Client::default() }
    }

    /// Stops waiting for a compiler once `give_up` says so.
    pub fn giving_up(self, give_up: &'a dyn Fn() -> bool) -> Self {
        Self { patience: Patience { give_up, ..self.patience }, ..self }
    }

    /// What the compiler says of the kernels of a variant of `config`.
    pub fn signatures(
        &mut self,
        problem: &dyn Problem,
        config: &Config,
        variant: &[i64],
    ) -> Result<Vec<Signature>, BinaryError> {
        self.compile(problem, config, variant)?;
        self.last_signatures()
    }

    /// What the compiler says of the kernels of the configuration that was compiled last, without compiling it again.
    pub fn last_signatures(&mut self) -> Result<Vec<Signature>, BinaryError> {
        // A worker numbers the programs of each problem from 0.
        Ok(self.client.signatures(0, SET_UP)?)
    }

    /// Has the worker compile `config` in the place of all that it holds, and gives the program's number.
    fn compile(&mut self, problem: &dyn Problem, config: &Config, variant: &[i64]) -> Result<usize, Trouble> {
        self.client.begin_problem();
        if self.client.start(self.command, &Arc::new(Gate::default()))? {
            self.client.open(self.device, SET_UP)?;
        }
        self.client.compile(&ProgramKey::subject(config), variant.to_vec(), problem.subject(), self.patience)
    }

    /// The driver's binary of a variant of `config`. A driver that generates code at a launch gets each of `launches`.
    pub fn binary(
        &mut self,
        problem: &dyn Problem,
        config: &Config,
        variant: &[i64],
        launches: &[PlannedLaunch],
    ) -> Result<Vec<u8>, BinaryError> {
        let program = self.compile(problem, config, variant)?;
        let (client, subject, patience) = (&mut self.client, problem.subject(), self.patience);
        let launches = launches.iter().filter(|_| self.device.info().compiles_at_launch);
        for (id, PlannedLaunch { config, case }) in launches.enumerate() {
            let (buffers, contents) = data_for_launch(problem, config, case, &|| false)?;
            let allocate = Request::Allocate { case: id, buffers, is_probe: false, has_other_guards: false };
            client.give(id, allocate.into(), SET_UP)?;
            client.give(id, Message::load(id, &contents), SET_UP)?;
            let target = Target { program, case: id };
            let bound = client.bind(target, || subject.call(config, case), patience);
            match bound.and_then(|()| client.run(target, Poison::Usual, patience)) {
                // Another device's winner may not fit this one, and a program then passes over it too.
                Ok(_) | Err(Trouble::Rejected(Rejection { fault: Fault::Limit, .. })) => {}
                Err(trouble) => return Err(trouble.into()),
            }
            client.forget(id, SET_UP)?;
        }
        let binary = client.binary(program, patience)?.map(|binary| binary.bytes().to_vec());
        binary.ok_or(BinaryError { message: NOT_OFFERED.into(), is_lasting: true })
    }
}

impl BinaryError {
    /// Whether another try would end the same way. A stall or a dead worker says nothing about the kernel.
    pub fn is_lasting(&self) -> bool {
        self.is_lasting
    }
}

impl From<Trouble> for BinaryError {
    fn from(trouble: Trouble) -> Self {
        let (message, is_lasting) = match trouble {
            Trouble::Rejected(why) => (why.to_string(), !matches!(why.fault, Fault::Timeout | Fault::Crash)),
            Trouble::Unable(message) | Trouble::Disturbed(message) => (message, false),
            Trouble::Abandoned => (NOT_OFFERED.into(), false),
        };
        Self { message, is_lasting }
    }
}

impl From<DataError> for BinaryError {
    fn from(error: DataError) -> Self {
        Self { is_lasting: true, ..Trouble::from(error).into() }
    }
}

impl fmt::Display for BinaryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for BinaryError {}
