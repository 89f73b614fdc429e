//! Finds the preprocessor's directives in C source, a line at a time.

/// What carries over from one line to the next.
#[derive(Default)]
pub struct Scanner {
    in_comment: bool,
    /// Whether the last line ended with a backslash.
    pub continued: bool,
}

/// A line that begins with `#`.
pub struct Directive {
    /// Such as `include`.
    pub name: String,
    /// What follows, without comments.
    pub rest: String,
    /// Whether the line begins inside a comment, and whether it ends inside one.
    pub in_comment: (bool, bool),
}

impl Scanner {
    /// Whether a directive could be put after the last line.
    pub fn is_between_lines(&self) -> bool {
        !self.in_comment && !self.continued
    }

    pub fn line(&mut self, line: &str) -> Option<Directive> {
        let was_continued = std::mem::replace(&mut self.continued, line.ends_with('\\'));
        let began_in_comment = self.in_comment;
        if !self.in_comment && !line.contains('#') && !line.contains("/*") {
            return None;
        }
        let code = self.without_comments(line);
        let text = code.trim().strip_prefix('#').filter(|_| !was_continued)?.trim_start();
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
        Some(Directive { name: name.into(), rest: rest.trim().into(), in_comment: (began_in_comment, self.in_comment) })
    }

    fn without_comments(&mut self, line: &str) -> String {
        let (mut code, mut quote, mut chars) = (String::new(), None, line.chars().peekable());
        while let Some(c) = chars.next() {
            match (c, quote) {
                _ if self.in_comment => self.in_comment = !(c == '*' && chars.next_if_eq(&'/').is_some()),
                ('/', None) if chars.peek() == Some(&'/') => break,
                ('/', None) if chars.next_if_eq(&'*').is_some() => {
                    self.in_comment = true;
                    code.push(' ');
                }
                ('\\', Some(_)) => code.extend([c].into_iter().chain(chars.next())),
                _ => {
                    if matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
                        quote = quote.xor(Some(c));
                    }
                    code.push(c);
                }
            }
        }
        code
    }
}
