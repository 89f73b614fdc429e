//! The one lexer of C and C++. It takes any text, and its lexemes put together are that text again.
//!
//! Fingerprints depend on where it finds comments and literals, so that must never change. It knows nothing of a
//! backslash at the end of a line: its callers join such lines first.

/// The prefixes of a C++ raw string, in which nothing is a comment.
const RAW_PREFIXES: [&[u8]; 5] = [b"R", b"LR", b"uR", b"UR", b"u8R"];
/// Each raw string that is not closed costs a search of the whole text. After this many, none is looked for.
const MOST_UNCLOSED_RAW_STRINGS: usize = 64;

/// What a lexeme is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Newline,
    /// Spaces and tabs.
    Space,
    Comment,
    /// A `/*` with no `*/` after it. What follows is read as code.
    UnclosedComment,
    /// A name, a number, a literal, an operator or any other character.
    Code,
}

/// Gives each lexeme's kind and its text.
pub(crate) struct Lexer<'a> {
    rest: &'a str,
    is_cpp: bool,
    has_unclosed_comment: bool,
    unclosed_raw_strings: usize,
}

impl<'a> Lexer<'a> {
    /// Reads C, in which every quote begins a literal.
    pub fn c(text: &'a str) -> Self {
        Self { rest: text, is_cpp: false, has_unclosed_comment: false, unclosed_raw_strings: 0 }
    }

    /// Reads C++, which also has raw strings and numbers such as `1'000`.
    pub fn cpp(text: &'a str) -> Self {
        Self { is_cpp: true, ..Self::c(text) }
    }

    /// The end of the name or digits at `start`, and of the raw string if they are the prefix of one.
    fn word_end(&mut self, start: usize) -> usize {
        let (bytes, mut end) = (self.rest.as_bytes(), start);
        let (len, has_separators) = (bytes.len(), self.is_cpp && bytes[start].is_ascii_digit());
        while end < len && (is_in_word(bytes[end]) || has_separators && bytes[end] == b'\'') {
            end += 1;
        }
        let is_raw = end < len && bytes[end] == b'"' && self.is_cpp && RAW_PREFIXES.contains(&&bytes[start..end]);
        if is_raw && self.unclosed_raw_strings < MOST_UNCLOSED_RAW_STRINGS {
            match raw_string_len(&self.rest[end..]) {
                Some(len) => end += len,
                None => self.unclosed_raw_strings += 1,
            }
        }
        end
    }

    fn number_len(&mut self) -> usize {
        let (bytes, mut len) = (self.rest.as_bytes(), 0);
        while len < bytes.len() && (bytes[len] == b'.' || is_in_word(bytes[len])) {
            len = if bytes[len] == b'.' { len + 1 } else { self.word_end(len) };
        }
        len
    }

    fn block_comment(&mut self) -> (Kind, usize) {
        if !self.has_unclosed_comment
            && let Some(end) = self.rest[2..].find("*/")
        {
            return (Kind::Comment, end + 4);
        }
        self.has_unclosed_comment = true;
        (Kind::UnclosedComment, 2)
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = (Kind, &'a str);

    // Build scripts run this unoptimised over megabytes, so it matches on bytes and calls little.
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.rest.as_bytes();
        let (kind, len) = match bytes {
            [] => return None,
            [b'\n', ..] => (Kind::Newline, 1),
            [b' ' | b'\t', ..] => (Kind::Space, space_len(bytes)),
            [b'/', b'/', ..] => (Kind::Comment, self.rest.find('\n').unwrap_or(bytes.len())),
            [b'/', b'*', ..] => self.block_comment(),
            [b'"' | b'\'', ..] => (Kind::Code, literal_len(bytes)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Code, self.number_len()),
            // Other operators of several characters matter to no caller, and come one character at a time.
            [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Kind::Code, 3),
            [b'<', b'<', ..] | [b'>', b'>', ..] | [b'-', b'>', ..] | [b'#', b'#', ..] => (Kind::Code, 2),
            [first, ..] if is_in_word(*first) => (Kind::Code, self.word_end(0)),
            _ => (Kind::Code, 1),
        };
        let (text, rest) = self.rest.split_at(len);
        self.rest = rest;
        Some((kind, text))
    }
}

/// Whether a byte can be part of a name or a number. All that is not ASCII can.
#[inline(always)]
pub(crate) fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// Whether a token is a name or a keyword.
pub fn is_name(token: &str) -> bool {
    matches!(token.as_bytes(), [first, ..] if is_in_word(*first) && !first.is_ascii_digit())
}

/// The text of each token in C, without spacing. A comment is one token.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    Lexer::c(text).map(|(_, text)| text).filter(|text| !text.trim_start().is_empty())
}

fn space_len(bytes: &[u8]) -> usize {
    let mut len = 1;
    while len < bytes.len() && matches!(bytes[len], b' ' | b'\t') {
        len += 1;
    }
    len
}

/// A literal that is not closed, as in `#error don't`, takes the rest of its line.
fn literal_len(bytes: &[u8]) -> usize {
    let mut len = 1;
    while len < bytes.len() && bytes[len] != b'\n' {
        if bytes[len] == bytes[0] {
            return len + 1;
        }
        len += if bytes[len] == b'\\' { 2 } else { 1 };
    }
    len.min(bytes.len())
}

fn raw_string_len(text: &str) -> Option<usize> {
    let (delimiter, _) = text[1..].split_once('(')?;
    let end = format!("){delimiter}\"");
    text.find(&end).map(|at| at + end.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lexemes_end_where_a_compiler_ends_them() {
        let split = |lexer: Lexer| lexer.map(|(_, text)| text).collect::<Vec<_>>().join("|");
        for (text, lexemes) in [
            ("a$é.s0->b<<=.5f+1.0", "a$é|.|s0|->|b|<<=|.5f|+|1.0"),
            ("a##b \t// c\n/*/ d */", "a|##|b| \t|// c|\n|/*/ d */"),
            ("\"\\\"//\"'\"' don't\n", "\"\\\"//\"|'\"'| |don|'t|\n"),
            ("/* a /* b", "/*| |a| |/*| |b"),
        ] {
            assert_eq!([split(Lexer::c(text)), split(Lexer::cpp(text))], [lexemes; 2]);
        }
        let text = "1'0,R\"x(')\")x\"";
        assert_eq!(split(Lexer::cpp(text)), "1'0|,|R\"x(')\")x\"");
        assert_eq!(split(Lexer::c(text)), "1|'0,R\"x('|)|\")x\"");
    }

    #[test]
    fn any_text_is_its_lexemes() {
        let pieces = ["/", "*", "\\", "\"", "'", "é", "\n", "R", "(", ")", "1", "."];
        for number in 0..pieces.len().pow(4) {
            let text: String = (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            assert_eq!(Lexer::cpp(&text).map(|(_, text)| text).collect::<String>(), text);
        }
    }
}
