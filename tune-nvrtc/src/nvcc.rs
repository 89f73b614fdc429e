//! Gives a source what `nvcc` would have: the macro `__NVCC__`, and the names from the host's headers that it includes unasked.
//!
//! The toolkit's headers must go on seeing NVRTC, so only the source's own directives see the macro. A source may declare
//! any of the names for itself, so one is supplied only once the compiler has missed it.

use crate::{advice, headers};
use std::collections::BTreeSet;

const MACRO: &str = "__NVCC__";
/// What the source's directives test in its place.
const STAND_IN: &str = "TUNE__NVCC__";
/// The options that leave a source as NVRTC takes it.
const REFUSALS: [&str; 3] = ["-U__NVCC__", "-U __NVCC__", "--undefine-macro=__NVCC__"];

/// The types of Linux's headers, by their names there. `long` has 32 bits on Windows, where a kernel still expects 64.
const TYPES: [(&str, &str); 10] = [
    ("unsigned char", "u_char u_int8_t uint8_t"),
    ("unsigned short", "ushort u_short u_int16_t uint16_t"),
    ("unsigned", "uint u_int u_int32_t uint32_t"),
    ("size_t", "ulong u_long"),
    ("unsigned long long", "u_int64_t uint64_t uintptr_t"),
    ("signed char", "int8_t"),
    ("short", "int16_t"),
    ("int", "int32_t"),
    ("ptrdiff_t", "ssize_t"),
    ("long long", "int64_t intptr_t"),
];
/// The headers whose macros a source may use without including them.
const HEADERS: [&str; 4] = ["math.h", "limits.h", "stddef.h", "stdint.h"];

/// Has `compile`, whose error is the log, compile `source` as `nvcc` would see it.
pub(crate) fn compile<T>(
    source: &str,
    options: &str,
    compile: impl Fn(&str) -> Result<T, String>,
) -> Result<T, String> {
    if REFUSALS.iter().any(|refusal| options.contains(refusal)) {
        return compile(source);
    }
    let Some(with_macro) = with_macro(source).filter(|_| !options.contains(MACRO)) else {
        return supplying_names(source, &compile);
    };
    supplying_names(&with_macro, &compile).or_else(|log| {
        // Some sources keep their host code behind the macro.
        let as_nvrtc = advice::is_about_host(&log).then(|| supplying_names(source, &compile).ok()).flatten();
        let log = log.replace(STAND_IN, MACRO);
        as_nvrtc.ok_or(format!("{log}\nnote: `{MACRO}` is defined, unless the options have `{}`", REFUSALS[0]))
    })
}

/// `source` with the macro defined for its own directives; `None` if it does not test it, or sets it itself.
fn with_macro(source: &str) -> Option<String> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (mut text, mut is_continued, mut is_tested) = (format!("#define {STAND_IN} 1\n#line 1\n"), false, false);
    for line in source.contains(MACRO).then_some(source)?.split_inclusive('\n') {
        let is_directive = is_continued || line.trim_start().starts_with('#');
        is_continued = is_directive && line.trim_end().ends_with('\\');
        let mut word_before = "";
        for piece in line.split_inclusive(|c| !is_in_name(c)) {
            let word = piece.trim_end_matches(|c| !is_in_name(c));
            match word {
                MACRO if is_directive && matches!(word_before, "define" | "undef") => return None,
                MACRO if is_directive => {
                    text.extend([STAND_IN, &piece[MACRO.len()..]]);
                    is_tested = true;
                }
                _ => text += piece,
            }
            word_before = if word.is_empty() { word_before } else { word };
        }
    }
    is_tested.then_some(text)
}

/// Compiles again for as long as the log misses a name that is not yet supplied. A log has only the first errors.
fn supplying_names<T>(source: &str, compile: &impl Fn(&str) -> Result<T, String>) -> Result<T, String> {
    let (mut compiled, mut supplied) = (compile(source), BTreeSet::new());
    while let Err(log) = &compiled {
        let before = supplied.len();
        supplied.extend(missed(log, "identifier \"").filter_map(declaration));
        supplied.extend(missed(log, "namespace \"std\" has no member \"").filter_map(declaration_in_std));
        if supplied.len() == before {
            break;
        }
        compiled = compile(&format!("{}#line 1\n{source}", String::from_iter(supplied.iter().cloned())));
    }
    compiled
}

/// The names that a log quotes after `words`.
fn missed<'a>(log: &'a str, words: &'a str) -> impl Iterator<Item = &'a str> {
    log.split(words).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0))
}

fn declaration(name: &str) -> Option<String> {
    let of_type = TYPES.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
    let defines = |header: &&&str| [' ', '('].iter().any(|end| headers::has(header, &format!("#define {name}{end}")));
    let header = || HEADERS.iter().find(defines).map(|header| format!("#include <{header}>\n"));
    of_type.map(|(meant, _)| format!("typedef {meant} {name};\n")).or_else(header)
}

/// `nvcc` includes `<cmath>`.
fn declaration_in_std(name: &str) -> Option<String> {
    let spellings = [format!("({name})"), format!("({})", name.trim_end_matches('f')), format!("::{name};")];
    spellings.iter().any(|spelling| headers::has("math.h", spelling)).then(|| "#include <math.h>\n".into())
}
