//! A `define` that names an argument gives a configuration several programs. A *variant* is one of them: the values of
//! those `define`s, in order. A function without any has one variant, which is empty.

use crate::eval::Env;
use crate::expr::Expr;
use crate::function::{Define, Function};
use tune_core::Number;
use tune_core::tuning::{Config, Value};

/// A `define` has no value in a call.
#[derive(Clone, Copy, Debug)]
pub struct Undefined<'a>(pub &'a Define);

impl Function {
    /// The `define`s that make up a variant, with their positions among the constants.
    pub fn variant_defines(&self) -> impl Iterator<Item = (usize, &Define)> {
        let all = (self.params.len()..).zip(&self.defines);
        all.filter(|(constant, define)| define.is_per_call && self.is_compiled_in(*constant))
    }

    /// Whether a configuration's program depends on the call.
    pub fn has_variants(&self) -> bool {
        self.variant_defines().next().is_some()
    }

    /// Whether it depends on the argument at this position.
    pub fn is_compiled_for(&self, arg: usize) -> bool {
        self.variant_defines().any(|(_, define)| define.value.any(|expr| *expr == Expr::Arg(arg)))
    }

    /// The variant of `config` that a call with `args` launches.
    pub fn variant(&self, config: &Config, instance: &[Number], args: &[Value]) -> Result<Vec<i64>, Undefined<'_>> {
        if !self.has_variants() {
            return Ok(Vec::new());
        }
        let constants = self.partial_constants(&config.0, instance).0;
        let env = Env { constants: &constants, args, instance, ..Env::default() };
        self.variant_defines().map(|(_, define)| define.constant(&env).map_err(|_| Undefined(define))).collect()
    }

    /// The variant of `config` that the workload at this position launches. Without that workload, only a function with
    /// one variant has any.
    pub fn workload_variant(&self, config: &Config, instance: &[Number], workload: usize) -> Option<Vec<i64>> {
        match self.workloads.get(workload) {
            Some(workload) => self.variant(config, instance, &self.arguments(workload, instance)).ok(),
            None => (!self.has_variants()).then(Vec::new),
        }
    }

    /// The [constants](Self::constants) of `config`, with the values of a variant in their places.
    pub fn variant_constants(&self, config: &Config, instance: &[Number], variant: &[i64]) -> Vec<i64> {
        let mut constants = self.partial_constants(&config.0, instance).0;
        self.variant_defines().zip(variant).for_each(|((constant, _), value)| constants[constant] = *value);
        constants
    }
}
