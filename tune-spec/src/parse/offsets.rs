//! `x.whole()`, `x.offset()` and `x.is_aligned(..)`, with which a function takes a view at any element.

use super::scope::{Place, Scope, Typed};
use super::syntax::unborrowed;
use super::{Parser, error, plain_name};
use crate::eval::Env;
use crate::expr::{Binary, Expr, Kind};
use crate::function::{Arg, ArgKind, Offset};
use crate::types::Type;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::{ExprMethodCall, Result};
use tune_core::Number;
use tune_core::arithmetic::{self, MOST_ALIGNMENT};
use tune_core::tuning::Value;

const OFFSET_TYPE: Type = Type::Number(Number::Usize);

/// Adds each `name.method(..)` among `tokens` whose method is one of the three.
fn find_calls(tokens: TokenStream, found: &mut Vec<(String, Ident)>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        if let [.., receiver, TokenTree::Punct(dot), TokenTree::Ident(method)] = &tokens[..at]
            && dot.as_char() == '.'
            && group.delimiter() == Delimiter::Parenthesis
            && ["whole", "offset", "is_aligned"].iter().any(|name| method == name)
            && let Ok(receiver) = syn::parse2::<syn::Expr>(receiver.clone().into())
        {
            found.extend(plain_name(unborrowed(&receiver)).map(|name| (name, method.clone())));
        }
        find_calls(group.stream(), found);
    }
}

impl Parser {
    /// Gives an offset to each buffer on which these tokens call one of the methods. Expressions are read after this.
    pub(super) fn add_offsets(&mut self, tokens: [TokenStream; 2]) {
        let mut calls = Vec::new();
        tokens.into_iter().for_each(|tokens| find_calls(tokens, &mut calls));
        let buffers = self.function.buffers().filter(|(_, buffer)| buffer.image.is_none());
        for buffer in Vec::from_iter(buffers.map(|(arg, _)| arg)) {
            let name = self.function.args[buffer].name.clone();
            let first = |method| calls.iter().find(|call| call.0 == name && call.1 == method).map(|call| &call.1);
            let (whole, offset, is_aligned) = (first("whole"), first("offset"), first("is_aligned"));
            self.attempt(|_| match (whole, offset) {
                (Some(whole), None) => Err(error(
                    whole,
                    format!("nothing says where `{name}` begins in `{name}.whole()`"),
                    format!("give the kernel `{name}.offset()` too, or pass plain `{name}`"),
                )),
                (None, Some(offset)) => Err(error(
                    offset,
                    format!("`{name}.offset()` counts from the start of `{name}.whole()`, which no kernel is given"),
                    format!(
                        "pass `{name}.whole()` in `launch!`; to ask about an address, write `{name}.is_aligned(16)`"
                    ),
                )),
                _ => Ok(()),
            });
            if whole.or(offset).or(is_aligned).is_some() {
                let (function, goes_whole, is_tested) = (&mut self.function, whole.is_some(), is_aligned.is_some());
                function.offsets.push(Offset { arg: function.args.len(), buffer, goes_whole, is_tested });
                function.args.push(Arg { name: format!("{name}.offset()"), kind: ArgKind::Number(OFFSET_TYPE) });
            }
        }
    }
}

impl Scope<'_> {
    /// The offset of the buffer argument that one of the three methods is called on, and the buffer's slot.
    pub(super) fn receiver_with_offset(&self, call: &ExprMethodCall) -> Result<(Offset, usize)> {
        let (method, receiver) = (&call.method, unborrowed(&call.receiver));
        if !matches!(self.place, Place::Require | Place::Body) {
            return Err(error(
                call,
                format!("`{method}` cannot be used here"),
                "use it in `require(..)` or in the body",
            ));
        }
        let name = plain_name(receiver).unwrap_or_default();
        let slot = match self.binding(&name) {
            Some(_) => self.buffer(receiver).map(|(slot, _)| slot),
            None => self.function.buffers().position(|(arg, _)| self.function.args[arg].name == name),
        };
        let not_a_buffer = || {
            let cure = "name the argument itself; for a part of it, add to `x.offset()`";
            error(receiver, format!("`{method}` is for a buffer argument"), cure)
        };
        let slot = slot.ok_or_else(not_a_buffer)?;
        let Some((arg, buffer)) = self.function.buffers().nth(slot) else {
            let cure = "it is aligned for any type, so pass it as it is, with an offset of 0";
            return Err(error(receiver, format!("`{method}` is not for a `scratch!`, which is never a view"), cure));
        };
        if buffer.image.is_some() {
            return Err(error(receiver, format!("`{method}` is not for an image"), "pass it as it is"));
        }
        if method != "is_aligned" && !call.args.is_empty() {
            return Err(error(&call.args, format!("`{method}` takes no argument"), "remove it"));
        }
        Ok((self.function.offset_of(arg).ok_or_else(not_a_buffer)?, slot))
    }

    /// `x.offset()`.
    pub(super) fn offset(&self, call: &ExprMethodCall) -> Result<Typed> {
        Ok(self.widen(Expr::Arg(self.receiver_with_offset(call)?.0.arg), OFFSET_TYPE))
    }

    /// `x.is_aligned(bytes)`, given what reads an integer expression.
    pub(super) fn alignment_test(
        &self,
        call: &ExprMethodCall,
        integer: impl Fn(&syn::Expr) -> Result<Expr>,
    ) -> Result<Typed> {
        let (offset, _) = self.receiver_with_offset(call)?;
        let [written] = Vec::from_iter(&call.args)[..] else {
            return Err(error(&call.method, "`is_aligned` takes a number of bytes", "write `x.is_aligned(16)`"));
        };
        let bytes = integer(written)?;
        let is_name = |part: &Expr| !matches!(part, Expr::Literal(_) | Expr::Unary(..) | Expr::Binary(..));
        if !bytes.any(is_name) && !Env::default().int(&bytes).is_ok_and(|it| arithmetic::is_aligned(0, it).is_some()) {
            let what = format!("an alignment is a power of two of at most {MOST_ALIGNMENT} bytes");
            return Err(error(written, what, "give the size of the kernel's widest load or store, such as 16"));
        }
        let (_, buffer) = self.function.offset_at(offset.arg).expect("the offset is this function's");
        let factors = [Expr::SizeOf(buffer.element.ty), Expr::Literal(Value::Int(buffer.element.width() as i64))];
        let times = |product, factor| Expr::Binary(Binary::Mul, Box::new(product), Box::new(factor));
        let first_byte = factors.into_iter().fold(self.widen(Expr::Arg(offset.arg), OFFSET_TYPE).expr, times);
        Ok(Typed::new(Expr::Binary(Binary::IsAligned, Box::new(first_byte), Box::new(bytes)), Kind::Bool))
    }

    /// The name of the buffer in `slot`, if kernels get it by `whole()`.
    pub(super) fn name_if_whole(&self, slot: usize) -> Option<&str> {
        let (arg, _) = self.function.buffers().nth(slot)?;
        self.function.offset_of(arg).filter(|offset| offset.goes_whole).map(|_| &*self.function.args[arg].name)
    }
}
