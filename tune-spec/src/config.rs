//! Configurations: one value for each parameter.

use crate::eval::{Env, Overflow};
use crate::expr::{Expr, Value};
use crate::function::{Function, Param, ParamKind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// For each parameter, a position in its list of values.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Config(pub Vec<u32>);

impl Param {
    /// One of this parameter's values as the kernel's macro has it.
    pub fn macro_text(&self, value: i64) -> String {
        match &self.kind {
            ParamKind::Text(choices) => choices[value as usize].clone(),
            _ => value.to_string(),
        }
    }

    /// One of this parameter's values as the attribute writes it.
    pub fn show(&self, value: i64) -> String {
        match &self.kind {
            ParamKind::Int => value.to_string(),
            ParamKind::Bool => (value != 0).to_string(),
            ParamKind::Text(choices) => format!("\"{}\"", choices[value as usize]),
        }
    }

    /// The position of the value that [`Param::show`] writes as `text`.
    fn position(&self, text: &str) -> Option<usize> {
        let value = match &self.kind {
            ParamKind::Int => text.parse().ok()?,
            ParamKind::Bool => text.parse::<bool>().ok()?.into(),
            ParamKind::Text(choices) => return choices.iter().position(|choice| Some(&**choice) == unquote(text)),
        };
        self.values.iter().position(|known| *known == value)
    }
}

/// Whether a string can be a parameter's value. It becomes the body of a macro, which must not swallow the lines
/// after it.
pub fn is_macro_text(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || c == '"' || c == '\\')
        && !["/*", "//", "??/"].iter().any(|mark| text.contains(mark))
}

fn unquote(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

/// The names and values in the text of a configuration; `None` if it is not one. Strings keep their quotes.
pub fn pairs(mut text: &str) -> Option<Vec<(&str, &str)>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (name, rest) = text.split_once('=')?;
        let end = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(' ').unwrap_or(rest.len()),
        };
        pairs.push((name, &rest[..end]));
        text = rest[end..].trim_start();
    }
    Some(pairs)
}

impl Function {
    /// The text by which the cache and the journal name a configuration: `TILE=16 FAST=true VEC="float4"`.
    /// It holds values, not positions, so it keeps its meaning when a list is widened.
    pub fn config_text(&self, config: &Config) -> String {
        let pair = |(param, &at): (&Param, &u32)| format!("{}={}", param.name, param.show(param.values[at as usize]));
        self.params.iter().zip(&config.0).map(pair).collect::<Vec<_>>().join(" ")
    }

    /// The configuration that `text` names, if all its values are in today's lists.
    pub fn config_from_text(&self, text: &str) -> Option<Config> {
        let pairs = pairs(text).filter(|pairs| pairs.len() == self.params.len())?;
        let position = |param: &Param| {
            let (_, value) = pairs.iter().find(|(name, _)| *name == param.name)?;
            param.position(value).map(|at| at as u32)
        };
        self.params.iter().map(position).collect::<Option<_>>().map(Config)
    }

    /// The values of the parameters and then of the `define`s.
    pub fn constants(&self, config: &Config) -> Result<Vec<i64>, Overflow> {
        let (constants, complete) = self.partial_constants(&config.0);
        if complete { Ok(constants) } else { Err(Overflow) }
    }

    /// The same while some positions are not yet chosen, and whether every `define` had a value. One that had none
    /// reads as 0, which matters only to expressions that use a parameter not yet chosen.
    pub fn partial_constants(&self, positions: &[u32]) -> (Vec<i64>, bool) {
        let mut constants = Vec::with_capacity(self.params.len() + self.defines.len());
        let mut at = 0;
        // The search calls this for every step, in unoptimised build scripts too, where iterators are slow.
        while at < self.params.len() {
            constants.push(self.params[at].values[positions[at] as usize]);
            at += 1;
        }
        let mut complete = true;
        for define in &self.defines {
            let value = Env { constants: &constants, ..Env::default() }.eval(&define.value);
            complete &= value.is_ok();
            constants.push(match value {
                Ok(Value::Int(value)) => value,
                Ok(Value::Bool(flag)) => flag.into(),
                _ => 0,
            });
        }
        (constants, complete)
    }

    /// The parameters on which `expr` depends, directly or through a `define`, in order.
    pub fn params_in(&self, expr: &Expr) -> Vec<usize> {
        let mut used = BTreeSet::new();
        let note = |expr: &Expr, used: &mut BTreeSet<usize>| {
            expr.walk(&mut |expr| {
                if let Expr::Constant(index) | Expr::Flag(index) | Expr::Is(index, _) = expr {
                    used.insert(*index);
                }
            });
        };
        note(expr, &mut used);
        for (index, define) in self.defines.iter().enumerate().rev() {
            if used.remove(&(self.params.len() + index)) {
                note(&define.value, &mut used);
            }
        }
        used.into_iter().collect()
    }

    /// The first requirement that `env` breaks.
    pub fn broken_requirement(&self, env: &Env) -> Option<&Expr> {
        self.requires.iter().find(|require| !env.holds(require))
    }
}
