//! What a function's constants and requirements come to in one configuration.

use crate::eval::{Env, Overflow};
use crate::expr::Expr;
use crate::function::{Define, Function};
use std::collections::BTreeSet;
use tune_core::Number;
use tune_core::tuning::{Config, Value};

impl Define {
    /// Its value as it stands among the constants.
    pub fn constant(&self, env: &Env) -> Result<i64, Overflow> {
        Ok(match env.eval(&self.value)? {
            Value::Int(value) => value,
            Value::Large(_) => return Err(Overflow),
            Value::Bool(flag) => flag.into(),
            Value::Float(float) => float.to_bits() as i64,
        })
    }
}

impl Function {
    /// The [text](Config::text) of one of this function's configurations.
    pub fn config_text(&self, config: &Config) -> String {
        config.text(&self.params)
    }

    /// The configuration that `text` names, if all its values are in today's lists.
    pub fn config_from_text(&self, text: &str) -> Option<Config> {
        Config::from_text(&self.params, text)
    }

    /// The values of the parameters and then of the `define`s. One that names an argument reads as 0.
    pub fn constants(&self, config: &Config, instance: &[Number]) -> Result<Vec<i64>, Overflow> {
        let (constants, complete) = self.partial_constants(&config.0, instance);
        if complete { Ok(constants) } else { Err(Overflow) }
    }

    /// The [constants](Self::constants) while some positions are not yet chosen, and whether every `define` had a value.
    /// One that had none reads as 0, which matters only to expressions that use a parameter not yet chosen.
    pub fn partial_constants(&self, positions: &[u32], instance: &[Number]) -> (Vec<i64>, bool) {
        let mut constants = Vec::with_capacity(self.params.len() + self.defines.len());
        let mut at = 0;
        // The search calls this for every step, in unoptimised build scripts too, where iterators are slow.
        while at < self.params.len() {
            constants.push(self.params[at].values[positions[at] as usize]);
            at += 1;
        }
        let mut complete = true;
        for define in &self.defines {
            let env = Env { constants: &constants, instance, ..Env::default() };
            let value = if define.is_per_call { Ok(0) } else { define.constant(&env) };
            complete &= value.is_ok();
            constants.push(value.unwrap_or(0));
        }
        (constants, complete)
    }

    /// For each `define`, whether it has no value with these `constants`, or uses one that has none.
    pub fn defines_without_value(&self, constants: &[i64], instance: &[Number]) -> Vec<bool> {
        let (env, mut lacking) = (Env { constants, instance, ..Env::default() }, Vec::new());
        for define in &self.defines {
            let overflows = !define.is_per_call && env.eval(&define.value).is_err();
            lacking.push(overflows || self.uses_any_of(&define.value, &lacking));
        }
        lacking
    }

    /// Whether `expr` itself names one of the `define`s that are marked.
    pub fn uses_any_of(&self, expr: &Expr, marked: &[bool]) -> bool {
        expr.any(|part| match part {
            Expr::Constant(index) | Expr::Flag(index) | Expr::Is(index, _) => {
                index.checked_sub(self.params.len()).is_some_and(|at| marked[at])
            }
            _ => false,
        })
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

    /// Whether a call meets the requirements that ask nothing of the device.
    pub fn allows_on_some_device(&self, config: &Config, instance: &[Number], args: &[Value]) -> bool {
        let constants = self.partial_constants(&config.0, instance).0;
        let env = Env { constants: &constants, args, instance, ..Env::default() };
        let needs_device = |require: &Expr| require.any(|expr| matches!(expr, Expr::Device(_)));
        self.requires.iter().all(|require| needs_device(require) || env.holds(require))
    }

    /// The first requirement that `env` breaks.
    pub fn broken_requirement(&self, env: &Env) -> Option<&Expr> {
        self.requires.iter().find(|require| !env.holds(require))
    }
}
