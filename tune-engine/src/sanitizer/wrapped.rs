//! One worker under a sanitizer, from its start to the sanitizer's report.

use super::log::LogFile;
use super::report::LogReport;
use super::tool::{Program, Tool};
use crate::host::data_for_launch;
use crate::poison::Poison;
use crate::pool::{Connection, Gate, Lost, Patience, WorkerCommand, WorkerFactory};
use crate::problem::{Case, Problem};
use crate::protocol::{Message, Reply, Request, Target, Trouble};
use std::sync::Arc;
use std::time::Duration;
use tune_core::tuning::Config;

/// How long a sanitizer may take to write its report once the worker ends.
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);
/// The worker holds one program and one case at a time.
const TARGET: Target = Target { program: 0, case: 0 };

pub struct WrappedWorker<'a> {
    worker: Box<dyn Connection>,
    log: LogFile,
    tool: Tool<'a>,
    patience: Patience<'a>,
    /// Whether it died or hangs.
    is_lost: bool,
}

impl<'a> WrappedWorker<'a> {
    pub fn start(command: &WorkerCommand, tool: Tool<'a>, patience: Patience<'a>) -> std::io::Result<Self> {
        let log = LogFile::create()?;
        let worker = tool.wrap(command, log.path()).start(&Arc::new(Gate::default()))?;
        Ok(Self { worker, log, tool, patience, is_lost: false })
    }

    /// Opens the device. Its buffers get no guard zones, which a sanitizer would take for memory that may be read.
    pub fn open(&mut self, program: &Program) -> Result<(), Trouble> {
        self.ask(program.open_request().into())?;
        self.ask(Request::DropGuards.into())
    }

    pub fn compile(&mut self, problem: &dyn Problem, config: &Config, variant: &[i64]) -> Result<(), Trouble> {
        let mut source = problem.subject().source(config, variant);
        source.options = self.tool.compiler_options(&source.options);
        self.ask(Message::compile(TARGET.program, source, problem.subject().kernels()))
    }

    /// Runs the configuration that was compiled last.
    pub fn run(&mut self, problem: &dyn Problem, config: &Config, case: &Case) -> Result<(), Trouble> {
        let call = problem.subject().call(config, case).map_err(Trouble::Rejected)?;
        self.ask(Request::Bind { target: TARGET, call }.into())?;
        let (buffers, contents) = data_for_launch(problem, config, case, self.patience.give_up)?;
        self.ask(Request::Allocate { case: TARGET.case, buffers, is_probe: true, has_other_guards: false }.into())?;
        self.ask(Message::load(TARGET.case, &contents))?;
        self.ask(Request::Run { target: TARGET, poison: Poison::Usual }.into())
    }

    /// Ends the worker, and reads what the sanitizer saw. compute-sanitizer's log is whole only once that has exited.
    pub fn finish(mut self) -> LogReport {
        if !self.is_lost {
            // There is no reply. The wait ends when the sanitizer too has ended.
            let _ = self.worker.ask(&Request::Exit.into(), Patience { limit: EXIT_TIMEOUT, ..self.patience });
        }
        drop(self.worker);
        match self.log.read() {
            Ok(log) => self.tool.parse(&log),
            Err(cause) => LogReport::failed(format!("cannot read the sanitizer's log: {cause}")),
        }
    }

    fn ask(&mut self, request: Message<Request>) -> Result<(), Trouble> {
        let reply = self.worker.ask(&request, self.patience);
        self.is_lost = reply.is_err();
        match reply.map(|reply| reply.body) {
            Ok(Reply::Failed(trouble)) => Err(trouble),
            Ok(_) => Ok(()),
            Err(Lost::Died(cause) | Lost::Killed(cause)) => Err(Trouble::Unable(cause)),
            Err(Lost::TimedOut) => Err(Trouble::Unable(self.patience.timed_out())),
            Err(Lost::Abandoned) => Err(Trouble::Abandoned),
        }
    }
}
