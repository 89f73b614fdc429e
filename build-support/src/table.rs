//! Writes the table that the macro includes: a `Tuning` from the runtime's hidden module, as a Rust expression.
//! All text goes through `{:?}`, which makes any string a literal.

use crate::embed::{self, Binary};
use crate::package::Tunable;
use crate::rank::{self, Group, Scope};
use std::collections::BTreeMap;
use std::fmt::Write;
use tune_spec::cache::{Device, Results};
use tune_spec::config::Config;
use tune_spec::eval::Env;
use tune_spec::problem::Problem;

/// Devices that `explain` names for a group before it counts the rest.
const NAMED_DEVICES: usize = 3;

/// The table of a function with a mistake in it.
pub const EMPTY: &str = "__tune::Tuning { targets: &[] }\n";

pub fn table(tunable: &Tunable, cache: &[Results], binaries: &[Binary]) -> String {
    let targets = tunable
        .problems()
        .iter()
        .filter(|(problem, _)| !embed::is_left_out(problem.backend))
        .map(|(problem, fingerprints)| target(problem, &rank::groups(problem, fingerprints, cache), binaries));
    format!("__tune::Tuning {{ targets: &[\n{}] }}\n", targets.collect::<String>())
}

/// The configurations that a target names, numbered as they come.
struct Configs<'a> {
    problem: &'a Problem,
    numbers: BTreeMap<&'a str, Option<usize>>,
    values: Vec<Vec<i64>>,
}

impl<'a> Configs<'a> {
    fn number(&mut self, text: &'a str) -> Option<usize> {
        *self.numbers.entry(text).or_insert_with(|| {
            let function = self.problem.function();
            let config = function.config_from_text(text)?;
            self.values
                .push(function.params.iter().zip(config.0).map(|(param, at)| param.values[at as usize]).collect());
            Some(self.values.len() - 1)
        })
    }
}

/// Parsing checked the first instance. Should another have no valid configuration, a launch will say so.
pub fn default_config(problem: &Problem) -> Config {
    let function = problem.function();
    let default = function.default_config(&problem.instance);
    default.or_else(|_| function.default_config(&function.instances()[0])).unwrap_or_default()
}

fn target(problem: &Problem, groups: &[Group], binaries: &[Binary]) -> String {
    let (function, instance) = (problem.function(), &problem.instance);
    let default = function.config_text(&default_config(problem));
    let binaries = binaries.iter().filter(|binary| std::ptr::eq(binary.problem, problem));
    let binaries: Vec<_> = binaries.map(|binary| (function.config_text(&binary.config), binary)).collect();
    let mut configs = Configs { problem, numbers: BTreeMap::new(), values: Vec::new() };
    configs.number(&default);
    let head = |workload| {
        let args = function.arguments(workload, instance);
        let key: Vec<i64> = function
            .key
            .iter()
            .map(|key| Env { args: &args, instance, ..Env::default() }.int(key).unwrap_or(0))
            .collect();
        format!("workload: {:?}, key: &{key:?}", function.show_workload(workload))
    };
    let heads: Vec<String> = function.workloads.iter().map(head).collect();
    let mut body = String::new();
    for group in groups {
        let faulty: Vec<usize> = group.faulty.iter().filter_map(|config| configs.number(config)).collect();
        let _ = writeln!(
            body,
            "__tune::Group {{ scope: {}, tuned_on: {:?}, faulty: &{faulty:?}, cases: &[",
            scope(group.scope),
            names(&group.tuned_on)
        );
        for (workload, rows) in &group.cases {
            let rows: Vec<_> =
                rows.iter().filter_map(|(config, time)| Some((configs.number(config)?, *time))).collect();
            let _ = writeln!(body, "    __tune::Case {{ {}, rows: &{rows:?} }},", heads[*workload]);
        }
        body += "] },\n";
    }
    let mut compiled = String::new();
    for (config, Binary { fit, file, .. }) in &binaries {
        let Some(config) = configs.number(config) else { continue };
        let sealed = format!("::core::include_bytes!({file:?})");
        let _ = writeln!(compiled, "__tune::Binary {{ config: {config}, fit: __tune::Fit::{fit}, sealed: {sealed} }},");
    }
    let (source, options) = problem.program(&problem.subject);
    let types: Vec<&str> = instance.iter().map(|number| number.name()).collect();
    let configs: String = configs.values.iter().map(|values| format!("&{values:?}, ")).collect();
    format!(
        "__tune::Target {{\ntypes: &{types:?},\nbackend: ::tune_runtime::Backend::{:?},\nsource: {source:?},\noptions: {options:?},\n\
         configs: &[{configs}],\ngroups: &[\n{body}],\nbinaries: &[\n{compiled}],\n}},\n",
        problem.backend
    )
}

fn scope(scope: Scope) -> String {
    match scope {
        Scope::Device(Device { vendor, architecture, compute_units, name, .. }) => format!(
            "__tune::Scope::Device(__tune::Identity {{ vendor: {vendor:?}, architecture: {architecture:?}, compute_units: {compute_units}, name: {name:?} }})"
        ),
        Scope::Architecture { kind, vendor, architecture } => format!(
            "__tune::Scope::Architecture {{ kind: ::tune_runtime::DeviceKind::{kind:?}, vendor: {vendor:?}, architecture: {architecture:?} }}"
        ),
        Scope::Kind(kind) => format!("__tune::Scope::Kind(::tune_runtime::DeviceKind::{kind:?})"),
    }
}

fn names(devices: &[&Device]) -> String {
    let named: Vec<&str> = devices.iter().take(NAMED_DEVICES).map(|device| device.label.as_str()).collect();
    match devices.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
