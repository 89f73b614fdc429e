//! The `const`s, structs and type aliases that a function names.
//!
//! The macro sees one function, and only the build script's scan sees the package. So the scan answers the parser's
//! questions, and hands those answers to the macro in an environment variable. The scan goes by names and may pick
//! another item than the compiler does, which generated code therefore checks.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

const END_OF_WORD: char = '\u{1f}';
const END_OF_ANSWER: char = '\u{1e}';

/// What a path names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    /// Whether it stands for a type, and not for a constant.
    pub is_type: bool,
    /// The path as written, such as `sizes::TILE`.
    pub path: String,
    /// The [`Definition::place`] where it is written; empty for the function itself.
    pub from: String,
}

/// An item that may be the one meant.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// The module that it is in, in the scan's own words.
    pub place: String,
    /// The item as Rust.
    pub text: String,
}

/// What the package has said so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answers(pub BTreeMap<Question, Vec<Definition>>);

impl Answers {
    /// The answers as one line of text.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (Question { is_type, path, from }, definitions) in &self.0 {
            let found = definitions.iter().flat_map(|one| [one.place.as_str(), &one.text]);
            for word in [if *is_type { "type" } else { "const" }, path, from].into_iter().chain(found) {
                text += &word.replace(char::is_control, " ");
                text.push(END_OF_WORD);
            }
            text.push(END_OF_ANSWER);
        }
        text
    }

    /// Reads what [`Answers::to_text`] wrote.
    pub fn from_text(text: &str) -> Self {
        let answer = |text: &str| {
            let words: Vec<&str> = text.split_terminator(END_OF_WORD).collect();
            let [kind, path, from, ref found @ ..] = words[..] else { return None };
            let found =
                found.as_chunks().0.iter().map(|&[place, text]| Definition { place: place.into(), text: text.into() });
            Some((Question { is_type: kind == "type", path: path.into(), from: from.into() }, found.collect()))
        };
        Self(text.split(END_OF_ANSWER).filter_map(answer).collect())
    }
}

/// The environment variable with the answers for a function. Its name must be known before parsing, so it comes from
/// the function's name and the words in its attribute, which the macro and the scan see alike.
pub fn variable(attribute: &TokenStream, item: &TokenStream) -> String {
    let mut hasher = DefaultHasher::new();
    let words = item.clone().into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
    words.map(|word| word.to_string()).skip_while(|word| word != "fn").nth(1).hash(&mut hasher);
    let mut pending: Vec<TokenTree> = attribute.clone().into_iter().collect();
    while let Some(token) = pending.pop() {
        match token {
            TokenTree::Group(group) => pending.extend(group.stream()),
            TokenTree::Ident(word) => word.to_string().hash(&mut hasher),
            TokenTree::Literal(literal) => literal.to_string().trim_start_matches('-').hash(&mut hasher),
            TokenTree::Punct(_) => {}
        }
    }
    format!("TUNE_ITEMS_{:016X}", hasher.finish())
}
