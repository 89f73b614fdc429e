//! A package's launch functions, each with its sources loaded and its fingerprints taken.

use crate::cfg::Settings;
use crate::scan::{self, Found};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_spec::cache::{Entry, Results};
use tune_spec::function::{Function, Site};
use tune_spec::problem::{Files, Mistake, Problem};

/// What a package has to tune.
pub struct Package {
    /// The folder of its manifest.
    pub root: PathBuf,
    /// In the order of their names.
    pub functions: Vec<Tunable>,
    /// The files whose attributes have mistakes, each with the first.
    pub unparsed: Vec<(PathBuf, String)>,
    /// Every path that all this depends on, whether or not it exists.
    pub watched: BTreeSet<PathBuf>,
}

/// A launch function.
pub struct Tunable {
    /// Its parsed form.
    pub function: Function,
    /// The file that it is in.
    pub file: PathBuf,
    /// Whether a `#[cfg]` turns it off in this build.
    pub is_off: bool,
    /// One for each back end and instance, with the fingerprints of its workloads.
    pub problems: Result<Vec<(Problem, Vec<String>)>, Mistake>,
}

impl Package {
    /// Reads the package at `root`.
    pub fn load(root: &Path, settings: Settings) -> Self {
        let (mut watched, mut files, mut unparsed) = (BTreeSet::new(), Files::new(root), Vec::new());
        let mut parsed: Vec<(Function, PathBuf, bool)> = Vec::new();
        for Found { file, function, is_off } in scan::scan(root, settings, &mut watched) {
            let file = file.strip_prefix(root).unwrap_or(&file).to_owned();
            match function {
                // The same function in two targets has one table.
                Ok(function) => match parsed.iter_mut().find(|(known, ..)| *known == function) {
                    Some((.., known_off)) => *known_off &= is_off,
                    None => parsed.push((function, file, is_off)),
                },
                Err(message) => unparsed.extend((!is_off).then_some((file, message))),
            }
        }
        parsed.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let load = |(function, file, is_off): &(Function, PathBuf, bool)| {
            let problems =
                resolve(function, file, &parsed).and_then(|reference| Problem::load(function, reference, &mut files));
            let fingerprinted = |problem: Problem| {
                let fingerprints = problem.fingerprints();
                (problem, fingerprints)
            };
            let problems = problems.map(|problems| problems.into_iter().map(fingerprinted).collect());
            Tunable { function: function.clone(), file: file.clone(), is_off: *is_off, problems }
        };
        let functions = parsed.iter().map(load).collect();
        watched.append(&mut files.seen);
        Self { root: root.to_owned(), functions, unparsed, watched }
    }
}

/// Checks that the function's name is its own, and finds its reference.
fn resolve<'a>(
    function: &Function,
    file: &Path,
    all: &'a [(Function, PathBuf, bool)],
) -> Result<Option<&'a Function>, Mistake> {
    let others = || all.iter().filter(|(other, _, is_off)| !is_off && !std::ptr::eq(other, function));
    // Names become folders, which some file systems compare without case.
    if let Some((_, elsewhere, _)) = others().find(|(other, ..)| other.name.eq_ignore_ascii_case(&function.name)) {
        let message = format!(
            "another function named `{}` is in {}\nhelp: rename one, or give it `name = \"..\"` for the cache",
            function.name,
            elsewhere.display()
        );
        return Err(Mistake { site: Site::Function, message });
    }
    let Some(name) = &function.reference else { return Ok(None) };
    let mut named: Vec<_> = all.iter().filter(|(other, ..)| other.ident == *name).collect();
    if named.len() > 1 {
        named.retain(|(_, elsewhere, _)| elsewhere == file);
        if named.len() != 1 {
            let message = format!("several functions are called `{name}`\nhelp: give the reference a name of its own");
            return Err(Mistake { site: Site::Reference, message });
        }
    }
    named.first().map(|(reference, ..)| Some(reference)).ok_or_else(|| Mistake {
        site: Site::Reference,
        message: format!("no valid `#[tunable]` function is called `{name}`\nhelp: name one in this package that takes the same arguments"),
    })
}

impl Tunable {
    /// The problems; none if there is a mistake.
    pub fn problems(&self) -> &[(Problem, Vec<String>)] {
        self.problems.as_deref().unwrap_or_default()
    }

    /// Whether there is anything to choose between, and a workload to choose for.
    pub fn is_tuned(&self) -> bool {
        !self.is_off && !self.function.workloads.is_empty()
    }

    /// The problem and the workload for which `entry` is fresh, if there are any.
    pub fn fresh(&self, results: &Results, entry: &Entry) -> Option<(&Problem, usize)> {
        let mut on_backend = self.problems().iter().filter(|(problem, _)| problem.backend == results.device.backend);
        on_backend.find_map(|(problem, fingerprints)| {
            Some((problem, fingerprints.iter().position(|known| *known == entry.fingerprint)?))
        })
    }
}
