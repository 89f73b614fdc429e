//! Writes the table that the macro includes: a `Tuning` from the runtime's hidden module, as a Rust expression.
//! All text goes through `{:?}`, which makes any string a literal.

use crate::embed::{self, Binary};
use crate::shared::Shared;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use tune_core::tuning::Fault;
use tune_core::{Identity, Scope};
use tune_project::cache::bans::{Bans, Rejected};
use tune_project::cache::rank::{self, Case};
use tune_project::cache::record::{Device, Entry, Results};
use tune_project::cache::sizes;
use tune_project::instance::Instance;
use tune_project::package::{Fingerprinted, Tunable};
use tune_spec::function::{Function, Workload};
use tune_spec::range::Axis;

/// Devices that `explain` names for a group before it counts the rest.
const NAMED_DEVICES: usize = 3;

/// The table of a function with a mistake in it.
pub const EMPTY: &str = "__tune::Tuning { targets: &[] }\n";

pub fn table(tunable: &Tunable, cache: &[Results], binaries: &[Binary], shared: &Shared) -> String {
    let instances = tunable.instances().iter().filter(|one| !embed::is_left_out(one.instance.backend));
    let targets = instances.map(|one| target(one, cache, binaries, shared));
    format!("__tune::Tuning {{ targets: &[\n{}] }}\n", targets.collect::<String>())
}

/// The configurations that a target names, numbered as they come.
struct Configs<'a> {
    instance: &'a Instance,
    numbers: BTreeMap<&'a str, Option<usize>>,
    values: Vec<Vec<i64>>,
}

impl<'a> Configs<'a> {
    fn number(&mut self, text: &'a str) -> Option<usize> {
        *self.numbers.entry(text).or_insert_with(|| {
            let function = self.instance.function();
            let config = function.config_from_text(text)?;
            self.values
                .push(function.params.iter().zip(config.0).map(|(param, at)| param.values[at as usize]).collect());
            Some(self.values.len() - 1)
        })
    }
}

/// What a workload's cases have in common, as Rust.
struct Head {
    /// Its first fields.
    fields: String,
    greatest_key: Vec<i64>,
}

fn head(instance: &Instance, workload: &Workload) -> Head {
    let function = instance.function();
    let spans = function.whole_key().map(|key| function.span_of(key, workload, &instance.types));
    let signed = |magnitude: &u64| i64::try_from(*magnitude).unwrap_or(i64::MAX);
    let (least, greatest_key): (Vec<i64>, _) = spans.map(|span| (signed(span.start()), signed(span.end()))).unzip();
    Head { fields: format!("workload: {:?}, key: &{least:?}", function.show_workload(workload)), greatest_key }
}

/// A `Case` of the runtime's, from the one case of a plain workload or those of all a range's regions.
fn case<'a>(Head { fields, greatest_key }: &Head, cases: &[Case<'a>], configs: &mut Configs<'a>) -> String {
    let function = configs.instance.function();
    let axes = function.workloads[cases[0].workload].range.as_ref().map_or(&[][..], |range| &range.axes);
    let on_axes = |values: Vec<String>| {
        let pairs = axes.iter().zip(values).map(|(axis, value)| format!("{} = {value}", function.args[axis.arg].name));
        pairs.collect::<Vec<_>>().join(", ")
    };
    let (mut regions, mut text) = (Vec::new(), String::new());
    for Case { region, rows, .. } in cases {
        let rows: Vec<_> = rows.iter().filter_map(|row| Some((configs.number(row.config)?, row.time_ns))).collect();
        let Some((region, _)) = region else {
            return format!("    __tune::Case {{ {fields}, rows: &{rows:?}, range: None }},\n");
        };
        let sizes = on_axes(region.bounds.iter().map(|bounds| format!("{bounds:?}")).collect());
        let _ = writeln!(text, "        __tune::RangeRegion {{ sizes: {sizes:?}, rows: &{rows:?} }},");
        regions.push(*region);
    }
    let axes: String = axes
        .iter()
        .enumerate()
        .map(|(at, of)| axis(function, of, regions.iter().map(|it| *it.bounds[at].end()).collect()))
        .collect();
    let unmeasured = cases[0].region.and_then(|(_, range)| {
        let sizes = range.unmeasured(configs.instance, cases[0].workload).into_iter().next()?;
        Some(on_axes(sizes.iter().map(i64::to_string).collect()))
    });
    let range = format!(
        "__tune::Range {{ greatest_key: &{greatest_key:?}, unmeasured: {unmeasured:?}, axes: &[{axes}], regions: &[\n{text}    ] }}"
    );
    format!("    __tune::Case {{ {fields}, rows: &[], range: Some({range}) }},\n")
}

/// An `Axis` of the runtime's, on which the regions end at these sizes.
fn axis(function: &Function, axis: &Axis, ends: Vec<i64>) -> String {
    let index = function.axis_args().partition_point(|arg| *arg < axis.arg);
    let mut borders = BTreeSet::from_iter(ends.iter().copied());
    let last = borders.pop_last();
    let reaching = |size: &i64| ends.iter().zip(0..).map(|(end, bit)| u64::from(end >= size) << bit).sum();
    let reaching: Vec<u64> = borders.iter().chain(&last).map(reaching).collect();
    format!("__tune::Axis {{ index: {index}, borders: &{:?}, reaching: &{reaching:?} }}, ", Vec::from_iter(borders))
}

/// A `Bans` of the runtime's.
fn bans<'a>(Bans { listed, only }: &Bans<'a>, configs: &mut Configs<'a>) -> String {
    let mut by_reason = BTreeMap::<Rejected, Vec<usize>>::new();
    for (config, why) in listed {
        by_reason.entry(*why).or_default().extend(configs.number(config));
    }
    let mut text = String::from("__tune::Bans { listed: &[");
    for (Rejected { fault, device }, numbers) in by_reason {
        let (why, is_time_out) = (format!("it {fault} on {}", device.label), fault == Fault::Timeout);
        let _ = write!(text, "__tune::Ban {{ why: {why:?}, is_time_out: {is_time_out}, configs: &{numbers:?} }}, ");
    }
    let Some(only) = only else { return text + "], only: None }" };
    let numbers: Vec<usize> = only.right.iter().filter_map(|config| configs.number(config)).collect();
    format!("{text}], only: Some(__tune::Only {{ device: {:?}, configs: &{numbers:?} }}) }}", only.device.label)
}

/// The `Verified` records of an entry, whose workload has these sizes.
fn verified<'a>(entry: &'a Entry, workload: &[i64], configs: &mut Configs<'a>) -> String {
    let mut by_sizes = BTreeMap::<&[String], Vec<usize>>::new();
    for config in std::iter::once(&entry.params).chain(entry.runners_up.iter().map(|(config, _)| config)) {
        by_sizes.entry(entry.sizes_verified(config)).or_default().extend(configs.number(config));
    }
    let record = |(texts, numbers): (&[String], Vec<usize>)| {
        let calls: String = sizes::read(texts, workload).iter().map(|sizes| format!("&{sizes:?}, ")).collect();
        format!("__tune::Verified {{ calls: &[{calls}], configs: &{numbers:?} }}, ")
    };
    by_sizes.into_iter().map(record).collect()
}

fn target(one: &Fingerprinted, cache: &[Results], binaries: &[Binary], shared: &Shared) -> String {
    let (instance, groups) = (&one.instance, rank::groups(one, cache));
    let function = instance.function();
    let default = function.config_text(&rank::default_config(instance));
    let binaries = binaries.iter().filter(|binary| std::ptr::eq(binary.instance, instance));
    let binaries: Vec<_> = binaries.map(|binary| (function.config_text(&binary.config), binary)).collect();
    let mut configs = Configs { instance, numbers: BTreeMap::new(), values: Vec::new() };
    // The runtime takes the first configuration to be the default.
    configs.number(&default);
    let heads: Vec<Head> = function.workloads.iter().map(|workload| head(instance, workload)).collect();
    let sizes_of = |workload| sizes::among(function, &function.arguments(workload, &instance.types));
    let workload_sizes: Vec<Vec<i64>> = function.workloads.iter().map(sizes_of).collect();
    let elsewhere = bans(&rank::evidence(one, cache).borrowing_from(&[]), &mut configs);
    let mut body = String::new();
    for group in &groups {
        let bans = bans(&group.bans, &mut configs);
        let own_entries = group.own_entries.iter().zip(&workload_sizes);
        let verified: String =
            own_entries.filter_map(|(entry, sizes)| Some(verified((*entry)?, sizes, &mut configs))).collect();
        let _ = writeln!(
            body,
            "__tune::Group {{ scope: {}, tuned_on: {:?}, bans: {bans}, verified: &[{verified}], cases: &[",
            scope(group.scope),
            names(&group.tuned_on)
        );
        for cases in group.cases.chunk_by(|a, b| a.workload == b.workload) {
            body += &case(&heads[cases[0].workload], cases, &mut configs);
        }
        body += "] },\n";
    }
    let mut compiled = String::new();
    for (config, Binary { variant, fit, sealed, .. }) in &binaries {
        let Some(config) = configs.number(config) else { continue };
        let sealed = shared.code(sealed);
        let _ = writeln!(
            compiled,
            "__tune::Binary {{ config: {config}, variant: &{variant:?}, fit: __tune::Fit::{fit}, sealed: {sealed} }},"
        );
    }
    let source = instance.program_pieces(&instance.subject).map(|piece| shared.text(&piece)).join(", ");
    let options = instance.options(&instance.subject);
    let types: Vec<&str> = instance.types.iter().map(|number| number.name()).collect();
    let configs: String = configs.values.iter().map(|values| format!("&{values:?}, ")).collect();
    format!(
        "__tune::Target {{\ntypes: &{types:?},\nbackend: __runtime::Backend::{:?},\nsource: &[{source}],\noptions: {options:?},\n\
         configs: &[{configs}],\ngroups: &[\n{body}],\nbans_elsewhere: {elsewhere},\nbinaries: &[\n{compiled}],\n}},\n",
        instance.backend
    )
}

fn scope(scope: Scope) -> String {
    match scope {
        Scope::Device(Identity { vendor, architecture, compute_units, name }) => format!(
            "__tune::Scope::Device(__tune::Identity {{ vendor: {vendor:?}, architecture: {architecture:?}, compute_units: {compute_units}, name: {name:?} }})"
        ),
        Scope::Architecture { kind, vendor, architecture } => format!(
            "__tune::Scope::Architecture {{ kind: __runtime::DeviceKind::{kind:?}, vendor: {vendor:?}, architecture: {architecture:?} }}"
        ),
        Scope::Kind(kind) => format!("__tune::Scope::Kind(__runtime::DeviceKind::{kind:?})"),
    }
}

fn names(devices: &[&Device]) -> String {
    let named: Vec<&str> = devices.iter().take(NAMED_DEVICES).map(|device| device.label.as_str()).collect();
    match devices.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
