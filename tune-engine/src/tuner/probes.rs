//! Chooses the tiny, odd and non-dividing sizes at which finalists are verified.

use tune_spec::config::Config;
use tune_spec::eval::{Env, Properties};
use tune_spec::expr::Value;
use tune_spec::problem::{Problem, fits_reference};

/// What each probe aims for in its first, second and third size. They differ so that swapped indices show.
const LADDER: [[i64; 3]; 6] =
    [[1, 1, 1], [3, 2, 5], [17, 13, 7], [67, 131, 37], [1031, 263, 523], [100_003, 1021, 2053]];
/// The most elements in a probe's buffer, so that a slow reference stays quick.
const MOST_ELEMENTS: u64 = 1 << 18;
/// The largest step in which `require` is expected to allow sizes.
const MOST_GRAIN: i64 = 1 << 14;

/// Arguments like `base`, a workload's, but with other sizes that `require` allows for `config`.
/// None is larger than in `base`: a kernel may have limits above that which its author never wrote down.
pub fn sizes(problem: &Problem, config: &Config, base: &[Value], device: Properties) -> Vec<Vec<Value>> {
    let (function, instance) = (problem.function(), &problem.instance[..]);
    let (constants, _) = function.partial_constants(&config.0);
    let is_allowed = |args: &[Value]| {
        let env = Env { constants: &constants, args, instance, device, ..Env::default() };
        let reference = problem.reference.as_ref().map_or(function, |unit| &unit.function);
        function.broken_requirement(&env).is_none() && fits_reference(function, reference, args, instance)
    };
    let sized = |index: usize| match base[index] {
        Value::Int(size @ 2..) => Some((index, size)),
        _ => None,
    };
    let sizes: Vec<(usize, i64)> = function.size_args().into_iter().filter_map(sized).collect();
    let is_small = |args: &Vec<Value>| {
        function.lengths(args, instance).is_ok_and(|lengths| lengths.iter().all(|len| *len <= MOST_ELEMENTS))
    };
    let mut probes = Vec::new();
    for rung in LADDER {
        let targets = |halvings: u32| -> Vec<i64> {
            sizes
                .iter()
                .enumerate()
                .map(|(at, (_, size))| rung[at % 3].min(size - 1) >> halvings)
                .map(|target| if halvings > 0 { target | 1 } else { target })
                .collect()
        };
        let attempts: Vec<_> = (0..8).map(|halvings| approach(base, &sizes, &targets(halvings), &is_allowed)).collect();
        // Where `require` allows nothing small, a large probe is better than none.
        let probe = attempts.iter().find(|args| is_small(args)).or(attempts.last());
        probes.extend(probe.filter(|args| *args != base && !probes.contains(*args)).cloned());
    }
    probes
}

/// Moves each size in turn as near to its target as is allowed.
fn approach(
    base: &[Value],
    sizes: &[(usize, i64)],
    targets: &[i64],
    is_allowed: &dyn Fn(&[Value]) -> bool,
) -> Vec<Value> {
    let mut args = base.to_vec();
    // The second pass serves sizes that must be at least another, such as a leading dimension.
    for (&(index, size), &target) in sizes.iter().zip(targets).cycle().take(2 * sizes.len()) {
        let held = args[index];
        // The workload is valid, so whatever its size must be a multiple of divides it.
        let grains = (1..=MOST_GRAIN.min(size)).filter(|grain| size % grain == 0);
        let mut values = grains
            .map(|grain| if grain == 1 { target } else { ((target / grain) | 1) * grain })
            .filter(|value| *value < size);
        let is_moved = values.any(|value| {
            args[index] = Value::Int(value);
            is_allowed(&args)
        });
        if !is_moved {
            args[index] = held;
        }
    }
    if args != base {
        return args;
    }
    // Sizes that must be equal can only move together.
    sizes.iter().for_each(|(index, size)| args[*index] = Value::Int(targets[0].min(*size)));
    if is_allowed(&args) { args } else { base.to_vec() }
}
