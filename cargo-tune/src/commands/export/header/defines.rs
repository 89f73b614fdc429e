//! A row's `about.defines`: what goes before the kernel's own files, so that they make the program that was tuned.

use std::collections::BTreeSet;
use tune_project::instance::Instance;
use tune_source::tokens::{Program, is_name};

/// What goes around the constants, for one instance.
pub(super) enum Defines {
    /// The files take the constants as they are.
    Plain,
    /// The files would overrule a constant with a `#define` of their own, and nothing before them can undo that. So
    /// the tuned program comes first, with its helpers under other names, and then the files' kernels get other names.
    WholeProgram { before: String, after: String },
    /// The files would overrule a constant, and the compiler would find a renamed kernel by its new name.
    Refused,
}

impl Defines {
    pub(super) fn new(instance: &Instance) -> Self {
        let (source, kernels) = (&instance.subject.source, &instance.function().plan.kernels);
        if source.replaced.is_empty() {
            return Self::Plain;
        } else if instance.backend.capabilities().has_templates {
            return Self::Refused;
        }
        // The flags that the files are compiled with bring the preamble.
        let [_preamble, pieces @ ..] = instance.program_pieces(&instance.subject);
        let program = pieces.concat();
        let macros = BTreeSet::from_iter(directives(&program).filter_map(|words| match words[..] {
            ["define", name, ..] => Some(name),
            _ => None,
        }));
        let tests = directives(&program).filter(|words| words.first().is_some_and(|it| it.contains("if")));
        let tested = BTreeSet::from_iter(tests.flatten());
        let is_helper = |name: &&str| {
            !kernels.iter().any(|kernel| kernel == name) && !macros.contains(name) && !tested.contains(name)
        };
        let helpers = Vec::from_iter(declared(&program).into_iter().filter(is_helper));
        let before = helpers.iter().map(|name| format!("#define {name} tune_helper_{name}\n")).collect();
        let undefined = helpers.iter().chain(&macros).map(|name| format!("#undef {name}\n"));
        let renamed = kernels.iter().map(|name| format!("#define {name} tune_unused_{name}\n"));
        Self::WholeProgram { before, after: program.clone() + &String::from_iter(undefined.chain(renamed)) }
    }

    /// The text for the constants with these values. `program_constants` is how the tuned program takes them.
    pub(super) fn text(&self, instance: &Instance, constants: &[i64], program_constants: &str) -> String {
        let (function, types) = (instance.function(), &instance.types);
        let generics = function.generics.iter().zip(types);
        let generics = generics.map(|(generic, number)| (&*generic.name, number.kernel_name(instance.backend).into()));
        let values = constants.iter().enumerate();
        let values = values.map(|(at, value)| (function.constant_name(at), function.macro_text(at, *value, types)));
        let shown = generics.chain(values).filter(|(name, _)| function.hidden.iter().all(|hidden| hidden != name));
        let line = |(name, text): (&str, String)| format!("#define {name} {text}\n");
        match self {
            Self::Plain => shown.map(line).collect(),
            Self::WholeProgram { before, after } => {
                let kept = shown.filter(|(name, _)| function.replaced.iter().all(|replaced| replaced != name));
                format!("{before}{program_constants}{after}{}", String::from_iter(kept.map(line)))
            }
            Self::Refused => "#error \"this kernel is tuned with replace(..), so compile about.program\"\n".into(),
        }
    }
}

/// The names and numbers on each line that begins with `#`.
fn directives(program: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = program.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    lines.map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect())
}

/// The names that a program seems to declare outside its functions. One that this misses is declared twice, which the
/// compiler refuses.
fn declared(program: &str) -> BTreeSet<&str> {
    const KEYWORDS: [&str; 4] = ["struct", "union", "enum", "sizeof"];
    let (code, mut names, mut at, mut is_in_value) = (Program::read(program).code, BTreeSet::new(), 0, false);
    while at < code.tokens.len() {
        let (text, next) = (code.text(at), code.text(at + 1));
        let is_declared = !is_in_value && is_name(text) && matches!(next, "(" | "[" | "{" | "=" | "," | ";");
        if is_declared && !text.starts_with("__") && !KEYWORDS.contains(&text) {
            names.insert(text);
        }
        is_in_value = text == "=" || (is_in_value && !matches!(text, "," | ";"));
        let is_enum = text == "{" && (code.before(at) == "enum" || code.before(at.wrapping_sub(1)) == "enum");
        if is_enum {
            let inside = at + 1..code.partner(at).unwrap_or(at);
            names.extend(inside.filter(|at| matches!(code.before(*at), "{" | ",")).map(|at| code.text(at)));
        }
        at = code.partner(at).map_or(at, |partner| partner.max(at)) + 1;
    }
    names.retain(|name| is_name(name));
    names
}

#[test]
fn functions_types_and_constants_are_declared_and_what_they_use_is_not() {
    let program =
        "typedef struct pair { int a; } Pair; enum { RED = 1, BLUE }; __constant float4 one = (float4)(M_PI), two[2];
        __attribute__((always_inline)) float half_of(float x) { return fma(x, 0.5f, 0); }";
    assert_eq!(Vec::from_iter(declared(program)), ["BLUE", "Pair", "RED", "half_of", "one", "pair", "two"]);
}
