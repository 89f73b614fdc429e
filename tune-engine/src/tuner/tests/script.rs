//! A problem, a worker and a clock that do what a test says, with no process, driver or waiting.

use crate::journal::Home;
use crate::outcome::{Mismatch, Rejection};
use crate::pool::{Connection, Gate, Lost, Patience, WorkerCommand, WorkerFactory};
use crate::problem::*;
use crate::protocol::{Message, Reply, Request, Target, Trouble};
use crate::space::{Space, SpaceError};
use crate::tuner::{Error, Event, Evidence, JournalKeys, Report, Settings, Task, Tuner, Verdict, Warning, Workload};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tune_core::table::Test;
use tune_core::tuning::{Access, Compare, Config, Fault, Param, ParamKind, SearchOptions, Value};
use tune_core::{Backend, DeviceKind, Field, Number};
use tune_runtime::Device;
use tune_runtime::driver::{Adapter, DeviceExt, Info, Stream};

/// The size at which finalists are probed.
pub const PROBE: i64 = 3;
/// The sizes above the workloads' at which they are probed, as far as is affordable.
pub const LARGER: [i64; 3] = [300, 1000, 1_000_000];
/// The most work-items in a group of the scripted device.
pub const GROUP_LIMIT: i64 = 1000;
pub const REFERENCE: u32 = 5000;
pub const GIB: u64 = 1 << 30;
pub const MS: u64 = 1_000_000;

/// One parameter `X` from 0, whose default is 0. A case is a length, and a launch has groups of `X + 1`.
pub struct Toy {
    params: [Param; 1],
    reference: Option<Box<Toy>>,
    /// What is added to `X` in a source.
    first: u32,
    /// Whether a workload has a small case, which is a tenth of its size.
    pub is_screened: bool,
    /// Whether each size has a source of its own. There are then several small probes.
    pub has_variants: bool,
}

impl Toy {
    pub fn new(values: i64) -> Self {
        let params = [Param { name: "X".into(), values: (0..values).collect(), kind: ParamKind::Int, default: None }];
        Self { params, reference: None, first: 0, is_screened: false, has_variants: false }
    }

    /// Adds a reference, which the script knows as the `X` [`REFERENCE`].
    pub fn with_reference(self) -> Self {
        Self { reference: Some(Box::new(Self { first: REFERENCE, ..Self::new(1) })), ..self }
    }

    /// The full search of workloads of these sizes, with a journal.
    pub fn task(&self, sizes: &[i64]) -> Task<'_> {
        let workload = |(at, size): (usize, &i64)| Workload {
            journal: Some(JournalKeys { measurements: format!("m{size}"), finals: format!("f{size}") }),
            ..Workload::new(Case::of_workload(at, vec![Value::Int(*size)]))
        };
        let search = SearchOptions { strategy: Some("full".into()), ..SearchOptions::default() };
        Task { workloads: sizes.iter().enumerate().map(workload).collect(), ..Task::single(self, search) }
    }
}

pub fn config(x: u32) -> Config {
    Config(vec![x])
}

impl Implementation for Toy {
    fn name(&self) -> &str {
        "toy"
    }

    fn params(&self) -> &[Param] {
        &self.params
    }

    fn kernels(&self) -> &[String] {
        &[]
    }

    fn space(&self, _: &Case) -> Result<Arc<Space>, SpaceError> {
        Space::builder().dimension(dimension(&self.params[0])).build().map(Arc::new)
    }

    fn default_config(&self) -> Option<Config> {
        Some(config(0))
    }

    fn source(&self, config: &Config, variant: &[i64]) -> Source {
        Source { text: (self.first + config.0[0]).to_string(), options: format!("{variant:?}") }
    }

    fn has_variants(&self) -> bool {
        self.has_variants
    }

    fn variant(&self, _: &Config, case: &Case) -> Result<Vec<i64>, Rejection> {
        Ok(case.arguments.iter().filter(|_| self.has_variants).map(|size| size.as_float() as i64).collect())
    }

    fn call(&self, config: &Config, _: &Case) -> Result<Call, Rejection> {
        let launch = Launch { extent: vec![1], local: Some(vec![i64::from(config.0[0]) + 1]), ..Launch::default() };
        Ok(Call { steps: vec![Step::Launch(launch)], ..Call::default() })
    }
}

impl Problem for Toy {
    fn subject(&self) -> &dyn Implementation {
        self
    }

    fn reference(&self) -> Option<&dyn Implementation> {
        self.reference.as_deref().map(|reference| reference as _)
    }

    fn compare(&self, _: usize) -> Compare {
        Compare::default()
    }

    fn uses_f64(&self) -> bool {
        false
    }

    fn buffers(&self, case: &Case) -> Result<Vec<BufferLayout>, DataError> {
        let [Value::Int(len)] = case.arguments[..] else { panic!("a case is a length") };
        let byte = Field { path: String::new(), number: Number::U8, lanes: None, offset: 0 };
        Ok(vec![BufferLayout::new("y", vec![byte], len as usize, Access::Out)])
    }

    fn contents(&self, _: &Case, _: &dyn Fn() -> bool) -> Result<Vec<Contents>, DataError> {
        Ok(vec![Contents::default()])
    }

    fn probes(&self, _: &Case, _: &Config, _: &[Vec<Test>], _: Depth) -> Vec<Case> {
        let least = if self.has_variants { 1 } else { PROBE };
        (least..=PROBE).map(|size| Case::probe(vec![Value::Int(size)])).collect()
    }

    fn size_arguments(&self) -> Vec<usize> {
        vec![0]
    }

    fn small_case(&self, workload: &Case) -> Option<Case> {
        let [Value::Int(len)] = workload.arguments[..] else { panic!("a case is a length") };
        self.is_screened.then(|| Case::probe(vec![Value::Int(len / 10)]))
    }

    fn larger_probes(&self, _: &Case, _: &Config, _: &[Vec<Test>]) -> Vec<Vec<Case>> {
        vec![LARGER.map(|size| Case::probe(vec![Value::Int(size)])).into()]
    }
}

/// What a worker is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Allocate,
    Compile,
    /// To give the right output.
    Run,
    Verify,
    Time,
    /// To compile the empty kernel that shows whether the driver works.
    CheckDriver,
}

/// One request. `x` is 0 for an allocation, and `size` is 0 for a compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asked {
    pub action: Action,
    pub x: u32,
    pub size: i64,
    /// How many times the same was asked before, of any worker.
    pub repeat: usize,
}

/// What comes of a request.
#[derive(Clone, Copy)]
pub enum Answer {
    /// All is well, and a launch takes this many nanoseconds.
    Takes(u64),
    Rejects(Fault),
    Dies,
    Hangs,
    /// The system ends the worker.
    IsKilled,
    LacksMemory,
    /// The output is not the right one.
    Differs {
        is_reordered: bool,
    },
    /// The device cannot do it.
    Unable,
}

type Script = dyn Fn(Asked) -> Answer + Send + Sync;

/// A machine whose workers follow a script. Its journal lasts from one [`tune`](Self::tune) to the next.
pub struct Scripted {
    shared: Arc<Shared>,
    home: tempfile::TempDir,
    pub jobs: usize,
    pub host_bytes: u64,
    pub device_bytes: u64,
    pub timeout: Option<Duration>,
    pub stop: Arc<AtomicBool>,
    pub warnings: Mutex<Vec<Warning>>,
    evidence: Mutex<Evidence>,
}

struct Shared {
    script: Box<Script>,
    log: Mutex<Vec<Asked>>,
    now: Mutex<Instant>,
    workers: AtomicUsize,
    delays: Mutex<Delays>,
    compiling: Mutex<Duration>,
}

/// The nanoseconds that pass on the host for each byte of a case, unseen by the device's clock.
#[derive(Clone, Copy, Default)]
pub struct Delays {
    pub loading: u64,
    pub running: u64,
}

impl Scripted {
    /// Compiling takes a second, and each launch as long as `script` says.
    pub fn new(script: impl Fn(Asked) -> Answer + Send + Sync + 'static) -> Self {
        let (log, workers, delays) = Default::default();
        let shared = Arc::new(Shared {
            script: Box::new(script),
            log,
            now: Mutex::new(Instant::now()),
            workers,
            delays,
            compiling: Mutex::new(Duration::from_secs(1)),
        });
        Self {
            shared,
            home: tempfile::tempdir().unwrap(),
            jobs: 1,
            host_bytes: 128 * GIB,
            device_bytes: 80 * GIB,
            timeout: None,
            stop: Arc::default(),
            warnings: Mutex::default(),
            evidence: Mutex::default(),
        }
    }

    pub fn with_delays(self, delays: Delays) -> Self {
        *self.shared.delays.lock().unwrap() = delays;
        self
    }

    pub fn compiling_in(self, time: Duration) -> Self {
        *self.shared.compiling.lock().unwrap() = time;
        self
    }

    /// Tunes as a new process would.
    pub fn tune(&self, task: &Task) -> Result<Report, Error> {
        self.with_tuner(|tuner, events| tuner.tune(task, events))
    }

    pub fn verdicts(&self, task: &Task, xs: &[u32]) -> Vec<Verdict> {
        let configs: Vec<Config> = xs.iter().copied().map(config).collect();
        self.with_tuner(|tuner, events| tuner.verdicts(task, &configs, events)).unwrap()
    }

    /// What the last task showed of faults.
    pub fn evidence(&self) -> Evidence {
        self.evidence.lock().unwrap().clone()
    }

    fn with_tuner<T>(&self, work: impl FnOnce(&mut Tuner, &(dyn Fn(Event) + Sync)) -> T) -> T {
        let settings = Settings {
            worker: WorkerCommand::new("unused"),
            home: Home::locate(Some(self.home.path().as_os_str())),
            jobs: Some(self.jobs),
            tuners_at_once: 1,
            timeout: self.timeout,
            most_wait: None,
            stop: Arc::clone(&self.stop),
        };
        let shared = Arc::clone(&self.shared);
        let clock = Arc::new(move || *shared.now.lock().unwrap());
        let workers = Arc::new(Arc::clone(&self.shared));
        let mut tuner = Tuner::with_workers(&device(self.device_bytes), settings, workers, clock, self.host_bytes);
        let result = work(&mut tuner, &|event| {
            if let Event::Warning(warning) = event {
                self.warnings.lock().unwrap().push(warning);
            }
        });
        *self.evidence.lock().unwrap() = tuner.take_evidence();
        result
    }

    /// The `X` of each request of one kind so far, in order.
    pub fn asked(&self, action: Action) -> Vec<u32> {
        self.shared.log.lock().unwrap().iter().filter(|asked| asked.action == action).map(|asked| asked.x).collect()
    }

    /// How often `X` has been launched at a size, counting a batch as one.
    pub fn runs(&self, x: u32, size: i64) -> usize {
        let is_run = |asked: &&Asked| asked.action != Action::Allocate && (asked.x, asked.size) == (x, size);
        self.shared.log.lock().unwrap().iter().filter(is_run).count()
    }

    /// How often the output of `X` has been compared at a size.
    pub fn verifications(&self, x: u32, size: i64) -> usize {
        let is_it = |asked: &&Asked| (asked.action, asked.x, asked.size) == (Action::Verify, x, size);
        self.shared.log.lock().unwrap().iter().filter(is_it).count()
    }

    pub fn home(&self) -> &std::path::Path {
        self.home.path()
    }

    pub fn workers_started(&self) -> usize {
        self.shared.workers.load(Ordering::Relaxed)
    }

    pub fn now(&self) -> Instant {
        *self.shared.now.lock().unwrap()
    }
}

impl WorkerFactory for Arc<Shared> {
    fn start(&self, _: &Arc<Gate>) -> std::io::Result<Box<dyn Connection>> {
        self.workers.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(Worker { shared: Arc::clone(self), programs: BTreeMap::new(), sizes: BTreeMap::new() }))
    }
}

/// Like a real worker, it knows only what it was told: a request for anything else panics.
struct Worker {
    shared: Arc<Shared>,
    programs: BTreeMap<usize, u32>,
    sizes: BTreeMap<usize, i64>,
}

impl Worker {
    fn about(&self, action: Action, target: &Target) -> Asked {
        Asked { action, x: self.programs[&target.program], size: self.sizes[&target.case], repeat: 0 }
    }

    fn answer(&self, mut asked: Asked) -> Answer {
        let mut log = self.shared.log.lock().unwrap();
        asked.repeat = log.iter().filter(|earlier| Asked { repeat: 0, ..**earlier } == asked).count();
        log.push(asked);
        (self.shared.script)(asked)
    }

    fn pass(&self, time: Duration) {
        *self.shared.now.lock().unwrap() += time;
    }
}

impl Connection for Worker {
    fn id(&self) -> u32 {
        0
    }

    fn ask(&mut self, request: &Message<Request>, Patience { limit, .. }: Patience) -> Result<Message<Reply>, Lost> {
        let delays = *self.shared.delays.lock().unwrap();
        let (asked, launches) = match &request.body {
            Request::Compile { program: usize::MAX, .. } => {
                (Asked { action: Action::CheckDriver, x: 0, size: 0, repeat: 0 }, 0)
            }
            Request::Allocate { case: usize::MAX, .. }
            | Request::Load { case: usize::MAX }
            | Request::Run { target: Target { case: usize::MAX, .. }, .. } => return Ok(Reply::Done.into()),
            Request::Load { case } => {
                self.pass(Duration::from_nanos(delays.loading * self.sizes[case] as u64));
                return Ok(Reply::Done.into());
            }
            Request::Allocate { case, buffers, .. } => {
                self.sizes.insert(*case, buffers[0].len as i64);
                (Asked { action: Action::Allocate, x: 0, size: self.sizes[case], repeat: 0 }, 0)
            }
            Request::Compile { program, .. } => {
                self.programs.insert(*program, str::from_utf8(request.blobs[0].bytes()).unwrap().parse().unwrap());
                self.pass(*self.shared.compiling.lock().unwrap());
                (Asked { action: Action::Compile, x: self.programs[program], size: 0, repeat: 0 }, 0)
            }
            Request::Run { target, .. } => (self.about(Action::Run, target), 1),
            Request::Verify { target, .. } => (self.about(Action::Verify, target), 1),
            Request::Time { target, launches } => (self.about(Action::Time, target), u64::from(*launches)),
            _ => return Ok(Reply::Done.into()),
        };
        let failed = |trouble| Ok(Reply::Failed(trouble).into());
        match self.answer(asked) {
            Answer::Takes(nanos) if Duration::from_nanos(nanos * launches) > limit => {
                self.pass(limit);
                Err(Lost::TimedOut)
            }
            Answer::Takes(nanos) => {
                self.pass(Duration::from_nanos((nanos + delays.running * asked.size as u64) * launches));
                let output = Arc::new(Bytes::zeroed(asked.size as usize));
                Ok(Message { body: Reply::Nanos(nanos as f64), blobs: vec![output] })
            }
            Answer::Rejects(fault) => failed(Trouble::Rejected(Rejection::new(fault, "as scripted"))),
            Answer::Unable => failed(Trouble::Unable("as scripted".into())),
            Answer::Dies => Err(Lost::Died("as scripted".into())),
            Answer::IsKilled => Err(Lost::Killed("as scripted".into())),
            Answer::LacksMemory => failed(Trouble::Disturbed("as scripted".into())),
            Answer::Differs { is_reordered } => {
                let mismatch = Mismatch { description: "as scripted".into(), may_be_rounding: false, is_reordered };
                Ok(Reply::Mismatch(mismatch).into())
            }
            Answer::Hangs => {
                self.pass(limit);
                Err(Lost::TimedOut)
            }
        }
    }
}

struct NoDriver {
    memory_bytes: u64,
}

impl Adapter for NoDriver {
    fn open(&self, _: bool) -> tune_runtime::Result<Box<dyn Stream>> {
        unreachable!("only workers open a device")
    }

    fn memory_bytes(&self) -> Option<u64> {
        Some(self.memory_bytes)
    }
}

/// A GPU, since on a CPU the gate would send signals to the workers.
pub fn device(memory_bytes: u64) -> Device {
    let info = Info {
        backend: Backend::OpenCl,
        kind: DeviceKind::Gpu,
        name: "scripted".into(),
        vendor: "none".into(),
        architecture: String::new(),
        driver: "1".into(),
        compute_units: 1,
        vector_bytes: 4,
        max_group_size: GROUP_LIMIT as usize,
        max_group_sides: [usize::MAX; 3],
        max_groups: [usize::MAX; 3],
        local_memory: 0,
        cache: 0,
        alignment: 1,
        has_f64: true,
        has_f16: true,
        compiles_at_launch: false,
    };
    Device::new(info, Box::new(NoDriver { memory_bytes }))
}

/// The `X` of a workload's winner.
pub fn winner(report: &Report, workload: usize) -> u32 {
    report.finals[workload][0].config.0[0]
}

/// Why an `X` is ruled out on the first workload.
pub fn fault(report: &Report, x: u32) -> Option<Fault> {
    report.measurements.rejection(0, &config(x)).map(|rejection| rejection.fault)
}

/// Times that rise on both sides of `best`, by a tenth of its time for each step.
pub fn valley(best: u32, asked: Asked) -> Answer {
    Answer::Takes(10 * MS + u64::from(asked.x.abs_diff(best)) * MS)
}
