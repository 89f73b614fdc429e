//! `restrict`, which CUDA takes to mean that no other work-item writes the memory, and so moves loads across barriers.
//!
//! It is kept only where that holds: on a kernel's parameter that points to `const`, which nothing may write while the
//! kernel runs. That is also where it pays, since such loads go through the read-only cache.

use super::edits::Edits;
use super::macros::{Macros, RESTRICT};
use crate::tokens::Run;
use std::ops::Range;

/// Keeps it on those parameters in a kernel's signature. This must come before [`remove`].
pub(super) fn keep_on_inputs(run: &Run<'_>, signature: Range<usize>, macros: &Macros<'_>, edits: &mut Edits) {
    for i in signature.filter(|&i| RESTRICT.contains(&run.text(i)) && run.before(i) == "*") {
        let pointee = (0..i - 1).rev().take_while(|&at| !matches!(run.text(at), "(" | "," | "*"));
        let is_plain = pointee.clone().all(|at| !run.tokens[at + 1].after_branch);
        let words: Vec<_> = pointee.map(|at| run.text(at)).collect();
        let is_const = words.iter().any(|word| matches!(*word, "const" | "constant" | "__constant"));
        if is_plain && is_const && !words.iter().any(|word| macros.pointers.contains(word)) {
            edits.replace(&run.tokens[i], "__restrict__");
        }
    }
}

pub(super) fn remove(run: &Run<'_>, edits: &mut Edits) {
    run.tokens.iter().filter(|token| RESTRICT.contains(&token.text)).for_each(|token| edits.replace(token, ""));
}
