//! Finds the `#[tunable]` functions in a package's Rust files.
//!
//! It works on tokens, so syntax newer than the parser knows does no harm. A mistake is passed over in silence,
//! since the compiler or the macro reports it at the right place.

use crate::cfg::{self, Settings};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_spec::function::Function;

const FOLDERS: [&str; 4] = ["src", "examples", "tests", "benches"];
const UNREADABLE: &str =
    "this is not valid Rust, as when a bracket or a quote is left open\nhelp: `cargo check` shows where";

/// A function with the attribute.
pub struct Found {
    pub file: PathBuf,
    /// The mistakes in it, if it has any.
    pub function: Result<Function, String>,
    /// Whether a `#[cfg]` in its file surely turns it off.
    pub is_off: bool,
}

/// Scans the package at `root`, and adds what the result depends on to `watched`.
pub fn scan(root: &Path, settings: Settings, watched: &mut BTreeSet<PathBuf>) -> Vec<Found> {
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
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(file) = pending.pop() {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        let is_relevant = text.contains("tunable") || text.contains("#[path");
        if is_relevant && seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
            let mut modules = Vec::new();
            match text.parse() {
                Ok(tokens) => scan_tokens(tokens, &file, settings, &mut found, &mut modules),
                // Its functions must not look as though they were gone.
                Err(_) => found.push(Found { file, function: Err(UNREADABLE.into()), is_off: false }),
            }
            watched.extend(modules.iter().cloned());
            pending.extend(modules);
        }
    }
    found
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
    let manifest: toml::Table =
        std::fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default().parse().unwrap_or_default();
    let lists =
        ["bin", "example", "test", "bench"].into_iter().filter_map(|kind| manifest.get(kind)?.as_array()).flatten();
    manifest
        .get("lib")
        .into_iter()
        .chain(lists)
        .filter_map(|target| Some(root.join(target.get("path")?.as_str()?)))
        .collect()
}

/// An attribute's last name, and what follows it.
fn attribute(tokens: TokenStream) -> (String, Vec<TokenTree>) {
    let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_path = |token: &TokenTree| {
        matches!(token, TokenTree::Ident(_)) || matches!(token, TokenTree::Punct(colon) if colon.as_char() == ':')
    };
    let rest = tokens.split_off(tokens.iter().take_while(|token| is_path(token)).count());
    (tokens.last().map(ToString::to_string).unwrap_or_default(), rest)
}

fn scan_tokens(
    tokens: TokenStream,
    file: &Path,
    settings: Settings,
    found: &mut Vec<Found>,
    modules: &mut Vec<PathBuf>,
) {
    let mut levels = vec![(tokens, false)];
    while let Some((level, is_level_off)) = levels.pop() {
        // The item being read: whether it is off, and once `#[tunable]` is seen, its options and its tokens so far.
        let (mut is_off, mut tunable, mut after_hash) = (is_level_off, None::<(TokenStream, TokenStream)>, false);
        for token in level {
            if let Some((_, item)) = &mut tunable {
                item.extend([token.clone()]);
            }
            let is_attribute =
                std::mem::replace(&mut after_hash, matches!(&token, TokenTree::Punct(hash) if hash.as_char() == '#'));
            match token {
                TokenTree::Group(group) if is_attribute => match attribute(group.stream()) {
                    (name, rest) if name == "tunable" => {
                        let options = if let [TokenTree::Group(options)] = &rest[..] {
                            options.stream()
                        } else {
                            TokenStream::new()
                        };
                        tunable = Some((options, TokenStream::new()));
                    }
                    (name, rest) => match (name.as_str(), &rest[..]) {
                        ("cfg", [TokenTree::Group(predicate)]) => {
                            is_off |= cfg::evaluate(predicate.stream(), settings) == Some(false)
                        }
                        ("path", [_, path]) => {
                            let path = syn::parse2::<syn::LitStr>(path.clone().into());
                            modules.extend(
                                path.map(|path| file.with_file_name(path.value())).ok().filter(|path| path.is_file()),
                            );
                        }
                        _ => {}
                    },
                },
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    match tunable.take() {
                        Some((options, item)) => {
                            let function = tune_spec::parse::parse(options, item).map(|parsed| parsed.function);
                            found.push(Found {
                                file: file.to_owned(),
                                function: function.map_err(|errors| errors.to_string()),
                                is_off,
                            });
                        }
                        None => levels.push((group.stream(), is_off)),
                    }
                    is_off = is_level_off;
                }
                TokenTree::Group(group) if tunable.is_none() => levels.push((group.stream(), is_off)),
                TokenTree::Punct(end) if matches!(end.as_char(), ';' | ',') && tunable.is_none() => {
                    is_off = is_level_off
                }
                _ => {}
            }
        }
    }
}
