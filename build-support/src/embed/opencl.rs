//! This machine's driver's binary of each winner. `TUNE_HOME` keeps them for other builds.

use super::shelf::{Shelf, read_sealed, seal};
use super::{Binary, Order};
use crate::rank::{Group, Scope};
use crate::{Error, cargo};
use std::collections::BTreeMap;
use tune_engine::binary::Maker;
use tune_engine::journal::{Home, SIZE_LIMIT};
use tune_engine::{WorkerCommand, device};
use tune_spec::cache::Device;
use tune_spec::config::Config;
use tune_spec::problem::Problem;
use tune_spec::types::Backend;

/// Each holds a workload's buffers.
const MOST_WORKERS: usize = 4;

pub fn binaries<'a>(targets: &[(&'a Problem, Vec<Group>)], shelf: &Shelf) -> Result<Vec<Binary<'a>>, Error> {
    let is_reference = |problem: &Problem| {
        targets.iter().any(|(other, _)| other.function().reference.as_ref() == Some(&problem.function().ident))
    };
    // A function without workloads has no winner but its default. A program seldom launches a reference.
    let is_plain = |problem: &Problem| problem.function().workloads.is_empty() && !is_reference(problem);
    if targets.iter().all(|(problem, groups)| groups.is_empty() && !is_plain(problem)) {
        return Ok(Vec::new());
    }
    let devices = device::chosen(cargo::text("TUNE_DEVICE").as_deref()).unwrap_or_default();
    let Some(device) = devices.iter().find(|device| device::backend(device) == Backend::OpenCl) else {
        return Ok(Vec::new());
    };
    let (record, mut orders) = (device::record(device), Vec::new());
    for (problem, groups) in targets.iter().filter(|(problem, _)| device.info().has_f64 || !problem.uses_f64()) {
        let (mut winners, keys) = (winners(problem, groups, &record), problem.measurement_keys());
        winners.extend(is_plain(problem).then(|| (crate::table::default_config(problem), Vec::new())));
        orders.extend(winners.into_iter().map(|(config, workloads)| Order {
            problem,
            config,
            fit: format!("Device {{ name: {:?}, driver: {:?} }}", device.name(), device.driver()),
            purpose: device.to_string(),
            version: workloads.iter().map(|workload| keys[*workload].as_str()).collect(),
            how: workloads,
        }));
    }
    let (home, timeout) = (&Home::locate(cargo::variable("TUNE_HOME").as_deref()), crate::budget::timeout()?);
    let command =
        WorkerCommand::this_program().map_err(|cause| Error(format!("cannot find the build script: {cause}")))?;
    super::fill(orders, shelf, MOST_WORKERS, || {
        let mut maker = Maker::new(device, &command, timeout);
        move |order: &Order<Vec<usize>>| {
            let kept = home.binary(&order.key());
            if let Some(sealed) = read_sealed(&kept) {
                return Ok(sealed);
            }
            let sealed = seal(maker.binary(order.problem, &order.config, &order.how)?);
            // This only saves later builds time, and a file that another one has half written fails its checksum.
            let _ = (cargo::write(&kept, &sealed), home.trim(SIZE_LIMIT));
            Ok(sealed)
        }
    })
}

/// The configurations that launches on `device` try first, each with the workloads that it is first for.
fn winners(problem: &Problem, groups: &[Group], device: &Device) -> BTreeMap<Config, Vec<usize>> {
    let applies = |group: &&Group| match group.scope {
        Scope::Device(tuned) => tuned.is(device),
        Scope::Architecture { kind, vendor, architecture } => {
            (kind, vendor, architecture) == (device.kind, &device.vendor, &device.architecture)
        }
        Scope::Kind(kind) => kind == device.kind,
    };
    let mut winners = BTreeMap::<_, Vec<_>>::new();
    for (workload, rows) in groups.iter().filter(applies).take(1).flat_map(|group| &group.cases) {
        if let Some(config) = rows.first().and_then(|(config, _)| problem.function().config_from_text(config)) {
            winners.entry(config).or_default().push(*workload);
        }
    }
    winners
}
