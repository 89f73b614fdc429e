//! One worker under a sanitizer, from its start to the sanitizer's report.

use super::log::Log;
use super::report::Report;
use super::tool::{Program, Tool};
use crate::bytes::Bytes;
use crate::host::contents_after_setup;
use crate::outcome::Rejection;
use crate::pool::{Connection, Gate, Lost, WorkerCommand, WorkerFactory};
use crate::problem::{Case, DataError, Problem};
use crate::protocol::{Message, Reply, Request, Target};
use std::sync::Arc;
use std::time::Duration;
use tune_core::tuning::Config;

/// How long a sanitizer may take to write its report once the worker ends.
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);
/// The worker holds one program and one case at a time.
const TARGET: Target = Target { program: 0, case: 0 };

pub struct WrappedWorker<'a> {
    worker: Box<dyn Connection>,
    log: Log,
    tool: Tool<'a>,
    timeout: Duration,
    give_up: &'a dyn Fn() -> bool,
    /// Whether it died or hangs.
    is_lost: bool,
}

/// Why a step was not taken.
pub enum RunError {
    /// The worker says that the configuration is at fault.
    Rejected(Rejection),
    /// The worker, the sanitizer or the machine failed, or the user stopped the run.
    Unable(String),
}

impl<'a> WrappedWorker<'a> {
    pub fn start(
        command: &WorkerCommand,
        tool: Tool<'a>,
        timeout: Duration,
        give_up: &'a dyn Fn() -> bool,
    ) -> std::io::Result<Self> {
        let log = Log::create()?;
        let worker = tool.wrap(command, log.path()).start(&Arc::new(Gate::default()))?;
        Ok(Self { worker, log, tool, timeout, give_up, is_lost: false })
    }

    /// Opens the device. Its buffers get no guard zones, which a sanitizer would take for memory that may be read.
    pub fn open(&mut self, program: &Program) -> Result<(), RunError> {
        self.ask(program.open_request().into())?;
        self.ask(Request::DropGuards.into())
    }

    pub fn compile(&mut self, problem: &dyn Problem, config: &Config, variant: &[i64]) -> Result<(), RunError> {
        let (source, kernels) = (problem.subject().source(config, variant), problem.subject().kernels().to_vec());
        let options = self.tool.compiler_options(&source.options);
        let body = Request::Compile { program: TARGET.program, options, kernels };
        self.ask(Message { body, blobs: vec![Arc::new(Bytes::copied(source.text.as_bytes()))] })
    }

    /// Runs the configuration that was compiled last.
    pub fn run(&mut self, problem: &dyn Problem, config: &Config, case: &Case) -> Result<(), RunError> {
        let call = problem.subject().call(config, case).map_err(RunError::Rejected)?;
        self.ask(Request::Bind { target: TARGET, call }.into())?;
        self.ask(Request::Allocate { case: TARGET.case, buffers: problem.buffers(case)?, is_probe: true }.into())?;
        let blobs =
            contents_after_setup(problem, case, self.give_up)?.into_iter().map(|contents| contents.initial).collect();
        self.ask(Message { body: Request::Load { case: TARGET.case }, blobs })?;
        self.ask(Request::Run(TARGET).into())
    }

    /// Ends the worker, and reads what the sanitizer saw. compute-sanitizer's log is whole only once that has exited.
    pub fn finish(mut self) -> Report {
        if !self.is_lost {
            // There is no reply. The wait ends when the sanitizer too has ended.
            let _ = self.worker.ask(&Request::Exit.into(), EXIT_TIMEOUT, self.give_up);
        }
        drop(self.worker);
        match self.log.read() {
            Ok(log) => self.tool.parse(&log),
            Err(cause) => {
                Report { trouble: Some(format!("cannot read the sanitizer's log: {cause}")), findings: Vec::new() }
            }
        }
    }

    fn ask(&mut self, request: Message<Request>) -> Result<(), RunError> {
        let reply = self.worker.ask(&request, self.timeout, self.give_up);
        self.is_lost = reply.is_err();
        match reply.map(|reply| reply.body) {
            Ok(Reply::Rejected(rejection)) => Err(RunError::Rejected(rejection)),
            Ok(Reply::Unable(cause) | Reply::OutOfMemory(cause)) | Err(Lost::Died(cause) | Lost::Killed(cause)) => {
                Err(RunError::Unable(cause))
            }
            Ok(_) => Ok(()),
            Err(Lost::TimedOut) => Err(RunError::Unable(format!(
                "no end after {:.0?} (TUNE_TIMEOUT sets the limit in seconds)",
                self.timeout
            ))),
            Err(Lost::Abandoned) => Err(DataError::Stopped.into()),
        }
    }
}

impl From<DataError> for RunError {
    fn from(error: DataError) -> Self {
        Self::Unable(match error {
            DataError::Invalid { message, .. } => message,
            DataError::Stopped => "it was interrupted".into(),
        })
    }
}
