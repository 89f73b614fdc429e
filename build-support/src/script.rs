//! A build script's run: find the functions, read their cache, have the missing tuned, and write the tables.

use crate::cache::{Cache, FOLDER};
use crate::package::{Package, Tunable};
use crate::{Config, Error, Mode, cargo, cfg, embed, table};
use std::path::PathBuf;
use std::time::Duration;
use tune_spec::cache::Results;
use tune_spec::function::Site;
use tune_spec::problem::Mistake;

const DEBUG_SECONDS: u64 = 15;
const RELEASE_SECONDS: u64 = 90;

/// A function on its way to a table.
pub struct Item<'a> {
    pub tunable: &'a Tunable,
    /// The cache, and then what the journal adds to it.
    pub results: Result<Vec<Results>, Mistake>,
}

pub fn run(config: &Config) -> Result<(), Error> {
    let (root, out) =
        (PathBuf::from(cargo::given("CARGO_MANIFEST_DIR")?), PathBuf::from(cargo::given("OUT_DIR")?).join("tune"));
    let mode = cargo::text("TUNE_MODE").map_or(Ok(config.mode), |text| Mode::parse(&text))?;
    let mut package = Package::load(&root, &cfg::of_this_build);
    package.watched.extend((mode != Mode::Defaults).then(|| root.join(FOLDER)));
    cargo::watch(&package.watched, &out);
    let read = |tunable| Item { tunable, results: cached(&package, tunable, mode) };
    let mut items = cargo::in_parallel(&package.functions, read);
    let why_untuned = if mode == Mode::Auto { tune(config, &mut items, &out)? } else { None };
    let binaries = embed::binaries(&items, mode == Mode::Auto && why_no_device()?.is_none(), &out)?;
    println!("cargo::rustc-check-cfg=cfg(tune_error, values(any()))");
    let tables = cargo::in_parallel(&items, |Item { tunable, results }| {
        table::table(tunable, results.as_deref().unwrap_or_default(), &binaries)
    });
    for (Item { tunable, results }, table) in items.iter().zip(tables) {
        let covered = results
            .as_ref()
            .map_err(Mistake::clone)
            .and_then(|results| coverage(tunable, results, mode, why_untuned.as_deref()));
        let variable = tunable.function.table_variable();
        let path = out.join(format!("{}-{}.rs", tunable.function.name, &variable[variable.len() - 8..]));
        let text = match covered {
            Ok(()) => table,
            Err(mistake) => raise(&mistake, &variable, &path).map(|()| table::EMPTY.into())?,
        };
        cargo::write(&path, text.as_bytes())?;
        println!("cargo::rustc-env={variable}={}", path.display());
    }
    Ok(())
}

/// Turns on the `compile_error!` that the macro put at the mistake's token. Its message lies beside the table.
fn raise(mistake: &Mistake, variable: &str, table: &std::path::Path) -> Result<(), Error> {
    for site in [&Site::Function, &mistake.site] {
        println!("cargo::rustc-cfg=tune_error={:?}", site.cfg_value(variable));
    }
    cargo::write(&table.with_extension("rs.error"), mistake.message.as_bytes())
}

fn cached(package: &Package, tunable: &Tunable, mode: Mode) -> Result<Vec<Results>, Mistake> {
    tunable.problems.as_ref().map_err(Mistake::clone)?;
    if mode == Mode::Defaults {
        return Ok(Vec::new());
    }
    Cache::of(&package.root, tunable)
        .map(|cache| cache.results)
        .map_err(|message| Mistake { site: Site::Function, message })
}

/// Why this machine's devices have nothing to do with the program, if that is so.
fn why_no_device() -> Result<Option<&'static str>, Error> {
    if cargo::variable("DOCS_RS").is_some() {
        return Ok(Some("this is docs.rs"));
    }
    Ok((cargo::given("TARGET")? != cargo::given("HOST")?).then_some("this build is for another target"))
}

/// Tunes what the cache lacks. If that cannot be done here, says why.
fn tune(config: &Config, items: &mut [Item], out: &std::path::Path) -> Result<Option<String>, Error> {
    let by_profile =
        Duration::from_secs(if cargo::given("PROFILE")? == "release" { RELEASE_SECONDS } else { DEBUG_SECONDS });
    let budget = match (cargo::text("TUNE_SECONDS"), config.seconds) {
        (Some(text), _) => crate::config::seconds("TUNE_SECONDS", &text)?,
        (None, Some(seconds)) => crate::config::seconds("`Config::seconds`", &seconds.to_string())?,
        (None, None) => by_profile,
    };
    if let Some(why) = why_no_device()? {
        return Ok(Some(why.into()));
    }
    #[cfg(feature = "_engine")]
    return crate::budget::tune(items, budget, out);
    #[cfg(not(feature = "_engine"))]
    {
        let _ = (items, budget, out);
        Ok(Some("tune-build has neither `opencl` nor `cuda` among its features".into()))
    }
}

/// Warns of what has no fresh entry on any device, or in locked mode refuses it.
fn coverage(tunable: &Tunable, cache: &[Results], mode: Mode, why_untuned: Option<&str>) -> Result<(), Mistake> {
    let function = &tunable.function;
    if mode == Mode::Defaults || tunable.is_off || function.params.is_empty() {
        return Ok(());
    }
    let mut entries = cache.iter().flat_map(|results| results.entries.iter().map(move |entry| (results, entry)));
    let fresh: Vec<_> = entries.clone().filter_map(|(results, entry)| tunable.fresh(results, entry)).collect();
    let state =
        if entries.any(|(results, entry)| tunable.fresh(results, entry).is_none()) { "stale" } else { "missing" };
    let cure = if function.workloads.is_empty() {
        "add a `workload(..)` to tune for"
    } else {
        "run `cargo tune` and commit `tuning/`"
    };
    let because = why_untuned.map(|why| format!(", and {why}")).unwrap_or_default();
    for (problem, _) in tunable.problems().iter().filter(|(problem, _)| problem.backend == function.kernels[0].backend)
    {
        let is_fresh = |workload| fresh.iter().any(|(known, at)| known.instance == problem.instance && *at == workload);
        let untuned: Vec<_> = (0..function.workloads.len()).filter(|workload| !is_fresh(*workload)).collect();
        let name = problem.label();
        if untuned.len() < function.workloads.len() {
            for workload in untuned.into_iter().map(|workload| function.show_workload(&function.workloads[workload])) {
                cargo::warn(&format!("`{name}` is not tuned for {workload}{because}; {cure}"));
            }
        } else if mode == Mode::Locked {
            let message = format!("the cached tuning of `{name}` is {state}, and the mode is `locked`\nhelp: {cure}");
            return Err(Mistake { site: Site::Function, message });
        } else {
            cargo::warn(&format!("`{name}` uses its defaults: its cached tuning is {state}{because}; {cure}"));
        }
    }
    Ok(())
}
