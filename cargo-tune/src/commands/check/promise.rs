//! `--device`: whether a device that a package promises to be tuned for is.

use crate::project::Function;
use tune_build::__private::Cache;
use tune_engine::device::normal_name;
use tune_spec::cache::{Device, Results};

/// Adds to `faults` what the devices called `name` lack, and gives those devices.
pub(super) fn check<'a>(name: &str, caches: &'a [(Function, Cache)], faults: &mut Vec<String>) -> Vec<&'a Device> {
    let mut known: Vec<&Device> = Vec::new();
    for Results { device, .. } in caches.iter().flat_map(|(_, cache)| &cache.results) {
        known.extend((!known.iter().any(|other| other.is(device))).then_some(device));
    }
    let promised = called(name, &known);
    if promised.is_empty() {
        let ids: Vec<String> = known.iter().map(|device| device.id()).collect();
        let has = if ids.is_empty() { "none".into() } else { ids.join(", ") };
        faults.push(format!("missing: nothing is tuned on `{name}`; the devices in the cache are: {has}"));
        return promised;
    }
    for (function, cache) in caches {
        let (parsed, problems) = (&function.tunable.function, function.tunable.problems());
        if !function.tunable.is_tuned() || parsed.params.is_empty() {
            continue;
        }
        if promised.iter().all(|device| parsed.kernels_for(device.backend).is_none()) {
            faults.push(format!("missing: `{}` has no kernel for {}", function.name(), promised[0].id()));
        }
        for device in &promised {
            let own = || cache.results.iter().filter(|results| results.device.is(device)).flat_map(|own| &own.entries);
            for (problem, fingerprints) in problems.iter().filter(|(problem, _)| problem.backend == device.backend) {
                let workloads = parsed.workloads.iter().zip(fingerprints);
                for (workload, _) in workloads.filter(|(_, fresh)| own().all(|entry| entry.fingerprint != **fresh)) {
                    let workload = parsed.workload_text(workload);
                    faults.push(format!("missing: `{}` for {workload} on {}", problem.label(), device.id()));
                }
            }
        }
    }
    promised
}

/// The devices with this id or name in any spelling, or if there are none, with these words in their names.
fn called<'a>(name: &str, known: &[&'a Device]) -> Vec<&'a Device> {
    let lower = name.trim().to_lowercase();
    let matching = |matches: &dyn Fn(&Device, &str) -> bool| -> Vec<&Device> {
        let is_meant = |device: &&Device| {
            let rest = lower.strip_prefix(&device.backend.to_string()).and_then(|rest| rest.strip_prefix([':', '-']));
            matches(device, &normal_name(rest.unwrap_or(&lower)))
        };
        known.iter().copied().filter(is_meant).collect()
    };
    let exact = matching(&|device, wanted| {
        wanted == device.name || wanted == format!("{}-{}cu", device.name, device.compute_units)
    });
    if exact.is_empty() {
        matching(&|device, words| format!("-{}-", device.name).contains(&format!("-{words}-")))
    } else {
        exact
    }
}

#[test]
fn a_name_matches_in_any_spelling_but_never_within_a_word() {
    use tune_spec::{cache::DeviceKind, types::Backend};
    let device = |(backend, label): (Backend, &str)| {
        let (kind, name, [vendor, architecture, driver]) = (DeviceKind::Gpu, normal_name(label), Default::default());
        Device { backend, kind, vendor, architecture, compute_units: 40, name, label: label.into(), driver }
    };
    let names = ["NVIDIA GeForce RTX 2070 SUPER", "GeForce RTX 2070", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB"];
    let backends = [Backend::Cuda, Backend::Cuda, Backend::Cuda, Backend::OpenCl];
    let known: Vec<Device> = backends.into_iter().zip(names).map(device).collect();
    for (name, expected) in [
        ("GeForce RTX 2070 Super", &[0][..]),
        ("NVIDIA GeForce RTX 2070", &[1]),
        ("cuda-geforce-rtx-2070-40cu", &[1]),
        ("cuda-geforce-rtx-2070-36cu", &[]),
        ("a100", &[2, 3]),
        ("OpenCL:A100", &[3]),
        ("A10", &[]),
        ("", &[]),
    ] {
        let expected: Vec<&Device> = expected.iter().map(|at| &known[*at]).collect();
        assert_eq!(called(name, &Vec::from_iter(&known)), expected, "{name}");
    }
}
