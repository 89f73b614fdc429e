//! Refuses tokens that would overflow the stack of syn's recursive parser, before it sees them.
//!
//! The stated limit is counted exactly once they are parsed. This check only has to stay well clear of both that limit
//! and the end of the stack.

use crate::limits::DEPTH;
use proc_macro2::{Delimiter, Punct, Spacing, TokenStream, TokenTree, token_stream};
use std::iter::Peekable;
use syn::{Error, Result};

/// The most tokens that may be open at once: those of the current item in each enclosing bracket. Every level of
/// recursion takes at least one, so this bounds the depth without knowing the grammar.
const OPEN_TOKENS: usize = 8 * DEPTH;
/// A bracket costs syn several frames, and so counts as this many tokens more.
const BRACKET: usize = 3;
/// The words after which an expression and then a block follow.
const HEADS: [&str; 4] = ["if", "for", "while", "match"];
/// The words after which a closure may begin.
const BEFORE_CLOSURE: [&str; 5] = ["move", "async", "static", "return", "break"];

/// The tokens between one pair of brackets.
struct Level {
    tokens: Peekable<token_stream::IntoIter>,
    /// How many levels of nesting are open outside these brackets.
    outside: usize,
    /// How many levels of nesting are open in the current item.
    open: usize,
    /// How many were open at each of the [`HEADS`] whose block has not yet come.
    heads: Vec<usize>,
    /// Whether the last token was a name, a literal or a bracket, and not an operator or nothing.
    follows_operand: bool,
    /// Whether the last token was one of [`BEFORE_CLOSURE`].
    follows_keyword: bool,
    /// Whether these are a closure's parameters, among which a comma ends nothing.
    is_in_parameters: bool,
    /// How many `<` have no `>` yet. Each may begin a type's arguments, and then stays open after a comma.
    open_angles: usize,
}

/// Refuses tokens that are nested too deeply to parse.
pub fn check_nesting(tokens: &TokenStream) -> Result<()> {
    let mut stack = vec![Level::new(tokens.clone(), 0)];
    while let Some(level) = stack.last_mut() {
        let Some(token) = level.tokens.next() else {
            stack.pop();
            continue;
        };
        let total = level.count(&token);
        if total > OPEN_TOKENS {
            let message = format!(
                "this is nested or chained past the limit of {DEPTH} levels\nhelp: split it with `let` or `define`"
            );
            return Err(Error::new(token.span(), message));
        }
        if let TokenTree::Group(group) = token {
            stack.push(Level::new(group.stream(), total + BRACKET));
        }
    }
    Ok(())
}

impl Level {
    fn new(tokens: TokenStream, outside: usize) -> Self {
        Self {
            tokens: tokens.into_iter().peekable(),
            outside,
            open: 0,
            heads: Vec::new(),
            follows_operand: false,
            follows_keyword: false,
            is_in_parameters: false,
            open_angles: 0,
        }
    }

    /// Takes the next token, and gives how many are open in all.
    fn count(&mut self, token: &TokenTree) -> usize {
        let follows_operand = std::mem::replace(&mut self.follows_operand, !matches!(token, TokenTree::Punct(_)));
        let is_keyword = matches!(token, TokenTree::Ident(word) if BEFORE_CLOSURE.iter().any(|before| word == before));
        let follows_keyword = std::mem::replace(&mut self.follows_keyword, is_keyword);
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ',' && self.is_in_parameters => {}
            TokenTree::Punct(punct) if punct.as_char() == ',' => self.end_item(),
            TokenTree::Punct(punct) if punct.as_char() == ';' => {
                (self.is_in_parameters, self.open_angles) = (false, 0);
                self.end_item();
            }
            // An attribute, such as a line of documentation, nests nothing.
            TokenTree::Punct(punct) if punct.as_char() == '#' => self.open = self.open.saturating_sub(1),
            TokenTree::Punct(punct) => self.operator(punct, follows_operand && !follows_keyword),
            TokenTree::Ident(word) if HEADS.iter().any(|head| word == head) => {
                self.open += 1;
                self.heads.push(self.open);
            }
            // The operator before it has been counted.
            TokenTree::Ident(_) | TokenTree::Literal(_) if !follows_operand => {}
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => return self.block(follows_operand),
            _ => self.open += 1,
        }
        self.outside + self.open
    }

    /// Counts an operator, and notes whether it opens or closes a list that has no brackets.
    fn operator(&mut self, punct: &Punct, is_binary: bool) {
        self.open += 1;
        let (is_in_parameters, tokens, open) = (self.is_in_parameters, &mut self.tokens, &mut self.open);
        let mut takes = |seconds: &str| {
            let fits = |next: &TokenTree| matches!(next, TokenTree::Punct(next) if seconds.contains(next.as_char()));
            let is_taken = punct.spacing() == Spacing::Joint && tokens.next_if(fits).is_some();
            *open += usize::from(is_taken);
            is_taken
        };
        match punct.as_char() {
            '|' if is_in_parameters || !is_binary => self.is_in_parameters = !is_in_parameters,
            '|' => _ = takes("|"),
            '-' | '=' => _ = takes(">"),
            '<' if !takes("<=") => self.open_angles += 1,
            '>' => self.open_angles = self.open_angles.saturating_sub(1),
            _ => {}
        }
    }

    fn block(&mut self, follows_operand: bool) -> usize {
        // However long a condition is, it is closed once its block begins.
        let head = self.heads.pop_if(|_| follows_operand);
        self.open = head.unwrap_or(self.open + 1);
        self.open_angles = if head.is_some() { 0 } else { self.open_angles };
        let total = self.outside + self.open;
        let continues = match self.tokens.peek() {
            Some(TokenTree::Ident(next)) => next == "else" || next == "as",
            Some(TokenTree::Punct(_)) => true,
            _ => !self.heads.is_empty(),
        };
        if !continues {
            self.end_item();
        }
        total
    }

    fn end_item(&mut self) {
        self.open = self.open_angles;
        self.heads.clear();
    }
}

#[test]
fn a_comma_closes_neither_a_closure_nor_a_types_arguments() {
    let is_refused = |part: &str| check_nesting(&part.repeat(2000).parse().unwrap()).is_err();
    for nested in ["|a, b| ", "|a,b|", "move |a, b| ", "A<B, ", "A<fn() -> B, ", "A<&B, ", "A<{ 1 }, "] {
        assert!(is_refused(nested), "{nested}");
    }
    for flat in [
        "a | b, ",
        "a || b, ",
        "1 << a, ",
        "a <= b, ",
        "a: A<B<C, D>>, ",
        "|a, b| a, ",
        "|| a, ",
        "a < b; ",
        "if a < b { c } ",
    ] {
        assert!(!is_refused(flat), "{flat}");
    }
}
