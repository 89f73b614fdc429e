//! What is embedded in a program for each launch function.
#![allow(missing_docs)]

use crate::{Error, ErrorKind, Result};
use std::fmt;
use std::ptr::from_ref;
use std::time::Duration;
use tune_core::table::Choices;
use tune_core::tuning::Access;
use tune_core::{Backend, Scope, define_header, float_literal};

/// The constants embedded for one launch function, as `<function>_tuning::TABLE`.
/// It displays as one line for each tuned type, device and workload, or region of a range.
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
    pub defines: &'static [Define],
    /// Appends the values of the `define`s to those of the parameters, for the types with these names.
    pub derive: fn(&[&str], &mut Vec<i64>) -> Option<()>,
    /// The positions of the constants that the compiler is not given.
    pub not_compiled_in: &'static [usize],
    /// The positions of the `define`s that name an argument. `derive` gives them 0, and a call's values are its variant.
    pub per_call: &'static [usize],
    pub requires: &'static [Requirement],
    /// A bit for each parameter that the body depends on.
    pub body_params: u64,
    pub buffers: &'static [BufferArg],
    pub kernels: &'static [&'static str],
    /// How many expressions its key has.
    pub keys: usize,
    /// The position and the name of each integer argument that a `#[len]` or a `define` uses.
    pub sizes: &'static [(usize, &'static str)],
    /// Whether the body has a `scratch!`.
    pub has_scratch: bool,
    pub is_unsafe: bool,
}

pub struct Requirement {
    pub text: &'static str,
    /// A bit for each parameter that it depends on.
    pub params: u64,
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

pub struct Define {
    pub name: &'static str,
    pub kind: DefineKind,
}

/// The value of a float is the bits of an `f64`.
pub enum DefineKind {
    Int,
    Single,
    Double,
    /// A float as precise as the type parameter at this position.
    OfType(usize),
    /// A value is a position in this list.
    Text(&'static [&'static str]),
}

pub struct BufferArg {
    pub name: &'static str,
    /// Its `#[len]`.
    pub len: &'static str,
    pub access: Access,
    /// Whether it is `#[packed]`.
    pub is_packed: bool,
}

impl BufferArg {
    #[inline]
    pub(crate) fn is_written(&self) -> bool {
        self.access != Access::In
    }
}

/// What the build script writes.
pub struct Tuning {
    /// The folder of the package in a build for `cargo tune record`, and otherwise empty.
    pub root_if_recorded: &'static str,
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
    /// The whole program but for its [header](tune_core::define_header), in pieces. One that other functions may share
    /// ends with a zero, which is not part of it.
    pub source: &'static [&'static str],
    pub options: &'static str,
    pub choices: Choices,
    /// Best first.
    pub binaries: &'static [super::embedded::Binary],
}

/// Tells a function's target from every other. The target's address alone does not: it is a constant, and the compiler
/// may merge equal ones of two functions. A function is part of a `static`, which has an address of its own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TargetId {
    function: usize,
    target: usize,
}

impl TargetId {
    #[inline]
    pub fn new(function: &'static Function, target: &'static Target) -> Self {
        Self { function: from_ref(function).addr(), target: from_ref(target).addr() }
    }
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

impl Define {
    /// A value as the kernel's macro has it.
    fn text(&self, value: i64, types: &[&str]) -> String {
        let float = |is_single| float_literal(f64::from_bits(value as u64), is_single);
        match self.kind {
            DefineKind::Int => value.to_string(),
            DefineKind::Single => float(true),
            DefineKind::Double => float(false),
            DefineKind::OfType(generic) => float(types[generic] != "f64"),
            DefineKind::Text(choices) => choices[value as usize].to_owned(),
        }
    }
}

impl Function {
    /// The lines that give a program the values of these `constants` and of a `variant`.
    pub(crate) fn header(&self, constants: &[i64], variant: &[i64], types: &[&str]) -> String {
        let mut constants = constants.to_vec();
        self.per_call.iter().zip(variant).for_each(|(&constant, &value)| constants[constant] = value);
        let (tuned, derived) = constants.split_at(self.params.len());
        let tuned = self.params.iter().zip(tuned).map(|(param, value)| (param.name, param.text(*value)));
        let derived = self.defines.iter().zip(derived).map(|(define, value)| (define.name, define.text(*value, types)));
        let given = tuned.chain(derived).enumerate().filter(|(constant, _)| !self.not_compiled_in.contains(constant));
        define_header(given.map(|(_, name_and_text)| name_and_text))
    }

    /// The parameters' `values` and then those of the `define`s; `None` if one of these has no value.
    pub(crate) fn constants(&self, values: &[i64], types: &[&str]) -> Option<Vec<i64>> {
        let mut constants = values.to_vec();
        (self.derive)(types, &mut constants).map(|()| constants)
    }

    /// Checks that each of the `values` that a caller gave is in its parameter's list.
    pub(crate) fn check_listed(&self, values: &[i64]) -> Result<()> {
        let Some((param, _)) = self.params.iter().zip(values).find(|(param, value)| !param.values.contains(value))
        else {
            return Ok(());
        };
        let message = format_args!("in `{}`, the value given for `{}` is not in its list", self.name, param.name);
        Err(Error::new(ErrorKind::Argument, message))
    }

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

    /// A variant in the same way: `RADIUS = 3`.
    pub(crate) fn show_variant(&self, variant: &[i64], types: &[&str]) -> String {
        let defines = self.per_call.iter().map(|constant| &self.defines[constant - self.params.len()]);
        let pairs =
            defines.zip(variant).map(|(define, &value)| format!("{} = {}", define.name, define.text(value, types)));
        pairs.collect::<Vec<_>>().join(", ")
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
            let Choices { configs, groups, .. } = target.choices;
            for group in groups.iter().filter(|group| matches!(group.scope, Scope::Device(_))) {
                let on = format!("{name} on {}:{}", target.backend, group.tuned_on);
                for workload in group.workloads {
                    for region in workload.regions {
                        let Some(&(config, time)) = region.rows.first() else { continue };
                        let (text, params) = (workload.text, self.function.show(configs[config]));
                        match region.sizes {
                            Some(sizes) => writeln!(f, "{on}, {text} at {sizes}: {params}")?,
                            None => writeln!(f, "{on}, {text}: {params} ({:.1?})", Duration::from_nanos(time))?,
                        }
                    }
                }
            }
            if let Some(default) = configs.first() {
                writeln!(f, "{name} on {}, default: {}", target.backend, self.function.show(default))?;
            }
        }
        Ok(())
    }
}
