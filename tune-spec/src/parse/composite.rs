//! Arrays and structs: their parts in expressions, and their literals in `workload(..)` and `#[fill]`.

use super::scope::{Compound, Place, Scope, Typed};
use super::{bare, error, listed, plain_name};
use crate::function::ArgKind;
use crate::shape::{Member, Shape};
use syn::Result;
use syn::ext::IdentExt;

pub(super) fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}

/// What a struct's literal gives each member. After `..` any may be left out, and padding always may.
pub(super) fn given<'a>(
    written: &'a syn::Expr,
    name: &str,
    members: &[Member],
) -> Option<Result<Vec<Option<&'a syn::Expr>>>> {
    let (path, values, has_rest): (_, Vec<(String, &syn::Expr)>, _) = match bare(written) {
        syn::Expr::Struct(literal) => {
            if let Some(rest) = &literal.rest {
                return Some(Err(error(rest, "the rest cannot come from another value", "end with `..` alone")));
            }
            let values = literal.fields.iter().map(|field| (member_name(&field.member), &field.expr));
            (&literal.path, values.collect(), literal.dot2_token.is_some())
        }
        syn::Expr::Call(call) => match &*call.func {
            syn::Expr::Path(path) if path.path.segments.last()?.ident == name => {
                (&path.path, call.args.iter().enumerate().map(|(at, value)| (at.to_string(), value)).collect(), false)
            }
            _ => return None,
        },
        _ => return None,
    };
    for (at, (field, value)) in values.iter().enumerate() {
        if members.iter().all(|member| member.name != *field) {
            let cure = format!("use one of {}", listed(members.iter().map(|member| &member.name)));
            return Some(Err(error(value, format!("`{name}` has no field `{field}`"), cure)));
        }
        if values[..at].iter().any(|(earlier, _)| earlier == field) {
            return Some(Err(error(value, format!("`{field}` is given twice"), "keep one")));
        }
    }
    let value = |member: &Member| match values.iter().find(|(field, _)| *field == member.name) {
        None if !has_rest && !member.name.starts_with('_') => {
            Err(error(path, format!("this `{name}` has no value for `{}`", member.name), "add it, or end with `..`"))
        }
        found => Ok(found.map(|(_, value)| *value)),
    };
    Some(members.iter().map(value).collect())
}

/// What a `#[fill]` says for each [field](Shape::fields). What is no struct's literal serves all the fields inside.
pub(super) fn fills<'a>(written: Option<&'a syn::Expr>, shape: &Shape) -> Result<Vec<Option<&'a syn::Expr>>> {
    Ok(match shape {
        Shape::Array { of, len } if !matches!(**of, Shape::Number(_)) => fills(written, of)?.repeat(*len),
        Shape::Struct { name, members } => {
            let values = written.and_then(|written| given(written, name, members)).transpose()?;
            let mut all = Vec::new();
            for (at, member) in members.iter().enumerate() {
                let is_padding = member.name.starts_with('_');
                let value = match values.as_ref().map(|values| values[at]) {
                    Some(Some(value)) if is_padding => {
                        return Err(error(
                            value,
                            "a field whose name begins with `_` is padding, and holds zeros",
                            "leave it out",
                        ));
                    }
                    Some(value) => value,
                    None => written.filter(|_| !is_padding),
                };
                all.extend(fills(value, &member.shape)?);
            }
            all
        }
        _ => vec![written],
    })
}

impl Scope<'_> {
    /// `step.count` or `wind[0]`.
    pub fn part(&self, written: &syn::Expr, depth: usize) -> Result<Typed> {
        if self.place != Place::Body {
            return self.name(&self.part_name(written)?, written);
        }
        match self.compound(written, depth)? {
            Compound::Number(typed) => Ok(typed),
            _ => Err(error(written, "this is not a single number", "name a field or an element of it")),
        }
    }

    fn part_name(&self, written: &syn::Expr) -> Result<String> {
        match bare(written) {
            syn::Expr::Field(field) => Ok(format!("{}.{}", self.part_name(&field.base)?, member_name(&field.member))),
            syn::Expr::Index(index) => {
                Ok(format!("{}[{}]", self.part_name(&index.expr)?, self.constant_int(&index.index)?))
            }
            whole => match self.composite(whole) {
                Some(arg) => Ok(self.function.args[arg].name.clone()),
                None => Err(error(
                    whole,
                    "this has no parts that the tuner knows",
                    "only an array or a struct that is passed by value has",
                )),
            },
        }
    }

    /// The position of the array or struct argument that `written` names, if it names one.
    pub fn composite(&self, written: &syn::Expr) -> Option<usize> {
        let name = plain_name(written).filter(|name| self.binding(name).is_none() && self.package.is_in_function())?;
        self.function.args.iter().position(|arg| arg.name == name && matches!(arg.kind, ArgKind::Composite(_)))
    }

    /// What a literal gives each of a shape's [leaves](Shape::leaves). One that is left out is zero.
    pub fn literal_parts<'a>(
        &self,
        written: Option<&'a syn::Expr>,
        shape: &Shape,
    ) -> Result<Vec<Option<&'a syn::Expr>>> {
        let Some(written) = written else { return Ok(vec![None; shape.numbers()]) };
        let parts: Vec<(Option<&syn::Expr>, &Shape)> = match (shape, bare(written)) {
            (Shape::Number(_), _) => return Ok(vec![Some(written)]),
            (Shape::Array { of, len }, syn::Expr::Array(array)) if array.elems.len() == *len => {
                array.elems.iter().map(|value| (Some(value), &**of)).collect()
            }
            (Shape::Array { of, len }, syn::Expr::Repeat(repeat)) if self.constant_int(&repeat.len)? == *len as i64 => {
                vec![(Some(&*repeat.expr), &**of); *len]
            }
            (Shape::Array { len, .. }, _) => {
                return Err(error(
                    written,
                    format!("expected an array of {len}"),
                    format!("write `[a, b, ..]` or `[a; {len}]`"),
                ));
            }
            (Shape::Struct { name, members }, _) => {
                let expected = || {
                    error(written, format!("expected a `{name}`"), format!("write `{name} {{ .. }}` with its fields"))
                };
                let values = given(written, name, members).ok_or_else(expected)??;
                values.into_iter().zip(members.iter().map(|member| &member.shape)).collect()
            }
        };
        let parts = parts.into_iter().map(|(value, shape)| self.literal_parts(value, shape));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }
}
