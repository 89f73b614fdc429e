//! A T1 file's arguments and their right values.

use super::{Problem, whole};
use crate::formats::python::{Expression, Scope, Value};
use crate::formats::t1::Configuration;
use crate::formats::t1_kernel::{Argument, Fill, FillType, MemoryType, Reference, Term, Validation};
use anyhow::{Context, Result, anyhow, bail, ensure};
use tune_engine::{Device, Experiment, Scalar};
use tune_spec::limits::BUFFER_BYTES;
use tune_spec::types::{Backend, Number};

/// `chosen` is a tolerance that takes the place of the file's.
pub(super) fn experiment(problem: &Problem, device: &Device, chosen: Option<(f64, f64)>) -> Result<Experiment> {
    let specification = &problem.description.kernel_specification;
    for (index, Reference { target_name, .. }) in specification.reference_arguments.iter().enumerate() {
        let is_target = |argument: &Argument| argument.name.as_ref() == Some(target_name) && argument.is_written();
        ensure!(
            specification.arguments.iter().any(is_target),
            "ReferenceArguments[{index}]: no Vector that the kernel writes is called `{target_name}`"
        );
    }
    let (mut experiment, mut bytes) = (Experiment::new(device), 0);
    for (index, argument) in specification.arguments.iter().enumerate() {
        let name = argument.name.clone().filter(|name| !name.is_empty()).unwrap_or(format!("Arguments[{index}]"));
        let added = Adder { problem, argument, name: &name, seed: index as u64, bytes: &mut bytes }.add(experiment);
        experiment = added.with_context(|| format!("Arguments[{index}]"))?;
    }
    Ok(match chosen.map_or_else(|| tolerance(&specification.reference_arguments), |chosen| Ok(Some(chosen)))? {
        Some((rel, abs)) => experiment.tolerance(rel, abs),
        None => experiment,
    })
}

/// The strictest of the references' thresholds, as `rel` and `abs`.
fn tolerance(references: &[Reference]) -> Result<Option<(f64, f64)>> {
    let is_relative = |one: &Reference| one.validation_method == Some(Validation::SideBySideRelativeComparison);
    let given: Vec<_> =
        references.iter().filter_map(|one| Some((is_relative(one), one.validation_threshold?))).collect();
    let Some(&(is_relative, _)) = given.first() else { return Ok(None) };
    ensure!(given.iter().all(|one| one.0 == is_relative), "ReferenceArguments mixes relative and absolute thresholds");
    let least = given.iter().map(|one| one.1).fold(f64::INFINITY, f64::min);
    Ok(Some(if is_relative { (least, 0.0) } else { (0.0, least) }))
}

struct Adder<'a> {
    problem: &'a Problem,
    argument: &'a Argument,
    name: &'a str,
    seed: u64,
    /// In all the buffers so far.
    bytes: &'a mut u64,
}

/// The `i` of a `Generator`.
struct Index(Value);

impl Scope for Index {
    fn value(&self, _: usize) -> &Value {
        &self.0
    }

    fn values(&self, _: usize) -> Value {
        self.0.clone()
    }
}

impl Adder<'_> {
    fn add(self, experiment: Experiment) -> Result<Experiment> {
        let (number, lanes) = self.argument.element()?;
        let add = match number {
            Number::I8 => Self::add_as::<i8>,
            Number::I16 => Self::add_as::<i16>,
            Number::I32 => Self::add_as::<i32>,
            Number::I64 | Number::Isize => Self::add_as::<i64>,
            Number::U8 => Self::add_as::<u8>,
            Number::U16 => Self::add_as::<u16>,
            Number::U32 => Self::add_as::<u32>,
            Number::U64 | Number::Usize => Self::add_as::<u64>,
            Number::F32 => Self::add_as::<f32>,
            Number::F64 => Self::add_as::<f64>,
        };
        add(self, experiment, lanes)
    }

    fn add_as<T: Scalar + bytemuck::Pod>(self, experiment: Experiment, lanes: usize) -> Result<Experiment> {
        let (argument, name, is_cuda) = (self.argument, self.name, self.problem.backend == Backend::Cuda);
        let is_single = argument.size.is_none() && argument.fill.data_source.is_none();
        match argument.memory_type {
            MemoryType::Local => return Ok(experiment),
            MemoryType::Vector => {}
            MemoryType::Symbol if is_cuda && is_single => {
                return Ok(experiment.symbol(name, &vec![constant::<T>(&argument.fill)?; lanes]));
            }
            MemoryType::Symbol if !is_single => {}
            MemoryType::Scalar | MemoryType::Symbol => {
                ensure!(lanes == 1, "a Scalar cannot have the type `{}` here", argument.r#type);
                return Ok(experiment.scalar(name, constant::<T>(&argument.fill)?));
            }
        }
        let len = self.len::<T>(lanes)?;
        *self.bytes = self.bytes.saturating_add(len.saturating_mul(size_of::<T>() as u64));
        ensure!(*self.bytes <= BUFFER_BYTES, "the buffers pass the limit of {} GiB", BUFFER_BYTES >> 30);
        let values = self.values::<T>(&argument.fill, len as usize)?;
        if !argument.is_written() {
            let (is_vector, experiment) = (argument.memory_type == MemoryType::Vector, experiment.input(name, &values));
            return Ok(if is_cuda && argument.is_symbol() { experiment.as_symbol(is_vector) } else { experiment });
        }
        let mut references = self.problem.description.kernel_specification.reference_arguments.iter();
        let Some(reference) = references.find(|reference| reference.target_name == name) else {
            return Ok(experiment.in_out(name, &values));
        };
        let right = self.values::<T>(&reference.fill, values.len()).context("in its reference")?;
        Ok(experiment.in_out(name, &values).expect(name, |values: &mut [T]| values.copy_from_slice(&right)))
    }

    /// How many numbers the buffer holds.
    fn len<T>(&self, lanes: usize) -> Result<u64> {
        match (&self.argument.size, self.argument.fill.fill_type) {
            (Some(size), _) => Ok(self.size(size).context("Size")?.saturating_mul(lanes as u64)),
            (None, Some(FillType::BinaryRaw)) => Ok(self.file(&self.argument.fill)?.1 / size_of::<T>() as u64),
            (None, _) => bail!("it has no Size"),
        }
    }

    fn size(&self, term: &Term) -> Result<u64> {
        let (expression, parameters) = (self.problem.expression(&term.to_string())?, self.problem.space.parameters());
        if let Some(varies) = expression.uses().iter().map(|at| &parameters[*at]).find(|one| one.values.len() > 1) {
            bail!("every configuration must get the same data\nhelp: write `max({0})` for `{0}`", varies.name);
        }
        let value = expression.eval(&Configuration { parameters, indices: &vec![0; parameters.len()] })?;
        let size = whole(&value).and_then(|size| u64::try_from(size).ok()).filter(|size| *size > 0);
        size.with_context(|| format!("{value} is not a whole number above 0"))
    }

    /// The `DataSource` and its size.
    fn file(&self, fill: &Fill) -> Result<(std::path::PathBuf, u64)> {
        let path = self.problem.locate("DataSource", fill.data_source.as_deref().context("it has no DataSource")?)?;
        let bytes = path.metadata()?.len();
        Ok((path, bytes))
    }

    fn values<T: Scalar + bytemuck::Pod>(&self, fill: &Fill, len: usize) -> Result<Vec<T>> {
        ensure!(fill.fill_type.is_some() || fill.data_source.is_none(), "it has a DataSource and no FillType");
        match fill.fill_type.unwrap_or(FillType::Constant) {
            FillType::Constant if fill.fill_value.is_none() => Ok(vec![T::zeroed(); len]),
            FillType::Constant => Ok(vec![constant(fill)?; len]),
            FillType::Random => {
                let mut rng =
                    fastrand::Rng::with_seed(fill.random_seed.map_or(self.seed, |seed| seed.0.cast_unsigned()));
                let is_normal = self.problem.description.kernel_specification.is_kernel_tuners() && is_float::<T>();
                let most = fill.fill_value.as_ref().and_then(serde_json::Number::as_f64).unwrap_or(1.0);
                let mut draw = || match is_normal {
                    true => (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos(),
                    false => rng.f64() * most,
                };
                (0..len).map(|_| convert(&Value::Float(draw()))).collect()
            }
            FillType::Generator => {
                let text = fill.data_source.as_deref().context("it has no DataSource")?;
                let generator = Expression::parse(text, &["i"], &[]).context("DataSource")?;
                let at = |i| convert(&generator.eval(&Index(Value::Int(i)))?);
                (0..len as i64).map(|i| at(i).with_context(|| format!("DataSource at i = {i}"))).collect()
            }
            FillType::BinaryRaw => {
                let ((path, bytes), mut values) = (self.file(fill)?, vec![T::zeroed(); len]);
                let needed = size_of_val(&values[..]) as u64;
                ensure!(bytes == needed, "{} has {bytes} bytes, and {len} numbers take {needed}", path.display());
                let read = |mut file: std::fs::File| {
                    std::io::Read::read_exact(&mut file, bytemuck::cast_slice_mut(&mut values))
                };
                std::fs::File::open(&path).and_then(read).with_context(|| format!("cannot read {}", path.display()))?;
                Ok(values)
            }
            other => bail!(
                "the FillType {other:?} is not supported\nhelp: save the data for BinaryRaw, as `numpy.ndarray.tofile` does"
            ),
        }
    }
}

fn is_float<T: Scalar>() -> bool {
    Number::from_name(T::NAME).is_some_and(Number::is_float)
}

fn convert<T: Scalar>(value: &Value) -> Result<T> {
    let converted =
        value.integer().map_or_else(|| value.number().and_then(T::from_float), |int| T::from_int(int.into()));
    converted.ok_or_else(|| anyhow!("{value} does not fit `{}`", T::NAME))
}

fn constant<T: Scalar>(fill: &Fill) -> Result<T> {
    let given = fill.fill_value.as_ref().context("it has no FillValue")?;
    let float = given.as_f64().filter(|float| is_float::<T>() || float.fract() == 0.0);
    let converted = given.as_i128().map_or_else(|| float.and_then(T::from_float), T::from_int);
    converted.with_context(|| format!("the FillValue {given} does not fit `{}`", T::NAME))
}
