//! Random results, as tuning could have left them.

use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use tune_core::DeviceKind;
use tune_core::tuning::{Config, Fault, Value};
use tune_project::cache::entry::{CHECKS, CHECKS_OF_LAST_RESORTS, Entry, Origin, Region};
use tune_project::cache::faults::{Circumstances, Culprit, Sighting};
use tune_project::cache::record::{Device, Results};
use tune_project::cache::sizes;
use tune_project::instance::Instance;
use tune_project::package::{Fingerprinted, Tunable};
use tune_spec::eval::{Env, Properties};
use tune_spec::types::instance_name;

/// A device, with what a cache does not say of it.
pub(super) struct Machine {
    pub(super) device: Device,
    pub(super) properties: Properties,
}

impl Machine {
    /// Whether a launch would take a configuration that it is offered.
    pub(super) fn allows(&self, instance: &Instance, config: &Config, args: &[Value]) -> bool {
        let (function, types) = (instance.function(), &instance.types);
        let constants = &function.constants(config, types).unwrap();
        let env = Env { constants, args, instance: types, device: self.properties, ..Env::default() };
        function.broken_requirement(&env).is_none() && function.variant(config, types, args).is_ok()
    }
}

/// The `real` one, then one of its architecture, one of its type, and two of another type that share a name.
pub(super) fn machines(real: Machine) -> Vec<Machine> {
    let other = |name: &str, kind: DeviceKind, architecture: &str, compute_units: u32| {
        let (name, label, architecture) = (name.into(), name.to_uppercase(), architecture.into());
        let (max_group_size, local_memory) = (i64::from(compute_units) * 300, i64::from(compute_units) << 14);
        let (units, is_gpu) = (compute_units.into(), kind.is_gpu());
        Machine {
            device: Device { name, label, kind, architecture, compute_units, ..real.device.clone() },
            properties: Properties { max_group_size, local_memory, compute_units: units, vector_bytes: units, is_gpu },
        }
    };
    let other_kind = if real.device.kind.is_gpu() { DeviceKind::Cpu } else { DeviceKind::Gpu };
    let others = [
        other("sibling", real.device.kind, &real.device.architecture, 8),
        other("cousin", real.device.kind, "other", 32),
        other("twin", other_kind, "third", 12),
        other("twin", other_kind, "third", 20),
    ];
    [real].into_iter().chain(others).collect()
}

/// Each machine has an entry for some workloads, and at least one. Among its faults is the `limit` with this text.
pub(super) fn results(tunable: &Tunable, machine: &Machine, limit: &str, rng: &mut Rng) -> Results {
    let mut results = Results::new(tunable.name(), machine.device.clone());
    for one in tunable.instances() {
        let certain = rng.usize(..one.fingerprints.len());
        for workload in 0..one.fingerprints.len() {
            if (workload == certain && results.entries.is_empty()) || rng.u8(..3) > 0 {
                results.entries.push(entry(one, workload, machine, rng));
            }
        }
        // These draws leave the others as they are, which offer every condition of the functions in some row.
        let aside = &mut rng.clone();
        let mut seen = sighting(one, machine, aside);
        seen.call = sizes::call_text(&tunable.function, &one.instance.arguments(0));
        seen.culprit = Culprit::Calls(limit.into());
        seen.circumstances.checks += aside.u32(..3);
        results.faults.add(seen);
        for _ in 0..rng.u8(..3) {
            let seen = sighting(one, machine, rng);
            results.faults.add(seen.clone());
            if rng.u8(..5) == 0 {
                results.faults.clear(&seen, &seen.circumstances);
            }
        }
    }
    results
}

/// Between them, these have every kind of test and every relation. The first test of each keeps every workload out.
pub(super) const LIMITS: [&str; 14] = [
    "seed > 500 && flag == true",
    "i < -12 && flag != true",
    "a >= 2.5 && n <= 8",
    "i < -12 && a != 0.5",
    "a < -0.0 && m < n",
    "a > 2.5 && seed >= i",
    "seed > 500 && n % P != 0",
    "a >= 2.5 && i % (2 * P) != 0",
    "i < -12 && m % 4 != 0",
    "a <= -0.001 && i % 3 == 1",
    "seed > 500 && !i.is_power_of_two()",
    "i < -12 && seed == 1",
    "seed > 500 && seed % 3 == 1",
    "seed > 500 && !seed.is_power_of_two()",
];

fn any_config(one: &Fingerprinted, rng: &mut Rng) -> Config {
    Config(vec![rng.usize(..one.instance.function().params[0].values.len()) as u32])
}

fn entry(one: &Fingerprinted, workload: usize, machine: &Machine, rng: &mut Rng) -> Entry {
    let (instance, function) = (&one.instance, one.instance.function());
    let given = &function.workloads[workload];
    let axes = given.range.as_ref().map_or(&[][..], |range| &range.axes);
    let mut grid: Vec<Vec<RangeInclusive<i64>>> = vec![Vec::new()];
    for axis in axes {
        let (least, most) = axis.bounds.clone().into_inner();
        let border = rng.i64(least..most);
        let halves = |bounds: &Vec<_>| [least..=border, border + 1..=most].map(|half| [&bounds[..], &[half]].concat());
        grid = grid.iter().flat_map(halves).collect();
    }
    let sizes = Vec::from_iter(grid.iter().map(|bounds| Vec::from_iter(bounds.iter().map(|it| *it.end()))));
    let call = |sizes: &Vec<i64>| {
        function.arguments(&function.workload_at(given, sizes).unwrap_or(given.clone()), &instance.types)
    };
    let calls = Vec::from_iter(sizes.iter().map(call));
    let (mut times, mut regions) = (BTreeMap::new(), Vec::new());
    for (bounds, own_call) in grid.into_iter().zip(&calls) {
        let mut params = Vec::new();
        while params.len() < if axes.is_empty() { 3 } else { 1 } {
            let config = any_config(one, rng);
            if machine.allows(instance, &config, own_call) {
                let time =
                    |call: &Vec<Value>| if machine.allows(instance, &config, call) { rng.u64(100..900) } else { 0 };
                times.insert(function.config_text(&config), Vec::from_iter(calls.iter().map(time)));
                params.push(function.config_text(&config));
            }
        }
        regions.push(Region { bounds, params: params[..1].into() });
    }
    let checks = CHECKS_OF_LAST_RESORTS - u32::from(function.name == "product");
    let aside = &mut rng.clone();
    let last_resorts = Vec::from_iter((0..aside.u8(..3)).map(|_| function.config_text(&any_config(one, aside))));
    Entry {
        types: instance_name(&instance.types),
        workload: function.workload_text(given),
        fingerprint: one.fingerprints[workload].clone(),
        axes: axes.iter().map(|axis| function.args[axis.arg].name.clone()).collect(),
        sizes,
        regions,
        finalists: times.keys().map(|config| (config.clone(), Vec::new())).collect(),
        times: times.into_iter().collect(),
        origin: Origin { driver: machine.device.driver.clone(), checks, ..Origin::default() },
        last_resorts,
        ..Entry::plain(&[("", 1)], &[])
    }
}

fn sighting(one: &Fingerprinted, machine: &Machine, rng: &mut Rng) -> Sighting {
    let (function, mut call) = (one.instance.function(), one.instance.arguments(0));
    let culprit = match rng.u8(..20) {
        0 => Culprit::Unlisted { tried: 9 },
        1..4 => Culprit::Size,
        4..6 => Culprit::Config(function.config_text(&one.instance.default_config())),
        _ => Culprit::Config(function.config_text(&any_config(one, rng))),
    };
    (call[0], call[1]) = (Value::Int(rng.i64(1..100)), Value::Int(rng.i64(5000..100_000)));
    let circumstances = Circumstances {
        types: instance_name(&one.instance.types),
        kernel: one.kernel.clone(),
        criteria: one.criteria.clone(),
        driver: machine.device.driver.clone(),
        checks: CHECKS,
    };
    let fault = if rng.bool() { Fault::Wrong } else { Fault::Timeout };
    let has_call = !matches!(culprit, Culprit::Unlisted { .. });
    let call = if has_call { sizes::call_text(function, &call) } else { String::new() };
    Sighting { circumstances, culprit, fault, call }
}
