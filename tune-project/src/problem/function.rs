//! Answers the engine's questions about one instance of a function on one device.

use super::call::{call, properties, variant};
use super::probes::ProbeSizes;
use super::{fill, npy, npy_records, small, space};
use crate::host::HostProgram;
use crate::instance::{Instance, Unit};
use std::sync::Arc;
use tune_core::tuning::{Access, Compare, Config, Param, Value};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::host::{HostFunction, HostRole};
use tune_engine::problem::{BufferLayout, Bytes, Call, Case, Contents, DataError, Implementation, Problem, Source};
use tune_engine::space::{Space, SpaceError};
use tune_engine::tuner::Rejection;
use tune_spec::eval::Env;
use tune_spec::function::BufferArg;
use tune_spec::nearest::Known;

/// One instance of a function on one device. A case's arguments are the function's, in order.
pub struct FunctionProblem<'a> {
    instance: &'a Instance,
    subject: FunctionOnDevice<'a>,
    reference: Option<FunctionOnDevice<'a>>,
    host_reference: Option<HostProgram<'a>>,
    check: Option<HostProgram<'a>>,
    setup: Option<HostProgram<'a>>,
}

/// The function or its reference.
struct FunctionOnDevice<'a> {
    instance: &'a Instance,
    unit: &'a Arc<Unit>,
    device: &'a Device,
}

impl<'a> FunctionProblem<'a> {
    /// The problem of tuning `instance` on `device`.
    pub fn new(instance: &'a Instance, device: &'a Device) -> Self {
        let on_device = |unit| FunctionOnDevice { instance, unit, device };
        Self {
            instance,
            subject: on_device(&instance.subject),
            reference: instance.reference.as_ref().map(on_device),
            host_reference: HostProgram::of(instance, HostRole::Reference),
            check: HostProgram::of(instance, HostRole::Check),
            setup: HostProgram::of(instance, HostRole::Setup),
        }
    }

    /// The case of the workload at this position.
    pub fn workload_case(&self, workload: usize) -> Case {
        workload_case(self.instance, workload)
    }

    /// Cases like a workload that are small enough for a sanitizer, and still reach most of what `config` does.
    /// Some may repeat. There are fewer if it `is_quick`.
    pub fn small_cases(&self, whole: &Case, config: &Config, is_quick: bool) -> Vec<Case> {
        if self.has_files(whole) {
            return vec![whole.clone()];
        }
        as_probes(small::sizes(self.instance, config, &whole.arguments, self.subject.device, is_quick))
    }

    /// What a configuration enqueues for a case, if that is within the limits that show without compiling.
    pub fn allowed_call(&self, config: &Config, case: &Case) -> Result<Call, Rejection> {
        let call = self.subject.call(config, case)?;
        call.check(self.subject.device.info(), None, self.subject.kernels()).map(|()| call)
    }

    /// Whether a case has data from a file, and so has one size only.
    fn has_files(&self, case: &Case) -> bool {
        case.workload.is_some_and(|workload| !self.instance.function().workloads[workload].files.is_empty())
    }

    /// The sizes to probe a workload with, if it can have others.
    fn sizes<'s>(&'s self, case: &'s Case, config: &Config) -> Option<ProbeSizes<'s>> {
        let can_vary = case.workload.is_some() && !self.has_files(case);
        can_vary.then(|| ProbeSizes::new(self.instance, config, &case.arguments, self.subject.device))
    }

    fn read_file(&self, path: &str, layout: &BufferLayout) -> Result<Arc<Bytes>, DataError> {
        let file = &self.instance.data[path].path;
        let read = match layout.fields.is_empty() {
            true => npy::read(file, layout.number, layout.len * layout.width),
            false => npy_records::read(file, layout),
        };
        read.map(Arc::new)
            .map_err(|cause| DataError::Invalid { file: Some(path.into()), message: format!("`{path}` {cause}") })
    }
}

/// The case of the workload at this position. That of a range is its largest.
pub fn workload_case(instance: &Instance, workload: usize) -> Case {
    Case::of_workload(workload, instance.arguments(workload))
}

fn as_probes(all: Vec<Vec<Value>>) -> Vec<Case> {
    all.into_iter().map(|arguments| Case::probe(arguments)).collect()
}

impl Problem for FunctionProblem<'_> {
    fn subject(&self) -> &dyn Implementation {
        &self.subject
    }

    fn reference(&self) -> Option<&dyn Implementation> {
        self.reference.as_ref().map(|reference| reference as _)
    }

    fn host_function(&self, role: HostRole) -> Option<&dyn HostFunction> {
        let program = match role {
            HostRole::Setup => &self.setup,
            HostRole::Reference => &self.host_reference,
            HostRole::Check => &self.check,
        };
        program.as_ref().map(|program| program as _)
    }

    fn compare(&self, buffer: usize) -> Compare {
        let function = self.instance.function();
        let (_, buffer) = function.buffers().nth(buffer).expect("the engine asks only of buffers that it was given");
        buffer.compare.or_for_floats(function.tolerance, buffer.compared_number(&self.instance.types))
    }

    fn uses_f64(&self) -> bool {
        self.instance.uses_f64()
    }

    fn uses_images(&self) -> bool {
        self.instance.function().uses_images()
    }

    fn computes_f16(&self) -> bool {
        self.instance.computes_f16()
    }

    fn buffers(&self, case: &Case) -> Result<Vec<BufferLayout>, DataError> {
        let (function, types) = (self.instance.function(), &self.instance.types);
        let no_length = |name| DataError::Invalid { file: None, message: format!("`{name}` has no length") };
        let lengths = function.lengths(&case.arguments, types).map_err(no_length)?;
        let images = function.image_shapes(&case.arguments, types).map_err(no_length)?;
        let layout = |(((arg, buffer), len), image): (((usize, &BufferArg), u64), _)| BufferLayout {
            image,
            is_uncached: buffer.is_uncached,
            length_group: function.buffers().position(|(_, other)| other.len == buffer.len),
            ..BufferLayout::new(&function.args[arg].name, buffer.shape.fields(types), len as usize, buffer.access)
        };
        Ok(function.buffers().zip(lengths).zip(images).map(layout).collect())
    }

    fn contents(&self, case: &Case, should_stop: &dyn Fn() -> bool) -> Result<Vec<Contents>, DataError> {
        let function = self.instance.function();
        let workload = case.workload.map(|workload| &function.workloads[workload]);
        let env = Env { args: &case.arguments, instance: &self.instance.types, ..Env::default() };
        let mut all = Vec::new();
        for ((arg, buffer), layout) in function.buffers().zip(self.buffers(case)?) {
            let initial = match workload.and_then(|workload| workload.file(arg)) {
                _ if layout.access == Access::Out => Arc::default(),
                Some(path) => self.read_file(path, &layout)?,
                None => Arc::new(fill::contents(buffer, &layout, env, arg as u64, should_stop)?),
            };
            let expected = workload.and_then(|workload| workload.expected_file(arg));
            all.push(Contents { initial, expected: expected.map(|path| self.read_file(path, &layout)).transpose()? });
        }
        Ok(all)
    }

    fn probes(&self, workload: &Case, config: &Config) -> Vec<Case> {
        as_probes(self.sizes(workload, config).map(|sizes| sizes.smaller()).unwrap_or_default())
    }

    fn larger_probes(&self, workload: &Case, config: &Config) -> Vec<Vec<Case>> {
        self.sizes(workload, config).iter().flat_map(ProbeSizes::larger).map(as_probes).collect()
    }

    fn size_arguments(&self) -> Vec<usize> {
        self.instance.function().size_args()
    }

    fn allows(&self, probe: &Case, config: &Config) -> bool {
        ProbeSizes::new(self.instance, config, &probe.arguments, self.subject.device)
            .fits_and_is_allowed(&probe.arguments)
    }

    fn small_case(&self, workload: &Case) -> Option<Case> {
        let arguments = self.sizes(workload, &self.subject.default_config()?)?.for_screening()?;
        Some(Case::probe(arguments))
    }

    fn describe(&self, probe: &Case) -> String {
        self.instance.function().show_arguments(&probe.arguments)
    }
}

impl Implementation for FunctionOnDevice<'_> {
    #[allow(clippy::misnamed_getters, reason = "messages name a reference as the attribute does")]
    fn name(&self) -> &str {
        &self.unit.function.ident
    }

    fn params(&self) -> &[Param] {
        &self.unit.function.params
    }

    fn kernels(&self) -> &[String] {
        &self.unit.function.plan.kernels
    }

    fn space(&self, case: &Case) -> Result<Arc<Space>, SpaceError> {
        space::space(self.unit, &self.instance.types, &case.arguments, properties(self.device)).map(Arc::new)
    }

    fn default_config(&self) -> Option<Config> {
        self.unit.function.default_config(&self.instance.types).ok()
    }

    fn nearest_valid(&self, case: &Case) -> Option<Config> {
        let (launches, device) = (std::slice::from_ref(&case.arguments), Some(properties(self.device)));
        self.unit.function.nearest_valid(&Known { launches, instance: &self.instance.types, device }).ok()
    }

    fn source(&self, config: &Config, variant: &[i64]) -> Source {
        Source { text: self.instance.candidate(self.unit, config, variant), options: self.instance.options(self.unit) }
    }

    fn has_variants(&self) -> bool {
        self.unit.function.has_variants()
    }

    fn variant(&self, config: &Config, case: &Case) -> Result<Vec<i64>, Rejection> {
        variant(&self.unit.function, &self.instance.types, config, &case.arguments)
    }

    fn shares_sources(&self) -> bool {
        self.has_variants() || (0..self.params().len()).any(|param| !self.unit.function.is_compiled_in(param))
    }

    fn call(&self, config: &Config, case: &Case) -> Result<Call, Rejection> {
        call(&self.unit.function, &self.instance.types, config, &case.arguments, self.device)
    }
}
