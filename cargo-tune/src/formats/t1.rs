//! The `ConfigurationSpace` of a T1 file, in Kernel Tuner's dialect or KTT's.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tune_engine::space::{Dimension, Space};

use super::json;
use super::python::{Expression, Fault, MAX_STEPS, Scope, Value};
use super::t1_kernel::Whole;

/// Combinations tried, and expression steps taken, before counting is given up: a few seconds each.
const EFFORT: u64 = 30_000_000;
const TOTAL_STEPS: u64 = 500_000_000;
const MAX_PARAMETERS: usize = 256;
const MAX_CONDITIONS: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `ConfigurationSpace`")]
struct File {
    configuration_space: Section,
    /// Only its `ProblemSize` bears on the space, and a fault in the rest must not stop a count.
    #[serde(default)]
    kernel_specification: serde_json::Value,
}

impl File {
    fn problem_size(&self) -> Option<(&'static str, Value)> {
        let sizes = self.kernel_specification.get("ProblemSize")?.as_array()?;
        let sizes =
            sizes.iter().map(|size| Some(Value::Int(Whole::deserialize(size).ok()?.0))).collect::<Option<_>>()?;
        Some(("ProblemSize", Value::List(sizes)))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `TuningParameters`")]
struct Section {
    tuning_parameters: Vec<Declaration>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Name`, `Type` and `Values`")]
struct Declaration {
    name: String,
    r#type: Type,
    values: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    Int,
    Uint,
    Float,
    Bool,
    String,
}

/// Its `Parameters` list is often incomplete, so the names are taken from the expression.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an object with `Expression`")]
struct Condition {
    expression: String,
}

pub(crate) struct Parameter {
    pub name: String,
    pub values: Arc<[Value]>,
}

/// The parameters at some indices. Expressions must have been parsed with the parameters' names, in order.
pub(crate) struct Configuration<'a> {
    pub parameters: &'a [Parameter],
    pub indices: &'a [u32],
}

impl Scope for Configuration<'_> {
    fn value(&self, name: usize) -> &Value {
        &self.parameters[name].values[self.indices[name] as usize]
    }

    fn values(&self, name: usize) -> Value {
        Value::List(self.parameters[name].values.clone())
    }
}

pub(crate) struct ConfigurationSpace {
    parameters: Arc<[Parameter]>,
    /// Each with its place and text.
    conditions: Vec<(String, Expression)>,
}

/// A constraint can only say yes or no, so what goes wrong inside one is kept here.
#[derive(Default)]
struct Watch {
    steps: AtomicU64,
    built: AtomicBool,
    error: OnceLock<String>,
}

impl ConfigurationSpace {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let file: File = json::read(path, "T1")?;
        let problem_size = file.problem_size();
        Self::new(file.configuration_space, problem_size.as_slice()).with_context(|| path.display().to_string())
    }

    fn new(section: Section, constants: &[(&str, Value)]) -> Result<Self> {
        let written = section.conditions.unwrap_or_default();
        ensure!(
            section.tuning_parameters.len() <= MAX_PARAMETERS,
            "TuningParameters has over {MAX_PARAMETERS} entries"
        );
        ensure!(written.len() <= MAX_CONDITIONS, "Conditions has over {MAX_CONDITIONS} entries");
        let mut parameters: Vec<Parameter> = Vec::new();
        for (n, declared) in section.tuning_parameters.iter().enumerate() {
            let name = declared.name.trim().to_owned();
            ensure!(
                parameters.iter().all(|other| other.name != name),
                "TuningParameters[{n}] repeats the name `{name}`"
            );
            let values =
                declared.list(constants).with_context(|| format!("TuningParameters[{n}].Values of `{name}`"))?;
            parameters.push(Parameter { name, values });
        }
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let mut conditions = Vec::new();
        for (n, Condition { expression }) in written.iter().enumerate() {
            let parsed = Expression::parse(expression, &names, constants)
                .with_context(|| format!("Conditions[{n}].Expression"))?;
            conditions
                .extend(parsed.conjuncts().into_iter().map(|part| (format!("Conditions[{n}]: {expression}"), part)));
        }
        Ok(Self { parameters: parameters.into(), conditions })
    }

    pub(crate) fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// One dimension per parameter, in order. A combination on which a condition divides by zero is invalid:
    /// conditions have no order, so the one that guards against it may not have been checked yet.
    pub(crate) fn build(&self) -> Result<Space> {
        let mut builder = Space::builder().effort(EFFORT);
        for Parameter { name, values } in self.parameters() {
            builder = builder.dimension(match values.iter().map(Value::number).collect() {
                Some(numbers) => Dimension::numbers(name, numbers),
                None => Dimension::choices(name, values.len()),
            });
        }
        let watch = Arc::new(Watch::default());
        for (label, expression) in self.conditions.clone() {
            let (parameters, watch, uses) = (self.parameters.clone(), watch.clone(), expression.uses());
            builder = builder.constraint(label.clone(), &uses, move |indices| {
                watch.test(&label, &expression, &Configuration { parameters: &parameters, indices })
            });
        }
        let space = builder.build();
        watch.built.store(true, Relaxed);
        match watch.error.get() {
            Some(error) => bail!("{error}"),
            None => Ok(space?),
        }
    }
}

impl Watch {
    fn test(&self, label: &str, expression: &Expression, configuration: &Configuration) -> bool {
        let building = !self.built.load(Relaxed);
        if building && self.error.get().is_some() {
            return false;
        }
        let mut left = MAX_STEPS;
        let result = expression.eval_within(configuration, &mut left);
        let steps = self.steps.load(Relaxed) + (MAX_STEPS - left);
        self.steps.store(steps, Relaxed);
        let fault = match result {
            _ if building && steps > TOTAL_STEPS => Fault::TooLong,
            Ok(value) => return value.is_true(),
            Err(Fault::DivisionByZero) => return false,
            Err(fault) => fault,
        };
        let shown =
            |&name: &usize| format!(", {} = {}", configuration.parameters[name].name, configuration.value(name));
        self.error
            .get_or_init(|| format!("{label}: {fault}{}", expression.uses().iter().map(shown).collect::<String>()));
        false
    }
}

impl Declaration {
    /// The values, without repeats.
    fn list(&self, constants: &[(&str, Value)]) -> Result<Arc<[Value]>> {
        let nothing = Configuration { parameters: &[], indices: &[] };
        let Value::List(values) = Expression::parse(&self.values, &[], constants)?.eval(&nothing)? else {
            bail!("expected a list, such as [1, 2, 4]");
        };
        ensure!(!values.is_empty(), "the list is empty");
        for value in values.iter() {
            let fits = match self.r#type {
                Type::Int => value.number().is_some_and(|number| number.fract() == 0.0),
                Type::Uint => value.number().is_some_and(|number| number.fract() == 0.0 && number >= 0.0),
                Type::Float => value.number().is_some_and(f64::is_finite),
                Type::Bool => value.number().is_some_and(|number| number == 0.0 || number == 1.0),
                Type::String => matches!(value, Value::Text(_)),
            };
            ensure!(fits, "{value} is not of the type `{}`", format!("{:?}", self.r#type).to_lowercase());
        }
        let mut seen = HashSet::new();
        let spelling = |value: &Value| match value {
            Value::Int(_) | Value::Text(_) => value.to_string(),
            _ => value.number().unwrap_or_default().to_string(),
        };
        Ok(values.iter().filter(|value| seen.insert(spelling(value))).cloned().collect())
    }
}
