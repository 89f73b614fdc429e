//! Small readings of Rust's syntax, and the form of an error, which every part of the parser uses.

use crate::limits;
use std::fmt::Display;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Error, ExprMethodCall, GenericArgument, Macro, PathArguments, Result, Token};

/// An error at `tokens` that says what is wrong and what to do.
pub(super) fn error(tokens: &impl Spanned, what: impl Display, cure: impl Display) -> Error {
    Error::new(tokens.span(), format!("{what}\nhelp: {cure}"))
}

/// Names in backticks, for a message that lists the choices.
pub(super) fn listed<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

pub(super) fn too_deep(at: &impl syn::spanned::Spanned) -> Error {
    let what = format!("this is nested or chained past the limit of {} levels", limits::DEPTH);
    error(at, what, "split it with `let` or `define`")
}

/// `expr` without the parentheses, visible or not, around it.
pub(super) fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

/// The name, if `expr` is just one.
pub(super) fn plain_name(expr: &syn::Expr) -> Option<String> {
    match bare(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident().map(|ident| ident.unraw().to_string()),
        _ => None,
    }
}

/// The text, if `expr` is a string literal.
pub(super) fn string(expr: &syn::Expr) -> Option<String> {
    match bare(expr) {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// The elements of an array, or else `expr` alone.
pub(super) fn one_or_many(expr: &syn::Expr) -> Vec<&syn::Expr> {
    match bare(expr) {
        syn::Expr::Array(array) => array.elems.iter().collect(),
        other => vec![other],
    }
}

pub(super) fn last_segment<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::PathSegment> {
    match ty {
        syn::Type::Group(group) => last_segment(&group.elem, name),
        syn::Type::Path(path) => path.path.segments.last().filter(|segment| segment.ident == name),
        _ => None,
    }
}

/// The `T` of `Name<T>`.
pub(super) fn type_argument<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    match &last_segment(ty, name)?.arguments {
        PathArguments::AngleBracketed(inside) => match inside.args.first()? {
            GenericArgument::Type(argument) => Some(argument),
            _ => None,
        },
        _ => None,
    }
}

/// An argument's attribute with this name, of which there may be one.
pub(super) fn argument_attribute<'a>(arg: &'a syn::PatType, name: &str) -> Result<Option<&'a syn::Attribute>> {
    let mut found = arg.attrs.iter().filter(|attr| attr.path().is_ident(name));
    match (found.next(), found.next()) {
        (_, Some(again)) => Err(error(again, format!("`#[{name}]` is given twice"), "keep one")),
        (first, None) => Ok(first),
    }
}

/// `expr` without a trailing `?`. Every step that can fail ends the call when it does, so the mark adds nothing.
pub(super) fn untried(expr: &syn::Expr) -> &syn::Expr {
    match bare(expr) {
        syn::Expr::Try(tried) => untried(&tried.expr),
        other => other,
    }
}

/// What `scratch!` and `local!` take.
pub(super) fn type_and_length(call: &Macro) -> Result<(syn::Type, syn::Expr)> {
    call.parse_body_with(|input: ParseStream| {
        let (ty, _, len) = (input.parse()?, input.parse::<Token![,]>()?, input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok((ty, len))
    })
}

/// `expr` without the `&`, `&mut` and `?` that a call of an ordinary function would need.
pub(super) fn unborrowed(expr: &syn::Expr) -> &syn::Expr {
    match untried(expr) {
        syn::Expr::Reference(borrow) => unborrowed(&borrow.expr),
        other => other,
    }
}

/// The call, if `expr` is `x.slice(..)` or `x.slice_mut(..)`.
pub(super) fn slice_call(expr: &syn::Expr) -> Option<&ExprMethodCall> {
    match unborrowed(expr) {
        syn::Expr::MethodCall(call) if call.method == "slice" || call.method == "slice_mut" => Some(call),
        _ => None,
    }
}

/// The call, if `expr` is `x.cast::<U>()` or `x.cast_mut::<U>()`.
pub(super) fn cast_call(expr: &syn::Expr) -> Option<&ExprMethodCall> {
    match unborrowed(expr) {
        syn::Expr::MethodCall(call) if call.method == "cast" || call.method == "cast_mut" => Some(call),
        _ => None,
    }
}

/// The call, if `expr` is `x.whole()`.
pub(super) fn whole_call(expr: &syn::Expr) -> Option<&ExprMethodCall> {
    match unborrowed(expr) {
        syn::Expr::MethodCall(call) if call.method == "whole" => Some(call),
        _ => None,
    }
}

/// Refuses what can only be a kernel's argument, where something else is expected.
pub(super) fn refuse_operand(expr: &syn::Expr) -> Result<()> {
    match unborrowed(expr) {
        _ if slice_call(expr).is_some() => Err(error(
            expr,
            "a slice can only be a kernel's argument",
            "write it inside `launch!`; to fill or copy part of a buffer, launch a kernel on the slice",
        )),
        _ if whole_call(expr).is_some() => Err(error(
            expr,
            "`whole()` can only be a kernel's argument",
            "write it inside `launch!`, with no slice; `fill!`, `copy!` and `symbols` take the buffer itself",
        )),
        _ if cast_call(expr).is_some() => {
            Err(error(expr, "a cast of a buffer can only be a kernel's argument", "write it inside `launch!`"))
        }
        syn::Expr::Macro(call) if call.mac.path.is_ident("local") => Err(error(
            expr,
            "`local!` can only be a kernel's argument",
            "write it inside `launch!`; its length can be a `let`",
        )),
        syn::Expr::Macro(call) if call.mac.path.is_ident("sampler") => {
            Err(error(expr, "`sampler!` can only be a kernel's argument", "write it inside `launch!`"))
        }
        syn::Expr::Index(index) if matches!(bare(&index.index), syn::Expr::Range(_)) => {
            Err(error(expr, "a buffer cannot be indexed", "write `x.slice(a..b)` as a kernel's argument"))
        }
        _ => Ok(()),
    }
}
