//! This machine's driver's binary of each winner. `TUNE_HOME` keeps them for other builds.

use super::compile::{BadLaunch, Compilation, Embedded, Target, compile_all};
use super::folder::{BinaryFolder, Failure, read_sealed, seal};
use super::signatures::KeptSignatures;
use crate::cargo::{self, ENVIRONMENT};
use crate::error::Error;
use std::collections::{BTreeMap, BTreeSet};
use tune_core::Backend;
use tune_core::tuning::Config;
use tune_engine::device::{self, DeviceExt};
use tune_engine::journal::SIZE_LIMIT;
use tune_engine::problem::Case;
use tune_engine::tuner::{BinaryError, BinaryMaker, PlannedLaunch};
use tune_project::cache::record::Device;
use tune_project::instance::Instance;
use tune_project::launches;
use tune_project::problem::FunctionProblem;
use tune_project::tuning::task::{Settings, record};

/// The most workers that compile side by side. They are few, since each holds a workload's buffers.
const MOST_WORKERS: usize = 4;

/// A variant of a configuration.
type Program = (Config, Vec<i64>);

/// The calls that one is first for: one for each workload or region.
type Calls = Vec<Case>;

pub fn binaries<'a>(
    backend: Backend,
    targets: &[Target<'a, '_>],
    folder: &BinaryFolder,
) -> Result<Embedded<'a>, Error> {
    let is_reference = |instance: &Instance| {
        let name = &instance.function().ident;
        targets.iter().any(|other| other.instance.function().reference.as_ref() == Some(name))
    };
    // A function without workloads has no winner but its default. A program seldom launches a reference.
    let uses_default = |instance: &Instance| instance.function().workloads.is_empty() && !is_reference(instance);
    if targets.iter().all(|target| target.groups.is_empty() && !uses_default(target.instance)) {
        return Ok(Embedded::default());
    }
    let devices = device::chosen(ENVIRONMENT.device().as_deref()).unwrap_or_default();
    let Some(device) = devices.iter().find(|device| device.backend() == backend) else {
        return Ok(Embedded::default());
    };
    let mut compilations = Vec::new();
    let can_run = |instance: &Instance| {
        (device.info().has_f64 || !instance.uses_f64())
            && (device.info().has_f16 || !instance.computes_f16())
            && (device.adapter().has_images() || !instance.function().uses_images())
    };
    for target in targets.iter().filter(|target| can_run(target.instance)) {
        let instance = target.instance;
        let mut winners = winners(target, &record(device));
        if uses_default(instance) && !instance.function().has_variants() {
            winners.insert((instance.default_config(), Vec::new()), Calls::new());
        }
        let keys = instance.measurement_keys();
        for program @ (config, variant) in winners.keys() {
            let launches = launches_of_source(instance, program, &winners);
            let version = |PlannedLaunch { config, case }: &PlannedLaunch| {
                let key = case.workload.map_or("", |workload| &keys[workload]);
                format!("{}{key}{:?}", instance.function().config_text(config), case.arguments)
            };
            compilations.push(Compilation {
                instance,
                config: config.clone(),
                variant: variant.clone(),
                fit: format!("Device {{ name: {:?}, driver: {:?} }}", device.name(), device.driver()),
                purpose: device.to_string(),
                version: launches.iter().map(version).collect(),
                method: launches,
            });
        }
    }
    let Settings { home, worker, timeout, .. } = &crate::workers::settings()?;
    let kept_signatures = &KeptSignatures { device, home, folder };
    let compiled: Vec<_> = compilations.iter().map(|one| (one.instance, one.config.clone())).collect();
    let binaries = compile_all(compilations, folder, MOST_WORKERS, || {
        let mut maker = BinaryMaker::new(device, worker, *timeout);
        move |compilation: &Compilation<Vec<PlannedLaunch>>| {
            let kept = home.binary(&compilation.key());
            if let Some(sealed) = read_sealed(&kept) {
                return Ok::<_, Failure>(sealed);
            }
            let problem = FunctionProblem::new(compilation.instance, device);
            let sealed =
                seal(maker.binary(&problem, &compilation.config, &compilation.variant, &compilation.method)?);
            if let Ok(signatures) = maker.last_signatures() {
                kept_signatures.keep(compilation.instance, &compilation.config, &compilation.variant, &signatures);
            }
            // This only saves later builds time, and a file that another one has half written fails its checksum.
            let _ = cargo::write(&kept, &sealed);
            let _ = home.trim(SIZE_LIMIT);
            Ok(sealed)
        }
    })?;
    let mut maker = BinaryMaker::new(device, worker, *timeout);
    let mut bad_launches = Vec::new();
    for of_instance in compiled.chunk_by(|(a, _), (b, _)| std::ptr::eq(*a, *b)) {
        let (instance, configs) = (of_instance[0].0, of_instance.iter().map(|(_, config)| config));
        let checked = kept_signatures.check_launches(instance, configs, &mut maker);
        let checked = checked.and_then(|()| launches::check_types_on(instance, device, home, &mut maker));
        bad_launches.extend(checked.err().map(|mistake| BadLaunch { instance, mistake }));
    }
    Ok(Embedded { binaries, bad_launches })
}

impl From<BinaryError> for Failure {
    fn from(error: BinaryError) -> Self {
        Self { log: error.to_string(), is_lasting: error.is_lasting() }
    }
}

/// What the binary of `program` is to have code for: the launches of every winner that has the same source.
fn launches_of_source(
    instance: &Instance,
    program: &Program,
    winners: &BTreeMap<Program, Calls>,
) -> Vec<PlannedLaunch> {
    let header = |(config, variant): &Program| instance.header(&instance.subject, config, variant);
    let own_header = header(program);
    let alike = winners.iter().filter(|(other, _)| header(other) == own_header);
    alike
        .flat_map(|((config, _), all)| {
            all.iter().map(|case| PlannedLaunch { config: config.clone(), case: case.clone() })
        })
        .collect()
}

/// What the workloads' launches on `device` try first.
fn winners(target: &Target, device: &Device) -> BTreeMap<Program, Calls> {
    let (kind, identity) = (device.kind, device.identity());
    let nearest = target.groups.iter().find(|group| group.scope.covers(kind, identity));
    let (function, mut winners) = (target.instance.function(), BTreeMap::<Program, Calls>::new());
    for case in nearest.iter().flat_map(|group| &group.cases) {
        let mut seen = BTreeSet::new();
        for (config, arguments) in case.first_choices(target.instance) {
            let Ok(variant) = function.variant(&config, &target.instance.types, &arguments) else { continue };
            if seen.insert((config.clone(), variant.clone())) {
                winners.entry((config, variant)).or_default().push(Case::of_workload(case.workload, arguments));
            }
        }
    }
    winners
}
