//! Finds the `#[tunable]` functions in a package's Rust files.
//!
//! It works on tokens, so syntax newer than the parser knows does no harm. A build passes over a mistake in
//! silence, since the compiler or the macro reports it at the right place.

use crate::definitions::{self, Definitions, attribute, is_mark, turns_off};
use proc_macro2::{Delimiter, Ident, LexError, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_spec::cfg::Settings;
use tune_spec::items::{self, Answers};
use tune_spec::parse::{Parsed, parse_in_package};

/// The folders of a package in which Cargo looks for sources.
pub const FOLDERS: [&str; 4] = ["src", "examples", "tests", "benches"];

/// A function with the attribute.
pub struct Occurrence {
    /// Its name, even if it has mistakes.
    pub name: Option<Ident>,
    /// Its parsed form, or the mistakes in it.
    pub parsed: syn::Result<Parsed>,
    /// Whether a `#[cfg]` in its file surely turns it off.
    pub is_off: bool,
    /// The `const`s and types that it names.
    pub answers: Answers,
    /// The environment variable in which the macro looks for those.
    pub answers_variable: String,
}

/// A function with the attribute, before it is parsed.
struct Written {
    options: TokenStream,
    item: TokenStream,
    /// The modules that it is in, within its file.
    inside: Vec<String>,
    is_off: bool,
}

/// What a file has that matters.
#[derive(Default)]
struct Contents {
    functions: Vec<Written>,
    /// What each `#[path]` in it says.
    modules: Vec<String>,
}

/// What a scan finds.
pub struct Scanned<'a> {
    /// The files that may have a function with the attribute.
    pub found: Vec<Found>,
    /// The package's `const`s and types.
    pub(crate) definitions: Definitions<'a>,
}

/// A file that may have a function with the attribute.
pub struct Found {
    /// Its path.
    pub file: PathBuf,
    /// An error if it is not even Rust's tokens.
    pub functions: Result<Vec<Occurrence>, LexError>,
}

/// A Rust file's text, which the spans of its [`Occurrence`]s count bytes in.
pub fn read(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}

/// Scans the package at `root`, and adds what the result depends on to `watched`.
pub fn scan<'a>(root: &Path, settings: Settings<'a>, watched: &mut BTreeSet<PathBuf>) -> Scanned<'a> {
    watched.extend(FOLDERS.iter().chain(&["Cargo.toml"]).map(|name| root.join(name)));
    let mut pending: Vec<PathBuf> = FOLDERS.iter().flat_map(|folder| rust_files(&root.join(folder))).collect();
    for target in
        target_paths(root).into_iter().filter(|path| !FOLDERS.iter().any(|folder| path.starts_with(root.join(folder))))
    {
        let beside = rust_files(target.parent().unwrap_or(root));
        watched.extend(beside.iter().cloned());
        pending.extend(beside);
    }
    pending.reverse();
    let (mut seen, mut texts, mut found) = (BTreeSet::new(), Vec::new(), Vec::new());
    while let Some(file) = pending.pop() {
        if !seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
            continue;
        }
        let text = read(&file);
        if text.contains("tunable") || text.contains("#[path") {
            let contents = contents(&text, settings);
            let modules = contents.iter().flat_map(|contents| &contents.modules).map(|path| file.with_file_name(path));
            let modules: Vec<PathBuf> = modules.filter(|path| path.is_file()).collect();
            watched.extend(modules.iter().cloned());
            pending.extend(modules);
            found.push((file.clone(), contents));
        }
        texts.push((file.strip_prefix(root).unwrap_or(&file).to_owned(), text));
    }
    let definitions = Definitions::new(texts, settings);
    let parse_file = |(file, contents): (PathBuf, Result<Contents, LexError>)| {
        let parse = |written| parse(written, file.strip_prefix(root).unwrap_or(&file), &definitions);
        Found { functions: contents.map(|contents| contents.functions.into_iter().map(parse).collect()), file }
    };
    Scanned { found: found.into_iter().map(parse_file).collect(), definitions }
}

fn parse(Written { options, item, inside, is_off }: Written, file: &Path, definitions: &Definitions) -> Occurrence {
    let (name, answers_variable) = (function_name(item.clone()), items::variable(&options, &item));
    let (place, mut answers) = (definitions::place(file, &inside), Answers::default());
    let parsed = parse_in_package(options, item, &mut answers, |question| definitions.answer(question, &place));
    Occurrence { name, parsed, is_off, answers, answers_variable }
}

/// The Rust files in a folder, apart from hidden ones, other packages and build output.
fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |entry: &walkdir::DirEntry| {
        let is_foreign = entry.file_type().is_dir()
            && ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists());
        entry.depth() == 0 || !(is_foreign || entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    let entries = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_ours)
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).collect()
}

/// The `path`s of the manifest's targets.
fn target_paths(root: &Path) -> Vec<PathBuf> {
    let text = std::fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
    let Ok(manifest) = toml::de::DeTable::parse(&text).map(toml::Spanned::into_inner) else { return Vec::new() };
    let lists =
        ["bin", "example", "test", "bench"].into_iter().filter_map(|kind| manifest.get(kind)?.get_ref().as_array());
    let targets = manifest.get("lib").into_iter().chain(lists.flatten());
    targets.filter_map(|target| Some(root.join(target.get_ref().get("path")?.get_ref().as_str()?))).collect()
}

/// The name after the first `fn`.
fn function_name(item: TokenStream) -> Option<Ident> {
    let words = item.into_iter().filter_map(|token| if let TokenTree::Ident(word) = token { Some(word) } else { None });
    words.skip_while(|word| word != "fn").nth(1)
}

/// Scans one file's text.
fn contents(text: &str, settings: Settings) -> Result<Contents, LexError> {
    let (mut found, mut levels) = (Contents::default(), vec![(text.parse::<TokenStream>()?, false, Vec::new())]);
    while let Some((level, is_level_off, inside)) = levels.pop() {
        // The words since the last brace or semicolon.
        let mut words = Vec::new();
        // The item being read: whether it is off, and once `#[tunable]` is seen, its options and its tokens so far.
        let (mut is_off, mut tunable, mut after_hash) = (is_level_off, None::<(TokenStream, TokenStream)>, false);
        for token in level {
            if let Some((_, item)) = &mut tunable {
                item.extend([token.clone()]);
            }
            let is_attribute = std::mem::replace(&mut after_hash, is_mark(&token, '#'));
            match token {
                TokenTree::Group(_) if is_attribute => {
                    let (name, rest) = attribute(&token).unwrap_or_default();
                    match (name.as_str(), &rest[..]) {
                        ("tunable", [TokenTree::Group(options)]) => {
                            tunable = Some((options.stream(), TokenStream::new()))
                        }
                        ("tunable", _) => tunable = Some(Default::default()),
                        ("path", [_, path]) => {
                            let path = syn::parse2::<syn::LitStr>(path.clone().into());
                            found.modules.extend(path.map(|path| path.value()));
                        }
                        _ => is_off |= turns_off(&token, settings),
                    }
                }
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    match tunable.take() {
                        Some((options, item)) => {
                            found.functions.push(Written { options, item, inside: inside.clone(), is_off })
                        }
                        None => {
                            let inside = inside.iter().cloned().chain(definitions::opened_name(&words)).collect();
                            levels.push((group.stream(), is_off, inside));
                        }
                    }
                    words.clear();
                    is_off = is_level_off;
                }
                TokenTree::Group(group) if tunable.is_none() => levels.push((group.stream(), is_off, inside.clone())),
                TokenTree::Punct(end) if matches!(end.as_char(), ';' | ',') && tunable.is_none() => {
                    is_off = is_level_off;
                    words.clear();
                }
                word @ TokenTree::Ident(_) => words.push(word),
                _ => {}
            }
        }
    }
    Ok(found)
}
