//! Parses a workload of a function that has been parsed already.

use super::attribute::Item;
use super::parser::Parser;
use super::{check_nesting, error};
use crate::function::{Function, Workload};
use proc_macro2::TokenStream;
use std::rc::Rc;
use syn::Result;

/// An argument's name as a workload must write it, which for a keyword is with `r#`.
pub fn written_name(name: &str) -> String {
    let first = name.split(['.', '[']).next().unwrap_or(name);
    if syn::parse_str::<syn::Ident>(first).is_ok() { name.into() } else { format!("r#{name}") }
}

/// The workloads that `workload(TEXT)` would give `function`, and that some configuration suits.
pub fn parse_recorded(function: &Function, text: &str) -> Result<Vec<Workload>> {
    let inside: TokenStream = text.parse()?;
    check_nesting(&inside)?;
    let option: Item = syn::parse2(quote::quote!(workload(#inside)))?;
    let mut parser = Parser::new(Function { workloads: Vec::new(), ..function.clone() }, Rc::default());
    parser.add_workloads([&option]);
    parser.end_phase()?;
    for workload in &parser.function.workloads {
        if !workload.files.is_empty() || !workload.expected.is_empty() {
            return Err(error(&option.name, "a recorded call has no files", "put this workload in the attribute"));
        }
        function.check_some_configuration(workload).map_err(|empty| syn::Error::new(option.name.span(), empty))?;
    }
    Ok(parser.function.workloads)
}
