//! Has a device's driver compile the binaries that a function's file lacks.

use super::kept::Kept;
use super::update::{UpdateError, replaceable};
use super::wanted::{Program, Wanted, wanted};
use crate::cache::binary_file::{BinaryFile, Key, Packed};
use crate::cache::record::{self, Results};
use crate::choice::{Launch, Table};
use crate::instance::Instance;
use crate::package::Tunable;
use crate::problem::{FunctionProblem, can_run, properties};
use crate::tuning::task::{Settings, record};
use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use tune_core::tuning::{Config, Value};
use tune_engine::device::{Device, DeviceExt};
use tune_engine::problem::Case;
use tune_engine::tuner::{BinaryError, BinaryMaker, PlannedLaunch};
use tune_source::digest;
use tune_spec::eval::Env;

/// What it takes to bring a function's file for a device up to date.
pub struct Plan<'a> {
    device: &'a Device,
    /// The old file, if it is whole.
    pub old: Option<&'a BinaryFile>,
    /// The new file, so far with what still serves of the old.
    pub file: BinaryFile,
    compilations: Vec<Compilation<'a>>,
}

struct Compilation<'a> {
    instance: &'a Instance,
    key: Key,
    wanted: Wanted,
    launches: Vec<PlannedLaunch>,
}

/// A binary that the driver did not give.
pub struct Failure {
    /// The instance and the configuration.
    pub what: String,
    /// Whether it is [only borrowed](Wanted::is_borrowed).
    pub is_borrowed: bool,
    /// A lasting one is noted in the file, so that it is not tried in every run.
    pub cause: BinaryError,
}

impl<'a> Plan<'a> {
    /// For a function whose cache is `cache`. It compiles nothing. What the driver once refused is planned again if it `retries`.
    pub fn new(
        kept: &'a Kept,
        tunable: &'a Tunable,
        cache: &'a [Results],
        device: &'a Device,
        retries: bool,
    ) -> Result<Self, UpdateError> {
        let (record, system) = (record(device), format!("{ARCH}-{OS}"));
        let old = replaceable(kept, tunable, &record)?;
        let of_this_driver = old.filter(|old| old.device == record && old.system == system);
        let (mut binaries, mut compilations) = (BTreeMap::new(), Vec::new());
        for one in tunable.instances_on(&record) {
            let (table, instance) = (Table::new(one, cache), &one.instance);
            let calls = calls(&table, device, &record);
            for (key, wanted) in wanted(&table, &record) {
                let launches = calls.launches(&wanted);
                let serves = |old: &&Packed| match old.unpacked_bytes() {
                    0 => !retries,
                    _ => old.launches == digest_of(instance, &launches),
                };
                match of_this_driver.and_then(|old| old.binaries.get(&key)).filter(serves) {
                    Some(packed) => _ = binaries.insert(key, packed.clone()),
                    None if !can_run(instance, device) => _ = binaries.insert(key, Packed::new(&[], String::new())),
                    None => compilations.push(Compilation { instance, key, wanted, launches }),
                }
            }
        }
        let file = BinaryFile { function: tunable.name().into(), device: record, system, binaries };
        Ok(Self { device, old, file, compilations })
    }

    /// How many binaries are yet to be compiled.
    pub fn lacking(&self) -> usize {
        self.compilations.len()
    }

    /// Adds them to the [file](Self::file), until the user asks to stop.
    pub fn compile(&mut self, settings: &Settings) -> Vec<Failure> {
        let is_stopped = || settings.stop.load(Ordering::Relaxed);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = settings.jobs.unwrap_or(cores).min(BinaryMaker::MOST_AT_ONCE);
        let (device, pending) = (self.device, Mutex::new(std::mem::take(&mut self.compilations).into_iter()));
        let work = || {
            let mut maker = BinaryMaker::new(device, &settings.worker, settings.timeout).giving_up(&is_stopped);
            let next = || pending.lock().unwrap_or_else(PoisonError::into_inner).next().filter(|_| !is_stopped());
            Vec::from_iter(std::iter::from_fn(next).map(|one| (one.run(&mut maker, device), one)))
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..workers).map(|_| scope.spawn(work)));
            threads
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut failures = Vec::new();
        for (outcome, Compilation { instance, key, wanted, .. }) in outcomes {
            match outcome {
                Ok(packed) => _ = self.file.binaries.insert(key, packed),
                Err(_) if is_stopped() => {}
                Err(cause) => {
                    self.file.binaries.extend(cause.is_lasting().then(|| (key, Packed::new(&[], String::new()))));
                    let config = instance.function().config_text(&wanted.programs[0].0);
                    let what = format!("`{}` [{config}]", instance.label());
                    failures.push(Failure { what, is_borrowed: wanted.is_borrowed, cause });
                }
            }
        }
        failures.sort_by(|a, b| a.what.cmp(&b.what));
        failures
    }
}

impl Compilation<'_> {
    /// The launches only save a program time, so a binary is taken without them if they fail, as for want of memory.
    fn run(&self, maker: &mut BinaryMaker, device: &Device) -> Result<Packed, BinaryError> {
        let (problem, (config, variant)) = (FunctionProblem::new(self.instance, device), &self.wanted.programs[0]);
        let mut take = |launches| maker.binary(&problem, config, variant, launches);
        let code =
            take(&self.launches).or_else(|cause| if self.launches.is_empty() { Err(cause) } else { take(&[]) })?;
        Ok(Packed::new(&code, digest_of(self.instance, &self.launches)))
    }
}

/// The calls that a driver which generates code at a launch is given, for each program.
#[derive(Default)]
struct Calls(BTreeMap<Program, Vec<Case>>);

impl Calls {
    /// A borrowed row was never verified on the device, so it is not run there.
    fn launches(&self, wanted: &Wanted) -> Vec<PlannedLaunch> {
        let programs = wanted.programs.iter().filter(|_| !wanted.is_borrowed);
        let cases = programs.flat_map(|program| self.0.get(program).into_iter().flatten().map(move |it| (program, it)));
        cases.map(|((config, _), case)| PlannedLaunch { config: config.clone(), case: case.clone() }).collect()
    }
}

/// A winner gets the first and the last call that it wins in each workload. Any other program gets one that it allows.
fn calls(table: &Table, device: &Device, record: &record::Device) -> Calls {
    if !device.info().compiles_at_launch {
        return Calls::default();
    }
    let (function, types) = (table.instance.function(), &table.instance.types);
    let allows = |config: &Config, args: &[Value]| {
        let constants = &function.partial_constants(&config.0, types).0;
        let env = Env { constants, args, instance: types, device: properties(device), ..Env::default() };
        function.broken_requirement(&env).is_none()
    };
    let with_program = |Launch { config, workload, arguments, .. }: Launch| {
        let variant = function.variant(&config, types, &arguments).ok().filter(|_| allows(&config, &arguments))?;
        Some(((config, variant), Case::of_workload(workload, arguments)))
    };
    let mut calls = BTreeMap::<Program, Vec<Case>>::new();
    for (program, case) in table.first_choices(record, allows).into_iter().filter_map(with_program) {
        let cases = calls.entry(program).or_default();
        if matches!(&cases[..], [.., first, _] if first.workload == case.workload) {
            cases.pop();
        }
        cases.push(case);
    }
    for (program, case) in table.all_choices(record).into_iter().filter_map(with_program) {
        calls.entry(program).or_insert_with(|| vec![case]);
    }
    Calls(calls)
}

fn digest_of(instance: &Instance, launches: &[PlannedLaunch]) -> String {
    let function = instance.function();
    let text = |PlannedLaunch { config, case }: &PlannedLaunch| {
        format!("{} {}\n", function.config_text(config), function.show_arguments(&case.arguments))
    };
    if launches.is_empty() { String::new() } else { digest(String::from_iter(launches.iter().map(text)).as_bytes()) }
}
