//! Splits PTX into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A directive or a modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    Quoted,
    Mark(char),
}

/// Each token with its line.
pub fn tokens(text: &str) -> Vec<(Token<'_>, usize)> {
    let (mut rest, mut line, mut tokens) = (text, 1, Vec::new());
    while let Some(first) = rest.chars().next() {
        let past = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let (length, token) = match first {
            '/' if rest.starts_with("//") => (past("\n", 2), None),
            '/' if rest.starts_with("/*") => (past("*/", 2), None),
            '"' => (past("\"", 1), Some(Token::Quoted)),
            '.' => {
                let word = word(&rest[1..]);
                (1 + word.len(), Some(Token::Dotted(word)))
            }
            '0'..='9' => {
                let number = number(rest);
                (number.len(), Some(Token::Number(number)))
            }
            'a'..='z' | 'A'..='Z' | '_' | '$' | '%' => {
                let length = 1 + word(&rest[1..]).len();
                (length, Some(Token::Name(&rest[..length])))
            }
            _ => (first.len_utf8(), (!first.is_whitespace()).then_some(Token::Mark(first))),
        };
        tokens.extend(token.map(|token| (token, line)));
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    tokens
}

/// The name that `text` begins with. A modifier may have `::` in it.
fn word(text: &str) -> &str {
    let mut end = 0;
    loop {
        end += text[end..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(byte)).count();
        if !text[end..].starts_with("::") {
            return &text[..end];
        }
        end += 2;
    }
}

/// The number that `text` begins with, such as `12`, `0f3F800000` or `1.5e-3`.
fn number(text: &str) -> &str {
    let end = |from: usize| from + text[from..].bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'.').count();
    let plain = &text[..end(0)];
    let is_decimal = plain.trim_end_matches(['e', 'E']).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let has_signed_exponent = is_decimal && plain.ends_with(['e', 'E']) && text[plain.len()..].starts_with(['-', '+']);
    if has_signed_exponent { &text[..end(plain.len() + 1)] } else { plain }
}
