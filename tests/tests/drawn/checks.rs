//! `check = host(..)`, where several outputs are right.

use super::{Function, package, winning_form};
use tune_tests::Run;

const HOST: &str = "
    pub fn is_largest(_: u32, x: &[u32], at: &[u32]) -> bool {
        x.chunks(64).zip(at).all(|(row, at)| row[*at as usize] == *row.iter().max().unwrap())
    }
    pub fn anything(_: u32, _: &[u32], _: &[u32]) -> bool { true }";

/// `FORM` 1 takes the last of a tie and 0 the first. `body` may then spoil `best`.
fn argmax(name: &'static str, spoil: &str) -> Function {
    let body = format!(
        "if (i >= n) return; uint best = 0;
         for (uint j = 0; j < 64; j++) if (x[i * 64 + j] + FORM > x[i * 64 + best]) best = j;
         {spoil} y[i] = best;"
    );
    let integers = Function::new(name, body.leak()).with("f32", "u32").with("float", "uint");
    integers.with("#[len(n)] x", "#[len(64 * n)] #[fill(0..100)] x").and("check = host(\"src/host.rs\", is_largest)")
}

#[test]
fn a_check_accepts_each_right_output_and_no_other() {
    let forms = [
        (argmax("ties", ""), 1),
        (argmax("wrong_default", "if (!FORM) best = 0;"), 1),
        (argmax("wrong_at_one_size", "if (FORM && n % 4 == 2) best = (best + 1) % 64;"), 0),
        (argmax("out_of_range", "if (FORM) best = 64;"), 0),
    ];
    let (functions, expected): (Vec<_>, Vec<_>) = forms.into_iter().unzip();
    let project = package("drawn-checks", &functions, "");
    let tuned = project.write("src/host.rs", HOST).tune("-v").ok();
    tuned
        .says("in workload(n = 2), the check `is_largest` (src/host.rs:2) refuses its output")
        .says("index out of bounds");
    tuned.lacks("the only reference is the default");
    assert_eq!(Vec::from_iter(functions.iter().map(|it| winning_form(&project.winners(), it.name))), expected);
    project.tune("verify ties").ok().says("right");
    project
        .edit("src/main.rs", "is_largest", "anything")
        .tune("ties")
        .fails()
        .says("accepts buffers that no kernel has written");
}
