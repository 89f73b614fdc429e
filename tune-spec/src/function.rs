//! The parsed form of a `#[tunable]` function, from which the macro and the tuner both work.

use crate::eval::{Env, cast};
use crate::expr::{Expr, Value};
use crate::plan::Plan;
use crate::types::{Backend, Element, Number, Type};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A launch function, checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// The name in the cache and on the command line.
    pub name: String,
    /// The name in Rust.
    pub ident: String,
    /// Whether it is an `unsafe fn`.
    pub is_unsafe: bool,
    /// Its type parameters.
    pub generics: Vec<Generic>,
    /// Its arguments after the queue.
    pub args: Vec<Arg>,
    /// Its kernels, for each back end it supports.
    pub kernels: Vec<Kernels>,
    /// Folders to look for includes in.
    pub include: Vec<String>,
    /// What is tuned.
    pub params: Vec<Param>,
    /// Constants derived from the parameters.
    pub defines: Vec<Define>,
    /// Conditions that every launch must meet.
    pub requires: Vec<Expr>,
    /// The cases to tune for.
    pub workloads: Vec<Workload>,
    /// What makes two calls alike.
    pub key: Vec<Expr>,
    /// The Rust name of the function whose output is right.
    pub reference: Option<String>,
    /// How far from right a float may be.
    pub tolerance: Tolerance,
    /// How to search.
    pub search: SearchOptions,
    /// Its body.
    pub plan: Plan,
}

/// A type parameter and the types it is tuned for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Generic {
    pub name: String,
    pub types: Vec<Number>,
}

/// An argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Arg {
    pub name: String,
    pub kind: ArgKind,
}

/// What an argument is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ArgKind {
    Number(Type),
    Bool,
    Buffer(BufferArg),
}

/// A buffer argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BufferArg {
    /// What it holds.
    pub element: Element,
    /// What the kernels may do with it.
    pub access: Access,
    /// The fewest elements it may have.
    pub len: Expr,
    /// Its contents while tuning.
    pub fill: Option<Fill>,
}

/// What the kernels may do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// `&Buffer<T>`.
    In,
    /// `&mut Buffer<T>`.
    InOut,
    /// `#[out] &mut Buffer<T>`.
    Out,
}

/// A `#[fill(..)]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fill {
    /// One value throughout.
    Constant(Expr),
    /// Seeded draws between two values, and whether the second can be drawn.
    Range(Expr, Expr, bool),
    /// An expression in which local 0 is the element's index.
    Indexed(Expr),
}

/// The kernels for one back end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernels {
    /// The back end.
    pub backend: Backend,
    /// Paths from the package's root, joined in order.
    pub files: Vec<String>,
    /// Whether the files are OpenCL C meant for both back ends.
    pub portable: bool,
    /// Compiler flags.
    pub options: Vec<String>,
}

impl Kernels {
    /// Whether the files are OpenCL C that is compiled as CUDA.
    pub fn is_translated(&self) -> bool {
        self.portable && self.backend == Backend::Cuda
    }
}

/// A tuned parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// The name as written.
    pub name: String,
    /// Its values: integers as they are, `bool`s as 0 and 1, strings as positions in their list.
    pub values: Vec<i64>,
    /// How to read the values.
    pub kind: ParamKind,
    /// When it matters. Otherwise it has its first value.
    pub condition: Option<Expr>,
    /// The position in `values` that `default(..)` names.
    pub default: Option<usize>,
}

/// The type of a parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ParamKind {
    Int,
    Bool,
    Text(Vec<String>),
}

/// A `define(..)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Define {
    /// The name as written.
    pub name: String,
    /// An integer or `bool` expression over earlier constants.
    pub value: Expr,
}

/// One case to tune for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// One value per argument; those of buffers are not read.
    pub values: Vec<Value>,
    /// `.npy` files that hold buffers' contents, by argument.
    pub files: Vec<(usize, String)>,
    /// `.npy` files that hold the right results, by argument.
    pub expected: Vec<(usize, String)>,
}

/// A `tolerance(..)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tolerance {
    pub rel: Option<f64>,
    pub abs: Option<f64>,
}

/// A `search(..)`, or the flags that override one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchOptions {
    /// Text that parses as a [`StrategySpec`](crate::strategy::StrategySpec).
    pub strategy: Option<String>,
    /// The most configurations to measure per workload.
    pub evals: Option<u64>,
    /// The same, as a share of the space.
    pub fraction: Option<f64>,
    /// The most time to take.
    pub seconds: Option<f64>,
    /// The seed of the search.
    pub seed: Option<u64>,
}

impl Function {
    /// The buffer arguments with their positions among all arguments, in slot order.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &BufferArg)> {
        self.args.iter().enumerate().filter_map(|(index, arg)| match &arg.kind {
            ArgKind::Buffer(buffer) => Some((index, buffer)),
            _ => None,
        })
    }

    /// The kernels for `backend`.
    pub fn kernels_for(&self, backend: Backend) -> Option<&Kernels> {
        self.kernels.iter().find(|kernels| kernels.backend == backend)
    }

    /// Every combination of the type parameters; one empty combination for a plain function.
    pub fn instances(&self) -> Vec<Vec<Number>> {
        self.generics.iter().fold(vec![Vec::new()], |heads, generic| {
            heads.iter().flat_map(|head| generic.types.iter().map(move |ty| [head, &[*ty][..]].concat())).collect()
        })
    }

    /// The positions of the integer arguments that some `#[len]` uses.
    pub fn size_args(&self) -> Vec<usize> {
        let used = |index| self.buffers().any(|(_, buffer)| buffer.len.any(|expr| *expr == Expr::Arg(index)));
        let is_integer = |arg: &Arg| matches!(arg.kind, ArgKind::Number(Type::Number(number)) if !number.is_float());
        (0..self.args.len()).filter(|&index| is_integer(&self.args[index]) && used(index)).collect()
    }

    /// A workload's values as the arguments of one instance would hold them.
    pub fn arguments(&self, workload: &Workload, instance: &[Number]) -> Vec<Value> {
        let convert = |(arg, value): (&Arg, &Value)| match arg.kind {
            ArgKind::Number(ty) => cast(*value, ty.resolve(instance)).unwrap_or(*value),
            _ => *value,
        };
        self.args.iter().zip(&workload.values).map(convert).collect()
    }

    /// The number of elements in each buffer, or the name of one whose `#[len]` has no value or a negative one.
    pub fn lengths(&self, args: &[Value], instance: &[Number]) -> Result<Vec<u64>, &str> {
        let env = Env { args, instance, ..Env::default() };
        let length = |(index, buffer): (usize, &BufferArg)| {
            env.int(&buffer.len).ok().and_then(|len| u64::try_from(len).ok()).ok_or(self.args[index].name.as_str())
        };
        self.buffers().map(length).collect()
    }

    /// The name of the parameter or `define` at this position among the constants.
    pub fn constant_name(&self, index: usize) -> &str {
        self.params.get(index).map_or_else(|| &self.defines[index - self.params.len()].name, |param| &param.name)
    }

    /// The names that are macros in the kernel: constants, then type parameters.
    pub fn macro_names(&self) -> Vec<&str> {
        let constants = (0..self.params.len() + self.defines.len()).map(|index| self.constant_name(index));
        constants.chain(self.generics.iter().map(|generic| generic.name.as_str())).collect()
    }

    /// The environment variable through which the build script hands the macro this function's table.
    ///
    /// Token text differs between the macro and the scan, and spans are absent in rust-analyzer, so the name comes
    /// from the parsed form. Both sides are built together, so the hash need not be stable across releases.
    pub fn table_variable(&self) -> String {
        let mut hasher = DefaultHasher::new();
        format!("{self:?}").hash(&mut hasher);
        format!("TUNE_TABLE_{:016X}", hasher.finish())
    }
}

/// The place in an attribute at which the compiler shows an error that only the build script can find.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Site {
    /// The function's name.
    Function,
    /// The value of `reference`.
    Reference,
    /// The string that holds this path.
    Path(String),
}

impl Site {
    /// The value of `cfg(tune_error)` that raises an error here, in the function whose table has this `variable`.
    pub fn cfg_value(&self, variable: &str) -> String {
        match self {
            Self::Function => variable.into(),
            Self::Reference => format!("{variable} reference"),
            Self::Path(path) => format!("{variable} {}", crate::fingerprint::digest(path.as_bytes())),
        }
    }
}
