//! Expressions that C++ reads differently or not at all: vector literals, swizzles and shifts.

use super::edits::{Edits, Refusal, refuse};
use super::macros::Macros;
use crate::tokens::Run;

const SPLIT_LITERAL: &str = "a cast is applied to a macro that is a list in parentheses, which CUDA would read as a \
                             comma expression: write the type and the list together, as in `(float2)(a, b)`";
const PACKED_SHIFT: &str = "in a file that has `packed`, write `a = a << n` for `a <<= n`, and likewise for `>>=`";

pub(super) fn rewrite(run: &Run<'_>, macros: &Macros<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    // The end of the last `sizeof(..)`, in which a swizzle must be a plain vector.
    let mut query_end = 0;
    for (i, token) in run.tokens.iter().enumerate() {
        match token.text {
            name if macros.type_queries.contains(name) => {
                query_end = query_end.max(run.partner(i + 1).unwrap_or(i + 4))
            }
            // A wrong guess here fails to compile; a missed literal would keep only its last value.
            "(" if run.text(i + 1) != ")" && follows_cast(run, i, macros) => {
                let has_commas = run.commas(i).next().is_some();
                if has_commas || !macros.conditions.contains(run.name) {
                    edits.insert(token.at, if has_commas { " __cl_literal" } else { " __CL_OPERAND" });
                }
            }
            name if macros.lists.contains(name) && follows_cast(run, i, macros) => return refuse(token, SPLIT_LITERAL),
            name if run.is_parameter(i) && run.text(i + 1) != "##" && follows_cast(run, i, macros) => {
                edits.replace(token, format!(" __CL_ARGUMENT({name})"));
            }
            "<<" | ">>" if may_shift_too_far(run, i) => {
                edits.insert(token.end(), format!(" __cl_shift {} ", token.text))
            }
            // The prelude takes the left side by reference, which forgets that a member is packed.
            "<<=" | ">>=" if may_shift_too_far(run, i) && macros.has_packed => return refuse(token, PACKED_SHIFT),
            "<<=" | ">>=" if may_shift_too_far(run, i) => edits.insert(token.end(), " __cl::__count() = "),
            name if matches!(run.before(i), "." | "->") && is_whole_component(run, i, macros) => {
                if let Some(code) = swizzle(name) {
                    let method = if i < query_end { "__read" } else { "__swizzle" };
                    edits.replace(token, format!("{method}<{code:#x}>()"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// OpenCL C has no function pointers, so `(..)(` is a cast unless a macro or a statement owns the first group.
fn follows_cast(run: &Run<'_>, i: usize, macros: &Macros<'_>) -> bool {
    let before = run.before(i);
    if before != ")" {
        return macros.casts.contains(before) && !macros.callable.contains(before);
    }
    let Some(open) = run.partner(i - 1) else { return false };
    match run.before(open) {
        "if" | "while" | "for" | "switch" => false,
        owner if macros.callable.contains(owner) => macros.casts.contains(owner),
        _ => run.is_type_in_parentheses(open),
    }
}

/// A plain count under 32 means the same in both languages, and the prelude's vectors reduce their own.
fn may_shift_too_far(run: &Run<'_>, i: usize) -> bool {
    let small = run.text(i + 1).trim_end_matches(['u', 'U']).parse::<u8>().is_ok_and(|count| count < 32);
    !(small && matches!(run.text(i + 2), ")" | "]" | "}" | "," | ";"))
}

fn is_whole_component(run: &Run<'_>, i: usize, macros: &Macros<'_>) -> bool {
    !(run.is_parameter(i) || macros.fields.contains(run.text(i)) || run.text(i + 1) == "##")
}

/// The prelude's code for a selection of components. Single ones are ordinary members, but for `.S0`.
fn swizzle(name: &str) -> Option<u64> {
    if let Some(half) = ["lo", "hi", "even", "odd"].iter().position(|half| *half == name) {
        return Some(half as u64 + 2);
    }
    let lanes: Vec<u64> = match name.strip_prefix(['s', 'S']) {
        Some(digits) => digits.chars().map(|c| c.to_digit(16).map(u64::from)).collect::<Option<_>>()?,
        None => name.chars().map(|c| "xyzw".find(c).map(|lane| lane as u64)).collect::<Option<_>>()?,
    };
    let known = matches!(lanes.len(), 2 | 3 | 4 | 8) || lanes.len() == 1 && name.starts_with('S');
    known.then(|| lanes.iter().rev().fold(1, |code, lane| code << 4 | lane))
}
