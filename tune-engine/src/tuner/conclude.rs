//! From the search's ranking to cache entries: verifies the finalists at other sizes, and times them again.

use super::job::{Job, mistake};
use super::ledger::Ledger;
use super::station::{Failure, Station};
use super::{Error, Event, Rejection, explore, oracle, probes};
use crate::timing::finals::{self, Standing};
use crate::worker::protocol::Inputs;
use std::collections::{BTreeMap, BTreeSet};
use tune_spec::cache::{Entry, Fault};
use tune_spec::config::Config;
use tune_spec::expr::Value;
use tune_spec::problem::Mistake;
use tune_spec::types::instance_name;

/// Finalists from the ranking, besides the cached winner, the portable choice and the default. Those past the least
/// must be in reach.
pub const FINALISTS: std::ops::RangeInclusive<usize> = 3..=6;
/// How many times the best time is in reach, given the noise in a search's few samples.
pub const REACH: f64 = 1.3;
/// Finalists that may fail in a row before the fault is put down to the kernel and not to a configuration.
const MOST_FAILURES: usize = 40;
/// Further times that an entry keeps, for searches elsewhere to start from.
pub const NEXT_BEST: usize = 6;
/// Harmful configurations that an entry names.
const MOST_REJECTED: usize = 24;

struct Judge<'a, 'j> {
    job: &'j Job<'j>,
    ledger: &'a mut Ledger,
    station: &'a mut Station<'j>,
    default: Option<Config>,
    /// Those that are right at every probe.
    cleared: BTreeSet<Config>,
    /// The arguments of the first probe that any finalist failed.
    failed_at: Option<Vec<Value>>,
}

/// One workload's final, the winner first.
type Podium = Vec<(Config, Standing)>;

pub fn conclude<'j>(job: &'j Job<'j>, ledger: &mut Ledger, station: &mut Station<'j>) -> Result<Vec<Entry>, Error> {
    job.emit(Event::Finals);
    station.is_searching = false;
    let default = job.function().default_config(&job.problem().instance).ok();
    let mut judge = Judge { job, ledger, station, default, cleared: BTreeSet::new(), failed_at: None };
    let mut podiums: Vec<Podium> = vec![Vec::new(); judge.ledger.sheets.len()];
    // A finalist of one workload may yet fail in another's final.
    while let Some(sheet) = podiums
        .iter()
        .position(|podium| podium.first().is_none_or(|(winner, _)| judge.ledger.banned.contains_key(winner)))
    {
        podiums[sheet] = judge.hold_final(sheet)?;
    }
    if let Some((default, rejection)) =
        judge.default.as_ref().and_then(|default| judge.ledger.banned.get_key_value(default))
    {
        job.warn(format!(
            "the default configuration ({}) {rejection}{}",
            job.function().config_text(default),
            judge.cure(rejection)
        ));
    }
    Ok((0..podiums.len()).map(|sheet| judge.entry(sheet, &podiums)).collect())
}

impl Judge<'_, '_> {
    fn hold_final(&mut self, sheet: usize) -> Result<Podium, Error> {
        let (job, case) = (self.job, self.ledger.sheets[sheet].lane.case.clone());
        let workload = job.function().workload_text(&job.function().workloads[self.ledger.sheets[sheet].lane.workload]);
        let mut own = explore::cached(job)
            .into_iter()
            .filter(|(results, _)| results.device.is(&job.rig.record))
            .map(|(_, entry)| entry);
        let held =
            own.find(|entry| entry.workload == workload || entry.fingerprint == self.ledger.sheets[sheet].fingerprint);
        let incumbent = held.and_then(|entry| job.function().config_from_text(&entry.params));
        loop {
            let finalists = self.finalists(sheet, incumbent.as_ref())?;
            // A finalist that killed the worker took the others' compiled kernels with it.
            let mut ready = finalists.iter().map(|(config, _)| {
                self.station.with_retry(|station| station.check(&case, config)).map_err(|failure| (config, failure))
            });
            let result = ready.try_for_each(|checked| checked).and_then(|()| {
                let estimates: Vec<f64> = finalists.iter().map(|(_, time)| *time).collect();
                let incumbent = finalists.iter().position(|(config, _)| Some(config) == incumbent.as_ref());
                self.station.timed(&case, |clock| {
                    let clock = |at: usize, launches| {
                        clock(&finalists[at].0, launches).map_err(|failure| (&finalists[at].0, failure))
                    };
                    finals::run(&estimates, incumbent, || job.is_hurried(), clock)
                })
            });
            match result {
                Ok((winner, standings)) => {
                    let mut podium: Podium = finalists.into_iter().map(|(config, _)| config).zip(standings).collect();
                    podium.swap(0, winner);
                    return Ok(podium);
                }
                Err((config, Failure::Rejected(rejection))) => self.ledger.disqualify(job, sheet, config, rejection),
                Err((_, Failure::Error(error))) => return Err(error),
            }
        }
    }

    /// The default, the cached winner, the portable choice and the fastest few, as far as they are right at other sizes.
    fn finalists(&mut self, sheet: usize, incumbent: Option<&Config>) -> Result<Vec<(Config, f64)>, Error> {
        let (mut finalists, mut failures) = (Vec::new(), 0);
        let portable = explore::portable(self.job, &self.ledger.sheets[sheet]);
        let (seeded, ranked): (Vec<_>, Vec<_>) = self
            .ledger
            .ranking(sheet)
            .into_iter()
            .partition(|(config, _)| [self.default.as_ref(), incumbent, portable.as_ref()].contains(&Some(config)));
        for (config, time) in seeded {
            if self.clear(sheet, &config)? {
                finalists.push((config, time));
            }
        }
        let seeds = finalists.len();
        for (config, time) in ranked {
            let best = finalists.iter().map(|(_, time)| *time).fold(f64::INFINITY, f64::min);
            let (count, is_hurried) = (finalists.len() - seeds, self.job.is_hurried());
            let is_wanted =
                count < *FINALISTS.start() && !is_hurried || time < best * if is_hurried { 1.0 } else { REACH };
            if !is_wanted || count == *FINALISTS.end() || failures == MOST_FAILURES {
                break;
            }
            match self.clear(sheet, &config)? {
                true => finalists.push((config, time)),
                false => failures += 1,
            }
        }
        if finalists.is_empty() { Err(self.nothing_passed(sheet)) } else { Ok(finalists) }
    }

    /// Whether a configuration is right at the probes of every workload.
    fn clear(&mut self, sheet: usize, config: &Config) -> Result<bool, Error> {
        if self.cleared.contains(config) {
            return Ok(true);
        }
        let (job, function) = (self.job, self.job.function());
        let mut probes: Vec<(Vec<Value>, bool)> = Vec::new();
        // Data from a file has one size only.
        for lane in self
            .ledger
            .sheets
            .iter()
            .map(|sheet| &sheet.lane)
            .filter(|lane| function.workloads[lane.workload].files.is_empty())
        {
            for args in
                probes::sizes(job.problem(), config, &lane.case.inputs.args, crate::device::properties(&job.rig.device))
            {
                if probes.iter().all(|(known, _)| *known != args) {
                    probes.push((args, lane.oracle.answer.is_complete));
                }
            }
        }
        for (args, should_be_complete) in probes {
            if let Some(rejection) = self.probe(config, &args, should_be_complete)? {
                let detail = format!("with {}, {}", function.show_arguments(&args), rejection.detail);
                self.ledger.disqualify(job, sheet, config, Rejection::new(rejection.fault, detail));
                self.failed_at.get_or_insert(args);
                return Ok(false);
            }
        }
        Ok(self.cleared.insert(config.clone()))
    }

    fn probe(&mut self, config: &Config, args: &[Value], should_be_complete: bool) -> Result<Option<Rejection>, Error> {
        let (job, case) = (self.job, self.job.case(Inputs { args: args.to_vec(), workload: None }));
        let failure = match self.station.oracle(&case) {
            Ok(oracle) if should_be_complete && !oracle.answer.is_complete && job.problem().reference.is_none() => {
                Rejection::new(Fault::Wrong, "it leaves part of the output unwritten")
            }
            Ok(_) => {
                return match self.station.with_retry(|station| station.check(&case, config)) {
                    // A launch would see a limit for itself, and pass to another row.
                    Err(Failure::Rejected(rejection)) => {
                        Ok(Some(rejection).filter(|rejection| rejection.fault != Fault::Limit))
                    }
                    Err(Failure::Error(error)) => Err(error),
                    Ok(()) => Ok(None),
                };
            }
            Err(Failure::Rejected(rejection)) if rejection.fault.is_harmful() => rejection,
            // There is no right output here: the reference is not valid at this size, or the data has no meaning.
            Err(Failure::Rejected(_) | Failure::Error(Error::Mistake(_))) => return Ok(None),
            Err(Failure::Error(error)) => return Err(error),
        };
        self.failed_at = Some(args.to_vec());
        let (author, site) = oracle::author(job);
        let message =
            format!("with {}, {author} itself {failure}{}", job.function().show_arguments(args), self.suggestion());
        Err(Error::Mistake(Mistake { site, message }))
    }

    /// The `require` that would keep a function from the sizes at which it fails.
    fn suggestion(&self) -> String {
        let (function, base) = (self.job.function(), &self.ledger.sheets[0].lane.case.inputs.args);
        let moved = |index: &usize| self.failed_at.as_ref().is_none_or(|args| args[*index] != base[*index]);
        let mut in_geometry = BTreeSet::new();
        function.plan.each_expr(&mut |expr| in_geometry.extend(function.params_in(expr)));
        let numbers = in_geometry
            .into_iter()
            .map(|index| &function.params[index])
            .filter(|param| param.kind == tune_spec::function::ParamKind::Int);
        let grain = match &numbers.map(|param| param.name.as_str()).collect::<Vec<_>>()[..] {
            [one] => (*one).to_owned(),
            [one, two] if function.size_args().len() == 1 => format!("({one} * {two})"),
            _ => "..".to_owned(),
        };
        let tests: Vec<String> = function
            .size_args()
            .into_iter()
            .filter(moved)
            .map(|index| format!("{} % {grain} == 0", function.args[index].name))
            .collect();
        format!(
            "\nhelp: make the kernel right at every size, or rule such sizes out, as in `require({})`",
            tests.join(", ")
        )
    }

    fn cure(&self, rejection: &Rejection) -> String {
        match rejection.fault {
            _ if rejection.detail.starts_with("with ") => self.suggestion(),
            Fault::Wrong => "\nhelp: if that is only rounding, widen `tolerance(rel = .., abs = ..)`".into(),
            _ => String::new(),
        }
    }

    fn nothing_passed(&self, sheet: usize) -> Error {
        let (function, own) = (self.job.function(), &self.ledger.sheets[sheet]);
        let tried: BTreeSet<&Config> = own.outcomes.keys().chain(self.ledger.banned.keys()).collect();
        let rejected: Vec<_> =
            tried.into_iter().filter_map(|config| Some((config, self.ledger.rejection(sheet, config)?))).collect();
        let is_default = |config: &Config| Some(config) == self.default.as_ref();
        let Some((config, example)) =
            rejected.iter().min_by_key(|(config, why)| (why.fault == Fault::Limit, !is_default(config)))
        else {
            return Error::Stopped;
        };
        if self.job.is_interrupted() {
            return Error::Stopped;
        }
        let mut counts = BTreeMap::<Fault, usize>::new();
        rejected.iter().for_each(|(_, rejection)| *counts.entry(rejection.fault).or_default() += 1);
        let counts: Vec<String> = counts.iter().map(|(fault, count)| format!("{count} {fault}")).collect();
        let message = format!(
            "in {}, no configuration passed: {}\n{} ({}) {example}{}",
            function.show_workload(&function.workloads[own.lane.workload]),
            counts.join(", "),
            if is_default(config) { "the default itself" } else { "one of them" },
            function.config_text(config),
            self.cure(example)
        );
        if example.fault == Fault::Limit { Error::Unable(message) } else { mistake(message) }
    }

    fn entry(&self, sheet: usize, podiums: &[Podium]) -> Entry {
        let (function, ledger, podium) = (self.job.function(), &*self.ledger, &podiums[sheet]);
        let (text, (winner, standing)) = (|config: &Config| function.config_text(config), &podium[0]);
        let in_final =
            |config: &Config| podium.iter().find(|(finalist, _)| finalist == config).map(|(_, standing)| standing.time);
        // The machine may have been faster or slower during the search, so its times are brought to the final's scale.
        let mut scales: Vec<f64> =
            podium.iter().filter_map(|(config, standing)| Some(standing.time / ledger.time(sheet, config)?)).collect();
        scales.sort_by(f64::total_cmp);
        let scale = scales.get(scales.len() / 2).copied().unwrap_or(1.0);
        let nanos = |time: f64| time.round().max(1.0) as u64;
        let time =
            |config: &Config| ledger.time(sheet, config).map(|time| nanos(in_final(config).unwrap_or(time * scale)));
        let timed = |config: &Config| Some((text(config), time(config)?));

        let mut notable: BTreeSet<Config> =
            explore::rivals_in(self.job, &ledger.sheets[sheet]).into_iter().chain(self.default.clone()).collect();
        notable.extend(podiums.iter().map(|podium| podium[0].0.clone()));
        let next_best = ledger
            .ranking(sheet)
            .into_iter()
            .map(|(config, _)| config)
            .filter(|config| in_final(config).is_none())
            .take(NEXT_BEST);
        let others: Vec<Config> =
            notable.iter().filter(|config| in_final(config).is_none()).cloned().chain(next_best).collect();
        // A last resort starts from the smallest values, so those are the harmful ones to name.
        let mut harmful: Vec<&Config> = ledger
            .banned
            .iter()
            .filter(|(_, rejection)| rejection.fault.is_harmful())
            .map(|(config, _)| config)
            .collect();
        harmful.sort_by_cached_key(|config| function.partial_constants(&config.0).0);
        let rejected = notable.iter().chain(harmful.into_iter().take(MOST_REJECTED));
        Entry {
            types: instance_name(&self.job.problem().instance),
            workload: function.workload_text(&function.workloads[ledger.sheets[sheet].lane.workload]),
            fingerprint: ledger.sheets[sheet].fingerprint.clone(),
            params: text(winner),
            time_ns: nanos(standing.time),
            spread_ns: standing.spread.round() as u64,
            samples: standing.samples as u32,
            default_ns: self.default.as_ref().and_then(time),
            revision: 0,
            tried: ledger.sheets[sheet].outcomes.len() as u64,
            runners_up: podium[1..].iter().filter_map(|(config, _)| timed(config)).collect(),
            timed: others.iter().filter_map(timed).collect(),
            rejected: rejected
                .filter_map(|config| Some((text(config), ledger.rejection(sheet, config)?.fault)))
                .collect(),
        }
    }
}
