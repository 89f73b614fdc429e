//! Has a driver compile a winner, and takes the result for a program to embed.
//!
//! Nothing is timed, so this does not wait for the device's lock: a build with a fresh cache never stands behind
//! another process's search.

use crate::host::contents_after_setup;
use crate::outcome::Rejection;
use crate::pool::{Client, Gate, Patience, ProgramKey, Trouble, WorkerCommand};
use crate::problem::{Case, DataError, Problem};
use crate::protocol::Target;
use crate::tuner::policy;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tune_core::signature::Signature;
use tune_core::tuning::{Config, Fault};
use tune_runtime::Device;
use tune_runtime::driver::DeviceExt;

/// A worker on one device, started when it is first needed.
pub struct BinaryMaker<'a> {
    device: &'a Device,
    command: &'a WorkerCommand,
    timeout: Duration,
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
pub enum BinaryError {
    /// The configuration does not compile or run.
    Rejected(Rejection),
    /// The data for a launch could not be made.
    Data(String),
    /// The machine or the worker failed.
    Unable(String),
    /// The driver gives none.
    NotOffered,
}

impl<'a> BinaryMaker<'a> {
    /// Starts nothing yet.
    pub fn new(device: &'a Device, command: &'a WorkerCommand, timeout: Option<Duration>) -> Self {
        Self { device, command, timeout: timeout.unwrap_or(policy::FIRST_TIMEOUT), client: Client::default() }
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
        Ok(self.client.signatures(0, Patience { limit: policy::FIRST_TIMEOUT, give_up: &|| false })?)
    }

    /// Has the worker compile `config` in the place of all that it holds, and gives the program's number.
    fn compile(&mut self, problem: &dyn Problem, config: &Config, variant: &[i64]) -> Result<usize, Trouble> {
        let set_up = Patience { limit: policy::FIRST_TIMEOUT, give_up: &|| false };
        self.client.begin_problem();
        if self.client.start(self.command, &Arc::new(Gate::default()))? {
            self.client.open(self.device, set_up)?;
        }
        let key = ProgramKey::subject(config);
        self.client.compile(&key, variant.to_vec(), problem.subject(), Patience { limit: self.timeout, ..set_up })
    }

    /// The driver's binary of a variant of `config`. A driver that generates code at a launch gets each of `launches`.
    pub fn binary(
        &mut self,
        problem: &dyn Problem,
        config: &Config,
        variant: &[i64],
        launches: &[PlannedLaunch],
    ) -> Result<Vec<u8>, BinaryError> {
        let set_up = Patience { limit: policy::FIRST_TIMEOUT, give_up: &|| false };
        let patience = Patience { limit: self.timeout, ..set_up };
        let program = self.compile(problem, config, variant)?;
        let (client, subject) = (&mut self.client, problem.subject());
        for (id, PlannedLaunch { config, case }) in
            launches.iter().enumerate().filter(|_| self.device.info().compiles_at_launch)
        {
            client.allocate(id, &problem.buffers(case)?, false, set_up)?;
            client.load(id, &contents_after_setup(problem, case, &|| false)?, set_up)?;
            let target = Target { program, case: id };
            let bound = client.bind(target, || subject.call(config, case), patience);
            match bound.and_then(|()| client.run(target, patience)) {
                // Another device's winner may not fit this one, and a program then passes over it too.
                Ok(_) | Err(Trouble::Rejected(Rejection { fault: Fault::Limit, .. })) => {}
                Err(trouble) => return Err(trouble.into()),
            }
        }
        client.binary(program, patience)?.map(|binary| binary.bytes().to_vec()).ok_or(BinaryError::NotOffered)
    }
}

impl BinaryError {
    /// Whether another try would end the same way. A stall or a dead worker says nothing about the kernel.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::Rejected(rejection) => !matches!(rejection.fault, Fault::Timeout | Fault::Crash),
            Self::Data(_) | Self::NotOffered => true,
            Self::Unable(_) => false,
        }
    }
}

impl From<Trouble> for BinaryError {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Rejected(rejection) => Self::Rejected(rejection),
            Trouble::Unable(message) | Trouble::Disturbed(message) => Self::Unable(message),
            Trouble::Abandoned => Self::NotOffered,
        }
    }
}

impl From<DataError> for BinaryError {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Invalid { message, .. } => Self::Data(message),
            DataError::Stopped => Self::NotOffered,
        }
    }
}

impl fmt::Display for BinaryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rejected(rejection) => rejection.fmt(f),
            Self::Data(message) | Self::Unable(message) => f.write_str(message),
            Self::NotOffered => f.write_str("the driver gives none"),
        }
    }
}

impl std::error::Error for BinaryError {}
