//! Finds the configurations that a launch falls to where no row is valid, so that tuning can verify them.

use super::rules::{has_possible_offsets, total_elements, with};
use super::variables::varied;
use crate::choice::last_resort;
use crate::instance::Instance;
use std::collections::HashSet;
use tune_core::tuning::{Config, MOST_BUFFER_BYTES, Value};
use tune_engine::problem::{Case, FLOATS, LastResort};
use tune_spec::eval::{Env, Properties};

/// The calls in which every argument is drawn at once.
const MIXED: u64 = 48;
/// The steps that a call may have beyond the workload's. An argument that counts a loop's trips makes each look slower.
const MORE_STEPS: usize = 64;
/// The configurations that meet a call's `require`s and still cannot be launched, after which none is expected to be.
const MOST_REFUSALS: usize = 64;

/// For calls like `workloads`, what comes after the `rows`: the default, and then the first in the runtime's walk. The
/// calls are only looked at, and never run, so they reach as far as their types do.
pub fn last_resorts(
    instance: &Instance,
    device: Properties,
    workloads: &[&Case],
    rows: &[Config],
    can_launch: &dyn Fn(&Config, &Case) -> bool,
) -> Vec<LastResort> {
    let first_in_walk = |call: &Case| {
        let mut refusals = 0..MOST_REFUSALS;
        let found =
            last_resort(instance, &call.arguments, device, &mut |it| can_launch(it, call) || refusals.next().is_none());
        found.filter(|config| can_launch(config, call))
    };
    let (default, mut all) = (instance.default_config(), Vec::<LastResort>::new());
    let mut seen = HashSet::new();
    for call in workloads
        .iter()
        .flat_map(|workload| calls_like(instance, device, workload))
        .filter(|call| seen.insert(call.clone()))
    {
        let mut known = rows.iter().chain(all.iter().map(|resort| &resort.config));
        if !known.any(|config| can_launch(config, &call)) {
            let next = can_launch(&default, &call).then(|| default.clone()).or_else(|| first_in_walk(&call));
            all.extend(next.map(|config| LastResort { config, is_needed: true }));
        }
    }
    // A device with tighter limits falls to these.
    let default = workloads.iter().any(|call| can_launch(&default, call)).then_some(default);
    for config in default.into_iter().chain(workloads.iter().filter_map(|call| first_in_walk(call))) {
        if !rows.contains(&config) && all.iter().all(|known| known.config != config) {
            all.push(LastResort { config, is_needed: false });
        }
    }
    all
}

/// The workload with each argument changed in turn, with all its sizes changed alike, and with everything changed.
fn calls_like(instance: &Instance, device: Properties, workload: &Case) -> Vec<Case> {
    let (function, own) = (instance.function(), &workload.arguments);
    let integers = (0..=40).flat_map(|bits| [(1 << bits) + 1, 1 << bits]).map(Value::Int);
    let constants = function.partial_constants(&instance.default_config().0, &instance.types).0;
    let steps = |args: &[Value]| {
        let env = Env { constants: &constants, args, instance: &instance.types, device, ..Env::default() };
        function.steps(env, &vec![0; function.buffers().count()]).map_or(0, |steps| steps.len())
    };
    let most_steps = steps(own) + MORE_STEPS;
    let values = |arg: usize| -> Vec<Value> {
        let all: Vec<Value> = match own[arg] {
            Value::Bool(flag) => vec![Value::Bool(!flag)],
            Value::Float(_) => FLOATS.map(Value::Float).into(),
            Value::Int(_) | Value::Large(_) => {
                let ascending = integers.clone().take_while(|value| steps(&with(own, arg, *value)) <= most_steps);
                ascending.chain([0, -1].map(Value::Int)).collect()
            }
        };
        all.into_iter().filter(|value| function.workload_value(arg, *value).is_ok()).collect()
    };
    let choices = Vec::from_iter(varied(instance).into_iter().map(|arg| (arg, values(arg))));
    let mut all =
        Vec::from_iter(choices.iter().flat_map(|(arg, values)| values.iter().map(|value| with(own, *arg, *value))));
    let alike = |value| function.size_args().into_iter().fold(own.clone(), |args, arg| with(&args, arg, value));
    all.extend(integers.clone().take(14).map(alike));
    all.extend((0..MIXED).map(fastrand::Rng::with_seed).map(|mut rng| {
        let mut drawn = |values: &[Value]| rng.choice(values.iter().take(16)).copied().filter(|_| rng.bool());
        choices.iter().fold(own.clone(), |args, (arg, values)| with(&args, *arg, drawn(values).unwrap_or(own[*arg])))
    }));
    all.retain(|args| total_elements(instance, args).is_some_and(|elements| elements <= MOST_BUFFER_BYTES));
    all.retain(|args| has_possible_offsets(instance, args, instance.backend));
    all.into_iter().map(Case::probe).collect()
}
