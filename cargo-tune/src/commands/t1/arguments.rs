//! A T1 file's arguments and their right values.

use super::file::{T1File, whole};
use crate::formats::python::{Expression, Scope, Value};
use crate::formats::t1::Configuration;
use crate::formats::t1_kernel::{Argument, Fill, FillType, MemoryType, Reference, Term, Validation};
use anyhow::{Context, Result, anyhow, bail, ensure};
use tune_core::call::Operand;
use tune_core::tuning::{MOST_BUFFER_BYTES, Tolerance};
use tune_core::{Number, half, with_number};
use tune_engine::Scalar;
use tune_engine::problem::{Arguments, Passing};

pub(super) fn read(file: &T1File) -> Result<Arguments> {
    let specification = &file.description.kernel_specification;
    for (index, Reference { target_name, .. }) in specification.reference_arguments.iter().enumerate() {
        let is_target = |argument: &Argument| argument.name.as_ref() == Some(target_name) && argument.is_written();
        ensure!(
            specification.arguments.iter().any(is_target),
            "ReferenceArguments[{index}]: no Vector that the kernel writes is called `{target_name}`"
        );
    }
    let mut arguments = Arguments::default();
    for (index, argument) in specification.arguments.iter().enumerate() {
        let name = argument.name.clone().filter(|name| !name.is_empty()).unwrap_or(format!("Arguments[{index}]"));
        let adder = Adder { file, argument, name: &name, seed: index as u64 };
        adder.add(&mut arguments).with_context(|| format!("Arguments[{index}]"))?;
    }
    arguments.check(file.backend)?;
    Ok(arguments)
}

/// The strictest of the references' thresholds.
pub(super) fn tolerance(references: &[Reference]) -> Result<Tolerance> {
    let strictest = |is_relative: bool| {
        let has_method =
            |one: &&Reference| (one.validation_method == Some(Validation::SideBySideRelativeComparison)) == is_relative;
        references.iter().filter(has_method).filter_map(|one| one.validation_threshold).reduce(f64::min)
    };
    match (strictest(true), strictest(false)) {
        (None, None) => Ok(Tolerance::default()),
        (Some(_), Some(_)) => bail!("ReferenceArguments mixes relative and absolute thresholds"),
        (rel, abs) => checked_tolerance(rel.unwrap_or(0.0), abs.unwrap_or(0.0)),
    }
}

pub(super) fn checked_tolerance(rel: f64, abs: f64) -> Result<Tolerance> {
    Tolerance::new(rel, abs).context("a tolerance is finite, and 0 or more")
}

struct Adder<'a> {
    file: &'a T1File,
    argument: &'a Argument,
    name: &'a str,
    seed: u64,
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
    fn add(&self, arguments: &mut Arguments) -> Result<()> {
        let (number, lanes) = self.argument.element()?;
        if !number.is_half() {
            return with_number!(number, T => self.add_as::<T>(arguments, lanes));
        }
        // Halves are made as `f32`, and narrowed.
        let buffers = arguments.layouts().len();
        self.add_as::<f32>(arguments, lanes)?;
        if arguments.layouts().len() > buffers {
            arguments.narrow_last(number);
        }
        Ok(())
    }

    fn add_as<T: Scalar + bytemuck::Pod>(&self, arguments: &mut Arguments, lanes: usize) -> Result<()> {
        let (argument, name, backend) = (self.argument, self.name, self.file.backend.capabilities());
        let is_single = argument.size.is_none() && argument.fill.data_source.is_none();
        match argument.memory_type {
            // It only adds to the launch's shared memory.
            MemoryType::Local if !backend.has_local_parameters => {}
            MemoryType::Local => arguments.local(name, size_of::<T>() * lanes, 0),
            MemoryType::Vector => self.add_buffer::<T>(arguments, lanes)?,
            MemoryType::Symbol if !is_single => self.add_buffer::<T>(arguments, lanes)?,
            MemoryType::Symbol if backend.has_symbols => {
                arguments.input(name, &vec![constant::<T>(&argument.fill)?; lanes], Passing::Symbol);
            }
            MemoryType::Scalar | MemoryType::Symbol => {
                let (value, number) = (constant::<T>(&argument.fill)?, argument.element()?.0);
                let as_half = |float| tune_core::tuning::Value::Float(float).bits(number);
                let bits = value.cast().filter(|_| number.is_half()).map_or(value.bits(), as_half);
                let vector = Operand::Composite(bits.as_bytes().repeat(lanes));
                arguments.operand(name, if lanes == 1 { Operand::Scalar(bits) } else { vector });
            }
        }
        Ok(())
    }

    fn add_buffer<T: Scalar + bytemuck::Pod>(&self, arguments: &mut Arguments, lanes: usize) -> Result<()> {
        let (argument, name, len) = (self.argument, self.name, self.len(lanes)?);
        let held: u64 = arguments.layouts().iter().map(|layout| layout.bytes() as u64).sum();
        let bytes = held.saturating_add(len.saturating_mul(size_of::<T>() as u64));
        ensure!(bytes <= MOST_BUFFER_BYTES, "the buffers pass the limit of {} GiB", MOST_BUFFER_BYTES >> 30);
        let values = self.values::<T>(&argument.fill, len as usize)?;
        if !argument.is_written() {
            let passing = match argument.memory_type {
                _ if !self.file.backend.capabilities().has_symbols || !argument.is_symbol() => Passing::Argument,
                MemoryType::Vector => Passing::Both,
                _ => Passing::Symbol,
            };
            arguments.input(name, &values, passing);
            return Ok(());
        }
        arguments.in_out(name, &values);
        let mut references = self.file.description.kernel_specification.reference_arguments.iter();
        if let Some(reference) = references.find(|reference| reference.target_name == name) {
            let right = self.values::<T>(&reference.fill, values.len()).context("in its reference")?;
            arguments.expect(name, |values: &mut [T]| values.copy_from_slice(&right))?;
        }
        Ok(())
    }

    /// How many numbers the buffer holds.
    fn len(&self, lanes: usize) -> Result<u64> {
        match (&self.argument.size, self.argument.fill.fill_type) {
            (Some(size), _) => Ok(self.size(size).context("Size")?.saturating_mul(lanes as u64)),
            (None, Some(FillType::BinaryRaw)) => {
                Ok(self.data_source(&self.argument.fill)?.1 / self.argument.element()?.0.size() as u64)
            }
            (None, _) => bail!("it has no Size"),
        }
    }

    fn size(&self, term: &Term) -> Result<u64> {
        let (expression, parameters) = (self.file.expression(&term.to_string())?, self.file.space.parameters());
        if let Some(varies) = expression.uses().iter().map(|at| &parameters[*at]).find(|one| one.values.len() > 1) {
            bail!("every configuration must get the same data\nhelp: write `max({0})` for `{0}`", varies.name);
        }
        let value = expression.eval(&Configuration { parameters, indices: &vec![0; parameters.len()] })?;
        let size = whole(&value).and_then(|size| u64::try_from(size).ok()).filter(|size| *size > 0);
        size.with_context(|| format!("{value} is not a whole number above 0"))
    }

    /// The `DataSource` and its size.
    fn data_source(&self, fill: &Fill) -> Result<(std::path::PathBuf, u64)> {
        let path = self.file.locate("DataSource", fill.data_source.as_deref().context("it has no DataSource")?)?;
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
                let is_normal = self.file.description.kernel_specification.is_kernel_tuners() && is_float::<T>();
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
                let ((path, bytes), number) = (self.data_source(fill)?, self.argument.element()?.0);
                let needed = (len * number.size()) as u64;
                ensure!(bytes == needed, "{} has {bytes} bytes, and {len} numbers take {needed}", path.display());
                let data = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
                let value = |bytes: &[u8]| match number.is_half() {
                    true => T::from_float(half::widen(number, bytemuck::pod_read_unaligned(bytes)).into())
                        .unwrap_or(T::zeroed()),
                    false => bytemuck::pod_read_unaligned(bytes),
                };
                Ok(data.chunks_exact(number.size()).take(len).map(value).collect())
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
