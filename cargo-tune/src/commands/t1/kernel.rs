//! A T1 file's source, parameters and launch, as the engine takes them.

use super::{Problem, to_json, whole};
use crate::formats::python::{Expression, Value};
use crate::formats::t1::{Configuration, Parameter};
use crate::formats::t1_kernel::{Declaration, Language, MemoryType, Term};
use anyhow::{Context, Result, anyhow, ensure};
use std::fmt::Write;
use tune_engine::{Geometry, Kernel};
use tune_spec::expr::{self, Binary, Expr};
use tune_spec::function::{Define, Function, Param, ParamKind};
use tune_spec::types::Backend;

const AXES: [&str; 3] = ["X", "Y", "Z"];

/// The kernel, and a function with its parameters, by which results are read.
pub(super) fn kernel(problem: &Problem) -> Result<(Kernel, Function)> {
    let (description, specification) = (&problem.description, &problem.description.kernel_specification);
    let file = problem.locate("KernelFile", &specification.kernel_file)?;
    let declared = problem.space.parameters().iter().zip(&description.configuration_space.tuning_parameters);
    let params: Vec<Param> = declared.map(|(parameter, declared)| param(parameter, declared)).collect();
    let geometry = Sizes { problem, params: &params }.geometry()?;
    let mut defines = Vec::new();
    let mut kernel = Kernel::new(&specification.kernel_name);
    if specification.is_kernel_tuners() {
        defines = kernel_tuner_defines(&geometry);
        defines.retain(|define| params.iter().all(|param| param.name != define.name));
        kernel = kernel.source(&unroll_factors(&params, problem.backend));
    }
    let mut flags = specification.compiler_options.iter().flatten().flat_map(|option| option.split_whitespace());
    while let Some(flag) = flags.next() {
        kernel = match flag.strip_prefix("-I") {
            Some("") => kernel.include(problem.locate("include folder", flags.next().unwrap_or_default())?),
            Some(folder) => kernel.include(problem.locate("include folder", folder)?),
            None => kernel.option(flag),
        };
    }
    let function = Function { params: params.clone(), ..Function::default() };
    Ok((kernel.file(file).described(params, problem.space.build()?, defines, geometry), function))
}

fn param(parameter: &Parameter, declared: &Declaration) -> Param {
    let integers: Option<Vec<i64>> = parameter.values.iter().map(whole).collect();
    let (kind, values) = match integers.filter(|_| declared.r#type != "float") {
        Some(integers) => (ParamKind::Int, integers),
        None => {
            let text = |value: &Value| if let Value::Text(text) = value { text.to_string() } else { value.to_string() };
            (ParamKind::Text(parameter.values.iter().map(text).collect()), (0..parameter.values.len() as i64).collect())
        }
    };
    // A `Default` may be a list of one, or lie outside the values.
    let wanted = declared.default.get(0).unwrap_or(&declared.default);
    let is_default = |value: &Value| {
        to_json(value) == *wanted || wanted.as_f64().is_some_and(|wanted| value.number() == Some(wanted))
    };
    Param {
        name: parameter.name.clone(),
        values,
        kind,
        condition: None,
        default: parameter.values.iter().position(is_default),
    }
}

/// The macros that Kernel Tuner gives every kernel.
fn kernel_tuner_defines(geometry: &Geometry) -> Vec<Define> {
    let one = Expr::Literal(expr::Value::Int(1));
    let mut defines = vec![Define { name: "kernel_tuner".into(), value: one.clone() }];
    for (side, axis) in ["x", "y", "z"].into_iter().enumerate() {
        let [extent, local] = [Some(&geometry.extent), geometry.local.as_ref()]
            .map(|sides| sides.and_then(|sides| sides.get(side)).unwrap_or(&one));
        defines.push(Define { name: format!("grid_size_{axis}"), value: extent.clone() });
        defines.push(Define { name: format!("block_size_{axis}"), value: local.clone() });
    }
    defines
}

/// CUDA's `#pragma unroll` expands no macro, so Kernel Tuner makes the parameters with this name constants.
fn unroll_factors(params: &[Param], backend: Backend) -> String {
    let mut text = String::new();
    for Param { name, .. } in params.iter().filter(|param| param.name.contains("loop_unroll_factor")) {
        if backend == Backend::Cuda {
            let _ = writeln!(
                text,
                "constexpr int tune_{name} = {name};\n#undef {name}\nconstexpr int {name} = tune_{name};"
            );
        }
    }
    text
}

struct Sizes<'a> {
    problem: &'a Problem,
    params: &'a [Param],
}

impl Sizes<'_> {
    fn geometry(&self) -> Result<Geometry> {
        let specification = &self.problem.description.kernel_specification;
        let sides = |field: &str, terms: [Option<&Term>; 3]| -> Result<Vec<Expr>> {
            let side = |(axis, term): (&str, Option<&Term>)| {
                self.size(term.unwrap_or(&Term::Number(1.0))).with_context(|| format!("{field}.{axis}"))
            };
            AXES.into_iter().zip(terms).map(side).collect()
        };
        let mut local = sides("LocalSize", specification.local_size.terms())?;
        let (mut extent, in_groups) = match (specification.is_kernel_tuners(), &specification.global_size) {
            (true, _) => (self.grid(&local)?, true),
            (_, None) => return Err(anyhow!("it has neither GlobalSize nor ProblemSize")),
            (_, Some(global)) => {
                let counted_as = specification.global_size_type.unwrap_or(specification.language);
                (sides("GlobalSize", global.terms())?, counted_as != Language::OpenCl)
            }
        };
        let is_one = |sides: &[Expr]| sides.last() == Some(&Expr::Literal(expr::Value::Int(1)));
        while extent.len() > 1 && is_one(&extent) && is_one(&local) {
            (_, _) = (extent.pop(), local.pop());
        }
        Ok(Geometry { extent, in_groups, local: Some(local), shared: self.shared()? })
    }

    /// `ProblemSize` over the product of each axis's `GridDiv`, or else over the size of a group.
    fn grid(&self, local: &[Expr]) -> Result<Vec<Expr>> {
        let specification = &self.problem.description.kernel_specification;
        let side = |(side, terms): (usize, &[Term])| {
            let size = specification.problem_size().nth(side).unwrap_or(1);
            let factors = terms.iter().map(|term| self.size(term)).collect::<Result<Vec<_>>>();
            let factors = factors.with_context(|| format!("GridDiv{}", AXES[side]))?;
            let divisor =
                factors.into_iter().reduce(|a, b| binary(Binary::Mul, a, b)).unwrap_or_else(|| local[side].clone());
            let size = Expr::Literal(expr::Value::Int(size));
            Ok(if size == divisor {
                Expr::Literal(expr::Value::Int(1))
            } else {
                binary(Binary::DivCeil, size, divisor)
            })
        };
        specification.grid_divisors().into_iter().enumerate().map(side).collect()
    }

    /// `SharedMemory` and the `Local` arguments, in bytes.
    fn shared(&self) -> Result<Option<Expr>> {
        let specification = &self.problem.description.kernel_specification;
        let declared = specification.shared_memory.iter().filter(|term| !matches!(term, Term::Number(0.0)));
        let mut parts = declared.map(|term| self.size(term).context("SharedMemory")).collect::<Result<Vec<_>>>()?;
        for (index, argument) in specification.arguments.iter().enumerate() {
            if argument.memory_type == MemoryType::Local {
                let is_last = index + 1 == specification.arguments.len() && parts.is_empty();
                ensure!(
                    is_last || self.problem.backend == Backend::Cuda,
                    "Arguments[{index}] is Local, which only a kernel's last argument can be here"
                );
                let bytes = || {
                    let (number, lanes) = argument.element()?;
                    let size = Expr::Literal(expr::Value::Int((number.size() * lanes) as i64));
                    anyhow::Ok(binary(Binary::Mul, self.size(argument.size.as_ref().context("it has no Size")?)?, size))
                };
                parts.push(bytes().with_context(|| format!("Arguments[{index}]"))?);
            }
        }
        Ok(parts.into_iter().reduce(|a, b| binary(Binary::Add, a, b)))
    }

    /// A size as a function of the parameters. Python's `int` is what both tuners round it with.
    fn size(&self, term: &Term) -> Result<Expr> {
        let expression: Expression = self.problem.expression(&term.to_string())?;
        let (parameters, mut fault, mut has_value) = (self.problem.space.parameters(), None, false);
        let value = |indices: &[u32]| {
            let value =
                expression.eval(&Configuration { parameters, indices }).map_err(|cause| fault = Some(cause)).ok()?;
            let size = value.integer().or(value.number().map(|number| number as i64))?;
            has_value = true;
            Some([size])
        };
        let [size] = tune_engine::tabulate(self.params, &expression.uses(), value).map_err(anyhow::Error::msg)?;
        ensure!(has_value, "`{term}`: {}", fault.map_or("it is not a number".into(), |fault| fault.to_string()));
        Ok(size)
    }
}

fn binary(op: Binary, left: Expr, right: Expr) -> Expr {
    Expr::Binary(op, Box::new(left), Box::new(right))
}
