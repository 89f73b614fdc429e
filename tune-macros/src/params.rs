//! Generates `Params`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use tune_core::tuning::{Param, ParamKind};
use tune_spec::function::Function;

/// A parameter's field.
pub fn field(param: &Param) -> Ident {
    Ident::new_raw(&param.name.to_lowercase(), Span::call_site())
}

pub fn params(function: &Function) -> TokenStream {
    let fields: Vec<Ident> = function.params.iter().map(field).collect();
    let docs = function.params.iter().map(|param| format!("`{}`.", param.name));
    let (mut types, mut from_values, mut to_values) = (Vec::new(), Vec::new(), Vec::new());
    for (at, (param, field)) in function.params.iter().zip(&fields).enumerate() {
        let (ty, from, to) = match &param.kind {
            ParamKind::Int => (quote!(i64), quote!(values[#at]), quote!(self.#field)),
            ParamKind::Bool => (quote!(bool), quote!(values[#at] != 0), quote!(self.#field as i64)),
            ParamKind::Text(choices) => (
                quote!(&'static str),
                quote!([#(#choices),*][values[#at] as usize]),
                quote!(TABLE.function.params[#at].position(self.#field)),
            ),
        };
        types.push(ty);
        from_values.push(from);
        to_values.push(to);
    }
    let count = fields.len();
    // Parsing refuses a function that has no default.
    let default = function.default_config(&function.instances()[0]).unwrap_or_default();
    let default = function.params.iter().zip(default.0).map(|(param, at)| param.values[at as usize]);
    quote! {
        /// A value for each tuned parameter. The default is the untuned configuration.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct Params {
            #(#[doc = #docs] pub #fields: #types,)*
        }

        impl Params {
            fn from_values(values: &[i64]) -> Self {
                Self { #(#fields: #from_values,)* }
            }

            fn to_values(&self) -> [i64; #count] {
                [#(#to_values),*]
            }
        }

        impl Default for Params {
            fn default() -> Self {
                Self::from_values(&[#(#default),*])
            }
        }
    }
}
