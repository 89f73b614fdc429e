//! The sanitizers' programs, and the runs that each needs.

use super::report::LogReport;
use super::{compute_sanitizer, oclgrind};
use crate::pool::WorkerCommand;
use crate::protocol::Request;
use std::path::{Path, PathBuf};
use tune_runtime::Device;

/// An installed sanitizer.
#[derive(Clone, Debug)]
pub enum Program {
    /// The `oclgrind` command, which runs OpenCL kernels with no device.
    Oclgrind(PathBuf),
    /// The `compute-sanitizer` command, which runs CUDA kernels on this GPU.
    ComputeSanitizer(PathBuf, Device),
}

/// One way of running under a [`Program`].
#[derive(Clone, Copy)]
pub enum Tool<'a> {
    Oclgrind { program: &'a Path, is_quick: bool },
    ComputeSanitizer { program: &'a Path, name: &'static str },
}

impl Program {
    /// What people call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Oclgrind(_) => "Oclgrind",
            Self::ComputeSanitizer(..) => "compute-sanitizer",
        }
    }

    /// The runs that a kernel must pass, in order.
    pub(super) fn tools(&self, is_quick: bool) -> Vec<Tool<'_>> {
        match self {
            Self::Oclgrind(program) => vec![Tool::Oclgrind { program, is_quick }],
            Self::ComputeSanitizer(program, _) => {
                compute_sanitizer::TOOLS.map(|name| Tool::ComputeSanitizer { program, name }).into()
            }
        }
    }

    /// Has a worker open the device that is watched.
    pub(super) fn open_request(&self) -> Request {
        match self {
            Self::Oclgrind(_) => Request::Open { position: 0, id: oclgrind::ID.into() },
            Self::ComputeSanitizer(_, gpu) => Request::Open { position: crate::device::position(gpu), id: gpu.id() },
        }
    }
}

impl Tool<'_> {
    pub fn wrap(self, worker: &WorkerCommand, log: &Path) -> WorkerCommand {
        match self {
            Self::Oclgrind { program, is_quick } => oclgrind::wrap(program, worker, log, is_quick),
            Self::ComputeSanitizer { program, name } => compute_sanitizer::wrap(program, name, worker, log),
        }
    }

    /// The compiler's `options`, with what it takes to name source lines. Oclgrind always can.
    pub fn compiler_options(self, options: &str) -> String {
        match self {
            Self::Oclgrind { .. } => options.into(),
            Self::ComputeSanitizer { .. } => compute_sanitizer::with_lines(options),
        }
    }

    pub fn parse(self, log: &str) -> LogReport {
        match self {
            Self::Oclgrind { .. } => oclgrind::parse(log),
            Self::ComputeSanitizer { .. } => compute_sanitizer::parse(log),
        }
    }

    /// This run with no work-group left out.
    pub fn in_full(self) -> Self {
        match self {
            Self::Oclgrind { program, .. } => Self::Oclgrind { program, is_quick: false },
            other => other,
        }
    }
}
