//! Reads the files that a program's processes have written, and finds each launch's function in its package's sources.

use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tune_core::Number;
use tune_core::recording::{FAILED_ENDING, FORMAT, Launch, Line};
use tune_project::manifest::package_field;
use tune_project::package::{Package, Tunable, label};
use tune_project::program::calls::Dependency;
use tune_spec::types::instance_name;

/// A function that was launched, with one choice of its types.
pub(super) struct Launched {
    pub(super) tunable: Tunable,
    pub(super) types: Vec<Number>,
    /// Its package, unless that is the program's.
    pub(super) package: Option<Dependency>,
}

impl Launched {
    /// Its name and types, after those of its package if that is a dependency.
    pub(super) fn label(&self) -> String {
        let package = self.package.as_ref().map(|package| format!("{}::", package.name)).unwrap_or_default();
        package + &label(self.tunable.name(), &instance_name(&self.types))
    }
}

/// One launch.
pub(super) struct Seen<'a> {
    pub(super) function: &'a Rc<Launched>,
    /// The position of its process among all.
    pub(super) process: usize,
    /// The name of its queue's device.
    pub(super) device: &'a str,
    pub(super) launch: Launch,
}

/// What is known of a whole run.
#[derive(Default)]
pub(super) struct Run {
    /// The folder of the package that Cargo ran; `None` if nothing was launched.
    pub(super) program: Option<PathBuf>,
    /// Whether some process made more launches than are recorded.
    pub(super) is_cut_short: bool,
    packages: BTreeMap<PathBuf, Package>,
    functions: BTreeMap<(PathBuf, String, String), Rc<Launched>>,
}

impl Run {
    /// Calls `on_launch` with each launch in the files of `folder`.
    pub(super) fn read(folder: &Path, mut on_launch: impl FnMut(Seen)) -> Result<Self> {
        let mut paths = Vec::from_iter(std::fs::read_dir(folder)?.flatten().map(|file| file.path()));
        let is_whole = paths.iter().all(|path| path.extension().is_none_or(|ending| ending != FAILED_ENDING));
        ensure!(is_whole, "the program could not write all its launches to {}", folder.display());
        paths.sort();
        let mut this = Self::default();
        for (process, path) in paths.iter().enumerate() {
            this.read_process(path, process, &mut on_launch)?;
        }
        Ok(this)
    }

    fn read_process(&mut self, path: &Path, process: usize, on_launch: &mut impl FnMut(Seen)) -> Result<()> {
        let (mut file, mut text) = (BufReader::new(File::open(path)?), String::new());
        let (mut functions, mut queues) = (Vec::new(), Vec::new());
        // A process that outlives the program may be in the middle of its last line.
        while file.read_line(&mut text)? > 0 && text.pop() == Some('\n') {
            let damaged = || format!("the program recorded a line that cannot be read: {text:?}");
            match Line::parse(&text).with_context(damaged)? {
                Line::Process { format: FORMAT, program } => {
                    let folder = || Path::new(program).canonicalize().context("cannot tell which package Cargo ran");
                    self.program = Some(self.program.take().map_or_else(folder, Ok)?);
                }
                Line::Process { .. } => {
                    bail!(
                        "the program has another version of tune-runtime\nhelp: install the cargo-tune of that version"
                    )
                }
                Line::Function { name, types, root } => functions.push(self.function(root, name, types)?),
                Line::Queue(device) => queues.push(device.to_owned()),
                Line::Launch(launch) => {
                    let (function, device) =
                        functions.get(launch.function).zip(queues.get(launch.queue)).with_context(damaged)?;
                    let is_unchanged = launch.arguments.len() == function.tunable.function.args.len();
                    ensure!(is_unchanged, "`{}` has changed since the program was built", function.label());
                    on_launch(Seen { function, process, device, launch });
                }
                Line::Full => self.is_cut_short = true,
            }
            text.clear();
        }
        Ok(())
    }

    fn function(&mut self, root: &str, name: &str, types: &str) -> Result<Rc<Launched>> {
        let root = Path::new(root).canonicalize().with_context(|| format!("cannot find the sources of `{name}`"))?;
        let key = (root.clone(), name.to_owned(), types.to_owned());
        if let Some(known) = self.functions.get(&key) {
            return Ok(Rc::clone(known));
        }
        let package = self.packages.entry(root.clone()).or_insert_with(|| Package::load(&root, &|_| None));
        let with_types = |tunable: &Tunable| {
            Some((tunable.clone(), tunable.function.instances().into_iter().find(|it| instance_name(it) == types)?))
        };
        let found = package.functions.iter().filter(|tunable| tunable.name() == name).find_map(with_types);
        let (tunable, types) = found.with_context(|| format!("cannot find `{name}` in {}", root.display()))?;
        let [name, version] = ["name", "version"].map(|field| package_field(&root, field));
        let dependency = Dependency { name: name.unwrap_or_default(), version: version.unwrap_or("0.0.0".into()) };
        let package = (Some(&root) != self.program.as_ref()).then_some(dependency);
        Ok(Rc::clone(self.functions.entry(key).or_insert(Rc::new(Launched { tunable, types, package }))))
    }
}
