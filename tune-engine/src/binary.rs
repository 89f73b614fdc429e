//! Has a driver compile a winner, and takes the result for a program to embed.
//!
//! Nothing is timed, so this does not wait for the device's lock: a build with a fresh cache never stands behind
//! another process's search.

use crate::pool::{Gate, Lost, Worker, WorkerCommand};
use crate::worker::protocol::{Bytes, Inputs, Reply, Request};
use std::sync::Arc;
use std::time::Duration;
use tune_runtime::Device;
use tune_spec::config::Config;
use tune_spec::problem::Problem;

/// How long one binary may take by default, with its data and its launches.
const TIMEOUT: Duration = Duration::from_secs(90);

/// A worker on one device, started when it is first needed.
pub struct Maker<'a> {
    device: &'a Device,
    command: &'a WorkerCommand,
    timeout: Duration,
    worker: Option<Worker>,
}

impl<'a> Maker<'a> {
    /// Starts nothing yet.
    pub fn new(device: &'a Device, command: &'a WorkerCommand, timeout: Option<Duration>) -> Self {
        Self { device, command, timeout: timeout.unwrap_or(TIMEOUT), worker: None }
    }

    /// The driver's binary of `config`. A driver that generates code at a launch gets one for each of `workloads`.
    pub fn binary(&mut self, problem: &Problem, config: &Config, workloads: &[usize]) -> Result<Vec<u8>, String> {
        let (function, timeout) = (problem.function(), self.timeout);
        let mut worker = self.worker.take().map_or_else(|| self.start(), Ok)?;
        let inputs = |&workload: &usize| Inputs {
            args: function.arguments(&function.workloads[workload], &problem.instance),
            workload: Some(workload),
        };
        let launches = workloads.iter().filter(|_| self.device.info().compiles_at_launch).map(inputs).collect();
        ask(&mut worker, &Request::Load(Box::new(problem.clone())), TIMEOUT)?;
        let binary = ask(&mut worker, &Request::Binary(config.clone(), launches), timeout)?.pop();
        self.worker = Some(worker);
        binary.map(|binary| binary.bytes().to_vec()).ok_or_else(|| "the driver gives none".into())
    }

    fn start(&self) -> Result<Worker, String> {
        let mut worker = Worker::start(self.command, &Arc::new(Gate::default()))
            .map_err(|cause| format!("cannot start a worker: {cause}"))?;
        let open = Request::Open { position: crate::device::position(self.device), id: self.device.id() };
        ask(&mut worker, &open, TIMEOUT).map(|_| worker)
    }
}

fn ask(worker: &mut Worker, request: &Request, limit: Duration) -> Result<Vec<Bytes>, String> {
    match worker.ask(request, &[], limit, &|| false) {
        Ok((Reply::Rejected(rejection), _)) => Err(rejection.to_string()),
        Ok((Reply::Mistake(_, why) | Reply::Unable(why), _)) | Err(Lost::Died(why)) => Err(why),
        Ok((_, blobs)) => Ok(blobs),
        Err(Lost::TimedOut | Lost::Abandoned) => Err(format!("no end after {limit:.0?}")),
    }
}
