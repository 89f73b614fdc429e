//! `#[packed(..)]`: an input that the caller arranges ahead of time, as the tuned constants say.
//!
//! Its plain length is read with the signature. The rest names parameters, and so is read after those.

use super::attribute::{Item, check_names, separated};
use super::host::function_path;
use super::scope::Place;
use super::syntax::argument_attribute;
use super::{Parser, bare, error, plain_name};
use crate::expr::Kind;
use crate::function::{ArgKind, HostFunction, PackedArg, PackerArgument, Site};
use crate::types::Type;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, PatType, Result, Signature};
use tune_core::Number;
use tune_core::tuning::Access;

/// The value of `by`, for a message.
pub(super) fn packer_example(constant: &str) -> String {
    format!("host(\"src/host.rs\", pack(n, {constant}))")
}

/// The setting with this name in a `#[packed(..)]`.
pub(super) fn packed_setting(packed: &Attribute, name: &str) -> Result<Option<syn::Expr>> {
    let items: Vec<Item> = match &packed.meta {
        syn::Meta::List(list) => separated(list.tokens.clone())?,
        _ => Vec::new(),
    };
    check_names(&items, &["plain_len", "by"], &[], "`#[packed]`")?;
    items.iter().find(|item| item.name == name).map(|item| item.value().cloned()).transpose()
}

impl Parser {
    pub(super) fn packed_inputs(&mut self, signature: &Signature) {
        for (index, arg) in signature.inputs.iter().skip(1).enumerate() {
            if let FnArg::Typed(arg) = arg {
                self.attempt(|parser| parser.packed_input(index, arg));
            }
        }
    }

    fn packed_input(&mut self, index: usize, arg: &PatType) -> Result<()> {
        let (Some(attribute), ArgKind::Buffer(mut buffer)) =
            (argument_attribute(arg, "packed")?, self.function.args[index].kind.clone())
        else {
            return Ok(());
        };
        let (Some(len), Access::In) = (argument_attribute(arg, "len")?, buffer.access) else {
            let cure = "take it as `&Buffer<T>`, and keep what a kernel writes in its own order in a `scratch!`";
            return Err(error(attribute, "only a buffer that is an input can be packed", cure));
        };
        let len = self.scope(Place::Packing).of_kind(&len.parse_args()?, Kind::Int)?;
        let form =
            format!("write `by = {}`", packer_example(self.function.params.first().map_or("TILE", |it| &it.name)));
        let by = packed_setting(attribute, "by")?;
        let by = by.ok_or_else(|| error(attribute, "`#[packed]` needs the function that packs", &form))?;
        let (packer, arguments) = self.packer(&by, &form)?;
        let packed = PackedArg { len, packer, arguments };
        if packed.arguments.iter().all(|argument| self.function.params_in(&argument.value).is_empty())
            && self.function.params_in(&packed.len).is_empty()
        {
            let cure =
                "give the packer the parameters that it follows; make data that has one arrangement in a `setup`";
            return Err(error(&by, "this is packed alike in every configuration", cure));
        }
        let slot = self.function.buffers().take_while(|(other, _)| *other < index).count();
        self.sites.push((Site::Packer(slot), by.span()));
        buffer.packed = Some(packed);
        self.function.args[index].kind = ArgKind::Buffer(buffer);
        Ok(())
    }

    /// `host(FILE, f(arguments))`.
    fn packer(&mut self, written: &syn::Expr, form: &str) -> Result<(HostFunction, Vec<PackerArgument>)> {
        let parts = match bare(written) {
            syn::Expr::Call(host) if plain_name(&host.func).as_deref() == Some("host") => Vec::from_iter(&host.args),
            _ => Vec::new(),
        };
        let [file, function] = parts[..] else { return Err(error(written, "expected a host function", form)) };
        let syn::Expr::Call(call) = bare(function) else {
            return Err(error(function, "a packer is written with what it takes before the two slices", form));
        };
        let scope = self.scope(Place::Packing);
        let argument = |written| {
            let typed = scope.typed(written, 0)?;
            let ty = match typed.kind {
                Kind::Bool => return Ok(PackerArgument { value: typed.expr, ty: None }),
                Kind::Int => typed.ty.unwrap_or(Type::Number(Number::I64)),
                Kind::Float => typed.ty.unwrap_or(Type::Number(Number::F64)),
            };
            Ok(PackerArgument { value: typed.narrow(ty), ty: Some(ty) })
        };
        let arguments = call.args.iter().map(argument).collect::<Result<_>>()?;
        Ok((HostFunction { file: self.path(file)?, path: function_path(&call.func)? }, arguments))
    }
}
