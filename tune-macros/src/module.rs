//! Generates the module `<function>_tuning`.

use crate::expr::{compile, element_type, field, number_type};
use crate::wrapper::{arg_names, buffer_type, module_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::BTreeMap;
use tune_spec::expr::Expr;
use tune_spec::function::{Access, ArgKind, Function, ParamKind};
use tune_spec::parse::Parsed;
use tune_spec::types::Type;

pub fn module(parsed: &Parsed) -> TokenStream {
    let function = &parsed.function;
    let (name, doc) = (module_name(parsed), format!("The tuned constants of `{}`.", function.ident));
    let parts =
        [tuning(parsed), table(function), crate::params::params(function), call(function), entry_points(parsed)];
    quote! {
        #[doc = #doc]
        #[allow(unused, unexpected_cfgs, unreachable_pub, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        pub(crate) mod #name {
            use ::tune_runtime::__private as __tune;
            #(#parts)*
        }
    }
}

/// Includes what the build script wrote, and raises the error that it found, if any, at the token that caused it.
fn tuning(parsed: &Parsed) -> TokenStream {
    let variable = parsed.function.table_variable();
    let missing = format!(
        "the build script made no table for `{}`\n\
         help: add `tune-build` to [build-dependencies], and call `tune_build::run();` from `main` in build.rs\n\
         help: it finds `#[tunable]` only where it is written out in the package's own files: not through a macro's \
         arguments, `cfg_attr` or a renamed import",
        parsed.function.ident
    );
    let included = quote_spanned!(parsed.item.sig.ident.span()=> ::core::env!(#variable, #missing));
    // The first span of each site.
    let sites: BTreeMap<_, _> =
        parsed.sites.iter().rev().map(|(site, span)| (site.cfg_value(&variable), *span)).collect();
    let checks = sites.iter().map(|(value, span)| {
        // The function's own value is set with every other.
        let finer = sites.keys().filter(|other| *value == variable && **other != variable);
        let message = quote!(::core::include_str!(::core::concat!(::core::env!(#variable), ".error")));
        let raise = quote_spanned!(*span=> ::core::compile_error! { #message });
        quote!(#[cfg(all(tune_error = #value, not(any(#(tune_error = #finer),*))))] #raise)
    });
    quote! {
        const TUNING: __tune::Tuning = ::core::include!(#included);
        #(#checks)*
    }
}

fn table(function: &Function) -> TokenStream {
    let Function { name, is_unsafe, .. } = function;
    let mask = |expr: &Expr| function.params_in(expr).into_iter().fold(0u64, |mask, param| mask | 1 << param);
    let params = function.params.iter().map(|param| {
        let (name, values) = (&param.name, &param.values);
        let kind = match &param.kind {
            ParamKind::Int => quote!(Int),
            ParamKind::Bool => quote!(Bool),
            ParamKind::Text(choices) => quote!(Text(&[#(#choices),*])),
        };
        quote!(__tune::Param { name: #name, values: &[#(#values),*], kind: __tune::ParamKind::#kind })
    });
    let defines = function.defines.iter().map(|define| &define.name);
    let derived = function.defines.iter().map(|define| compile(function, &define.value));
    let (texts, masks) =
        (function.requires.iter().map(|require| function.show(require)), function.requires.iter().map(mask));
    let mut body_params = 0;
    function.plan.each_expr(&mut |expr| body_params |= mask(expr));
    let buffers = function.buffers().map(|(index, buffer)| {
        let (name, len, writable) =
            (&function.args[index].name, function.show(&buffer.len), buffer.access != Access::In);
        quote!(__tune::BufferArg { name: #name, len: #len, writable: #writable })
    });
    let (kernels, keys) = (&function.plan.kernels, function.key.len());
    quote! {
        /// The constants embedded in this program.
        pub static TABLE: ::tune_runtime::Table = ::tune_runtime::Table {
            function: __tune::Function {
                name: #name,
                params: &[#(#params),*],
                defines: &[#(#defines),*],
                derive: |constants| {
                    #(let value = #derived as i64; constants.push(value);)*
                    Some(())
                },
                requires: &[#((#texts, #masks)),*],
                body_params: #body_params,
                buffers: &[#(#buffers),*],
                kernels: &[#(#kernels),*],
                keys: #keys,
                is_unsafe: #is_unsafe,
            },
            targets: TUNING.targets,
        };
    }
}

fn generics(function: &Function) -> Vec<Ident> {
    (0..function.generics.len()).map(|index| number_type(function, Type::Generic(index))).collect()
}

/// The position and type of each scalar argument.
fn scalars(function: &Function) -> (Vec<usize>, Vec<Ident>) {
    let scalar = |(index, arg): (usize, &tune_spec::function::Arg)| match arg.kind {
        ArgKind::Number(ty) => Some((index, number_type(function, ty))),
        ArgKind::Bool => Some((index, Ident::new("bool", Span::call_site()))),
        ArgKind::Buffer(_) => None,
    };
    function.args.iter().enumerate().filter_map(scalar).unzip()
}

fn call(function: &Function) -> TokenStream {
    let (generics, (positions, types)) = (generics(function), scalars(function));
    let fields = positions.into_iter().map(field);
    let select = |values: Vec<TokenStream>| {
        let positions = 0..values.len();
        quote!(match index { #(#positions => Some(#values),)* _ => None })
    };
    let lengths = function.buffers().map(|(_, buffer)| {
        let (len, element) = (compile(function, &buffer.len), element_type(function, buffer.element));
        quote!((#len, size_of::<#element>()))
    });
    let lengths = select(lengths.collect());
    let [keys, requires] = [&function.key, &function.requires]
        .map(|exprs| select(exprs.iter().map(|expr| compile(function, expr)).collect()));
    let body = crate::plan::body(function);
    let listed = function.generics.iter().zip(&generics).map(|(generic, ident)| {
        let names: Vec<&str> = generic.types.iter().map(|number| number.name()).collect();
        let message = format!(
            "`{}` is tuned only for `{ident}` in [{}]\nhelp: add the type to `types(..)`",
            function.ident,
            names.join(", ")
        );
        quote!(assert!(#(__tune::same(<#ident as __tune::Number>::NAME, #names))||*, #message);)
    });
    quote! {
        struct __Call<#(#generics),*> {
            #(#fields: #types,)*
            types: ::core::marker::PhantomData<(#(#generics,)*)>,
        }

        impl<#(#generics: ::tune_runtime::Scalar),*> __tune::Call for __Call<#(#generics),*> {
            fn table(&self) -> &'static ::tune_runtime::Table {
                &TABLE
            }
            fn types(&self) -> &'static [&'static str] {
                const {
                    #(#listed)*
                    &[#(<#generics as __tune::Number>::NAME),*]
                }
            }
            fn length(&self, index: usize) -> Option<(i64, usize)> {
                #lengths
            }
            fn key(&self, index: usize) -> Option<i64> {
                #keys
            }
            fn require(&self, index: usize, constants: &[i64], device: &__tune::Info) -> Option<bool> {
                #requires
            }
            #[inline]
            fn run(&self, constants: &[i64], buffers: &[__tune::Slot], run: &mut __tune::Run<'_>) -> Result<(), __tune::Stop> {
                #body
            }
        }
    }
}

fn entry_points(parsed: &Parsed) -> TokenStream {
    let function = &parsed.function;
    let names = arg_names(&parsed.item);
    let (queue, names) = (&names[0], &names[1..]);
    let (generics, (positions, types)) = (generics(function), scalars(function));
    let (fields, values): (Vec<_>, Vec<_>) = positions.iter().map(|&index| (field(index), &names[index])).unzip();
    let bounds = quote!(<#(#generics: ::tune_runtime::Scalar),*>);
    let call = quote!(&__Call::<#(#generics),*> { #(#fields: #values,)* types: ::core::marker::PhantomData });
    let mut scalar_types = types.iter();
    let all_types: Vec<TokenStream> = (function.args.iter())
        .map(|arg| match &arg.kind {
            ArgKind::Buffer(buffer) => buffer_type(function, buffer),
            _ => scalar_types.next().map(|ty| quote!(#ty)).unwrap_or_default(),
        })
        .collect();
    let bits = positions.iter().map(|&index| match (&function.args[index].kind, &names[index]) {
        (ArgKind::Bool, name) => quote!(__tune::Number::bits(#name as u8)),
        (_, name) => quote!(__tune::Number::bits(#name)),
    });
    let views = function.buffers().map(|(index, buffer)| {
        let (name, element) = (&names[index], element_type(function, buffer.element));
        quote!(__tune::Source::<#element>::view(&*#name))
    });
    let order = |writes: bool| -> Vec<TokenStream> {
        let wanted = function.buffers().filter(|(_, buffer)| writes == (buffer.access != Access::In));
        let one = |(index, buffer): (usize, &tune_spec::function::BufferArg)| {
            let (name, element) = (&names[index], element_type(function, buffer.element));
            match writes {
                true => quote!(__tune::Source::<#element>::order_write(&mut *#name);),
                false => quote!(__tune::Source::<#element>::order_read(&*#name);),
            }
        };
        wanted.map(one).collect()
    };
    let capture = crate::capture::capture(function, queue, names, &call);
    let (reads, writes) = (order(false), order(true));
    let [params, result] = ["params", "result"].map(|name| Ident::new(name, Span::mixed_site()));
    let (safety, safety_doc) = match function.is_unsafe {
        true => (quote!(unsafe), format!("# Safety\nAs for `{}`.", function.ident)),
        false => Default::default(),
    };
    quote! {
        #[inline]
        pub(super) unsafe fn launch #bounds(#queue: &::tune_runtime::Queue, #params: Option<&[i64]>, #(#names: #all_types),*) -> ::tune_runtime::Result<()> {
            #(#writes)*
            #capture
            // SAFETY: the buffers are borrowed as the signature says, and the caller vouches for the plan.
            let #result = unsafe { __tune::launch(#queue, #call, #params, &[#(#bits),*], [#(#views),*]) };
            #(#reads)*
            #(#writes)*
            #result
        }

        /// Launches with the given constants, under the same checks as any launch.
        ///
        #[doc = #safety_doc]
        pub #safety fn with_params #bounds(#queue: &::tune_runtime::Queue, #params: impl ::core::borrow::Borrow<Params>, #(#names: #all_types),*) -> ::tune_runtime::Result<()> {
            // SAFETY: the author vouched for each `launch!`, in every configuration.
            unsafe { self::launch::<#(#generics),*>(#queue, Some(&#params.borrow().to_values()), #(#names),*) }
        }

        /// The constants that a call with these arguments gets, and why. It compiles the kernel, as the call would.
        pub fn explain #bounds(#queue: &::tune_runtime::Queue, #(#values: #types),*) -> ::tune_runtime::Result<::tune_runtime::Explanation<Params>> {
            __tune::explain(#queue, #call, Params::from_values)
        }

        /// Compiles the kernel for a call with these arguments, so that the call itself does not wait for that.
        pub fn warm_up #bounds(#queue: &::tune_runtime::Queue, #(#values: #types),*) -> ::tune_runtime::Result<()> {
            // SAFETY: the author vouched for each `launch!`.
            unsafe { __tune::warm_up(#queue, #call) }
        }
    }
}
