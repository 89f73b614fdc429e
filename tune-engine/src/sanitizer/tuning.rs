//! Tuning on Oclgrind's device, where a candidate that Oclgrind reports is rejected.

use super::log::LogFile;
use super::oclgrind;
use super::report::Hazard;
use crate::outcome::Rejection;
use crate::pool::{Connection, Gate, Lost, Patience, WorkerCommand, WorkerFactory};
use crate::protocol::{Message, Reply, Request, Trouble};
use std::io;
use std::sync::Arc;
use tune_core::tuning::Fault;
use tune_runtime::Device;
use tune_runtime::driver::DeviceExt;

/// What starts the workers that tune on `device`.
pub fn workers_for(device: &Device, command: &WorkerCommand) -> Arc<dyn WorkerFactory> {
    match device.identity().name {
        oclgrind::NAME => Arc::new(LoggingWorkers(command.clone())),
        _ => Arc::new(command.clone()),
    }
}

struct LoggingWorkers(WorkerCommand);

/// A worker with a log of its own. Every rejection here has the tuner end it, so the log is of one candidate.
struct LoggingWorker {
    worker: Box<dyn Connection>,
    log: LogFile,
}

impl WorkerFactory for LoggingWorkers {
    fn start(&self, gate: &Arc<Gate>) -> io::Result<Box<dyn Connection>> {
        let log = LogFile::create()?;
        let worker = self.0.clone().env("OCLGRIND_LOG", log.path()).start(gate)?;
        Ok(Box::new(LoggingWorker { worker, log }))
    }
}

impl Connection for LoggingWorker {
    fn id(&self) -> u32 {
        self.worker.id()
    }

    fn ask(&mut self, request: &Message<Request>, patience: Patience) -> Result<Message<Reply>, Lost> {
        let reply = self.worker.ask(request, patience)?;
        if matches!((&request.body, &reply.body), (Request::Open { .. }, Reply::Done)) {
            return self.worker.ask(&Request::DropGuards.into(), patience);
        }
        // Oclgrind has flushed its log by the time that a kernel ends.
        let trouble = match self.log.read() {
            Ok(log) => rejection(&log).map(Trouble::Rejected),
            Err(cause) => Some(Trouble::Unable(format!("cannot read Oclgrind's log: {cause}"))),
        };
        Ok(trouble.map_or(reply, |trouble| Reply::Failed(trouble).into()))
    }
}

fn rejection(log: &str) -> Option<Rejection> {
    let report = oclgrind::parse(log);
    if let Some(write) = report.findings.iter().find(|finding| finding.hazard == Hazard::Write) {
        return Some(Rejection::new(Fault::OutOfBounds, write));
    }
    let finding = report.findings.first().map(|finding| Rejection::new(Fault::Hazard, finding));
    finding.or(report.trouble.map(|trouble| Rejection::new(Fault::Crash, trouble)))
}
