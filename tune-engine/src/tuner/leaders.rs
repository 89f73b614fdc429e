//! Times a workload's leaders again where there are more of them than a final has room for.

use super::error::{Error, StepError};
use super::event::FinalStep;
use super::finalists::{FINALISTS, Selector};
use super::verification::verify;
use crate::timing::heats;
use tune_core::tuning::{Config, Fault};

/// A leader's time in the search is within this many times the best. On a shared machine, the best itself
/// can seem over twice as slow for some seconds.
const LEADING: f64 = 3.0;
/// The same where the best takes over this many nanoseconds, so that each further leader costs much.
const LEADING_IF_SLOW: f64 = 1.5;
const SLOW_NS: f64 = 20e6;
/// They are at most this share of the configurations that have a time,
const SHARE: f64 = 0.25;
/// as far as that is between these counts.
const LEADERS: std::ops::RangeInclusive<usize> = 8..=24;

/// Replaces the leaders' times for this run. The journal keeps those of the search.
pub fn time_again(selector: &mut Selector, workload: usize, search_ns: f64) -> Result<(), Error> {
    let (budget, solved) = (&selector.runner.context.budget, &selector.records.workloads[workload]);
    let leaders = leaders(selector.records.measurements.ranking(workload));
    // Under a time limit, the finals that are still to be held keep most of what is left.
    let deadline = budget.time_left().map(|left| budget.elapsed() + left / (3 * selector.finals_left() as u32));
    let is_hurried = || budget.is_hurried() || deadline.is_some_and(|deadline| budget.elapsed() > deadline);
    if leaders.len() <= *FINALISTS.end() || is_hurried() {
        return Ok(());
    }
    selector.show(FinalStep::Heats { leaders: leaders.len() });
    let (mut configs, mut estimates) = (Vec::new(), Vec::new());
    for (config, estimate) in leaders.into_iter().take_while(|_| !is_hurried()) {
        match verify(selector.runner, &solved.state, &solved.right, &config) {
            Ok(_) => {
                configs.push(config);
                estimates.push(estimate);
            }
            Err(StepError::Rejected(rejection)) if rejection.fault != Fault::Timeout => {
                selector.records.disqualify(workload, &config, &solved.given.case, rejection);
            }
            Err(StepError::Fatal(error)) => return Err(error),
            // The final deals with a lost worker, which also held the leaders so far.
            Err(StepError::Rejected(_) | StepError::Disturbed(_)) => return Ok(()),
        }
    }
    if configs.len() <= *FINALISTS.start() {
        return Ok(());
    }
    let timed = selector.runner.timed(&solved.state, |stopwatch| {
        heats::run(&estimates, search_ns, is_hurried, |leader, launches| stopwatch(&configs[leader], launches))
    });
    for (config, time) in configs.iter().zip(timed.unwrap_or_default()) {
        selector.records.measurements.correct(workload, config, time);
    }
    Ok(())
}

fn leaders(mut ranking: Vec<(Config, f64)>) -> Vec<(Config, f64)> {
    let best = ranking.first().map_or(0.0, |(_, time)| *time);
    ranking.truncate(((ranking.len() as f64 * SHARE) as usize).clamp(*LEADERS.start(), *LEADERS.end()));
    ranking.retain(|(_, time)| *time <= best * if best > SLOW_NS { LEADING_IF_SLOW } else { LEADING });
    ranking
}
