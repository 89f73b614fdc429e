//! The table as a header for C and C++, with a look-up that chooses as a launch does.
//!
//! `look_up.h` mirrors [`tune_core::table::Order`], and `arithmetic.h` mirrors [`tune_core::arithmetic`]. The rest is
//! written for each function, from the records that a build embeds in a program.

mod defines;
mod evaluator;
mod expr;
mod rows;
mod tables;
mod text;

use crate::measured::Measured;
use anyhow::{Result, ensure};
use evaluator::Evaluator;
use std::collections::BTreeSet;
use std::rc::Rc;
use tables::Tables;
use text::{identifier, joined, plain};
use tune_core::arithmetic::MOST_ALIGNMENT;
use tune_core::table::{LOG_TERMS, Test};
use tune_spec::function::Function;

const INCLUDES: &str = "#include <stddef.h>\n#include <string.h>\n";

pub(super) fn header(all: &[Measured]) -> Result<String> {
    let look_up = include_str!("look_up.h").replace("LOG_TERMS", &joined(LOG_TERMS));
    let arithmetic = include_str!("arithmetic.h").replace("MOST_ALIGNMENT", &MOST_ALIGNMENT.to_string());
    let mut text = guarded(&format!("{INCLUDES}\n{arithmetic}\n{look_up}")) + "\n";
    let mut names = BTreeSet::new();
    for results in all.chunk_by(|a, b| a.function() == b.function()) {
        let name = plain(&results[0].function().name);
        ensure!(names.insert(name.clone()), "two functions are both `{name}` in C\nhelp: export them apart");
        text += &function(&name, results);
    }
    Ok(format!("/* Written by `cargo tune export`. Do not edit it. */\n{}", guarded(&text)))
}

/// A program may include the headers of several packages, so a guard is named after the text that it guards.
fn guarded(text: &str) -> String {
    let guard = format!("TUNE_{}", &tune_source::digest(text.as_bytes())[..16]);
    format!("#ifndef {guard}\n#define {guard}\n\n{text}#endif\n")
}

/// All that the header has for the function with these results and this name in C.
fn function(name: &str, results: &[Measured]) -> String {
    let function = results[0].function();
    // A device that nobody tuned has every limit.
    let tests = results.iter().flat_map(|one| one.table.choices.bans_elsewhere.limits).flat_map(|limit| limit.tests);
    let evaluator = Evaluator::new(function, tests.flat_map(Test::args).collect());
    let devices = Vec::from_iter(BTreeSet::from_iter(results.iter().map(|one| &one.device)));
    let (mut tables, mut left) = (Tables::new(name, &evaluator), Vec::from_iter(results));
    while let Some(&first) = left.first() {
        let of_instance = Vec::from_iter(left.extract_if(.., |one| Rc::ptr_eq(&one.table, &first.table)));
        tables.add_instance(&of_instance, &devices);
    }
    let find = find(function, name, &evaluator.passed, &tables.tables.name);
    [tables.rows.definitions(function, name), tables.definitions(), find].concat()
}

/// The name in C of the argument at this position. That of `x.offset()` is `x_offset`, unless another has that.
fn parameter_name(function: &Function, arg: usize) -> String {
    let Some((offset, _)) = function.offset_at(arg) else { return identifier(&function.args[arg].name) };
    let mut name = identifier(&format!("{}_offset", function.args[offset.buffer].name));
    while function.args.iter().any(|other| identifier(&other.name) == name) {
        name.push('_');
    }
    name
}

/// Defines `_find_with` and `_find`, which take the arguments at these positions.
fn find(function: &Function, name: &str, passed: &[usize], tables: &str) -> String {
    let is_generic = !function.generics.is_empty();
    let texts = ["backend", "device"].into_iter().chain(is_generic.then_some("type"));
    let mut parameters = Vec::from_iter(texts.map(|text| ("const char *", text.to_owned())));
    let mut arguments = Vec::new();
    for &arg in passed {
        let (name, is_float) = (parameter_name(function, arg), expr::is_passed_as_float(function, arg));
        arguments.push(if is_float { format!("{{0, {name}}}") } else { format!("{{{name}, 0}}") });
        parameters.push((if is_float { "double " } else { "long long " }, name));
    }
    // C has no empty array.
    let arguments = if arguments.is_empty() { "{0, 0}".into() } else { joined(arguments) };
    let (keys, types) = (function.whole_key().count().max(1), if is_generic { "type" } else { "\"\"" });
    let names = joined(parameters.iter().map(|(_, name)| name));
    let parameters = joined(parameters.iter().map(|(ty, name)| format!("{ty}{name}")));
    let row = format!("const tune_{name}_row *");
    format!(
        "/* The row that a launch takes, with `tune_extras` unless that is NULL; NULL if there is none. */
static inline {row}tune_{name}_find_with(const tune_options *tune_extras, {parameters}) {{
    const tune_argument tune_arguments[] = {{{arguments}}};
    const size_t tune_count = sizeof {tables} / sizeof *{tables};
    const tune_table *tune_found = tune_table_of({tables}, tune_count, backend, device, {types});
    long long tune_key[{keys}] = {{0}};
    return tune_found ? ({row})tune_look_up(tune_found, tune_extras, tune_arguments, tune_key) : NULL;
}}

/* The row that a launch takes; NULL if there is none. */
static inline {row}tune_{name}_find({parameters}) {{
    return tune_{name}_find_with(NULL, {names});
}}

"
    )
}
