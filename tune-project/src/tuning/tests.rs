//! Seeded sequences of tune, interrupt, edit, merge, verify and prune on two copies of a package, with a stand-in for
//! the engine whose times are noise. They hold the cache to what it promises.

use super::faults::{KnownFaults, Retry};
use crate::cache::entry::{CHECKS, Entry, Origin};
use crate::cache::incoming::{Incoming, Recipient, result_files};
use crate::cache::merge::merge;
use crate::cache::prune::Pruned;
use crate::cache::record::Device;
use crate::cache::update::{News, update};
use crate::cache::{Cache, FOLDER};
use crate::choice::Table;
use crate::package::{Package, Tunable};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use tune_core::tuning::{Config, Fault, Value};
use tune_core::{Backend, DeviceKind};
use tune_engine::problem::Case;
use tune_engine::tuner::{Evidence, Rejection, SeenFault};

const CONFIGS: u32 = 8;
const WORKLOADS: [&[i64]; 3] = [&[64], &[64, 4096], &[16, 64]];

/// All that a user can change. The first three are in the sources.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    kernel: u8,
    tolerance: u8,
    workloads: usize,
    driver: u8,
}

impl Version {
    /// The size from which a configuration is wrong, if it ever is. The first never is.
    fn wrong_from(self, config: &Config) -> Option<i64> {
        let seed = u64::from_le_bytes([self.kernel, self.tolerance, self.driver, config.0[0] as u8, 0, 0, 0, 0]);
        Rng::with_seed(seed).choice([Some(16), Some(4096), None, None]).flatten().filter(|_| config.0[0] > 0)
    }

    fn device(self) -> Device {
        let (vendor, architecture, name, label) = ("v".into(), "a".into(), "one".into(), "One".into());
        let (backend, kind, driver) = (Backend::ALL[0], DeviceKind::Gpu, self.driver.to_string());
        Device { backend, kind, vendor, architecture, compute_units: 1, name, label, driver }
    }

    fn load(self, root: &Path) -> Tunable {
        let workloads: String = WORKLOADS[self.workloads].iter().map(|n| format!("workload(n = {n}), ")).collect();
        // An edit of the workloads also moves the parameters about, which changes no configuration.
        let params = if self.workloads == 0 { "A = 0..=7, B = [1]" } else { "B = [1], A = 0..=7" };
        let source = format!(
            "#[tunable(portable = source(\"__kernel void k(uint n, __global float *y) {{ y[0] = A + B + {}; }}\"),
                params({params}), default(A = 0), tolerance(rel = 0.{}1), {workloads})]
            fn f(queue: &Queue, n: u32, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {{ unsafe {{ launch!(k(n, y), global = B) }} }}",
            self.kernel, self.tolerance
        );
        write(&root.join("Cargo.toml"), "[package]\nname = \"p\"");
        write(&root.join("src/lib.rs"), &source);
        Package::load(root, &|_| None).functions.remove(0)
    }
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// The value of `A`, whatever the order of the parameters.
fn number(tunable: &Tunable, config: &Config) -> Config {
    Config(vec![config.0[tunable.function.params.iter().position(|param| param.name == "A").unwrap()]])
}

/// A copy of the package, and what has happened to it and to all that was merged into it.
struct Checkout {
    root: PathBuf,
    /// The configurations that were seen to be wrong with today's kernel, and have not passed since.
    wrong: BTreeSet<Config>,
    /// The versions at which it has seen each of them.
    seen_at: BTreeSet<(Config, u8, u8)>,
}

/// How a search goes.
#[derive(Clone, Copy)]
struct Search {
    evals: usize,
    is_fresh: bool,
    is_interrupted: bool,
}

impl Checkout {
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let paths = result_files(&self.root.join(FOLDER)).unwrap_or_default();
        paths
            .into_iter()
            .map(|path| (path.file_name().unwrap().into(), std::fs::read_to_string(&path).unwrap()))
            .collect()
    }

    fn launched(tunable: &Tunable, cache: &Cache, version: Version) -> Vec<Config> {
        let launches = Table::new(&tunable.instances()[0], &cache.results).all_choices(&version.device());
        launches.into_iter().map(|launch| launch.config).collect()
    }

    /// Tunes, or with no search verifies. Gives the configurations that were verified afresh and passed.
    fn run(&mut self, tunable: &Tunable, version: Version, search: Option<Search>, rng: &mut Rng) -> BTreeSet<Config> {
        let (one, device, cache) = (&tunable.instances()[0], version.device(), Cache::of(tunable).unwrap());
        let (function, is_fresh) = (&tunable.function, search.is_some_and(|search| search.is_fresh));
        let retry = if is_fresh { Retry::Everything } else { search.map_or(Retry::Nothing, |_| Retry::WhatChanged) };
        let (known, mut evidence) = (KnownFaults::new(one, &device, &cache.results, retry), Evidence::default());
        let mut configs = Self::launched(tunable, &cache, version);
        if let Some(Search { evals, is_interrupted, .. }) = search {
            let config = |a| function.config_from_text(&format!("A={a} B=1")).unwrap();
            configs.truncate(if is_interrupted { 0 } else { usize::MAX });
            configs.extend((0..CONFIGS).take(evals).map(config));
        }
        let (faults, mut right) = (known.configs(), Vec::new());
        for config in BTreeSet::from_iter(configs) {
            let (fault, a) = (faults.iter().find(|fault| fault.config == config), number(tunable, &config));
            if let Some(fault) =
                fault.filter(|_| self.seen_at.contains(&(a.clone(), version.tolerance, version.driver)))
            {
                assert!(is_fresh || !fault.is_due || !self.wrong.contains(&a), "nothing has changed");
            }
            if fault.is_some_and(|fault| !fault.is_due) {
                continue;
            }
            let recorded = fault.iter().flat_map(|fault| &fault.calls).map(|call| call.arguments[0].as_float() as i64);
            let mut sizes = WORKLOADS[version.workloads].iter().copied().chain(recorded);
            if let Some(n) = sizes.find(|n| version.wrong_from(&a).is_some_and(|least| *n >= least)) {
                let mut arguments = one.instance.arguments(0);
                arguments[0] = Value::Int(n);
                let seen =
                    SeenFault { rejection: Rejection::new(Fault::Wrong, ""), call: Some(Case::probe(arguments)) };
                evidence.faults.insert(config, seen);
                self.seen_at.insert((a.clone(), version.tolerance, version.driver));
                self.wrong.insert(a);
            } else {
                right.push(function.config_text(&config));
                evidence.cleared.extend(fault.map(|_| config));
            }
        }
        let cleared: BTreeSet<Config> = evidence.cleared.iter().map(|config| number(tunable, config)).collect();
        self.seen_at.retain(|(config, ..)| !cleared.contains(config));
        let entry = |(at, search): (usize, Search)| {
            let mut times: Vec<(&str, u64)> = right.iter().map(|config| (&**config, rng.u64(100..200))).collect();
            times.sort_by_key(|(_, time)| *time);
            let finished_search = (!search.is_interrupted).then(|| search.evals.to_string());
            let (driver, tried) = (device.driver.clone(), search.evals as u64);
            Entry {
                workload: function.workload_text(&function.workloads[at]),
                fingerprint: one.fingerprints[at].clone(),
                origin: Origin { driver, checks: CHECKS, tried, finished_search, ..Origin::default() },
                ..Entry::plain(&times[..times.len().min(3)], &times)
            }
        };
        let entries = (0..one.fingerprints.len()).filter_map(|at| Some((at, search?))).map(entry).collect();
        let is_forced = search.is_some_and(|search| search.is_fresh && !search.is_interrupted);
        let news = News { entries, faults: known.after(evidence, None), is_forced, ..News::default() };
        update(tunable, one, &cache, &device, &news).unwrap();
        cleared
    }

    fn merge(&self, tunable: &Tunable, from: &Path) {
        let recipient = Recipient { tunable, cache: Cache::of(tunable).unwrap(), offers: Vec::new() };
        let mut incoming = Incoming::new(vec![recipient], Vec::new());
        result_files(from).unwrap_or_default().iter().for_each(|path| incoming.add(path));
        let Recipient { cache, offers, .. } = incoming.recipients.remove(0);
        merge(tunable, &cache, offers, |_| {}).unwrap();
    }
}

/// How many configurations each fresh entry has tried.
fn lengths(tunable: &Tunable) -> BTreeMap<String, u64> {
    let entries = Cache::of(tunable).unwrap().results.into_iter().flat_map(|results| results.entries);
    entries.filter(|it| tunable.has_fingerprint(&it.fingerprint)).map(|it| (it.fingerprint, it.origin.tried)).collect()
}

#[test]
fn no_sequence_of_commands_forgets_a_fault_loses_a_result_or_makes_a_needless_diff() {
    let (mut refused, mut cleared) = (0, 0);
    for seed in 0..12 {
        let (folder, mut rng, mut version) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed), Version::default());
        let checkout =
            |name| Checkout { root: folder.path().join(name), wrong: BTreeSet::new(), seen_at: BTreeSet::new() };
        let mut checkouts = [checkout("a"), checkout("b")];
        for step in 0..60 {
            checkouts.rotate_left(rng.usize(..2));
            let [this, other] = &mut checkouts;
            let tunable = version.load(&this.root);
            let (files_before, lengths_before, at) =
                (this.files(), lengths(&tunable), format!("seed {seed}, step {step}"));
            let search =
                Search { evals: rng.usize(1..=8), is_fresh: rng.u8(..5) == 0, is_interrupted: rng.u8(..4) == 0 };
            match rng.u8(..16) {
                0..=5 => {
                    let passed = this.run(&tunable, version, Some(search), &mut rng);
                    cleared += passed.len();
                    // The clearing may reach the other copy in a merge.
                    [&mut this.wrong, &mut other.wrong].into_iter().for_each(|it| it.retain(|it| !passed.contains(it)));
                    if !search.is_interrupted && !search.is_fresh {
                        let (search, tuned) = (Search { is_fresh: false, ..search }, this.files());
                        this.run(&tunable, version, Some(search), &mut rng);
                        assert_eq!(this.files(), tuned, "{at}: a retune made a diff");
                    }
                }
                6 => _ = this.run(&tunable, version, None, &mut rng),
                7 | 8 => {
                    this.merge(&tunable, &other.root);
                    this.wrong.extend(other.wrong.clone());
                }
                9 => {
                    let cache = Cache::of(&tunable).unwrap();
                    for (results, path) in cache.results.iter().zip(&cache.paths) {
                        Pruned::of(results, Some(&tunable)).write(path).unwrap();
                    }
                }
                edit => {
                    match edit {
                        10..=12 => version.workloads = rng.usize(..WORKLOADS.len()),
                        13 => version.tolerance = rng.u8(..2),
                        14 => version.driver += 1,
                        _ => {
                            version.kernel += 1;
                            checkouts.iter_mut().for_each(|it| (it.wrong, it.seen_at) = Default::default());
                        }
                    }
                    continue;
                }
            }
            let launched = Checkout::launched(&tunable, &Cache::of(&tunable).unwrap(), version);
            assert!(
                launched.iter().all(|config| !this.wrong.contains(&number(&tunable, config))),
                "{at}: a wrong launch"
            );
            refused += this.wrong.len();
            let lengths_now = lengths(&tunable);
            assert!(
                lengths_before.iter().all(|(entry, tried)| lengths_now.get(entry) >= Some(tried)),
                "{at}: a lost result"
            );

            let (old, files_now) = (folder.path().join("old"), this.files());
            let _ = std::fs::remove_dir_all(&old);
            files_before.iter().for_each(|(name, text)| write(&old.join(name), text));
            this.merge(&tunable, &old);
            assert_eq!(this.files(), files_now, "{at}: a merge undid a command");
        }
    }
    assert!(refused > 100 && cleared > 10, "the sequences have only {refused} bans and {cleared} clearings");
}
