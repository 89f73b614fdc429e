//! What a device that was not tuned gets, and what that costs on the devices that were.

use crate::project::Function;
use tune_build::__private::{Group, Scope, groups};
use tune_spec::cache::{Device, Entry, Results};
use tune_spec::fallback::slowdown;

pub(super) const HEADER: [&str; 7] = ["function", "workload", "fallback", "timed on", "mean", "worst", "params"];

/// A row for each fallback and workload that several devices bear on. With one, the table of winners says it all.
pub(super) fn rows(function: Function, cache: &[Results]) -> Vec<Vec<String>> {
    let (parsed, mut rows) = (&function.tunable.function, Vec::new());
    for (problem, fingerprints) in function.tunable.problems() {
        let default = parsed.default_config(&problem.instance).ok().map(|config| parsed.config_text(&config));
        let mut groups = groups(problem, fingerprints, cache);
        groups.retain(|group| group.tuned_on.len() > 1);
        for (workload, fingerprint) in fingerprints.iter().enumerate() {
            for Group { scope, tuned_on, cases, .. } in &groups {
                let Some((_, ranked)) = cases.iter().find(|(case, _)| *case == workload) else { continue };
                let members = cache.iter().filter(|results| tuned_on.contains(&&results.device));
                let entries = members.flat_map(|results| results.entries.iter().map(|entry| (&results.device, entry)));
                let entries: Vec<_> = entries.filter(|(_, entry)| entry.fingerprint == *fingerprint).collect();
                let mut add = |fallback: String, config: &str| {
                    let head = [problem.label(), parsed.workload_text(&parsed.workloads[workload]), fallback];
                    rows.push([&head[..], &cost(&entries, config), &[config.to_owned()]].concat());
                };
                match scope {
                    Scope::Architecture { architecture, .. } => {
                        add(format!("{}: other {architecture}", problem.backend), ranked[0].0);
                    }
                    Scope::Kind(kind) => {
                        let kind = format!("{kind:?}").to_lowercase();
                        add(format!("{}: any {kind}", problem.backend), ranked[0].0);
                        default.iter().for_each(|config| add(format!("{}: {kind} default", problem.backend), config));
                    }
                    Scope::Device(_) => {}
                }
            }
        }
    }
    rows
}

/// On how many devices a configuration was timed, and how many times their best it took: in the geometric mean, and
/// at worst.
fn cost(entries: &[(&Device, &Entry)], config: &str) -> [String; 3] {
    let known: Vec<(f64, &Device)> =
        entries.iter().filter_map(|(device, entry)| Some((slowdown(entry, config)?, *device))).collect();
    let timed = format!("{} of {}", known.len(), entries.len());
    let Some((worst, device)) = known.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return [timed, "-".into(), "-".into()];
    };
    let mean = (known.iter().map(|(cost, _)| cost.ln()).sum::<f64>() / known.len() as f64).exp();
    [timed, format!("{mean:.2}x"), format!("{worst:.2}x on {}", device.id())]
}
