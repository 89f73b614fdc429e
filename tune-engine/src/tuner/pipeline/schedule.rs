//! Divides a time limit between the search and the finals, by what their steps are measured to cost.
//!
//! One configuration is verified before the search. That tells what verifying costs, and is the result if time runs out
//! before another is verified. So every later step can be refused once a deadline has passed.

use super::records::Records;
use crate::tuner::interface::Part;
use crate::tuner::measuring::race_length;
use crate::tuner::policy;
use crate::tuner::running::locked;
use std::time::Duration;

/// When a search that began at `started` must end, if there is a limit.
pub fn search_end(records: &Records, started: Duration) -> Option<Duration> {
    let (context, limit) = (records.context, records.context.budget.limit?);
    if let Part::Shard(_) = context.task.part {
        return Some(limit);
    }
    let (finals, compiling) = (records.finals().len() as f64, locked(&context.compile_time).as_secs_f64());
    let (mut runs, mut races, mut leaders) = (0.0, 0.0, 0);
    for (at, workload) in records.workloads.iter().enumerate() {
        let best = Duration::from_nanos(records.measurements.best_time(at).unwrap_or(0.0) as u64);
        let (run, count) = (workload.state.run_time(best).as_secs_f64(), records.leader_count(at));
        let race = match workload.given.sample {
            // Up to two sizes are added for each sample.
            Some(_) => 3.0 * policy::RACE_AT_ONE_SIZE.as_secs_f64(),
            None => race_length(count + 1, limit.as_nanos() as f64 / finals).1 / 1e9,
        };
        races += race.max(run * (count * (1 + policy::LEAST_ROUNDS)) as f64);
        (runs, leaders) = (runs + run, leaders.max(count));
    }
    let (verifying, seconds) = (records.verifying_time.as_secs_f64(), limit.as_secs_f64());
    let needed = finals * (compiling + verifying) + runs * 2.0 * (1 + policy::HURRIED_ROUNDS) as f64;
    let wanted = match records.undecided.is_empty() {
        true => finals * (leaders as f64 * compiling + *policy::FINALISTS.end() as f64 * verifying) + races,
        // The kernel may have a limit, and what finding that costs is not known.
        false => seconds,
    };
    let reserve = needed.max(wanted.min(seconds * policy::MOST_FOR_FINALS - verifying));
    let earliest = started.as_secs_f64() + seconds * policy::LEAST_FOR_SEARCH;
    Some(Duration::try_from_secs_f64((seconds - reserve).max(earliest)).map_or(limit, |end| end.min(limit)))
}

/// The time past which nothing more is verified. Where one configuration takes long, that leaves room for a second.
pub fn last_deadline(records: &Records) -> Duration {
    let verifying_ends = records.context.budget.limit_times(policy::VERIFYING_ENDS);
    verifying_ends.saturating_add(records.first_verifying_time.unwrap_or_default())
}

/// When the parts of one final should end, since the task began. Without a limit they are far off.
#[derive(Clone, Copy, Default)]
pub struct Deadlines {
    /// Races hurry from here on, to leave time for verifying.
    pub planned_races: Duration,
    /// No step of a race begins after this.
    pub races: Duration,
    /// A finalist that is only nice to have must be verified by this.
    pub planned: Duration,
    /// One that is always a finalist is left out if it cannot be verified by this.
    pub latest: Duration,
}

impl Deadlines {
    /// Those of the next of `count` finals, which share what is left evenly.
    pub fn for_next_of(count: usize, records: &Records) -> Self {
        let (budget, now) = (&records.context.budget, records.context.budget.elapsed());
        let share = |end: Duration| now.min(end) + end.saturating_sub(now) / count as u32;
        let planned = share(budget.limit_times(1.0));
        Self {
            planned_races: planned.saturating_sub(records.verifying_time * *policy::FINALISTS.start() as u32),
            races: share(budget.limit_times(policy::RACING_ENDS)),
            planned,
            latest: share(last_deadline(records)),
        }
    }
}
