//! An experiment's kernels and arguments as a problem.

use super::kernel::{Kernel, SourcePart};
use super::sizes::SizeTable;
use crate::error::Error;
use crate::outcome::Rejection;
use crate::problem::{Arguments, BufferLayout, Call, Case, Contents, DataError, Depth, Implementation};
use crate::problem::{Problem, Source, check_params};
use crate::space::{Space, SpaceError};
use std::path::Path;
use std::sync::Arc;
use tune_core::call::Launch;
use tune_core::table::Test;
use tune_core::tuning::{Compare, Config, Fault, Param, Tolerance, Value};
use tune_source::{Files, Macros, Paste, Setup, SourceError};

pub struct ExperimentProblem<'a> {
    pub subject: LoadedKernel<'a>,
    pub reference: Option<LoadedKernel<'a>>,
    pub arguments: &'a Arguments,
    pub tolerance: Tolerance,
}

/// A kernel that has been checked, with its files read.
pub struct LoadedKernel<'a> {
    kernel: &'a Kernel,
    arguments: &'a Arguments,
    space: Arc<Space>,
    default: Config,
    /// It lacks only the values of its macros.
    program: String,
}

impl<'a> LoadedKernel<'a> {
    pub fn new(kernel: &'a Kernel, arguments: &'a Arguments) -> Result<Self, Error> {
        let in_kernel = |cause: &dyn std::fmt::Display| Error::new(format_args!("in `{}`, {cause}", kernel.name));
        check_params(&kernel.params, &kernel.name).map_err(|cause| in_kernel(&cause))?;
        if let Some(mistake) = kernel.mistake() {
            return Err(in_kernel(&mistake));
        }
        let is_local = |name: &String| arguments.locals().iter().any(|local| local.name == *name);
        if let Some(name) = kernel.launch.local_lens.keys().find(|name| !is_local(name)) {
            return Err(in_kernel(&format_args!("`local_len`: the experiment has no `local` argument `{name}`")));
        }
        let space = Arc::new(kernel.space().map_err(|cause| in_kernel(&cause))?);
        let default = Config(kernel.default_in(&space).indices().to_vec());
        let names: Vec<&str> = kernel.params.iter().map(|param| param.name.as_str()).collect();
        let macros = Macros { names: &names, hidden: &kernel.hidden, kernels: std::slice::from_ref(&kernel.name) };
        let pasted = paste(kernel, &macros.shown()).map_err(|cause| in_kernel(&cause))?;
        if let Some(name) = kernel.replaced.iter().find(|name| !pasted.replaced.contains(*name)) {
            return Err(in_kernel(&format_args!("the source has no `#define {name}` to replace")));
        }
        let program = macros.around(&pasted.text);
        Ok(Self { kernel, arguments, space, default, program })
    }
}

fn paste(kernel: &Kernel, macros: &[&str]) -> Result<tune_source::Source, SourceError> {
    let (mut files, mut texts) = (Files::new(Path::new("")), 0);
    // An experiment keeps and ships nothing, so its compiler may look for headers itself, where the flags say.
    let setup = Setup {
        is_opencl_c: false,
        compiler_has_headers: true,
        include: &kernel.include,
        options: &[],
        macros,
        replace: &kernel.replaced,
    };
    let mut paste = Paste::new(setup, &mut files)?;
    for part in &kernel.parts {
        match part {
            SourcePart::File(path) => paste.file(path)?,
            SourcePart::Text(text) => {
                texts += 1;
                paste.text(&format!("<source {texts}>"), text)?;
            }
        }
    }
    Ok(paste.finish())
}

impl Implementation for LoadedKernel<'_> {
    fn name(&self) -> &str {
        &self.kernel.name
    }

    fn params(&self) -> &[Param] {
        &self.kernel.params
    }

    fn kernels(&self) -> &[String] {
        std::slice::from_ref(&self.kernel.name)
    }

    fn space(&self, _: &Case) -> Result<Arc<Space>, SpaceError> {
        Ok(Arc::clone(&self.space))
    }

    fn default_config(&self) -> Option<Config> {
        Some(self.default.clone())
    }

    fn source(&self, config: &Config, _: &[i64]) -> Source {
        let given = config.macros(self.params()).filter(|(name, _)| self.kernel.is_compiled_in(name));
        let header = tune_core::define_header(given);
        Source { text: header + &self.program, options: self.kernel.options.join(" ") }
    }

    fn shares_sources(&self) -> bool {
        self.params().iter().any(|param| !self.kernel.is_compiled_in(&param.name))
    }

    fn call(&self, config: &Config, case: &Case) -> Result<Call, Rejection> {
        let sizes = |table: &Option<SizeTable>| {
            let no_size = || Rejection::new(Fault::Limit, "the launch has no size in this configuration");
            table.as_ref().map(|table| table.get(config).ok_or_else(no_size)).transpose()
        };
        let launch = &self.kernel.launch;
        let mut local_lens = Vec::new();
        for argument in self.arguments.locals() {
            let tuned = launch.local_lens.get(&argument.name).map_or(Ok(None), sizes)?;
            local_lens.push(tuned.map_or(argument.len, |len| len[0]));
        }
        let launch = Launch {
            extent: sizes(&launch.extent)?.unwrap_or_default(),
            in_groups: launch.in_groups,
            local: sizes(&launch.local)?,
            shared: sizes(&launch.shared)?.map(|bytes| bytes[0]),
            ..Launch::default()
        };
        Ok(self.arguments.call(launch, &local_lens, case))
    }
}

impl Problem for ExperimentProblem<'_> {
    fn subject(&self) -> &dyn Implementation {
        &self.subject
    }

    fn reference(&self) -> Option<&dyn Implementation> {
        self.reference.as_ref().map(|reference| reference as _)
    }

    fn compare(&self, buffer: usize) -> Compare {
        self.arguments.compare(buffer, self.tolerance)
    }

    fn uses_f64(&self) -> bool {
        self.arguments.uses_f64()
    }

    fn buffers(&self, _: &Case) -> Result<Vec<BufferLayout>, DataError> {
        Ok(self.arguments.layouts().to_vec())
    }

    fn contents(&self, case: &Case, _: &dyn Fn() -> bool) -> Result<Vec<Contents>, DataError> {
        Ok(self.arguments.contents(case))
    }

    fn own_arguments(&self) -> Vec<Value> {
        self.arguments.values()
    }

    fn probes(&self, _: &Case, _: &Config, _: &[Vec<Test>], depth: Depth) -> Vec<Case> {
        self.arguments.probes(depth)
    }

    fn vouches_for(&self, _: &Case) -> bool {
        false
    }

    fn describe(&self, probe: &Case) -> String {
        self.arguments.describe(probe)
    }
}
