//! Holds a final for each workload, until each has a winner that has failed nowhere.

use super::error::{Error, StepError};
use super::event::{Event, FinalStep, Warning};
use super::finalists::{Entrant, Selector};
use super::leaders;
use super::range_final;
use super::records::Records;
use super::reference::SolvedWorkload;
use super::report::{Finalist, RangeReport};
use super::runner::Runner;
use super::verification::verify;
use crate::timing::CLEAR_LOSER;
use crate::timing::finals::{self, Standing};

/// A clear loser that takes more nanoseconds than this has no turns in a final. Its time is that of the search.
const SITS_OUT_NS: f64 = 20e6;

/// What the finals give.
#[derive(Default)]
pub struct Finals {
    /// Each workload's finalists, the winner first. A sample has none.
    pub finals: Vec<Vec<Finalist>>,
    pub ranges: Vec<RangeReport>,
}

/// What has a final of its own.
#[derive(Clone, Copy, PartialEq)]
enum Contest {
    Workload(usize),
    Range(usize),
}

impl Finals {
    /// The winner of one contest may yet fail in another.
    fn is_decided(&self, contest: Contest, records: &Records) -> bool {
        match contest {
            Contest::Workload(at) => self.finals[at].first().is_some_and(|winner| !records.is_banned(&winner.config)),
            Contest::Range(range) => self.ranges.iter().filter(|report| report.range == range).any(|report| {
                report.regions.iter().flat_map(|region| &region.configs).all(|config| !records.is_banned(config))
            }),
        }
    }
}

pub fn hold_finals<'a>(records: &mut Records<'a>, runner: &mut Runner<'a>) -> Result<Finals, Error> {
    let context = runner.context;
    runner.is_searching = false;
    let mut held = Finals { finals: vec![Vec::new(); records.workloads.len()], ranges: Vec::new() };
    let contest = |(at, workload): (usize, &SolvedWorkload)| {
        workload.given.sample.as_ref().map_or(Contest::Workload(at), |sample| Contest::Range(sample.range))
    };
    let mut contests: Vec<Contest> = records.workloads.iter().enumerate().map(contest).collect();
    contests.dedup();
    let search_ns = context.budget.elapsed().as_nanos() as f64 / contests.len() as f64;
    let mut selector = Selector::new(records, runner, contests.len());
    while let Some(&contest) = contests.iter().find(|contest| !held.is_decided(**contest, selector.records)) {
        selector.finals_held = contests.iter().filter(|contest| held.is_decided(**contest, selector.records)).count();
        match contest {
            Contest::Workload(workload) => {
                if held.finals[workload].is_empty() {
                    leaders::time_again(&mut selector, workload, search_ns)?;
                }
                held.finals[workload] = hold_final(&mut selector, workload, search_ns)?;
            }
            Contest::Range(range) => {
                held.ranges.retain(|report| report.range != range);
                held.ranges.push(range_final::hold(&mut selector, range)?);
            }
        }
    }
    context.faults.lift_limits();
    selector.verify_due();
    held.finals.iter_mut().for_each(|finalists| finalists.retain(|it| !selector.records.is_banned(&it.config)));
    if let Some(default) = &context.default
        && let Some(rejection) = selector.records.measurements.banned().get(default)
    {
        context.emit(Event::Warning(Warning::DefaultRejected(selector.describe(default, rejection))));
    }
    Ok(held)
}

/// Holds one workload's final, and again without each entrant that fails in it.
fn hold_final(selector: &mut Selector, workload: usize, search_ns: f64) -> Result<Vec<Finalist>, Error> {
    let mut forgiven = Vec::new();
    loop {
        let entrants = selector.entrants(workload)?;
        let Dropout { entrant, error } = match race(selector, workload, &entrants, search_ns) {
            Ok(finalists) => return Ok(finalists),
            Err(dropout) => dropout,
        };
        let config = &entrants[entrant].config;
        match error {
            // The worker that all entrants share was lost in this one's turn, which need not be its doing.
            error if error.is_worth_a_retry() && !forgiven.contains(config) => forgiven.push(config.clone()),
            error => selector.drop_out(workload, config, &selector.records.workloads[workload].given.case, error)?,
        }
    }
}

/// The entrant at which a final broke off.
struct Dropout {
    entrant: usize,
    error: StepError,
}

/// Times the entrants in turns, but for costly ones that have no chance.
fn race(
    selector: &mut Selector,
    workload: usize,
    entrants: &[Entrant],
    search_ns: f64,
) -> Result<Vec<Finalist>, Dropout> {
    let (context, workload) = (selector.runner.context, &selector.records.workloads[workload]);
    let is_incumbent = |entrant: usize| Some(&entrants[entrant].config) == workload.given.incumbent.as_ref();
    let best = entrants.iter().map(|entrant| entrant.estimate).fold(f64::INFINITY, f64::min);
    let takes_turns =
        |entrant: &usize| is_incumbent(*entrant) || entrants[*entrant].estimate <= SITS_OUT_NS.max(best * CLEAR_LOSER);
    let racers: Vec<usize> = (0..entrants.len()).filter(takes_turns).collect();
    // Most were measured by another worker, so this one has yet to compile them and warm them up. Nor is the journal's
    // word enough for one that may be launched.
    for (entrant, Entrant { config, .. }) in entrants.iter().enumerate() {
        if racers.contains(&entrant) || !selector.records.is_verified_now(workload, config) {
            let verified = verify(selector.runner, &workload.state, &workload.right, config);
            verified.map_err(|error| Dropout { entrant, error })?;
        }
    }
    let estimates: Vec<f64> = racers.iter().map(|entrant| entrants[*entrant].estimate).collect();
    let incumbent = racers.iter().position(|entrant| is_incumbent(*entrant));
    let (progress, mut rounds) = (selector.progress(), vec![0; racers.len()]);
    let (winner, standings) = selector.runner.timed(&workload.state, |stopwatch| {
        let time = |racer: usize, launches| {
            rounds[racer] += 1;
            context.emit(progress(FinalStep::Timing { round: rounds[racer] }));
            let entrant = racers[racer];
            stopwatch(&entrants[entrant].config, launches).map_err(|error| Dropout { entrant, error })
        };
        finals::run(&estimates, incumbent, search_ns, || context.budget.is_hurried(), time)
    })?;
    let finalist = |(at, entrant): (usize, &Entrant)| {
        let from_search = Standing { time: entrant.estimate, spread: 0.0, samples: 1 };
        let Standing { time, spread, samples } =
            racers.iter().position(|racer| *racer == at).map_or(from_search, |racer| standings[racer]);
        Finalist { config: entrant.config.clone(), time, spread, samples, probes: entrant.probes.clone() }
    };
    let mut finalists: Vec<Finalist> = entrants.iter().enumerate().map(finalist).collect();
    finalists.swap(0, racers[winner]);
    Ok(finalists)
}
