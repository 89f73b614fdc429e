//! The device, the data and the search that kernels are tuned with.

use super::arguments::{Argument, Content};
use super::{Error, Kernel, Results, lower};
use crate::WorkerCommand;
use crate::journal::Home;
use crate::tuner::{self, Event, Settings, Task, Tuner};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tune_runtime::{Device, Scalar};
use tune_spec::function::{Access, SearchOptions, Tolerance};
use tune_spec::strategy::StrategySpec;

/// A device, the arguments of a kernel in order, the right output, and how to search.
///
/// The right output of a buffer is what [`expect`](Self::expect) says, else what the
/// [`reference`](Self::reference) writes, else what the kernel's default configuration does.
#[must_use]
pub struct Experiment {
    device: Device,
    arguments: Vec<Argument>,
    reference: Option<Kernel>,
    tolerance: Tolerance,
    search: SearchOptions,
    worker: Option<WorkerCommand>,
    timeout: Option<Duration>,
    progress: Box<dyn Fn(u64, Option<u64>) + Send + Sync>,
    mistake: Option<String>,
}

impl Experiment {
    /// An experiment on `device`.
    pub fn new(device: &Device) -> Self {
        let (arguments, reference, tolerance, search, worker, timeout, mistake) = Default::default();
        let (device, progress) = (device.clone(), Box::new(|_, _| {}));
        Self { device, arguments, reference, tolerance, search, worker, timeout, progress, mistake }
    }

    fn argument(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    fn check(mut self, is_sound: bool, mistake: &str) -> Self {
        self.mistake = self.mistake.or((!is_sound).then(|| mistake.into()));
        self
    }

    /// Adds a number as the next argument. An argument's name serves `expect` and messages.
    pub fn scalar<T: Scalar>(self, name: &str, value: T) -> Self {
        self.argument(Argument::scalar(name, value))
    }

    /// Adds a buffer that the kernel only reads. A configuration that changes it is rejected.
    pub fn input<T: Scalar>(self, name: &str, values: &[T]) -> Self {
        self.argument(Argument::buffer(name, Access::In, values.len(), Some(values)))
    }

    /// Adds a buffer that the kernel may read and write. It holds `values` before every run.
    pub fn in_out<T: Scalar>(self, name: &str, values: &[T]) -> Self {
        self.argument(Argument::buffer(name, Access::InOut, values.len(), Some(values)))
    }

    /// Adds a buffer of `len` numbers that the kernel only writes. An element that it misses is noticed.
    pub fn output<T: Scalar>(self, name: &str, len: usize) -> Self {
        self.argument(Argument::buffer::<T>(name, Access::Out, len, None))
    }

    /// Sets the CUDA `__constant__` variable `name` before each launch.
    pub fn symbol<T: Scalar>(self, name: &str, values: &[T]) -> Self {
        self.input(name, values).as_symbol(false)
    }

    /// Copies the last buffer to the symbol of its name, and says whether the kernel takes it too.
    #[doc(hidden)]
    pub fn as_symbol(mut self, is_passed: bool) -> Self {
        if let Some(Argument { content: Content::Buffer(buffer), .. }) = self.arguments.last_mut() {
            (buffer.is_symbol, buffer.is_passed) = (true, is_passed);
        }
        self
    }

    /// Computes the right output of a buffer on the host. `compute` is called now, with the values of an `in_out`
    /// buffer or with zeros, and leaves what should be there after a run.
    pub fn expect<T: Scalar>(mut self, name: &str, compute: impl FnOnce(&mut [T])) -> Self {
        let found = self.arguments.iter_mut().find(|argument| argument.name == name);
        let found = found.ok_or(format!("no argument `{name}` is added before it"));
        match found.and_then(|argument| argument.expect(compute)) {
            Ok(()) => self,
            Err(cause) => self.check(false, &format!("`expect`: {cause}")),
        }
    }

    /// Takes the right output from the default configuration of a kernel with the same arguments.
    pub fn reference(self, kernel: Kernel) -> Self {
        Self { reference: Some(kernel), ..self }
    }

    /// Lets a float pass if its error is at most `abs + rel * want.abs()`. By default `rel` suits the type, and `abs`
    /// is `rel` times the root mean square of the right output. Integers are exact.
    pub fn tolerance(mut self, rel: f64, abs: f64) -> Self {
        self.tolerance = Tolerance { rel: Some(rel), abs: Some(abs) };
        self.check((rel + abs).is_finite() && rel >= 0.0 && abs >= 0.0, "a tolerance is finite, and 0 or more")
    }

    /// Chooses `auto` (the default), `full`, `random`, `annealing`, `pso`, `linear` or `neural`, with any settings:
    /// `"pso(swarm = 8)"`.
    pub fn strategy(mut self, strategy: &str) -> Self {
        self.search.strategy = Some(strategy.into());
        match strategy.parse::<StrategySpec>() {
            Ok(_) => self,
            Err(cause) => self.check(false, &cause.to_string()),
        }
    }

    /// Limits the configurations to measure. With no limit of any kind it is 200, except under `full`.
    pub fn evals(mut self, most: u64) -> Self {
        self.search.evals = Some(most);
        self.check(most > 0, "`evals` is 1 or more")
    }

    /// Limits them to a share of the valid configurations.
    pub fn fraction(mut self, share: f64) -> Self {
        self.search.fraction = Some(share);
        self.check(0.0 < share && share <= 1.0, "`fraction` is above 0 and at most 1")
    }

    /// Limits the time of each [`tune`](Self::tune).
    pub fn seconds(mut self, most: f64) -> Self {
        self.search.seconds = Some(most);
        self.check(most > 0.0, "`seconds` is above 0")
    }

    /// Seeds the search. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.search.seed = Some(seed);
        self
    }

    /// Limits one compilation or run. The default is `TUNE_TIMEOUT` seconds, or else scales with the reference's time.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Sets how a worker is started. The default is [`WorkerCommand::this_program`].
    pub fn worker(self, command: WorkerCommand) -> Self {
        Self { worker: Some(command), ..self }
    }

    /// Has `show` told how many configurations are done, and how many are planned if that is known.
    pub fn on_progress(self, show: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(show), ..self }
    }

    /// Searches the kernel's configurations, once no other tuner is measuring on the device.
    ///
    /// # Errors
    /// If the description has a mistake, the right output cannot be found, or no configuration gives it.
    pub fn tune(&self, kernel: &Kernel) -> Result<Results, Error> {
        // Going on would start a worker from a worker.
        if std::env::var_os(crate::worker::protocol::VARIABLE).is_some() {
            eprintln!("a program that is its own worker must call `tune_engine::serve_if_worker()` first in `main`");
            std::process::exit(2);
        }
        let worker = self.worker.clone().map_or_else(WorkerCommand::this_program, Ok);
        let worker =
            worker.map_err(|cause| Error(format!("cannot find this program, to start it as a worker: {cause}")))?;
        let home = Home::locate(std::env::var_os("TUNE_HOME").as_deref());
        let (home, _) = home.or_spare(&std::env::temp_dir().join("tune-home"));
        let timeout = self.timeout.map_or_else(timeout_variable, |limit| Ok(Some(limit)))?;
        let settings = Settings { worker, home, jobs: None, timeout, stop: Default::default() };
        self.tune_with(kernel, settings, self.search.clone(), &|event| {
            if let Event::Searching { done, total, .. } = event {
                (self.progress)(*done, *total);
            }
        })
    }

    /// The same, as `cargo tune` runs it.
    #[doc(hidden)]
    pub fn tune_with(
        &self,
        kernel: &Kernel,
        settings: Settings,
        search: SearchOptions,
        events: &(dyn Fn(&Event) + Sync),
    ) -> Result<Results, Error> {
        self.mistake.clone().map_or(Ok(()), |mistake| Err(Error(mistake)))?;
        let backend = crate::device::backend(&self.device);
        let lowered = lower::lower(kernel, self.reference.as_ref(), &self.arguments, self.tolerance, backend);
        let lowered = lowered.map_err(|message| Error::without_attribute(&message))?;
        let (problem, notes) = (&lowered.problem, Mutex::new(Vec::new()));
        let listen = |event: Event| {
            events(&event);
            if let Event::Note(note) | Event::Warning(note) = event {
                notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
            }
        };
        let space = Some(lowered.space.clone());
        let task = Task { problem, workloads: vec![0], search, cache: &[], most_rivals: 0, is_fresh: true, space };
        let report = Tuner::open(&self.device, settings, &listen).and_then(|mut tuner| tuner.tune(&task, &listen));
        let workload = format!("in {}, ", problem.function().show_workload(&problem.function().workloads[0]));
        let report = report
            .map_err(|cause: tuner::Error| Error::without_attribute(&cause.to_string().replace(&workload, "")))?;
        Results::new(report, notes.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

fn timeout_variable() -> Result<Option<Duration>, Error> {
    let Some(text) = std::env::var("TUNE_TIMEOUT").ok().filter(|text| !text.is_empty()) else { return Ok(None) };
    let limit = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.map(Some).ok_or_else(|| Error(format!("TUNE_TIMEOUT is a number of seconds, not `{text}`")))
}
