//! A back end is a folder in the runtime and a row of capabilities. Other code asks the row, and names no back end.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::path::Path;
use tune_core::Backend;
use tune_tests::repository;

/// The files and folders that may name one. Each back end's own folder may too.
const ALLOWED: &[&str] = &[
    // The rows.
    "tune-core/src/backend.rs",
    // These find vendors' libraries, which they know by name.
    "tune-sdk/src",
    "cargo-tune/src/commands/doctor.rs",
    // It writes the Cargo features of each back end, and knows the crate that each binds to.
    "cargo-tune/src/commands/init.rs",
    // The T1 format has its own names for languages.
    "cargo-tune/src/formats/t1_kernel.rs",
    "cargo-tune/src/commands/t1/file.rs",
];

/// Whether the tokens have a variant of [`Backend`], or the name of one as a string that is no Cargo feature.
fn has_name(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => has_name(group.stream()),
        TokenTree::Ident(ident) => Backend::ALL.iter().any(|backend| *ident == format!("{backend:?}")),
        TokenTree::Literal(literal) => {
            let is_feature = at >= 2 && tokens[at - 2].to_string() == "feature";
            !is_feature && Backend::from_name(literal.to_string().trim_matches('"')).is_some()
        }
        TokenTree::Punct(_) => false,
    })
}

/// Whether a file names a back end outside its tests.
fn names_a_backend(text: &str) -> bool {
    let items = syn::parse_file(text).unwrap().items.into_iter().map(ToTokens::into_token_stream);
    items.filter(|item| !crate::imports::is_test(item)).any(has_name)
}

/// Adds each file at or under `path` that names a back end. Paths are from the repository's root.
fn find(path: &Path, found: &mut Vec<String>) {
    let whole = repository().join(path);
    let is_own_folder = |backend: &Backend| path == Path::new("tune-runtime/src/backend").join(backend.name());
    if path.file_stem().is_some_and(|stem| stem == "tests") || Backend::ALL.iter().any(is_own_folder) {
        return;
    }
    if whole.is_dir() {
        std::fs::read_dir(whole).unwrap().for_each(|entry| find(&path.join(entry.unwrap().file_name()), found));
    } else if path.extension().is_some_and(|ending| ending == "rs")
        && names_a_backend(&std::fs::read_to_string(whole).unwrap())
    {
        found.push(path.to_str().unwrap().replace('\\', "/"));
    }
}

#[test]
fn only_its_folder_and_its_row_name_a_back_end() {
    let mut found = Vec::new();
    for folder in std::fs::read_dir(repository()).unwrap().map(|entry| entry.unwrap()) {
        let manifest = std::fs::read_to_string(folder.path().join("Cargo.toml")).unwrap_or_default();
        if manifest.contains("[package]") && !manifest.contains("publish = false") {
            find(&Path::new(&folder.file_name()).join("src"), &mut found);
        }
    }
    for allowed in ALLOWED {
        let before = found.len();
        found.retain(|file| !Path::new(file).starts_with(allowed));
        assert!(found.len() < before, "{allowed} names no back end, so take it off the list");
    }
    assert!(found.is_empty(), "these name a back end; have them ask `Backend::capabilities`: {found:#?}");
}

#[test]
fn a_name_is_found_however_it_is_written() {
    for text in [
        "use tune_core::Backend::Cuda;",
        "fn f() { matches!(b, Backend::OpenCl); }",
        "fn f() -> bool { b.name() == \"cuda\" }",
    ] {
        assert!(names_a_backend(text), "{text}");
    }
    for text in ["#[cfg(feature = \"cuda\")] fn f() {}", "/// Cuda\nfn f() {}", "#[test] fn f() { Backend::Cuda; }"] {
        assert!(!names_a_backend(text), "{text}");
    }
}
