//! The function that callers see.

use crate::buffer::buffer_type;
use crate::expr::{composite_alias, element_type, number_type};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, ItemFn, Pat, PatType, parse_quote};
use tune_spec::function::ArgKind;
use tune_spec::parse::Parsed;

pub fn module_name(parsed: &Parsed) -> Ident {
    format_ident!("{}_tuning", parsed.function.ident, span = parsed.item.sig.ident.span())
}

fn typed_args(item: &mut ItemFn) -> impl Iterator<Item = &mut PatType> {
    item.sig.inputs.iter_mut().filter_map(|arg| match arg {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    })
}

/// The names of the queue and then of the other arguments.
pub fn arg_names(item: &ItemFn) -> Vec<Ident> {
    let name = |arg: &mut PatType| match &*arg.pat {
        Pat::Ident(name) => Some(name.ident.clone()),
        _ => None,
    };
    typed_args(&mut item.clone()).filter_map(name).collect()
}

fn remove_markers(item: &mut ItemFn) {
    for arg in typed_args(item) {
        // An argument that is turned off is refused in the module, and would only add errors here.
        arg.attrs.retain(|attr| !attr.path().is_ident("cfg"));
        arg.attrs.retain(|attr| {
            !["len", "size", "out", "fill", "compare", "uncached", "packed"]
                .iter()
                .any(|name| attr.path().is_ident(name))
        });
    }
}

pub fn function(parsed: &Parsed) -> TokenStream {
    let (function, mut item) = (&parsed.function, parsed.item.clone());
    remove_markers(&mut item);
    let mut written = Vec::new();
    for (typed, arg) in typed_args(&mut item).skip(1).zip(&function.args) {
        if let (ArgKind::Buffer(buffer), syn::Type::Reference(reference)) = (&arg.kind, &*typed.ty) {
            written.push(reference.elem.clone());
            let alias = buffer.element.composite.map(|id| composite_alias(function, id).into_token_stream());
            let element = alias.unwrap_or_else(|| element_type(function, buffer.element));
            *typed.ty = syn::Type::Verbatim(buffer_type(function, buffer, element));
        }
        if let Pat::Ident(name) = &mut *typed.pat {
            name.mutability = None;
        }
    }
    item.sig.generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::tune_runtime::Scalar)));
    let generics =
        (0..function.generics.len()).map(|index| number_type(function, tune_spec::types::Type::Generic(index)));
    let (module, names) = (module_name(parsed), arg_names(&item));
    let (queue, args) = (&names[0], &names[1..]);
    // A function without parameters is often there only to be another's reference.
    let mut maybe_unused = function.params.is_empty().then(|| quote!(#[allow(dead_code)]));
    if let Some(bound) = crate::packed::refusing_bound(function, &module) {
        item.sig.generics.make_where_clause().predicates.push(bound);
        maybe_unused = Some(quote!(#[allow(dead_code, private_bounds)]));
    }
    let ItemFn { attrs, vis, sig, .. } = item;
    quote! {
        #(#attrs)*
        #maybe_unused
        #[allow(clippy::too_many_arguments)]
        #vis #sig {
            // The signature no longer names `Buffer`, whose import would otherwise look unused.
            #(let _: ::core::marker::PhantomData<#written>;)*
            // SAFETY: the author vouched for each `launch!`.
            unsafe { #module::launch::<#(#generics),*>(#queue, ::core::option::Option::None, #(#args),*) }.map_err(::core::convert::From::from)
        }
    }
}

/// Stands in for a function with a mistake in it, so that its callers add no errors of their own.
pub fn placeholder(item: TokenStream) -> TokenStream {
    if tune_spec::parse::check_nesting(&item).is_err() {
        return TokenStream::new();
    }
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else { return item };
    remove_markers(&mut function);
    function.attrs.push(parse_quote!(#[allow(unused)]));
    *function.block = parse_quote!({ ::core::unreachable!() });
    function.into_token_stream()
}
