//! What is known about each configuration, kept in step with the journal.

use super::job::Job;
use super::oracle::Lane;
use super::{Findings, Outcome, Part, Rejection};
use crate::journal::{Home, Journal};
use crate::space::Point;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use tune_spec::cache::{self, Fault};
use tune_spec::config::Config;
use tune_spec::fingerprint::digest;
use tune_spec::problem::Problem;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The configuration's text.
    pub config: String,
    /// What came of it.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The search whose budget paid for it; empty if none did.
    search: String,
    /// The digest of the output that it was compared with.
    oracle: String,
}

/// What the journal holds for each of a problem's workloads on a device, in the order measured.
pub fn trials(home: &Home, device: &cache::Device, problem: &Problem) -> Vec<Vec<Trial>> {
    let of_workload = |(key, fingerprint): (&String, &String)| {
        [key, fingerprint].into_iter().flat_map(|key| home.journal(device, key).read()).collect()
    };
    problem.measurement_keys().iter().zip(&problem.fingerprints()).map(of_workload).collect()
}

/// One workload's results.
pub struct Sheet {
    pub lane: Lane,
    pub fingerprint: String,
    pub outcomes: BTreeMap<Config, Outcome>,
    pub best: Option<f64>,
    /// Keyed without the space, so that a wider one reuses it.
    measurements: Journal<Trial>,
    /// The finalists that failed. Which sizes they are tried at depends on `require`, so this is keyed with the space.
    disqualified: Journal<Trial>,
}

pub struct Ledger {
    pub sheets: Vec<Sheet>,
    /// Configurations that failed somewhere in a way that rules them out everywhere.
    pub banned: BTreeMap<Config, Rejection>,
    /// Those that this search has paid for, now or in an earlier run.
    pub paid: BTreeSet<Config>,
    pub measured: u64,
    pub written: Vec<Trial>,
    search: String,
}

pub fn point(config: &Config) -> Point {
    config.0.clone().into()
}

impl Sheet {
    pub fn lacks(&self, config: &Config) -> bool {
        !self.outcomes.contains_key(config) && self.lane.space.contains(&point(config))
    }
}

impl Ledger {
    pub fn open(job: &Job, lanes: Vec<Lane>) -> Self {
        let (fingerprints, keys) = (job.problem().fingerprints(), job.problem().measurement_keys());
        let tuned: Vec<_> = lanes.iter().map(|lane| &fingerprints[lane.workload]).collect();
        let search = digest(format!("{tuned:?} {} {}", job.strategy, job.task.search.seed.unwrap_or(0)).as_bytes())
            [..8]
            .to_owned();
        let journal = |key| job.rig.settings.home.journal(&job.rig.record, key);
        let sheet = |lane: Lane| {
            let (fingerprint, key) = (&fingerprints[lane.workload], &keys[lane.workload]);
            let (measurements, disqualified) = (journal(key), journal(fingerprint));
            Sheet {
                lane,
                fingerprint: fingerprint.clone(),
                outcomes: BTreeMap::new(),
                best: None,
                measurements,
                disqualified,
            }
        };
        let sheets = lanes.into_iter().map(sheet).collect();
        let mut ledger =
            Self { sheets, banned: BTreeMap::new(), paid: BTreeSet::new(), measured: 0, written: Vec::new(), search };
        for index in 0..ledger.sheets.len() {
            let sheet = &ledger.sheets[index];
            if job.task.is_fresh {
                [&sheet.measurements, &sheet.disqualified].into_iter().for_each(Journal::clear);
            }
            for trial in sheet.measurements.read().into_iter().chain(sheet.disqualified.read()) {
                let lane = &ledger.sheets[index].lane;
                let is_outdated = matches!(&trial.outcome, Outcome::Rejected(rejection) if rejection.fault == Fault::Wrong)
                    && trial.oracle != lane.oracle.digest;
                let config = job
                    .function()
                    .config_from_text(&trial.config)
                    .filter(|config| !is_outdated && lane.space.contains(&point(config)));
                if let Some(config) = config {
                    ledger.note(index, &config, trial.outcome, trial.search == ledger.search && job.owns(&config));
                }
            }
        }
        if let Part::Finals(findings) = job.part {
            (0..ledger.sheets.len()).for_each(|sheet| ledger.adopt(job, sheet, findings));
        }
        ledger
    }

    /// Takes in what shards found. A time of this machine's own stands, but not against a fault seen elsewhere.
    fn adopt(&mut self, job: &Job, sheet: usize, findings: &Findings) {
        for (text, outcome) in findings.get(&self.sheets[sheet].fingerprint).into_iter().flatten() {
            let Some(config) = job.function().config_from_text(text) else { continue };
            let is_harmful = matches!(outcome, Outcome::Rejected(rejection) if rejection.fault.is_harmful());
            if self.sheets[sheet].lacks(&config) || is_harmful && self.time(sheet, &config).is_some() {
                self.record(job, sheet, &config, outcome.clone(), false);
            }
        }
    }

    /// What is known of the configurations that `job` owns.
    pub fn findings(&self, job: &Job) -> Findings {
        let of_sheet = |sheet: &Sheet| {
            let owned = sheet.outcomes.iter().filter(|(config, _)| job.owns(config));
            owned.map(|(config, outcome)| (job.function().config_text(config), outcome.clone())).collect()
        };
        self.sheets.iter().map(|sheet| (sheet.fingerprint.clone(), of_sheet(sheet))).collect()
    }

    fn note(&mut self, sheet: usize, config: &Config, outcome: Outcome, is_paid: bool) {
        let sheet = &mut self.sheets[sheet];
        match &outcome {
            Outcome::TimeNs(time) => sheet.best = Some(sheet.best.unwrap_or(f64::INFINITY).min(*time as f64)),
            Outcome::Rejected(rejection) if rejection.fault != Fault::Limit => {
                _ = self.banned.insert(config.clone(), rejection.clone())
            }
            Outcome::Rejected(_) => {}
        }
        sheet.outcomes.insert(config.clone(), outcome);
        self.paid.extend(is_paid.then(|| config.clone()));
    }

    fn write(
        &mut self,
        job: &Job,
        sheet: usize,
        config: &Config,
        outcome: Outcome,
        is_paid: bool,
        journal: fn(&Sheet) -> &Journal<Trial>,
    ) {
        let search = if is_paid { self.search.clone() } else { String::new() };
        let trial = Trial {
            config: job.function().config_text(config),
            outcome,
            search,
            oracle: self.sheets[sheet].lane.oracle.digest.clone(),
        };
        if let Err(warning) = journal(&self.sheets[sheet]).append(&trial) {
            job.warn(warning);
        }
        self.note(sheet, config, trial.outcome.clone(), is_paid);
        self.written.push(trial);
    }

    /// Records a measurement.
    pub fn record(&mut self, job: &Job, sheet: usize, config: &Config, outcome: Outcome, is_paid: bool) {
        self.write(job, sheet, config, outcome, is_paid, |sheet| &sheet.measurements);
    }

    /// Records that a finalist failed.
    pub fn disqualify(&mut self, job: &Job, sheet: usize, config: &Config, rejection: Rejection) {
        self.write(job, sheet, config, Outcome::Rejected(rejection), false, |sheet| &sheet.disqualified);
    }

    /// The time that a search should learn from; `None` for a failure.
    pub fn time(&self, sheet: usize, config: &Config) -> Option<f64> {
        self.sheets[sheet].outcomes.get(config).and_then(Outcome::time).filter(|_| !self.banned.contains_key(config))
    }

    /// The configurations that are right as far as is known, fastest first.
    pub fn ranking(&self, sheet: usize) -> Vec<(Config, f64)> {
        let timed = |config: &Config| self.time(sheet, config).map(|time| (config.clone(), time));
        let mut ranking: Vec<_> = self.sheets[sheet].outcomes.keys().filter_map(timed).collect();
        ranking.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranking
    }

    /// Why a configuration is out, on one sheet.
    pub fn rejection(&self, sheet: usize, config: &Config) -> Option<&Rejection> {
        self.banned.get(config).or(match self.sheets[sheet].outcomes.get(config) {
            Some(Outcome::Rejected(rejection)) => Some(rejection),
            _ => None,
        })
    }

    pub fn rejections(&self, job: &Job) -> Vec<(String, Rejection)> {
        let mut all = BTreeMap::new();
        for (index, sheet) in self.sheets.iter().enumerate() {
            all.extend(sheet.outcomes.keys().filter_map(|config| Some((config, self.rejection(index, config)?))));
        }
        all.into_iter().map(|(config, rejection)| (job.function().config_text(config), rejection.clone())).collect()
    }
}
