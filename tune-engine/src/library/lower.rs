//! Makes the tuner's problem from kernels and arguments.

use super::arguments::{self, Argument, Content};
use super::kernel::{Kernel, Part};
use super::table::int;
use crate::space::Space;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tune_spec::expr::{Expr, Value};
use tune_spec::function::{Arg, ArgKind, BufferArg, Function, Kernels, Param, ParamKind, Tolerance, Workload};
use tune_spec::limits;
use tune_spec::plan::{Launch, Operand, Statement};
use tune_spec::problem::{Data, Files, Problem, Unit};
use tune_spec::source::Source;
use tune_spec::types::{Backend, Element, Type};

/// A problem, and what must outlive its tuning.
pub struct Lowered {
    pub problem: Problem,
    pub space: Arc<Space>,
    _data: Folder,
}

/// A temporary folder. Every build script that tunes compiles this crate, which `tempfile` would slow.
struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

impl Folder {
    fn new() -> std::io::Result<Self> {
        let path = std::env::temp_dir().join(format!("tune-{}-{:x}", std::process::id(), fastrand::u64(..)));
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&path).map(|()| Self(path))
    }
}

pub fn lower(
    kernel: &Kernel,
    reference: Option<&Kernel>,
    arguments: &[Argument],
    tolerance: Tolerance,
    backend: Backend,
) -> Result<Lowered, String> {
    let unwritable = |cause| format!("cannot write the arguments in {}: {cause}", std::env::temp_dir().display());
    check_arguments(arguments)?;
    let (signature, launch) = signature(arguments, tolerance);
    let unit = |kernel: &Kernel| {
        unit(kernel, signature.clone(), launch.clone(), backend)
            .map_err(|cause| format!("in `{}`, {cause}", kernel.name))
    };
    let ((mut subject, space), reference) = (unit(kernel)?, reference.map(unit).transpose()?);
    let (folder, mut data) = (Folder::new().map_err(unwritable)?, BTreeMap::new());
    let workload = &mut subject.function.workloads[0];
    for (position, Argument { name, number, content }) in arguments.iter().enumerate() {
        let Content::Buffer(buffer) = content else { continue };
        let lists =
            [(&buffer.initial, &mut workload.files, ""), (&buffer.expected, &mut workload.expected, "expected ")];
        for (bytes, list, role) in lists {
            let Some(bytes) = bytes else { continue };
            let (key, path) = (format!("{role}{name}"), folder.0.join(format!("{}.npy", data.len())));
            arguments::save(&path, *number, bytes).map_err(unwritable)?;
            list.push((position, key.clone()));
            // An experiment never reads the journal, so nothing is keyed by its data.
            data.insert(key, Data { path, digest: String::new() });
        }
    }
    let reference = reference.map(|(unit, _)| Arc::new(unit));
    let problem = Problem { backend, instance: Vec::new(), subject: Arc::new(subject), reference, data };
    Ok(Lowered { problem, space, _data: folder })
}

fn check_arguments(arguments: &[Argument]) -> Result<(), String> {
    let (mut names, mut bytes, mut has_output) = (HashSet::new(), 0u64, false);
    for Argument { name, number, content } in arguments {
        if !names.insert(name) {
            return Err(format!("two arguments are called `{name}`"));
        }
        if let Content::Buffer(buffer) = content {
            bytes = bytes.saturating_add((buffer.len as u64).saturating_mul(number.size() as u64));
            has_output |= buffer.access != tune_spec::function::Access::In;
        }
    }
    match (bytes > limits::BUFFER_BYTES, has_output) {
        (true, _) => Err(format!("the buffers pass the limit of {} GiB", limits::BUFFER_BYTES >> 30)),
        (_, false) => Err("no argument is a buffer that the kernel writes, so nothing could be verified".into()),
        _ => Ok(()),
    }
}

/// What the subject and the reference share.
fn signature(arguments: &[Argument], tolerance: Tolerance) -> (Function, Launch) {
    let (mut function, mut workload) = (Function { tolerance, ..Function::default() }, Workload::default());
    let (mut operands, mut symbols) = (Vec::new(), Vec::new());
    for (position, Argument { name, number, content }) in arguments.iter().enumerate() {
        let (ty, slot) = (Type::Number(*number), function.plan.slots.len());
        let (kind, value) = match content {
            Content::Scalar(value) => {
                operands.push(Operand::Scalar(Expr::Arg(position), ty));
                (ArgKind::Number(ty), *value)
            }
            Content::Buffer(buffer) => {
                let (element, len) = (Element { ty, lanes: None }, int(buffer.len as i64));
                function.plan.slots.push(element);
                operands.extend(buffer.is_passed.then_some(Operand::Buffer(slot)));
                symbols.extend(buffer.is_symbol.then(|| (name.clone(), slot)));
                (ArgKind::Buffer(BufferArg { element, access: buffer.access, len, fill: None }), Value::Int(0))
            }
        };
        function.args.push(Arg { name: name.clone(), kind });
        workload.values.push(value);
    }
    function.workloads.push(workload);
    (function, Launch { kernel: 0, operands, extent: Vec::new(), in_groups: false, local: None, shared: None, symbols })
}

fn unit(
    kernel: &Kernel,
    mut function: Function,
    launch: Launch,
    backend: Backend,
) -> Result<(Unit, Arc<Space>), String> {
    check_kernel(kernel, &launch, backend)?;
    let (space, geometry) = (kernel.space()?, kernel.geometry.clone());
    let default = kernel.default_in(&space);
    let pinned = |(param, at): (&Param, &u32)| Param { default: Some(*at as usize), ..param.clone() };
    function.params = kernel.params.iter().zip(default.indices()).map(pinned).collect();
    (function.name, function.ident) = (kernel.name.clone(), kernel.name.clone());
    function.defines = kernel.defines.clone();
    function.include = kernel.include.iter().map(|folder| folder.to_string_lossy().into()).collect();
    function.plan.kernels = vec![kernel.name.clone()];
    let (extent, in_groups, local, shared) = (geometry.extent, geometry.in_groups, geometry.local, geometry.shared);
    function.plan.statements = vec![Statement::Launch(Launch { extent, in_groups, local, shared, ..launch })];

    let mut files = Files::new(Path::new(""));
    let mut path = |part: &Part| match part {
        Part::File(path) => path.to_string_lossy().into(),
        Part::Text(text) => {
            let path = format!("<source {}>", files.given.len() + 1);
            files.given.insert(path.clone(), text.clone());
            path
        }
    };
    let paths = kernel.parts.iter().map(&mut path).collect();
    function.kernels = vec![Kernels { backend, files: paths, portable: false, options: kernel.options.clone() }];
    let source = Source::load(&function, &function.kernels[0], &mut files).map_err(|mistake| mistake.message)?;
    Ok((Unit { function, source }, space))
}

fn check_kernel(kernel: &Kernel, launch: &Launch, backend: Backend) -> Result<(), String> {
    let mut names = HashSet::new();
    for param in &kernel.params {
        let name = &param.name;
        if !name.starts_with(|c: char| !c.is_ascii_digit())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Err(format!("the parameter `{name}` cannot be the name of a macro"));
        }
        // NVRTC reads the name after the source, where the macro no longer has its value.
        if kernel.name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name) {
            return Err(format!(
                "the kernel's name cannot have the parameter `{name}` in it\nhelp: use the macro in its body"
            ));
        }
        if !names.insert(name) {
            return Err(format!("two parameters are called `{name}`"));
        }
        if let ParamKind::Text(choices) = &param.kind
            && let Some(choice) = choices.iter().find(|choice| !tune_spec::config::is_macro_text(choice))
        {
            return Err(format!("the value {choice:?} of `{name}` cannot be the text of a macro"));
        }
    }
    let (geometry, sides) = (&kernel.geometry, kernel.geometry.local.as_ref().map(Vec::len));
    Err(match &kernel.mistake {
        Some(mistake) => mistake.clone(),
        _ if kernel.parts.is_empty() => "there is no source: call `file` or `source`".into(),
        _ if geometry.extent.is_empty() => "the launch has no size: call `global` or `groups`".into(),
        _ if geometry.in_groups && sides.is_none() => "`groups` needs `local`".into(),
        _ if sides.is_some_and(|sides| sides != geometry.extent.len()) => {
            "`local` needs as many sides as the launch has".into()
        }
        _ if backend != Backend::Cuda && !launch.symbols.is_empty() => {
            "only CUDA has symbols: pass an `input` to a `__constant` parameter".into()
        }
        _ => return Ok(()),
    })
}
