//! The rows of a C header: one for a plain workload, and for a range one for each configuration of each region.

use super::c_expr::c_expr;
use crate::measured::{LaunchedRegion, Measured};
use std::collections::BTreeSet;
use tune_core::tuning::{Config, Value};
use tune_spec::eval::Env;
use tune_spec::expr::{Binary, Expr};

pub(super) struct Row<'a> {
    pub(super) of: &'a Measured,
    pub(super) config: Config,
    /// 0 for a region.
    pub(super) time_ns: u64,
    /// A call that it serves, which gives the values of `define`s.
    pub(super) arguments: Vec<Value>,
    /// For a region, C conditions that the calls which it serves all meet.
    pub(super) tests: Option<Vec<String>>,
}

/// In the order that a launch tries them. `name` gives an argument's name in C.
pub(super) fn rows<'a>(of: &'a Measured, name: &dyn Fn(usize) -> String) -> Vec<Row<'a>> {
    if of.regions.is_empty() {
        let row = |(params, time_ns): &(String, u64)| {
            let config = of.function().config_from_text(params).unwrap_or_default();
            Row { of, config, time_ns: *time_ns, arguments: of.arguments.clone(), tests: None }
        };
        return of.launched.iter().map(row).collect();
    }
    let mut rows = Vec::new();
    for region in &of.regions {
        let within = bounds_tests(of, region, name);
        for config in &region.configs {
            let before = rows.len();
            for (arguments, tests) in config_tests(of, region, config, name) {
                rows.push(Row {
                    of,
                    config: config.clone(),
                    time_ns: 0,
                    arguments,
                    tests: Some([within.clone(), tests].concat()),
                });
            }
            // One that suits every call leaves none for the rest.
            if rows[before..].iter().any(|row| row.tests.as_ref() == Some(&within)) {
                break;
            }
        }
    }
    rows
}

/// A region is open where no other lies beyond it, as it is for a launch.
fn bounds_tests(of: &Measured, region: &LaunchedRegion, name: &dyn Fn(usize) -> String) -> Vec<String> {
    let axes = of.function().workloads[of.workload].range.iter().flat_map(|range| &range.axes);
    let mut tests = Vec::new();
    for (at, (axis, bounds)) in axes.zip(&region.bounds).enumerate() {
        let is_last = *bounds.end() == of.whole.end(at);
        tests.extend(
            (bounds.start() > axis.bounds.start()).then(|| format!("{} >= {}LL", name(axis.arg), bounds.start())),
        );
        tests.extend((!is_last).then(|| format!("{} <= {}LL", name(axis.arg), bounds.end())));
    }
    tests
}

/// For each variant of a configuration that was measured in a region: a call, and what other calls must meet to share
/// its row. Where that cannot be written in C, they must be the same call.
fn config_tests(
    of: &Measured,
    region: &LaunchedRegion,
    config: &Config,
    name: &dyn Fn(usize) -> String,
) -> Vec<(Vec<Value>, Vec<String>)> {
    let (function, types) = (of.function(), &of.instance.types);
    let constants = function.partial_constants(&config.0, types).0;
    let names_argument = |expr: &&Expr| expr.any(|part| matches!(part, Expr::Arg(_)));
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for args in region.calls.iter().filter(|args| function.allows_on_some_device(config, types, args)) {
        let env = Env { constants: &constants, args, instance: types, ..Env::default() };
        let as_here = |value: &Expr| {
            Some(Expr::Binary(Binary::Eq, Box::new(value.clone()), Box::new(Expr::Literal(env.eval(value).ok()?))))
        };
        let defined = function.defines.iter().map(|define| &define.value).filter(names_argument).filter_map(as_here);
        let mut tests = Vec::new();
        for condition in function.requires.iter().filter(names_argument).cloned().chain(defined) {
            match c_expr(&condition, &env, name) {
                Some(test) => tests.push(test),
                None => condition.walk(&mut |part| {
                    if let Expr::Arg(arg) = part {
                        tests.push(format!("(double){} == {:e}", name(*arg), args[*arg].as_float()));
                    }
                }),
            }
        }
        all.extend(seen.insert(tests.clone()).then(|| (args.clone(), tests)));
    }
    all
}
