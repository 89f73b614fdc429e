//! A program's tokens, with its code, each macro's body and its other directives kept apart. Macros are not expanded.

use crate::lexer::{Kind, Lexer};

pub use crate::lexer::is_name;

/// A name, a number, a literal or an operator.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// As it is written.
    pub text: &'a str,
    /// The offset of its first byte in the program.
    pub at: usize,
    /// Whether an `#if`, `#else` or the like stands between this token and the one before.
    pub after_branch: bool,
}

impl Token<'_> {
    /// The offset after its last byte.
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }
}

/// Tokens that follow one another: all the code outside directives, or one macro's body.
pub struct Run<'a> {
    /// In the order in which they are written.
    pub tokens: Vec<Token<'a>>,
    /// The macro's name; empty for the code.
    pub(crate) name: &'a str,
    pub(crate) parameters: Option<Vec<&'a str>>,
    partners: Vec<Option<usize>>,
}

impl<'a> Run<'a> {
    fn new(tokens: Vec<Token<'a>>, name: &'a str, parameters: Option<Vec<&'a str>>) -> Run<'a> {
        let mut partners = vec![None; tokens.len()];
        // A stack for each kind, so that one left open by `#if` branches does not upset the others.
        for (opening, closing) in [("(", ")"), ("[", "]"), ("{", "}")] {
            let mut open = Vec::new();
            for (i, token) in tokens.iter().enumerate() {
                if token.text == opening {
                    open.push(i);
                } else if token.text == closing
                    && let Some(start) = open.pop()
                {
                    (partners[start], partners[i]) = (Some(i), Some(start));
                }
            }
        }
        Run { tokens, name, parameters, partners }
    }

    /// The text of a token; empty beyond either end.
    pub fn text(&self, i: usize) -> &'a str {
        self.tokens.get(i).map_or("", |token| token.text)
    }

    /// The text of the token before token `i`; empty if there is none.
    pub fn before(&self, i: usize) -> &'a str {
        self.text(i.wrapping_sub(1))
    }

    /// Whether token `i` is one of the macro's parameters.
    pub(crate) fn is_parameter(&self, i: usize) -> bool {
        self.parameters.as_ref().is_some_and(|names| names.contains(&self.text(i)))
    }

    /// The bracket that matches the one at `i`.
    pub fn partner(&self, i: usize) -> Option<usize> {
        self.partners.get(i).copied().flatten()
    }

    /// The tokens from `start` on, with each bracketed group stood for by its opening bracket.
    pub(crate) fn level(&self, start: usize) -> impl Iterator<Item = usize> {
        let next = |&i: &usize| Some(self.partner(i).map_or(i, |partner| partner.max(i)) + 1);
        std::iter::successors(Some(start), next).take_while(|&i| i < self.tokens.len())
    }

    /// The commas directly inside the parentheses that open at `open`.
    pub fn commas(&self, open: usize) -> impl Iterator<Item = usize> {
        self.level(open + 1).take_while(|&i| self.text(i) != ")").filter(|&i| self.text(i) == ",")
    }

    /// Whether the parentheses at `open` hold only names, perhaps pasted or made by a macro.
    pub(crate) fn is_type_in_parentheses(&self, open: usize) -> bool {
        let fits = |i: usize| match self.text(i) {
            "(" => is_name(self.before(i)),
            text => is_name(text) || text == "##" || self.before(i) == "##",
        };
        self.text(open) == "("
            && is_name(self.text(open + 1))
            && self.level(open + 1).take_while(|&i| self.text(i) != ")").all(fits)
    }
}

/// A program, as CUDA's compiler sees it: what only `#ifndef __CUDACC__` lets through is left out.
pub struct Program<'a> {
    text: &'a str,
    /// All that is outside directives.
    pub code: Run<'a>,
    pub(crate) defines: Vec<Run<'a>>,
    /// Every directive but `#define`, from its `#`.
    pub(crate) directives: Vec<Vec<Token<'a>>>,
}

impl<'a> Program<'a> {
    /// Splits a program's text.
    pub fn read(text: &'a str) -> Program<'a> {
        let (mut code, mut defines, mut directives) = (Vec::new(), Vec::new(), Vec::new());
        let (mut branched, mut branches) = (false, Branches::default());
        for mut line in lines(text) {
            match line[..] {
                [] => {}
                [Token { text: "#", .. }, Token { text: "define", .. }, ..] if branches.are_skipped() => {}
                [Token { text: "#", .. }, Token { text: "define", .. }, name, ref rest @ ..] => {
                    defines.push(define(name, rest));
                }
                [Token { text: "#", .. }, ref rest @ ..] => {
                    branched |=
                        rest.first().is_some_and(|word| ["if", "el", "end"].iter().any(|s| word.text.starts_with(s)));
                    branches.follow(rest);
                    directives.push(line);
                }
                _ if branches.are_skipped() => {}
                _ => {
                    line[0].after_branch = std::mem::take(&mut branched);
                    code.extend(line);
                }
            }
        }
        Program { text, code: Run::new(code, "", None), defines, directives }
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &Run<'a>> {
        std::iter::once(&self.code).chain(&self.defines)
    }

    /// The file and line of a byte, as a compiler would give them.
    pub(crate) fn locate(&self, at: usize) -> (Option<String>, usize) {
        let (mut file, mut line, mut from) = (None, 1, 0);
        for directive in self.directives.iter().take_while(|directive| directive[0].at < at) {
            if let [_, Token { text: "line", .. }, number, rest @ ..] = &directive[..]
                && let Ok(next) = number.text.parse::<u32>()
            {
                (line, from) = ((next as usize).saturating_sub(1), number.at);
                file = rest.first().map(|name| name.text.trim_matches('"').to_owned()).or(file);
            }
        }
        (file, line + self.text[from..at].matches('\n').count())
    }
}

/// For each open `#if`, whether CUDA takes the present branch, if that depends on `__CUDACC__` alone.
#[derive(Default)]
struct Branches(Vec<Option<bool>>);

impl Branches {
    /// Code that only OpenCL compiles need not be in the subset.
    fn are_skipped(&self) -> bool {
        self.0.contains(&Some(false))
    }

    fn follow(&mut self, directive: &[Token<'_>]) {
        let words: Vec<_> =
            directive.iter().map(|token| token.text).filter(|text| !["(", ")"].contains(text)).collect();
        match words[..] {
            ["ifdef", "__CUDACC__"] | ["if", "defined", "__CUDACC__"] => self.0.push(Some(true)),
            ["ifndef", "__CUDACC__"] | ["if", "!", "defined", "__CUDACC__"] => self.0.push(Some(false)),
            ["if" | "ifdef" | "ifndef", ..] => self.0.push(None),
            ["else" | "elif", ..] => {
                // After a branch that CUDA took, none is. One after a skipped branch may be.
                self.0.last_mut().into_iter().for_each(|taken| *taken = (*taken == Some(true)).then_some(false));
            }
            ["endif", ..] => _ = self.0.pop(),
            _ => {}
        }
    }
}

fn define<'a>(name: Token<'a>, rest: &[Token<'a>]) -> Run<'a> {
    let takes_arguments = rest.first().is_some_and(|open| open.text == "(" && open.at == name.end());
    match rest.iter().position(|token| token.text == ")").filter(|_| takes_arguments) {
        Some(close) => {
            let parameters = rest[..close].iter().map(|token| token.text).filter(|text| is_name(text)).collect();
            Run::new(rest[close + 1..].to_vec(), name.text, Some(parameters))
        }
        None => Run::new(rest.to_vec(), name.text, None),
    }
}

/// The tokens of each logical line, without comments.
fn lines(text: &str) -> Vec<Vec<Token<'_>>> {
    // Spaces take the place of what joins two lines, so that every token stays where it is.
    let joined = text.replace("\\\r\n", "   ").replace("\\\n", "  ");
    let (mut lines, mut line, mut at) = (Vec::new(), Vec::new(), 0);
    for (kind, lexeme) in Lexer::cpp(&joined) {
        let end = at + lexeme.len();
        match kind {
            Kind::Newline => lines.push(std::mem::take(&mut line)),
            Kind::Space | Kind::Comment => {}
            Kind::UnclosedComment => break,
            Kind::Code if matches!(lexeme.as_bytes(), [b'\r' | b'\x0b' | b'\x0c']) => {}
            Kind::Code => line.push(Token { text: &text[at..end], at, after_branch: false }),
        }
        at = end;
    }
    lines.push(line);
    lines
}
