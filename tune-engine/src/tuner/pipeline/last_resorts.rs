//! Verifies what a launch falls to where no finalist is valid: the default, and then the last resorts.

use super::finals::Finals;
use crate::problem::{Case, LastResort};
use crate::tuner::interface::Error;
use crate::tuner::policy;
use crate::tuner::verifying::bases;
use std::collections::BTreeSet;
use tune_core::tuning::Config;

/// Gives those that are right. `rows` are the configurations that a launch tries first.
pub fn verify_last_resorts(finals: &mut Finals, rows: &[Config]) -> Result<Vec<Config>, Error> {
    let (context, workloads) = (finals.context, finals.records.workloads);
    let calls = Vec::from_iter(bases(workloads, &[]).into_iter().map(|base| &workloads[base].given.case));
    let (mut given_up, mut attempts) = (BTreeSet::new(), 0);
    loop {
        let can_launch = |config: &Config, call: &Case| {
            !finals.records.is_out(config)
                && !given_up.contains(config)
                && !context.faults.refuses(call, config)
                && context.fits_device(context.subject(), config, call).is_ok()
        };
        let (right, mut open): (Vec<_>, Vec<_>) =
            (context.task.problem.last_resorts(&calls, rows, &can_launch).into_iter())
                .partition(|resort| finals.records.passed.contains_key(&resort.config));
        open.retain(|LastResort { config, is_needed }| {
            *is_needed || finals.can_verify_by(config, context.budget.limit_times(1.0))
        });
        if open.is_empty() || attempts >= policy::LAST_RESORTS || context.budget.is_interrupted() {
            finals.is_cut_short |= context.budget.is_interrupted() && open.iter().any(|resort| resort.is_needed);
            return Ok(right.into_iter().map(|resort| resort.config).collect());
        }
        // Those that were still to come may be needed no more, once one has failed and the next has taken its place.
        for LastResort { config, .. } in open.into_iter().take(policy::LAST_RESORTS - attempts) {
            attempts += 1;
            if !finals.deciding_limits(0, |finals| finals.verify_last_resort(&config))? {
                given_up.insert(config);
                break;
            }
        }
    }
}
