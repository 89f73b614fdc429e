//! The search. Each workload has a strategy of its own and they propose in turns; a proposal is compiled once and
//! measured on all of them.

use super::job::Job;
use super::ledger::{Ledger, Sheet, point};
use super::station::{Failure, Station};
use super::{Error, Event, Outcome, Part, locked, on_each};
use crate::plan::Call;
use crate::search::Search;
use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use tune_spec::cache::{Entry, Results};
use tune_spec::config::Config;
use tune_spec::fallback;
use tune_spec::strategy::Method;
use tune_spec::types::instance_name;

/// The configurations to measure when nothing sets a limit.
const DEFAULT_EVALS: u64 = 200;
/// A guess at one worker's pace, by which a strategy plans for a time budget.
const SECONDS_PER_EVAL: f64 = 0.6;
/// Configurations that the device's limits rule out cost no compiling and are not counted, up to this many per
/// counted one.
const REFUSALS_PER_EVAL: u64 = 20;
/// Cache entries that a strategy starts warm from.
const WARM_SOURCES: usize = 8;

struct Board<'a> {
    job: &'a Job<'a>,
    ledger: &'a mut Ledger,
    searches: Vec<Search>,
    /// To measure before any proposal, each with whether the budget pays.
    queue: VecDeque<(Config, bool)>,
    /// The configurations being measured, and how many of them the budget pays for.
    in_flight: (BTreeSet<Config>, u64),
    evals: Option<u64>,
    /// The size of the largest space.
    count: Option<u64>,
    refusals: u64,
    turn: usize,
    started: Instant,
    has_failed: bool,
}

/// Searches until the budget or the space runs out, and says whether that was not for lack of time.
pub fn explore<'a>(job: &'a Job<'a>, ledger: &'a mut Ledger, stations: &mut [Station]) -> Result<bool, Error> {
    let board = Mutex::new(Board::new(job, ledger, stations.len()));
    let board_now = || (job.rig.gate.computing(), locked(&board));
    let searched = on_each(stations, |_, station| {
        loop {
            let Some((config, is_paid, sheets)) = ({ board_now().1.next()? }) else { return Ok(()) };
            for sheet in sheets {
                let (case, best) = {
                    let sheet = &locked(&board).ledger.sheets[sheet];
                    (Arc::clone(&sheet.lane.case), sheet.best)
                };
                let outcome = match station.measure(&case, &config, best) {
                    Ok(time) => Outcome::TimeNs(time.round().max(1.0) as u64),
                    Err(Failure::Rejected(rejection)) => Outcome::Rejected(rejection),
                    Err(Failure::Error(error)) => {
                        locked(&board).has_failed = true;
                        return Err(error);
                    }
                };
                let mut board = locked(&board);
                board.ledger.record(job, sheet, &config, outcome, is_paid);
                if board.ledger.banned.contains_key(&config) {
                    break;
                }
            }
            board_now().1.finish(&config, is_paid);
        }
    });
    locked(&board).searches.iter().filter_map(Search::note).for_each(|note| job.emit(Event::Note(note)));
    match searched {
        Err(Error::Stopped) => Ok(false),
        searched => searched.map(|()| true),
    }
}

/// The cache's entries for this instance: this device's first, then those of its architecture and its type.
pub fn cached<'a>(job: &Job<'a>) -> Vec<(&'a Results, &'a Entry)> {
    let (own, types) = (&job.rig.record, instance_name(&job.problem().instance));
    let on_backend = job.task.cache.iter().filter(|results| results.device.backend == own.backend);
    let mut entries: Vec<_> =
        on_backend.flat_map(|results| results.entries.iter().map(move |entry| (results, entry))).collect();
    entries.retain(|(_, entry)| entry.types == types);
    entries.sort_by_key(|(Results { device, .. }, _)| {
        (!device.is(own), device.kind != own.kind, device.architecture != own.architecture)
    });
    entries
}

/// The winners of other devices and workloads and of stale entries, and then other devices' finalists. Timing them
/// here is what lets a device that nobody tuned get a choice that is known to be good on several.
fn rivals(job: &Job, ledger: &Ledger) -> Vec<Config> {
    let mut seen = BTreeSet::new();
    let winners = cached(job).into_iter().filter_map(|(_, entry)| job.function().config_from_text(&entry.params));
    let all = winners.chain(ledger.sheets.iter().flat_map(|sheet| rivals_in(job, sheet)));
    all.filter(|config| seen.insert(config.clone())).take(job.task.most_rivals).collect()
}

/// The rivals whose times one workload's entry keeps.
pub fn rivals_in(job: &Job, sheet: &Sheet) -> Vec<Config> {
    let workload = job.function().workload_text(&job.function().workloads[sheet.lane.workload]);
    let winners = cached(job).into_iter().filter(|(_, entry)| entry.workload == workload);
    let peers = fallback::peers(job.task.cache, &job.rig.record, &sheet.fingerprint);
    let own = job.task.cache.iter().filter(|results| results.device.is(&job.rig.record)).flat_map(|own| &own.entries);
    let is_alone = peers.len() == own.filter(|entry| entry.fingerprint == sheet.fingerprint).count();
    let contenders = if is_alone { Vec::new() } else { fallback::contenders(&peers) };
    let texts = winners.map(|(_, entry)| &*entry.params).chain(contenders);
    texts.filter_map(|text| job.function().config_from_text(text)).collect()
}

/// What a device of this type gets if nobody tuned it. As a finalist it is verified on every device that was.
pub fn portable(job: &Job, sheet: &Sheet) -> Option<Config> {
    let peers = fallback::peers(job.task.cache, &job.rig.record, &sheet.fingerprint);
    job.function().config_from_text(fallback::least_bad(&peers).first()?)
}

impl<'a> Board<'a> {
    fn new(job: &'a Job<'a>, ledger: &'a mut Ledger, workers: usize) -> Self {
        let options = &job.task.search;
        let count = ledger
            .sheets
            .iter()
            .map(|sheet| sheet.lane.space.count())
            .try_fold(0, |most, count| Some(count?.max(most)));
        let share = options.fraction.map(|fraction| (count.unwrap_or(u64::MAX) as f64 * fraction).ceil() as u64);
        let is_open_ended = options.seconds.is_some() || job.strategy.method() == Method::Full;
        let evals = [options.evals, share].into_iter().flatten().min().or((!is_open_ended).then_some(DEFAULT_EVALS));
        let (evals, count) = match job.part {
            Part::Whole => (evals, count),
            // Shards are not quite equal, so a budget that covers the space is not divided.
            Part::Shard(shard) => (
                evals.filter(|evals| count.is_none_or(|count| *evals < count)).map(|evals| shard.share_of(evals)),
                count.map(|count| shard.share_of(count).max(1)),
            ),
            Part::Finals(_) => (Some(0), count),
        };
        // A search that may run out of time must not plan on seeing everything.
        let in_time = job.search_time_left().map(|left| {
            let estimate = (left.as_secs_f64() * workers as f64 / SECONDS_PER_EVAL) as u64;
            estimate.min(count.map_or(u64::MAX, |count| count - 1)).max(1)
        });
        let planned =
            [evals, in_time].into_iter().flatten().min().map(|planned| planned.try_into().unwrap_or(usize::MAX));
        let searched = if let Part::Finals(_) = job.part { 0 } else { ledger.sheets.len() };
        let searches = (0..searched).map(|sheet| search(job, ledger, sheet, planned)).collect();
        let default = job.function().default_config(&job.problem().instance).ok().map(|config| (config, true));
        let queue = default.into_iter().chain(rivals(job, ledger).into_iter().map(|config| (config, false))).collect();
        let (in_flight, started) = (Default::default(), Instant::now());
        let board = Self {
            job,
            ledger,
            searches,
            queue,
            in_flight,
            evals,
            count,
            refusals: 0,
            turn: 0,
            started,
            has_failed: false,
        };
        board.publish();
        board
    }

    /// The next configuration, whether the budget pays for it, and the sheets that lack it.
    fn next(&mut self) -> Result<Option<(Config, bool, Vec<usize>)>, Error> {
        while !self.has_failed {
            if self.job.is_search_over() {
                return Err(Error::Stopped);
            }
            let Some((config, is_paid)) = self.queue.pop_front().or_else(|| self.propose()) else { break };
            if self.in_flight.0.contains(&config) || !self.job.owns(&config) {
                continue;
            }
            let sheets = self.admit(&config);
            if sheets.is_empty() {
                self.refusals += 1;
                self.tell(&config);
                continue;
            }
            // The part of a configuration that a killed run left undone was paid for then.
            let is_paid = is_paid && !self.ledger.paid.contains(&config);
            self.in_flight.0.insert(config.clone());
            self.in_flight.1 += u64::from(is_paid);
            return Ok(Some((config, is_paid, sheets)));
        }
        Ok(None)
    }

    fn propose(&mut self) -> Option<(Config, bool)> {
        let paid = self.ledger.paid.iter().filter(|config| !self.in_flight.0.contains(config)).count() as u64
            + self.in_flight.1;
        if self.evals.is_some_and(|evals| {
            paid >= evals || self.refusals > evals.saturating_add(50).saturating_mul(REFUSALS_PER_EVAL)
        }) {
            return None;
        }
        let count = self.searches.len();
        let proposal = (0..count).find_map(|_| {
            self.turn = (self.turn + 1) % count;
            self.searches[self.turn].ask()
        });
        proposal.map(|point| (Config(point.indices().to_vec()), true))
    }

    /// The sheets on which `config` is to be measured. Where the device's limits rule it out, that is recorded.
    fn admit(&mut self, config: &Config) -> Vec<usize> {
        let (job, mut sheets) = (self.job, Vec::new());
        for index in 0..self.ledger.sheets.len() {
            let (sheet, device) = (&self.ledger.sheets[index], &job.rig.device);
            if sheet.lacks(config) && !self.ledger.banned.contains_key(config) {
                let call =
                    Call::new(job.function(), &job.problem().instance, config, &sheet.lane.case.inputs.args, device);
                match call.and_then(|call| call.check(device, None)) {
                    Ok(()) => sheets.push(index),
                    Err(rejection) => self.ledger.record(job, index, config, Outcome::Rejected(rejection), false),
                }
            }
        }
        sheets
    }

    fn tell(&mut self, config: &Config) {
        for (sheet, search) in self.searches.iter_mut().enumerate() {
            search.tell(&point(config), self.ledger.time(sheet, config));
        }
    }

    fn finish(&mut self, config: &Config, is_paid: bool) {
        self.in_flight.0.remove(config);
        self.in_flight.1 -= u64::from(is_paid);
        self.ledger.measured += 1;
        self.tell(config);
        self.publish();
    }

    fn publish(&self) {
        let sheets = &self.ledger.sheets;
        self.job.has_results.store(sheets.iter().all(|sheet| sheet.best.is_some()), Ordering::Relaxed);
        let known = sheets.iter().map(|sheet| sheet.outcomes.len() as u64).max().unwrap_or(0);
        let unpaid = self.evals.map(|evals| evals.saturating_sub(self.ledger.paid.len() as u64));
        let to_do = [unpaid, self.count.map(|count| count.saturating_sub(known))].into_iter().flatten().min();
        let at_this_pace = to_do.filter(|_| self.ledger.measured > 0).and_then(|to_do| {
            std::time::Duration::try_from_secs_f64(
                self.started.elapsed().as_secs_f64() * to_do as f64 / self.ledger.measured as f64,
            )
            .ok()
        });
        let left = [at_this_pace, self.job.search_time_left()].into_iter().flatten().min();
        self.job.emit(Event::Searching { done: known, total: to_do.map(|to_do| known.saturating_add(to_do)), left });
    }
}

/// One sheet's search, told what the journal holds and warmed by the other workloads and the cache.
fn search(job: &Job, ledger: &Ledger, index: usize, planned: Option<usize>) -> Search {
    let (sheet, seed) = (&ledger.sheets[index], job.task.search.seed.unwrap_or(0));
    let mut search =
        Search::new(Arc::clone(&sheet.lane.space), &job.strategy, seed.wrapping_add(index as u64), planned);
    if let Part::Shard(shard) = job.part {
        search.keep_to(shard);
    }
    for (_, entry) in cached(job)
        .into_iter()
        .filter(|(_, entry)| !job.task.is_fresh || entry.fingerprint != sheet.fingerprint)
        .take(WARM_SOURCES)
    {
        let times =
            entry.verified().into_iter().chain(entry.timed.iter().map(|(config, time)| (config.as_str(), *time)));
        let results = times
            .map(|(config, time)| (config, Some(time as f64)))
            .chain(entry.rejected.keys().map(|config| (config.as_str(), None)));
        search.warm(
            &results
                .filter_map(|(config, time)| Some((point(&job.function().config_from_text(config)?), time)))
                .collect::<Vec<_>>(),
        );
    }
    for (other, known) in
        ledger.sheets.iter().enumerate().filter(|(_, other)| other.outcomes.len() > sheet.outcomes.len() + 1)
    {
        search
            .warm(&known.outcomes.keys().map(|config| (point(config), ledger.time(other, config))).collect::<Vec<_>>());
    }
    for config in sheet.outcomes.keys().chain(ledger.banned.keys()) {
        search.tell(&point(config), ledger.time(index, config));
    }
    search
}
