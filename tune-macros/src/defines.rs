//! Generates what the runtime knows of `define`s.

use crate::expr::{compile, number_type};
use proc_macro2::TokenStream;
use quote::quote;
use tune_core::Number;
use tune_spec::expr::Expr;
use tune_spec::function::{Define, DefineKind, Function};
use tune_spec::types::Type;

pub fn defines(function: &Function) -> TokenStream {
    let each = function.defines.iter().map(|Define { name, kind, .. }| {
        let kind = match kind {
            DefineKind::Int => quote!(Int),
            DefineKind::Float(None | Some(Type::Number(Number::F64))) => quote!(Double),
            DefineKind::Float(Some(Type::Number(_))) => quote!(Single),
            DefineKind::Float(Some(Type::Generic(index))) => quote!(OfType(#index)),
            DefineKind::Text(choices) => quote!(Text(&[#(#choices),*])),
        };
        quote!(__tune::Define { name: #name, kind: __tune::DefineKind::#kind })
    });
    quote!(&[#(#each),*])
}

/// A `define`'s value as it stands among the constants.
pub fn constant(function: &Function, define: &Define) -> TokenStream {
    let value = compile(function, &define.value);
    if let DefineKind::Float(_) = define.kind { quote!(f64::to_bits(#value) as i64) } else { quote!(#value as i64) }
}

/// Generates the function that appends the `define`s' values to the parameters', given the types' names. A `define`
/// that names an argument gets 0.
pub fn derive(function: &Function) -> TokenStream {
    let steps = function.defines.iter().map(|define| {
        let value = if define.is_per_call { quote!(0) } else { constant(function, define) };
        quote!(let value = #value; constants.push(value);)
    });
    let body = quote!({ #(#steps)* Some(()) });
    let names_generic = |expr: &Expr| matches!(expr, Expr::SizeOf(Type::Generic(_)) | Expr::Cast(_, Type::Generic(_)));
    if !function.defines.iter().any(|define| define.value.any(names_generic)) {
        return quote!(|_, constants| #body);
    }
    let generics = (0..function.generics.len()).map(|index| number_type(function, Type::Generic(index)));
    let arms = function.instances().into_iter().map(|instance| {
        let names = instance.iter().map(|number| number.name());
        let types = instance.iter().map(|number| number_type(function, Type::Number(*number)));
        quote!([#(#names),*] => derive::<#(#types),*>(constants),)
    });
    quote!(|types, constants| {
        fn derive<#(#generics: ::tune_runtime::Scalar),*>(constants: &mut ::std::vec::Vec<i64>) -> Option<()> #body
        match types {
            #(#arms)*
            _ => None,
        }
    })
}
