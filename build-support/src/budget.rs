//! Tunes in a build what the cache lacks, within one budget for the whole package and for all its builds.
//!
//! The journal records what each task was granted and what came of it. A later build, which may be a `cargo check`
//! on every save, then only reads that.

use crate::progress::Progress;
use crate::script::Item;
use crate::{Error, cargo};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::{Duration, Instant};
use tune_engine::WorkerCommand;
use tune_engine::device::{self, Device};
use tune_engine::journal::{Home, Journal};
use tune_engine::tuner::{self, Settings, Task, Tuner};
use tune_spec::cache::{DeviceKind, Entry, FORMAT, Results};
use tune_spec::eval::Env;
use tune_spec::function::SearchOptions;
use tune_spec::problem::Problem;

/// A task gets at least this many seconds or none: in less, starting a worker is all that happens.
const USEFUL_SECONDS: f64 = 4.0;
/// Other devices' winners that a build times. `cargo tune` times them all.
const RIVALS: usize = 4;
/// Variables that change which devices a driver shows.
const DRIVER_VARIABLES: [&str; 4] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "POCL_DEVICES", "CUDA_VISIBLE_DEVICES"];

/// What builds have done for one task so far.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Grant {
    /// The task's even share of the budget, in seconds, when it last had its turn.
    share: f64,
    spent: f64,
    is_complete: bool,
    entries: Vec<Entry>,
    warnings: Vec<String>,
}

/// The workloads of one problem that have no fresh entry for a device.
struct Gap<'a> {
    item: usize,
    problem: &'a Problem,
    workloads: Vec<usize>,
    device: &'a Device,
    journal: Journal<Grant>,
}

impl Gap<'_> {
    /// Whether the requirements let this device use an entry's winner for the entry's workload.
    fn allows(&self, entry: &Entry) -> bool {
        let (function, instance) = (self.problem.function(), &self.problem.instance[..]);
        let workload = function.workloads.iter().find(|workload| function.workload_text(workload) == entry.workload);
        let constants = function.config_from_text(&entry.params).and_then(|config| function.constants(&config).ok());
        workload.zip(constants).is_some_and(|(workload, constants)| {
            let (args, device) = (function.arguments(workload, instance), device::properties(self.device));
            let env = Env { constants: &constants, args: &args, instance, device, ..Env::default() };
            function.broken_requirement(&env).is_none()
        })
    }

    fn grant(&self) -> Grant {
        self.journal.read().pop().unwrap_or_default()
    }
}

impl Grant {
    fn is_due(&self, share: f64) -> bool {
        !self.is_complete && share > self.share && (self.spent == 0.0 || share > self.spent + 1.0)
    }
}

pub fn timeout() -> Result<Option<Duration>, Error> {
    cargo::text("TUNE_TIMEOUT").map(|text| crate::config::seconds("TUNE_TIMEOUT", &text)).transpose()
}

/// Adds what is tuned to `items`. If something stays untuned for a reason that holds for all, gives that.
pub fn tune(items: &mut [Item], budget: Duration, out: &Path) -> Result<Option<String>, Error> {
    DRIVER_VARIABLES.iter().for_each(|name| _ = cargo::variable(name));
    let (selector, home) = (cargo::text("TUNE_DEVICE"), Home::locate(cargo::variable("TUNE_HOME").as_deref()));
    let timeout = timeout()?;
    if !items.iter().any(|item| item.tunable.is_tuned()) {
        return Ok(None);
    }
    let devices = match device::chosen(selector.as_deref()) {
        Ok(devices) => devices,
        Err(cause) => return Ok(Some(cause.to_string().lines().next().unwrap_or_default().to_owned())),
    };
    if gaps(items, &devices, &home).is_empty() {
        return Ok(Some("it has no kernel for this machine's device".into()));
    }
    let (home, warning) = home.or_spare(&out.join("home"));
    warning.iter().for_each(|warning| cargo::warn(warning));
    let worker =
        WorkerCommand::this_program().map_err(|cause| Error(format!("cannot find the build script: {cause}")))?;
    let jobs = cargo::given("NUM_JOBS").ok().and_then(|jobs| jobs.to_str()?.parse().ok());
    let gaps = gaps(items, &devices, &home);
    let settings = Settings { worker, home, jobs, timeout, stop: Default::default() };
    let (share, mut spender) = (budget.as_secs_f64() / gaps.len() as f64, Spender { settings, tuner: None, used: 0.0 });
    let due: Vec<f64> =
        gaps.iter().map(Gap::grant).filter(|grant| grant.is_due(share)).map(|grant| share - grant.spent).collect();
    // What others overspent must not keep a function that was just edited from its share.
    let available =
        (budget.as_secs_f64() - gaps.iter().map(|gap| gap.grant().spent).sum::<f64>()).max(due.iter().sum());
    let (mut turns_left, mut is_short) = (due.len(), false);
    for gap in &gaps {
        let Ok(results) = &mut items[gap.item].results else { continue };
        let mut grant = Ok(gap.grant());
        if gap.grant().is_due(share) {
            let left = available - spender.used;
            grant = spender.spend(gap, results, share, (left / turns_left.max(1) as f64).max(USEFUL_SECONDS).min(left));
            turns_left = turns_left.saturating_sub(1);
        }
        let warn = |warning: &str| cargo::warn(&format!("`{}` on {}: {warning}", gap.problem.label(), gap.device));
        match grant {
            Ok(mut grant) => {
                grant.warnings.iter().for_each(|warning| warn(warning));
                is_short |= grant.entries.is_empty();
                let kind = device::record(gap.device).kind;
                grant.entries.retain(|entry| {
                    grant.is_complete || has_met_rival(entry, results, kind, |rival| gap.allows(rival))
                });
                add(results, gap, grant.entries);
            }
            Err(tuner::Error::Mistake(mistake)) => items[gap.item].results = Err(mistake),
            Err(error) => warn(&format!("not tuned: {error}")),
        }
    }
    Ok(is_short.then(|| format!("the build's budget of {budget:.0?} is spent (TUNE_SECONDS sets it)")))
}

fn gaps<'a, 'i: 'a>(items: &[Item<'i>], devices: &'a [Device], home: &Home) -> Vec<Gap<'a>> {
    let mut gaps = Vec::new();
    for device in devices {
        let record = device::record(device);
        for (index, Item { tunable, results }) in items.iter().enumerate().filter(|(_, item)| item.tunable.is_tuned()) {
            let Ok(results) = results else { continue };
            let own: Vec<&Entry> = results
                .iter()
                .filter(|results| results.device.is(&record))
                .flat_map(|results| &results.entries)
                .collect();
            for (problem, fingerprints) in
                tunable.problems().iter().filter(|(problem, _)| problem.backend == record.backend)
            {
                let is_missing =
                    |workload: &usize| own.iter().all(|entry| entry.fingerprint != fingerprints[*workload]);
                let workloads: Vec<usize> = (0..fingerprints.len()).filter(is_missing).collect();
                let missing: Vec<_> = workloads.iter().map(|workload| &fingerprints[*workload]).collect();
                let journal = home.journal(&record, &format!("build {missing:?} {:?}", problem.function().search));
                gaps.extend((!workloads.is_empty()).then_some(Gap {
                    item: index,
                    problem,
                    workloads,
                    device,
                    journal,
                }));
            }
        }
    }
    gaps
}

/// Whether a search got as far as a winner that a device of this kind would otherwise borrow, if there is one.
/// The best of a search that ran out of time before that may be just the default, and must not take its place.
fn has_met_rival(entry: &Entry, cache: &[Results], kind: DeviceKind, is_allowed: impl Fn(&Entry) -> bool) -> bool {
    let lenders = cache.iter().filter(|results| results.device.kind == kind).flat_map(|results| &results.entries);
    let mut rivals = lenders.filter(|other| other.fingerprint == entry.fingerprint && is_allowed(other)).peekable();
    rivals.peek().is_none()
        || rivals.any(|rival| entry.time_of(&rival.params).is_some() || entry.rejected.contains_key(&rival.params))
}

fn add(cache: &mut Vec<Results>, gap: &Gap, entries: Vec<Entry>) {
    let device = device::record(gap.device);
    match cache.iter_mut().find(|results| results.device.is(&device)) {
        Some(results) => results.entries.extend(entries),
        None => cache.push(Results { format: FORMAT, function: gap.problem.function().name.clone(), device, entries }),
    }
}

struct Spender {
    settings: Settings,
    tuner: Option<Tuner>,
    /// Seconds of tuning in this build. Waiting for the device does not count.
    used: f64,
}

impl Spender {
    fn spend(&mut self, gap: &Gap, cache: &[Results], share: f64, seconds: f64) -> Result<Grant, tuner::Error> {
        let (progress, warnings) = (Progress::on_terminal(&gap.problem.label()), std::sync::Mutex::new(Vec::new()));
        let events =
            |event| warnings.lock().into_iter().for_each(|mut warnings| warnings.extend(progress.show(&event)));
        // Holding one device while waiting for another could deadlock two builds.
        self.tuner.take_if(|tuner| !tuner.device().is(&device::record(gap.device)));
        let tuner = match &mut self.tuner {
            Some(tuner) => tuner,
            None => self.tuner.insert(Tuner::open(gap.device, self.settings.clone(), &events)?),
        };
        // Another build may have done the work while this one waited.
        let mut grant = gap.grant();
        if !grant.is_due(share) {
            self.used += grant.spent;
            return Ok(grant);
        }
        grant.share = share;
        if seconds > 0.0 && (self.used == 0.0 || seconds >= share.max(1.0)) {
            let (own, started) = (&gap.problem.function().search, Instant::now());
            let own_seconds = own.seconds.map_or(f64::INFINITY, |own| own - grant.spent);
            let search = SearchOptions { seconds: Some(seconds.min(own_seconds).max(0.0)), ..own.clone() };
            let task = Task {
                problem: gap.problem,
                workloads: gap.workloads.clone(),
                search,
                cache,
                most_rivals: RIVALS,
                is_fresh: false,
                space: None,
            };
            let report = tuner.tune(&task, &events);
            let spent = started.elapsed().as_secs_f64();
            (self.used, grant.spent) = (self.used + spent, grant.spent + spent);
            match report {
                Ok(report) => {
                    (grant.is_complete, grant.entries) = (report.is_complete || own_seconds <= seconds, report.entries)
                }
                Err(tuner::Error::Stopped) => {}
                Err(error) => return Err(error),
            }
        }
        grant.warnings = warnings.into_inner().unwrap_or_default();
        if let Err(warning) = gap.journal.append(&grant) {
            grant.warnings.extend((!grant.warnings.contains(&warning)).then_some(warning));
        }
        Ok(grant)
    }
}

#[test]
fn a_search_cut_short_does_not_displace_a_winner_that_it_never_timed() {
    use tune_spec::cache::{Device, Fault};
    let entry = |params: &str| Entry { fingerprint: "f".into(), params: params.into(), ..Entry::default() };
    let (vendor, architecture, name, label, driver) = Default::default();
    let (backend, kind) = (tune_spec::types::Backend::OpenCl, DeviceKind::Cpu);
    let device = Device { backend, kind, vendor, architecture, compute_units: 1, name, label, driver };
    let cache = [Results { format: FORMAT, function: "f".into(), device, entries: vec![entry("G=8")] }];
    let own = entry("G=1");
    assert!(!has_met_rival(&own, &cache, kind, |_| true));
    assert!(has_met_rival(&own, &cache, DeviceKind::Gpu, |_| true));
    assert!(has_met_rival(&own, &cache, kind, |_| false));
    assert!(has_met_rival(&Entry { fingerprint: "edited".into(), ..own.clone() }, &cache, kind, |_| true));
    assert!(has_met_rival(
        &Entry { timed: [("G=8".into(), 5)].into_iter().collect(), ..own.clone() },
        &cache,
        kind,
        |_| true
    ));
    assert!(has_met_rival(&Entry { rejected: [("G=8".into(), Fault::Wrong)].into(), ..own }, &cache, kind, |_| true));
}
