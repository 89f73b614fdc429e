//! Generates the call that saves a launch's arguments, which is compiled only with the runtime's feature `capture`.

use crate::expr::{element_type, number_type};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use tune_spec::function::{Access, ArgKind, Function};

/// `names` are those of the arguments after the queue, and `call` is the expression for their `Call`.
pub fn capture(function: &Function, queue: &Ident, names: &[Ident], call: &TokenStream) -> TokenStream {
    let mut buffers = 0..;
    let arguments = function.args.iter().zip(names).filter_map(|(arg, name)| {
        let ArgKind::Buffer(buffer) = &arg.kind else {
            return Some(quote!((::core::stringify!(#name), __tune::Argument::Scalar(&#name))));
        };
        let index: usize = buffers.next()?;
        let (element, number) = (element_type(function, buffer.element), number_type(function, buffer.element.ty));
        let view = quote!(__tune::Source::<#element>::view(&*#name));
        (buffer.access != Access::Out).then(|| {
            quote!((::core::stringify!(#name), __tune::Argument::Buffer(#index, #view, <#number as __tune::Number>::NAME)))
        })
    });
    quote! {
        ::tune_runtime::__if_capture! {
            // SAFETY: the buffers are borrowed, and each view is of the type named beside it.
            unsafe { __tune::capture(#queue, #call, ::core::env!("CARGO_MANIFEST_DIR"), &[#(#arguments),*]) };
        }
    }
}
