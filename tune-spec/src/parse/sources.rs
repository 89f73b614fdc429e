//! `opencl`, `cuda` and `portable`, and the ways to name a file.

use super::attribute::Attribute;
use super::{Parser, bare, error, one_or_many, plain_name, string};
use crate::function::{KernelFile, Kernels, Site};
use proc_macro2::Ident;
use syn::Result;
use syn::spanned::Spanned;
use tune_core::{Backend, Capabilities, GENERATED};

/// The argument, if `written` is a call of `name`.
fn argument_of<'a>(name: &str, written: &'a syn::Expr) -> Option<&'a syn::Expr> {
    match bare(written) {
        syn::Expr::Call(call) if plain_name(&call.func)? == name && call.args.len() == 1 => call.args.first(),
        _ => None,
    }
}

impl Parser {
    pub(super) fn kernels(&mut self, attribute: &Attribute, ident: &Ident) -> Result<()> {
        for &backend in Backend::ALL {
            let Some(option) = attribute.files_for(backend) else { continue };
            let parts = one_or_many(option.value()?).into_iter().zip(1..);
            let files = parts.map(|(written, number)| self.kernel_file(written, &option.name, number));
            let files: Vec<KernelFile> = files.collect::<Result<_>>()?;
            if files.is_empty() {
                return Err(error(option.value()?, "this list is empty", "name the kernel's file"));
            }
            let portable = option.name == "portable";
            self.function.kernels.push(Kernels { backend, files, portable, options: Vec::new() });
        }
        if self.function.kernels.is_empty() {
            let own = Vec::from_iter(Capabilities::all().map(|row| format!("`{} = \"..\"`", row.files_option)));
            let cure = format!("add {} or `portable = \"..\"`", own.join(", "));
            return Err(error(ident, "no kernel file is named", cure));
        }
        Ok(())
    }

    fn kernel_file(&mut self, written: &syn::Expr, option: &Ident, number: usize) -> Result<KernelFile> {
        let Some(argument) = argument_of("source", written) else {
            return Ok(KernelFile { path: self.path(written)?, text: None });
        };
        let cure = "write the text as a string; for text that code makes, have build.rs write it for `generated(..)`";
        let text = string(argument).ok_or_else(|| error(argument, "expected the kernel's text", cure))?;
        let path = format!("<{option} source {number}>");
        self.sites.push((Site::Path(path.clone()), written.span()));
        Ok(KernelFile { path, text: Some(text) })
    }

    /// A path from the package's root, or `generated(..)` of one from `OUT_DIR`.
    pub(super) fn path(&mut self, written: &syn::Expr) -> Result<String> {
        let generated = argument_of("generated", written);
        let path =
            string(generated.unwrap_or(written)).filter(|path| !path.is_empty() && !path.contains(char::is_control));
        let path = match generated {
            None => {
                path.ok_or_else(|| error(written, "expected a path", "write it as a string, from the crate's root"))?
            }
            Some(argument) => {
                let path = path.filter(|path| !path.starts_with('/'));
                let path =
                    path.ok_or_else(|| error(argument, "expected a path", "write it as a string, from `OUT_DIR`"))?;
                self.function.uses_generated = true;
                format!("{GENERATED}{path}")
            }
        };
        self.sites.push((Site::Path(path.clone()), written.span()));
        Ok(path)
    }
}
