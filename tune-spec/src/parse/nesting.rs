//! Refuses tokens that would overflow the stack of syn's recursive parser, before it sees them.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Error, Result};

/// The most tokens that may be open at once: those of the current item in each enclosing bracket. Every level of
/// recursion takes at least one, so this bounds the depth without knowing the grammar.
const OPEN_TOKENS: usize = 400;

/// Refuses tokens that are nested too deeply to parse.
pub fn check_nesting(tokens: &TokenStream) -> Result<()> {
    let mut stack = vec![(tokens.clone().into_iter().peekable(), 0, 0)];
    while let Some((level, base, open)) = stack.last_mut() {
        let Some(token) = level.next() else {
            stack.pop();
            continue;
        };
        *open += 1;
        let total = *base + *open;
        if total > OPEN_TOKENS {
            let message = format!(
                "this is nested or chained past the limit of {} levels\nhelp: split it with `let` or `define`",
                crate::limits::DEPTH
            );
            return Err(Error::new(token.span(), message));
        }
        match token {
            TokenTree::Punct(punct) if matches!(punct.as_char(), ',' | ';') => *open = 0,
            // An attribute, such as a line of documentation, nests nothing.
            TokenTree::Punct(punct) if punct.as_char() == '#' => *open = open.saturating_sub(2),
            TokenTree::Group(group) => {
                let continues = match level.peek() {
                    Some(TokenTree::Ident(next)) => next == "else" || next == "as",
                    Some(TokenTree::Punct(_)) => true,
                    _ => false,
                };
                if group.delimiter() == Delimiter::Brace && !continues {
                    *open = 0;
                }
                // A bracket costs syn several frames.
                stack.push((group.stream().into_iter().peekable(), total + 3, 0));
            }
            _ => {}
        }
    }
    Ok(())
}
