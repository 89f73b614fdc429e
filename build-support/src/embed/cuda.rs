//! A CUBIN of every row for the architecture that it was tuned on, and PTX of the rows that other GPUs get.
//! NVRTC makes both without a GPU.

use super::shelf::{Shelf, seal};
use super::{Binary, Order};
use crate::Error;
use crate::rank::{Group, Scope};
use std::collections::{BTreeMap, BTreeSet};
use tune_nvrtc::{Code, Compiler};
use tune_spec::cache::Device;
use tune_spec::config::Config;
use tune_spec::problem::Problem;

/// The oldest drivers that are supported. Code from their NVRTC loads on every later one.
const OLDEST_CUDA: u32 = 12;
/// PTX is for no architecture before Pascal, which brought atomics on `double`.
const OLDEST_PTX: u32 = 60;

/// A compiler, and what to try with it, in order.
type How = (&'static Compiler, Vec<Code>);

pub fn binaries<'a>(targets: &[(&'a Problem, Vec<Group>)], shelf: &Shelf) -> Result<Vec<Binary<'a>>, Error> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let watched =
        tune_sdk::cuda::Nvrtc::find().map_or_else(|missing| missing.rerun_lines(), |found| found.rerun_lines());
    watched.iter().for_each(|line| println!("{line}"));
    // Without NVRTC a program for both back ends is as it should be for OpenCL, so this is no reason to warn.
    let Ok(any) = Compiler::any() else { return Ok(Vec::new()) };
    let orders = targets.iter().flat_map(|(problem, groups)| orders(problem, groups, any)).collect();
    super::fill(orders, shelf, usize::MAX, || compile)
}

fn orders<'a>(problem: &'a Problem, groups: &[Group], any: &'static Compiler) -> Vec<Order<'a, How>> {
    let default = crate::table::default_config(problem);
    // For each architecture, the oldest driver that was seen with it, and its configurations.
    let mut tuned = BTreeMap::<u32, (u32, BTreeSet<Config>)>::new();
    let mut elsewhere = BTreeSet::from([default.clone()]);
    for group in groups {
        let rows = group.cases.iter().flat_map(|(_, rows)| rows);
        let configs = rows.filter_map(|(config, _)| problem.function().config_from_text(config));
        if let Scope::Kind(_) = group.scope {
            elsewhere.extend(configs);
            continue;
        }
        for (architecture, driver) in group.tuned_on.iter().filter_map(|device| generation(device)) {
            let (oldest, own) = tuned.entry(architecture).or_insert((driver, BTreeSet::from([default.clone()])));
            *oldest = driver.min(*oldest);
            own.extend(configs.clone());
        }
    }
    let mut orders = Vec::new();
    let mut order = |configs: BTreeSet<Config>, purpose: String, kind: &str, architecture: u32, how: How| {
        let cuda = how.0.installation().major();
        orders.extend(configs.into_iter().map(|config| Order {
            problem,
            config,
            fit: format!("{kind} {{ architecture: {architecture}, cuda: {cuda} }}"),
            purpose: purpose.clone(),
            version: format!("{} {:?} {:?}", how.0.version(), how.0.includes(), how.1),
            how: how.clone(),
        }));
    };
    for (architecture, (driver, configs)) in tuned.into_iter().rev() {
        let compiler = Compiler::for_device(driver, architecture).unwrap_or(any);
        let code = compiler.code_for(architecture);
        let kind = if let Code::Cubin(_) = code { "Cubin" } else { "Ptx" };
        order(configs, format!("sm_{architecture}"), kind, architecture, (compiler, vec![code]));
    }
    // A kernel may need a later generation's instructions, so each is tried in turn.
    let compiler = Compiler::for_device(OLDEST_CUDA, OLDEST_PTX).unwrap_or(any);
    let mut generations: Vec<u32> =
        compiler.architectures().iter().copied().filter(|known| *known >= OLDEST_PTX).collect();
    generations.dedup_by_key(|architecture| *architecture / 10);
    order(elsewhere, "CUDA".into(), "Ptx", 0, (compiler, generations.into_iter().map(Code::Ptx).collect()));
    orders
}

/// The device's architecture, and its driver's major version.
fn generation(device: &Device) -> Option<(u32, u32)> {
    let driver = device.driver.split('.').next().and_then(|major| major.parse().ok());
    Some((device.architecture.strip_prefix("sm_")?.parse().ok()?, driver.unwrap_or(OLDEST_CUDA)))
}

fn compile(Order { problem, config, how: (compiler, codes), .. }: &Order<How>) -> Result<Vec<u8>, String> {
    let (source, options) = problem.candidate(&problem.subject, config);
    let kernels: Vec<&str> = problem.function().plan.kernels.iter().map(String::as_str).collect();
    let mut log = String::new();
    for code in codes {
        match compiler.compile(&source, &options, &kernels, *code) {
            Ok(output) => return Ok(seal(output.image.to_bytes())),
            Err(latest) => log = latest,
        }
    }
    Err(log)
}
