//! Turns OpenCL C into CUDA, for kernels declared `portable`.
//!
//! [`PRELUDE`] supplies the types and functions. What C++ would read differently is rewritten here, token by token
//! and with macros unexpanded, so one translation serves every candidate. Where the tokens do not settle the
//! meaning, the kernel is refused.

mod attributes;
mod directives;
mod edits;
mod expressions;
mod kernels;
mod macros;
mod options;
mod restrict;
mod spaces;

use std::fmt;

use crate::tokens::Program;
use edits::{Edits, Refusal};
use macros::Macros;
use tune_core::Number;

pub use options::options;

/// CUDA text that goes first, before the parameters' `#define`s and the result of [`to_cuda`].
pub const PRELUDE: &str = concat!(
    include_str!("prelude/types.cuh"),
    include_str!("prelude/constants.cuh"),
    include_str!("prelude/conversions.cuh"),
    include_str!("prelude/functions.cuh"),
    include_str!("prelude/declarations.cuh"),
);

const ELEMENTS: [&str; 10] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"];

// NVRTC takes both from its host: `long` has 32 bits on Windows, and `char` is unsigned on Arm.
const CHECK_LONG: &str = " static_assert(sizeof(long) == 8, \"long is not portable here: it has 32 bits\");";
const CHECK_CHAR: &str = " static_assert(char(-1) < 0, \"char is not portable here: write signed char\");";

const BOOL_WORDS: [&str; 4] = ["bool", "_Bool", "true", "false"];
const NAMES_BOOL: &str = "template <> constexpr bool __cl::__is_bool_or_comparison<bool> = true; ";

/// [`PRELUDE`], for a function whose type parameters are `instance`.
pub fn prelude(instance: &[Number]) -> String {
    let check = |number: &Number| match number {
        Number::I64 | Number::U64 => CHECK_LONG,
        Number::I8 => CHECK_CHAR,
        _ => "",
    };
    format!("{PRELUDE}{}\n", instance.iter().map(check).collect::<String>())
}

/// A construct whose meaning in CUDA cannot be made the same as in OpenCL.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The file named by the last `#line` directive, if there was one.
    pub file: Option<String>,
    /// The line, counted from 1 or as `#line` directs.
    pub line: usize,
    /// What is wrong, and what to write instead.
    pub message: &'static str,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}: {}", self.line, self.message),
            None => write!(f, "line {}: {}", self.line, self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Rewrites a whole OpenCL C program, with its includes already pasted in, as CUDA. Line numbers are kept.
///
/// Kernels come out `extern "C"`. Their `__local` pointer parameters point into the launch's dynamic shared memory.
pub fn to_cuda(text: &str) -> Result<String, Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let program = Program::read(text);
    let macros = Macros::collect(&program);
    let mut edits = Edits::default();
    for run in program.runs() {
        let mut rewrite = || {
            kernels::rewrite(run, &macros, &mut edits)?;
            restrict::remove(run, &mut edits);
            attributes::rewrite(run, &macros, &mut edits)?;
            spaces::rewrite(run, &macros, &mut edits)?;
            expressions::rewrite(run, &macros, &mut edits)
        };
        rewrite().map_err(|Refusal { at, message }| {
            let (file, line) = program.locate(at);
            Error { file, line, message }
        })?;
    }
    directives::rewrite(&program, &mut edits);
    let names_bool = program.runs().flat_map(|run| &run.tokens).any(|token| BOOL_WORDS.contains(&token.text));
    let (before, declarations) = (if names_bool { NAMES_BOOL } else { "" }, declarations(&program));
    // The blank line ends a last line that has a backslash.
    Ok(format!("{before}namespace __opencl {{{declarations}\n#line 1\n{}\n\n}}\n", edits.apply(text)))
}

/// What the prelude leaves out until a kernel names it, or a part of its name that `##` could complete.
fn declarations(program: &Program<'_>) -> String {
    let names: Vec<_> = program.runs().flat_map(|run| &run.tokens).map(|token| token.text).collect();
    let mut text = String::new();
    for (prefix, family) in [("convert_", "__CL_CONVERSIONS"), ("as_", "__CL_AS")] {
        let rests: Vec<_> = names.iter().filter_map(|name| name.strip_prefix(prefix)).collect();
        for element in ELEMENTS {
            if rests.iter().any(|rest| rest.starts_with(element) || element.starts_with(rest)) {
                text += &format!(" __CL_WIDTHS({family}, {element})");
            }
        }
    }
    let uses = |element| {
        names.iter().enumerate().any(|(i, name)| {
            let name = name.trim_start_matches("convert_").trim_start_matches("as_");
            let stem = name.split(|c: char| c.is_ascii_digit() || c == '_').next();
            stem == Some(element) && !(element == "char" && i > 0 && names[i - 1].ends_with("signed"))
        })
    };
    let is_long_literal = |name: &&str| name.starts_with(|c: char| c.is_ascii_digit()) && name.contains(['l', 'L']);
    if uses("long") || uses("ulong") || names.iter().any(is_long_literal) {
        text += CHECK_LONG;
    }
    if uses("char") {
        text += CHECK_CHAR;
    }
    text
}
