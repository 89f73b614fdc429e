//! Has one worker do things, starting it afresh and telling it what it needs as it goes.

use super::job::{Case, Job};
use super::oracle::Oracle;
use super::{Error, Rejection, locked};
use crate::pool::{Lost, Worker};
use crate::timing;
use crate::worker::protocol::{Bytes, Reply, Request};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tune_spec::cache::Fault;
use tune_spec::config::Config;
use tune_spec::function::Site;
use tune_spec::problem::Mistake;

/// Compilers inside drivers leak, so a worker is replaced after this many compilations.
const COMPILES_PER_WORKER: u32 = 200;
/// How long a worker may take to open a device or make data.
const SETUP_TIMEOUT: Duration = Duration::from_secs(600);

/// A place for a worker, which outlives jobs.
#[derive(Default)]
pub struct Seat {
    worker: Option<Worker>,
    job: u64,
    prepared: BTreeSet<usize>,
    /// The cases whose right output the worker has.
    informed: BTreeSet<usize>,
    compiles: u32,
    has_run_kernels: bool,
}

/// Why a step gave no result.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The configuration is at fault.
    Rejected(Rejection),
    /// Something else is.
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub struct Station<'a> {
    pub job: &'a Job<'a>,
    seat: &'a mut Seat,
    /// Whether a step is given up when the search is over.
    pub is_searching: bool,
}

impl<'a> Station<'a> {
    pub fn new(job: &'a Job<'a>, seat: &'a mut Seat) -> Self {
        Self { job, seat, is_searching: true }
    }

    fn ask(&mut self, request: &Request, blobs: &[Bytes], limit: Duration) -> Result<(Reply, Vec<Bytes>), Failure> {
        let (job, is_searching) = (self.job, self.is_searching);
        let worker = self.seat.worker.as_mut().ok_or_else(|| Error::Unable("the worker is gone".into()))?;
        let failure = match worker.ask(request, blobs, limit, &|| is_searching && job.is_search_over()) {
            Ok((Reply::Mistake(path, message), _)) => {
                return Err(Error::Mistake(Mistake { site: path.map_or(Site::Function, Site::Path), message }).into());
            }
            // These leave the worker as good as it was. A stray write may have hit anything.
            Ok((Reply::Rejected(rejection), _)) if !matches!(rejection.fault, Fault::Crash | Fault::OutOfBounds) => {
                return Err(Failure::Rejected(rejection));
            }
            Ok((Reply::Rejected(rejection), _)) => Failure::Rejected(rejection),
            Ok((Reply::Unable(message), _)) => Error::Unable(message).into(),
            Ok(reply) => return Ok(reply),
            Err(Lost::Abandoned) => Error::Stopped.into(),
            Err(Lost::Died(words)) => Failure::Rejected(Rejection::new(Fault::Crash, words)),
            Err(Lost::TimedOut) => {
                let detail = format!("no end after {:.0?} (TUNE_TIMEOUT sets the limit in seconds)", limit);
                Failure::Rejected(Rejection::new(Fault::Timeout, detail))
            }
        };
        *self.seat = Seat::default();
        Err(failure)
    }

    /// A step that runs no kernel. If it kills a worker that has run none, no candidate is to blame.
    fn set_up(&mut self, request: &Request, blobs: &[Bytes]) -> Result<(), Failure> {
        let (is_clean, _running) = (!self.seat.has_run_kernels, self.job.rig.gate.running());
        match self.ask(request, blobs, SETUP_TIMEOUT) {
            Err(Failure::Rejected(rejection)) if is_clean => {
                Err(Error::Unable(format!("a worker failed before it ran any kernel: {}", rejection.detail)).into())
            }
            other => other.map(drop),
        }
    }

    /// Has a worker ready, with the case's data.
    pub fn prepare(&mut self, case: &Case) -> Result<(), Failure> {
        let rig = self.job.rig;
        if self.seat.worker.is_none() {
            let worker = Worker::start(&rig.settings.worker, &rig.gate);
            self.seat.worker = Some(worker.map_err(|cause| Error::Unable(format!("cannot start a worker: {cause}")))?);
            self.set_up(&Request::Open { position: crate::device::position(&rig.device), id: rig.device.id() }, &[])?;
        }
        if self.seat.job != self.job.number {
            self.set_up(&Request::Load(Box::new(self.job.problem().clone())), &[])?;
            (self.seat.job, self.seat.prepared, self.seat.informed) =
                (self.job.number, BTreeSet::new(), BTreeSet::new());
        }
        if !self.seat.prepared.contains(&case.id) {
            self.set_up(&Request::Prepare(case.id, case.inputs.clone()), &[])?;
            self.seat.prepared.insert(case.id);
        }
        Ok(())
    }

    /// Runs `steps`, and after a crash once more: an earlier candidate may have left the damage.
    pub fn with_retry<T>(&mut self, mut steps: impl FnMut(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        if self.is_searching && self.seat.compiles >= COMPILES_PER_WORKER {
            *self.seat = Seat::default();
        }
        match steps(self) {
            Err(Failure::Rejected(Rejection { fault: Fault::Crash, .. })) => steps(self),
            result => result,
        }
    }

    fn run(&mut self, request: &Request, case: &Case) -> Result<(Reply, Vec<Bytes>), Failure> {
        self.seat.has_run_kernels = true;
        let _running = self.job.rig.gate.running();
        self.ask(request, &[], self.job.timeout(case))
    }

    /// Finds the right output for a case; see [`Request::Solve`].
    pub fn solve(&mut self, case: &Case, config: Option<&Config>) -> Result<Oracle, Failure> {
        self.prepare(case)?;
        let started = Instant::now();
        let (Reply::Solved(answer), outputs) = self.run(&Request::Solve(case.id, config.cloned()), case)? else {
            return Err(Error::Unable("a worker gave no answer".into()).into());
        };
        if config.is_some() {
            case.baseline.get_or_init(|| started.elapsed());
        }
        self.seat.informed.insert(case.id);
        Ok(Oracle::new(answer, outputs))
    }

    /// The case's right output, which this worker finds if no other has.
    pub fn oracle(&mut self, case: &Case) -> Result<Arc<Oracle>, Failure> {
        locked(&case.oracle).get_or_insert_with(|| super::oracle::solve(self, case).map(Arc::new)).clone()
    }

    pub fn compile(&mut self, case: &Case, config: &Config) -> Result<(), Failure> {
        self.prepare(case)?;
        self.seat.compiles += 1;
        let _compiling = self.job.rig.gate.compiling();
        self.ask(&Request::Compile(config.clone()), &[], self.job.timeout(case)).map(drop)
    }

    /// Compiles, runs once and verifies.
    pub fn check(&mut self, case: &Case, config: &Config) -> Result<(), Failure> {
        let (oracle, started) = (self.oracle(case)?, Instant::now());
        self.compile(case, config)?;
        if !self.seat.informed.contains(&case.id) {
            self.set_up(&Request::Expect(case.id, oracle.answer.clone()), &oracle.outputs)?;
            self.seat.informed.insert(case.id);
        }
        self.run(&Request::Check(case.id, config.clone()), case)?;
        case.baseline.get_or_init(|| started.elapsed());
        Ok(())
    }

    /// Gives `timing` a clock for configurations that this worker has checked, and the device to itself.
    pub fn timed<T>(
        &mut self,
        case: &Case,
        timing: impl FnOnce(&mut dyn FnMut(&Config, u32) -> Result<u64, Failure>) -> T,
    ) -> T {
        let job = self.job;
        let _quiet = job.rig.gate.quiet(self.seat.worker.as_ref().map_or(0, Worker::id));
        timing(&mut |config, launches| match self.ask(
            &Request::Time(case.id, config.clone(), launches),
            &[],
            job.timeout(case),
        )? {
            (Reply::Nanos(nanos), _) => Ok(nanos),
            _ => Err(Error::Unable("a worker gave no time".into()).into()),
        })
    }

    /// Verifies a candidate and times it. The verifying run is also the warm-up, in which a driver may still compile.
    pub fn measure(&mut self, case: &Case, config: &Config, best: Option<f64>) -> Result<f64, Failure> {
        self.with_retry(|station| {
            station.check(case, config)?;
            station.timed(case, |clock| timing::estimate(|launches| clock(config, launches), best))
        })
    }
}
