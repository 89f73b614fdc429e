//! What is generated only for a function that has a `#[packed]` input.

use crate::buffer::packed_length;
use crate::params::field;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use tune_spec::function::Function;
use tune_spec::packed::PackedInput;

/// The method of `CompiledCall` that gives those inputs' lengths.
pub fn lengths(function: &Function) -> Option<TokenStream> {
    let (slots, lengths): (Vec<_>, Vec<_>) =
        function.packed_inputs().map(|input| (input.slot, packed_length(function, input))).unzip();
    (!slots.is_empty()).then(|| {
        quote! {
            #[inline]
            fn packed_length(&self, index: usize, constants: &[i64]) -> Option<__tune::Length> {
                match index { #(#slots => Some(#lengths),)* _ => None }
            }
        }
    })
}

/// The bound that makes a plain call a compile error. A bound without a lifetime would be refused where it is written.
pub fn refusing_bound(function: &Function, module: &Ident) -> Option<syn::WherePredicate> {
    function
        .packed_inputs()
        .next()
        .map(|_| syn::parse_quote_spanned!(module.span()=> for<'__any> &'__any (): #module::__PlainCall))
}

/// The module's items. `scalars` declares the arguments that `explain` takes after the queue, `bounds` its type
/// parameters, and `call` is the expression for their `CompiledCall`.
pub fn items(
    function: &Function,
    bounds: &TokenStream,
    scalars: &TokenStream,
    call: &TokenStream,
) -> Option<TokenStream> {
    let (ident, first) = (&function.ident, &function.args[function.packed_inputs().next()?.arg].name);
    let message = format!("`{ident}` cannot choose its own constants, since `{first}` is packed for certain ones");
    let label = format!("call `{ident}_tuning::with_params`");
    let note =
        format!("take the constants from `{ident}_tuning::explain`, pack `{first}` for them, and keep them with it");
    let params = Ident::new("params", Span::mixed_site());
    let length = |PackedInput { slot, arg, .. }| {
        let name = &function.args[arg].name;
        let (item, doc) = (
            format_ident!("len_of_{name}"),
            format!("How many elements `{name}` has once it is packed for these constants."),
        );
        quote! {
            #[doc = #doc]
            pub fn #item #bounds(#params: impl ::core::borrow::Borrow<Params>, #scalars) -> ::tune_runtime::Result<usize> {
                __tune::packed_len(#call, #slot, &#params.borrow().to_values())
            }
        }
    };
    let lengths = function.packed_inputs().map(length);
    let fields = function.packing_params().into_iter().map(|param| field(&function.params[param]));
    Some(quote! {
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait __PlainCall {}

        // Without this, the compiler would advise adding an implementation.
        #[diagnostic::do_not_recommend]
        impl __PlainCall for ::core::convert::Infallible {}

        impl Params {
            /// Whether data that is packed for these constants also serves `other`.
            pub fn packs_like(&self, other: &Self) -> bool {
                #(self.#fields == other.#fields)&&*
            }
        }

        #(#lengths)*
    })
}
