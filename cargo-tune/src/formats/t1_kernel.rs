//! The parts of a T1 file that say how to run its kernel, in Kernel Tuner's dialect or KTT's.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::{Deserializer, Error};
use std::fmt;
use tune_core::Number;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Description {
    pub configuration_space: Declarations,
    pub kernel_specification: Specification,
    pub search: Option<Search>,
    pub budget: Option<Vec<Budget>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Declarations {
    pub tuning_parameters: Vec<Declaration>,
}

/// What the space does not keep of a parameter.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Declaration {
    pub r#type: String,
    #[serde(default)]
    pub default: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Name`")]
pub(crate) struct Search {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Type` and `BudgetValue`")]
pub(crate) struct Budget {
    pub r#type: BudgetType,
    pub budget_value: f64,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) enum BudgetType {
    TuningDuration,
    ConfigurationCount,
    ConfigurationFraction,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Language`, `KernelName` and `KernelFile`")]
pub(crate) struct Specification {
    pub language: Language,
    pub kernel_name: String,
    pub kernel_file: String,
    pub compiler_options: Option<Vec<String>>,
    pub global_size: Option<Sides>,
    /// Whose way of counting `global_size` has.
    pub global_size_type: Option<Language>,
    pub local_size: Sides,
    problem_size: Option<Vec<Whole>>,
    grid_div_x: Option<Vec<Term>>,
    grid_div_y: Option<Vec<Term>>,
    grid_div_z: Option<Vec<Term>>,
    pub shared_memory: Option<Term>,
    #[serde(default)]
    pub arguments: Vec<Argument>,
    #[serde(default)]
    pub reference_arguments: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) enum Language {
    #[serde(rename = "OpenCL")]
    OpenCl,
    #[serde(rename = "CUDA")]
    Cuda,
    Vulkan,
    Hypertuner,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `X`")]
pub(crate) struct Sides {
    x: Term,
    y: Option<Term>,
    z: Option<Term>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or an expression in a string")]
pub(crate) enum Term {
    Number(f64),
    Expression(String),
}

/// An integer, which JSON may also write as `64.0`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Number")]
pub(crate) struct Whole(pub i64);

impl TryFrom<serde_json::Number> for Whole {
    type Error = String;

    fn try_from(number: serde_json::Number) -> Result<Self, String> {
        let float = number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64);
        number.as_i64().or(float).map(Self).ok_or(format!("{number} is not a whole number"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Type` and `MemoryType`")]
pub(crate) struct Argument {
    pub name: Option<String>,
    pub r#type: String,
    pub memory_type: MemoryType,
    pub size: Option<Term>,
    access_type: Option<AccessType>,
    /// Kernel Tuner's mark of constant memory.
    mem_type: Option<String>,
    /// Kernel Tuner's mark of an output.
    #[serde(default)]
    output: serde_json::Value,
    #[serde(flatten)]
    pub fill: Fill,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(crate) enum MemoryType {
    Scalar,
    Vector,
    Local,
    Symbol,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum AccessType {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", remote = "Self")]
pub(crate) struct Fill {
    pub fill_type: Option<FillType>,
    pub fill_value: Option<serde_json::Number>,
    pub data_source: Option<String>,
    pub random_seed: Option<Whole>,
}

/// A constant that is left out is 0. One that is `null` is refused, since that is how some programs write a NaN.
impl<'de> Deserialize<'de> for Fill {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        let fill = Self::deserialize(&written).map_err(D::Error::custom)?;
        let is_constant = matches!(fill.fill_type, None | Some(FillType::Constant));
        if is_constant && written.get("FillValue").is_some_and(serde_json::Value::is_null) {
            return Err(D::Error::custom("its FillValue is null, where a number is needed"));
        }
        Ok(fill)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) enum FillType {
    Constant,
    Random,
    Generator,
    Script,
    BinaryRaw,
    #[serde(rename = "BinaryHDF")]
    BinaryHdf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `TargetName` and `FillType`")]
pub(crate) struct Reference {
    pub target_name: String,
    pub validation_method: Option<Validation>,
    pub validation_threshold: Option<f64>,
    #[serde(flatten)]
    pub fill: Fill,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(crate) enum Validation {
    AbsoluteDifference,
    SideBySideComparison,
    SideBySideRelativeComparison,
}

impl Specification {
    pub(crate) fn problem_size(&self) -> impl Iterator<Item = i64> {
        self.problem_size.iter().flatten().map(|size| size.0)
    }

    pub(crate) fn grid_divisors(&self) -> [&[Term]; 3] {
        [&self.grid_div_x, &self.grid_div_y, &self.grid_div_z].map(|terms| terms.as_deref().unwrap_or_default())
    }

    /// Whether the grid comes from `ProblemSize`. It does unless `GlobalSize` is itself worked out from that.
    pub(crate) fn is_kernel_tuners(&self) -> bool {
        let mut global = self.global_size.iter().flat_map(Sides::terms).flatten();
        self.problem_size().next().is_some()
            && (self.grid_divisors().iter().any(|terms| !terms.is_empty())
                || !global.any(|term| term.to_string().contains("ProblemSize")))
    }
}

impl Sides {
    pub(crate) fn terms(&self) -> [Option<&Term>; 3] {
        [Some(&self.x), self.y.as_ref(), self.z.as_ref()]
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Expression(text) => text.fmt(f),
        }
    }
}

impl Argument {
    /// The type of its numbers, and how many make an element.
    pub(crate) fn element(&self) -> Result<(Number, usize)> {
        let name = self.r#type.as_str();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let found = match (stem, &name[stem.len()..]) {
            ("bool", "") => Some((Number::U8, 1)),
            ("int" | "uint", bits) => Number::from_name(&format!("{}{bits}", &stem[..1])).map(|number| (number, 1)),
            ("half", lanes @ ("" | "2" | "4" | "8" | "16")) => Some((Number::F16, lanes.parse().unwrap_or(1))),
            ("float" | "double", lanes @ ("" | "2" | "4" | "8" | "16")) => {
                Some((if stem == "float" { Number::F32 } else { Number::F64 }, lanes.parse().unwrap_or(1)))
            }
            _ => None,
        };
        let Some(found) = found else {
            bail!(
                "the Type `{name}` is not supported; bool, int8 to uint64, half, float and double and their vectors are"
            );
        };
        Ok(found)
    }

    pub(crate) fn is_symbol(&self) -> bool {
        self.memory_type == MemoryType::Symbol || self.mem_type.as_deref() == Some("Constant")
    }

    pub(crate) fn is_written(&self) -> bool {
        let is_read_only = self.access_type == Some(AccessType::ReadOnly) && self.output != 1.0 && self.output != true;
        self.memory_type == MemoryType::Vector && !self.is_symbol() && !is_read_only
    }
}
