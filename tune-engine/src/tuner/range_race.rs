//! Times a range's contenders in turns at one size.

use super::context::CaseState;
use super::error::{Error, StepError};
use super::finalists::Selector;
use super::right_output::RightOutput;
use super::verification::verify;
use crate::range::Time;
use crate::timing::finals;
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// A contender that is expected to take this many times the best is not run,
const REACH: f64 = 2.0;
/// unless it takes no more than this many nanoseconds.
const CHEAP_NS: f64 = 2e6;
/// A range has many sizes, and neighbours even out each other's noise. So each gets less time than a final does.
const ENOUGH: Duration = Duration::from_millis(300);

/// A size to race at.
pub struct Track<'s> {
    pub state: &'s CaseState,
    pub right: &'s RightOutput,
    /// The workload against which a fault is recorded.
    pub workload: usize,
}

/// `expected` with a measured time for each contender that has a chance. One that fails is disqualified, and invalid.
pub fn race(selector: &mut Selector, track: &Track, configs: &[Config], expected: &[Time]) -> Result<Vec<Time>, Error> {
    let (mut times, mut forgiven) = (expected.to_vec(), Vec::new());
    loop {
        let best = times.iter().filter_map(|time| time.nanos()).fold(f64::INFINITY, f64::min);
        let has_chance = |at: &usize| times[*at].nanos().is_some_and(|nanos| nanos <= CHEAP_NS.max(best * REACH));
        let racers: Vec<usize> = (0..configs.len()).filter(has_chance).collect();
        let estimates: Vec<f64> = racers.iter().filter_map(|at| times[*at].nanos()).collect();
        let entrants: Vec<&Config> = racers.iter().map(|at| &configs[*at]).collect();
        let (racer, error) = match time_in_turns(selector, track, &entrants, &estimates) {
            Ok(measured) => {
                // The machine may have been faster or slower when the others were timed.
                let scale = measured.iter().copied().fold(f64::INFINITY, f64::min) / best;
                for time in &mut times {
                    if let Time::Measured(nanos) | Time::Foreseen(nanos) = time {
                        *nanos *= scale;
                    }
                }
                racers.iter().zip(measured).for_each(|(at, nanos)| times[*at] = Time::Measured(nanos));
                return Ok(times);
            }
            Err(dropout) => dropout,
        };
        let config = entrants[racer];
        match error {
            // The worker that all share was lost in this one's turn, which need not be its doing.
            error if error.is_worth_a_retry() && !forgiven.contains(&config) => {
                forgiven.push(config);
                continue;
            }
            StepError::Rejected(rejection) if rejection.fault == Fault::Limit => {}
            error => selector.drop_out(track.workload, config, &track.state.case, error)?,
        }
        times[racers[racer]] = Time::Invalid;
    }
}

/// Each entrant's time, or the position of the one at which that broke off.
fn time_in_turns(
    selector: &mut Selector,
    Track { state, right, .. }: &Track,
    entrants: &[&Config],
    estimates: &[f64],
) -> Result<Vec<f64>, (usize, StepError)> {
    if entrants.is_empty() {
        return Ok(Vec::new());
    }
    for (entrant, config) in entrants.iter().enumerate() {
        verify(selector.runner, state, right, config).map_err(|error| (entrant, error))?;
    }
    let budget = &selector.runner.context.budget;
    let (_, standings) = selector.runner.timed(state, |stopwatch| {
        let deadline = budget.elapsed() + ENOUGH;
        let time = |entrant: usize, launches| stopwatch(entrants[entrant], launches).map_err(|error| (entrant, error));
        finals::run(estimates, None, 0.0, || budget.is_hurried() || budget.elapsed() > deadline, time)
    })?;
    Ok(standings.into_iter().map(|standing| standing.time).collect())
}
