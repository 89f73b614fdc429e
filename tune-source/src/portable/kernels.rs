//! Kernel signatures: C linkage, required groups, and the `__local` parameters that become dynamic shared memory.

use super::edits::{Edits, Refusal, refuse};
use super::macros::{Macros, RESTRICT};
use super::restrict;
use crate::tokens::Run;
use std::ops::Range;

const HIDDEN: &str = "write a kernel's `__local` parameter out as `__local T *name`, \
                      outside any typedef or macro of its own, and with no `#if` between it and the body";
const HIDDEN_BODY: &str = "in a file that has `reqd_work_group_size`, a kernel's `{` cannot be in a macro without \
                           its signature";

pub(super) fn rewrite(run: &Run<'_>, macros: &Macros<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    // Branches of an `#if` may give one signature several `__kernel`s.
    let mut done = 0;
    for (i, token) in run.tokens.iter().enumerate().filter(|(_, token)| macros.kernel.contains(token.text)) {
        if matches!(token.text, "__kernel" | "kernel") {
            let number = if macros.has_required_group { "__CL_NEXT_KERNEL " } else { "" };
            edits.insert(run.tokens[declaration_start(run, i, macros)].at, format!("{number}extern \"C\" "));
            edits.replace(token, "__global__");
        }
        if i >= done {
            done = run.level(i).find(|&i| matches!(run.text(i), "{" | ";")).unwrap_or(run.tokens.len());
            move_local_parameters(run, i, done, macros, edits)?;
            restrict::keep_on_inputs(run, i..done, macros, edits);
            if macros.has_required_group {
                end_signature(run, i..done, macros, edits)?;
            }
        }
    }
    Ok(())
}

/// Marks where a signature ends, so that the prelude can tell which kernel a `reqd_work_group_size` belongs to.
fn end_signature(
    run: &Run<'_>,
    signature: Range<usize>,
    macros: &Macros<'_>,
    edits: &mut Edits,
) -> Result<(), Refusal> {
    if let Some(body) = signature.clone().find(|&i| macros.blocks.contains(run.text(i))) {
        return refuse(&run.tokens[body], HIDDEN_BODY);
    }
    if let Some(end) = run.tokens.get(signature.end) {
        edits.insert(end.end(), if end.text == "{" { " __CL_KERNEL_BODY " } else { " __CL_KERNEL_PROTOTYPE " });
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

/// Turns the `__local` parameters of the signature in `start..end` into the body's first variables.
///
/// In the place of each comes its offset in the launch's shared memory. One that is alone and last needs none.
fn move_local_parameters(
    run: &Run<'_>,
    start: usize,
    end: usize,
    macros: &Macros<'_>,
    edits: &mut Edits,
) -> Result<(), Refusal> {
    let qualifiers: Vec<usize> = (start..end).filter(|&i| macros.with_local.contains(run.text(i))).collect();
    let mut declarations = String::new();
    for (number, &qualifier) in qualifiers.iter().enumerate() {
        let Some(Range { start: first, end: after }) = local_parameter(run, start..end, qualifier, macros) else {
            return refuse(&run.tokens[qualifier], HIDDEN);
        };
        let is_alone_and_last = qualifiers.len() == 1 && run.text(after) == ")";
        let place = if is_alone_and_last { "__cl::__dynamic_shared()".into() } else { format!("__cl_local_{number}") };
        if !is_alone_and_last {
            edits.replace(&run.tokens[first], format!("__cl::__dynamic_shared {place}"));
        } else if run.before(first) == "," {
            edits.replace(&run.tokens[first - 1], "");
        }
        edits.remove(&run.tokens[first..after]);
        let words =
            (first..after).filter(|&i| i != qualifier).map(|i| run.text(i)).filter(|word| !RESTRICT.contains(word));
        declarations += &format!(" {} = {place};", words.collect::<Vec<_>>().join(" "));
    }
    if run.text(end) == "{" {
        edits.insert(run.tokens[end].end(), declarations);
    }
    Ok(())
}

/// The tokens of the parameter that has `qualifier`, if it is plainly a `__local` pointer in every configuration.
fn local_parameter(
    run: &Run<'_>,
    signature: Range<usize>,
    qualifier: usize,
    macros: &Macros<'_>,
) -> Option<Range<usize>> {
    let open = run.level(signature.start).take_while(|&i| i < qualifier).last().filter(|&i| run.text(i) == "(")?;
    let close = run.partner(open)?;
    let first = run.commas(open).take_while(|&comma| comma < qualifier).last().unwrap_or(open) + 1;
    let after = run.commas(open).find(|&comma| comma > qualifier).unwrap_or(close);
    let is_pointer = (first..after).any(|i| macros.pointers.contains(run.text(i)));
    let is_whole = !run.tokens.get(first + 1..=signature.end)?.iter().any(|token| token.after_branch);
    let is_local = macros.local.contains(run.text(qualifier)) && !macros.sometimes_other.contains(run.text(qualifier));
    (is_local && is_pointer && is_whole).then_some(first..after)
}
