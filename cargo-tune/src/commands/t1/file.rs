//! A T1 file, and what its paths and expressions mean.

use crate::formats::t1::ConfigurationSpace;
use crate::formats::t1_kernel::{Description, Language};
use crate::formats::{json, python};
use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use tune_core::Backend;
use tune_core::tuning::Config;

pub(super) struct T1File {
    pub description: Description,
    pub space: ConfigurationSpace,
    pub backend: Backend,
    /// The file's folder, from which its paths lead.
    folder: PathBuf,
}

impl T1File {
    pub fn read(path: &Path) -> Result<Self> {
        let (space, description) = (ConfigurationSpace::read(path)?, json::read::<Description>(path, "T1")?);
        let backend = match description.kernel_specification.language {
            Language::OpenCl => Backend::OpenCl,
            Language::Cuda => Backend::Cuda,
            other => {
                bail!("cannot run {}: its Language is {other:?}, and only OpenCL and CUDA are known", path.display())
            }
        };
        Ok(Self { description, space, backend, folder: path.with_file_name("") })
    }

    /// Whether `GlobalSize` counts work-groups, and not work-items.
    pub fn counts_groups(&self) -> bool {
        let specification = &self.description.kernel_specification;
        specification.global_size_type.unwrap_or(specification.language) != Language::OpenCl
    }

    /// KTT looks for a file beside the description. Kernel Tuner also looks one folder up, and in the current one.
    pub fn locate(&self, field: &str, name: &str) -> Result<PathBuf> {
        let name = name.replace('\\', "/");
        let places = [self.folder.join(&name), self.folder.join("..").join(&name), PathBuf::from(&name)];
        let found = places.into_iter().find(|path| path.exists());
        found.with_context(|| format!("its {field} `{name}` is not beside it, one folder up or in the current folder"))
    }

    /// Parses an expression over the parameters and `ProblemSize`.
    pub fn expression(&self, text: &str) -> Result<python::Expression> {
        let names: Vec<&str> = self.space.parameters().iter().map(|parameter| &*parameter.name).collect();
        let sizes = self.description.kernel_specification.problem_size();
        let sizes = python::Value::List(sizes.map(python::Value::Int).collect());
        python::Expression::parse(text, &names, &[("ProblemSize", sizes)])
    }

    /// A configuration with the values that the file gives, floats among them.
    pub fn configuration(&self, config: &Config) -> Map<String, Value> {
        let pair = |(parameter, at): (&crate::formats::t1::Parameter, u32)| {
            (parameter.name.clone(), to_json(&parameter.values[at as usize]))
        };
        self.space.parameters().iter().zip(config.0.iter().copied()).map(pair).collect()
    }
}

pub(super) fn to_json(value: &python::Value) -> Value {
    match value {
        python::Value::Int(int) => json!(int),
        python::Value::Float(float) => json!(float),
        python::Value::Bool(flag) => json!(flag),
        python::Value::Text(text) => json!(text),
        python::Value::List(items) => items.iter().map(to_json).collect(),
    }
}

/// The integer that a value is, even if `/` made it a float.
pub(super) fn whole(value: &python::Value) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(63);
    value.integer().or_else(|| value.number().filter(is_whole).map(|number| number as i64))
}
