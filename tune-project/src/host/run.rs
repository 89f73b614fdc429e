//! Runs a host function for the engine, and words what goes wrong.

use super::compile;
use super::files::HostSource;
use super::generate::{self, HostParameter};
use crate::instance::Instance;
use std::iter::zip;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tune_engine::host::{Answer, Ended, Host, HostError, HostFault, HostFunction, HostRole, HostRun, Unended};
use tune_engine::journal::Home;
use tune_engine::problem::{Bytes, Case};
use tune_spec::function::ArgKind;

/// A host function for one choice of types.
pub struct HostProgram<'a> {
    instance: &'a Instance,
    source: &'a HostSource,
    role: HostRole,
    parameters: Vec<HostParameter>,
    /// Held while the program is found or compiled, so that cases that are solved side by side compile it once.
    compiling: Mutex<()>,
}

impl<'a> HostProgram<'a> {
    /// The instance's function with this role, if it has one.
    pub fn of(instance: &'a Instance, role: HostRole) -> Option<Self> {
        let source = match role {
            HostRole::Setup => instance.setup.as_deref()?,
            HostRole::Reference => instance.host_reference.as_deref()?,
        };
        let parameters = generate::parameters(instance, role);
        Some(Self { instance, source, role, parameters, compiling: Mutex::default() })
    }

    fn program(&self, host: Host) -> Result<PathBuf, HostError> {
        let _one_at_a_time = self.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        let files = generate::files(self.source, &self.parameters);
        compile::program(self.source, &files, host).map_err(|mut error| {
            if error.fault == HostFault::Compile {
                let signature = generate::signature(self.source, &self.parameters);
                let usable = "its file can use `std`, the element types, constants and other such files";
                error.detail += &format!("\nhelp: it is called as `{signature}`, and {usable}");
            }
            error
        })
    }

    /// The bytes of each argument, and then whether each is there.
    fn arguments(&self, case: &Case, buffers: &[Arc<Bytes>]) -> Vec<Arc<Bytes>> {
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
        let function = self.instance.function();
        let workload = case.workload.filter(|_| self.role == HostRole::Setup).map(|at| &function.workloads[at]);
        let mut changed = changed.into_iter();
        let merge = |((arg, _), before): ((usize, _), &Arc<Bytes>)| {
            let after = if self.parameters[arg].is_mutable { changed.next() } else { None };
            let is_from_file = workload.is_some_and(|workload| workload.file(arg).is_some());
            after.filter(|_| !is_from_file).unwrap_or_else(|| Arc::clone(before))
        };
        zip(function.buffers(), buffers).map(merge).collect()
    }
}

impl HostFunction for HostProgram<'_> {
    fn digest(&self) -> String {
        format!("{} {}", self.source.digest, generate::signature(self.source, &self.parameters))
    }

    fn title(&self) -> String {
        let role = if self.role == HostRole::Setup { "setup" } else { "reference" };
        format!("the {role} `{}` ({})", self.source.function.path.join("::"), self.source.location())
    }

    fn run(&self, case: &Case, buffers: &[Arc<Bytes>], host: Host) -> Result<HostRun, HostError> {
        let mut program = Command::new(self.program(host)?);
        program.current_dir(&self.source.root);
        match host.run(program, &self.arguments(case, buffers)).map_err(|cause| unended(cause, host))? {
            Ended { answer: Some(Answer { time: Some(time), blobs }), .. } => {
                Ok(HostRun { buffers: self.merged(case, buffers, blobs), time })
            }
            ended => Err(failed(ended)),
        }
    }
}

/// Compiles an instance's host functions into `home`, and runs none. That needs no device.
pub fn compile_all(instance: &Instance, home: &Home) -> Result<(), String> {
    let host = Host { home, limit: Duration::ZERO, should_stop: &|| false };
    for role in [HostRole::Setup, HostRole::Reference] {
        let Some(function) = HostProgram::of(instance, role) else { continue };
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

fn failed(Ended { status, was_killed, answer, last_words }: Ended) -> HostError {
    let detail = match answer.and_then(|mut answer| answer.blobs.pop()) {
        Some(panic) => format!("panics at {}", String::from_utf8_lossy(panic.bytes())),
        None => format!("does not return: its process ends with {status}\n{last_words}").trim_end().to_owned(),
    };
    HostError { fault: if was_killed { HostFault::Unable } else { HostFault::Failed }, detail }
}
