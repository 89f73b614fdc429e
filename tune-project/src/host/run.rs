//! Runs a host function for the engine, and words what goes wrong.

use super::compile;
use super::files::HostSource;
use super::generate::{self, HostParameter};
use crate::instance::{Instance, Unit};
use std::iter::zip;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tune_core::Number;
use tune_engine::host::{Called, Ended, Host, HostError, HostFault, HostFunction, HostRole, HostRun, Program, Unended};
use tune_engine::journal::Home;
use tune_engine::problem::{Bytes, Case};
use tune_spec::function::{ArgKind, PackedArg};
use tune_spec::packed::PackedInput;

/// A host function for one choice of types.
pub struct HostProgram<'a> {
    instance: &'a Instance,
    source: &'a HostSource,
    role: HostRole,
    parameters: Vec<HostParameter>,
    /// Set for a packer. Its case has its own arguments, and its two buffers are the plain data and the packed.
    packed: Option<&'a PackedArg>,
    /// Locked while it is found or compiled, so that cases that are solved side by side compile it once.
    program: Mutex<Option<Arc<Program>>>,
}

impl<'a> HostProgram<'a> {
    /// The instance's function with this role, if it has one.
    pub fn of(instance: &'a Instance, role: HostRole) -> Option<Self> {
        let source = match role {
            HostRole::Setup => instance.setup.as_deref()?,
            HostRole::Reference => instance.host_reference.as_deref()?,
            HostRole::Check => instance.check.as_deref()?,
            HostRole::Pack(_) => return None,
        };
        let parameters = generate::parameters(instance, role);
        Some(Self { instance, source, role, parameters, packed: None, program: Mutex::default() })
    }

    /// The packer of each input that the subject or the reference takes packed, in order.
    pub fn packers(instance: &'a Instance, unit: &'a Unit) -> Vec<Self> {
        let packer = |input: PackedInput<'a>| Self {
            instance,
            source: &unit.packers[&input.slot],
            role: HostRole::Pack(input.slot),
            parameters: generate::packer_parameters(input, &instance.types),
            packed: Some(input.packed),
            program: Mutex::default(),
        };
        unit.function.packed_inputs().map(packer).collect()
    }

    fn program(&self, host: Host) -> Result<Arc<Program>, HostError> {
        let mut kept = self.program.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = &*kept {
            return Ok(Arc::clone(program));
        }
        let files = generate::files(self.source, &self.parameters, self.role);
        let path = compile::program(self.source, &files, host).map_err(|mut error| {
            if error.fault == HostFault::Compile {
                let signature = self.signature();
                let usable = "its file can use `std`, the element types, constants and other such files";
                error.detail += &format!("\nhelp: it is called as `{signature}`, and {usable}");
            }
            error
        })?;
        Ok(Arc::clone(kept.insert(Arc::new(Program::new(path, self.source.root.clone())))))
    }

    fn signature(&self) -> String {
        generate::signature(self.source, &self.parameters, self.role)
    }

    /// The bytes of each argument, and then whether each is there.
    fn arguments(&self, case: &Case, buffers: &[Arc<Bytes>]) -> Vec<Arc<Bytes>> {
        if let Some(packed) = self.packed {
            let types =
                packed.arguments.iter().map(|it| it.ty.map_or(Number::U8, |ty| ty.resolve(&self.instance.types)));
            let own = zip(types, &case.arguments).map(|(ty, value)| Arc::new(Bytes::copied(value.bits(ty).as_bytes())));
            return own.chain(buffers.iter().cloned()).chain([Arc::default()]).collect();
        }
        let function = self.instance.function();
        let (mut buffers, mut all) = (buffers.iter(), Vec::new());
        for (position, arg) in function.written_args().iter().enumerate() {
            all.push(match arg.kind {
                ArgKind::Buffer(_) => buffers.next().cloned().unwrap_or_default(),
                _ => Arc::new(Bytes::copied(&function.argument_bytes(position, &case.arguments, &self.instance.types))),
            });
        }
        let present = zip(&function.args, &case.arguments).map(|(arg, value)| u8::from(!arg.is_absent(value)));
        all.push(Arc::new(Bytes::copied(&Vec::from_iter(present))));
        all
    }

    /// `buffers` with those that the function may change replaced. What a workload's file gives is not the setup's to make.
    fn merged(&self, case: &Case, buffers: &[Arc<Bytes>], changed: Vec<Arc<Bytes>>) -> Vec<Arc<Bytes>> {
        if self.packed.is_some() {
            return [&buffers[..1], &changed].concat();
        }
        let function = self.instance.function();
        let workload = case.workload.filter(|_| self.role == HostRole::Setup).map(|at| &function.workloads[at]);
        let mut changed = changed.into_iter();
        let merge = |((arg, _), before): ((usize, _), &Arc<Bytes>)| {
            let after = if self.parameters[arg].is_sent_back { changed.next() } else { None };
            let is_from_file = workload.is_some_and(|workload| workload.file(arg).is_some());
            after.filter(|_| !is_from_file).unwrap_or_else(|| Arc::clone(before))
        };
        zip(function.buffers(), buffers).map(merge).collect()
    }
}

impl HostFunction for HostProgram<'_> {
    fn digest(&self) -> String {
        format!("{} {}", self.source.digest, self.signature())
    }

    fn title(&self) -> String {
        let role = match self.role {
            HostRole::Setup => "setup",
            HostRole::Reference => "reference",
            HostRole::Check => "check",
            HostRole::Pack(_) => "packer",
        };
        format!("the {role} `{}` ({})", self.source.function.path.join("::"), self.source.location())
    }

    fn run(&self, case: &Case, buffers: &[Arc<Bytes>], host: Host) -> Result<HostRun, HostError> {
        let called = host.call(&*self.program(host)?, &self.arguments(case, buffers));
        match called.map_err(|cause| unended(cause, host))? {
            Called::Returned { time, mut blobs } => {
                let is_accepted = blobs.pop().is_some_and(|verdict| verdict.bytes() == [1]);
                Ok(HostRun { buffers: self.merged(case, buffers, blobs), time, is_accepted })
            }
            Called::Panicked(panic) => {
                let own = || String::from_iter(case.arguments.iter().map(|value| format!("{value}, ")));
                let given = self.packed.map(|_| format!("given `({}..)` ", own())).unwrap_or_default();
                Err(HostError { fault: HostFault::Failed, detail: format!("{given}panics at {panic}") })
            }
            Called::Ended(ended) => Err(crashed(ended)),
        }
    }
}

/// Compiles an instance's host functions into `home`, and runs none. That needs no device.
pub fn compile_all(instance: &Instance, home: &Home) -> Result<(), String> {
    let host = Host { home, limit: Duration::ZERO, should_stop: &|| false };
    let roles = [HostRole::Setup, HostRole::Reference, HostRole::Check].into_iter();
    let packers = [&instance.subject]
        .into_iter()
        .chain(&instance.reference)
        .flat_map(|unit| HostProgram::packers(instance, unit));
    for function in roles.filter_map(|role| HostProgram::of(instance, role)).chain(packers) {
        function.program(host).map_err(|error| format!("{} {}", function.title(), error.detail))?;
    }
    Ok(())
}

fn unended(cause: Unended, host: Host) -> HostError {
    let (fault, detail) = match cause {
        Unended::NotStarted(cause) => {
            let cure = "set TUNE_HOME to a folder from which programs may run";
            (HostFault::Unable, format!("cannot be started: {cause}\nhelp: {cure}"))
        }
        Unended::TimedOut => {
            let cure = "look for an endless loop. If it is only slow, TUNE_TIMEOUT sets the limit in seconds";
            (HostFault::Timeout, format!("has not ended after {:.0?}\nhelp: {cure}", host.limit))
        }
        Unended::Stopped => {
            let cure = "look for an endless loop. If it is only slow, allow more time or tune on a smaller size";
            (HostFault::Stopped, format!("was still running when time ran out\nhelp: {cure}"))
        }
    };
    HostError { fault, detail }
}

fn crashed(Ended { status, was_killed, last_words }: Ended) -> HostError {
    let detail = format!("does not return: its process ends with {status}\n{last_words}").trim_end().to_owned();
    HostError { fault: if was_killed { HostFault::Unable } else { HostFault::Failed }, detail }
}
