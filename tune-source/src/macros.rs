//! Makes the tuner's constants macros in a source.

use crate::lexer::{Kind, Lexer};
use std::fmt::Write;
use tune_core::{END_OF_KERNEL, VALUE_PREFIX, is_template_argument};

/// A value that no one would give a parameter.
const SENTINEL: &str = "0x7E5EED";
/// Stands between a template's argument and its value, which must outlast the test for a redefinition.
const LINK_PREFIX: &str = "TUNE_LINK_";

/// How far a template's parameters are read, so that lists that never end do not each cost the whole text.
const MOST_TOKENS: usize = 2000;

/// The names that the tuner gives values.
#[derive(Clone, Copy)]
pub struct Macros<'a> {
    /// All of them.
    pub names: &'a [&'a str],
    /// Those that are not macros in the source.
    pub hidden: &'a [String],
    /// The kernels that are launched. A template's instance may have any of the names among its arguments.
    pub kernels: &'a [String],
}

/// What goes around a source. It lacks only the macros' values, which [`tune_core::define_header`] gives.
#[allow(missing_docs)]
pub struct Frame {
    pub before: String,
    pub after: String,
}

impl<'a> Macros<'a> {
    /// The names that are not hidden.
    pub fn shown(&self) -> Vec<&'a str> {
        self.names.iter().copied().filter(|name| self.hidden.iter().all(|hidden| hidden != name)).collect()
    }

    /// `text` in its [`frame`](Self::frame).
    pub fn around(&self, text: &str) -> String {
        let Frame { before, after } = self.frame(text);
        before + text + &after
    }

    /// The lines that make the names macros in `text`. One that is passed to a template is left out if `text` declares
    /// a template's parameter of that name, which a macro would break.
    pub fn frame(&self, text: &str) -> Frame {
        let is_argument = |name: &str| is_template_argument(self.kernels, name);
        let (mut before, mut after) = (String::new(), END_OF_KERNEL.to_owned());
        for name in self.shown().into_iter().filter(|name| !(is_argument(name) && is_template_parameter(text, name))) {
            let prefix = if is_argument(name) { LINK_PREFIX } else { VALUE_PREFIX };
            before.extend(is_argument(name).then(|| format!("#define {LINK_PREFIX}{name} {VALUE_PREFIX}{name}\n")));
            let _ = writeln!(before, "#define {name} {prefix}{name}");
            // Compilers only warn of a redefinition, which would make every candidate the same kernel. A name that
            // still follows its value has not been redefined.
            let _ = writeln!(
                after,
                "#undef {prefix}{name}\n\
                 #define {prefix}{name} {SENTINEL}\n\
                 #ifdef {name}\n\
                 #if ({name} + 0) != {SENTINEL}\n\
                 #error \"the kernel redefines {name}, which the tuner sets: add replace({name}), or put that #define \
                 inside #ifndef {name}\"\n\
                 #endif\n\
                 #endif"
            );
        }
        // NVRTC reads the names of instances after the whole source, with its macros.
        for name in self.names.iter().filter(|name| is_argument(name)) {
            let _ = writeln!(after, "#undef {name}\n#define {name} {VALUE_PREFIX}{name}");
        }
        Frame { before, after }
    }
}

/// Whether some `template <..>` in `text` declares `name`.
fn is_template_parameter(text: &str, name: &str) -> bool {
    let declares = |(at, keyword): (usize, &str)| {
        let lexemes = Lexer::cpp(&text[at + keyword.len()..]);
        let mut tokens = lexemes.filter(|(kind, _)| *kind == Kind::Code).map(|(_, token)| token);
        if tokens.next() != Some("<") {
            return false;
        }
        let (mut depth, mut is_in_default, mut before) = (1, false, ["", "<"]);
        for token in tokens.take_while(|token| *token != ";").filter(|token| *token != "\\").take(MOST_TOKENS) {
            let ends_declaration = depth == 1 && !is_in_default && matches!(token, "," | "=" | ">");
            // A type stands before a parameter's name.
            if ends_declaration && before[1] == name && !matches!(before[0], "<" | "," | ":") {
                return true;
            }
            match token {
                "<" => depth += 1,
                ">" => depth -= 1,
                ">>" => depth -= 2,
                "," | "=" if depth == 1 => is_in_default = token == "=",
                _ => {}
            }
            if depth <= 0 {
                break;
            }
            before = [before[1], token];
        }
        false
    };
    text.match_indices("template").any(declares)
}

#[test]
fn a_template_declares_only_the_names_of_its_parameters() {
    let text = "template <class T = pair<A, B>,\n unsigned int N = M, bool NN // Not C, or A.\n> __global__ void k(int C);\n\
                template __global__ void k<D>(int);";
    let declared =
        ["T", "A", "B", "N", "M", "NN", "C", "D"].into_iter().filter(|name| is_template_parameter(text, name));
    assert_eq!(declared.collect::<Vec<_>>(), ["T", "N", "NN"]);
}
