//! Finds the preprocessor's directives in C source, a line at a time.

use crate::lexer::{Kind, Lexer};

/// `#`, and its digraph and trigraph.
const HASHES: [&str; 3] = ["#", "%:", "??="];

/// What carries over from one line to the next.
#[derive(Default)]
pub struct Scanner {
    /// Whether the last line ended inside a comment.
    pub in_comment: bool,
    /// Whether the last line ended with a backslash.
    pub continued: bool,
    /// Whether the last line had more than space and comments.
    pub has_code: bool,
}

/// A line that begins with `#`.
pub struct Directive {
    /// Such as `include`.
    pub name: String,
    /// What follows, without comments.
    pub rest: String,
    pub begins_in_comment: bool,
    pub ends_in_comment: bool,
}

impl Directive {
    /// Whether it has the compiler read a header.
    pub fn is_include(&self) -> bool {
        self.name == "include" || self.name == "import"
    }

    pub fn is_pragma_once(&self) -> bool {
        self.name == "pragma" && self.rest == "once"
    }

    /// The name that a `#define` or `#undef` is of.
    pub fn macro_name(&self) -> &str {
        self.rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
    }
}

/// `text` with each `#include` that backslashes spread over several lines on its first, and the others empty.
pub fn with_whole_includes(text: &str) -> String {
    let mut whole = String::with_capacity(text.len());
    let mut lines = text.lines();
    while let Some(first) = lines.next() {
        let mut parts = vec![first];
        while parts.last().is_some_and(|last| last.trim_end().ends_with('\\'))
            && let Some(next) = lines.next()
        {
            parts.push(next);
        }
        let joined = || parts.iter().map(|part| part.trim_end().trim_end_matches('\\')).collect::<String>();
        if parts.len() > 1 && Scanner::default().line(&joined()).is_some_and(|directive| directive.is_include()) {
            whole += &(joined() + &"\n".repeat(parts.len()));
        } else {
            whole += &(parts.join("\n") + "\n");
        }
    }
    whole
}

impl Scanner {
    /// Whether a directive could be put after the last line.
    pub fn is_between_lines(&self) -> bool {
        !self.in_comment && !self.continued
    }

    pub fn line(&mut self, line: &str) -> Option<Directive> {
        let was_continued = std::mem::replace(&mut self.continued, line.ends_with('\\'));
        let begins_in_comment = self.in_comment;
        if !self.in_comment && !line.contains(['#', '%', '?']) && !line.contains("/*") {
            let code = line.trim_start();
            self.has_code = !code.is_empty() && !code.starts_with("//");
            return None;
        }
        let code = self.without_comments(line);
        self.has_code = !code.trim().is_empty();
        let text = HASHES.iter().find_map(|hash| code.trim().strip_prefix(hash));
        let text = text.filter(|_| !was_continued)?.trim_start();
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
        Some(Directive {
            name: name.into(),
            rest: rest.trim().into(),
            begins_in_comment,
            ends_in_comment: self.in_comment,
        })
    }

    fn without_comments(&mut self, mut line: &str) -> String {
        let mut code = String::new();
        if self.in_comment {
            let Some((_, after)) = line.split_once("*/") else { return code };
            (line, self.in_comment) = (after, false);
        }
        for (kind, text) in Lexer::c(line) {
            code += if matches!(kind, Kind::Comment | Kind::UnclosedComment) { " " } else { text };
            if matches!(kind, Kind::UnclosedComment) {
                self.in_comment = true;
                break;
            }
        }
        code
    }
}
