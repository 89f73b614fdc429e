//! Refuses a length that names a parameter, unless it is that of packed data. Other lengths are read before the
//! parameters, when that name is still unknown.

use super::attribute::{Attribute, Item};
use super::error;
use super::optional::optional_type;
use super::packed::{packed_setting, packer_example};
use super::syntax::argument_attribute;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{FnArg, Pat, PatType, Result, Signature};

pub(super) fn check_lengths(signature: &Signature, attribute: &Attribute) -> Result<()> {
    let args = signature.inputs.iter().filter_map(|arg| match arg {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let is_argument = |name: &Ident| args.clone().any(|arg| matches!(&*arg.pat, Pat::Ident(own) if own.ident == *name));
    let lists = attribute.all("params").chain(attribute.all("define"));
    let constants = lists.flat_map(|list| list.list::<Item>().unwrap_or_default()).map(|item| item.name);
    let constants: Vec<Ident> = constants.filter(|name| !is_argument(name)).collect();
    args.clone().try_for_each(|arg| check_length(arg, &constants))
}

fn check_length(arg: &PatType, constants: &[Ident]) -> Result<()> {
    let constant_in = |tokens| plain_names(tokens).into_iter().find(|name| constants.contains(name));
    let (len, packed) = (argument_attribute(arg, "len")?, argument_attribute(arg, "packed")?);
    if let Some(plain) = packed.map(|packed| packed_setting(packed, "plain_len")).transpose()?.flatten() {
        let Some(name) = constant_in(plain.to_token_stream()) else { return Ok(()) };
        let what =
            format!("the plain data is the same in every configuration, so its length cannot depend on `{name}`");
        return Err(error(&name, what, "give the elements before packing here, and those after it in `#[len]`"));
    }
    let written = len.or(argument_attribute(arg, "size")?).and_then(|length| length.meta.require_list().ok());
    let Some(name) = written.and_then(|list| constant_in(list.tokens.clone())) else { return Ok(()) };
    let reference = match &*arg.ty {
        syn::Type::Reference(reference) => Some(reference),
        other => optional_type(other)?.map(|optional| optional.reference),
    };
    if len.is_none() || reference.is_none_or(|reference| reference.mutability.is_some()) {
        return Err(error(
            &name,
            format!("only the length of a buffer that is an input can depend on `{name}`"),
            format!("keep what depends on `{name}` in a `scratch!`, and finish the result with a second `launch!`"),
        ));
    }
    let what =
        format!("this length depends on `{name}`, so the tuner must know how to pack the data for each of its values");
    let cure = match packed {
        Some(_) => "add `plain_len = ..` to `#[packed]`, with the elements that there are before packing".into(),
        None => format!(
            "add `#[packed(plain_len = n, by = {})]`, with the length before packing, and a function such as \
             `fn pack(n: u32, {}: i64, plain: &[T], packed: &mut [T])`",
            packer_example(&name.to_string()),
            name.to_string().to_lowercase()
        ),
    };
    Err(error(&name, what, cure))
}

/// The names in an expression, apart from those of methods and the parts of a path.
fn plain_names(tokens: TokenStream) -> Vec<Ident> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_member = matches!(tokens[..at].last(), Some(TokenTree::Punct(mark)) if ".:".contains(mark.as_char()));
        match token {
            TokenTree::Ident(name) if !is_member => names.push(name.clone()),
            TokenTree::Group(group) => names.extend(plain_names(group.stream())),
            _ => {}
        }
    }
    names
}
