//! Attributes, above all `aligned` and `packed`, which NVRTC places and applies differently.
//!
//! It ignores one after a struct's `}`, lets `aligned` lower a member's alignment, and loses a lowered alignment
//! wherever the prelude takes a reference. So each is moved, or followed by a check that its meaning is the same.

use super::edits::{Edits, Refusal, refuse};
use super::macros::{Macros, Names};
use crate::tokens::{Run, is_name};
use std::ops::Range;

const UNCLEAR: &str = "cannot tell what this `aligned` or `packed` applies to: write it in a plain declaration, \
                       with no `#if` inside it and no members that a macro declares";

/// Those that NVRTC does not know, and that change no result.
const HINTS: [&str; 10] = [
    "work_group_size_hint",
    "vec_type_hint",
    "opencl_unroll_hint",
    "nosvm",
    "overloadable",
    "convergent",
    "align_value",
    "intel_reqd_sub_group_size",
    "amdgpu_flat_work_group_size",
    "amdgpu_waves_per_eu",
];

pub(super) fn rewrite(run: &Run<'_>, macros: &Macros<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    let declarations = Declarations { run, macros };
    for (i, token) in run.tokens.iter().enumerate() {
        if !macros.attributes.contains(token.text) {
            continue;
        }
        let attribute = declarations.item(i);
        for hint in attribute.clone().filter(|&at| HINTS.contains(&run.text(at))) {
            edits.remove(&run.tokens[declarations.item(hint)]);
        }
        // A macro that is only attributes is dealt with where it is used.
        let is_alone = declarations.skip_attributes(0) == run.tokens.len();
        let has = |names: &Names<'_>| attribute.clone().any(|at| names.contains(run.text(at)));
        let layout = Layout { is_aligned: has(&macros.aligned), is_packed: has(&macros.packed) };
        if (layout.is_aligned || layout.is_packed) && !is_alone {
            declarations.rewrite(attribute, layout, edits).map_or_else(|| refuse(token, UNCLEAR), Ok)?;
        }
    }
    Ok(())
}

/// What an attribute asks for.
#[derive(Clone, Copy)]
struct Layout {
    is_aligned: bool,
    is_packed: bool,
}

/// Reads the declarations around attributes. A method gives `None` where the tokens do not settle its answer.
struct Declarations<'r, 'a> {
    run: &'r Run<'a>,
    macros: &'r Macros<'a>,
}

impl Declarations<'_, '_> {
    fn rewrite(&self, attribute: Range<usize>, layout: Layout, edits: &mut Edits) -> Option<()> {
        let run = self.run;
        let previous = self.back_over_attributes(attribute.start);
        let body = if is_tag_keyword(run.before(previous)) {
            self.body_after(previous - 1)?
        } else if let Some(keyword) = previous.checked_sub(1).and_then(|close| self.keyword_of_body(close)) {
            self.is_unbranched(previous..attribute.end).then_some(())?;
            edits.insert(run.tokens[keyword].end(), format!(" {} ", self.text(attribute.clone())));
            edits.remove(&run.tokens[attribute]);
            self.body_after(keyword)?
        } else {
            return self.check_declaration(attribute, layout, edits);
        };
        if layout.is_packed { self.check_members(body, edits) } else { Some(()) }
    }

    /// For an attribute on a typedef, a variable or a member.
    fn check_declaration(&self, attribute: Range<usize>, layout: Layout, edits: &mut Edits) -> Option<()> {
        let run = self.run;
        let statement = self.statement(attribute.start)?;
        let is_typedef = self.items(statement.clone()).any(|item| run.text(item.start) == "typedef");
        for name in self.declared(statement.clone())? {
            let name = self.text(name);
            let declared_type = if is_typedef { name.clone() } else { format!("decltype({name})") };
            if layout.is_aligned {
                self.append(&statement, format!("__CL_CHECK_ALIGNED({name}, {declared_type})"), edits);
            }
            if layout.is_packed && !is_typedef {
                self.append(&statement, format!("__CL_CHECK_PACKED({name})"), edits);
            }
        }
        if is_typedef {
            self.realign(statement, attribute, edits);
        }
        Some(())
    }

    /// Gives `typedef TYPE name __attribute__((aligned(N)))` a type whose own alignment is `N`, if it is a vector.
    fn realign(&self, statement: Range<usize>, attribute: Range<usize>, edits: &mut Edits) -> Option<()> {
        let run = self.run;
        let word = attribute.clone().find(|&at| matches!(run.text(at), "aligned" | "__aligned__"));
        let bytes = match word {
            Some(word) if run.text(word + 1) == "(" => self.text(word + 1..self.item(word).end),
            _ => return None,
        };
        let qualifiers = ["typedef", "const", "global", "__global", "private", "__private"];
        let is_word = |item: &Range<usize>| !qualifiers.contains(&run.text(item.start)) && !self.is_attribute(item);
        let [written, _name] = &self.items(statement).filter(is_word).collect::<Vec<_>>()[..] else { return None };
        edits.insert(run.tokens[written.start].at, "__cl::__realigned<");
        edits.insert(run.tokens[written.end - 1].end(), format!(", {bytes}>"));
        Some(())
    }

    /// For the body of a packed struct or union. An enum's has no `;`, and gets no check.
    fn check_members(&self, body: Range<usize>, edits: &mut Edits) -> Option<()> {
        let run = self.run;
        body.clone().all(|at| !self.macros.statements.contains(run.text(at))).then_some(())?;
        for end in self.items(body).filter(|item| run.text(item.start) == ";") {
            let statement = self.statement(end.start)?;
            for name in self.declared(statement.clone())? {
                self.append(&statement, format!("__CL_CHECK_PACKED({})", self.text(name)), edits);
            }
        }
        Some(())
    }

    /// Adds a declaration after `statement`, before its `;`, since a macro's body may leave that out.
    fn append(&self, statement: &Range<usize>, text: String, edits: &mut Edits) {
        edits.insert(self.run.tokens[statement.end - 1].end(), format!("; {text}"));
    }

    /// The declaration that token `i` is in, without its `;`.
    fn statement(&self, i: usize) -> Option<Range<usize>> {
        let run = self.run;
        let mut start = i;
        while start > 0 {
            start = match run.before(start) {
                "}" if self.keyword_of_body(start - 1).is_none() => break,
                ";" | "{" => break,
                "(" | "[" => return None,
                ")" | "]" | "}" => run.partner(start - 1)?,
                _ => start - 1,
            };
        }
        let end = run.level(i).find(|&at| matches!(run.text(at), ";" | "}" | ")")).unwrap_or(run.tokens.len());
        let is_whole = matches!(run.text(end), ";" | "") && start < end && self.is_unbranched(start + 1..end);
        is_whole.then_some(start..end)
    }

    /// The names that a statement declares: in each declarator, the last before any initialiser.
    fn declared(&self, statement: Range<usize>) -> Option<Vec<Range<usize>>> {
        let run = self.run;
        let items: Vec<_> = self.items(statement).filter(|item| !self.is_attribute(item)).collect();
        let name = |declarator: &[Range<usize>]| {
            let before_value = declarator.iter().take_while(|item| run.text(item.start) != "=");
            before_value
                .filter(|item| run.text(item.start) != "[")
                .last()
                .filter(|item| is_name(run.text(item.start)))
                .cloned()
        };
        items.split(|item| run.text(item.start) == ",").map(name).collect()
    }

    /// The `struct`, `union` or `enum` whose body ends at `close`, if it is such a body's `}`.
    fn keyword_of_body(&self, close: usize) -> Option<usize> {
        let run = self.run;
        let open = run.partner(close).filter(|_| run.text(close) == "}")?;
        let mut at = self.back_over_attributes(open);
        if !is_tag_keyword(run.before(at)) {
            at = self.back_over_attributes(self.start_of_item(at)?);
        }
        is_tag_keyword(run.before(at)).then(|| at - 1)
    }

    /// What is between the braces that follow a `struct`, `union` or `enum`.
    fn body_after(&self, keyword: usize) -> Option<Range<usize>> {
        let run = self.run;
        let at = self.skip_attributes(keyword + 1);
        let open = if run.text(at) == "{" { at } else { self.skip_attributes(self.item(at).end) };
        Some(open + 1..run.partner(open).filter(|_| run.text(open) == "{")?)
    }

    /// The tokens that belong together from `i`: a bracketed group, or a name with its arguments and pasted parts.
    fn item(&self, i: usize) -> Range<usize> {
        let run = self.run;
        let mut last = i;
        while run.text(last + 1) == "##" && last + 2 < run.tokens.len() {
            last += 2;
        }
        if is_name(run.text(i)) && run.text(last + 1) == "(" {
            last += 1;
        }
        i..run.partner(last).map_or(last, |partner| partner.max(last)) + 1
    }

    fn items(&self, within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let all = std::iter::successors(Some(self.item(within.start)), |item| Some(self.item(item.end)));
        all.take_while(move |item| item.start < within.end)
    }

    /// Where the name that ends before `end` starts, with its arguments and pasted parts.
    fn start_of_item(&self, end: usize) -> Option<usize> {
        let run = self.run;
        let mut start = if run.before(end) == ")" { run.partner(end - 1)? } else { end }.checked_sub(1)?;
        while run.before(start) == "##" {
            start = start.checked_sub(2)?;
        }
        is_name(run.text(start)).then_some(start)
    }

    fn is_attribute(&self, item: &Range<usize>) -> bool {
        self.macros.attributes.contains(self.run.text(item.start))
    }

    fn skip_attributes(&self, mut i: usize) -> usize {
        while self.is_attribute(&self.item(i)) {
            i = self.item(i).end;
        }
        i
    }

    fn back_over_attributes(&self, mut i: usize) -> usize {
        while let Some(start) = self.start_of_item(i).filter(|&start| self.is_attribute(&(start..i))) {
            i = start;
        }
        i
    }

    fn is_unbranched(&self, tokens: Range<usize>) -> bool {
        self.run.tokens[tokens].iter().all(|token| !token.after_branch)
    }

    /// The tokens on one line, with a space wherever the source has any.
    fn text(&self, tokens: Range<usize>) -> String {
        let is_apart = |at: usize| at > tokens.start && self.run.tokens[at - 1].end() < self.run.tokens[at].at;
        tokens.clone().flat_map(|at| [if is_apart(at) { " " } else { "" }, self.run.text(at)]).collect()
    }
}

fn is_tag_keyword(word: &str) -> bool {
    matches!(word, "struct" | "union" | "enum")
}
