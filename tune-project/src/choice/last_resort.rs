//! Finds the configuration that a launch falls to when no row, and not the default, is valid for a call.

use crate::instance::Instance;
use tune_core::table::Walk;
use tune_core::tuning::{Config, Value};
use tune_spec::eval::{Env, Properties};

/// The first configuration in a launch's [`Walk`] that meets the `require`s and `define`s in the call with these
/// `arguments`, and that `accepts` takes.
pub fn last_resort(
    instance: &Instance,
    arguments: &[Value],
    device: Properties,
    accepts: &mut dyn FnMut(&Config) -> bool,
) -> Option<Config> {
    let (function, types) = (instance.function(), &instance.types[..]);
    let mut walk = Walk::new(function.params.iter().map(|param| &param.values[..]));
    // For each requirement that has been broken, a bit for each parameter that it depends on.
    let mut params_of = vec![None; function.requires.len()];
    for _ in 0..Walk::MOST_STEPS {
        let config = Config(walk.current().collect());
        let mut params_at_fault = u64::MAX;
        if let Ok(constants) = function.constants(&config, types) {
            let env = Env { constants: &constants, args: arguments, instance: types, device, ..Env::default() };
            match function.requires.iter().position(|require| !env.holds(require)) {
                Some(broken) => {
                    let bits = || function.params_in(&function.requires[broken]).iter().map(|at| 1u64 << at).sum();
                    params_at_fault = *params_of[broken].get_or_insert_with(bits);
                }
                None if function.variant(&config, types, arguments).is_ok() && accepts(&config) => return Some(config),
                None => {}
            }
        }
        if !walk.skip(params_at_fault) {
            break;
        }
    }
    None
}

#[test]
fn the_last_resort_is_the_least_that_is_valid_and_accepted() {
    let instance = crate::test_instance::instance(
        "params(A = [8, 2, 4], B = 1..=100, C = 1..=100, D = 1..=100), define(E = 9 / (n - A)),
         require(A * D >= n, A <= device.max_group_size), workload(n = 9)",
        "n: u32",
    );
    let found = |n, max_group_size, accepts: fn(&Config) -> bool| {
        let device = Properties { max_group_size, ..Properties::default() };
        let config = last_resort(&instance, &[Value::Int(n), Value::Int(0)], device, &mut |it| accepts(it));
        config.map(|config| instance.function().config_text(&config))
    };
    assert_eq!(found(1, 8, |_| true).unwrap(), "A=2 B=1 C=1 D=1");
    assert_eq!(found(1, 8, |config| config.0[3] > 0).unwrap(), "A=2 B=1 C=1 D=2");
    assert_eq!(found(797, 8, |_| true).unwrap(), "A=8 B=1 C=1 D=100");
    assert_eq!(found(797, 4, |_| true), None);
}
