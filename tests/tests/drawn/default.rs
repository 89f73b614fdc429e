//! A default that is wrong while it is the only reference.

use super::{Function, package, winning_form};
use tune_tests::Run;

fn with_groups(function: Function) -> Function {
    function
        .with("FORM = [0, 1]", "FORM = [0, 1], GROUP = [16, 32]")
        .with("local = 16", "local = GROUP")
        .and("hide(GROUP)")
}

#[test]
fn tuning_stops_and_bans_nothing_if_the_others_agree_against_the_default() {
    let four_forms = |function: Function| function.with("[0, 1]", "[0, 1, 2, 3]");
    let functions = [
        four_forms(Function::new("at_the_workload", "if (i < n) y[i] = x[i] * (FORM ? 2 : 3);")),
        four_forms(Function::new("at_one_size", "if (i < n) y[i] = x[i] * (FORM || n % 4 != 2 ? 2 : 3);")),
        with_groups(Function::new("stops_short", "if (i < n && (FORM || i == (ushort)i)) y[i] += x[i];"))
            .with("#[out] ", ""),
        with_groups(Function::new("leaves_a_tail", "if (i < (FORM ? n : n / 4 * 4)) y[i] = x[i];")),
    ];
    let project = package("drawn-default", &functions, "");
    // The second run has the first one's journal, and the third a budget too short to meet the others.
    for words in ["", "", "--fresh --evals 2 at_the_workload"] {
        let stopped = project.tune(words).fails();
        stopped
            .says("3 other configurations agree against the default (FORM=0), and 0 with it")
            .says("name a `reference`");
        if words.is_empty() {
            stopped.says("4 functions could not be tuned").says("in workload(n = 65541), `y[65536]`");
        }
        functions
            .iter()
            .for_each(|function| assert!(project.cache_files(function.name).is_empty(), "{}", function.name));
    }
    project
        .edit("src/main.rs", "default(FORM = 0)", "default(FORM = 1)")
        .tune("-v at_one_size")
        .ok()
        .lacks("Rejected FORM=2");
}

#[test]
fn the_default_stands_against_those_that_plainly_do_less_and_in_a_tie() {
    let functions = [
        Function::new("drop_a_tail", "if (i < (FORM ? n / 4 * 4 : n)) y[i] += x[i];")
            .with("[0, 1]", "[0, 1, 2, 3]")
            .with("#[out] ", ""),
        with_groups(Function::new("tied", "if (i < n) y[i] = x[i] * (FORM ? 2 : 3);")),
    ];
    let project = package("drawn-tie", &functions, "");
    project.tune("").ok().says("the default is taken to be right, and may not be: 2 other configurations agree");
    functions.iter().for_each(|function| assert_eq!(winning_form(&project.winners(), function.name), 0));
}
