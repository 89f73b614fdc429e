//! Chooses a workload's finalists among the configurations that pass the probes.

use super::error::{Cause, Error, RejectedConfig, StepError};
use super::event::{Event, FinalStep};
use super::evidence::SeenFault;
use super::limits::{failure_above, find_limit};
use super::measuring::{Candidate, measure};
use super::probing::{Probed, probe, probe_edge};
use super::records::{Origin, Records};
use super::runner::Runner;
use super::verdict::Verdict;
use super::verification::verify;
use crate::outcome::{Outcome, Rejection};
use crate::problem::Case;
use std::collections::BTreeMap;
use tune_core::tuning::{Config, Fault};

/// Finalists from the ranking, besides the incumbent, the guest and the default. Those past the least must be in reach.
pub const FINALISTS: std::ops::RangeInclusive<usize> = 3..=6;
/// How many times the best time is in reach, given the noise in a search's few samples.
pub const REACH: f64 = 1.3;
/// Finalists that may fail in a row before the fault is put down to the kernel and not to a configuration.
const MOST_FAILURES: usize = 40;

/// Further finalists of workloads that share a call: those with the least worst slowdown over them.
const COMPROMISES: usize = 3;

/// A finalist before its final.
pub struct Entrant {
    pub config: Config,
    /// Its time in the search.
    pub estimate: f64,
    /// The probes at which it is right.
    pub probes: Vec<Case>,
}

pub struct Selector<'a, 'r> {
    pub records: &'r mut Records<'a>,
    pub runner: &'r mut Runner<'a>,
    /// How many workloads and ranges have a winner,
    pub finals_held: usize,
    /// and how many there are.
    finals: usize,
    /// For each workload, the configurations that are least bad on all the workloads with its call.
    compromises: Vec<Vec<Config>>,
    /// The configurations that are right at every probe, and those probes.
    passed: BTreeMap<Config, Vec<Case>>,
    /// Those that fail only above the workloads' sizes, until it is known whether any does not.
    wrong_when_larger: Vec<(Config, Probed)>,
}

impl<'a, 'r> Selector<'a, 'r> {
    pub fn new(records: &'r mut Records<'a>, runner: &'r mut Runner<'a>, finals: usize) -> Self {
        Self {
            compromises: (0..records.workloads.len()).map(|workload| compromises(records, workload)).collect(),
            records,
            runner,
            finals_held: 0,
            finals,
            passed: BTreeMap::new(),
            wrong_when_larger: Vec::new(),
        }
    }

    /// The default, the incumbent, the guest and the fastest few, as far as they are right at the probes.
    pub fn entrants(&mut self, workload: usize) -> Result<Vec<Entrant>, Error> {
        let mut entrants = self.right_at_probes(workload)?;
        // What was too slow beside a leader that has since failed may be the best that is left.
        for _ in 0..*FINALISTS.end() {
            let Some(config) = self.back_in_reach(workload, &entrants) else { break };
            self.run_to_the_end(workload, &config)?;
            entrants = self.right_at_probes(workload)?;
        }
        if entrants.is_empty() { Err(self.nothing_passed(workload)) } else { Ok(entrants) }
    }

    /// How many workloads still lack a winner.
    pub fn finals_left(&self) -> usize {
        self.finals.saturating_sub(self.finals_held).max(1)
    }

    /// The event that tells of a step.
    pub fn progress(&self) -> impl Fn(FinalStep) -> Event + use<> {
        let (done, total) = (self.finals_held, self.finals);
        move |step| Event::Finals { done, total, step }
    }

    pub fn show(&self, step: FinalStep) {
        self.runner.context.emit(self.progress()(step));
    }

    /// The most promising configuration that was too slow, if it is not so beside the entrants.
    fn back_in_reach(&self, workload: usize, entrants: &[Entrant]) -> Option<Config> {
        let best = entrants.iter().map(|entrant| entrant.estimate).fold(f64::INFINITY, f64::min);
        let (measurements, disturbed) = (&self.records.measurements, &self.records.disturbed);
        let too_slow = measurements.outcomes(workload).keys().filter(|it| measurements.is_too_slow(workload, it));
        let estimated = too_slow.filter_map(|config| Some((config, measurements.estimate(workload, config)?)));
        let in_reach = estimated.filter(|(config, least)| *least < best * REACH && !disturbed.contains(config));
        let has_time = entrants.is_empty() || !self.runner.context.budget.is_hurried();
        in_reach.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| has_time).map(|(config, _)| config.clone())
    }

    /// Verifies and times a configuration that the search found too slow on a workload.
    fn run_to_the_end(&mut self, workload: usize, config: &Config) -> Result<(), Error> {
        let candidate = Candidate { workload: &self.records.workloads[workload], config, is_needed: true };
        match measure(self.runner, candidate, &|| {}) {
            Ok(outcome) => self.records.record_measured(workload, config, outcome, Origin::Free),
            Err(StepError::Rejected(why)) => {
                self.records.record(workload, config, Outcome::Rejected(why), Origin::Free)
            }
            Err(StepError::Disturbed(cause)) => self.records.pass_over(config, cause)?,
            Err(StepError::Fatal(error)) => return Err(error),
        }
        Ok(())
    }

    fn right_at_probes(&mut self, workload: usize) -> Result<Vec<Entrant>, Error> {
        self.judging_larger(workload, |selector| selector.choose(workload))
    }

    /// Those of `configs` that are right at the probes, with those probes. A fault is recorded against `workload`.
    pub fn probes_passed(
        &mut self,
        workload: usize,
        configs: Vec<&Config>,
    ) -> Result<BTreeMap<Config, Vec<Case>>, Error> {
        self.judging_larger(workload, |selector| {
            let mut passed = BTreeMap::new();
            for &config in &configs {
                if selector.passes_probes(workload, config)? {
                    passed.insert(config.clone(), selector.passed[config].clone());
                }
            }
            Ok(passed)
        })
    }

    /// Whether a configuration is seen to be right at the edge of a region, which is near the sample `workload`.
    pub fn is_right_at_edge(&mut self, workload: usize, config: &Config, edge: &Case) -> Result<bool, Error> {
        let probed = probe_edge(self.runner, self.records.workloads, workload, config, edge);
        self.runner.forget(edge);
        probed.or_else(|verdict| self.reject(workload, config, verdict).map(|()| false))
    }

    /// Records why a configuration could not finish a final, which was held in `call`.
    pub fn drop_out(&mut self, workload: usize, config: &Config, call: &Case, error: StepError) -> Result<(), Error> {
        match error {
            StepError::Rejected(late) if late.fault == Fault::Timeout && self.runner.context.is_trusted(config) => {
                self.records.pass_over(config, late.detail)
            }
            error => self.reject(workload, config, self.runner.context.verdict(call, error)),
        }
    }

    /// Acts on a verdict that keeps a configuration out of the final of `workload`.
    fn reject(&mut self, workload: usize, config: &Config, verdict: Verdict) -> Result<(), Error> {
        let own = &self.records.workloads[workload].given.case;
        match (verdict.cause(), self.runner.context.faults.due(config)) {
            (Some(Cause::Disturbed(cause)), _) => return self.records.pass_over(config, cause.clone()),
            (Some(Cause::NoRightOutput { .. }), Some(known)) => self.records.keep_out(known),
            _ => match verdict {
                Verdict::Wrong(SeenFault { rejection, call }) => {
                    self.records.disqualify(workload, config, call.as_ref().unwrap_or(own), rejection)
                }
                Verdict::Refused(why) => self.records.record(workload, config, Outcome::Rejected(why), Origin::Final),
                Verdict::Unchecked(error) => return Err(error),
                Verdict::Right | Verdict::IsReference => {}
            },
        }
        Ok(())
    }

    /// Has `choose` probe configurations, and then decides about those that failed only above the workloads' sizes. If
    /// none has passed there, it is the kernel that has a limit, and they are chosen again below that.
    fn judging_larger<T>(
        &mut self,
        workload: usize,
        choose: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            let chosen = choose(self);
            let failures = std::mem::take(&mut self.wrong_when_larger);
            if chosen.is_ok() && self.passed.is_empty() && find_limit(self.runner, self.records.workloads, &failures) {
                continue;
            }
            for (config, probed) in failures {
                self.reject(workload, &config, probed.verdict)?;
            }
            return chosen;
        }
    }

    /// Verifies in full the configurations whose faults are due and that ran right, while time allows.
    pub fn verify_due(&mut self) {
        let context = self.runner.context;
        for known in context.task.known_faults.iter().filter(|known| known.is_due) {
            let has_run = |workload: &usize| self.records.measurements.time(*workload, &known.config).is_some();
            let Some(workload) = (0..self.records.workloads.len()).find(has_run) else { continue };
            // The winners are decided, so whatever keeps this one from a verdict only leaves its fault as it is.
            if context.budget.is_hurried() || self.probes_passed(workload, vec![&known.config]).is_err() {
                break;
            }
        }
    }

    fn choose(&mut self, workload: usize) -> Result<Vec<Entrant>, Error> {
        let (context, given) = (self.runner.context, self.records.workloads[workload].given);
        let invited = [&context.default, &given.incumbent, &given.always_verified].map(Option::as_ref);
        let ranking = self.records.measurements.ranking(workload).into_iter();
        let (invited, ranked): (Vec<_>, Vec<_>) = ranking.partition(|(config, _)| invited.contains(&Some(config)));
        let mut entrants = Vec::new();
        for (config, estimate) in invited {
            if self.passes_probes(workload, &config)? {
                entrants.push(Entrant { probes: self.passed[&config].clone(), config, estimate });
            }
        }
        let mut shared = 0;
        for config in self.compromises[workload].clone() {
            if shared < COMPROMISES
                && self.passes_probes(workload, &config)?
                && let Some(estimate) = self.records.measurements.time(workload, &config)
            {
                shared += 1;
                if entrants.iter().all(|entrant| entrant.config != config) {
                    entrants.push(Entrant { probes: self.passed[&config].clone(), config, estimate });
                }
            }
        }
        let (mut on_merit, mut failures) = (0, 0);
        for (config, estimate) in ranked {
            if entrants.iter().any(|entrant| entrant.config == config) {
                on_merit += 1;
                continue;
            }
            let best = entrants.iter().map(|entrant| entrant.estimate).fold(f64::INFINITY, f64::min);
            let is_wanted = match context.budget.is_hurried() {
                true => estimate < best,
                false => on_merit < *FINALISTS.start() || estimate < best * REACH,
            };
            if !is_wanted || on_merit >= *FINALISTS.end() || failures == MOST_FAILURES {
                break;
            }
            if self.passes_probes(workload, &config)? {
                entrants.push(Entrant { probes: self.passed[&config].clone(), config, estimate });
                on_merit += 1;
            } else {
                failures += 1;
            }
        }
        Ok(entrants)
    }

    /// Whether a configuration is right at every workload and its probes. A finalist may be launched for any call.
    fn passes_probes(&mut self, workload: usize, config: &Config) -> Result<bool, Error> {
        let (context, workloads) = (self.runner.context, self.records.workloads);
        if self.passed.contains_key(config) || self.wrong_when_larger.iter().any(|(other, _)| other == config) {
            return Ok(self.passed.contains_key(config) && !self.records.is_out(config));
        }
        for (other, solved) in workloads.iter().enumerate() {
            let measurements = &self.records.measurements;
            let (has_time, is_too_slow) =
                (measurements.time(other, config).is_some(), measurements.is_too_slow(other, config));
            if self.records.is_out(config) {
                break;
            } else if has_time {
                // The journal's word does not clear a fault.
                if context.faults.due(config).is_some()
                    && !self.records.is_verified_now(solved, config)
                    && let Err(error) = verify(self.runner, &solved.state, &solved.right, config)
                {
                    self.drop_out(other, config, &solved.given.case, error)?;
                }
            } else if solved.given.sample.is_none() && (is_too_slow || self.records.lacks(other, config)) {
                // A range's sizes have winners of their own, which are verified at the edges of their regions.
                self.run_to_the_end(other, config)?;
            }
        }
        if self.records.is_out(config) {
            return Ok(false);
        }
        self.show(FinalStep::Verifying { finalist: self.passed.len() + 1 });
        let times = Vec::from_iter((0..workloads.len()).map(|other| self.records.measurements.time(other, config)));
        let probed = probe(self.runner, workloads, config, &times);
        if probed.verdict.is_right() {
            context.faults.clear(config);
            self.passed.insert(config.clone(), probed.passed);
        } else if failure_above(self.runner, workloads, &probed).is_some() {
            self.wrong_when_larger.push((config.clone(), probed));
        } else {
            self.reject(workload, config, probed.verdict)?;
        }
        Ok(self.passed.contains_key(config))
    }

    /// A rejected configuration, for a message.
    pub fn describe(&self, config: &Config, rejection: &Rejection) -> RejectedConfig {
        RejectedConfig::new(self.runner.context.text(config), rejection.clone())
    }

    /// The error for a workload that no configuration is right on.
    pub fn nothing_passed(&self, workload: usize) -> Error {
        let (context, measurements) = (self.runner.context, &self.records.measurements);
        let tried = measurements.outcomes(workload).keys().chain(measurements.banned().keys());
        let rejected: BTreeMap<&Config, &Rejection> =
            tried.filter_map(|config| Some((config, measurements.rejection(workload, config)?))).collect();
        let is_default = |config: &Config| Some(config) == context.default.as_ref();
        // The most telling example is a real fault, and best of all the default's.
        let example =
            rejected.iter().min_by_key(|(config, why)| (why.fault == Fault::Limit, why.is_known, !is_default(config)));
        let Some((config, rejection)) = example.filter(|_| !context.budget.is_interrupted()) else {
            return Error::Stopped;
        };
        let mut counts = BTreeMap::<Fault, usize>::new();
        rejected.values().for_each(|rejection| *counts.entry(rejection.fault).or_default() += 1);
        let cause = Cause::NothingPassed {
            counts,
            known: rejected.values().filter(|rejection| rejection.is_known).count(),
            example: Box::new(self.describe(config, rejection)),
            is_default: is_default(config),
        };
        Error::Failed(cause.at(self.records.workloads[workload].given.case.workload))
    }
}

/// The configurations in the order of their worst slowdown over the workloads that a launch cannot tell from this one.
/// There are none if it is alone.
fn compromises(records: &Records, workload: usize) -> Vec<Config> {
    let call_of = |at: usize| records.first_with_same_call(at);
    let alike: Vec<usize> = (0..records.workloads.len()).filter(|other| call_of(*other) == call_of(workload)).collect();
    let measurements = &records.measurements;
    let best: Vec<Option<f64>> =
        alike.iter().map(|at| measurements.ranking(*at).first().map(|(_, time)| *time)).collect();
    let worst_slowdown = |config: &Config| {
        let mut slowdowns =
            alike.iter().zip(&best).map(|(at, best)| Some(measurements.estimate(*at, config)? / (*best)?));
        Some((slowdowns.try_fold(0.0, |worst, slowdown| Some(slowdown?.max(worst)))?, config.clone()))
    };
    let tried = measurements.outcomes(workload).keys().filter(|_| alike.len() > 1);
    let mut ranked: Vec<(f64, Config)> = tried.filter_map(worst_slowdown).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().take(MOST_FAILURES).map(|(_, config)| config).collect()
}
