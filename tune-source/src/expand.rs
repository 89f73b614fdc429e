//! Expands the macros in `#include MACRO`, once for each set of definitions that may be in force.

use crate::known::{Definition, Known};
use crate::lexer::words;
use crate::limits::MOST_EXPANDED_BYTES;

/// The most ways to expand one line.
const MOST_EXPANSIONS: usize = 64;
/// The most macros that one expansion replaces.
const MOST_STEPS: usize = 200;

/// A macro that has several definitions, and one of them.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub name: &'a str,
    pub definition: &'a Definition,
}

/// What a line becomes under some choices.
pub(crate) struct Expansion<'a> {
    pub choices: Vec<Choice<'a>>,
    pub text: String,
}

/// Whether an expansion uses the function-like macros that flags define.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlagFunctions {
    Used,
    Ignored,
}

impl FlagFunctions {
    /// Those of a macro's definitions that count. A flag's comes first.
    fn among(self, definitions: &[Definition]) -> &[Definition] {
        match definitions {
            [first, later @ ..] if self == Self::Ignored && first.is_flag_function() => later,
            all => all,
        }
    }
}

/// Why an expansion did not end.
enum Stop {
    /// This macro has several definitions, and none is chosen.
    Unchosen(String),
    Malformed,
}

/// The macros of `text` expanded in every way. `None` if there are too many, or a macro is used wrongly.
/// It adds the bytes that it goes through to `spent`, and also gives up once that is past the limit.
pub(crate) fn expansions<'a>(
    text: &str,
    known: &'a Known,
    flags: FlagFunctions,
    spent: &mut usize,
) -> Option<Vec<Expansion<'a>>> {
    let (mut done, mut pending) = (Vec::new(), vec![Vec::new()]);
    while let Some(choices) = pending.pop() {
        let mut expander = Expander { known, flags, choices: &choices, active: Vec::new(), steps: 0, spent };
        match expander.tokens(text).and_then(|tokens| expander.expand(&tokens)) {
            Ok(tokens) => done.push(Expansion { choices, text: tokens.concat() }),
            Err(Stop::Unchosen(name)) => {
                let (name, definitions) = known.entry(&name)?;
                let with = |definition| [&choices[..], &[Choice { name, definition }]].concat();
                pending.extend(flags.among(definitions).iter().rev().map(with).take(MOST_EXPANSIONS + 1));
            }
            Err(Stop::Malformed) => return None,
        }
        if done.len() + pending.len() > MOST_EXPANSIONS {
            return None;
        }
    }
    Some(done)
}

/// The comma-separated parts in the parentheses that begin `tokens`, and how many tokens that is with them.
fn parenthesised(tokens: &[String]) -> Result<(Vec<&[String]>, usize), Stop> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(token == "(") - i32::from(token == ")");
        if depth == 0 || (depth == 1 && token == ",") {
            parts.push(&tokens[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            return Ok((parts, at + 1));
        }
    }
    Err(Stop::Malformed)
}

struct Expander<'a, 's> {
    known: &'a Known,
    flags: FlagFunctions,
    choices: &'a [Choice<'a>],
    /// The macros being replaced, which are not replaced again inside themselves.
    active: Vec<String>,
    steps: usize,
    spent: &'s mut usize,
}

impl<'a> Expander<'a, '_> {
    fn spend(&mut self, bytes: usize) -> Result<(), Stop> {
        *self.spent += bytes;
        if *self.spent > MOST_EXPANDED_BYTES { Err(Stop::Malformed) } else { Ok(()) }
    }

    fn tokens(&mut self, text: &str) -> Result<Vec<String>, Stop> {
        self.spend(text.len())?;
        Ok(words(text).map(str::to_owned).collect())
    }

    fn definition(&self, name: &String) -> Result<Option<&'a Definition>, Stop> {
        match self.flags.among(self.known.definitions_of(name)) {
            _ if self.active.contains(name) => Ok(None),
            few @ ([] | [_]) => Ok(few.first()),
            _ => match self.choices.iter().find(|choice| choice.name == name) {
                Some(choice) => Ok(Some(choice.definition)),
                None => Err(Stop::Unchosen(name.clone())),
            },
        }
    }

    fn expand(&mut self, mut rest: &[String]) -> Result<Vec<String>, Stop> {
        let mut expanded = Vec::new();
        while let Some((name, after)) = rest.split_first() {
            rest = after;
            let is_called = rest.first().is_some_and(|next| next == "(");
            let definition = self.definition(name)?.filter(|definition| is_called || !definition.text.starts_with('('));
            let Some(definition) = definition else {
                expanded.push(name.clone());
                continue;
            };
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Err(Stop::Malformed);
            }
            let mut body = self.tokens(&definition.text)?;
            if definition.text.starts_with('(') {
                let ((parameters, start), (arguments, length)) = (parenthesised(&body)?, parenthesised(rest)?);
                body = self.substitute(&body[start..], &parameters, &arguments)?;
                rest = &rest[length..];
            }
            self.active.push(name.clone());
            expanded.extend(self.expand(&body)?);
            self.active.pop();
        }
        Ok(expanded)
    }

    /// A macro's body with its arguments in it. Beside `#` and `##` an argument is as written, and elsewhere expanded.
    fn substitute(
        &mut self,
        body: &[String],
        parameters: &[&[String]],
        arguments: &[&[String]],
    ) -> Result<Vec<String>, Stop> {
        let mut result: Vec<String> = Vec::new();
        for (at, token) in body.iter().enumerate().filter(|(_, token)| !token.starts_with('#')) {
            let before = at.checked_sub(1).map_or("", |before| &body[before]);
            let is_joined = before == "##" || body.get(at + 1).is_some_and(|after| after == "##");
            let position = parameters.iter().position(|parameter| parameter.first() == Some(token));
            let argument = position.map(|at| arguments.get(at).ok_or(Stop::Malformed)).transpose()?;
            self.spend(parameters.len() + argument.map_or(0, |tokens| tokens.iter().map(String::len).sum()))?;
            let mut replacement = match argument {
                None => vec![token.clone()],
                Some(argument) if before == "#" => vec![format!("\"{}\"", argument.concat())],
                Some(argument) if is_joined => argument.to_vec(),
                Some(argument) => self.expand(argument)?,
            };
            if let Some(last) = result.last_mut().filter(|_| before == "##" && !replacement.is_empty()) {
                *last += &replacement.remove(0);
            }
            result.append(&mut replacement);
        }
        Ok(result)
    }
}
