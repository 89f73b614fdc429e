//! Directives and `_Pragma`s that NVRTC would ignore, or obey in another way.
//!
//! Refusals here are left to the compiler, so that a line in a branch that CUDA does not take does no harm.

use super::edits::Edits;
use crate::lexer::words;
use crate::tokens::Program;

pub(super) fn rewrite(program: &Program<'_>, edits: &mut Edits) {
    for directive in &program.directives {
        let words: Vec<_> = directive.iter().map(|token| token.text).collect();
        let refusal = match words[1..] {
            ["include", ..] => Some("a portable kernel's includes must be pasted in before it is translated"),
            ["pragma", ref pragma @ ..] => refusal(pragma),
            _ => None,
        };
        if refusal.is_some() || matches!(words[1..], ["pragma", "OPENCL", ..]) {
            edits.remove(directive);
            edits.insert(directive[0].at, refusal.map(|message| format!("#error {message:?}")).unwrap_or_default());
        }
    }
    for run in program.runs() {
        for i in (0..run.tokens.len()).filter(|&i| run.text(i) == "_Pragma") {
            let inside = run.text(i + 2).split_once('"').map_or("", |(_, inside)| inside);
            let pragma: Vec<_> = words(inside).collect();
            if let Some(message) = refusal(&pragma) {
                edits.insert(run.tokens[i].at, format!("static_assert(false, {message:?}); "));
            }
        }
    }
}

/// Why a pragma of these words cannot be translated, if it cannot.
fn refusal(pragma: &[&str]) -> Option<&'static str> {
    match pragma {
        [_, "FP_CONTRACT", "OFF", ..] | ["clang", "fp", ..] => {
            Some("CUDA has no FP_CONTRACT: put it under #ifndef __CUDACC__ and pass --fmad=false")
        }
        ["OPENCL", "SELECT_ROUNDING_MODE", ..] => Some("CUDA has no SELECT_ROUNDING_MODE"),
        ["pack", ..] => Some("#pragma pack is not portable: write __attribute__((packed)) on each struct"),
        _ => None,
    }
}
