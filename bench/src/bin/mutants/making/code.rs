//! A kernel file's tokens, and as much of C's structure as the rules need.

use std::ops::Range;
use tune_source::tokens::{Program, is_name};

/// The lexer gives these a character at a time.
const LONG_OPERATORS: [&str; 12] = ["<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=", "/="];
/// The types that the subjects have pointers to or cast to.
const TYPES: [&str; 14] = [
    "T",
    "vec",
    "loose_vec",
    "float",
    "half",
    "int",
    "uint",
    "size_t",
    "bool",
    "void",
    "Block",
    "Body",
    "floatW",
    "int2",
];

/// How tightly each binary operator binds.
pub fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "<" | "<=" | ">" | ">=" => 7,
        "==" | "!=" => 6,
        "&" | "^" | "|" => 5,
        "&&" => 4,
        "||" => 3,
        "?" | ":" => 2,
        "=" | "+=" | "-=" | "*=" | "/=" => 1,
        _ => return None,
    })
}

/// A function that a file defines. Positions are those of tokens.
#[derive(Clone)]
pub struct Definition {
    pub name: String,
    /// Inside the parentheses.
    pub parameters: Range<usize>,
    /// Inside the braces.
    pub body: Range<usize>,
}

/// The tokens of a text that has no directives.
pub struct Code {
    text: String,
    tokens: Vec<Range<usize>>,
    partners: Vec<usize>,
    /// The functions to mutate. At first those are all.
    pub definitions: Vec<Definition>,
}

impl Code {
    pub fn read(text: String) -> Self {
        let mut tokens: Vec<Range<usize>> = Vec::new();
        for token in Program::read(&text).code.tokens {
            match tokens.last_mut() {
                Some(last) if LONG_OPERATORS.contains(&&text[last.start..token.end()]) => last.end = token.end(),
                _ => tokens.push(token.at..token.end()),
            }
        }
        let (mut partners, mut open) = (Vec::from_iter(0..tokens.len()), Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match &text[token.clone()] {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|start| partners.swap(start, at)),
                _ => {}
            }
        }
        let mut code = Self { text, tokens, partners, definitions: Vec::new() };
        let bodies = code.level(0..code.tokens.len()).filter(|&at| code.word(at) == "{" && code.before(at) == ")");
        let definition = |open: usize| Definition {
            name: code.before(code.partner(open - 1)).into(),
            parameters: code.inside(code.partner(open - 1)),
            body: code.inside(open),
        };
        code.definitions = bodies.map(definition).collect();
        code
    }

    /// A token's text; empty beyond either end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.text[token.clone()])
    }

    pub fn before(&self, at: usize) -> &str {
        self.word(at.wrapping_sub(1))
    }

    /// The bytes of some tokens, of which there is at least one.
    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end
    }

    pub fn text(&self, tokens: Range<usize>) -> &str {
        &self.text[self.bytes(tokens)]
    }

    /// The bracket that matches this one; any other token is its own partner.
    pub fn partner(&self, at: usize) -> usize {
        self.partners[at]
    }

    /// The tokens between an opening bracket and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.partner(open)
    }

    /// The tokens of a range, with each bracketed group stood for by its opening bracket.
    pub fn level(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| self.partners.get(at).map(|partner| at.max(*partner) + 1);
        std::iter::successors(Some(tokens.start), next).take_while(move |at| *at < tokens.end)
    }

    /// Whether the `)` at `close` ends the head of an `if`, a `for` or a `while`.
    fn ends_head(&self, close: usize) -> bool {
        self.word(close) == ")" && ["if", "for", "while"].contains(&self.before(self.partner(close)))
    }

    /// Whether a token is an operator between two operands, and not a sign, a pointer's star or the like.
    pub fn is_binary(&self, at: usize) -> bool {
        let follows_operand = match self.before(at) {
            "]" => true,
            ")" => !self.ends_head(at - 1) && self.before(at - 1) != "*",
            word if is_name(word) => !TYPES.contains(&word) && !["return", "else"].contains(&word),
            word => word.starts_with(|first: char| first.is_ascii_digit()),
        };
        follows_operand && precedence(self.word(at)).is_some()
    }

    /// Whether a token is outside an operand of an operator that has this precedence.
    fn ends_operand(&self, at: usize, of: u8) -> bool {
        [",", ";", "{", "}", "return", "else"].contains(&self.word(at))
            || self.is_binary(at) && precedence(self.word(at)) <= Some(of)
    }

    /// The operand after a binary operator.
    pub fn right_operand(&self, operator: usize) -> Range<usize> {
        let of = precedence(self.word(operator)).unwrap_or(0);
        let is_end = |&at: &usize| self.partner(at) < at || self.ends_operand(at, of);
        operator + 1..self.level(operator + 1..self.tokens.len()).find(is_end).unwrap_or(self.tokens.len())
    }

    /// The operand before a binary operator, as far as the last one that binds no more tightly.
    pub fn left_operand(&self, operator: usize) -> Range<usize> {
        let (of, mut start) = (precedence(self.word(operator)).unwrap_or(0), operator);
        while self.partner(start - 1) < start && !self.ends_head(start - 1) && !self.ends_operand(start - 1, of) {
            start = self.partner(start - 1);
        }
        start..operator
    }

    /// The token after the statement that begins at `start`.
    pub fn after_statement(&self, start: usize) -> usize {
        match self.word(start) {
            "{" => self.partner(start) + 1,
            head @ ("if" | "for" | "while") => match self.after_statement(self.partner(start + 1) + 1) {
                end if head == "if" && self.word(end) == "else" => self.after_statement(end + 1),
                end => end,
            },
            _ => self.level(start..self.tokens.len()).find(|&at| self.word(at) == ";").map_or(start, |end| end + 1),
        }
    }
}
