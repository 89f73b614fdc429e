//! Answers the engine's questions about one instance of a function on one device.

use super::call::{call, properties, variant};
use super::draws::{Freedom, draw};
use super::files::{self, InputFile};
use super::last_resorts::last_resorts;
use super::packing::packings;
use super::resizing::Resizer;
use super::rules::Rules;
use super::{fill, small, space};
use crate::host::HostProgram;
use crate::instance::{Instance, Unit};
use std::sync::{Arc, OnceLock};
use tune_core::Field;
use tune_core::table::Test;
use tune_core::tuning::{Access, Compare, Config, Param, Value};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_engine::host::{HostFunction, HostRole, Packing};
use tune_engine::problem::{
    BufferLayout, Bytes, Call, Case, Contents, DataError, Depth, Implementation, LastResort, Problem, Source,
};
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
    /// The workloads' input files, once a probe has needed them.
    files: OnceLock<Vec<InputFile>>,
}

/// The function or its reference.
struct FunctionOnDevice<'a> {
    instance: &'a Instance,
    unit: &'a Arc<Unit>,
    packers: Vec<HostProgram<'a>>,
    device: &'a Device,
}

impl<'a> FunctionProblem<'a> {
    /// The problem of tuning `instance` on `device`.
    pub fn new(instance: &'a Instance, device: &'a Device) -> Self {
        let on_device = |unit: &'a Arc<Unit>| FunctionOnDevice {
            instance,
            unit,
            packers: HostProgram::packers(instance, unit),
            device,
        };
        Self {
            instance,
            subject: on_device(&instance.subject),
            reference: instance.reference.as_ref().map(on_device),
            host_reference: HostProgram::of(instance, HostRole::Reference),
            check: HostProgram::of(instance, HostRole::Check),
            setup: HostProgram::of(instance, HostRole::Setup),
            files: OnceLock::new(),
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

    fn has_files(&self, case: &Case) -> bool {
        case.workload.is_some_and(|workload| !self.instance.function().workloads[workload].files.is_empty())
    }

    fn rules<'s>(&'s self, workload: &'s Case, config: &'s Config, limits: &'s [Vec<Test>]) -> Rules<'s> {
        Rules::new(self.instance, config, &workload.arguments, self.subject.device, limits)
    }

    /// A file that cannot be read is left out here, and reported with its workload.
    fn files(&self) -> &[InputFile] {
        let function = self.instance.function();
        let of_workload = |workload: usize| {
            let layouts = self.buffers(&self.workload_case(workload)).unwrap_or_default();
            let longest = layouts.iter().map(|layout| layout.len * layout.width).max().unwrap_or(0);
            let read = |((arg, buffer), layout): ((usize, &BufferArg), &BufferLayout)| {
                let contents = files::read(self.instance, function.workloads[workload].file(arg)?, layout).ok()?;
                let may_be_indices = buffer.fill.is_none() && files::may_be_indices(layout, &contents, longest);
                Some(InputFile {
                    workload,
                    arg,
                    contents,
                    may_be_indices,
                    indices: OnceLock::new(),
                    bounding_size: OnceLock::new(),
                })
            };
            Vec::from_iter(function.buffers().zip(&layouts).filter_map(read))
        };
        self.files.get_or_init(|| (0..function.workloads.len()).flat_map(of_workload).collect())
    }

    /// What a probe's buffer gets from a file: from that of a workload with the same sizes, or failing that and a `#[fill]`,
    /// from the largest.
    fn contents_from_file(
        &self,
        probe: &Case,
        arg: usize,
        buffer: &BufferArg,
        layout: &BufferLayout,
    ) -> Option<Arc<Bytes>> {
        let has_same_sizes = |file: &&InputFile| {
            let own = self.instance.arguments(file.workload);
            file.contents.bytes().len() == layout.bytes()
                && self.size_arguments().into_iter().all(|size| own[size] == probe.arguments[size])
        };
        let files = self.files().iter().filter(|file| file.arg == arg && !file.contents.bytes().is_empty());
        files.clone().find(has_same_sizes).map(|file| Arc::clone(&file.contents)).or_else(|| {
            let largest = files.max_by_key(|file| file.contents.bytes().len()).filter(|_| buffer.fill.is_none())?;
            largest.resized(self.instance, layout, &probe.arguments).map(Arc::new)
        })
    }

    fn freedom(&self) -> Freedom {
        let function = self.instance.function();
        let inputs = function.buffers().enumerate().filter(|(_, (_, buffer))| buffer.access != Access::Out);
        let mut fields = inputs
            .flat_map(|(at, (_, it))| it.shape.fields(&self.instance.types).into_iter().map(move |field| (at, field)));
        let can_scale =
            !function.is_unsafe && fields.any(|(at, field)| field.number.is_float() && self.may_scale(at, &field));
        Freedom {
            can_grow: self.files().iter().all(|file| !file.may_be_indices),
            can_scale,
            can_negate: can_scale && self.files().is_empty(),
        }
    }
}

/// The case of the workload at this position. That of a range is its largest.
pub fn workload_case(instance: &Instance, workload: usize) -> Case {
    Case::of_workload(workload, instance.arguments(workload))
}

/// Whether a device has the number types and the images that an instance uses.
pub fn can_run(instance: &Instance, device: &Device) -> bool {
    (device.info().has_f64 || !instance.uses_f64())
        && (device.info().has_f16 || !instance.computes_f16())
        && (device.adapter().has_images() || !instance.function().uses_images())
}

fn as_probes(all: Vec<Vec<Value>>) -> Vec<Case> {
    all.into_iter().map(Case::probe).collect()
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
            HostRole::Pack(_) => return None,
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
            is_uncached: buffer.is_uncached
                || case.workload.is_some_and(|at| function.workloads[at].uncached.contains(&arg)),
            offset: function.elements_before(arg, &case.arguments),
            goes_whole: function.offset_of(arg).is_some_and(|offset| offset.goes_whole),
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
            let read = |path| files::read(self.instance, path, &layout);
            let like = || workload.is_none().then(|| self.contents_from_file(case, arg, buffer, &layout)).flatten();
            let initial = match (workload.and_then(|workload| workload.file(arg)), like()) {
                _ if layout.access == Access::Out => Arc::default(),
                (Some(path), _) => read(path)?,
                (_, Some(contents)) => contents,
                _ => Arc::new(fill::contents(buffer, &layout, env, arg as u64, should_stop)?),
            };
            let expected = workload.and_then(|workload| workload.expected_file(arg));
            all.push(Contents { initial, expected: expected.map(read).transpose()? });
        }
        Ok(all)
    }

    fn may_scale(&self, buffer: usize, field: &Field) -> bool {
        self.instance.function().buffers().nth(buffer).is_some_and(|(_, buffer)| {
            let position = buffer.shape.fields(&self.instance.types).iter().position(|it| it.offset == field.offset);
            buffer.fill_of(position.unwrap_or(0)).is_none()
        })
    }

    fn probes(&self, workload: &Case, config: &Config, limits: &[Vec<Test>], depth: Depth) -> Vec<Case> {
        draw(&self.rules(workload, config, limits), self.freedom(), depth)
    }

    fn larger_probes(&self, workload: &Case, config: &Config, limits: &[Vec<Test>]) -> Vec<Vec<Case>> {
        let series = || Resizer::new(&self.rules(workload, config, limits)).larger();
        self.freedom().can_grow.then(series).into_iter().flatten().map(as_probes).collect()
    }

    fn without_offsets(&self, case: &Case) -> Option<Case> {
        let arguments = self.instance.function().without_offsets(&case.arguments);
        (arguments != case.arguments).then_some(Case { arguments, ..*case })
    }

    fn vouches_for(&self, _: &Case) -> bool {
        self.files().iter().all(|file| !file.may_be_indices)
    }

    fn last_resorts(
        &self,
        workloads: &[&Case],
        rows: &[Config],
        can_launch: &dyn Fn(&Config, &Case) -> bool,
    ) -> Vec<LastResort> {
        last_resorts(self.instance, properties(self.subject.device), workloads, rows, can_launch)
    }

    fn size_arguments(&self) -> Vec<usize> {
        self.instance.function().size_args()
    }

    fn allows(&self, probe: &Case, config: &Config) -> bool {
        let is_like = |file: &InputFile| {
            let own = self.instance.arguments(file.workload);
            self.size_arguments().into_iter().all(|size| probe.arguments[size].as_float() <= own[size].as_float())
        };
        (self.vouches_for(probe) || self.files().iter().any(is_like))
            && self.rules(probe, config, &[]).allows(&probe.arguments)
    }

    /// A file's data may take another path through the kernel once it is cut short, and so says little of the times.
    fn small_case(&self, workload: &Case) -> Option<Case> {
        let default =
            self.subject.default_config().filter(|_| workload.workload.is_some() && !self.has_files(workload))?;
        Resizer::new(&self.rules(workload, &default, &[])).for_screening().map(Case::probe)
    }

    fn place(&self, probe: &Case) -> String {
        let function = self.instance.function();
        let workload = format!("in workload({})", function.show_arguments(&function.without_offsets(&probe.arguments)));
        match function.show_offsets(&probe.arguments).join(" and ") {
            offsets if offsets.is_empty() => workload,
            offsets => format!("{workload} with {offsets}"),
        }
    }

    fn describe(&self, probe: &Case) -> String {
        self.instance.function().show_arguments(&probe.arguments)
    }
}

impl FunctionOnDevice<'_> {
    /// A case's arguments are the subject's. Its reference may have offsets for other buffers, and is only run with all at 0.
    fn arguments(&self, case: &Case) -> Vec<Value> {
        match Arc::ptr_eq(self.unit, &self.instance.subject) {
            true => case.arguments.clone(),
            false => self.unit.function.without_offsets(&case.arguments),
        }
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
        space::space(self.unit, &self.instance.types, &self.arguments(case), properties(self.device)).map(Arc::new)
    }

    fn default_config(&self) -> Option<Config> {
        self.unit.function.default_config(&self.instance.types).ok()
    }

    fn nearest_valid(&self, case: &Case) -> Option<Config> {
        let (launches, device) = (&[self.arguments(case)], Some(properties(self.device)));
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

    fn packings(&self, config: &Config, case: &Case) -> Result<Vec<Packing<'_>>, Rejection> {
        packings(&self.unit.function, &self.packers, &self.instance.types, config, &case.arguments)
    }

    fn call(&self, config: &Config, case: &Case) -> Result<Call, Rejection> {
        call(&self.unit.function, &self.instance.types, config, &self.arguments(case), self.device)
    }
}
