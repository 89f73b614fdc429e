//! `workload(..)`.

use super::attribute::{Attribute, Item};
use super::scope::Place;
use super::{Parser, error, listed};
use crate::eval::{Env, cast};
use crate::expr::Value;
use crate::function::{Access, ArgKind, Workload};
use crate::limits;
use crate::types::Number;
use syn::Result;

impl Parser {
    pub(super) fn workloads(&mut self, attribute: &Attribute) {
        for option in attribute.all("workload") {
            self.attempt(|parser| {
                let workload = parser.workload(option)?;
                for instance in parser.function.instances() {
                    parser.check_data(&workload, &instance, option)?;
                }
                if parser.function.workloads.contains(&workload) {
                    return Err(error(&option.name, "this workload is given twice", "keep one"));
                }
                parser.function.workloads.push(workload);
                Ok(())
            });
        }
    }

    fn workload(&mut self, option: &Item) -> Result<Workload> {
        let args = self.function.args.clone();
        let names: Vec<&str> = args.iter().map(|arg| arg.name.as_str()).chain(["expected"]).collect();
        let (expected, items): (Vec<_>, Vec<_>) =
            option.settings(&names)?.into_iter().partition(|item| item.name == "expected" && item.is_list());
        if let Some(stray) = items.iter().find(|item| args.iter().all(|arg| arg.name != item.key())) {
            return Err(error(&stray.name, "`expected` takes a list", "write `expected(y = \"y.npy\")`"));
        }
        let mut workload = Workload { values: vec![Value::Int(0); args.len()], ..Workload::default() };
        let mut missing = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            match (items.iter().find(|item| item.key() == arg.name), &arg.kind) {
                (Some(item), ArgKind::Buffer(buffer)) if buffer.access == Access::Out => {
                    let cure = format!("if this is the right result, write `expected({} = ..)`", arg.name);
                    return Err(error(&item.name, "an `#[out]` buffer has no contents to begin with", cure));
                }
                (Some(item), ArgKind::Buffer(_)) => workload.files.push((index, self.path(item.value()?)?)),
                (Some(item), kind) => workload.values[index] = self.scalar(item, kind)?,
                (None, ArgKind::Buffer(_)) => {}
                (None, _) => missing.push(&arg.name),
            }
        }
        if !missing.is_empty() {
            let what = format!("this workload has no value for {}", listed(&missing));
            return Err(error(&option.name, what, format!("add `{} = ..`", missing[0])));
        }
        let outputs: Vec<usize> =
            self.function.buffers().filter(|(_, buffer)| buffer.access != Access::In).map(|(index, _)| index).collect();
        for option in expected {
            let items = option.settings(&outputs.iter().map(|&index| &args[index].name).collect::<Vec<_>>())?;
            for &index in &outputs {
                if let Some(item) = items.iter().find(|item| item.key() == args[index].name) {
                    workload.expected.push((index, self.path(item.value()?)?));
                }
            }
        }
        Ok(workload)
    }

    fn scalar(&self, item: &Item, kind: &ArgKind) -> Result<Value> {
        let written = item.value()?;
        let value = self.scope(Place::Constant).constant(written)?;
        let mismatch = |ty: &str| {
            error(
                written,
                format!("`{value}` is not a value of `{}: {ty}`", item.key()),
                "give one that the argument can hold",
            )
        };
        let ArgKind::Number(ty) = kind else {
            return if matches!(value, Value::Bool(_)) { Ok(value) } else { Err(mismatch("bool")) };
        };
        let numbers: Vec<Number> = self.function.instances().iter().map(|instance| ty.resolve(instance)).collect();
        for number in &numbers {
            let fits = match (value, cast(value, *number)) {
                (Value::Bool(_), _) | (_, None) => false,
                (Value::Float(float), Some(Value::Int(int))) => float == int as f64,
                (_, Some(Value::Float(float))) => float.is_finite(),
                _ => true,
            };
            if !fits {
                return Err(mismatch(number.name()));
            }
        }
        // `a = 2` and `a = 2.0` are one workload.
        let common = if numbers.iter().all(|number| number.is_float()) { Number::F64 } else { Number::I64 };
        Ok(cast(value, common).unwrap_or(value))
    }

    /// Checks that the tuner can make this workload's data.
    fn check_data(&self, workload: &Workload, instance: &[Number], option: &Item) -> Result<()> {
        let function = &self.function;
        let refuse = |what: String, cure: &str| error(&option.name, what, cure);
        let args = function.arguments(workload, instance);
        let lengths = function.lengths(&args, instance).map_err(|name| {
            refuse(
                format!("the length of `{name}` is negative or overflows in this workload"),
                "correct the workload or the `#[len]`",
            )
        })?;
        let mut bytes = 0u64;
        for ((index, buffer), len) in function.buffers().zip(lengths) {
            bytes = bytes.saturating_add(len.saturating_mul(buffer.element.size(instance) as u64));
            let has_data = buffer.fill.is_some() || workload.files.iter().any(|(arg, _)| *arg == index);
            if !has_data && buffer.access != Access::Out && !buffer.element.ty.resolve(instance).is_float() {
                let what = format!(
                    "integer buffer `{}` has no contents, and random ones could be bad indices",
                    function.args[index].name
                );
                return Err(refuse(what, "give the argument a `#[fill(..)]`, or name a `.npy` file here"));
            }
        }
        if bytes > limits::BUFFER_BYTES {
            let what = format!("this workload's buffers pass the limit of {} GiB", limits::BUFFER_BYTES >> 30);
            return Err(refuse(what, "tune on a smaller size; larger calls use the nearest workload's result"));
        }
        let env = Env { args: &args, instance, ..Env::default() };
        match function.key.iter().find(|key| env.int(key).is_err()) {
            Some(key) => Err(refuse(
                format!("the key `{}` has no value in this workload", function.show(key)),
                "correct one of the two",
            )),
            None => Ok(()),
        }
    }
}
