//! Chooses a workload's finalists among the configurations that pass the probes.

use super::error::{Cause, Error, RejectedConfig, StepError};
use super::event::{Event, FinalStep, Warning};
use super::measuring::{Candidate, measure};
use super::probing::{ProbeFailure, Probed, Prober, probe_edge};
use super::records::{Origin, Records};
use super::runner::Runner;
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
    prober: Prober,
    /// The configurations that are right at every probe, and those probes.
    passed: BTreeMap<Config, Vec<Case>>,
    /// Those that fail only above the workloads' sizes, until it is known whether any does not.
    wrong_when_larger: Vec<(Config, ProbeFailure)>,
    /// The first probe that any finalist failed.
    failed_probe: Option<Case>,
}

impl<'a, 'r> Selector<'a, 'r> {
    pub fn new(records: &'r mut Records<'a>, runner: &'r mut Runner<'a>, finals: usize) -> Self {
        Self {
            records,
            runner,
            finals_held: 0,
            finals,
            prober: Prober::default(),
            passed: BTreeMap::new(),
            wrong_when_larger: Vec::new(),
            failed_probe: None,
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
        let probed = probe_edge(self.runner, self.records.workloads, workload, config, edge)?;
        self.runner.forget(edge);
        match probed {
            Probed::Passed(edges) => return Ok(!edges.is_empty()),
            Probed::Failed(failure) => self.disqualify(workload, config, failure),
            Probed::Disturbed(cause) => self.records.pass_over(config, cause)?,
        }
        Ok(false)
    }

    /// Records why a configuration could not finish a final.
    pub fn drop_out(&mut self, workload: usize, config: &Config, error: StepError) -> Result<(), Error> {
        match error {
            StepError::Rejected(late) if late.fault == Fault::Timeout && self.runner.context.is_trusted(config) => {
                self.records.pass_over(config, late.detail)?;
            }
            StepError::Rejected(rejection) => self.records.disqualify(workload, config, rejection),
            StepError::Disturbed(cause) => self.records.pass_over(config, cause)?,
            StepError::Fatal(error) => return Err(error),
        }
        Ok(())
    }

    /// Has `choose` probe configurations, and then decides about those that failed only above the workloads' sizes.
    fn judging_larger<T>(
        &mut self,
        workload: usize,
        choose: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut chosen = choose(self)?;
        let wrong_when_larger = std::mem::take(&mut self.wrong_when_larger);
        match wrong_when_larger.first() {
            // Then it is the kernel that has a limit, and no choice of constants would help.
            Some((config, failure)) if self.passed.is_empty() => {
                let failed_probe = Some(failure.probe.clone());
                let example = RejectedConfig { failed_probe, ..self.describe(config, &failure.rejection) };
                self.runner.context.emit(Event::Warning(Warning::AllWrongWhenLarger(example)));
                self.prober.skips_larger = true;
                chosen = choose(self)?;
            }
            _ => {
                wrong_when_larger.into_iter().for_each(|(config, failure)| self.disqualify(workload, &config, failure))
            }
        }
        Ok(chosen)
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
        let (mut on_merit, mut failures) = (0, 0);
        for (config, estimate) in ranked {
            let best = entrants.iter().map(|entrant| entrant.estimate).fold(f64::INFINITY, f64::min);
            let is_wanted = match context.budget.is_hurried() {
                true => estimate < best,
                false => on_merit < *FINALISTS.start() || estimate < best * REACH,
            };
            if !is_wanted || on_merit == *FINALISTS.end() || failures == MOST_FAILURES {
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
        // A range's sizes have winners of their own, which are verified at the edges of their regions.
        let workloads = self.records.workloads;
        for other in (0..workloads.len()).filter(|other| workloads[*other].given.sample.is_none()) {
            if !self.records.is_out(config) && self.records.measurements.is_too_slow(other, config) {
                self.run_to_the_end(other, config)?;
            }
        }
        if self.records.is_out(config) {
            return Ok(false);
        }
        if !self.passed.contains_key(config) {
            self.show(FinalStep::Verifying { finalist: self.passed.len() + 1 });
            let (workloads, measurements) = (self.records.workloads, &self.records.measurements);
            match self.prober.probe(self.runner, workloads, config, |workload| measurements.time(workload, config))? {
                Probed::Passed(probes) => _ = self.passed.insert(config.clone(), probes),
                Probed::Failed(failure) if failure.is_larger => self.wrong_when_larger.push((config.clone(), failure)),
                Probed::Failed(failure) => self.disqualify(workload, config, failure),
                Probed::Disturbed(cause) => self.records.pass_over(config, cause)?,
            }
        }
        Ok(self.passed.contains_key(config))
    }

    fn disqualify(&mut self, workload: usize, config: &Config, failure: ProbeFailure) {
        self.records.disqualify(workload, config, failure.rejection);
        self.failed_probe.get_or_insert(failure.probe);
    }

    /// A rejected configuration, for a message.
    pub fn describe(&self, config: &Config, rejection: &Rejection) -> RejectedConfig {
        let config = self.runner.context.text(config);
        RejectedConfig { config, rejection: rejection.clone(), failed_probe: self.failed_probe.clone() }
    }

    /// The error for a workload that no configuration is right on.
    pub fn nothing_passed(&self, workload: usize) -> Error {
        let (context, measurements) = (self.runner.context, &self.records.measurements);
        let tried = measurements.outcomes(workload).keys().chain(measurements.banned().keys());
        let rejected: BTreeMap<&Config, &Rejection> =
            tried.filter_map(|config| Some((config, measurements.rejection(workload, config)?))).collect();
        let is_default = |config: &Config| Some(config) == context.default.as_ref();
        // The most telling example is a real fault, and best of all the default's.
        let example = rejected.iter().min_by_key(|(config, why)| (why.fault == Fault::Limit, !is_default(config)));
        let Some((config, rejection)) = example.filter(|_| !context.budget.is_interrupted()) else {
            return Error::Stopped;
        };
        let mut counts = BTreeMap::<Fault, usize>::new();
        rejected.values().for_each(|rejection| *counts.entry(rejection.fault).or_default() += 1);
        let cause = Cause::NothingPassed {
            counts,
            example: Box::new(self.describe(config, rejection)),
            is_default: is_default(config),
        };
        Error::Failed(cause.at(self.records.workloads[workload].given.case.workload))
    }
}
