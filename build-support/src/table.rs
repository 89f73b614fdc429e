//! Writes the table that the macro includes: a `Tuning` from the runtime's hidden module, as a Rust expression.
//! All text goes through `{:?}`, which makes any string a literal.

use crate::embed::{self, Binary};
use crate::shared::Shared;
use tune_core::table::{Axis, Ban, Bans, Choices, Group, Is, Limit, Only, RegionRows, Test, Verified, WorkloadRows};
use tune_core::tuning::Value;
use tune_core::{Identity, Scope};
use tune_project::cache::record::Results;
use tune_project::choice::Table;
use tune_project::package::Tunable;

/// The table of a function with a mistake in it.
pub const EMPTY: &str = "__tune::Tuning { root_if_recorded: \"\", targets: &[] }\n";

pub fn table(tunable: &Tunable, cache: &[Results], binaries: &[Binary], shared: &Shared, is_recorded: bool) -> String {
    let instances = tunable.instances().iter().filter(|one| !embed::is_left_out(one.instance.backend));
    let targets = instances.map(|one| target(&Table::new(one, cache), binaries, shared));
    let root = if is_recorded { tunable.root.display().to_string() } else { String::new() };
    format!("__tune::Tuning {{ root_if_recorded: {root:?}, targets: &[\n{}] }}\n", targets.collect::<String>())
}

fn target(table: &Table, binaries: &[Binary], shared: &Shared) -> String {
    let (instance, Choices { configs, groups, bans_elsewhere }) = (table.instance, table.choices);
    let binary = |Binary { config, variant, fit, sealed, .. }: &Binary| {
        let (config, sealed) = (table.configs.iter().position(|known| known == config)?, shared.code(sealed));
        Some(format!(
            "__tune::Binary {{ config: {config}, variant: &{variant:?}, fit: __tune::Fit::{fit}, sealed: {sealed} }},\n"
        ))
    };
    let binaries: String =
        binaries.iter().filter(|it| std::ptr::eq(it.instance, instance)).filter_map(binary).collect();
    let source = instance.program_pieces(&instance.subject).map(|piece| shared.text(&piece)).join(", ");
    let (options, backend) = (instance.options(&instance.subject), instance.backend);
    let types: Vec<&str> = instance.types.iter().map(|number| number.name()).collect();
    let (configs, groups, elsewhere) = (lists(configs), slice(groups, group), bans(bans_elsewhere));
    format!(
        "__tune::Target {{\ntypes: &{types:?},\nbackend: __runtime::Backend::{backend:?},\nsource: &[{source}],\noptions: {options:?},\n\
         choices: __tune::Choices {{ configs: {configs}, groups: {groups}, bans_elsewhere: &{elsewhere} }},\nbinaries: &[\n{binaries}],\n}},\n"
    )
}

fn slice<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    format!("&[{}]", items.iter().map(write).collect::<Vec<_>>().join(", "))
}

fn lists(lists: &[&[i64]]) -> String {
    slice(lists, |list| format!("&{list:?}"))
}

fn group(group: &Group) -> String {
    let verified = |Verified { calls, configs }: &Verified| {
        format!("__tune::Verified {{ calls: {}, configs: &{configs:?} }}", lists(calls))
    };
    format!(
        "\n__tune::Group {{ scope: {}, tuned_on: {:?}, bans: {}, verified: {}, workloads: {} }}",
        scope(group.scope),
        group.tuned_on,
        bans(&group.bans),
        slice(group.verified, verified),
        slice(group.workloads, workload)
    )
}

fn workload(WorkloadRows { text, is_recorded, key, unmeasured, axes, regions }: &WorkloadRows) -> String {
    let axes = slice(axes, |Axis { index, borders, reaching }| {
        format!("__tune::Axis {{ index: {index}, borders: &{borders:?}, reaching: &{reaching:?} }}")
    });
    let regions = slice(regions, |RegionRows { sizes, rows }| {
        format!("__tune::RegionRows {{ sizes: {sizes:?}, rows: &{rows:?} }}")
    });
    format!(
        "\n    __tune::WorkloadRows {{ text: {text:?}, is_recorded: {is_recorded}, key: &{key:?}, unmeasured: {unmeasured:?}, axes: {axes}, regions: {regions} }}"
    )
}

fn bans(Bans { listed, only, limits, last_resorts }: &Bans) -> String {
    let listed = slice(listed, |Ban { why, is_time_out, configs }| {
        format!("__tune::Ban {{ why: {why:?}, is_time_out: {is_time_out}, configs: &{configs:?} }}")
    });
    let only = only.as_ref().map_or("None".into(), |Only { device, configs }| {
        format!("Some(__tune::Only {{ device: {device:?}, configs: &{configs:?} }})")
    });
    let limits = slice(limits, |Limit { why, tests, names_a_size }| {
        format!("__tune::Limit {{ why: {why:?}, tests: {}, names_a_size: {names_a_size} }}", slice(tests, test))
    });
    let last_resorts = last_resorts.map_or("None".into(), |configs| format!("Some(&{configs:?})"));
    format!("__tune::Bans {{ listed: {listed}, only: {only}, limits: {limits}, last_resorts: {last_resorts} }}")
}

fn test(Test { arg, is }: &Test) -> String {
    let is = match is {
        Is::Beside(relation, Value::Float(value)) => {
            format!("Beside(__tune::Relation::{relation:?}, __tune::Value::Float(f64::from_bits({})))", value.to_bits())
        }
        Is::Beside(relation, value) => format!("Beside(__tune::Relation::{relation:?}, __tune::Value::{value:?})"),
        Is::BesideArgument(relation, other) => format!("BesideArgument(__tune::Relation::{relation:?}, {other})"),
        Is::NoMultiple { .. } | Is::Leaving { .. } | Is::NoPowerOfTwo => format!("{is:?}"),
    };
    format!("__tune::Test {{ arg: {arg}, is: __tune::Is::{is} }}")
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
