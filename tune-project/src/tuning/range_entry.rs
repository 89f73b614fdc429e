//! The cache entry for a range. Its winner is that of its last region, and its times are means over its sizes.

use super::entry::{Faults, faults};
use super::prior::Prior;
use crate::cache::range::{RangeResults, Region};
use crate::cache::record::{CHECKS, Entry};
use crate::cache::sizes;
use crate::instance::Instance;
use std::collections::{BTreeMap, BTreeSet};
use tune_core::tuning::Config;
use tune_engine::problem::Case;
use tune_engine::tuner::{RangeReport, Report};
use tune_spec::types::instance_name;

/// The most calls that an entry lists as a configuration's largest. It may have been verified in more.
const MOST_CALLS: usize = 4;

/// The entry for the function's `workload`, which is a range.
pub fn range_entry(instance: &Instance, prior: &Prior, report: &Report, tuned: &RangeReport, workload: usize) -> Entry {
    let (function, measurements) = (instance.function(), &report.measurements);
    let mut range = rule(instance, tuned, workload);
    let config = |text: &String| function.config_from_text(text).expect("the text was made from a configuration");
    let kept: BTreeSet<Config> = range.regions.iter().flat_map(|region| &region.params).map(config).collect();
    let winner = &config(&range.regions[range.regions.len() - 1].params[0]);
    let default = function.default_config(&instance.types).ok();
    let mut notable: BTreeSet<Config> = prior.rivals_in(workload).into_iter().chain(default.clone()).collect();
    notable.extend(prior.rejected_in(workload));

    range.curves = curves(instance, tuned, |config| kept.contains(config) || notable.contains(config));
    let (mean, everywhere) = (range.mean_time().unwrap_or(1.0), Vec::from_iter(0..range.sizes.len()));
    let time = |config: &Config| {
        let slowdown = range.slowdown(&function.config_text(config), &everywhere)?;
        Some((mean * slowdown).round().max(1.0) as u64)
    };
    let with_time = |config: &Config| Some((function.config_text(config), time(config)?));
    // A limit at some sizes rules out no others.
    let rejection = |config: &Config| {
        let mut at_samples = tuned.samples.iter().filter_map(|sample| measurements.rejection(*sample, config));
        at_samples.next().filter(|_| time(config).is_none() && !kept.contains(config)).map(|rejection| rejection.fault)
    };
    let Faults { rejected, more_rejected } = faults(instance, report, &notable, rejection);
    let largest = |config: &Config| largest_calls(instance, tuned.verified.get(config).map_or(&[], Vec::as_slice));
    let others = || kept.iter().filter(|config| *config != winner);
    let verified_up_to = largest(winner);
    let own_sizes = others().map(|config| (function.config_text(config), largest(config)));
    let tried: BTreeSet<&Config> =
        tuned.samples.iter().flat_map(|sample| measurements.outcomes(*sample).keys()).collect();
    Entry {
        types: instance_name(&instance.types),
        workload: function.workload_text(&function.workloads[workload]),
        fingerprint: prior.fingerprints[workload].clone(),
        params: function.config_text(winner),
        time_ns: mean.round().max(1.0) as u64,
        spread_ns: 0,
        samples: range.sizes.len() as u32,
        timer: report.timer,
        default_ns: default.as_ref().and_then(time),
        revision: 0,
        checks: CHECKS,
        verified_only_up_to: own_sizes.filter(|(_, calls)| *calls != verified_up_to).collect(),
        verified_up_to,
        more_rejected,
        tried: tried.len() as u64,
        runners_up: others()
            .map(|config| (function.config_text(config), time(config).unwrap_or(mean as u64)))
            .collect(),
        timed: notable.iter().filter(|config| !kept.contains(config)).filter_map(with_time).collect(),
        rejected,
        range: Some(range),
    }
}

/// The results without their curves. If samples were left out, the regions end where the measurements do.
fn rule(instance: &Instance, tuned: &RangeReport, workload: usize) -> RangeResults {
    let function = instance.function();
    let axes = function.workloads[workload].range.iter().flat_map(|range| &range.axes);
    let region = |region: &tune_engine::range::Region| Region {
        bounds: region.bounds.clone(),
        params: region.configs.iter().map(|config| function.config_text(config)).collect(),
    };
    let mut results = RangeResults {
        axes: axes.map(|axis| function.args[axis.arg].name.clone()).collect(),
        regions: tuned.regions.iter().map(region).collect(),
        sizes: tuned.sizes.clone(),
        curves: BTreeMap::new(),
    };
    if !results.unmeasured(instance, workload).is_empty() {
        results.end_at_measured_sizes();
    }
    results
}

/// The curves of the configurations that are `is_wanted` and ran anywhere.
fn curves(instance: &Instance, tuned: &RangeReport, is_wanted: impl Fn(&Config) -> bool) -> BTreeMap<String, Vec<u64>> {
    let wanted = tuned.curves.iter().filter(|(config, times)| is_wanted(config) && times.iter().any(Option::is_some));
    let nanos = |time: &Option<f64>| time.map_or(0, |time| time.round().max(1.0) as u64);
    wanted.map(|(config, times)| (instance.function().config_text(config), times.iter().map(nanos).collect())).collect()
}

/// The largest of the cases, as text.
fn largest_calls(instance: &Instance, cases: &[Case]) -> Vec<String> {
    let function = instance.function();
    let mut calls = sizes::largest(cases.iter().map(|case| sizes::among(function, &case.arguments)).collect());
    let volume = |call: &Vec<i64>| call.iter().map(|size| (*size.max(&1) as f64).ln()).sum::<f64>();
    calls.sort_by(|a, b| volume(b).total_cmp(&volume(a)));
    calls.iter().filter(|call| !call.is_empty()).take(MOST_CALLS).map(|call| sizes::text(function, call)).collect()
}
