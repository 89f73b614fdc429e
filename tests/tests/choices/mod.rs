//! The table, a real program, the C header, `verify` and `bench` choose alike, with random caches and calls.

mod caches;
mod functions;

use caches::Machine;
use fastrand::Rng;
use std::collections::BTreeSet;
use std::fs::File;
use tune_core::table::Test;
use tune_core::tuning::{Config, Value};
use tune_project::cache::entry::CHECKS_OF_LAST_RESORTS;
use tune_project::cache::record::Results;
use tune_project::cache::{format, limits, sizes};
use tune_project::choice::{Table, last_resort};
use tune_project::package::Package;
use tune_project::tuning::task::record;
use tune_spec::types::instance_name;
use tune_tests::{Project, Run};

const SEED: u64 = 3;
/// For each instance and machine.
const RANDOM_CALLS: usize = 150;

/// A call on a machine.
struct Call<'a> {
    table: &'a Table<'a>,
    machine: &'a Machine,
    arguments: Vec<Value>,
    is_of_workload: bool,
}

impl Call<'_> {
    /// The `P` of each configuration that a launch could take, in order.
    fn allowed(&self) -> Vec<String> {
        let choices = self.table.choices_for(&self.machine.device, &self.arguments).into_iter();
        let configs = choices.map(|choice| &self.table.configs[choice.config]);
        let allowed = configs.filter(|config| self.machine.allows(self.table.instance, config, &self.arguments));
        allowed.map(|config| config.0[0].to_string()).collect()
    }

    fn launched(&self) -> String {
        self.allowed().into_iter().next().unwrap_or("-".into())
    }

    /// Whether a limit of the machine's rules out the call with this `P`.
    fn is_limited(&self, p: i64) -> bool {
        let limits = self.table.order(&self.machine.device).bans().limits;
        limits.iter().any(|limit| limit.rules_out(&|at| self.arguments[at], &[p]))
    }

    /// The `P` that a launch falls to when no row suits. It is the one that the tuner expects it to.
    fn last_resort(&self) -> Option<u32> {
        let Self { table, machine, arguments, .. } = self;
        let (bans, function) = (table.order(&machine.device).bans(), table.instance.function());
        let own = table.groups[0].own_entries.iter().flatten();
        let is_restricted = own.clone().any(|entry| entry.origin.checks >= CHECKS_OF_LAST_RESORTS);
        let verified = BTreeSet::from_iter(own.flat_map(|entry| entry.verified()));
        let mut accepts = |config: &Config| {
            let position = table.configs.iter().position(|known| known == config).unwrap_or(usize::MAX);
            (!is_restricted || verified.contains(&function.config_text(config)))
                && bans.of(position).is_none()
                && !self.is_limited(config.0[0].into())
        };
        Some(last_resort(table.instance, arguments, machine.properties, &mut accepts)?.0[0])
    }

    /// As both programs read it.
    fn line(&self, device: &str) -> String {
        let (instance, properties) = (self.table.instance, self.machine.properties);
        let types = Some(instance_name(&instance.types)).filter(|it| !it.is_empty()).unwrap_or("-".into());
        let word = |value: &Value| if let Value::Float(float) = value { float.to_string() } else { value.to_string() };
        let scalars = Vec::from_iter(self.arguments[..functions::SCALARS.len()].iter().map(word)).join(" ");
        let (name, [a, b, c]) =
            (&instance.function().name, [properties.max_group_size, properties.local_memory, properties.vector_bytes]);
        format!("{name} {types} {device} {scalars} {a} {b} {c}\n")
    }
}

/// `verify` makes a thousand calls for each row, so here it gets only ties and ranges.
#[test]
fn every_reader_of_a_cache_chooses_alike() {
    compare_readers(&["tied", "ranged"]);
}

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn verify_chooses_alike_for_every_function() {
    compare_readers(&Vec::from_iter(functions::functions().into_iter().map(|(name, _)| name)));
}

fn compare_readers(verified: &[&str]) {
    let (project, rng) = (Project::new("choices"), &mut Rng::with_seed(SEED));
    project.write("set.cl", functions::KERNEL).write("src/main.rs", functions::rust_program());
    let package = Package::load(&project.root(), &|_| None);
    assert_eq!(package.functions.len(), functions::functions().len(), "{}", project.tune("check").run().text());
    let device = tune_engine::Device::find("opencl").unwrap();
    let machines =
        caches::machines(Machine { device: record(&device), properties: tune_project::problem::properties(&device) });
    let mut caches: Vec<Vec<Results>> = Vec::new();
    let mut limits = caches::LIMITS.into_iter().cycle();
    for tunable in &package.functions {
        let written = |machine: &Machine| {
            let text = format::encode(&caches::results(tunable, machine, limits.next().unwrap(), rng));
            project.write(format!("tuning/{}/{}.toml", tunable.name(), machine.device.id()), &text);
            format::decode(&text).unwrap()
        };
        let mut cache = Vec::from_iter(machines.iter().map(written));
        cache.sort_by_key(|results| results.device.id());
        caches.push(cache);
    }
    let with_caches = package.functions.iter().zip(&caches);
    let tables =
        Vec::from_iter(with_caches.flat_map(|(it, cache)| it.instances().iter().map(|one| Table::new(one, cache))));
    // The real device has a say in how many numbers the caches draw.
    let (mut calls, rng) = (Vec::new(), &mut Rng::with_seed(SEED));
    for (table, machine) in tables.iter().flat_map(|table| machines.iter().map(move |machine| (table, machine))) {
        let of_workloads = table.first_choices(&machine.device, |_, _| true).into_iter().map(|it| (it.arguments, true));
        let random = (0..RANDOM_CALLS).map(|_| (random_arguments(table, rng), false));
        let call = |(arguments, is_of_workload)| Call { table, machine, arguments, is_of_workload };
        calls.extend(of_workloads.chain(random).map(call));
    }
    every_condition_decides_both_ways(&calls);
    every_test_decides_both_ways(&calls);
    the_header_agrees(&project, &calls);
    calls.retain(|call| std::ptr::eq(call.machine, &machines[0]));
    the_program_agrees(&project, &calls);
    bench_agrees(&project, &tables, &machines[0]);
    calls.retain(|call| verified.contains(&&*call.table.instance.function().name));
    verify_agrees(&project, verified, &calls);
}

/// Some are near a workload's, some are of any size, and some are at the ends of their types.
fn random_arguments(table: &Table, rng: &mut Rng) -> Vec<Value> {
    let mut arguments = table.instance.arguments(rng.usize(..table.instance.function().workloads.len()));
    for (value, (_, ty)) in arguments.iter_mut().zip(functions::SCALARS) {
        let (least, most) = tune_core::Number::from_name(ty).map_or((0, 1), tune_core::Number::bounds);
        *value = match (*value, rng.u8(..8)) {
            (Value::Bool(_), _) => Value::Bool(rng.bool()),
            (_, 0 | 1) => *value,
            (Value::Float(_), 2..6) => Value::Float(((rng.f32() - 0.2) * 10f32.powi(rng.i32(-1..5))).into()),
            (Value::Float(_), _) => {
                Value::Float(rng.choice([0.0, -0.0, 0.1, 1e-40, 1e30, f32::INFINITY, f32::NAN]).unwrap().into())
            }
            (_, 2 | 5) if ty == "u64" => {
                Value::Large(rng.choice([1 << 63, u64::MAX]).filter(|_| rng.u8(..4) == 0).unwrap_or(rng.u64(1 << 63..)))
            }
            (Value::Int(usual), 2) => Value::Int((usual + rng.i64(-2..=2)).clamp(least, most)),
            (_, 3) => Value::Int(rng.choice([least, least + 1, 0, 1, 2, 15, 63, 64, most - 1, most]).unwrap()),
            (_, 4) => Value::Int(rng.i64(least..=most) >> rng.u8(..64)),
            _ => {
                Value::Int((rng.i64(-4000..=4000) >> rng.u8(..10)).abs() * if least < 0 && rng.bool() { -1 } else { 1 })
            }
        };
    }
    arguments
}

/// Otherwise the caches and calls would leave an operation untested.
fn every_condition_decides_both_ways(calls: &[Call]) {
    let mut seen = BTreeSet::new();
    for Call { table, machine, arguments, .. } in calls.iter().filter(|it| it.table.instance.label() == "arithmetic") {
        let offered = table.choices_for(&machine.device, arguments).into_iter();
        let configs = offered.map(|choice| &table.configs[choice.config]).filter(|config| config.0[0] > 0);
        seen.extend(configs.map(|config| (config.0[0], machine.allows(table.instance, config, arguments))));
    }
    assert_eq!(seen.len(), 2 * functions::CONDITIONS.len(), "{seen:?}");
}

/// Otherwise the caches and calls would leave a kind of limit untested.
fn every_test_decides_both_ways(calls: &[Call]) {
    let mut seen = BTreeSet::new();
    for Call { table, machine, arguments, .. } in calls {
        for limit in table.order(&machine.device).bans().limits {
            let holds = |test: &Test| test.holds(&|at| arguments[at], &[3]);
            if let [first, last] = limit.tests
                && holds(first)
            {
                seen.insert((limits::text(table.instance.function(), limit.tests), holds(last)));
            }
        }
    }
    let is_seen = |text: &str| [false, true].iter().all(|holds| seen.contains(&(text.to_owned(), *holds)));
    assert!(caches::LIMITS.into_iter().all(is_seen), "{seen:?}");
}

fn the_header_agrees(project: &Project, calls: &[Call]) {
    project.tune("export -o tuned.h").ok();
    project.write("main.cpp", functions::c_program(&project.read("tuned.h"))).write("c.c", "#include \"tuned.h\"\n");
    let strict = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"];
    project.command("cc").args(strict).args(["-std=c99", "-fsyntax-only", "c.c"]).ok();
    project.command("c++").args(strict).args(["-std=c++11", "-ftrapv", "main.cpp", "-o", "main"]).ok();
    let answers = |device: &dyn Fn(&Call) -> String| {
        project.write("calls.txt", String::from_iter(calls.iter().map(|call| call.line(&device(call)))));
        let input = File::open(project.root().join("calls.txt")).unwrap();
        let answers = project.command(project.root().join("main")).stdin(input).ok().stdout;
        assert_eq!(answers.lines().count(), calls.len());
        Vec::from_iter(answers.lines().map(|line| Vec::from_iter(line.split_whitespace().map(String::from))))
    };
    let mut seen = BTreeSet::new();
    for (call, answer) in calls.iter().zip(answers(&|call| call.machine.device.id())) {
        let (name, allowed, line) = (&*call.table.instance.function().name, call.allowed(), call.line("device"));
        // Only these have `define`s with values that no row was written for.
        let may_lack_row = name == "ranged" || (name == "sized" && !call.is_of_workload);
        let (launched, mut offered) = (call.launched(), answer[2..].to_vec());
        let mut distinct = BTreeSet::new();
        offered.retain(|config| distinct.insert(config.clone()));
        assert!(offered == allowed || (may_lack_row && allowed.starts_with(&offered)), "{line}{offered:?} {allowed:?}");
        assert!(answer[1] == launched || (may_lack_row && answer[1] == "-"), "{line}{answer:?} {launched}");
        assert!(answer[0] == answer[1] || (name == "limited" && answer[0] == "-"), "{line}{answer:?}");
        seen.insert((name, answer[0] == launched && launched != "-"));
    }
    assert!(functions::functions().iter().all(|(name, _)| seen.contains(&(name, true))), "{seen:?}");

    // A name that two devices have gives only what both may launch.
    let is_twin = |call: &Call| call.machine.device.label == "TWIN";
    let by_name = calls.iter().zip(answers(&|_| "TWIN".into())).filter(|(call, it)| is_twin(call) && it[0] != "-");
    let found = Vec::from_iter(by_name);
    assert!(found.len() > RANDOM_CALLS);
    for (call @ Call { table, machine, arguments, .. }, answer) in found {
        let config = table.configs.iter().position(|config| config.0[0].to_string() == answer[0]).unwrap();
        assert!(!call.is_limited(answer[0].parse().unwrap()));
        assert!(table.order(&machine.device).bans().of(config).is_none());
        assert!(machine.allows(table.instance, &table.configs[config], arguments));
    }
}

fn the_program_agrees(project: &Project, calls: &[Call]) {
    project.write("calls.txt", String::from_iter(calls.iter().map(|call| call.line("-"))));
    let answers = project.cargo("run -q").env("TUNE_MODE", "offline").ok().stdout;
    assert_eq!(answers.lines().count(), calls.len());
    for (call, answer) in calls.iter().zip(answers.lines()) {
        let wanted = call.allowed().into_iter().next().or_else(|| Some(format!("r{}", call.last_resort()?)));
        let wanted = wanted.unwrap_or("-".into());
        // Where a walk is made, what an earlier one found is tried first.
        let may_differ = call.table.instance.label() == "product" && wanted.starts_with('r') && answer.starts_with('r');
        assert!(answer == wanted || may_differ, "{}{answer} {wanted}", call.line("-"));
    }
    assert!(answers.contains('r') && answers.contains('-'), "no call falls to a last resort, or none is refused");
}

/// The lines of a table that a command printed, in cells.
fn cells(table: &str) -> Vec<Vec<&str>> {
    table.lines().skip(1).map(|line| line.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect()).collect()
}

fn bench_agrees(project: &Project, tables: &[Table], machine: &Machine) {
    let outcome = project.tune("bench").run();
    let lines = cells(&outcome.stdout);
    for table in tables {
        let of_table = Vec::from_iter(lines.iter().filter(|line| line[0] == table.instance.label()));
        assert!(!of_table.is_empty(), "{}", outcome.text());
        for line in of_table {
            // A range that has only borrowed rows is timed at its largest case.
            let function = table.instance.function();
            let whole = function.workloads.iter().position(|workload| function.workload_text(workload) == line[2]);
            let arguments =
                whole.map(|at| table.instance.arguments(at)).or(sizes::call(table.instance, line[2])).unwrap();
            let call = Call { table, machine, arguments, is_of_workload: true };
            assert_eq!(line[6], format!("P={}", call.launched()), "{line:?}");
        }
    }
}

/// It checks the default, and what is launched for the largest call of each workload or region that launches it.
fn verify_agrees(project: &Project, functions: &[&str], calls: &[Call]) {
    let outcome = project.tune("verify --quick").args(functions).run();
    let named = cells(&outcome.stdout).into_iter().map(|line| (line[0].to_owned(), line[5].to_owned()));
    let launched = calls.iter().filter(|call| call.is_of_workload && call.launched() != "-");
    let launched = launched.map(|call| (call.table.instance.label(), format!("P={}", call.launched())));
    let defaults = calls.iter().map(|call| (call.table.instance.label(), "P=0".to_owned()));
    assert_eq!(BTreeSet::from_iter(named), launched.chain(defaults).collect(), "{}", outcome.text());
}
