//! The code for the buffers that a function takes at any element. Each has a field in `__Call` for its view's offset.

use crate::buffer::view;
use crate::expr::field;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use tune_spec::function::{BufferArg, Function, Offset};

/// Each offset, with its buffer and that one's slot.
fn with_buffers(function: &Function) -> impl Iterator<Item = (Offset, &BufferArg, usize)> {
    function.buffers().zip(0..).filter_map(|((arg, buffer), slot)| Some((function.offset_of(arg)?, buffer, slot)))
}

pub fn fields(function: &Function) -> Vec<Ident> {
    function.offsets.iter().map(|offset| field(offset.arg)).collect()
}

/// `CompiledCall::offset`.
pub fn method(function: &Function) -> TokenStream {
    let arms = with_buffers(function).map(|(Offset { arg, goes_whole, is_tested, .. }, _, slot)| {
        let field = field(arg);
        quote!(#slot => Some((__tune::OffsetUse { goes_whole: #goes_whole, is_tested: #is_tested }, self.#field)),)
    });
    quote! {
        #[inline]
        fn offset(&self, index: usize) -> Option<(__tune::OffsetUse, usize)> {
            match index { #(#arms)* _ => None }
        }
    }
}

/// The statements that give the `__Call` named `call` the offsets of the arguments, which have these `names`.
pub fn set(function: &Function, queue: &Ident, names: &[Ident], call: &Ident) -> TokenStream {
    let set = |(offset, buffer, slot): (Offset, _, usize)| {
        let (field, view) = (field(offset.arg), view(function, buffer, queue, &names[offset.buffer]));
        quote!(#call.#field = __tune::offset_of(#queue, &#call, #slot, #view)?;)
    };
    with_buffers(function).map(set).collect()
}

/// What `warm_up` does. `call` is the expression for its `__Call`, with every offset at 0.
pub fn warm_up(function: &Function, queue: &Ident, call: &TokenStream) -> TokenStream {
    if function.offsets.is_empty() {
        return quote!(__tune::warm_up(#queue, &#call));
    }
    let offset_of = Ident::new("offset_of", Span::mixed_site());
    let (fields, slots) = (fields(function), with_buffers(function).map(|(.., slot)| slot));
    quote!(__tune::warm_up_views(#queue, |#offset_of| __Call { #(#fields: #offset_of(#slots),)* ..#call }))
}
