//! `--simulate`: stands in for a device that only the cache knows.

use super::rows::{Function, Origin, Row, Status};
use super::sanitize::Target;
use crate::commands::check::called;
use anyhow::{Result, ensure};
use tune_core::{Backend, DeviceKind};
use tune_engine::Device;
use tune_project::cache::record;
use tune_project::instance::Instance;
use tune_project::problem::FunctionProblem;
use tune_runtime::driver::{Adapter, DeviceExt, Info, Stream};

/// The limits that devices have, the usual first. A cache does not record them, so a row gets the first that allow it.
const GROUP_SIZES: [usize; 3] = [1024, 256, 8192];
const LOCAL_KIB: [usize; 7] = [48, 64, 227, 32, 512, 2048, 32 << 10];
const VECTOR_BYTES: [u32; 5] = [4, 32, 64, 16, 8];

/// The devices that the selectors name.
pub(super) fn devices(selectors: &[String], functions: &[Function]) -> Result<Vec<record::Device>> {
    let mut cached: Vec<&record::Device> = Vec::new();
    for results in functions.iter().flat_map(|function| &function.cache) {
        cached.extend((!cached.iter().any(|known| known.is(&results.device))).then_some(&results.device));
    }
    let mut devices = Vec::new();
    for selector in selectors {
        let word = selector.trim().to_lowercase();
        let prefixed = word.split_once(':').and_then(|(head, rest)| Some((Backend::from_name(head)?, rest)));
        let (backend, kind) = prefixed.map_or((None, word.as_str()), |(backend, rest)| (Some(backend), rest));
        let named: Vec<record::Device> = match DeviceKind::from_name(kind) {
            Some(kind) => untuned(kind, backend, &cached),
            None if word == "all" => cached.iter().copied().cloned().collect(),
            None => called(selector, &cached).into_iter().cloned().collect(),
        };
        let ids: Vec<String> = cached.iter().map(|device| device.id()).collect();
        let ids = if ids.is_empty() { "none".into() } else { ids.join(", ") };
        ensure!(
            !named.is_empty(),
            "no device in the cache matches `{selector}`; those there are: {ids}\n\
             help: `gpu` or `cpu` stands for a device that was never tuned"
        );
        devices.extend(named);
    }
    devices.sort();
    devices.dedup();
    Ok(devices)
}

/// A device of this type that is like none in the cache. Without a `backend`, there is one under OpenCL and one under
/// any other that has rows for it.
fn untuned(kind: DeviceKind, backend: Option<Backend>, cached: &[&record::Device]) -> Vec<record::Device> {
    let with_rows = cached.iter().filter(|device| device.kind == kind).map(|device| device.backend);
    let backends: Vec<Backend> =
        backend.map_or_else(|| with_rows.chain([Backend::PORTABLE]).collect(), |only| vec![only]);
    let device = |backend| record::Device {
        backend,
        kind,
        vendor: String::new(),
        architecture: String::new(),
        compute_units: 1,
        name: format!("untuned-{kind}"),
        label: String::new(),
        driver: String::new(),
    };
    backends.into_iter().map(device).collect()
}

/// What Oclgrind runs in the place of a row.
pub(super) fn target<'a>(row: &Row<'a>) -> Result<Target<'a>, Status> {
    let instance = as_simulated(row).ok_or_else(|| {
        let title = row.instance.backend.capabilities().title;
        Status::Skipped(format!("its kernel is {title}'s own, which only `--sanitize` on such a device can check"))
    })?;
    let mut first_refusal = None;
    for device in possible_devices(&row.device) {
        let problem = FunctionProblem::new(instance, &device);
        for case in &row.cases {
            match problem.allowed_call(&row.config, case) {
                Ok(_) => return Ok(Target { instance, device }),
                Err(refusal) => _ = first_refusal.get_or_insert(refusal.detail),
            }
        }
    }
    let refusal = first_refusal.unwrap_or_default();
    Err(match row.origin {
        Origin::Device => Status::Unchecked(format!("no usual limits of a device allow it: {refusal}")),
        _ => Status::NotLaunched(refusal),
    })
}

/// The instance that Oclgrind can run: the row's own, or for a translated kernel, that of its source as written.
fn as_simulated<'a>(row: &Row<'a>) -> Option<&'a Instance> {
    if row.instance.backend == Backend::PORTABLE {
        return Some(row.instance);
    }
    row.tunable.function.kernels_for(row.instance.backend).filter(|kernels| kernels.is_translated())?;
    let mut instances = row.tunable.instances().iter().map(|one| &one.instance);
    instances.find(|other| other.backend == Backend::PORTABLE && other.types == row.instance.types)
}

/// The devices that `cached` may be.
fn possible_devices(cached: &record::Device) -> Vec<Device> {
    let mut devices = Vec::new();
    for max_group_size in GROUP_SIZES {
        for local_kib in LOCAL_KIB {
            for vector_bytes in VECTOR_BYTES {
                let info = Info {
                    backend: Backend::PORTABLE,
                    kind: cached.kind,
                    name: cached.name.clone(),
                    vendor: cached.vendor.clone(),
                    architecture: cached.architecture.clone(),
                    driver: cached.driver.clone(),
                    compute_units: cached.compute_units,
                    vector_bytes,
                    max_group_size,
                    max_group_sides: [max_group_size; 3],
                    max_groups: [usize::MAX; 3],
                    local_memory: local_kib << 10,
                    cache: 0,
                    alignment: 1,
                    has_f64: true,
                    has_f16: true,
                    compiles_at_launch: false,
                };
                devices.push(Device::new(info, Box::new(Absent)));
            }
        }
    }
    devices
}

/// A device that is not here.
struct Absent;

impl Adapter for Absent {
    fn open(&self, _timed: bool) -> tune_runtime::Result<Box<dyn Stream>> {
        unreachable!("a simulated device only gives its properties: workers open Oclgrind's")
    }
}
