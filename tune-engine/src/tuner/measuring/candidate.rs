//! Measures one candidate on one workload, with no more runs than its chances deserve.
//!
//! While runs are cheap, a candidate is verified beside the other workers and then timed. Once one was costly, each
//! candidate is first *screened*: run at a small size, which also warms it up. If that leaves it a chance, one run with
//! the device to itself both verifies and times it.

use super::forecast::Forecast;
use super::sampling::{is_clear_loser, sample_candidate};
use crate::outcome::Outcome;
use crate::poison::Poison;
use crate::pool::ProgramKey;
use crate::tuner::interface::{Error, StepError};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Company, Context, FirstRun, Runner, SolvedCase, Wait, locked};
use crate::tuner::verifying::{SolvedWorkload, judge, right_output, with_fair_blame};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tune_core::tuning::{Config, Fault};

/// One configuration on one workload.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub workload: &'a SolvedWorkload<'a>,
    /// What the workload's runs have cost so far.
    pub forecast: &'a Mutex<Forecast>,
    pub config: &'a Config,
    /// Whether it is run to its end however slow it is, since it may be launched or its time is needed.
    pub is_needed: bool,
}

/// Verifies and times a candidate, or finds it too slow. `await_leader` returns once no first result is on its way.
pub fn measure_candidate(
    runner: &mut Runner,
    candidate: Candidate,
    await_leader: &dyn Fn(),
) -> Result<Outcome, StepError> {
    let Candidate { workload, forecast, config, is_needed } = candidate;
    let state = &workload.state;
    let is_costly = locked(forecast).is_costly || workload.right.reference_time.as_nanos() as f64 >= policy::COSTLY_NS;
    if !is_costly {
        // Only a run at the small size tells a slow kernel from one that hangs, or that the driver is still compiling.
        let may_give_up = !is_needed && small_state(runner, candidate).is_some();
        let timed = with_fair_blame(runner, state, config, |runner| beside_others(runner, candidate, may_give_up))?;
        if let Some(time) = timed {
            return Ok(Outcome::timed(time));
        }
    }
    let small_time = screen(runner, candidate, await_leader)?;
    let outcome = with_fair_blame(runner, state, config, |runner| alone(runner, candidate, small_time))?;
    if let Some((small, whole)) = small_time.zip(outcome.time()) {
        locked(forecast).add_growth(small, whole);
    }
    Ok(outcome)
}

/// Verifies while the other workers go on, and then times. `None` if the first run was given up.
fn beside_others(runner: &mut Runner, candidate: Candidate, may_give_up: bool) -> Result<Option<f64>, StepError> {
    let Candidate { workload, forecast, config, .. } = candidate;
    let (context, case, program) = (runner.context, workload.solved(), ProgramKey::subject(config));
    let patience = || if may_give_up { patience(context, candidate) } else { Wait::ToTheEnd };
    let Some(FirstRun { compared, least_time, overhead }) =
        runner.first_run(case, &program, Company::Others, patience)?
    else {
        return Ok(None);
    };
    locked(forecast).add_overhead(overhead);
    let warm_up = judge(runner, case, &program, Poison::Usual, compared)?.as_nanos() as f64;
    let best = locked(forecast).best();
    if let Some(least) = least_time
        && least >= policy::COSTLY_NS
        && best.is_some_and(|best| least > best * policy::CLEAR_LOSER)
    {
        return Ok(Some(least));
    }
    sample(runner, candidate, warm_up).map(Some)
}

/// Verifies with the device to itself, so that the run is also a sample.
fn alone(runner: &mut Runner, candidate: Candidate, small_time: Option<f64>) -> Result<Outcome, StepError> {
    let Candidate { workload, forecast, config, is_needed } = candidate;
    let (program, small_time) = (ProgramKey::subject(config), small_time.filter(|_| !is_needed));
    let hopeless_time = || locked(forecast).hopeless_time(small_time?);
    // The best may improve while this worker waits for the device, so it decides only then.
    let (context, case) = (runner.context, workload.solved());
    let patience = || match small_time {
        None => Wait::ToTheEnd,
        Some(_) if hopeless_time().is_some() => Wait::NotAtAll,
        Some(_) => patience(context, candidate),
    };
    let run = match hopeless_time() {
        Some(_) => None,
        None => runner.first_run(case, &program, Company::Alone, patience)?,
    };
    let Some(FirstRun { compared, least_time, overhead }) = run else {
        let far_past = || Some(locked(forecast).far_past_best()?.as_nanos() as f64);
        return Ok(Outcome::TooSlowNs(hopeless_time().or_else(far_past).unwrap_or(policy::COSTLY_NS) as u64));
    };
    locked(forecast).add_overhead(overhead);
    if let Some(time) = least_time {
        let mut forecast = locked(forecast);
        let is_clear_loser = forecast.best().is_some_and(|best| is_clear_loser(time, best));
        if time >= policy::COSTLY_NS || is_clear_loser {
            forecast.add_time(config, time);
            return Ok(Outcome::timed(time));
        }
    }
    let warm_up = judge(runner, case, &program, Poison::Usual, compared)?;
    sample(runner, candidate, warm_up.as_nanos() as f64).map(Outcome::timed)
}

fn sample(runner: &mut Runner, candidate: Candidate, warm_up: f64) -> Result<f64, StepError> {
    let Candidate { workload, forecast, config, .. } = candidate;
    runner.timed(&workload.state, |stopwatch| {
        let best = locked(forecast).best();
        let time = sample_candidate(|launches| stopwatch(config, launches), warm_up, best)?;
        locked(forecast).add_time(config, time);
        Ok(time)
    })
}

/// How long to wait for a run on a workload before giving it up.
fn patience(context: &Context, Candidate { workload, forecast, .. }: Candidate) -> Wait {
    let for_data = Duration::from_secs_f64(context.seconds_for_data(workload.state.bytes()));
    locked(forecast).patience().map_or(Wait::ToTheEnd, |patience| Wait::AtMost(patience + for_data))
}

/// The candidate's time on the workload's small case, if it has one. A fault there is a fault at a probe.
fn screen(runner: &mut Runner, candidate: Candidate, await_leader: &dyn Fn()) -> Result<Option<f64>, StepError> {
    let Some(state) = small_state(runner, candidate) else { return Ok(None) };
    // Whatever is amiss with the small case's right output, the probes of the finalists report.
    let right = match right_output(runner, &state) {
        Ok(right) if right.is_complete || !candidate.workload.right.is_complete => right,
        Err(stopped @ StepError::Fatal(Error::Stopped)) => return Err(stopped),
        _ => return Ok(None),
    };
    let small = SolvedCase { state: &state, right: &right };
    let time = match time_small(runner, small, candidate) {
        Ok(time) => time,
        // The workload has the first word on these, and the finals probe them.
        Err(StepError::Rejected(rejection)) if candidate.is_needed || !rejection.fault.is_harmful() => return Ok(None),
        Err(StepError::Rejected(rejection)) if rejection.fault != Fault::Timeout => {
            return Err(StepError::Rejected(runner.context.seen_in(&small.state.case, rejection).rejection));
        }
        Err(error) => return Err(error),
    };
    if !candidate.is_needed {
        await_leader();
        learn_growth(runner, small, candidate)?;
    }
    Ok(Some(time))
}

/// Where screening begins late, or in a resumed search, the leader has yet to run at the small size.
fn learn_growth(runner: &mut Runner, small: SolvedCase, candidate: Candidate) -> Result<(), StepError> {
    let forecast = locked(candidate.forecast).clone();
    let (Some((config, whole)), None) = (&forecast.leader, forecast.least_growth) else { return Ok(()) };
    let leader = Candidate { config, is_needed: true, ..candidate };
    if small_state(runner, leader).is_some() {
        match time_small(runner, small, leader) {
            Ok(time) => locked(candidate.forecast).add_growth(time, *whole),
            Err(fatal @ StepError::Fatal(_)) => return Err(fatal),
            Err(StepError::Rejected(_) | StepError::Disturbed(_)) => {}
        }
    }
    Ok(())
}

/// The state of the workload's small case, if it has one that allows the candidate.
fn small_state(runner: &Runner, Candidate { workload, forecast, config, .. }: Candidate) -> Option<Arc<CaseState>> {
    let (context, find) = (runner.context, || runner.context.task.problem.small_case(&workload.given.case));
    let case = locked(forecast).small_case.get_or_insert_with(find).clone()?;
    let is_allowed = context.subject().call(config, &case).is_ok() && !context.faults.refuses(&case, config);
    is_allowed.then(|| context.state(&case))
}

/// Verifies on the small case, and gives the shortest time there.
fn time_small(runner: &mut Runner, case: SolvedCase, candidate: Candidate) -> Result<f64, StepError> {
    let (config, program) = (candidate.config, ProgramKey::subject(candidate.config));
    with_fair_blame(runner, case.state, config, |runner| {
        let run = runner.first_run(case, &program, Company::Others, || Wait::ToTheEnd)?;
        let FirstRun { compared, least_time, overhead } = run.expect("a run with no limit of its own is not given up");
        judge(runner, case, &program, Poison::Usual, compared)?;
        // A driver that compiled late for this size may do so again for the workload's.
        locked(candidate.forecast).add_overhead(overhead);
        if let Some(least) = least_time.filter(|least| *least >= policy::COSTLY_NS) {
            return Ok(least);
        }
        runner.timed(case.state, |stopwatch| {
            let first = stopwatch(config, 1)?.time;
            let is_telling = first >= policy::TELLING_RUN.as_nanos() as f64;
            Ok(if is_telling { first } else { first.min(stopwatch(config, 1)?.time) })
        })
    })
}
