//! The expressions that the look-up evaluates, and the arguments that it takes for them.

use super::expr::Translator;
use super::text::{joined, private};
use std::collections::BTreeSet;
use tune_core::Number;
use tune_spec::expr::{Binary, Expr};
use tune_spec::function::{Define, Function};

/// What a function's look-up needs of a call.
pub(super) struct Evaluator<'a> {
    function: &'a Function,
    /// The positions of the arguments that `_find` takes, in its order.
    pub(super) passed: Vec<usize>,
    /// The positions of the arguments that some limit tests.
    pub(super) tested: Vec<usize>,
    /// The parts of its `require`s that must each hold.
    conditions: Vec<&'a Expr>,
    /// The arguments in the conditions that name the device. Where a configuration ran with the same values of these,
    /// it meets those conditions, whatever the device's properties are.
    pub(super) beside_device: Vec<usize>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(function: &'a Function, tested: BTreeSet<usize>) -> Self {
        let defined = function.defines.iter().map(|define| &define.value);
        let mut first = arguments_in(function.key.iter().chain(&function.requires).chain(defined));
        first.extend(function.axis_args());
        // These come last, so that the others keep their places when a workload or a limit is added.
        let mut last = arguments_in(&function.tie_breakers);
        last.extend(&tested);
        let passed = first.iter().chain(last.difference(&first)).copied().collect();
        let conditions: Vec<&Expr> = function.requires.iter().flat_map(conjuncts).collect();
        let on_device = conditions.iter().copied().filter(|it| it.any(|part| matches!(part, Expr::Device(_))));
        Self {
            function,
            passed,
            tested: tested.into_iter().collect(),
            beside_device: arguments_in(on_device).into_iter().collect(),
            conditions,
        }
    }

    /// Defines the `tune_expressions` of the instance with this `number`, and gives its name and that text.
    pub(super) fn definition(&self, name: &str, number: usize, types: &[Number]) -> (String, String) {
        let (function, translator) =
            (self.function, Translator { function: self.function, types, passed: &self.passed });
        let value = |expr: &Expr| format!("return {};", translator.constant(expr));
        let arguments = |args: &[usize]| Vec::from_iter(args.iter().map(|arg| value(&Expr::Arg(*arg))));
        // A launch passes over a configuration if a `define` that it compiles has no value.
        let has_value =
            |(_, define): (_, &Define)| format!("(void)({}); return 1;", translator.constant(&define.value));
        let sorts: [Vec<String>; 6] = [
            function.whole_key().map(value).collect(),
            arguments(&function.axis_args()),
            self.tested.iter().map(|arg| format!("return {};", translator.tested(*arg))).collect(),
            self.conditions.iter().copied().map(value).chain(function.variant_defines().map(has_value)).collect(),
            arguments(&self.beside_device),
            function.defines.iter().filter(|define| define.is_per_call).map(|define| value(&define.value)).collect(),
        ];
        let cases =
            String::from_iter(sorts.iter().flatten().zip(0..).map(|(code, at)| format!("    case {at}: {code}\n")));
        let ends = joined((1..=sorts.len()).map(|count| sorts[..count].iter().map(Vec::len).sum::<usize>()));
        let [evaluate, expressions] = ["evaluate", "expressions"].map(|it| private(format_args!("{it}{number}"), name));
        let text = format!(
            "static long long {evaluate}(size_t number, tune_call *call) {{\n    switch (number) {{\n{cases}    \
             default: return tune_overflow(call);\n    }}\n}}\n\n\
             static const tune_expressions {expressions} = {{{evaluate}, {ends}}};\n\n"
        );
        (expressions, text)
    }
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(Binary::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

fn arguments_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> BTreeSet<usize> {
    let mut used = BTreeSet::new();
    for expr in exprs {
        expr.walk(&mut |expr| {
            if let Expr::Arg(index) = expr {
                used.insert(*index);
            }
        });
    }
    used
}
