//! `host(FILE, f)`: a plain Rust function that the tuner compiles and runs.

use super::attribute::{Attribute, Item};
use super::{Parser, bare, error, plain_name};
use crate::function::{HostFunction, Site};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, Result, Signature};

const FORM: &str = "write `host(\"src/host.rs\", function)`";

impl Parser {
    /// The function that `written` names, if it is a call.
    pub(super) fn host_function(&mut self, written: &syn::Expr) -> Result<Option<HostFunction>> {
        let syn::Expr::Call(call) = bare(written) else { return Ok(None) };
        if plain_name(&call.func).as_deref() != Some("host") {
            return Err(error(&call.func, "expected `host`", FORM));
        }
        let [file, function] = call.args.iter().collect::<Vec<_>>()[..] else {
            return Err(error(written, "`host` takes a file and a function", FORM));
        };
        Ok(Some(HostFunction { file: self.path(file)?, path: function_path(function)? }))
    }

    pub(super) fn setup(&mut self, option: &Item) -> Result<()> {
        self.function.setup = Some(self.host_option(option, Site::Setup)?);
        Ok(())
    }

    pub(super) fn check(&mut self, option: &Item) -> Result<()> {
        self.function.check = Some(self.host_option(option, Site::Check)?);
        Ok(())
    }

    fn host_option(&mut self, option: &Item, site: Site) -> Result<HostFunction> {
        let written = option.value()?;
        self.sites.push((site, written.span()));
        self.host_function(written)?.ok_or_else(|| error(written, "expected a host function", FORM))
    }

    /// Refuses each option and attribute that is about comparing, in a function that has a `check`.
    pub(super) fn refuse_comparing(&mut self, attribute: &Attribute, signature: &Signature) {
        for option in attribute.all("reference").chain(attribute.all("tolerance")) {
            self.attempt(|parser| parser.refuse_beside_check(&option.name, &option.key()));
        }
        for arg in &signature.inputs {
            let FnArg::Typed(arg) = arg else { continue };
            for compare in arg.attrs.iter().filter(|attr| attr.path().is_ident("compare")) {
                self.attempt(|parser| parser.refuse_beside_check(compare, "#[compare]"));
            }
        }
    }

    /// An error at `written`, which messages call `name`, if the function has a `check`.
    pub(super) fn refuse_beside_check(&self, written: &impl Spanned, name: &str) -> Result<()> {
        if self.function.check.is_none() {
            return Ok(());
        }
        let what = format!("`{name}` would have no effect, since `check` alone says which outputs are right");
        Err(error(written, what, format!("keep `check` or `{name}`")))
    }
}

pub(super) fn function_path(written: &syn::Expr) -> Result<Vec<String>> {
    let refuse = || error(written, "expected a function", "name it as its file does, without quotes or type arguments");
    let syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) = bare(written) else { return Err(refuse()) };
    let name = |segment: &syn::PathSegment| {
        let is_relative = ["crate", "self", "super", "Self"].iter().any(|word| segment.ident == word);
        (segment.arguments.is_none() && !is_relative).then(|| segment.ident.unraw().to_string())
    };
    path.segments.iter().map(name).collect::<Option<_>>().ok_or_else(refuse)
}
