//! Writes each device's [`Order`] as the records of `look_up.h`.

use super::evaluator::Evaluator;
use super::rows::{Place, Rows, Source};
use super::text::{Array, integer, private};
use crate::measured::Measured;
use std::collections::BTreeSet;
use tune_core::Scope;
use tune_core::table::{DEFAULT, Is, Order, OrderedWorkload, Relation, Test};
use tune_core::tuning::Value;
use tune_project::cache::record::Device;
use tune_spec::eval::Env;

/// How many variants of a configuration get rows beyond those that its own workload needs. Without a bound, a `define`
/// of a size would give each workload rows for the sizes of all.
const MOST_BORROWED_VARIANTS: usize = 16;

/// The records of one function.
pub(super) struct Tables<'a> {
    name: &'a str,
    evaluator: &'a Evaluator<'a>,
    pub(super) rows: Rows,
    instances: usize,
    expressions: String,
    numbers: Array,
    lists: Array,
    tests: Array,
    limits: Array,
    variants: Array,
    choices: Array,
    regions: Array,
    axes: Array,
    workloads: Array,
    pub(super) tables: Array,
}

/// One instance, as the devices that answer to one name see it. Most names are of one device. Where several share a
/// name, the first gives the order, and whatever any of them must not launch is left out.
struct View<'a> {
    source: &'a Source<'a>,
    /// The instance's results, on all devices.
    results: &'a [&'a Measured],
    devices: &'a [&'a Device],
    orders: Vec<Order>,
}

impl<'a> Tables<'a> {
    /// For the function with this name in C.
    pub(super) fn new(name: &'a str, evaluator: &'a Evaluator) -> Self {
        let array = |ty, what| Array::new(ty, private(what, name));
        Self {
            name,
            evaluator,
            rows: Rows::new(name),
            instances: 0,
            expressions: String::new(),
            numbers: array("long long", "numbers"),
            lists: array("tune_numbers", "lists"),
            tests: array("tune_test", "tests"),
            limits: array("tune_limit", "limits"),
            variants: array("tune_variant", "variants"),
            choices: array("tune_choice", "choices"),
            regions: array("tune_region", "regions"),
            axes: array("tune_axis", "axes"),
            workloads: array("tune_workload", "workloads"),
            tables: array("tune_table", "tables"),
        }
    }

    /// Adds the tables of the instance that has these `results`: one for each id and each name of the `devices`.
    pub(super) fn add_instance(&mut self, results: &[&Measured], devices: &[&Device]) {
        let Measured { instance, table, whole, .. } = results[0];
        let (expressions, definition) = self.evaluator.definition(self.name, self.instances, &instance.types);
        self.instances += 1;
        self.expressions += &definition;
        let source = &self.rows.source(instance);
        let devices = || devices.iter().copied().filter(|device| device.backend == instance.backend);
        let labels = BTreeSet::from_iter(devices().map(|device| device.label.clone()));
        for name in devices().map(Device::id).chain(labels) {
            let devices = &Vec::from_iter(devices().filter(|device| device.id() == name || device.label == name));
            let orders =
                devices.iter().map(|device| Order::new(table.choices, device.kind, device.identity())).collect();
            let view = View { source, results, devices, orders };
            let [backend, name, types] =
                [instance.backend.name(), &name, &whole.types].map(|it| self.rows.strings.of(it));
            let compute_units = view.property(|device| device.compute_units.into());
            let is_gpu = view.property(|device| device.kind.is_gpu().into());
            let (limits, workloads) = (self.limits(&view), self.workloads(&view));
            let table = format!(
                "{{{backend}, {name}, {types}, &{expressions}, {compute_units}, {is_gpu}, {limits}, {workloads}}}"
            );
            self.tables.add(vec![table]);
        }
    }

    /// All but the rows. Each array comes after those that it points into.
    pub(super) fn definitions(&self) -> String {
        let Self { numbers, lists, tests, limits, variants, choices, regions, axes, workloads, tables, .. } = self;
        let arrays =
            [numbers, lists, tests, limits, variants, choices, regions, axes, workloads, tables].map(Array::definition);
        self.expressions.clone() + &arrays.concat()
    }

    fn numbers(&mut self, values: impl IntoIterator<Item = i64>) -> String {
        format!("{{{}}}", self.numbers.list(values.into_iter().map(integer).collect()))
    }

    fn limits(&mut self, view: &View) -> String {
        let mut records = Vec::new();
        for limit in view.orders.iter().flat_map(|order| order.bans().limits) {
            let tests = limit.tests.iter().map(|test| self.test(test)).collect();
            records.push(format!("{{{}}}", self.tests.list(tests)));
        }
        self.limits.list(records)
    }

    fn test(&self, test: &Test) -> String {
        let tested = |arg: usize| self.evaluator.tested.partition_point(|known| *known < arg) as i64;
        let (kind, relation, operand, more) = match test.is {
            Is::Beside(relation, value @ Value::Float(_)) => ("beside_real", relation, bits(value), 0),
            Is::Beside(relation, value) => ("beside", relation, bits(value), 0),
            Is::BesideArgument(relation, other) => ("beside_argument", relation, tested(other), 0),
            Is::NoMultiple { factor, params } => ("no_multiple", Relation::Equal, factor, params as i64),
            Is::Leaving { divisor, remainder } => ("leaving", Relation::Equal, divisor, remainder),
            Is::NoPowerOfTwo => ("no_power_of_two", Relation::Equal, 0, 0),
        };
        let relation = match relation {
            Relation::Equal => "eq",
            Relation::Unequal => "ne",
            Relation::Less => "lt",
            Relation::AtMost => "le",
            Relation::Greater => "gt",
            Relation::AtLeast => "ge",
        };
        format!("{{tune_{kind}, tune_{relation}, {}, {}, {}}}", tested(test.arg), integer(operand), integer(more))
    }

    fn workloads(&mut self, view: &View) -> String {
        let mut records = Vec::new();
        let ordered = view.orders[0].workloads();
        for &one in &ordered {
            records.extend(view.exported_position(one).map(|workload| self.workload(view, one, workload)));
        }
        let default = self.region(view, None, &[(DEFAULT, 0)], false);
        let last_tier = ordered.last().map_or(0, |last| last.tier + 1);
        records.push(format!("{{{last_tier}, {{NULL, 0}}, NULL, 0, {}}}", self.regions.list(vec![default])));
        self.workloads.list(records)
    }

    fn workload(&mut self, view: &View, ordered: &OrderedWorkload, position: usize) -> String {
        let key = self.numbers(ordered.scaled_key.iter().flat_map(|&(least, most)| [least, most]).map(i64::from));
        let mut axes = Vec::new();
        for axis in ordered.workload.axes {
            let borders = self.numbers(axis.borders.iter().copied());
            let reaching = self.numbers(axis.reaching.iter().map(|bits| *bits as i64));
            axes.push(format!("{{{}, {borders}, {reaching}}}", axis.index));
        }
        let is_own = matches!(ordered.group.scope, Scope::Device(_)) && view.devices.len() == 1;
        let regions = ordered.workload.regions.iter().map(|it| self.region(view, Some(position), it.rows, is_own));
        let regions = regions.collect();
        format!("{{{}, {key}, {}, {}}}", ordered.tier, self.axes.list(axes), self.regions.list(regions))
    }

    /// From a region's configurations and their times. The first of a device's own is a winner.
    fn region(&mut self, view: &View, workload: Option<usize>, rows: &[(usize, u64)], is_own: bool) -> String {
        let mut choices = Vec::new();
        for &(config, time_ns) in rows {
            if view.orders.iter().all(|order| order.bans().of(config).is_none()) {
                let place = Place { device: view.devices[0], workload, time_ns };
                choices.extend(self.choice(view, place, config, is_own && choices.is_empty()));
            }
        }
        format!("{{{}}}", self.choices.list(choices))
    }

    /// `None` if a `define` has no value in any call.
    fn choice(&mut self, view: &View, place: Place, config: usize, is_winner: bool) -> Option<String> {
        let Measured { instance, table, .. } = view.results[0];
        let (function, config) = (instance.function(), &table.configs[config]);
        let constants = function.constants(config, &instance.types).ok()?;
        let mut variants = Vec::new();
        for Variant { constants, is_of_workload } in view.variants(&constants, place.workload) {
            let row = self.rows.add(view.source, place, &constants, is_winner && is_of_workload);
            let defines = function.defines.iter().zip(&constants[function.params.len()..]);
            let per_call = self.numbers(defines.filter(|(define, _)| define.is_per_call).map(|(_, value)| *value));
            variants.push(format!("{{{per_call}, {row}}}"));
        }
        let runs = view.runs(&function.config_text(config), &self.evaluator.beside_device);
        let runs = runs.into_iter().map(|run| self.numbers(run)).collect();
        let (constants, runs) = (self.numbers(constants), self.lists.list(runs));
        Some(format!("{{{constants}, {runs}, {}}}", self.variants.list(variants)))
    }
}

/// A value as the header's expressions give it.
fn bits(value: Value) -> i64 {
    match value {
        Value::Int(value) => value,
        Value::Large(value) => value as i64,
        Value::Bool(flag) => flag.into(),
        Value::Float(value) => value.to_bits() as i64,
    }
}

/// A configuration's constants in some call.
struct Variant {
    constants: Vec<i64>,
    /// Whether that call stands for the workload whose row this is.
    is_of_workload: bool,
}

impl View<'_> {
    /// A property that all the devices share, or else -1.
    fn property(&self, of: impl Fn(&Device) -> i64) -> i64 {
        let first = of(self.devices[0]);
        if self.devices.iter().all(|device| of(device) == first) { first } else { -1 }
    }

    /// A workload's position in its function, unless `--workload` leaves it out.
    fn exported_position(&self, ordered: &OrderedWorkload) -> Option<usize> {
        let (function, exports_all) = (self.results[0].function(), !self.results[0].is_picked_by_workload);
        let has_text = |at: &usize| function.show_workload(&function.workloads[*at]) == ordered.workload.text;
        let is_exported = |at: &usize| exports_all || self.results.iter().any(|one| one.workload == *at);
        (0..function.workloads.len()).filter(has_text).find(is_exported)
    }

    /// The results of each plain workload, and of each measured size of a range.
    fn sizes(&self) -> impl Iterator<Item = &Measured> {
        self.results
            .iter()
            .flat_map(|one| if one.by_size.is_empty() { std::slice::from_ref(*one) } else { &one.by_size })
    }

    /// The variants that the workloads' calls give a configuration with these constants, those of `workload` first.
    fn variants(&self, constants: &[i64], workload: Option<usize>) -> Vec<Variant> {
        let instance = &self.results[0].instance;
        let function = instance.function();
        if function.defines.iter().all(|define| !define.is_per_call) {
            return vec![Variant { constants: constants.into(), is_of_workload: true }];
        }
        let mut calls = Vec::from_iter(self.sizes().map(|one| (one.workload, one.arguments.clone())));
        calls.extend((0..function.workloads.len()).map(|at| (at, instance.arguments(at))));
        calls.sort_by_key(|(at, _)| Some(*at) != workload);
        let variant = |(at, args): &(usize, Vec<Value>)| {
            let (env, mut all) =
                (Env { constants, args, instance: &instance.types, ..Env::default() }, constants.to_vec());
            for (at, define) in (function.params.len()..).zip(&function.defines).filter(|(_, it)| it.is_per_call) {
                all[at] = define.constant(&env).ok()?;
            }
            Some(Variant { constants: all, is_of_workload: Some(*at) == workload })
        };
        let mut seen = BTreeSet::new();
        let mut all = Vec::from_iter(calls.iter().filter_map(variant).filter(|it| seen.insert(it.constants.clone())));
        all.truncate(all.partition_point(|it| it.is_of_workload) + MOST_BORROWED_VARIANTS);
        all
    }

    /// The values of some arguments in the calls in which every device has run the configuration with this text.
    fn runs(&self, config: &str, args: &[usize]) -> BTreeSet<Vec<i64>> {
        let instance = &self.results[0].instance;
        let is_default = instance.function().config_text(&self.results[0].table.configs[DEFAULT]) == config;
        let has_run =
            |one: &&Measured| one.entry.times.contains_key(config) || (is_default && one.entry.default_ns.is_some());
        let on_device = |device: &&Device| -> BTreeSet<Vec<i64>> {
            let runs = self.sizes().filter(|one| one.device.is(device)).filter(has_run);
            runs.map(|one| args.iter().map(|arg| bits(one.arguments[*arg])).collect()).collect()
        };
        self.devices.iter().map(on_device).reduce(|all, more| &all & &more).unwrap_or_default()
    }
}
