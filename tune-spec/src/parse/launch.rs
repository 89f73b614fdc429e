//! `launch!`.

use super::attribute::{Item, check_names, separated};
use super::body::Body;
use super::{error, one_or_many};
use crate::expr::{Expr, Kind};
use crate::plan::{Launch, Operand};
use crate::types::Type;
use syn::{Macro, Result};

const USAGE: &str = "write `launch!(kernel(arguments), global = .., local = ..)`";

impl Body<'_> {
    pub(super) fn launch(&mut self, call: &Macro) -> Result<Launch> {
        if !self.in_unsafe {
            let cure = "wrap it in `unsafe { .. }`: you vouch for the kernel's argument types and bounds";
            return Err(error(&call.path, "`launch!` is unsafe", cure));
        }
        let items: Vec<Item> = separated(call.tokens.clone())?;
        let Some((kernel, settings)) = items.split_first().filter(|(kernel, _)| kernel.is_list()) else {
            return Err(error(call, "`launch!` begins with the kernel and its arguments", USAGE));
        };
        check_names(settings, &["global", "groups", "local", "shared", "symbols"], &[], "`launch!`")?;
        let setting = |name| settings.iter().find(|item| item.name == name);
        let local = setting("local").map(|item| self.sizes(item)).transpose()?;
        let (extent, in_groups) = match (setting("global"), setting("groups")) {
            (Some(global), None) => (self.sizes(global)?, false),
            (None, Some(groups)) if local.is_some() => (self.sizes(groups)?, true),
            (None, Some(groups)) => {
                return Err(error(&groups.name, "`groups` needs the size of a group", "add `local = ..`"));
            }
            (Some(_), Some(groups)) => {
                return Err(error(&groups.name, "`global` and `groups` say the same thing", "keep one"));
            }
            (None, None) => return Err(error(call, "this launch has no size", USAGE)),
        };
        if let Some(item) = setting("local").filter(|_| local.as_ref().is_some_and(|local| local.len() != extent.len()))
        {
            let what = format!("the launch has {} dimensions, and `local` another number", extent.len());
            return Err(error(item.value()?, what, "give both the same number, with 1 where a group has no depth"));
        }
        let symbol = |item: &Item| Ok((item.key(), self.slot(item.value()?, false)?));
        let symbols =
            setting("symbols").map_or(Ok(Vec::new()), |item| item.list()?.iter().map(symbol).collect::<Result<_>>())?;
        let shared = setting("shared").map(|item| self.scope.of_kind(item.value()?, Kind::Int)).transpose()?;
        let operands = kernel.list()?.iter().map(|expr| self.operand(expr)).collect::<Result<_>>()?;
        let kernels = &mut self.plan.kernels;
        let kernel = kernels.iter().position(|known| *known == kernel.key()).unwrap_or_else(|| {
            kernels.push(kernel.key());
            kernels.len() - 1
        });
        Ok(Launch { kernel, operands, extent, in_groups, local, shared, symbols })
    }

    fn sizes(&self, item: &Item) -> Result<Vec<Expr>> {
        let sizes = one_or_many(item.value()?);
        if !(1..=3).contains(&sizes.len()) {
            return Err(error(
                item.value()?,
                "a launch has one to three dimensions",
                "write `x`, `[x, y]` or `[x, y, z]`",
            ));
        }
        sizes.into_iter().map(|size| self.scope.of_kind(size, Kind::Int)).collect()
    }

    fn operand(&self, expr: &syn::Expr) -> Result<Operand> {
        if let Some((slot, _)) = self.scope.buffer(expr) {
            return Ok(Operand::Buffer(slot));
        }
        let typed = self.scope.typed(expr, 0)?;
        match typed.ty {
            Some(Type::Number(number)) if !number.is_portable() => {
                Err(error(expr, format!("a kernel cannot take a `{}`", number.name()), "cast it: `.. as u32`"))
            }
            Some(ty) => Ok(Operand::Scalar(typed.narrow(ty), ty)),
            None => {
                let example = if typed.kind == Kind::Float { "f32" } else { "u32" };
                Err(error(expr, "a computed kernel argument needs a type", format!("cast it: `(..) as {example}`")))
            }
        }
    }
}
