//! Copies the package's element types, constants and aliases that host files name into the host program.
//!
//! Each copy gets a module of its own, and the paths in it are pointed at the other copies. So it needs nothing else of
//! the file that it came from.

use super::tokens::{is_punct, is_word, outline};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::punctuated::Punctuated;
use syn::{Attribute, Item, Token, parse_quote};
use tune_core::Number;
use tune_spec::items::{Definition, Question};
use tune_spec::parse::check_nesting;

/// The derives that need no other crate.
pub const STD_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// The most copies, which also bounds the recursion.
const MOST_ITEMS: usize = 256;

/// Gives the items that a path may name.
pub type Lookup<'a> = &'a dyn Fn(&Question) -> Vec<Definition>;

/// An item that can be copied.
pub struct Found {
    name: String,
    /// Its [`Definition::place`].
    place: String,
    is_private: bool,
    /// Its source text in the package.
    text: String,
    item: Item,
}

/// The copies so far.
pub struct Items<'a> {
    lookup: Lookup<'a>,
    /// The module of each Rust file that the program has whole, as a path, by the file's name.
    whole_files: BTreeMap<String, String>,
    /// The path of each copy, by its place and its name.
    paths: BTreeMap<(String, String), String>,
    /// The modules that hold the copies, as Rust.
    pub code: String,
    /// The tokens of the originals, for the fingerprint.
    pub canonical: String,
}

/// The element type, constant or alias that `path` names when it is written at the place `from`.
pub fn find(lookup: Lookup, path: &[String], from: &str) -> Option<Found> {
    let (first, name) = (path.first()?, path.last()?);
    let is_foreign = Number::from_name(first).is_some() || ["std", "core", "half", "consts"].contains(&first.as_str());
    if is_foreign {
        return None;
    }
    let ask = |is_type| lookup(&Question { is_type, path: path.join("::"), from: from.into() });
    let Definition { place, text } = [false, true].into_iter().flat_map(ask).next()?;
    let tokens: TokenStream = text.parse().ok()?;
    let item = check_nesting(&tokens).and_then(|()| syn::parse2(tokens.clone())).ok()?;
    let is_private = !tokens.into_iter().any(|token| is_word(&token, "pub"));
    Some(Found { name: name.clone(), place, is_private, text, item: made_public(item)? })
}

impl<'a> Items<'a> {
    pub fn new(lookup: Lookup<'a>, whole_files: BTreeMap<String, String>) -> Self {
        Self { lookup, whole_files, paths: BTreeMap::new(), code: String::new(), canonical: String::new() }
    }

    /// Whether an item is in a file that the program has whole, and cannot be named outside it.
    pub fn is_hidden(&self, found: &Found) -> bool {
        found.is_private && found.place.split("::").next().is_some_and(|file| self.whole_files.contains_key(file))
    }

    /// Where an item is in the program. It is copied unless it is there.
    pub fn path_of(&mut self, Found { name, place, text, item, .. }: Found) -> String {
        let (file, inside) = place.split_at(place.find("::").unwrap_or(place.len()));
        if let Some(module) = self.whole_files.get(file) {
            return format!("{module}{inside}::{name}");
        }
        let key = (place.clone(), name.clone());
        if let Some(known) = self.paths.get(&key) {
            return known.clone();
        }
        let module = format!("__item_{}", self.paths.len());
        let path = format!("crate::{module}::{name}");
        self.paths.insert(key, path.clone());
        self.canonical.extend(outline(&text).map(|outline| outline.canonical));
        let copy = self.with_paths_redirected(item.into_token_stream(), &place);
        self.code += &format!("pub mod {module} {{ use crate::__runtime::*; {copy} }}\n");
        path
    }

    fn with_paths_redirected(&mut self, stream: TokenStream, place: &str) -> TokenStream {
        let (tokens, mut copy, mut at) = (Vec::from_iter(stream), TokenStream::new(), 0);
        while at < tokens.len() {
            let (before, rest) = tokens.split_at(at);
            let path = leading_path(rest);
            let mut count = (3 * path.len()).saturating_sub(2).max(1);
            let is_declared =
                before.last().is_some_and(|word| ["const", "struct", "type"].iter().any(|it| is_word(word, it)));
            let named = (1..=path.len()).rev().filter(|len| path[len - 1].starts_with(char::is_uppercase));
            let found =
                named.filter(|_| !is_declared).find_map(|len| Some((len, find(self.lookup, &path[..len], place)?)));
            match (found, &rest[0]) {
                (Some((len, found)), _) if self.paths.len() < MOST_ITEMS => {
                    copy.extend(self.path_of(found).parse::<TokenStream>());
                    count = 3 * len - 2;
                }
                (_, TokenTree::Group(group)) => {
                    let inner = self.with_paths_redirected(group.stream(), place);
                    copy.extend([TokenTree::from(Group::new(group.delimiter(), inner))]);
                }
                _ => copy.extend(rest[..count].iter().cloned()),
            }
            at += count;
        }
        copy
    }
}

/// The names in the path that `tokens` begin with.
fn leading_path(tokens: &[TokenTree]) -> Vec<String> {
    let mut names = Vec::new();
    for step in tokens.chunks(3) {
        let TokenTree::Ident(name) = &step[0] else { break };
        names.push(name.to_string());
        if step.len() < 3 || !step[1..].iter().all(|colon| is_punct(colon, ':')) {
            break;
        }
    }
    names
}

/// A constant, an alias or an element type, public throughout and without what needs other crates.
fn made_public(mut item: Item) -> Option<Item> {
    match &mut item {
        Item::Const(constant) => (constant.vis, constant.attrs) = (parse_quote!(pub), Vec::new()),
        Item::Type(alias) => (alias.vis, alias.attrs) = (parse_quote!(pub), Vec::new()),
        Item::Struct(element) => {
            let derived: Vec<syn::Ident> = element.attrs.iter().flat_map(derives).collect();
            derived.iter().find(|name| *name == "Element")?;
            let kept = derived.iter().filter(|name| STD_DERIVES.iter().any(|known| *name == known));
            element.attrs.retain(|attribute| attribute.path().is_ident("repr"));
            element.attrs.push(parse_quote!(#[derive(#(#kept),*)]));
            element.vis = parse_quote!(pub);
            element.fields.iter_mut().for_each(|field| (field.vis, field.attrs) = (parse_quote!(pub), Vec::new()));
        }
        _ => return None,
    }
    Some(item)
}

fn derives(attribute: &Attribute) -> Vec<syn::Ident> {
    let listed = attribute.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated).ok();
    let paths = listed.filter(|_| attribute.path().is_ident("derive")).into_iter().flatten();
    paths.filter_map(|path| Some(path.segments.last()?.ident.clone())).collect()
}
