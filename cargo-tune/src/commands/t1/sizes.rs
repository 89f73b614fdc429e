//! The sizes of a T1 file's launch, which are Python expressions over its parameters.

use super::file::T1File;
use crate::formats::python::{Expression, Fault};
use crate::formats::t1::Configuration;
use crate::formats::t1_kernel::{MemoryType, Term};
use anyhow::{Context, Result, bail};
use tune_core::arithmetic;
use tune_core::call::Launch;
use tune_engine::space::Space;

const AXES: [&str; 3] = ["X", "Y", "Z"];
/// Configurations in which an expression is tried, before it is taken to have a value in none.
const TRIES: usize = 1 << 12;

/// One size.
#[derive(Clone)]
enum Size {
    Fixed(i64),
    Written(Expression),
    Product(Vec<Size>),
    Sum(Vec<Size>),
    /// How many of the second cover the first.
    Covering(i64, Box<Size>),
}

pub(super) struct LaunchSizes {
    extent: Vec<Size>,
    in_groups: bool,
    local: Vec<Size>,
    shared: Option<Size>,
    local_lens: Vec<Size>,
}

impl Size {
    fn value(&self, configuration: &Configuration) -> Option<i64> {
        let values = |parts: &[Self], start: i64, join: fn(i64, i64) -> Option<i64>| {
            parts.iter().try_fold(start, |total, part| join(total, part.value(configuration)?))
        };
        match self {
            Self::Fixed(size) => Some(*size),
            Self::Written(expression) => evaluate(expression, configuration).ok()?,
            Self::Product(factors) => values(factors, 1, i64::checked_mul),
            Self::Sum(terms) => values(terms, 0, i64::checked_add),
            Self::Covering(total, each) => arithmetic::div_ceil(*total, each.value(configuration)?),
        }
    }
}

/// Python's `int` is what both tuners round a size with.
fn evaluate(expression: &Expression, configuration: &Configuration) -> Result<Option<i64>, Fault> {
    let value = expression.eval(configuration)?;
    Ok(value.integer().or(value.number().map(|number| number as i64)))
}

impl LaunchSizes {
    pub fn read(file: &T1File, space: &Space) -> Result<Self> {
        let (reader, specification) = (Reader { file, space }, &file.description.kernel_specification);
        let local = reader.sides("LocalSize", specification.local_size.terms())?;
        let (extent, in_groups) = match (specification.is_kernel_tuners(), &specification.global_size) {
            (true, _) => (reader.grid(&local)?, true),
            (_, None) => bail!("it has neither GlobalSize nor ProblemSize"),
            (_, Some(global)) => (reader.sides("GlobalSize", global.terms())?, file.counts_groups()),
        };
        let LocalMemory { shared, lens } = reader.local_memory()?;
        Ok(Self { extent, in_groups, local, shared, local_lens: lens })
    }

    /// The launch in one configuration, along all three sides, and the length of each local argument.
    /// `None` if a size has no value there.
    pub fn launch(&self, configuration: &Configuration) -> Option<(Launch, Vec<i64>)> {
        let sides = |sizes: &[Size]| sizes.iter().map(|size| size.value(configuration)).collect::<Option<Vec<_>>>();
        let shared = match &self.shared {
            Some(shared) => Some(shared.value(configuration)?),
            None => None,
        };
        let launch = Launch {
            extent: sides(&self.extent)?,
            in_groups: self.in_groups,
            local: Some(sides(&self.local)?),
            shared,
            ..Launch::default()
        };
        Some((launch, sides(&self.local_lens)?))
    }

    /// How many sides the launch has: the last ones do not count while they are always 1.
    pub fn dimensions(&self) -> usize {
        let is_unused =
            |side: &usize| matches!([&self.extent[*side], &self.local[*side]], [Size::Fixed(1), Size::Fixed(1)]);
        AXES.len() - (1..AXES.len()).rev().take_while(is_unused).count()
    }
}

/// The local memory that a launch gives.
struct LocalMemory {
    /// `SharedMemory`, in bytes. Where kernels have no local parameters, it includes the `Local` arguments.
    shared: Option<Size>,
    /// The elements in each `Local` argument that is a parameter of the kernel.
    lens: Vec<Size>,
}

struct Reader<'a> {
    file: &'a T1File,
    space: &'a Space,
}

impl Reader<'_> {
    fn sides(&self, field: &str, terms: [Option<&Term>; 3]) -> Result<Vec<Size>> {
        let side = |(axis, term): (&str, Option<&Term>)| {
            term.map_or(Ok(Size::Fixed(1)), |term| self.size(term)).with_context(|| format!("{field}.{axis}"))
        };
        AXES.into_iter().zip(terms).map(side).collect()
    }

    /// `ProblemSize` over the product of each axis's `GridDiv`, or else over the size of a group.
    fn grid(&self, local: &[Size]) -> Result<Vec<Size>> {
        let specification = &self.file.description.kernel_specification;
        let side = |(side, terms): (usize, &[Term])| {
            let factors = terms.iter().map(|term| self.size(term)).collect::<Result<Vec<_>>>();
            let factors = factors.with_context(|| format!("GridDiv{}", AXES[side]))?;
            let divisor = if factors.is_empty() { local[side].clone() } else { Size::Product(factors) };
            Ok(match specification.problem_size().nth(side).unwrap_or(1) {
                1 => Size::Fixed(1),
                total => Size::Covering(total, Box::new(divisor)),
            })
        };
        specification.grid_divisors().into_iter().enumerate().map(side).collect()
    }

    fn local_memory(&self) -> Result<LocalMemory> {
        let specification = &self.file.description.kernel_specification;
        let declared = specification.shared_memory.iter().filter(|term| !matches!(term, Term::Number(0.0)));
        let mut parts = declared.map(|term| self.size(term).context("SharedMemory")).collect::<Result<Vec<_>>>()?;
        let mut lens = Vec::new();
        for (index, argument) in specification.arguments.iter().enumerate() {
            if argument.memory_type == MemoryType::Local {
                let place = || format!("Arguments[{index}]");
                let (number, lanes) = argument.element().with_context(place)?;
                let term = argument.size.as_ref().context("it has no Size");
                let len = term.and_then(|term| self.size(term)).with_context(place)?;
                if self.file.backend.capabilities().has_local_parameters {
                    lens.push(len);
                } else {
                    parts.push(Size::Product(vec![len, Size::Fixed((number.size() * lanes) as i64)]));
                }
            }
        }
        Ok(LocalMemory { shared: (!parts.is_empty()).then_some(Size::Sum(parts)), lens })
    }

    /// A size that has a value in some configuration.
    fn size(&self, term: &Term) -> Result<Size> {
        let (expression, parameters) = (self.file.expression(&term.to_string())?, self.file.space.parameters());
        let is_fixed = expression.uses().iter().all(|used| parameters[*used].values.len() == 1);
        let mut why_not = "it is not a number".to_owned();
        for seed in 0..if is_fixed { 1 } else { TRIES as u64 } {
            let point = self.space.sample(seed);
            match evaluate(&expression, &Configuration { parameters, indices: point.indices() }) {
                Ok(Some(size)) if is_fixed => return Ok(Size::Fixed(size)),
                Ok(Some(_)) => return Ok(Size::Written(expression)),
                Ok(None) => {}
                Err(fault) => why_not = fault.to_string(),
            }
        }
        bail!("`{term}`: {why_not}")
    }
}
