//! Reduces C source to what the compiler makes of it: no comments, and no spacing that does not matter.
//!
//! Fingerprints hold a hash of the result, so it must never change. Where in doubt, a space is kept.

use crate::digest::digest;
use crate::lexer::{Kind, Lexer, is_in_word};

/// A hash of `text` that comments and layout do not change.
pub fn code_digest(text: &str) -> String {
    digest(&code(text))
}

fn code(text: &str) -> Vec<u8> {
    let text = text.replace("\\\n", "");
    let (mut code, mut at, mut last) = (Vec::with_capacity(text.len()), 0, None);
    // A directive keeps its own line. All other line breaks are spacing.
    let (mut is_line_start, mut is_directive, mut is_spaced) = (true, false, false);
    for (kind, lexeme) in Lexer::cpp(&text) {
        let (bytes, start) = (lexeme.as_bytes(), at);
        at += bytes.len();
        match kind {
            Kind::Newline => {
                if is_directive {
                    code.push(b'\n');
                    last = Some(b'\n');
                }
                (is_line_start, is_directive, is_spaced) = (true, false, true);
            }
            Kind::Space | Kind::Comment => is_spaced = true,
            Kind::Code | Kind::UnclosedComment => {
                // `#` also has a digraph and a trigraph.
                if is_line_start
                    && matches!(text.as_bytes()[start..], [b'#', ..] | [b'%', b':', ..] | [b'?', b'?', b'=', ..])
                {
                    code.extend(last.is_some_and(|last| last != b'\n').then_some(b'\n'));
                    is_directive = true;
                } else if is_spaced && matches!(last, Some(last) if space_matters(last, bytes[0], is_directive)) {
                    code.push(b' ');
                }
                code.extend_from_slice(bytes);
                (last, is_line_start, is_spaced) = (Some(bytes[bytes.len() - 1]), false, false);
            }
        }
    }
    code
}

/// Whether two characters could read otherwise without the space between them.
fn space_matters(before: u8, after: u8, is_directive: bool) -> bool {
    let joins_words = |byte| is_in_word(byte) || matches!(byte, b'.' | b'"' | b'\'' | b'\\');
    let is_operator = |byte| {
        matches!(
            byte,
            b'+' | b'-'
                | b'*'
                | b'/'
                | b'%'
                | b'<'
                | b'='
                | b'>'
                | b'?'
                | b'!'
                | b'&'
                | b'|'
                | b'^'
                | b'#'
                | b':'
                | b'.'
        )
    };
    joins_words(before) && joins_words(after)
        || is_operator(before) && is_operator(after)
        // `#define F (x)` is not `#define F(x)`.
        || is_directive && is_in_word(before) && after == b'('
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_layout_are_dropped() {
        let plain = "#define N 4\nint f(int a, int b) { return a+b; }\n";
        for edited in [
            "// It's \"new\".\n#define N 4 // four\nint f(int a, int b) { return a+b; }\n",
            "#define N /* two\nlines */ 4\nint f(/* größe */int a/**/, int b) {\nreturn a // first\n + b; }\n/***/",
            "/* x */ #define N \\\n4\n// goes on \\\nhere\nint/**/f (int a,int b)\n{ return a+b; }",
        ] {
            assert_eq!(code_digest(edited), code_digest(plain), "{edited}");
        }
    }

    #[test]
    fn whatever_the_compiler_sees_is_kept() {
        for (one, other) in [
            ("a + +b", "a++b"),
            ("a/**/b", "ab"),
            ("#define F (x)", "#define F(x)"),
            ("#define F/**/(x)", "#define F(x)"),
            ("#define A\nB", "#define A B"),
            ("f(\"// a\");", "f(\"// b\");"),
            ("f(\"\\\"/* a */\");", "f(\"\\\"/* b */\");"),
            ("f('\"', \"/*\"); a; /**/", "f('\"', \"/*\"); b; /**/"),
            ("f(\"a b\");", "f(\"ab\");"),
            ("R\"x(\")\n// a\n)x\"", "R\"x(\")\n// b\n)x\""),
            ("1'0 + '\"' + \"//a\"", "1'0 + '\"' + \"//b\""),
            ("// a \\\nb;", "// a\nb;"),
            ("a; /* never closed", "a;"),
            ("/*/ a */ b", "/*/ a */ c"),
        ] {
            assert_ne!(code_digest(one), code_digest(other), "{one}");
        }
    }

    #[test]
    fn no_text_panics() {
        let pieces = ["/", "*", "\\", "\"", "'", "é", "\n", "R", "(", ")", "1", "#"];
        for number in 0..pieces.len().pow(4) {
            let text: String = (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            assert!(code(&text).len() <= text.len() + 2, "{text:?}");
        }
    }
}
