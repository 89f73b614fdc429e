//! Generates the call that saves a launch's arguments, which is compiled only with the runtime's feature `capture`.

use crate::expr::{argument, number_type};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use tune_core::tuning::Access;
use tune_spec::function::{ArgKind, Function};

/// `names` are those of the arguments after the queue, and `call` is the expression for their `CompiledCall`.
pub fn capture(function: &Function, queue: &Ident, names: &[Ident], call: &TokenStream) -> TokenStream {
    let mut buffers = 0..;
    let arguments = function.args.iter().zip(names).filter_map(|(arg, name)| {
        if let ArgKind::Composite(whole) = &arg.kind {
            // The struct need not be `Debug`, so its literal is written from its numbers.
            let literal = whole.shape.show(&mut || "\0".into()).replace('{', "{{").replace('}', "}}").replace('\0', "{:?}");
            let numbers = whole.leaves.clone().map(|leaf| argument(function, leaf, |arg| names[arg].to_token_stream()));
            return Some(quote!((::core::stringify!(#name), __tune::Argument::Scalar(&::core::format_args!(#literal, #(#numbers),*)))));
        }
        let ArgKind::Buffer(buffer) = &arg.kind else {
            return Some(quote!((::core::stringify!(#name), __tune::Argument::Scalar(&#name))));
        };
        let index: usize = buffers.next()?;
        if buffer.access == Access::Out || buffer.packed.is_some() {
            return Some(quote!((::core::stringify!(#name), __tune::Argument::Unsaved { index: #index })));
        }
        let (view, number) = (crate::buffer::view(function, buffer, queue, name), number_type(function, buffer.element.ty));
        Some(quote!((::core::stringify!(#name), __tune::Argument::Buffer { index: #index, view: #view, number: <#number as __tune::Primitive>::NAME })))
    });
    quote! {
        ::tune_runtime::__if_capture! {
            // SAFETY: the buffers are borrowed, and each view is of the type named beside it.
            unsafe { __tune::capture(#queue, #call, ::core::env!("CARGO_MANIFEST_DIR"), &[#(#arguments),*]) };
        }
    }
}
