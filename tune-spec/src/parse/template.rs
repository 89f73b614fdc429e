//! The kernel that a `launch!` names: `k`, or in CUDA `blas::k` and `k::<T, BLOCK>`.

use super::attribute::{Item, separated};
use super::scope::{Scope, type_name};
use super::{error, plain_name, string};
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{GenericArgument, Path, PathArguments, Result, Token};
use tune_core::tuning::{Value, is_macro_text};
use tune_core::{Capabilities, Number};

const ARGUMENTS: &str =
    "use a parameter, a `define`, a type, an integer or a `bool`; other C++ can be written as a string";

/// What is inside a `launch!`.
pub(super) struct Written {
    pub kernel: Path,
    pub operands: Vec<syn::Expr>,
    pub settings: Vec<Item>,
}

impl Written {
    /// Where the kernel's own name is.
    pub fn span(&self) -> Span {
        self.kernel.segments.last().map_or(Span::call_site(), |last| last.ident.span())
    }
}

impl Parse for Written {
    fn parse(input: ParseStream) -> Result<Self> {
        // A kernel may be called `loop` or `match`, which no path can.
        let is_plain = input.peek(syn::Ident::peek_any) && input.peek2(syn::token::Paren);
        let kernel = if is_plain { syn::Ident::parse_any(input)?.into() } else { input.parse()? };
        let inside;
        syn::parenthesized!(inside in input);
        let operands = separated(inside.parse()?)?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        Ok(Self { kernel, operands, settings: separated(input.parse()?)? })
    }
}

impl Scope<'_> {
    /// The name as the compiler takes it. Constants and type parameters stay names, which are macros when it is read.
    pub fn kernel_name(&self, path: &Path) -> Result<String> {
        let mut languages = self.function.kernels.iter().map(|kernels| kernels.written_for().capabilities());
        if path.get_ident().is_none()
            && let Some(plain) = languages.find(|row| !row.has_templates)
        {
            let options = Capabilities::either(|row| row.has_templates.then(|| format!("`{} =`", row.files_option)));
            let cure = format!(
                "name only {options} files in this function, or launch a plain kernel, in which parameters are macros"
            );
            return Err(error(path, format!("{} has no templates or namespaces", plain.language), cure));
        }
        self.cpp_path(path)
    }

    fn cpp_path(&self, path: &Path) -> Result<String> {
        let segment = |segment: &syn::PathSegment| {
            let name = segment.ident.unraw();
            match &segment.arguments {
                PathArguments::None => Ok(name.to_string()),
                PathArguments::AngleBracketed(list) => {
                    let arguments = list.args.iter().map(|argument| self.template_argument(argument));
                    Ok(format!("{name}<{}>", arguments.collect::<Result<Vec<_>>>()?.join(", ")))
                }
                PathArguments::Parenthesized(list) => Err(error(list, "unsupported template argument", ARGUMENTS)),
            }
        };
        Ok(path.segments.iter().map(segment).collect::<Result<Vec<_>>>()?.join("::"))
    }

    fn template_argument(&self, argument: &GenericArgument) -> Result<String> {
        match argument {
            GenericArgument::Type(ty) => match (type_name(ty), ty) {
                (Some(name), _) => self.named_argument(&syn::parse_quote!(#ty), name),
                (None, syn::Type::Path(path)) if path.qself.is_none() => self.cpp_path(&path.path),
                _ => Err(error(ty, "unsupported template argument", ARGUMENTS)),
            },
            GenericArgument::Const(value) => match (string(value), plain_name(value)) {
                (Some(text), _) if is_macro_text(&text) => Ok(text),
                (Some(_), _) => {
                    Err(error(value, "this string cannot be a template's argument", "keep it to one line of C++"))
                }
                (_, Some(name)) => self.named_argument(value, name),
                _ => self.constant_argument(value),
            },
            _ => Err(error(argument, "unsupported template argument", ARGUMENTS)),
        }
    }

    /// A name that means nothing here is one of the source's own, such as `float4`.
    fn named_argument(&self, written: &syn::Expr, name: String) -> Result<String> {
        if self.binding(&name).is_some() || self.function.args.iter().any(|arg| arg.name == name) {
            let cure = "launch one instance in each branch of an `if`, or derive the value with `define(..)`";
            return Err(error(
                written,
                format!("`{name}` is not known until the call, and a template is compiled before"),
                cure,
            ));
        }
        if self.function.macro_names().contains(&name.as_str()) {
            return Ok(name);
        }
        Ok(match Number::from_name(&name).zip(self.function.kernels.first()) {
            Some((number, kernels)) => number.kernel_name(kernels.backend).to_owned(),
            None => self.constant_argument(written).unwrap_or(name),
        })
    }

    fn constant_argument(&self, written: &syn::Expr) -> Result<String> {
        match self.constant(written) {
            Ok(Value::Int(int)) => Ok(int.to_string()),
            Ok(Value::Large(large)) => Ok(format!("{large}ull")),
            Ok(Value::Bool(flag)) => Ok(flag.to_string()),
            _ => Err(error(written, "a template's argument cannot be computed here", "name it in `define(..)`")),
        }
    }
}
