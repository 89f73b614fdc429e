//! In every published crate, imports between files run one way.
//!
//! A file depends on the file that defines an item that it names. Re-exports are followed, so they hide no circle and
//! make none. Tests inside a file may name anything.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use tune_tests::repository;

/// A module's path in its crate, or a path as it is written.
type Names = Vec<String>;

/// One file.
#[derive(Default)]
struct Module {
    /// The paths in its code, apart from those that it re-exports.
    uses: Vec<Names>,
    /// The paths that its `use` items bring in, by their new names.
    imports: BTreeMap<String, Names>,
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Names, Module>,
}

impl Crate {
    /// Reads the module at `path`, and those under it. `read` gives a module's text.
    fn load(&mut self, path: Names, read: &dyn Fn(&Names) -> String) {
        let mut module = Module::default();
        for item in syn::parse_file(&read(&path)).unwrap().items {
            let tokens = quote::ToTokens::to_token_stream(&item);
            if is_test(&tokens) {
                continue;
            }
            match item {
                syn::Item::Mod(child) if child.content.is_none() => {
                    self.load([&path[..], &[child.ident.to_string()]].concat(), read)
                }
                syn::Item::Use(import) => {
                    let mut imports = Vec::new();
                    flatten(&import.tree, Vec::new(), &mut imports);
                    if matches!(import.vis, syn::Visibility::Inherited) {
                        module.uses.extend(imports.iter().map(|(_, path)| path.clone()));
                    }
                    module.imports.extend(imports);
                }
                _ => collect_paths(tokens, &mut module.uses),
            }
        }
        self.modules.insert(path, module);
    }

    /// The module that defines what `path` names in the module `from`; `None` if that is in another crate.
    fn resolve(&self, from: &Names, path: &[String]) -> Option<Names> {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match (name.as_str(), self.modules[&at].imports.get(name)) {
                ("crate", _) => at.clear(),
                ("super", _) => _ = at.pop(),
                ("self", _) => {}
                _ if self.modules.contains_key(&child) => at = child,
                (_, Some(import)) if import[0] == *name => return None,
                (_, Some(import)) => return self.resolve(&at, &[import, &path[index + 1..]].concat()),
                (_, None) if index == 0 => return None,
                (_, None) => return Some(at),
            }
        }
        // The path names a module. Whatever is then taken from it has a path of its own.
        None
    }

    /// Each set of files that all reach each other.
    fn circles(&self) -> BTreeSet<Vec<String>> {
        let direct = |(from, module): (&Names, &Module)| {
            let targets = module.uses.iter().filter_map(|path| self.resolve(from, path));
            (from.clone(), targets.filter(|target| target != from).collect())
        };
        let edges: BTreeMap<Names, BTreeSet<Names>> = self.modules.iter().map(direct).collect();
        let reach = |from: &Names| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![&edges[from]]);
            while let Some(targets) = pending.pop() {
                pending.extend(targets.iter().filter(|next| seen.insert(*next)).map(|next| &edges[next]));
            }
            seen
        };
        let reached: BTreeMap<_, _> = edges.keys().map(|from| (from, reach(from))).collect();
        let circle = |from: &Names| {
            let members = reached[from].iter().filter(|other| reached[*other].contains(from));
            members.map(|path| format!("crate::{}", path.join("::"))).collect::<Vec<_>>()
        };
        edges.keys().map(circle).filter(|circle| !circle.is_empty()).collect()
    }
}

/// Whether an item has `#[test]`, or a `#[cfg]` that asks for `test`.
pub fn is_test(item: &TokenStream) -> bool {
    let mut attributes = item.clone().into_iter().map_while(|token| match token {
        TokenTree::Punct(hash) if hash.as_char() == '#' => Some(String::new()),
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => Some(group.stream().to_string()),
        _ => None,
    });
    attributes.any(|text| {
        let text = text.replace(' ', "");
        text == "test" || text == "cfg(test)" || text.starts_with("cfg(all(test,")
    })
}

fn flatten(tree: &syn::UseTree, mut prefix: Names, imports: &mut Vec<(String, Names)>) {
    match tree {
        syn::UseTree::Path(path) => {
            prefix.push(path.ident.to_string());
            flatten(&path.tree, prefix, imports);
        }
        syn::UseTree::Group(group) => group.items.iter().for_each(|tree| flatten(tree, prefix.clone(), imports)),
        syn::UseTree::Name(leaf) => {
            prefix.extend((leaf.ident != "self").then(|| leaf.ident.to_string()));
            imports.push((prefix[prefix.len() - 1].clone(), prefix));
        }
        syn::UseTree::Rename(leaf) => {
            prefix.push(leaf.ident.to_string());
            imports.push((leaf.rename.to_string(), prefix));
        }
        syn::UseTree::Glob(_) => {
            prefix.push("*".into());
            imports.push(("*".into(), prefix));
        }
    }
}

/// Adds every path, those inside macro calls too. A lone name counts only if it is a type's or a constant's.
fn collect_paths(tokens: TokenStream, paths: &mut Vec<Names>) {
    let is_item = |path: &Names| path.len() > 1 || path.iter().any(|name| name.starts_with(char::is_uppercase));
    let (mut path, mut colons) = (Names::new(), 0);
    for token in tokens {
        match token {
            TokenTree::Punct(colon) if colon.as_char() == ':' => colons += 1,
            TokenTree::Ident(name) if colons == 2 => {
                path.push(name.to_string());
                colons = 0;
            }
            other => {
                paths.extend(Some(std::mem::take(&mut path)).filter(is_item));
                colons = 0;
                match other {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => collect_paths(group.stream(), paths),
                    _ => {}
                }
            }
        }
    }
    paths.extend(Some(path).filter(is_item));
}

fn circles(read: &dyn Fn(&Names) -> String) -> BTreeSet<Vec<String>> {
    let mut all = Crate::default();
    all.load(Names::new(), read);
    all.circles()
}

fn read_module(source: &Path, module: &Names) -> String {
    let stem = module.iter().fold(source.to_owned(), |path, name| path.join(name));
    let files = [stem.join("mod.rs"), stem.with_extension("rs"), stem.join("lib.rs"), stem.join("main.rs")];
    files.iter().find_map(|file| std::fs::read_to_string(file).ok()).unwrap_or_else(|| panic!("no file for {stem:?}"))
}

#[test]
fn no_published_crate_has_files_that_import_each_other() {
    let (mut crates, mut found) = (0, Vec::new());
    for folder in std::fs::read_dir(repository()).unwrap().map(|item| item.unwrap().path()) {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
        if manifest.contains("[package]") && !manifest.contains("publish = false") {
            crates += 1;
            for circle in circles(&|module| read_module(&folder.join("src"), module)) {
                found.push(format!("{}: {}", folder.file_name().unwrap().display(), circle.join(", ")));
            }
        }
    }
    assert!(crates >= 10, "only {crates} crates were found");
    assert!(found.is_empty(), "these files import each other:\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let has_circle = |b: &str| {
        let text = |module: &Names| match module.first().map(String::as_str) {
            None => "mod a; mod b; pub use a::A;".to_owned(),
            Some("a") => "use crate::b::B; pub struct A(B);".to_owned(),
            Some(_) => format!("pub struct B; {b}"),
        };
        !circles(&text).is_empty()
    };
    for b in
        ["use crate::A;", "use super::{a::A as Z};", "use crate::a; fn f(_: a::A) {}", "fn f() { m!(crate::a::A); }"]
    {
        assert!(has_circle(b), "{b}");
    }
    for b in ["", "use other::a::A;", "#[cfg(test)] mod tests { use crate::A; }"] {
        assert!(!has_circle(b), "{b}");
    }
}
