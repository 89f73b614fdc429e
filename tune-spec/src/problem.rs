//! A function with all that it refers to, ready to be fingerprinted and tuned.

use crate::config::Config;
use crate::function::{Access, ArgKind, Function, Site};
use crate::source::Source;
use crate::types::{Backend, Number};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A mistake that shows only once files are read or kernels are run.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// Where in the attribute to show it.
    pub site: Site,
    /// What is wrong, and the cure.
    pub message: String,
}

/// Reads a package's files, and remembers every path on which the result depends.
#[derive(Debug)]
pub struct Files {
    root: PathBuf,
    /// The paths that were read or looked for, whether or not they exist.
    pub seen: BTreeSet<PathBuf>,
    /// Texts that are read in the place of the files at these paths.
    pub given: BTreeMap<String, String>,
    digests: BTreeMap<String, String>,
}

impl Files {
    /// Reads from the package at `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), seen: BTreeSet::new(), given: BTreeMap::new(), digests: BTreeMap::new() }
    }

    fn locate(&mut self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        self.seen.insert(path.clone());
        path
    }

    pub(crate) fn is_file(&mut self, path: &str) -> bool {
        self.locate(path).is_file()
    }

    /// Cargo watches all that is inside a folder, so one that exists is not remembered.
    pub(crate) fn is_folder(&mut self, path: &str) -> bool {
        self.root.join(path).is_dir() || self.locate(path).is_dir()
    }

    /// A path that is the same however the file is reached.
    pub(crate) fn identify(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        path.canonicalize().unwrap_or(path)
    }

    fn open(&mut self, path: &str, limit: u64) -> Result<PathBuf, String> {
        let located = self.locate(path);
        match std::fs::metadata(&located) {
            Err(cause) => {
                Err(format!("cannot read `{path}`: {cause}\nhelp: give its path from the folder that holds Cargo.toml"))
            }
            Ok(found) if !found.is_file() => Err(format!("`{path}` is not a file\nhelp: name a file")),
            Ok(found) if found.len() > limit => Err(format!("`{path}` passes the limit of {} MiB", limit >> 20)),
            Ok(_) => Ok(located),
        }
    }

    pub(crate) fn read(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, String> {
        if let Some(text) = self.given.get(path) {
            return Ok(text.clone().into_bytes());
        }
        std::fs::read(self.open(path, limit)?).map_err(|cause| format!("cannot read `{path}`: {cause}"))
    }

    fn data(&mut self, path: &str) -> Result<Data, String> {
        let located = self.open(path, crate::limits::BUFFER_BYTES)?;
        if !self.digests.contains_key(path) {
            let digest =
                crate::fingerprint::digest_file(&located).map_err(|cause| format!("cannot read `{path}`: {cause}"))?;
            self.digests.insert(path.to_owned(), digest);
        }
        Ok(Data { path: located, digest: self.digests[path].clone() })
    }
}

/// A function and its kernels.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Unit {
    pub function: Function,
    pub source: Source,
}

/// A `.npy` file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Data {
    pub path: PathBuf,
    pub digest: String,
}

/// One instance of a function on one back end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    /// The back end.
    pub backend: Backend,
    /// The type parameters.
    pub instance: Vec<Number>,
    /// What is tuned.
    pub subject: Arc<Unit>,
    /// What gives the right output, if not the subject's default configuration.
    pub reference: Option<Arc<Unit>>,
    /// The workloads' files, by their paths as written.
    pub data: BTreeMap<String, Data>,
}

impl Problem {
    /// A problem for each back end and instance of `function`, whose `reference` names the function given here.
    pub fn load(function: &Function, reference: Option<&Function>, files: &mut Files) -> Result<Vec<Self>, Mistake> {
        let at_reference = |message| Mistake { site: Site::Reference, message };
        reference.map(|reference| check_reference(function, reference)).transpose().map_err(at_reference)?;
        let mut data = BTreeMap::new();
        for (_, path) in function.workloads.iter().flat_map(|workload| workload.files.iter().chain(&workload.expected))
        {
            data.insert(
                path.clone(),
                files.data(path).map_err(|message| Mistake { site: Site::Path(path.clone()), message })?,
            );
        }
        let mut problems = Vec::new();
        for backend in function.kernels.iter().map(|kernels| kernels.backend) {
            let mut load = |function: &Function| {
                let kernels = function.kernels_for(backend).ok_or_else(|| {
                    at_reference(format!(
                        "`{}` has no {backend} kernel\nhelp: give it one, or make it `portable`",
                        function.ident
                    ))
                })?;
                Ok(Arc::new(Unit { source: Source::load(function, kernels, files)?, function: function.clone() }))
            };
            let subject = load(function)?;
            let reference =
                reference.map(load).transpose().map_err(|mistake: Mistake| at_reference(mistake.message))?;
            problems.extend(function.instances().into_iter().map(|instance| Self {
                backend,
                instance,
                subject: subject.clone(),
                reference: reference.clone(),
                data: data.clone(),
            }));
        }
        Ok(problems)
    }

    /// What is tuned.
    pub fn function(&self) -> &Function {
        &self.subject.function
    }

    /// The function's name with its type parameters, such as `gemm<f32>`.
    pub fn label(&self) -> String {
        match crate::types::instance_name(&self.instance) {
            types if types.is_empty() => self.function().name.clone(),
            types => format!("{}<{types}>", self.function().name),
        }
    }

    /// The program and the compiler's options for `unit`, which is the subject or the reference.
    pub fn program(&self, unit: &Unit) -> (String, String) {
        let options = unit.function.kernels_for(self.backend).map(|kernels| match kernels.is_translated() {
            true => crate::portable::options(&kernels.options),
            false => kernels.options.join(" "),
        });
        (unit.source.program(&unit.function, self.backend, &self.instance), options.unwrap_or_default())
    }

    /// The same for one configuration, with the lines before it that the runtime also writes.
    pub fn candidate(&self, unit: &Unit, config: &Config) -> (String, String) {
        let (function, (source, options)) = (&unit.function, self.program(unit));
        let line = |(index, value): (usize, i64)| {
            let text = function.params.get(index).map_or_else(|| value.to_string(), |param| param.macro_text(value));
            format!("#define TUNE_VALUE_{} {text}\n", function.constant_name(index))
        };
        let header: String = function.partial_constants(&config.0).0.into_iter().enumerate().map(line).collect();
        (header + &source, options)
    }

    /// Whether a buffer holds `f64`, which not every device has.
    pub fn uses_f64(&self) -> bool {
        self.function().plan.slots.iter().any(|element| element.ty.resolve(&self.instance) == Number::F64)
    }
}

fn check_reference(function: &Function, reference: &Function) -> Result<(), String> {
    let name = &reference.ident;
    if reference.name == function.name {
        return Err(
            "a function cannot be its own reference\nhelp: without `reference`, its default configuration is".into()
        );
    }
    let alike = |(ours, theirs): (&crate::function::Arg, &crate::function::Arg)| match (&ours.kind, &theirs.kind) {
        (ArgKind::Buffer(a), ArgKind::Buffer(b)) => {
            a.element == b.element && (a.access == Access::In) == (b.access == Access::In)
        }
        (a, b) => a == b,
    };
    let counts = |function: &Function| (function.args.len(), function.generics.len());
    if counts(function) != counts(reference) || !function.args.iter().zip(&reference.args).all(alike) {
        return Err(format!(
            "`{name}` takes other arguments\nhelp: give both functions the same types in the same order"
        ));
    }
    for (workload, instance) in function
        .workloads
        .iter()
        .flat_map(|workload| function.instances().into_iter().map(move |instance| (workload, instance)))
    {
        if !fits_reference(function, reference, &function.arguments(workload, &instance), &instance) {
            return Err(format!(
                "`{name}` needs longer buffers in {}\nhelp: give both functions the same `#[len]`s",
                function.show_workload(workload)
            ));
        }
    }
    Ok(())
}

/// Whether the buffers that `function` declares for these arguments are long enough for `reference`.
pub fn fits_reference(
    function: &Function,
    reference: &Function,
    args: &[crate::expr::Value],
    instance: &[Number],
) -> bool {
    match (function.lengths(args, instance), reference.lengths(args, instance)) {
        (Ok(ours), Ok(theirs)) => ours.iter().zip(&theirs).all(|(ours, theirs)| ours >= theirs),
        _ => false,
    }
}
