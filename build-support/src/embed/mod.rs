//! Compiles a table's configurations while building, so that a program need not when it starts.

mod cuda;
#[cfg(feature = "_engine")]
mod opencl;
mod shelf;

use crate::rank::{self, Group};
use crate::script::Item;
use crate::{Error, cargo};
use shelf::Shelf;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use tune_spec::config::Config;
use tune_spec::problem::Problem;
use tune_spec::types::Backend;

/// A compiled configuration.
pub struct Binary<'a> {
    pub problem: &'a Problem,
    pub config: Config,
    /// The runtime's `Fit`, as Rust.
    pub fit: String,
    /// Its path from the folder of the tables.
    pub file: String,
}

/// A configuration to compile.
struct Order<'a, How> {
    problem: &'a Problem,
    config: Config,
    fit: String,
    /// What it is compiled for, in a warning's words.
    purpose: String,
    /// All that the result depends on besides the program, its options and `fit`.
    version: String,
    how: How,
}

impl<How> Order<'_, How> {
    fn key(&self) -> String {
        let (program, kernels) =
            (self.problem.candidate(&self.problem.subject, &self.config), &self.problem.function().plan.kernels);
        let all = (env!("CARGO_PKG_VERSION"), &self.fit, &self.version, kernels, program.1);
        tune_spec::fingerprint::digest(format!("{all:?}{}", program.0).as_bytes())
    }
}

/// Whether the program's `tune-runtime` has a back end, as its build script says. Only a direct dependent is told.
fn runtime_has(backend: Backend) -> Option<bool> {
    let said = cargo::given(&format!("DEP_TUNE_RUNTIME_0_1_{}", backend.name().to_uppercase()));
    said.ok().map(|value| value == "true")
}

/// Whether the program runs on another back end only, and so needs nothing for this one.
pub fn is_left_out(backend: Backend) -> bool {
    runtime_has(backend) == Some(false) && Backend::ALL.into_iter().any(|other| runtime_has(other) == Some(true))
}

/// The binaries for all tables, best first. OpenCL's need a device, and so are made only if `_may_open_device`.
pub fn binaries<'a>(items: &[Item<'a>], _may_open_device: bool, out: &Path) -> Result<Vec<Binary<'a>>, Error> {
    let (shelf, mut binaries) = (Shelf::new(out), Vec::new());
    if runtime_has(Backend::Cuda).unwrap_or(cfg!(feature = "cuda")) {
        binaries.extend(cuda::binaries(&targets(items, Backend::Cuda), &shelf)?);
    }
    #[cfg(feature = "_engine")]
    if _may_open_device && runtime_has(Backend::OpenCl) != Some(false) {
        binaries.extend(opencl::binaries(&targets(items, Backend::OpenCl), &shelf)?);
    }
    shelf.clear_unused();
    Ok(binaries)
}

/// The problems that this build compiles for a back end, each with its rows.
fn targets<'a, 'i>(items: &'i [Item<'a>], backend: Backend) -> Vec<(&'a Problem, Vec<Group<'i>>)> {
    let mut targets = Vec::new();
    for Item { tunable, results } in items.iter().filter(|item| !item.tunable.is_off) {
        let Ok(results) = results else { continue };
        for (problem, fingerprints) in tunable.problems().iter().filter(|(problem, _)| problem.backend == backend) {
            targets.push((problem, rank::groups(problem, fingerprints, results)));
        }
    }
    targets
}

/// Carries out the orders that are not on the shelf, on up to `most_threads` threads that each get a function from
/// `maker`. One that fails is a warning, since the source still serves.
fn fill<'a, How: Sync, Make: FnMut(&Order<'a, How>) -> Result<Vec<u8>, String>>(
    orders: Vec<Order<'a, How>>,
    shelf: &Shelf,
    most_threads: usize,
    maker: impl Fn() -> Make + Sync,
) -> Result<Vec<Binary<'a>>, Error> {
    let (next, outcomes) = (AtomicUsize::new(0), orders.iter().map(|_| OnceLock::new()).collect::<Vec<_>>());
    let work = || {
        let mut make = maker();
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (order, outcome) in turns.map_while(|at| orders.get(at).zip(outcomes.get(at))) {
            outcome.get_or_init(|| shelf.get_or_make(&order.key(), || make(order)));
        }
    };
    std::thread::scope(|scope| (0..most_threads.min(cargo::jobs()).max(1)).for_each(|_| _ = scope.spawn(work)));
    let (mut binaries, mut warned) = (Vec::new(), BTreeSet::new());
    for (order, outcome) in orders.into_iter().zip(outcomes.into_iter().filter_map(OnceLock::into_inner)) {
        let Order { problem, config, fit, purpose, .. } = order;
        match outcome? {
            Ok(file) => binaries.push(Binary { problem, config, fit, file }),
            Err(why) if warned.insert(&problem.function().name) => {
                let (name, config) = (problem.label(), problem.function().config_text(&config));
                cargo::warn(&format!(
                    "cannot compile `{name}` [{config}] for {purpose}, so only its source is embedded:\n{why}"
                ));
            }
            Err(_) => {}
        }
    }
    Ok(binaries)
}
