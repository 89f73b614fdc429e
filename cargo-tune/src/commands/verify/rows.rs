//! The configurations that a device may launch, and what has come of checking each.

use std::collections::BTreeSet;
use tune_core::Scope;
use tune_core::table::DEFAULT;
use tune_core::tuning::{Config, Value};
use tune_engine::problem::Case;
use tune_engine::sanitizer::Finding;
use tune_project::cache::record::{Device, Results};
use tune_project::choice::{Launch, Table};
use tune_project::instance::Instance;
use tune_project::package::{Fingerprinted, Tunable};
use tune_project::tuning;

/// A function and its cache.
pub(super) struct Function<'a> {
    pub(super) tunable: &'a Tunable,
    pub(super) cache: Vec<Results>,
}

/// A configuration that a launch of one instance may use on one device.
pub(super) struct Row<'a> {
    pub(super) tunable: &'a Tunable,
    pub(super) one: &'a Fingerprinted,
    pub(super) instance: &'a Instance,
    pub(super) device: Device,
    pub(super) config: Config,
    /// Where a launch first meets it.
    pub(super) origin: Origin,
    /// A call for each workload or region that it is a row of. A launch may use it for any call that it allows.
    pub(super) cases: Vec<Case>,
    /// What came of comparing its output; `None` if that was not asked for.
    pub(super) output: Option<Status>,
    /// What came of running it under a sanitizer; `None` if that was not asked for.
    pub(super) sanitizer: Option<Status>,
}

/// Whose results a row comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Device,
    Architecture,
    Kind,
    Default,
    LastResort,
}

/// What came of one check of a row.
#[derive(Clone)]
pub(super) enum Status {
    Passed,
    /// Its own output is the right one, for want of a reference, and it passed what can be checked without one.
    SelfConsistent,
    /// It is wrong, in these words.
    Wrong(String),
    /// A sanitizer found faults, with these arguments if one case shows them alone.
    Faulty {
        findings: Vec<Finding>,
        arguments: Option<String>,
    },
    /// A launch would see this reason for itself, and pass over it.
    NotLaunched(String),
    /// The check does not apply, for this reason, and never will.
    Skipped(String),
    /// The check applies and could not be made.
    Unchecked(String),
}

/// The rows of every instance that `device` has a kernel for, in the order that a launch tries them. With `first_only`,
/// each workload or region gives just its first choices. Those depend on the device's properties, if it is `here`.
pub(super) fn launched_by<'a>(
    device: &Device,
    here: Option<&tune_engine::Device>,
    functions: &'a [Function],
    first_only: bool,
) -> Vec<Row<'a>> {
    let rows_of = |function: &'a Function| {
        function.tunable.instances_on(device).flat_map(move |one| of_instance(function, one, device, here, first_only))
    };
    functions.iter().flat_map(rows_of).collect()
}

fn of_instance<'a>(
    function: &'a Function,
    one: &'a Fingerprinted,
    device: &Device,
    here: Option<&tune_engine::Device>,
    first_only: bool,
) -> Vec<Row<'a>> {
    let (tunable, instance, table) = (function.tunable, &one.instance, Table::new(one, &function.cache));
    let allows = |config: &Config, args: &[Value]| match here {
        Some(here) => tuning::allows(instance, here, config, args),
        None => tunable.function.allows_on_some_device(config, &instance.types, args),
    };
    let mut launches = table.all_choices(device);
    if first_only {
        launches.retain(|launch| launch.choice.row.is_none() && launch.choice.config == DEFAULT);
        let mut first = table.first_choices(device, allows);
        // A region needs only the largest call of each of its first choices.
        let place =
            |launch: &Launch| (launch.choice.config, launch.choice.row.map(|row| std::ptr::from_ref(row.region)));
        first.reverse();
        let mut seen = BTreeSet::new();
        first.retain(|launch| seen.insert((place(launch), launch.workload)));
        launches.splice(..0, first.into_iter().rev());
    }
    let new_row = |config, origin| Row {
        tunable,
        one,
        instance,
        device: device.clone(),
        config,
        origin,
        cases: Vec::new(),
        output: None,
        sanitizer: None,
    };
    let mut rows: Vec<Row> = Vec::new();
    for Launch { config, choice, workload, arguments } in launches {
        let without_row = if choice.config == DEFAULT { Origin::Default } else { Origin::LastResort };
        let origin = choice.row.map_or(without_row, |row| match row.group.scope {
            Scope::Device(_) => Origin::Device,
            Scope::Architecture { .. } => Origin::Architecture,
            Scope::Kind(_) => Origin::Kind,
        });
        let at = rows.iter().position(|row| row.config == config).unwrap_or_else(|| {
            rows.push(new_row(config, origin));
            rows.len() - 1
        });
        let call = Case::of_workload(workload, arguments);
        if !rows[at].cases.contains(&call) {
            rows[at].cases.push(call);
        }
    }
    let (default, known) = (instance.default_config(), Vec::from_iter(rows.iter().map(|row| row.config.clone())));
    for config in
        here.filter(|_| !first_only).iter().flat_map(|here| tuning::unverified_last_resorts(&table, here, &known))
    {
        let cases = (0..instance.function().workloads.len()).map(|at| Case::of_workload(at, instance.arguments(at)));
        rows.push(Row { cases: cases.collect(), ..new_row(config, Origin::LastResort) });
    }
    if rows.iter().all(|row| row.config != default) {
        let banned = table.order(device).bans().of(DEFAULT);
        let output = banned.map(|_| Status::NotLaunched("it failed verification when it was tuned".into()));
        rows.push(Row { output, ..new_row(default, Origin::Default) });
    }
    rows
}

impl Row<'_> {
    pub(super) fn statuses(&self) -> impl Iterator<Item = &Status> {
        self.output.iter().chain(&self.sanitizer)
    }

    /// Whether a check has shown that no launch uses it.
    pub(super) fn is_not_launched(&self) -> bool {
        self.statuses().any(|status| matches!(status, Status::NotLaunched(_)))
    }

    /// Whether it is of the same instance and device as `other`.
    pub(super) fn is_alternative_to(&self, other: &Self) -> bool {
        std::ptr::eq(self.instance, other.instance) && self.device == other.device
    }
}

impl Status {
    /// That of a function that gives no arguments to run it with.
    pub(super) fn no_workload() -> Self {
        Self::Skipped("it has no `workload(..)` to run with".into())
    }

    pub(super) fn is_wrong(&self) -> bool {
        matches!(self, Self::Wrong(_) | Self::Faulty { .. })
    }
}
