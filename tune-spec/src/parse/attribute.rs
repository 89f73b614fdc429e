//! Splits a list such as `a = 1, b(..)` into its named items, leaving their meaning to others.

use super::{error, listed};
use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Result, Token, Visibility};
use tune_core::{Backend, Capabilities};

/// The attribute's options, apart from that for each back end's files.
const OPTIONS: &[&str] = &[
    "portable",
    "params",
    "default",
    "define",
    "hide",
    "replace",
    "require",
    "workload",
    "key",
    "reference",
    "check",
    "setup",
    "tolerance",
    "search",
    "options",
    "include",
    "types",
    "name",
    "visibility",
];
const REPEATABLE: [&str; 4] = ["params", "define", "require", "workload"];

/// `name = value`, `name = value if condition` or `name(..)`.
#[derive(Clone)]
pub(super) struct Item {
    pub name: Ident,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Value(Box<Expr>, Option<Box<Expr>>),
    List(TokenStream),
    Visibility(Box<Visibility>),
}

impl Parse for Item {
    fn parse(input: ParseStream) -> Result<Self> {
        let name =
            Ident::parse_any(input).map_err(|cause| error(&cause.span(), "expected a name", "write `name = ..`"))?;
        let body = if input.peek(syn::token::Paren) {
            let inside;
            syn::parenthesized!(inside in input);
            Body::List(inside.parse()?)
        } else if input.parse::<Option<Token![=]>>()?.is_some() {
            if name == "visibility" && input.peek(Token![pub]) {
                return Ok(Self { name, body: Body::Visibility(input.parse()?) });
            }
            let value = input.parse()?;
            let condition = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
            Body::Value(value, condition)
        } else {
            return Err(error(&name, format!("`{name}` has no value"), format!("write `{name} = ..` or `{name}(..)`")));
        };
        Ok(Self { name, body })
    }
}

impl Item {
    pub fn with_value(name: Ident, value: Expr) -> Self {
        Self { name, body: Body::Value(Box::new(value), None) }
    }

    pub fn key(&self) -> String {
        self.name.unraw().to_string()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.body, Body::List(_))
    }

    /// The value and the `if` after it.
    pub fn conditional(&self) -> Result<(&Expr, Option<&Expr>)> {
        let name = &self.name;
        match &self.body {
            Body::Value(value, condition) => Ok((value, condition.as_deref())),
            Body::List(_) => Err(error(name, format!("`{name}` takes one value"), format!("write `{name} = ..`"))),
            Body::Visibility(_) => Err(error(name, "`pub` is no value", "put `visibility` among the options")),
        }
    }

    pub fn visibility(&self) -> Result<Visibility> {
        match &self.body {
            Body::Visibility(visibility) => Ok((**visibility).clone()),
            _ => Err(error(&self.name, "this is no visibility", "write `visibility = pub`, or such as `pub(super)`")),
        }
    }

    pub fn value(&self) -> Result<&Expr> {
        match self.conditional()? {
            (value, None) => Ok(value),
            (_, Some(condition)) => Err(error(condition, "only a parameter can have a condition", "remove the `if`")),
        }
    }

    /// What follows the `=`, if anything does.
    pub fn value_mut(&mut self) -> Option<&mut Expr> {
        if let Body::Value(value, _) = &mut self.body { Some(value) } else { None }
    }

    /// What is between the parentheses.
    pub fn list<T: Parse>(&self) -> Result<Vec<T>> {
        let name = &self.name;
        match &self.body {
            Body::List(tokens) => separated(tokens.clone()),
            Body::Value(..) | Body::Visibility(_) => {
                Err(error(name, format!("`{name}` takes a list"), format!("write `{name}(..)`")))
            }
        }
    }

    /// The items between the parentheses, each of which must be one of `known`, once.
    pub fn settings(&self, known: &[impl AsRef<str>]) -> Result<Vec<Item>> {
        let items = self.list()?;
        check_names(&items, known, &[], &format!("`{}`", self.name))?;
        Ok(items)
    }
}

pub(super) fn separated<T: Parse>(tokens: TokenStream) -> Result<Vec<T>> {
    Ok(Punctuated::<T, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}

pub(super) fn check_names(items: &[Item], known: &[impl AsRef<str>], repeatable: &[&str], owner: &str) -> Result<()> {
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let mistakes = items.iter().enumerate().filter_map(|(index, item)| {
        let key = item.key();
        if !known.contains(&key.as_str()) {
            let cure = if known.is_empty() { "remove it".to_owned() } else { format!("use one of {}", listed(&known)) };
            Some(error(&item.name, format!("unknown name `{key}` in {owner}"), cure))
        } else if !repeatable.contains(&key.as_str()) && items[..index].iter().any(|earlier| earlier.key() == key) {
            Some(error(&item.name, format!("`{key}` is given twice"), "keep one"))
        } else {
            None
        }
    });
    let combined = mistakes.reduce(|mut all, next| {
        all.combine(next);
        all
    });
    combined.map_or(Ok(()), Err)
}

/// The options of a `#[tunable(..)]`.
pub(super) struct Attribute(Vec<Item>);

impl Parse for Attribute {
    fn parse(input: ParseStream) -> Result<Self> {
        let items = separated(input.parse()?)?;
        let files = Capabilities::all().map(|row| row.files_option);
        check_names(&items, &Vec::from_iter(files.chain(OPTIONS.iter().copied())), &REPEATABLE, "`#[tunable]`")?;
        Ok(Self(items))
    }
}

impl Attribute {
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Item> {
        self.0.iter().filter(move |item| item.name == name)
    }
}

impl Attribute {
    /// The option that names a back end's files: its own, or else `portable`.
    pub fn files_for(&self, backend: Backend) -> Option<&Item> {
        let row = backend.capabilities();
        self.all(row.files_option).chain(self.all("portable").filter(|_| row.portable.is_some())).next()
    }
}
