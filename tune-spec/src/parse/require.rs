//! `require(..)`, and whether it leaves anything to tune.

use super::Parser;
use super::attribute::Attribute;
use super::scope::Place;
use crate::expr::{Expr, Kind};
use crate::nearest::Known;
use proc_macro2::Span;
use syn::{Error, Result};

impl Parser {
    pub(super) fn requires(&mut self, attribute: &Attribute) -> Vec<syn::Expr> {
        let mut written = Vec::new();
        for option in attribute.all("require") {
            self.attempt(|_| option.list().map(|exprs| written.extend(exprs)));
        }
        for expr in &written {
            self.attempt(|parser| {
                let require: Expr = parser.scope(Place::Require).of_kind(expr, Kind::Bool)?;
                parser.function.requires.push(require);
                Ok(())
            });
        }
        written
    }

    /// Refuses a space that is empty whatever the device, and a `default(..)` that is outside it.
    pub(super) fn check_space(&self, attribute: &Attribute, requires: &[syn::Expr]) -> Result<()> {
        let function = &self.function;
        let at_option = |name| attribute.all(name).next().map_or(Span::call_site(), |option| option.name.span());
        let refuse = |empty: crate::nearest::Empty, context: String| match empty.requirement {
            Some(index) => Error::new_spanned(&requires[index], format!("{context}{empty}")),
            None => Error::new(at_option("define"), empty),
        };
        let instance = &function.instances()[0];
        let known = Known { instance, ..Known::default() };
        let nearest = function.nearest_valid(&known).map_err(|empty| refuse(empty, String::new()))?;
        let ignored = function.params.iter().enumerate().find(|(index, param)| {
            function.conditions[*index].is_none()
                && param.default.is_some_and(|default| default != nearest.0[*index] as usize)
        });
        if let Some((_, param)) = ignored {
            let mut asked = nearest.clone();
            function
                .params
                .iter()
                .zip(&mut asked.0)
                .for_each(|(param, at)| *at = param.default.map_or(*at, |to| to as u32));
            let (constants, _) = function.partial_constants(&asked.0, instance);
            let env = crate::eval::Env { constants: &constants, instance, ..Default::default() };
            let fixed = |require: &&Expr| !require.any(|expr| matches!(expr, Expr::Arg(_) | Expr::Device(_)));
            let broken = function.requires.iter().filter(fixed).find(|require| !env.holds(require));
            let what =
                broken.map_or("a `define`".to_owned(), |require| format!("`require({})`", function.show(require)));
            let message = format!("the default breaks {what}\nhelp: choose another value of `{}`", param.name);
            return Err(Error::new(at_option("default"), message));
        }
        for workload in &function.workloads {
            let context = || format!("for `{}`, ", function.show_workload(workload));
            function.check_some_configuration(workload).map_err(|empty| refuse(empty, context()))?;
        }
        Ok(())
    }
}
