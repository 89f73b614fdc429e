//! A worker's device, with the programs and cases of the problem at hand.

use super::case::{Case, crashed};
use super::protocol::{Bytes, Inputs, Reply, Request};
use crate::plan::Call;
use crate::tuner::Rejection;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use tune_runtime::__private::{Bits, Handle, Memory, Program, Run, Stream};
use tune_runtime::{Device, DeviceKind};
use tune_spec::cache::Fault;
use tune_spec::config::Config;
use tune_spec::problem::{Problem, Unit};

/// Compiled configurations that are kept: enough for the finalists, few enough for memory to stay flat.
const PROGRAMS: usize = 12;
/// The least that a cache flush writes. Some OpenCL drivers report the first level of cache as the last.
const LEAST_FLUSH: usize = 64 << 20;

pub struct Bench {
    device: Device,
    /// Most recently used first, each with whether it is the reference's.
    programs: VecDeque<(bool, Config, Box<dyn Program>)>,
    cases: BTreeMap<usize, Case>,
    /// Memory whose filling empties a GPU's cache.
    flush: Option<(Box<dyn Memory>, usize)>,
    problem: Option<Arc<Problem>>,
    stream: Box<dyn Stream>,
}

fn unable(cause: impl ToString) -> Reply {
    Reply::Unable(cause.to_string())
}

impl Bench {
    pub fn open(position: usize, id: &str) -> Result<Self, Reply> {
        let device = Device::all().into_iter().nth(position).filter(|device| device.id() == id);
        let device = device.ok_or_else(|| unable(format_args!("the worker does not see the device {id}")))?;
        let stream = device.adapter().open(true).map_err(unable)?;
        Ok(Self { device, programs: VecDeque::new(), cases: BTreeMap::new(), flush: None, problem: None, stream })
    }

    pub fn serve(&mut self, request: Request, blobs: Vec<Bytes>) -> Result<(Reply, Vec<Bytes>), Reply> {
        if let Request::Load(problem) = request {
            (self.programs, self.cases, self.problem) = (VecDeque::new(), BTreeMap::new(), Some(problem.into()));
            return Ok((Reply::Done, Vec::new()));
        }
        let problem = &*self.problem.clone().ok_or_else(|| unable("no problem is loaded"))?;
        match request {
            Request::Open { .. } | Request::Load(_) => {}
            Request::Prepare(case, inputs) => _ = self.cases.insert(case, Case::new(&*self.stream, problem, inputs)?),
            Request::Expect(case, answer) => find(&mut self.cases, case)?.expect(&answer, blobs),
            Request::Compile(config) => self.compile(problem, false, &config)?,
            Request::Check(case, config) => {
                let time = self.run_checked(problem, false, &config, case)?;
                find(&mut self.cases, case)?.verify()?;
                return Ok((Reply::Nanos(time.as_nanos() as u64), Vec::new()));
            }
            Request::Solve(case, config) => {
                let time = config
                    .map(|config| self.run_checked(problem, problem.reference.is_some(), &config, case))
                    .transpose()?;
                let case = find(&mut self.cases, case)?;
                let (mut answer, outputs) = case.answer(problem)?;
                answer.nanos = time.unwrap_or_default().as_nanos() as u64;
                case.expect(&answer, outputs.clone());
                return Ok((Reply::Solved(answer), outputs));
            }
            Request::Binary(config, launches) => {
                return Ok((Reply::Done, self.binary(problem, &config, launches)?.into_iter().collect()));
            }
            Request::Time(case, config, launches) => {
                return Ok((Reply::Nanos(self.time(problem, &config, case, launches)?.as_nanos() as u64), Vec::new()));
            }
        }
        Ok((Reply::Done, Vec::new()))
    }

    /// Brings the configuration's program to the front of `programs`.
    fn compile(&mut self, problem: &Problem, is_reference: bool, config: &Config) -> Result<(), Reply> {
        let known = self.programs.iter().position(|(whose, known, _)| (*whose, known) == (is_reference, config));
        let entry = match known.and_then(|at| self.programs.remove(at)) {
            Some(entry) => entry,
            None => {
                let unit = unit(problem, is_reference);
                let (function, (source, options)) = (&unit.function, problem.candidate(unit, config));
                let kernels: Vec<&str> = function.plan.kernels.iter().map(String::as_str).collect();
                let program = self.stream.compile(&source, &options, &kernels);
                (
                    is_reference,
                    config.clone(),
                    program.map_err(|log| Reply::Rejected(Rejection::new(Fault::Compile, log)))?,
                )
            }
        };
        self.programs.truncate(PROGRAMS - 1);
        self.programs.push_front(entry);
        Ok(())
    }

    /// Readies a call: compiled, within every limit, and with memory for all its buffers.
    fn prepare<'a>(
        &mut self,
        problem: &'a Problem,
        is_reference: bool,
        config: &Config,
        case: usize,
    ) -> Result<(Call<'a>, Vec<Handle>), Reply> {
        self.compile(problem, is_reference, config)?;
        let case = find(&mut self.cases, case)?;
        let call = Call::new(
            &unit(problem, is_reference).function,
            &problem.instance,
            config,
            &case.inputs.args,
            &self.device,
        );
        let call = call.map_err(Reply::Rejected)?;
        call.check(&self.device, Some(&*self.programs[0].2)).map_err(Reply::Rejected)?;
        let memory = case.bind(&*self.stream, &call)?;
        Ok((call, memory))
    }

    /// Times `launches` calls in a row, of what `prepare` last readied.
    fn launch(&mut self, call: &Call, memory: &[Handle], launches: u32) -> Result<Duration, Reply> {
        let (mut scratch, mut refusal) = (Vec::new(), Ok(()));
        // SAFETY: the call passed a dry run with this program, and the memory is this stream's. Whether the kernel is
        // sound is what this process exists to find out: nothing depends on its surviving.
        let mut run = unsafe { Run::live(self.device.info(), &*self.stream, &mut *self.programs[0].2, &mut scratch) };
        let time = self.stream.time(&mut || {
            refusal = (0..launches).try_for_each(|_| call.run(memory, &mut run));
            Ok(())
        });
        let time = time.map_err(crashed)?;
        refusal.map(|()| time).map_err(Reply::Rejected)
    }

    fn run_checked(
        &mut self,
        problem: &Problem,
        is_reference: bool,
        config: &Config,
        case: usize,
    ) -> Result<Duration, Reply> {
        let (call, memory) = self.prepare(problem, is_reference, config, case)?;
        self.cases[&case]
            .restore(&*self.stream)
            .and_then(|()| self.cases[&case].poison(&*self.stream))
            .map_err(crashed)?;
        let time = self.launch(&call, &memory, 1)?;
        find(&mut self.cases, case)?.collect(&*self.stream)?;
        Ok(time)
    }

    fn time(&mut self, problem: &Problem, config: &Config, case: usize, launches: u32) -> Result<Duration, Reply> {
        let (call, memory) = self.prepare(problem, false, config, case)?;
        let is_gpu = self.device.kind() == DeviceKind::Gpu;
        if !is_gpu && !self.cases[&case].is_in_place() {
            return self.launch(&call, &memory, launches);
        }
        let mut total = Duration::ZERO;
        for _ in 0..launches {
            self.cases[&case].restore(&*self.stream).map_err(crashed)?;
            if is_gpu {
                self.flush_cache().map_err(crashed)?;
            }
            total += self.launch(&call, &memory, 1)?;
        }
        Ok(total)
    }

    fn binary(&mut self, problem: &Problem, config: &Config, launches: Vec<Inputs>) -> Result<Option<Bytes>, Reply> {
        self.compile(problem, false, config)?;
        for inputs in launches {
            self.cases = BTreeMap::from([(0, Case::new(&*self.stream, problem, inputs)?)]);
            match self.run_checked(problem, false, config, 0) {
                // Another device's winner may not fit this one, and a program then passes over it too.
                Ok(_) | Err(Reply::Rejected(Rejection { fault: Fault::Limit, .. })) => {}
                Err(reply) => return Err(reply),
            }
        }
        Ok(self.programs[0].2.binary().map(|binary| {
            let mut bytes = Bytes::zeroed(binary.len());
            bytes.get_mut().copy_from_slice(&binary);
            bytes
        }))
    }

    /// Without this, a workload that fits in the cache would be timed at a speed that a program seldom sees.
    fn flush_cache(&mut self) -> tune_runtime::Result<()> {
        let bytes = self.device.info().cache.saturating_mul(2).max(LEAST_FLUSH).next_multiple_of(8);
        if self.flush.is_none() {
            self.flush = self.stream.allocate(bytes).ok().map(|memory| (memory, bytes));
        }
        // SAFETY: the memory is this stream's, and holds this many bytes.
        self.flush
            .as_ref()
            .map_or(Ok(()), |(memory, bytes)| unsafe { self.stream.fill(memory.handle(), *bytes, Bits::new(&[1; 4])) })
    }
}

fn unit(problem: &Problem, is_reference: bool) -> &Unit {
    problem.reference.as_deref().filter(|_| is_reference).unwrap_or(&problem.subject)
}

fn find(cases: &mut BTreeMap<usize, Case>, case: usize) -> Result<&mut Case, Reply> {
    cases.get_mut(&case).ok_or_else(|| unable("the case is not prepared"))
}
