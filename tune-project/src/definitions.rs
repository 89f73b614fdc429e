//! Finds the `const`, struct or alias that a path names, among a package's files.
//!
//! It goes by names and does not follow `use`. Generated code has the compiler confirm each answer.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use tune_spec::cfg::{self, Settings};
use tune_spec::items::{Definition, Question};

/// The files of a package. One is split into tokens only when it has a name that is looked for.
pub struct Definitions<'a> {
    files: Vec<File>,
    settings: Settings<'a>,
}

struct File {
    /// From the package's root.
    name: String,
    text: String,
    items: OnceCell<Vec<Item>>,
}

struct Item {
    name: String,
    is_type: bool,
    /// The modules, functions and types that it is in, within its file.
    inside: Vec<String>,
    text: String,
}

/// The file and the inner modules of an item or a function, as a [`Definition::place`].
pub fn place(file: &Path, inside: &[String]) -> String {
    std::iter::once(file.to_string_lossy().replace('\\', "/"))
        .chain(inside.iter().cloned())
        .collect::<Vec<_>>()
        .join("::")
}

/// The name that the tokens before a brace give to what is inside it: that of a module, a function or an `impl`'s type.
pub fn opened_name(before: &[TokenTree]) -> Option<String> {
    let words: Vec<String> =
        before.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string).collect();
    let at = words.iter().position(|word| ["mod", "fn", "impl", "trait"].contains(&word.as_str()))?;
    if words[at] == "impl" { words.last().cloned() } else { words.get(at + 1).cloned() }
}

impl<'a> Definitions<'a> {
    /// Takes each file's path from the package's root, and its text.
    pub fn new(files: Vec<(PathBuf, String)>, settings: Settings<'a>) -> Self {
        let file = |(path, text): (PathBuf, String)| File { name: place(&path, &[]), text, items: OnceCell::new() };
        Self { files: files.into_iter().map(file).collect(), settings }
    }

    /// The items that fit `question` best and differ from each other. `function` is the place of the function.
    pub fn answer(&self, question: &Question, function: &str) -> Vec<Definition> {
        let from = if question.from.is_empty() { function } else { &question.from };
        let mut path = question.path.rsplit("::");
        let (name, qualifier) = (path.next().unwrap_or_default(), path.next());
        let mut found = Vec::new();
        for file in self.files.iter().filter(|file| file.text.contains(name)) {
            let items = file.items.get_or_init(|| items(&file.text, self.settings));
            for item in items.iter().filter(|item| item.name == name && item.is_type == question.is_type) {
                found.push(Definition { place: place(Path::new(&file.name), &item.inside), text: item.text.clone() });
            }
        }
        let best = found.iter().map(|one| nearness(&one.place, from, qualifier)).max();
        found.retain(|one| Some(nearness(&one.place, from, qualifier)) == best);
        found.dedup_by(|a, b| a.text == b.text);
        found
    }
}

/// How likely it is that a path written at `from` means the item at `place`. The first field counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Nearness {
    /// Whether it is in the module that the path names.
    fits_qualifier: bool,
    /// If it is around `from`, how closely.
    enclosing_length: Option<usize>,
    is_in_same_file: bool,
    is_in_same_folder: bool,
    /// Other targets see only the library.
    is_in_src: bool,
}

fn nearness(place: &str, from: &str, qualifier: Option<&str>) -> Nearness {
    let [file, own_file] = [place, from].map(|place| Path::new(place.split("::").next().unwrap_or_default()));
    let is_root = ["lib.rs", "main.rs"].iter().any(|root| place.ends_with(root));
    let module = place.trim_end_matches("/mod.rs").trim_end_matches(".rs").rsplit([':', '/']).next();
    let is_around = from.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"));
    Nearness {
        fits_qualifier: match qualifier {
            None | Some("self") => false,
            Some("super") => place != from,
            Some("crate") => is_root || !from.starts_with("src/") && Path::new(place) == own_file,
            named => module == named,
        },
        enclosing_length: is_around.then_some(place.len()),
        is_in_same_file: file == own_file,
        is_in_same_folder: file.parent() == own_file.parent(),
        is_in_src: file.starts_with("src"),
    }
}

/// A file's `const`s, structs, enums and aliases, apart from those that a `#[cfg]` surely turns off.
fn items(text: &str, settings: Settings) -> Vec<Item> {
    let (mut found, mut levels) = (Vec::new(), vec![(text.parse::<TokenStream>().unwrap_or_default(), Vec::new())]);
    while let Some((level, inside)) = levels.pop() {
        let mut tokens: Vec<TokenTree> = Vec::new();
        for token in level {
            let brace = match &token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
                _ => None,
            };
            // A constant's value may have braces, and goes on to the semicolon.
            let is_in_constant = || definition(&tokens).is_some_and(|(_, is_type)| !is_type);
            let is_end = is_mark(&token, ';') || brace.is_some() && !is_in_constant();
            tokens.push(token);
            if !is_end {
                continue;
            }
            let tokens = std::mem::take(&mut tokens);
            match (definition(&tokens), brace) {
                _ if tokens.windows(2).any(|pair| is_mark(&pair[0], '#') && turns_off(&pair[1], settings)) => {}
                (Some((name, is_type)), _) => {
                    found.push(Item { name, is_type, inside: inside.clone(), text: without_docs(&tokens) })
                }
                (None, Some(body)) => levels.push((body, inside.iter().cloned().chain(opened_name(&tokens)).collect())),
                (None, None) => {}
            }
        }
    }
    found
}

/// Whether `token` is this punctuation.
pub fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// The name that an item defines, and whether that is a type's.
fn definition(item: &[TokenTree]) -> Option<(String, bool)> {
    let words = item.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string);
    let mut words = words.skip_while(|word| word == "pub");
    let (keyword, name) = (words.next()?, words.next()?);
    let is_type = ["struct", "enum", "union", "type"].contains(&keyword.as_str());
    let is_constant = keyword == "const" && !["fn", "unsafe", "async", "extern"].contains(&name.as_str());
    (is_type || is_constant).then(|| (name.trim_start_matches("r#").to_owned(), is_type))
}

/// The last name in an attribute's path, and what follows it. `None` unless `token` is in square brackets.
pub fn attribute(token: &TokenTree) -> Option<(String, Vec<TokenTree>)> {
    let TokenTree::Group(group) = token else { return None };
    let mut path: Vec<TokenTree> =
        (group.delimiter() == Delimiter::Bracket).then(|| group.stream().into_iter().collect())?;
    let is_in_path = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_mark(token, ':');
    let rest = path.split_off(path.iter().take_while(is_in_path).count());
    Some((path.last()?.to_string(), rest))
}

/// Whether an attribute's brackets hold a `cfg` that is surely false.
pub fn turns_off(token: &TokenTree, settings: Settings) -> bool {
    attribute(token).is_some_and(|(name, rest)| match &rest[..] {
        [TokenTree::Group(predicate)] if name == "cfg" => cfg::evaluate(predicate.stream(), settings) == Some(false),
        _ => false,
    })
}

/// An item's text. It travels in an environment variable, so comments stay behind.
fn without_docs(tokens: &[TokenTree]) -> String {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let is_doc = attribute(token).is_some_and(|(name, _)| name == "doc");
        match kept.iter().rposition(|earlier| is_mark(earlier, '#')).filter(|hash| is_doc && hash + 2 >= kept.len()) {
            Some(hash) => kept.truncate(hash),
            None => kept.push(token.clone()),
        }
    }
    let text = |token: &TokenTree| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let inner = without_docs(&group.stream().into_iter().collect::<Vec<_>>());
            format!("{{ {inner} }}").parse().unwrap_or_default()
        }
        other => TokenStream::from(other.clone()),
    };
    kept.iter().map(text).collect::<TokenStream>().to_string()
}

#[test]
fn a_path_means_the_nearest_item_that_fits_it() {
    let files = [
        (
            "src/lib.rs",
            "//! Docs.\n/// Docs.\npub const N: u32 = 1; mod inner { const N: u32 = if true { 2 } else { 0 }; }",
        ),
        (
            "src/sizes/mod.rs",
            "pub(crate) const N: u32 = 3; #[cfg(any())] const M: u8 = 1; const M: u8 = 2; const fn K() {}",
        ),
        (
            "src/other.rs",
            "impl Tile { pub const N: u32 = 4; } pub struct M { /** Docs. */ a: f32 } const TWICE: u8 = 1;",
        ),
        ("src/more.rs", "const TWICE: u8 = 2;"),
    ];
    let definitions = Definitions::new(files.map(|(path, text)| (path.into(), text.into())).into(), &|_| None);
    let texts = |path: &str, from: &str, is_type| {
        let found = definitions.answer(&Question { is_type, path: path.into(), from: String::new() }, from);
        found.iter().map(|one| one.text.replace(' ', "")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(texts("N", "src/lib.rs", false), "pubconstN:u32=1;");
    assert_eq!(texts("N", "src/lib.rs::inner", false), "constN:u32=iftrue{2}else{0};");
    assert_eq!(texts("super::N", "src/lib.rs::inner", false), "pubconstN:u32=1;");
    assert_eq!(texts("crate::sizes::N", "src/lib.rs", false), "pub(crate)constN:u32=3;");
    assert_eq!(texts("Tile::N", "src/lib.rs", false), "pubconstN:u32=4;");
    assert_eq!(
        (texts("M", "src/lib.rs", false), texts("M", "src/lib.rs", true)),
        ("constM:u8=2;".into(), "pubstructM{a:f32}".into())
    );
    assert_eq!(texts("TWICE", "src/lib.rs", false), "constTWICE:u8=1; constTWICE:u8=2;");
    assert_eq!(texts("K", "src/lib.rs", false), "");
}
