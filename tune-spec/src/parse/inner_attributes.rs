//! Rust's attributes inside a function and inside `#[tunable(..)]`, which the plan has no place for.
//!
//! A cache serves every build of a package, so a plan cannot depend on a `#[cfg]`. All that is under one is part of the
//! plan, and a build in which it is off is refused.

use super::Parser;
use super::assumption::Assumption;
use super::attribute::separated;
use super::ignored::Ignored;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{FnArg, ItemFn, Meta};

/// Attributes that say nothing about what runs. The last two are tools, with names of their own after `::`.
const HARMLESS: [&str; 8] = ["allow", "deny", "doc", "expect", "forbid", "warn", "clippy", "rustfmt"];

impl Parser {
    /// Looks at tokens, so that no place is missed: not a part of a statement, nor the inside of `launch!`.
    pub(super) fn inner_attributes(&mut self, options: TokenStream, item: &ItemFn) {
        let statements = item.block.stmts.iter().map(ToTokens::to_token_stream);
        for tokens in [options].into_iter().chain(statements) {
            attributes_in(tokens).iter().for_each(|meta| self.inner_attribute(meta, &quote!(all())));
        }
        // The compiler sees the signature, and itself refuses an attribute that it does not know.
        for meta in attributes_in(item.sig.to_token_stream()).iter().filter(|meta| is_conditional(meta)) {
            self.inner_attribute(meta, &quote!(all()));
        }
        if let Some(FnArg::Typed(queue)) = item.sig.inputs.first() {
            let ours = queue.attrs.iter().filter(|attribute| !is_conditional(&attribute.meta));
            ours.for_each(|attribute| self.inner_attribute(&attribute.meta, &quote!(all())));
        }
    }

    /// `applies` is the condition of the `cfg_attr`s around it.
    fn inner_attribute(&mut self, meta: &Meta, applies: &TokenStream) {
        let Some(name) = meta.path().segments.first().map(|first| &first.ident) else { return };
        match meta {
            Meta::List(list) if name == "cfg" => {
                let condition = &list.tokens;
                self.assume(Assumption { predicate: quote!(any(not(#applies), #condition)), span: name.span() });
            }
            Meta::List(list) if name == "cfg_attr" => {
                let mut tokens = list.tokens.clone().into_iter();
                let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
                let condition: TokenStream = tokens.by_ref().take_while(|token| !is_comma(token)).collect();
                for inner in separated::<Meta>(tokens.collect()).unwrap_or_default() {
                    self.inner_attribute(&inner, &quote!(all(#applies, #condition)));
                }
            }
            _ if HARMLESS.iter().any(|harmless| name == harmless) => {}
            _ => self.ignore(Ignored::Attribute { name: name.to_string() }, name.span()),
        }
    }

    fn assume(&mut self, assumption: Assumption) {
        match crate::cfg::evaluate(assumption.predicate.clone(), &|_| None) {
            Some(true) => {}
            Some(false) => self.attempt(|_| Err(assumption.error())),
            None => self.assumptions.push(assumption),
        }
    }
}

fn is_conditional(meta: &Meta) -> bool {
    meta.path().is_ident("cfg") || meta.path().is_ident("cfg_attr")
}

/// Every `#[..]` and `#![..]` in `tokens`, at any depth.
fn attributes_in(tokens: TokenStream) -> Vec<Meta> {
    let (mut found, mut is_after_hash) = (Vec::new(), false);
    for token in tokens {
        match &token {
            TokenTree::Group(group) if is_after_hash && group.delimiter() == Delimiter::Bracket => {
                found.extend(syn::parse2::<Meta>(group.stream()));
            }
            TokenTree::Group(group) => found.extend(attributes_in(group.stream())),
            _ => {}
        }
        let punct = if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' };
        is_after_hash = punct == '#' || (is_after_hash && punct == '!');
    }
    found
}
