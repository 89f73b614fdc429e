//! Holds a device, and has the engine tune, verify or time one instance on it, in the attribute's terms.

use super::error::Error;
use super::faults::{KnownFaults, Retry};
use super::prior::Prior;
use super::task::{Event, Part, Report, Settings, Task, record};
use super::workloads::Workloads;
use crate::cache::faults::Faults;
use crate::cache::record::{self, Results};
use crate::choice::Table;
use crate::instance::Instance;
use crate::launches;
use crate::mistake::Mistake;
use crate::package::Fingerprinted;
use crate::problem::wording::Wording;
use crate::problem::{FunctionProblem, properties};
use crate::warnings::valueless;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use tune_core::tuning::{Config, Fault, SearchOptions, Value};
use tune_engine::Device;
use tune_engine::problem::{Case, Problem};
use tune_engine::tuner::{
    self as engine, Benchmark, BinaryMaker, Cause, OutputChange, ReferenceKind, Rejection, SeenFault, Verdict, Warning,
    Workload,
};
use tune_spec::eval::Env;

/// A device, held for measuring.
pub struct Tuner {
    engine: engine::Tuner,
    device: Device,
    record: record::Device,
    settings: Settings,
}

/// What came of some work on an instance. Faults are found whether or not the work succeeds.
pub struct Done<T> {
    /// The results, or why there are none.
    pub result: Result<T, Error>,
    /// The instance's faults on the device, as they are known now.
    pub faults: Faults,
}

/// What verifying says of a configuration, with the reason in the attribute's terms.
#[derive(Clone, Debug)]
pub struct Explained {
    /// The verdict.
    pub verdict: Verdict,
    /// Why; empty if the configuration is right.
    pub reason: String,
}

impl Tuner {
    /// Waits until no other process measures on `device`.
    pub fn open(device: &Device, settings: Settings, events: &dyn Fn(Event)) -> Result<Self, Error> {
        let events = |event: engine::Event| events(event.worded(|warning| warning.to_string()));
        let stop = Arc::clone(&settings.stop);
        let gave_up = || if stop.load(Ordering::Relaxed) { Error::Stopped } else { Error::Busy };
        let engine = engine::Tuner::open(device, settings.clone(), &events).ok_or_else(gave_up)?;
        Ok(Self { engine, device: device.clone(), record: record(device), settings })
    }

    /// The device as a cache names it.
    pub fn device(&self) -> &record::Device {
        &self.record
    }

    /// Looks for a launch that cannot work, which a search that has a winner does not report.
    pub fn check_launches(&self, instance: &Instance) -> Result<(), Mistake> {
        let mut maker = BinaryMaker::new(&self.device, &self.settings.worker, self.settings.timeout);
        let problem = FunctionProblem::new(instance, &self.device);
        launches::check(instance, Some(properties(&self.device)), &[], |config| {
            maker.signatures(&problem, config, &launches::checked_variant(instance, config)?).ok()
        })
    }

    /// Looks for a launch whose types are not its kernel's. Every configuration would give the same nonsense for it.
    fn check_types(&mut self, instance: &Instance) -> Result<(), Mistake> {
        // Arguments in another order also differ in their types, and that is the plainer thing to say.
        launches::check_types_on(instance, &self.device, &self.settings.home, &mut self.engine)
            .map_err(|mistake| self.check_launches(instance).err().unwrap_or(mistake))
    }

    /// Does `part` of a task.
    pub fn tune(&mut self, task: &Task, part: Part, events: &(dyn Fn(Event) + Sync)) -> Done<Report> {
        let instance = &task.one.instance;
        let types = self.check_types(instance);
        let (problem, prior) =
            (FunctionProblem::new(instance, &self.device), Prior::new(task.one, &self.record, task.cache));
        let retry = match (task.is_fresh, self.settings.timeout) {
            (true, _) => Retry::Everything,
            (false, Some(_)) => Retry::AlsoTimeOuts,
            (false, None) => Retry::WhatChanged,
        };
        let known = KnownFaults::new(task.one, &self.record, task.cache, retry);
        if let Err(mistake) = types {
            return Done {
                faults: known.after(self.engine.take_evidence(), None),
                result: Err(Error::Mistake(mistake)),
            };
        }
        let workloads = Workloads::new(instance, &task.workloads, task.search.seconds);
        let given = engine::Task {
            known_faults: known.configs(),
            known_limits: known.limits(!task.repeats_search(part, &prior)),
            cleared: known.cleared(),
            ..task.for_engine(part, &problem, &workloads, &prior)
        };
        let first_workload = task.workloads.first().map(|workload| problem.workload_case(*workload));
        let wording = Wording { instance, first_workload: first_workload.as_ref() };
        let valueless = valueless::warnings(instance, &task.workloads, properties(&self.device));
        valueless.into_iter().for_each(|warning| events(Event::Warning(warning)));
        let left_out = Mutex::new(Vec::new());
        let word = |warning: Warning| {
            if let Warning::WorkloadLeftOut(failure) = &warning {
                left_out.lock().unwrap_or_else(PoisonError::into_inner).push(failure.clone());
            }
            wording.warning(warning)
        };
        let measured = self.engine.tune(&given, &|event| events(event.worded(word)));
        let left_out = left_out.into_inner().unwrap_or_default();
        let result = match measured {
            Ok(measured) => Ok(task.report(part, &workloads, &prior, &measured, &left_out)),
            Err(error) => Err(self.word_error(&error, &wording)),
        };
        let finished = result.as_ref().ok().filter(|report| report.is_complete && matches!(part, Part::Whole));
        let tried = finished.and_then(|report| report.entries.iter().map(|entry| entry.origin.tried).max());
        Done { faults: known.after(self.engine.take_evidence(), tried), result }
    }

    /// Verifies each of `configs` at all of an instance's workloads and their probes.
    pub fn verify(
        &mut self,
        one: &Fingerprinted,
        cache: &[Results],
        configs: &[Config],
        events: &(dyn Fn(Event) + Sync),
    ) -> Done<Vec<Explained>> {
        let (instance, known) = (&one.instance, KnownFaults::new(one, &self.record, cache, Retry::Nothing));
        let problem = FunctionProblem::new(instance, &self.device);
        let workloads = Workloads::new(instance, &Vec::from_iter(0..one.fingerprints.len()), None);
        let entries = || cache.iter().flat_map(|results| &results.entries);
        let is_row = |config: &Config| {
            let text = instance.function().config_text(config);
            *config == instance.default_config() || entries().any(|entry| entry.finalists.contains_key(&text))
        };
        let task = engine::Task {
            workloads: workloads.all.iter().map(|workload| Workload { journal: None, ..workload.clone() }).collect(),
            ranges: workloads.ranges(|_| Vec::new()),
            known_faults: known.configs(),
            known_limits: known.limits(false),
            last_resorts: configs.iter().filter(|config| !is_row(config)).cloned().collect(),
            ..engine::Task::single(&problem, SearchOptions::default())
        };
        let wording = Wording { instance, first_workload: Some(&problem.workload_case(0)) };
        let verdicts =
            match self.engine.verdicts(&task, configs, &|event| events(event.worded(|it| wording.warning(it)))) {
                // The default may be to blame, and then has a verdict.
                Err(engine::Error::Failed(failure)) if failure.cause.is_mistake() => {
                    Ok(vec![Verdict::Unchecked(engine::Error::Failed(failure)); configs.len()])
                }
                verdicts => verdicts.map_err(|error| Error::worded(&error, &wording)),
            };
        let explain_each = |verdicts: Vec<Verdict>| {
            verdicts.into_iter().zip(configs).map(|(it, config)| explain(it, config, &wording)).collect()
        };
        Done { result: verdicts.map(explain_each), faults: known.after(self.engine.take_evidence(), None) }
    }

    /// Verifies and times a configuration in each of some cases. Each gets its nanoseconds, or else a verdict.
    pub fn time(
        &mut self,
        instance: &Instance,
        benchmarks: &[(Case, Benchmark)],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Result<f64, Verdict>>, Error> {
        let problem = FunctionProblem::new(instance, &self.device);
        let workload = |(case, benchmark): &(Case, Benchmark)| (Workload::new(case.clone()), benchmark.clone());
        let (workloads, benchmarks): (_, Vec<_>) = benchmarks.iter().map(workload).unzip();
        let task = engine::Task { workloads, ..engine::Task::single(&problem, SearchOptions::default()) };
        let wording = Wording { instance, first_workload: task.workloads.first().map(|workload| &workload.case) };
        let times = self.engine.times(&task, &benchmarks, &|event| events(event.worded(|it| wording.warning(it))));
        times.map_err(|error| self.word_error(&error, &wording))
    }

    /// Compares the right output of a case with the text of an `earlier` one's summary.
    pub fn output_change(&mut self, instance: &Instance, case: &Case, earlier: &str) -> Result<OutputChange, Error> {
        let (problem, workloads) = (FunctionProblem::new(instance, &self.device), vec![Workload::new(case.clone())]);
        let task = engine::Task { workloads, ..engine::Task::single(&problem, SearchOptions::default()) };
        let wording = Wording { instance, first_workload: Some(case) };
        self.engine.output_change(&task, earlier).map_err(|error| Error::worded(&error, &wording))
    }

    fn word_error(&self, error: &engine::Error, wording: &Wording) -> Error {
        // A launch that cannot work is the cause of all else, and has a place of its own.
        if let engine::Error::Failed(failure) = error
            && failure.cause.is_mistake()
            && failure.cause.is_compile_fault()
            && let Err(mistake) = self.check_launches(wording.instance)
        {
            return Error::Mistake(mistake);
        }
        Error::worded(error, wording)
    }
}

/// Whether an instance's requirements and `define`s let `device` launch a configuration in a call.
pub fn allows(instance: &Instance, device: &Device, config: &Config, args: &[Value]) -> bool {
    let (function, types) = (instance.function(), &instance.types);
    function.constants(config, types).is_ok_and(|constants| {
        let env = Env { constants: &constants, args, instance: types, device: properties(device), ..Env::default() };
        function.broken_requirement(&env).is_none() && function.variant(config, types, args).is_ok()
    })
}

/// The last resorts that `device` may fall to after the `rows` of its table, unless its tuning has verified its own.
pub fn unverified_last_resorts(table: &Table, device: &Device, rows: &[Config]) -> Vec<Config> {
    let (instance, order) = (table.instance, table.order(&record(device)));
    if order.bans().last_resorts.is_some() {
        return Vec::new();
    }
    let problem = FunctionProblem::new(instance, device);
    let workloads = Vec::from_iter((0..instance.function().workloads.len()).map(|at| problem.workload_case(at)));
    let can_launch = |config: &Config, call: &Case| {
        let position = table.configs.iter().position(|known| known == config).unwrap_or(usize::MAX);
        order.bans().of(position).is_none() && problem.allowed_call(config, call).is_ok()
    };
    problem
        .last_resorts(&Vec::from_iter(&workloads), rows, &can_launch)
        .into_iter()
        .map(|resort| resort.config)
        .collect()
}

fn explain(verdict: Verdict, config: &Config, wording: &Wording) -> Explained {
    let reason = match &verdict {
        Verdict::Right | Verdict::IsReference => String::new(),
        Verdict::Wrong(seen) => wording.fault(seen),
        Verdict::Refused(rejection) => format!("it {rejection}"),
        Verdict::Unchecked(engine::Error::Stopped) => "it was interrupted".into(),
        Verdict::Unchecked(error) => Error::worded(error, wording).to_string(),
    };
    match verdict {
        Verdict::Unchecked(engine::Error::Failed(it))
            if is_fault_of_default(&it.cause) && *config == wording.instance.default_config() =>
        {
            let rejection = Rejection::new(Fault::Wrong, &reason);
            Explained { verdict: Verdict::Wrong(SeenFault { rejection, call: None }), reason }
        }
        verdict => Explained { verdict, reason },
    }
}

fn is_fault_of_default(cause: &Cause) -> bool {
    if let Cause::DefaultOutvoted(_) = cause {
        return true;
    }
    let (Cause::ReferenceRejected { reference, .. }
    | Cause::ReferenceFailsProbe { reference, .. }
    | Cause::ReferenceUnstable { reference, .. }) = cause
    else {
        return false;
    };
    *reference == ReferenceKind::Default && cause.is_mistake()
}
