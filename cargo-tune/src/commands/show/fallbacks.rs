//! What a device that was not tuned gets, and what that costs on the devices that were.

use tune_core::Scope;
use tune_project::cache::entry::RelativeTimes;
use tune_project::cache::record::{Device, Results};
use tune_project::choice::rank::{Group, RankedRegion, groups};
use tune_project::package::Tunable;

pub(super) const HEADER: [&str; 7] = ["function", "workload", "fallback", "timed on", "mean", "worst", "params"];

/// A row for each fallback and workload that several devices bear on. With one, the table of winners says it all.
pub(super) fn rows(tunable: &Tunable, cache: &[Results]) -> Vec<Vec<String>> {
    let (parsed, mut rows) = (&tunable.function, Vec::new());
    for one in tunable.instances() {
        let instance = &one.instance;
        let default = instance.default_config();
        let mut groups = groups(one, cache);
        groups.retain(|group| group.tuned_on.len() > 1);
        for workload in 0..one.fingerprints.len() {
            for Group { scope, tuned_on, cases, bans, .. } in &groups {
                for case in cases.iter().filter(|case| case.workload == workload && !case.rows.is_empty()) {
                    let entries = entries_of(case, &one.fingerprints[workload], tuned_on, cache);
                    let text = match case.entry.is_range() {
                        true => case.entry.on_axes(&case.region.bounds),
                        false => parsed.workload_text(&instance.function().workloads[workload]),
                    };
                    let mut add = |fallback: String, config: &str| {
                        let head = [instance.label(), text.clone(), format!("{}: {fallback}", instance.backend)];
                        rows.push([&head[..], &cost(&entries, config), &[config.to_owned()]].concat());
                    };
                    match scope {
                        Scope::Architecture { architecture, .. } => {
                            add(format!("other {architecture}"), &parsed.config_text(&case.rows[0].config))
                        }
                        Scope::Kind(kind) => {
                            add(format!("any {kind}"), &parsed.config_text(&case.rows[0].config));
                            if !bans.listed.contains_key(&default) {
                                add(format!("{kind} default"), &parsed.config_text(&default));
                            }
                        }
                        Scope::Device(_) => {}
                    }
                }
            }
        }
    }
    rows
}

/// What each of the `devices` knows of a case.
fn entries_of<'a>(
    case: &RankedRegion,
    fingerprint: &str,
    devices: &[&Device],
    cache: &'a [Results],
) -> Vec<(&'a Device, RelativeTimes<'a>)> {
    let of_device =
        |results: &'a Results| Some((&results.device, results.entry(fingerprint)?.within(&case.region.bounds)));
    cache.iter().filter(|results| devices.contains(&&results.device)).filter_map(of_device).collect()
}

/// On how many devices a configuration was timed, and how many times their best it took: in the geometric mean, and
/// at worst.
fn cost(entries: &[(&Device, RelativeTimes)], config: &str) -> [String; 3] {
    let known: Vec<(f64, &Device)> =
        entries.iter().filter_map(|(device, entry)| Some((entry.slowdown(config)?.max(1.0), *device))).collect();
    let timed = format!("{} of {}", known.len(), entries.len());
    let Some((worst, device)) = known.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return [timed, "-".into(), "-".into()];
    };
    let mean = (known.iter().map(|(cost, _)| cost.ln()).sum::<f64>() / known.len() as f64).exp();
    [timed, format!("{mean:.2}x"), format!("{worst:.2}x on {}", device.id())]
}
