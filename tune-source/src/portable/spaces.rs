//! Address spaces. CUDA's pointers have none, so a qualifier survives only where it places a variable.

use super::edits::{Edits, Refusal, refuse};
use super::macros::Macros;
use crate::tokens::{Run, is_name};

const UNDECIDED: &str = "cannot tell whether this `__local` is on a pointer or declares shared memory: \
                         keep it together with the `*` or the variable, or make the macro just `__local`";
const MIXED: &str = "a `__local` declaration mixes pointers and variables: declare them separately";

/// What the declaration after a qualifier declares.
#[derive(PartialEq)]
enum Declares {
    Pointer,
    Variable,
    Both,
    Unknown,
}

pub(super) fn rewrite(run: &Run<'_>, macros: &Macros<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    let mut depth = 0;
    for (i, token) in run.tokens.iter().enumerate() {
        match token.text {
            "{" => depth += 1,
            "}" => depth -= 1,
            "__global" | "global" | "__private" | "private" => edits.replace(token, ""),
            "__constant" | "constant" => {
                let placed = run.name.is_empty() && depth == 0 && declares(run, i, macros) == Declares::Variable;
                let space = if placed { "__constant__ " } else { "" };
                let constant = if specifiers(run, i).any(|word| word == "const") { "" } else { "const" };
                edits.replace(token, format!("{space}{constant}"));
            }
            name if macros.local.contains(name) => {
                // An alias keeps the meaning for variables; its uses on pointers are removed like the keyword's.
                let declared =
                    if macros.local.contains(run.name) { Declares::Variable } else { declares(run, i, macros) };
                match declared {
                    Declares::Pointer => edits.replace(token, ""),
                    Declares::Variable if matches!(name, "__local" | "local") => edits.replace(token, "__shared__"),
                    Declares::Variable => {}
                    Declares::Both => return refuse(token, MIXED),
                    Declares::Unknown => return refuse(token, UNDECIDED),
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The unbroken row of words around token `i`.
fn specifiers<'a>(run: &Run<'a>, i: usize) -> impl Iterator<Item = &'a str> {
    let before = (0..i).rev().map(|i| run.text(i)).take_while(|text| is_name(text));
    before.chain((i..).map(|i| run.text(i)).take_while(|text| is_name(text)))
}

/// Looks only forwards, since `#if` branches can leave the brackets before a declaration unbalanced.
fn declares(run: &Run<'_>, qualifier: usize, macros: &Macros<'_>) -> Declares {
    // Whether each declarator is a pointer.
    let mut pointers = vec![false];
    let (mut initialiser, mut array, mut end) = (false, false, None);
    for i in run.level(qualifier + 1) {
        let text = run.text(i);
        match text {
            ";" | ")" | "}" => end = Some(i),
            "{" if pointers[0] && !initialiser => end = Some(i),
            "," => {
                pointers.push(false);
                initialiser = false;
            }
            "=" => initialiser = true,
            "[" => array |= pointers.len() == 1,
            _ if !initialiser && (macros.pointers.contains(text) || text == "(" && run.text(i + 1) == "*") => {
                pointers.pop();
                pointers.push(true);
            }
            _ => {}
        }
        if end.is_some() {
            break;
        }
    }
    match end.map_or("", |end| run.text(end)) {
        ";" if !pointers.contains(&false) => Declares::Pointer,
        ";" if pointers.contains(&true) => Declares::Both,
        ";" if specifiers(run, qualifier).any(|word| word == "typedef") => Declares::Unknown,
        ";" => Declares::Variable,
        // A macro's body, which may be a list of parameters or a declaration that lacks its semicolon.
        "" if pointers.len() > 1 && pointers[0] && is_bare_declarator(run, qualifier) => Declares::Both,
        _ if pointers[0] => Declares::Pointer,
        "" if array => Declares::Variable,
        ")" if array => {
            // An array parameter is a pointer, but a macro's argument could be anything.
            let open = end.and_then(|end| run.partner(end));
            let callee = open.map_or("", |open| run.before(open));
            if macros.callable.contains(callee) { Declares::Unknown } else { Declares::Pointer }
        }
        _ => Declares::Unknown,
    }
}

/// Whether a comma after `start` is followed by a name without a type, which no parameter list has.
fn is_bare_declarator(run: &Run<'_>, start: usize) -> bool {
    run.level(start)
        .any(|i| run.text(i) == "," && is_name(run.text(i + 1)) && matches!(run.text(i + 2), "[" | "," | ""))
}
