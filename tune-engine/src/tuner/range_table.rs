//! Fills the table from which a range's rule is made: its contenders' times at its samples, and at sizes between them.

use super::author::fits_device;
use super::error::{Error, StepError};
use super::event::FinalStep;
use super::finalists::Selector;
use super::range_race::{Track, race};
use super::records::{Records, point};
use super::reference::right_output;
use super::samples::least_of_nearest;
use super::task::Range;
use crate::problem::Case;
use crate::range::{Row, Time, choose_contenders, distance};
use std::collections::BTreeSet;
use tune_core::tuning::Config;

/// The most contenders from the search: a first team and its understudies, or a few once time is up.
const TEAMS: [usize; 2] = [8, 6];
const TEAM_IN_A_HURRY: [usize; 1] = [4];
/// When contenders fail, others are chosen if the search has one that beats the rest by this factor at some sample.
const WORTH_A_NEW_START: f64 = 1.1;

pub struct Table<'a> {
    pub range: &'a Range<'a>,
    /// The workloads that are its samples, smallest first. The first rows are theirs.
    pub samples: Vec<usize>,
    pub contenders: Vec<Config>,
    pub rows: Vec<Row>,
    /// One for each row.
    pub cases: Vec<Case>,
}

impl<'a> Table<'a> {
    /// Chooses the contenders, and times them at the samples.
    pub fn new(selector: &mut Selector<'a, '_>, number: usize) -> Result<Self, Error> {
        let (context, records) = (selector.runner.context, &*selector.records);
        let (range, samples) = (&context.task.ranges[number], records.samples_of(number));
        let tried = tried(records, &samples);
        let searched: Vec<Row> = samples.iter().map(|sample| searched_row(records, *sample, &tried)).collect();
        let teams = if context.budget.is_hurried() { &TEAM_IN_A_HURRY[..] } else { &TEAMS };
        let mut chosen = BTreeSet::from_iter(choose_contenders(&searched, teams));
        chosen.extend((0..tried.len()).filter(|at| range.has_as_incumbent(&tried[*at])));
        let contenders: Vec<Config> = chosen.into_iter().map(|at| tried[at].clone()).collect();
        let rows = samples.iter().map(|sample| searched_row(records, *sample, &contenders)).collect();
        let cases = samples.iter().map(|sample| records.workloads[*sample].given.case.clone()).collect();
        let mut table = Self { range, samples, contenders, rows, cases };
        for at in 0..table.rows.len() {
            let has_time = table.rows[at].times.iter().any(|time| time.measured().is_some());
            if !(has_time && context.budget.is_hurried()) {
                table.rows[at].times = table.race_at(selector, &table.cases[at], &table.rows[at].times)?;
                table.drop_failed(selector.records);
            }
        }
        Ok(table)
    }

    /// Times the contenders that are `expected` to have a chance in a case. All are invalid if it has no right output.
    pub fn race_at(&self, selector: &mut Selector, case: &Case, expected: &[Time]) -> Result<Vec<Time>, Error> {
        let sample = self.cases[..self.samples.len()].iter().position(|known| known == case);
        let workload = self.samples[sample.unwrap_or(self.samples.len() - 1)];
        let state = selector.runner.context.state(case);
        let number = self.cases.iter().position(|known| known == case).unwrap_or(self.cases.len()) + 1;
        selector.show(FinalStep::Size { number });
        let times = match right_output(selector.runner, &state) {
            Ok(right) => race(selector, &Track { state: &state, right: &right, workload }, &self.contenders, expected)?,
            Err(StepError::Fatal(stopped @ Error::Stopped)) => return Err(stopped),
            // If the reference is at fault, the edges of the regions report that.
            Err(_) => vec![Time::Invalid; expected.len()],
        };
        if sample.is_none() {
            selector.runner.forget(case);
        }
        Ok(times)
    }

    /// Adds a row at these sizes or near them, unless there is no new case there.
    pub fn add(&mut self, selector: &mut Selector, sizes: &[i64]) -> Result<bool, Error> {
        let Some(case) = self.range.sizes.near(sizes).filter(|case| !self.cases.contains(case)) else {
            return Ok(false);
        };
        let (context, sizes) = (selector.runner.context, self.range.sizes.of(&case));
        if context.faults.limit_reached_by(&case).is_some() {
            return Ok(false);
        }
        // Larger samples may have been left out as too costly.
        if self.samples.iter().all(|at| selector.records.workloads[*at].state.bytes() < context.state(&case).bytes()) {
            return Ok(false);
        }
        let nearest = |value: &dyn Fn(&Row) -> Option<f64>| {
            least_of_nearest(
                self.rows.iter().filter_map(|row| Some((distance(&row.sizes, &sizes), value(row)?))).collect(),
            )
        };
        let Some(best) = nearest(&|row| Some(-row.best()?)).map(f64::abs) else { return Ok(false) };
        let expect = |(at, config): (usize, &Config)| match fits_device(context, context.subject(), config, &case) {
            Ok(()) if !selector.records.is_out(config) => {
                Time::Foreseen(best * nearest(&|row| row.regrets()[at]).unwrap_or(0.0).exp())
            }
            _ => Time::Invalid,
        };
        let expected: Vec<Time> = self.contenders.iter().enumerate().map(expect).collect();
        let times = self.race_at(selector, &case, &expected)?;
        self.rows.push(Row { sizes, times });
        self.cases.push(case);
        self.drop_failed(selector.records);
        Ok(true)
    }

    /// How much of the range a row stands for, where a sample has 1. One that was added stands for the gap that it split.
    pub fn weight(&self, at: usize) -> f64 {
        let to_nearest = |at: usize, among: usize| {
            let others = (0..among).filter(|other| *other != at);
            others.map(|other| distance(&self.rows[at].sizes, &self.rows[other].sizes)).fold(f64::INFINITY, f64::min)
        };
        let samples = self.samples.len();
        let spacing = (0..samples).map(|sample| to_nearest(sample, samples)).sum::<f64>() / samples as f64;
        if at < samples { 1.0 } else { (to_nearest(at, at) / spacing).min(1.0) }
    }

    /// Makes the contenders that are now ruled out invalid in every row.
    pub fn drop_failed(&mut self, records: &Records) {
        for (at, _) in self.contenders.iter().enumerate().filter(|(_, config)| records.is_out(config)) {
            self.rows.iter_mut().for_each(|row| row.times[at] = Time::Invalid);
        }
    }

    /// Whether contenders have failed, and the search knows better ones than those that are left.
    pub fn needs_others(&self, records: &Records) -> bool {
        let tried = tried(records, &self.samples);
        let is_beaten = |sample: &usize| {
            let best_of = |configs: &[Config]| searched_row(records, *sample, configs).best().unwrap_or(f64::INFINITY);
            best_of(&self.contenders) > best_of(&tried) * WORTH_A_NEW_START
        };
        self.contenders.iter().any(|config| records.is_out(config)) && self.samples.iter().any(is_beaten)
    }
}

/// The configurations that the search came to at any of the samples, and that are not ruled out.
fn tried(records: &Records, samples: &[usize]) -> Vec<Config> {
    let all: BTreeSet<&Config> =
        samples.iter().flat_map(|sample| records.measurements.outcomes(*sample).keys()).collect();
    all.into_iter().filter(|config| !records.is_out(config)).cloned().collect()
}

/// What the search says of some configurations at a sample.
pub fn searched_row(records: &Records, sample: usize, configs: &[Config]) -> Row {
    let (measurements, workload) = (&records.measurements, &records.workloads[sample]);
    let time = |config: &Config| {
        if records.is_out(config) || measurements.rejection(sample, config).is_some() {
            return Time::Invalid;
        }
        let foreseen = || {
            let slowdown = records.slowdown_near(sample, config).unwrap_or(1.0);
            let is_valid = workload.space.contains(&point(config));
            is_valid.then(|| slowdown * measurements.best_time(sample).unwrap_or(1.0))
        };
        let not_run = || measurements.estimate(sample, config).or_else(foreseen).map_or(Time::Invalid, Time::Foreseen);
        measurements.time(sample, config).map_or_else(not_run, Time::Measured)
    };
    let sizes = workload.given.sample.iter().flat_map(|sample| sample.sizes.clone()).collect();
    Row { sizes, times: configs.iter().map(time).collect() }
}
