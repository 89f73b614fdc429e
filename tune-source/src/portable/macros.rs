//! What a program's macros and declarations may stand for, under any of their definitions.

use std::collections::HashSet;

use crate::tokens::{Program, Run, is_name};

pub(super) type Names<'a> = HashSet<&'a str>;

/// The spellings of `restrict`.
pub(super) const RESTRICT: [&str; 3] = ["restrict", "__restrict", "__restrict__"];

pub(super) struct Macros<'a> {
    /// Macros that take arguments, and other names for them.
    pub(super) callable: Names<'a>,
    /// `__local`, and macros that are nothing but an address space and can be this one.
    pub(super) local: Names<'a>,
    /// Macros with a definition that is not just `__local`.
    pub(super) sometimes_other: Names<'a>,
    /// Everything that has `__local` in it, typedefs too.
    pub(super) with_local: Names<'a>,
    /// `__kernel`, and macros that start a kernel without finishing it.
    pub(super) kernel: Names<'a>,
    /// `__attribute__`, and macros that start with it.
    pub(super) attributes: Names<'a>,
    /// `aligned`, and those macros that have it.
    pub(super) aligned: Names<'a>,
    /// `packed`, and those macros that have it.
    pub(super) packed: Names<'a>,
    /// Whether an attribute anywhere in the program is `packed`.
    pub(super) has_packed: bool,
    /// Macros that have a `;`.
    pub(super) statements: Names<'a>,
    /// `sizeof` and `typeof`, and macros that apply one to an argument.
    pub(super) type_queries: Names<'a>,
    /// Macros that start with `{`.
    pub(super) blocks: Names<'a>,
    /// Whether `reqd_work_group_size` is anywhere in the program.
    pub(super) has_required_group: bool,
    /// `*`, and macros that end in it.
    pub(super) pointers: Names<'a>,
    /// Macros that end in what may be a cast: `(float4)`.
    pub(super) casts: Names<'a>,
    /// Macros that start with a list in parentheses: `(1, 2)`.
    pub(super) lists: Names<'a>,
    /// Macros that an `#if` evaluates, which must stay plain C.
    pub(super) conditions: Names<'a>,
    /// The names inside structs and unions.
    pub(super) fields: Names<'a>,
}

impl<'a> Macros<'a> {
    pub(super) fn collect(program: &Program<'a>) -> Macros<'a> {
        let closure = |seeds: &[&'a str], belongs: &dyn Fn(&Run<'a>, &Names<'a>) -> bool| {
            let mut names: Names<'a> = seeds.iter().copied().collect();
            while program.defines.iter().filter(|run| belongs(run, &names) && names.insert(run.name)).count() > 0 {}
            names
        };
        let mentions = |run: &Run<'a>, names: &Names<'a>| run.tokens.iter().any(|token| names.contains(token.text));
        let last = |run: &Run<'a>| run.before(run.tokens.len());

        let spaces = ["__local", "local", "__global", "global", "__private", "private", "__constant", "constant"];
        let is_alias =
            |run: &Run<'a>, of: &Names<'a>| run.parameters.is_none() && run.tokens.len() == 1 && mentions(run, of);
        let any_space = closure(&spaces, &is_alias);
        let only_a_space = |name| {
            let mut definitions = program.defines.iter().filter(|run| run.name == name);
            definitions.all(|run| run.tokens.is_empty() || is_alias(run, &any_space))
        };
        let local = closure(&spaces[..2], &|run, names| is_alias(run, names) && only_a_space(run.name));
        let with_local = [&spaces[..2], &local_typedefs(&program.code, &local)].concat();
        let attributes =
            closure(&["__attribute__", "__attribute"], &|run, names| names.contains(run.text(0)) && last(run) != "}");
        let is_attribute_with = |run: &Run<'a>, of: &Names<'a>| attributes.contains(run.name) && mentions(run, of);
        let packed = closure(&["packed", "__packed__"], &is_attribute_with);
        Macros {
            callable: closure(&[], &|run, names| run.parameters.is_some() || names.contains(last(run))),
            with_local: closure(&with_local, &mentions),
            sometimes_other: closure(&[], &|run, names| !is_alias(run, &local) || mentions(run, names)),
            local,
            kernel: closure(&["__kernel", "kernel"], &|run, names| {
                mentions(run, names) && !run.tokens.iter().any(|token| matches!(token.text, "{" | ";"))
            }),
            blocks: closure(&[], &|run, names| run.text(0) == "{" || names.contains(run.text(0))),
            has_required_group: program.runs().any(|run| mentions(run, &["reqd_work_group_size"].into())),
            aligned: closure(&["aligned", "__aligned__"], &is_attribute_with),
            has_packed: program.runs().any(|run| {
                let starts = (0..run.tokens.len()).filter(|&i| attributes.contains(run.text(i)));
                starts.flat_map(|i| i..run.partner(i + 1).unwrap_or(i)).any(|i| packed.contains(run.text(i)))
            }),
            packed,
            attributes,
            statements: closure(&[], &|run, names| mentions(run, &[";"].into()) || mentions(run, names)),
            type_queries: closure(&["sizeof", "typeof", "__typeof", "__typeof__"], &|run, names| {
                (0..run.tokens.len()).any(|i| names.contains(run.text(i)) && run.is_parameter(i + 2))
            }),
            pointers: closure(&["*"], &|run, names| {
                let is_qualifier = |word| matches!(word, "const" | "volatile") || RESTRICT.contains(&word);
                run.tokens.iter().rfind(|token| !is_qualifier(token.text)).is_some_and(|t| names.contains(t.text))
            }),
            casts: closure(&[], &|run, names| {
                let open = run.partner(run.tokens.len().wrapping_sub(1));
                names.contains(last(run))
                    || open.is_some_and(|open| {
                        let before = run.before(open);
                        names.contains(before) || run.is_type_in_parentheses(open) && !is_name(before)
                    })
            }),
            lists: closure(&[], &|run, names| {
                names.contains(run.text(0)) || run.text(0) == "(" && run.commas(0).next().is_some()
            }),
            conditions: conditions(program),
            fields: program.runs().flat_map(fields).collect(),
        }
    }
}

fn conditions<'a>(program: &Program<'a>) -> Names<'a> {
    let tests =
        program.directives.iter().filter(|line| line.get(1).is_some_and(|word| matches!(word.text, "if" | "elif")));
    let mut names: Names<'a> = tests.flatten().map(|token| token.text).collect();
    loop {
        let known = names.len();
        for run in &program.defines {
            if names.contains(run.name) {
                names.extend(run.tokens.iter().map(|token| token.text));
            }
        }
        if names.len() == known {
            return names;
        }
    }
}

fn local_typedefs<'a>(code: &Run<'a>, local: &Names<'a>) -> Vec<&'a str> {
    let starts = (0..code.tokens.len()).filter(|&i| code.text(i) == "typedef");
    let words = starts.map(|i| code.level(i).map(|i| code.text(i)).take_while(|text| *text != ";").collect::<Vec<_>>());
    words
        .filter(|words| words.iter().any(|word| local.contains(word)))
        .filter_map(|words| words.last().copied())
        .collect()
}

fn fields<'a>(run: &Run<'a>) -> Vec<&'a str> {
    let keywords = (0..run.tokens.len()).filter(|&i| matches!(run.text(i), "struct" | "union"));
    let bodies = keywords.filter_map(|keyword| {
        let is_head = |&i: &usize| is_name(run.text(i)) || run.before(i) == "__attribute__";
        let open = run.level(keyword).find(|i| !is_head(i)).filter(|&i| run.text(i) == "{")?;
        Some(open..run.partner(open)?)
    });
    bodies.flatten().map(|i| run.text(i)).collect()
}
