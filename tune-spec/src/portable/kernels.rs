//! Kernel signatures: C linkage, and the `__local` parameter that becomes dynamic shared memory.

use super::macros::Macros;
use super::tokens::Run;
use super::{Edits, Refusal, refuse};

const NOT_LAST: &str = "a portable kernel can have one `__local` parameter, its last, which `shared =` sizes";
const HIDDEN: &str = "write a kernel's `__local` parameter out as `__local T *name`, \
                      directly before the body and outside any `#if`, typedef or macro of its own";

pub(super) fn rewrite(run: &Run<'_>, macros: &Macros<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    // Branches of an `#if` may give one signature several `__kernel`s.
    let mut done = 0;
    for (i, token) in run.tokens.iter().enumerate().filter(|(_, token)| macros.kernel.contains(token.text)) {
        if matches!(token.text, "__kernel" | "kernel") {
            edits.insert(run.tokens[declaration_start(run, i, macros)].at, "extern \"C\" ");
            edits.replace(token, "__global__");
        }
        if i >= done {
            done = run.level(i).find(|&i| matches!(run.text(i), "{" | ";")).unwrap_or(run.tokens.len());
            move_local_parameter(run, i, done, macros, edits)?;
        }
    }
    Ok(())
}

/// C++ wants the linkage before any attribute or type.
fn declaration_start(run: &Run<'_>, mut i: usize, macros: &Macros<'_>) -> usize {
    while i > 0 && !run.tokens[i].after_branch {
        let word = run.partner(i - 1).filter(|_| run.before(i) == ")").unwrap_or(i);
        if run.before(word) != "void" && !macros.attributes.contains(run.before(word)) {
            break;
        }
        i = word - 1;
    }
    i
}

/// Turns the last parameter of the signature in `start..end` into the body's first variable, if it is `__local`.
fn move_local_parameter(
    run: &Run<'_>,
    start: usize,
    end: usize,
    macros: &Macros<'_>,
    edits: &mut Edits,
) -> Result<(), Refusal> {
    let Some(local) = (start..end).find(|&i| macros.with_local.contains(run.text(i))) else { return Ok(()) };
    let token = &run.tokens[local];
    let list = run.level(start).take_while(|&i| i < local).last().filter(|&i| run.text(i) == "(");
    let Some((open, close)) = list.and_then(|open| Some((open, run.partner(open)?))) else {
        return refuse(token, HIDDEN);
    };
    let comma = run.commas(open).last();
    if comma.is_some_and(|comma| comma > local) {
        return refuse(token, NOT_LAST);
    }
    let first = comma.unwrap_or(open) + 1;
    let is_pointer = (first..close).any(|i| macros.pointers.contains(run.text(i)));
    let is_whole =
        run.tokens.get(first..=end).is_some_and(|tokens| !tokens[1..].iter().any(|token| token.after_branch));
    let is_local = macros.local.contains(token.text) && !macros.sometimes_other.contains(token.text);
    if !(is_local && is_pointer && is_whole) {
        return refuse(token, HIDDEN);
    }
    run.tokens[comma.unwrap_or(first)..close].iter().for_each(|token| edits.replace(token, ""));
    if run.text(end) == "{" {
        // `restrict` would promise that no other work-item writes this memory.
        let words = (first..close).filter(|&i| i != local).map(|i| run.text(i)).filter(|word| *word != "restrict");
        let declaration = words.collect::<Vec<_>>().join(" ");
        edits.insert(run.tokens[end].end(), format!(" {declaration} = __cl::dynamic_shared();"));
    }
    Ok(())
}
