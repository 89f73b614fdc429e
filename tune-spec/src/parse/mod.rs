//! Turns a `#[tunable]` function into its parsed form. The macro and the build script's scan both come through here.

mod attribute;
mod body;
mod expr;
mod launch;
mod nesting;
mod options;
mod params;
mod scope;
mod signature;
mod workload;

use crate::expr::{Expr, Kind};
use crate::function::{Function, Site};
use crate::nearest::Known;
use attribute::Attribute;
use proc_macro2::{Span, TokenStream};
use scope::{Place, Scope};
use std::fmt::Display;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result};

pub use nesting::check_nesting;

/// A parsed function, with what the macro needs of its syntax.
pub struct Parsed {
    /// The parsed form.
    pub function: Function,
    /// The function as written.
    pub item: ItemFn,
    /// Where each site is.
    pub sites: Vec<(Site, Span)>,
}

/// Parses and checks a function, given the tokens inside `#[tunable(..)]` and those of the function.
/// The error holds every mistake of the first phase that found any.
pub fn parse(attribute: TokenStream, item: TokenStream) -> Result<Parsed> {
    check_nesting(&attribute)?;
    check_nesting(&item)?;
    let item: ItemFn = syn::parse2(item.clone()).map_err(|cause| match syn::parse2::<syn::Item>(item) {
        Ok(other) => {
            error(&other, "`#[tunable]` goes on a function", "move it to a free function that launches a kernel")
        }
        Err(_) => cause,
    })?;
    let attribute: Attribute = syn::parse2(attribute)?;
    let ident = item.sig.ident.unraw().to_string();
    let function = Function { name: ident.clone(), ident, ..Function::default() };
    let sites = vec![(Site::Function, item.sig.ident.span())];
    let mut parser = Parser { function, sites, errors: None };

    parser.signature(&item.sig, &attribute);
    parser.end_phase()?;
    parser.params(&attribute);
    parser.end_phase()?;
    parser.options(&attribute, &item.sig.ident);
    parser.workloads(&attribute);
    let requires = parser.requires(&attribute);
    parser.body(&item.block);
    parser.end_phase()?;
    parser.check_space(&attribute, &requires)?;
    Ok(Parsed { function: parser.function, item, sites: parser.sites })
}

/// A function being filled in, and the mistakes found so far.
struct Parser {
    function: Function,
    sites: Vec<(Site, Span)>,
    errors: Option<Error>,
}

impl Parser {
    /// Runs one check and keeps its error, so that the next can still be made.
    fn attempt(&mut self, check: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = check(self) {
            match &mut self.errors {
                Some(errors) => errors.combine(error),
                None => self.errors = Some(error),
            }
        }
    }

    fn end_phase(&mut self) -> Result<()> {
        self.errors.take().map_or(Ok(()), Err)
    }

    fn scope(&self, place: Place) -> Scope<'_> {
        Scope::new(&self.function, place)
    }

    fn requires(&mut self, attribute: &Attribute) -> Vec<syn::Expr> {
        let mut written = Vec::new();
        for option in attribute.all("require") {
            self.attempt(|_| option.list().map(|exprs| written.extend(exprs)));
        }
        for expr in &written {
            self.attempt(|parser| {
                let require: Expr = parser.scope(Place::Require).of_kind(expr, Kind::Bool)?;
                parser.function.requires.push(require);
                Ok(())
            });
        }
        written
    }

    /// Refuses a space that is empty whatever the device, and a `default(..)` that is outside it.
    fn check_space(&self, attribute: &Attribute, requires: &[syn::Expr]) -> Result<()> {
        let function = &self.function;
        let at_option = |name| attribute.all(name).next().map_or(Span::call_site(), |option| option.name.span());
        let refuse = |empty: crate::nearest::Empty, context: String| match empty.requirement {
            Some(index) => Error::new_spanned(&requires[index], format!("{context}{empty}")),
            None => Error::new(at_option("define"), empty),
        };
        let instance = &function.instances()[0];
        let known = Known { instance, ..Known::default() };
        let nearest = function.nearest_valid(&known).map_err(|empty| refuse(empty, String::new()))?;
        let ignored = function.params.iter().zip(&nearest.0).find(|(param, at)| {
            param.condition.is_none() && param.default.is_some_and(|default| default != **at as usize)
        });
        if let Some((param, _)) = ignored {
            let mut asked = nearest.clone();
            function
                .params
                .iter()
                .zip(&mut asked.0)
                .for_each(|(param, at)| *at = param.default.map_or(*at, |to| to as u32));
            let (constants, _) = function.partial_constants(&asked.0);
            let env = crate::eval::Env { constants: &constants, instance, ..Default::default() };
            let fixed = |require: &&Expr| !require.any(|expr| matches!(expr, Expr::Arg(_) | Expr::Device(_)));
            let broken = function.requires.iter().filter(fixed).find(|require| !env.holds(require));
            let what =
                broken.map_or("a `define`".to_owned(), |require| format!("`require({})`", function.show(require)));
            let message = format!("the default breaks {what}\nhelp: choose another value of `{}`", param.name);
            return Err(Error::new(at_option("default"), message));
        }
        for workload in &function.workloads {
            let launches = [function.arguments(workload, instance)];
            if function.requires.iter().any(|require| require.any(|expr| matches!(expr, Expr::Arg(_)))) {
                let context = format!("for `{}`, ", function.show_workload(workload));
                function
                    .nearest_valid(&Known { launches: &launches, ..known })
                    .map_err(|empty| refuse(empty, context))?;
            }
        }
        Ok(())
    }
}

/// An error at `tokens` that says what is wrong and what to do.
fn error(tokens: &impl Spanned, what: impl Display, cure: impl Display) -> Error {
    Error::new(tokens.span(), format!("{what}\nhelp: {cure}"))
}

/// Names in backticks, for a message that lists the choices.
fn listed<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// `expr` without the parentheses, visible or not, around it.
fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

/// The name, if `expr` is just one.
fn plain_name(expr: &syn::Expr) -> Option<String> {
    match bare(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident().map(|ident| ident.unraw().to_string()),
        _ => None,
    }
}

/// The text, if `expr` is a string literal.
fn string(expr: &syn::Expr) -> Option<String> {
    match bare(expr) {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// The elements of an array, or else `expr` alone.
fn one_or_many(expr: &syn::Expr) -> Vec<&syn::Expr> {
    match bare(expr) {
        syn::Expr::Array(array) => array.elems.iter().collect(),
        other => vec![other],
    }
}
