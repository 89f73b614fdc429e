//! Lists every edit that each rule allows in some code.

use super::code::{Code, Definition};
use crate::mutant::{Edit, Rule};
use std::ops::Range;
use tune_core::tuning::Value;
use tune_project::instance::Instance;
use tune_spec::expr::Expr;
use tune_spec::function::{ArgKind, Function};

/// A token, and what may take its place.
const SWAPS: [(Rule, &str, &[&str]); 21] = [
    (Rule::Bound, "<", &["<="]),
    (Rule::Bound, "<=", &["<"]),
    (Rule::Bound, ">", &[">="]),
    (Rule::Bound, ">=", &[">"]),
    (Rule::OffByOne, "<", &["+ 1 <"]),
    (Rule::OffByOne, "<=", &["<= 1 +"]),
    (Rule::OffByOne, ">", &["> 1 +"]),
    (Rule::OffByOne, ">=", &["+ 1 >="]),
    (Rule::Operator, "+", &["-"]),
    (Rule::Operator, "-", &["+"]),
    (Rule::Operator, "*", &["+"]),
    (Rule::Operator, "/", &["%"]),
    (Rule::Operator, "%", &["/"]),
    (Rule::Operator, "+=", &["-=", "="]),
    (Rule::Operator, "*=", &["+="]),
    (Rule::Operator, "==", &["!="]),
    (Rule::Operator, "!=", &["==", ">"]),
    (Rule::Operator, "&&", &["||"]),
    (Rule::Operator, "||", &["&&"]),
    (Rule::Operator, "&", &["|"]),
    (Rule::Operator, ">>", &["<<"]),
];

/// The edits in the functions that `code` defines, which are the instance's kernels or are called by them.
pub fn edits(code: &Code, instance: &Instance) -> Vec<Edit> {
    let function = instance.function();
    let mut found = Found { code, is_double: instance.uses_f64(), edits: Vec::new() };
    for definition in &code.definitions {
        definition.body.clone().for_each(|at| found.at_token(at));
        if function.plan.kernels.contains(&definition.name) {
            found.ignored_arguments(definition, function);
        } else {
            // A kernel's own parameters are checked against the launch, so a narrower one would not compile.
            definition.parameters.clone().for_each(|at| found.narrower_type(at));
        }
    }
    found.edits
}

struct Found<'a> {
    code: &'a Code,
    /// Whether `T` is `double`.
    is_double: bool,
    edits: Vec<Edit>,
}

impl Found<'_> {
    fn replace(&mut self, rule: Rule, tokens: Range<usize>, text: impl Into<String>) {
        self.edits.push(Edit { rule, bytes: self.code.bytes(tokens), text: text.into() });
    }

    fn at_token(&mut self, at: usize) {
        self.at_operator(at);
        self.at_word(at);
        self.narrower_type(at);
    }

    fn at_operator(&mut self, at: usize) {
        let (code, operator) = (self.code, self.code.word(at));
        if !code.is_binary(at) {
            return;
        }
        for (rule, _, others) in SWAPS.iter().filter(|(_, old, _)| *old == operator) {
            others.iter().for_each(|other| self.replace(*rule, at..at + 1, *other));
        }
        match operator {
            "+" | "-" | "*" => self.replace(Rule::Term, at..code.right_operand(at).end, ""),
            "&&" | "||" => {
                self.replace(Rule::Guard, at..code.right_operand(at).end, "");
                self.replace(Rule::Guard, code.left_operand(at).start..at + 1, "");
            }
            "?" => ["0", "1"].into_iter().for_each(|always| self.replace(Rule::Case, code.left_operand(at), always)),
            _ => {}
        }
    }

    fn at_word(&mut self, at: usize) {
        let code = self.code;
        match code.word(at) {
            "barrier" => self.replace(Rule::Barrier, at..code.partner(at + 1) + 1, ""),
            "min" => {
                let (both, call) = (code.inside(at + 1), at..code.partner(at + 1) + 1);
                let Some(comma) = code.level(both.clone()).find(|&at| code.word(at) == ",") else { return };
                for kept in [both.start..comma, comma + 1..both.end] {
                    self.replace(Rule::Guard, call.clone(), format!("({})", code.text(kept)));
                }
            }
            "if" => {
                let condition = code.inside(at + 1);
                let then = condition.end + 1;
                let has_else = code.word(code.after_statement(then)) == "else";
                let only_leaves = ["return", "continue"].contains(&code.word(then)) && code.word(then + 1) == ";";
                if only_leaves {
                    return self.replace(Rule::Guard, condition, "0");
                }
                self.replace(if has_else { Rule::Case } else { Rule::Guard }, condition.clone(), "1");
                self.replace(Rule::Case, condition, "0");
            }
            word => {
                let Ok(integer) = word.parse::<u32>() else { return };
                // This one names a side of the launch.
                if code.before(at - 1).starts_with("get_") {
                    return;
                }
                for other in integer.checked_sub(1).into_iter().chain([integer + 1]) {
                    self.replace(Rule::OffByOne, at..at + 1, other.to_string());
                }
            }
        }
    }

    /// Narrows the type of a variable, a parameter or a cast, but not of what a pointer points to.
    fn narrower_type(&mut self, at: usize) {
        let narrower: &[&str] = match self.code.word(at) {
            _ if self.code.word(at + 1) == "*" || self.code.before(at.wrapping_sub(1)) == "sizeof" => &[],
            "uint" | "size_t" => &["ushort", "uchar"],
            "int" | "ptrdiff_t" => &["short"],
            "T" if self.is_double => &["float"],
            _ => &[],
        };
        narrower.iter().for_each(|other| self.replace(Rule::Narrower, at..at + 1, *other));
    }

    /// Has a kernel begin by overwriting one of its scalars: with 1, or with what the first workload has for it.
    fn ignored_arguments(&mut self, kernel: &Definition, function: &Function) {
        let code = self.code;
        let ends = code.level(kernel.parameters.clone()).filter(|&at| code.word(at) == ",");
        let by_value =
            ends.chain([kernel.parameters.end]).filter(|&end| !["*", "restrict"].contains(&code.before(end - 1)));
        let parameters = Vec::from_iter(by_value.map(|end| (code.before(end - 1), code.before(end))));
        let is_parameter = |name: &str| parameters.iter().any(|(_, known)| name.split('.').next() == Some(known));
        let numbers = parameters.iter().filter(|(ty, _)| ["uint", "float", "T"].contains(ty));
        let mut statements = Vec::from_iter(numbers.map(|(_, name)| format!("{name} = 1")));
        let workload = &function.workloads[0];
        for (position, arg) in function.args.iter().enumerate().filter(|(_, arg)| is_parameter(&arg.name)) {
            let derived = workload.range.iter().flat_map(|range| &range.derived).find(|one| one.arg == position);
            let value = match (derived.map(|one| &one.value), &arg.kind, workload.values[position]) {
                (Some(Expr::Arg(other)), ..) => function.args[*other].name.clone(),
                (_, ArgKind::Bool, Value::Bool(flag)) => u8::from(flag).to_string(),
                (_, ArgKind::Number(_), value) if value.as_float() != 1.0 => value.to_string(),
                _ => continue,
            };
            statements.push(format!("{} = {value}", arg.name));
        }
        let brace = kernel.body.start - 1..kernel.body.start;
        statements.iter().for_each(|one| self.replace(Rule::Argument, brace.clone(), format!("{{ {one};")));
    }
}

#[test]
fn an_edit_takes_a_whole_operand_and_leaves_pointers_alone() {
    let mutated = |rule, body: &str| {
        let source = format!("void f() {{ {body} }}");
        let code = Code::read(source.clone());
        let mut found = Found { code: &code, is_double: true, edits: Vec::new() };
        code.definitions[0].body.clone().for_each(|at| found.at_token(at));
        let edited = found.edits.iter().filter(|edit| edit.rule == rule).map(|edit| edit.applied_to(&source));
        Vec::from_iter(edited.map(|text| text["void f() { ".len()..text.len() - " }".len()].to_owned()))
    };
    assert_eq!(mutated(Rule::Term, "T *p = a + b[i] * *c;"), ["T *p = a ;", "T *p = a + b[i] ;"]);
    assert_eq!(mutated(Rule::Bound, "x = a <= b >> 1;"), ["x = a < b >> 1;"]);
    assert_eq!(
        mutated(Rule::Guard, "if (a || f(b)) return;"),
        ["if (0) return;", "if (a ) return;", "if ( f(b)) return;"]
    );
    assert_eq!(
        mutated(Rule::Case, "while (i) x = a < b ? c : d;"),
        ["while (i) x = 0 ? c : d;", "while (i) x = 1 ? c : d;"]
    );
    assert_eq!(mutated(Rule::Narrower, "T *p, q = (T)sizeof(T);"), ["T *p, q = (float)sizeof(T);"]);
}
