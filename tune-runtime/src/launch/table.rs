//! What is embedded in a program for each launch function.
#![allow(missing_docs)]

use crate::identity::Identity;
use crate::{Backend, Device, DeviceKind};
use std::fmt;
use std::time::Duration;

/// The constants embedded for one launch function, as `<function>_tuning::TABLE`.
/// It displays as one line for each tuned type, device and workload.
pub struct Table {
    #[doc(hidden)]
    pub function: Function,
    #[doc(hidden)]
    pub targets: &'static [Target],
}

/// What the macro knows.
pub struct Function {
    pub name: &'static str,
    pub params: &'static [Param],
    pub defines: &'static [&'static str],
    /// Appends the values of the `define`s to those of the parameters.
    pub derive: fn(&mut Vec<i64>) -> Option<()>,
    /// The text of each requirement, and a bit for each parameter that it depends on.
    pub requires: &'static [(&'static str, u64)],
    /// A bit for each parameter that the body depends on.
    pub body_params: u64,
    pub buffers: &'static [BufferArg],
    pub kernels: &'static [&'static str],
    pub keys: usize,
    pub is_unsafe: bool,
}

pub struct Param {
    pub name: &'static str,
    pub values: &'static [i64],
    pub kind: ParamKind,
}

pub enum ParamKind {
    Int,
    Bool,
    /// A value is a position in this list.
    Text(&'static [&'static str]),
}

pub struct BufferArg {
    pub name: &'static str,
    /// Its `#[len]`.
    pub len: &'static str,
    pub writable: bool,
}

/// What the build script writes.
pub struct Tuning {
    pub targets: &'static [Target],
}

/// `==` for constants.
pub const fn same(a: &str, b: &str) -> bool {
    let (a, b, mut at) = (a.as_bytes(), b.as_bytes(), 0);
    while at < a.len() && at < b.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len() && at == b.len()
}

/// One instance of a function on one back end.
pub struct Target {
    /// The type parameters.
    pub types: &'static [&'static str],
    pub backend: Backend,
    /// The whole program but for its [`header`](super::run::header).
    pub source: &'static str,
    pub options: &'static str,
    /// The parameters' values in each configuration that is named below. The first is the default.
    pub configs: &'static [&'static [i64]],
    /// In the order they are tried.
    pub groups: &'static [Group],
    /// Best first.
    pub binaries: &'static [super::embedded::Binary],
}

/// The results that apply to some devices.
pub struct Group {
    pub scope: Scope,
    /// The devices on which they were measured.
    pub tuned_on: &'static str,
    pub cases: &'static [Case],
    /// Configurations that gave wrong results or crashed there.
    pub faulty: &'static [usize],
}

pub enum Scope {
    Device(Identity<'static>),
    Architecture { kind: DeviceKind, vendor: &'static str, architecture: &'static str },
    Kind(DeviceKind),
}

impl Scope {
    pub(crate) fn covers(&self, device: &Device) -> bool {
        let own = device.identity();
        match *self {
            Self::Device(identity) => identity == own,
            Self::Architecture { kind, vendor, architecture } => {
                (kind, vendor, architecture) == (device.kind(), own.vendor, own.architecture)
            }
            Self::Kind(kind) => kind == device.kind(),
        }
    }
}

/// One workload's results.
pub struct Case {
    pub workload: &'static str,
    pub key: &'static [i64],
    /// Configurations, best first, each with its time in nanoseconds, or 0 if the group is not one device.
    pub rows: &'static [(usize, u64)],
}

impl Param {
    /// A value as the kernel's macro has it.
    pub(crate) fn text(&self, value: i64) -> String {
        match self.kind {
            ParamKind::Text(choices) => choices[value as usize].to_owned(),
            _ => value.to_string(),
        }
    }

    /// The value of a string; one that is not in the list gets one that is not either.
    pub fn position(&self, text: &str) -> i64 {
        let ParamKind::Text(choices) = self.kind else { return -1 };
        choices.iter().position(|choice| *choice == text).map_or(-1, |at| at as i64)
    }
}

impl Function {
    /// A configuration as the attribute would write it: `TILE = 16, FAST = true`.
    pub(crate) fn show(&self, values: &[i64]) -> String {
        let pair = |(param, &value): (&Param, &i64)| match param.kind {
            ParamKind::Int => format!("{} = {value}", param.name),
            ParamKind::Bool => format!("{} = {}", param.name, value != 0),
            ParamKind::Text(_) => format!("{} = {:?}", param.name, param.text(value)),
        };
        let pairs: Vec<String> = self.params.iter().zip(values).map(pair).collect();
        if pairs.is_empty() { "no parameters".into() } else { pairs.join(", ") }
    }

    /// The function's name with its type parameters.
    pub(crate) fn label(&self, types: &[&str]) -> String {
        if types.is_empty() { self.name.into() } else { format!("{}<{}>", self.name, types.join(", ")) }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for target in self.targets {
            let name = self.function.label(target.types);
            for group in target.groups.iter().filter(|group| matches!(group.scope, Scope::Device(_))) {
                for (case, (config, time)) in group.cases.iter().filter_map(|case| Some((case, case.rows.first()?))) {
                    let (params, time) = (self.function.show(target.configs[*config]), Duration::from_nanos(*time));
                    writeln!(
                        f,
                        "{name} on {}:{}, {}: {params} ({time:.1?})",
                        target.backend, group.tuned_on, case.workload
                    )?;
                }
            }
            if let Some(default) = target.configs.first() {
                writeln!(f, "{name} on {}, default: {}", target.backend, self.function.show(default))?;
            }
        }
        Ok(())
    }
}
