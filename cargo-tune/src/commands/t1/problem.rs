//! A T1 file as the engine's problem.

use super::arguments;
use super::file::{T1File, to_json, whole};
use super::sizes::LaunchSizes;
use crate::formats::python::Value;
use crate::formats::t1::{Configuration, Parameter};
use crate::formats::t1_kernel::Declaration;
use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use tune_core::call::Launch;
use tune_core::table::Test;
use tune_core::tuning::{Compare, Config, Fault, Param, ParamKind, Tolerance};
use tune_core::{Backend, define_header};
use tune_engine::problem::{Arguments, BufferLayout, Call, Case, Contents, DataError, Depth, Implementation};
use tune_engine::problem::{Problem, Source, check_params};
use tune_engine::space::{Space, SpaceError};
use tune_engine::tuner::Rejection;
use tune_source::{Files, Macros, Paste, Setup};

/// The macros that Kernel Tuner gives every kernel, in the order of [`T1Problem::kernel_tuner_values`].
const KERNEL_TUNER_MACROS: [&str; 7] =
    ["kernel_tuner", "grid_size_x", "grid_size_y", "grid_size_z", "block_size_x", "block_size_y", "block_size_z"];

pub(super) struct T1Problem<'a> {
    file: &'a T1File,
    params: Vec<Param>,
    space: Arc<Space>,
    sizes: LaunchSizes,
    /// The macros besides the parameters.
    extra_macros: Vec<&'static str>,
    /// It lacks only the values of its macros.
    program: Source,
    arguments: Arguments,
    tolerance: Tolerance,
}

impl<'a> T1Problem<'a> {
    /// `tolerance` takes the place of the file's.
    pub fn new(file: &'a T1File, tolerance: Option<Tolerance>) -> Result<Self> {
        let specification = &file.description.kernel_specification;
        let declared = file.space.parameters().iter().zip(&file.description.configuration_space.tuning_parameters);
        let params: Vec<Param> = declared.map(|(parameter, declared)| param(parameter, declared)).collect();
        check_params(&params, &specification.kernel_name)?;
        let is_extra = |name: &&str| specification.is_kernel_tuners() && params.iter().all(|param| param.name != *name);
        let extra_macros: Vec<&str> = KERNEL_TUNER_MACROS.into_iter().filter(is_extra).collect();
        let space = Arc::new(file.space.build()?);
        Ok(Self {
            file,
            program: program(file, &params, &extra_macros)?,
            sizes: LaunchSizes::read(file, &space)?,
            arguments: arguments::read(file)?,
            tolerance: tolerance.map_or_else(|| arguments::tolerance(&specification.reference_arguments), Ok)?,
            params,
            space,
            extra_macros,
        })
    }

    /// Has finalists verified in the file's own call, and in no other.
    pub fn keep_to_given_call(&mut self) {
        self.arguments.is_only_call = true;
    }

    /// A warning, if the tolerance can have no effect.
    pub fn unused_tolerance(&self) -> Option<&'static str> {
        self.arguments.unused_tolerance(self.tolerance)
    }

    fn launch(&self, config: &Config) -> Option<(Launch, Vec<i64>)> {
        self.sizes.launch(&Configuration { parameters: self.file.space.parameters(), indices: &config.0 })
    }

    /// Only the first has a value in a configuration that has no launch, and such a one is never run.
    fn kernel_tuner_values(&self, config: &Config) -> impl Iterator<Item = i64> {
        let sides = self.launch(config).map(|(launch, _)| [launch.extent, launch.local.unwrap_or_default()].concat());
        std::iter::once(1).chain(sides.into_iter().flatten())
    }
}

impl Implementation for T1Problem<'_> {
    fn name(&self) -> &str {
        &self.file.description.kernel_specification.kernel_name
    }

    fn params(&self) -> &[Param] {
        &self.params
    }

    fn kernels(&self) -> &[String] {
        std::slice::from_ref(&self.file.description.kernel_specification.kernel_name)
    }

    fn space(&self, _: &Case) -> Result<Arc<Space>, SpaceError> {
        Ok(Arc::clone(&self.space))
    }

    fn default_config(&self) -> Option<Config> {
        let wanted: Vec<u32> = self.params.iter().map(|param| param.default_position() as u32).collect();
        Some(Config(self.space.nearest(&wanted).indices().to_vec()))
    }

    fn source(&self, config: &Config, _: &[i64]) -> Source {
        let extras = KERNEL_TUNER_MACROS.into_iter().zip(self.kernel_tuner_values(config));
        let extras = define_header(extras.filter(|(name, _)| self.extra_macros.contains(name)));
        let text = define_header(config.macros(&self.params)) + &extras + &self.program.text;
        Source { text, options: self.program.options.clone() }
    }

    fn call(&self, config: &Config, case: &Case) -> Result<Call, Rejection> {
        let no_size = || Rejection::new(Fault::Limit, "a size of the launch has no value in this configuration");
        let (mut launch, local_lens) = self.launch(config).ok_or_else(no_size)?;
        launch.extent.truncate(self.sizes.dimensions());
        launch.local.iter_mut().for_each(|local| local.truncate(self.sizes.dimensions()));
        Ok(self.arguments.call(launch, &local_lens, case))
    }
}

impl Problem for T1Problem<'_> {
    fn subject(&self) -> &dyn Implementation {
        self
    }

    fn reference(&self) -> Option<&dyn Implementation> {
        None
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

    fn own_arguments(&self) -> Vec<tune_core::tuning::Value> {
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

/// The kernel's file with its includes pasted in, and the compiler's flags other than those that name headers.
fn program(file: &T1File, params: &[Param], extra_macros: &[&str]) -> Result<Source> {
    let specification = &file.description.kernel_specification;
    let path = file.locate("KernelFile", &specification.kernel_file)?;
    let (mut include, mut options) = (Vec::new(), Vec::new());
    let mut flags = specification.compiler_options.iter().flatten().flat_map(|option| option.split_whitespace());
    while let Some(flag) = flags.next() {
        let Some(folder) = flag.strip_prefix("-I") else {
            options.push(flag.to_owned());
            continue;
        };
        let folder = if folder.is_empty() { flags.next().unwrap_or_default() } else { folder };
        include.push(file.locate("include folder", folder)?.to_string_lossy().into_owned());
    }
    let macros: Vec<&str> =
        params.iter().map(|param| param.name.as_str()).chain(extra_macros.iter().copied()).collect();
    let mut files = Files::new(Path::new(""));
    let setup = Setup {
        is_opencl_c: file.backend == Backend::PORTABLE,
        compiler_has_headers: file.backend.capabilities().compiler_has_headers,
        include: &include,
        options: &options,
        macros: &macros,
        replace: &[],
    };
    let mut paste = Paste::new(setup, &mut files)?;
    if specification.is_kernel_tuners() {
        paste.text("<unroll factors>", &unroll_factors(params, file.backend))?;
    }
    paste.file(&path.to_string_lossy()).context("KernelFile")?;
    let (pasted, kernels) = (paste.finish(), std::slice::from_ref(&specification.kernel_name));
    Ok(Source {
        text: pasted.preamble + &Macros { names: &macros, hidden: &[], kernels }.around(&pasted.text),
        options: pasted.options.join(" "),
    })
}

fn param(parameter: &Parameter, declared: &Declaration) -> Param {
    let integers: Option<Vec<i64>> = parameter.values.iter().map(whole).collect();
    let (kind, values) = match integers.filter(|_| declared.r#type != "float") {
        Some(integers) => (ParamKind::Int, integers),
        None => {
            let text = |value: &Value| if let Value::Text(text) = value { text.to_string() } else { value.to_string() };
            (ParamKind::Text(parameter.values.iter().map(text).collect()), (0..parameter.values.len() as i64).collect())
        }
    };
    // A `Default` may be a list of one, or lie outside the values.
    let wanted = declared.default.get(0).unwrap_or(&declared.default);
    let is_default = |value: &Value| {
        to_json(value) == *wanted || wanted.as_f64().is_some_and(|wanted| value.number() == Some(wanted))
    };
    Param { name: parameter.name.clone(), values, kind, default: parameter.values.iter().position(is_default) }
}

/// Where `#pragma unroll` expands no macro, Kernel Tuner makes the parameters with this name constants.
fn unroll_factors(params: &[Param], backend: Backend) -> String {
    let mut text = String::new();
    for Param { name, .. } in params.iter().filter(|param| param.name.contains("loop_unroll_factor")) {
        if !backend.capabilities().unroll_expands_macros {
            let _ = writeln!(
                text,
                "constexpr int tune_{name} = {name};\n#undef {name}\nconstexpr int {name} = tune_{name};"
            );
        }
    }
    text
}
