//! Decides the few conditions that need no compiler.

use crate::directives::Directive;
use crate::known::Known;
use crate::lexer::{is_name, words};

/// How the names begin that compilers and their headers define.
const RESERVED: [&str; 9] = ["_", "cl_", "CL", "CU", "NV", "FP_", "FLT_", "DBL_", "M_"];

/// Whether the branch that a directive such as `#ifdef` opens is taken, if that is sure.
pub(crate) fn holds(directive: &Directive, known: &Known) -> Option<bool> {
    let is_defined = |name: &str| match known.definitions_of(name) {
        [] => (is_name(name) && !RESERVED.iter().any(|start| name.starts_with(start))).then_some(false),
        [first, ..] => (first.place.is_none() && !known.was_undefined(name)).then_some(true),
    };
    let tokens = Vec::from_iter(words(&directive.rest));
    match (directive.name.trim_start_matches("el"), &tokens[..]) {
        ("ifdef", [name]) | ("if", ["defined", name] | ["defined", "(", name, ")"]) => is_defined(name),
        ("ifndef", [name]) | ("if", ["!", "defined", name] | ["!", "defined", "(", name, ")"]) => {
            is_defined(name).map(|is_defined| !is_defined)
        }
        ("if", [digit @ ("0" | "1")]) => Some(*digit == "1"),
        ("if", [name]) if *name != "true" => is_defined(name).filter(|is_defined| !is_defined),
        _ => None,
    }
}
