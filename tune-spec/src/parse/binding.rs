//! `let`, and the patterns that take a tuple, an array or a struct apart.

use super::body::{Body, binder};
use super::compound::mismatch;
use super::image::refuse_image_type;
use super::scope::{Binding, Compound, type_name};
use super::syntax::{type_and_length, untried};
use super::{bare, error};
use crate::expr::{Expr, Kind};
use crate::plan::Statement;
use std::iter::zip;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Macro, Pat, Result, Token};

/// The names of one `let`. They come into scope together, so that `let (a, b) = (b, a)` exchanges the two.
type Names = Vec<(String, Binding)>;

fn scratch_call(written: &syn::Expr) -> Option<&Macro> {
    match untried(written) {
        syn::Expr::Macro(call) if call.mac.path.is_ident("scratch") => Some(&call.mac),
        _ => None,
    }
}

impl Body<'_> {
    pub(super) fn binding(&mut self, local: &syn::Local, out: &mut Vec<Statement>) -> Result<()> {
        let Some(syn::LocalInit { expr, diverge: None, .. }) = &local.init else {
            return Err(error(local, "a `let` needs its value at once", "write `let name = ..;`"));
        };
        let mut names = Names::new();
        match (&local.pat, bare(expr)) {
            // A buffer is no part of a value, so each `scratch!` in a tuple gets its name here.
            (Pat::Tuple(pats), syn::Expr::Tuple(values))
                if pats.elems.len() == values.elems.len()
                    && values.elems.iter().any(|it| scratch_call(it).is_some()) =>
            {
                zip(&pats.elems, &values.elems).try_for_each(|(pat, value)| self.bind(pat, value, &mut names, out))?;
            }
            (pat, _) => self.bind(pat, expr, &mut names, out)?,
        }
        self.scope.bindings.extend(names);
        Ok(())
    }

    fn bind(&mut self, pat: &Pat, written: &syn::Expr, names: &mut Names, out: &mut Vec<Statement>) -> Result<()> {
        if let Some(call) = scratch_call(written) {
            let (name, (ty, len)) = (binder(pat)?, type_and_length(call)?);
            refuse_image_type(&ty)?;
            let (slot, len) = (self.plan.slots.len(), self.scope.of_kind(&len, Kind::Int)?);
            let (element, shape) = self.scope.element_and_shape(&ty)?;
            self.plan.slots.push(element);
            self.plan.shapes.push(shape);
            names.push((name, Binding::Buffer { slot, writable: true }));
            out.push(Statement::Scratch { slot, len });
            return Ok(());
        }
        let mut value = self.scope.compound(written, 0)?;
        if let Pat::Type(typed) = pat {
            value = self.of_type(value, &typed.ty, written)?;
        }
        for number in value.numbers() {
            let local = self.new_local();
            if self.scope.function.may_be_large(&number.expr, &self.plan.large_locals) {
                self.plan.large_locals.push(local);
            }
            out.push(Statement::Let { local, value: std::mem::replace(&mut number.expr, Expr::Local(local)) });
        }
        self.take_apart(pat, value, names)
    }

    /// `value` with the type that its `let` states.
    fn of_type(&self, value: Compound, ty: &syn::Type, at: &syn::Expr) -> Result<Compound> {
        match (ty, value) {
            (syn::Type::Infer(_), value) => Ok(value),
            (syn::Type::Tuple(types), Compound::Tuple(parts)) if types.elems.len() == parts.len() => {
                let parts = zip(parts, &types.elems).map(|(part, ty)| self.of_type(part, ty, at));
                parts.collect::<Result<_>>().map(Compound::Tuple)
            }
            (syn::Type::Tuple(types), found) => Err(mismatch(at, &format!("a tuple of {}", types.elems.len()), &found)),
            (_, value) if type_name(ty).as_deref() == Some("bool") => match &value {
                Compound::Number(typed) if typed.kind == Kind::Bool => Ok(value),
                _ => Err(mismatch(at, "a `bool`", &value)),
            },
            (_, value) => self.scope.converted(value, &self.scope.shape(ty)?, at),
        }
    }

    fn take_apart(&self, pat: &Pat, value: Compound, names: &mut Names) -> Result<()> {
        match (pat, value) {
            (Pat::Type(syn::PatType { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }), value) => {
                self.take_apart(pat, value, names)
            }
            (Pat::Tuple(syn::PatTuple { elems, .. }), Compound::Tuple(parts))
            | (Pat::Slice(syn::PatSlice { elems, .. }), Compound::Array(parts)) => {
                self.take_each(elems, parts, pat, names)
            }
            (Pat::Tuple(_), found) => Err(mismatch(pat, "a tuple", &found)),
            (Pat::Slice(_), found) => Err(mismatch(pat, "an array", &found)),
            (Pat::TupleStruct(fields), value) => {
                self.take_each(&fields.elems, self.fields_of(&fields.path, &value)?.to_vec(), pat, names)
            }
            (Pat::Struct(fields), value) => {
                self.fields_of(&fields.path, &value)?;
                let take =
                    |field: &syn::FieldPat| self.take_apart(&field.pat, value.field(&field.member)?.clone(), names);
                fields.fields.iter().try_for_each(take)
            }
            (_, value) => {
                let name = binder(pat)?;
                if name != "_" && names.iter().any(|(known, _)| *known == name) {
                    return Err(error(pat, format!("`{name}` is given twice"), "rename one"));
                }
                let binding = match value {
                    Compound::Number(typed) => Binding::Value(typed),
                    several => Binding::Compound(several),
                };
                names.push((name, binding));
                Ok(())
            }
        }
    }

    /// The fields of `value`, which must be the struct that `path` names.
    fn fields_of<'v>(&self, path: &syn::Path, value: &'v Compound) -> Result<&'v [Compound]> {
        let (wanted, _) = self.scope.struct_named(path)?;
        match value {
            Compound::Struct { name, parts, .. } if *name == wanted => Ok(parts),
            found => Err(mismatch(path, &format!("a `{wanted}`"), found)),
        }
    }

    /// Gives each pattern its part. A `..` among them stands for any number of parts.
    fn take_each(
        &self,
        pats: &Punctuated<Pat, Token![,]>,
        mut parts: Vec<Compound>,
        at: &impl Spanned,
        names: &mut Names,
    ) -> Result<()> {
        let (mut pats, count) = (Vec::from_iter(pats), parts.len());
        if let Some(rest) = pats.iter().position(|pat| matches!(pat, Pat::Rest(_))) {
            pats.remove(rest);
            parts.drain(rest.min(count)..(rest + count.saturating_sub(pats.len())).min(count));
        }
        if pats.len() != parts.len() {
            let what = format!("this pattern has {} parts, and the value {count}", pats.len());
            return Err(error(at, what, "write one for each, with `_` or `..` for those that are not needed"));
        }
        zip(pats, parts).try_for_each(|(pat, part)| self.take_apart(pat, part, names))
    }
}
