//! `params` and `default`.

use super::attribute::{Attribute, Item};
use super::scope::{Place, Scope};
use super::{Parser, bare, error, one_or_many, plain_name, string};
use crate::expr::Kind;
use crate::limits;
use std::collections::HashSet;
use syn::{Expr, RangeLimits, Result};
use tune_core::tuning::{Param, ParamKind, Value};

const FORMS: &str = "write `[1, 2, 4]`, `1..=8`, `step(32..=256, 32)`, `pow2(1..=64)`, `bool` or `[\"a\", \"b\"]`";

impl Parser {
    pub(super) fn params(&mut self, attribute: &Attribute) {
        self.each_item(attribute, "params", Self::param);
        if self.errors.is_none() {
            self.each_item(attribute, "define", Self::define);
            attribute.all("default").for_each(|option| self.attempt(|parser| parser.defaults(option)));
        }
        if self.errors.is_none() {
            self.attempt(|parser| parser.hidden_and_replaced(attribute));
        }
    }

    fn each_item(&mut self, attribute: &Attribute, name: &str, parse: fn(&mut Self, &Item) -> Result<()>) {
        for option in attribute.all(name) {
            self.attempt(|parser| {
                option.list()?.iter().for_each(|item| parser.attempt(|parser| parse(parser, item)));
                Ok(())
            });
        }
    }

    pub(super) fn constant_name(&self, item: &Item) -> Result<String> {
        let name = item.key();
        let function = &self.function;
        if !name.is_ascii()
            || name.starts_with('_')
            || ["self", "super", "crate", "device", "defined"].contains(&&*name.to_lowercase())
        {
            return Err(error(
                &item.name,
                format!("`{name}` cannot be a macro in a kernel and a field in Rust"),
                "rename it",
            ));
        }
        if function.macro_names().contains(&&*name) || function.args.iter().any(|arg| arg.name == name) {
            return Err(error(&item.name, format!("the name `{name}` is already taken"), "rename one of the two"));
        }
        Ok(name)
    }

    fn param(&mut self, item: &Item) -> Result<()> {
        let name = self.constant_name(item)?;
        if let Some(other) = self.function.params.iter().find(|other| other.name.eq_ignore_ascii_case(&name)) {
            let what = format!("`{name}` and `{}` would be the same field of `Params`", other.name);
            return Err(error(&item.name, what, "rename one of the two"));
        }
        if self.function.params.len() == limits::PARAMS {
            return Err(error(
                &item.name,
                format!("more than {} parameters", limits::PARAMS),
                "derive some with `define`",
            ));
        }
        let (written, condition) = item.conditional()?;
        let scope = self.scope(Place::Condition);
        let (kind, values) = values(&scope, written)?;
        let condition = condition.map(|test| scope.of_kind(test, Kind::Bool)).transpose()?;
        self.function.params.push(Param { name, values, kind, default: None });
        self.function.conditions.push(condition);
        Ok(())
    }

    fn defaults(&mut self, option: &Item) -> Result<()> {
        let names: Vec<String> = self.function.params.iter().map(|param| param.name.clone()).collect();
        for item in option.settings(&names)? {
            let written = item.value()?;
            let text = match string(written) {
                Some(text) => format!("\"{text}\""),
                None => self.scope(Place::Constant).constant(written)?.to_string(),
            };
            for param in self.function.params.iter_mut().filter(|param| param.name == item.key()) {
                let position = param.values.iter().position(|value| param.show(*value) == text).ok_or_else(|| {
                    error(written, format!("{text} is not a value of `{}`", param.name), "choose one from its list")
                })?;
                param.default = Some(position);
            }
        }
        Ok(())
    }
}

/// A parameter's values in the order written, without repeats.
fn values(scope: &Scope, written: &Expr) -> Result<(ParamKind, Vec<i64>)> {
    if plain_name(written).as_deref() == Some("bool") {
        return Ok((ParamKind::Bool, vec![0, 1]));
    }
    let parts = one_or_many(written);
    let first = parts.first().ok_or_else(|| error(written, "this list is empty", "give the parameter a value"))?;
    let too_many = |at: &Expr| {
        error(at, format!("more than {} values", tune_core::tuning::MOST_VALUES), "thin them out with `step` or `pow2`")
    };
    if parts.len() > tune_core::tuning::MOST_VALUES {
        return Err(too_many(written));
    }
    if string(first).is_some() {
        let mut choices = parts.iter().map(|part| choice(part)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        choices.retain(|choice| seen.insert(choice.clone()));
        let positions = (0..choices.len() as i64).collect();
        return Ok((ParamKind::Text(choices), positions));
    }
    let is_bool = matches!(scope.constant(first), Ok(Value::Bool(_)));
    let (mut values, mut seen) = (Vec::new(), HashSet::new());
    for part in parts {
        let more = match scope.constant(part) {
            Ok(Value::Bool(flag)) if is_bool => vec![flag.into()],
            _ if is_bool => return Err(error(part, "this list mixes `bool`s with other values", FORMS)),
            _ => integers(scope, part)?,
        };
        if more.is_empty() {
            return Err(error(part, "this range is empty", "make it hold at least one value"));
        }
        values.extend(more.into_iter().filter(|value| seen.insert(*value)));
        if values.len() > tune_core::tuning::MOST_VALUES {
            return Err(too_many(part));
        }
    }
    Ok((if is_bool { ParamKind::Bool } else { ParamKind::Int }, values))
}

fn choice(part: &Expr) -> Result<String> {
    let text = string(part).ok_or_else(|| error(part, "this list mixes strings with other values", FORMS))?;
    if !tune_core::tuning::is_macro_text(&text) {
        return Err(error(
            part,
            "this string cannot be the text of a macro",
            "keep it to one line, without quotes, backslashes or comments",
        ));
    }
    Ok(text)
}

/// The values of one part of a list, but no more than one past the limit.
fn integers(scope: &Scope, part: &Expr) -> Result<Vec<i64>> {
    let stepped = |range: &Expr, step: usize| {
        Ok(bounds(scope, range)?.step_by(step).take(tune_core::tuning::MOST_VALUES + 1).collect())
    };
    match bare(part) {
        Expr::Range(_) => stepped(part, 1),
        Expr::Call(call) => match (plain_name(&call.func).as_deref(), call.args.len()) {
            (Some("step"), 2) => match usize::try_from(scope.constant_int(&call.args[1])?) {
                Ok(step @ 1..) => stepped(&call.args[0], step),
                _ => Err(error(&call.args[1], "a step must be positive", "use 1 or more")),
            },
            (Some("pow2"), 1) => {
                let range = bounds(scope, &call.args[0])?;
                Ok((0..63).map(|power| 1 << power).filter(|value| range.contains(value)).collect())
            }
            _ => Err(error(call, "unknown way to list values", FORMS)),
        },
        _ => match scope.constant(part)? {
            Value::Int(value) => Ok(vec![value]),
            Value::Large(_) => Err(error(part, "this is too large for a parameter", "use a value below 2^63")),
            _ => Err(error(part, "a parameter's values are all integers, all `bool`s or all strings", FORMS)),
        },
    }
}

pub(super) fn bounds(scope: &Scope, written: &Expr) -> Result<std::ops::RangeInclusive<i64>> {
    let Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = bare(written) else {
        return Err(error(written, "expected a range with both ends", "write `low..=high`"));
    };
    let (start, end) = (scope.constant_int(start)?, scope.constant_int(end)?);
    match limits {
        RangeLimits::Closed(_) => Ok(start..=end),
        RangeLimits::HalfOpen(_) if end > start => Ok(start..=end - 1),
        RangeLimits::HalfOpen(_) => Err(error(written, "this range is empty", "make it hold at least one value")),
    }
}
