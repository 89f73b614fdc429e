//! Views that begin at any element.

use super::{Function, count_lines, package, winning_form};
use tune_tests::Run;

/// A function whose kernel takes `x` and `y` whole, and their offsets as `from` and `to`.
fn by_whole(name: &'static str, body: &'static str) -> Function {
    Function::new(name, body)
        .with("k(n, x, y)", "k(n, x.offset() as u32, y.offset() as u32, x.whole(), y.whole())")
        .with("uint n", "uint n, uint from, uint to")
}

const FAST_IGNORES_FROM: &str = "if (i < n) y[to + i] = x[FORM ? i : from + i];";

#[test]
fn a_kernel_that_mishandles_an_offset_is_rejected_unless_a_requirement_says_so() {
    let wrong = [
        (by_whole("reads", FAST_IGNORES_FROM), "with x.offset() = "),
        (
            by_whole("writes", "if (i < n) { y[to + i] = x[from + i]; if (FORM && to) y[to - 1] = 0; }"),
            "writes `y[-1]`",
        ),
        (by_whole("narrow", "if (i < n) y[to + i] = x[(FORM ? (ushort)from : from) + i];"), "x.offset() = 65537,"),
    ];
    let right = [
        by_whole("stated", FAST_IGNORES_FROM).and("require(FORM == 0 || x.offset() == 0), reference = plain"),
        by_whole("limited", "if (i < n) y[to + i] = x[from / 4 * 4 + i];"),
    ];
    let plain = Function::new("plain", "if (i < n) y[i] = x[i];").with(", workload(n = 1024)", "");
    let (wrong, places): (Vec<_>, Vec<_>) = wrong.into_iter().unzip();
    let functions = Vec::from_iter(wrong.into_iter().chain(right).chain([plain]));
    let project = package("drawn-views", &functions, "");
    let (tuned, winners) = (project.tune("-v").ok(), project.winners());
    for (function, place) in functions.iter().zip(places) {
        assert_eq!(winning_form(&winners, function.name), 0, "{}\n{}", function.name, tuned.text());
        assert!(count_lines(&tuned, &["Rejected FORM=1", place]) > 0, "no `{place}` in:\n{}", tuned.text());
    }
    assert_eq!(["stated", "limited"].map(|name| winning_form(&winners, name)), [1, 1], "{}", tuned.text());
    tuned.says("`require(x.offset() % 4 == 0)`");
    assert_eq!(count_lines(&tuned, &["every finalist"]), 1, "{}", tuned.text());
}

#[cfg(target_os = "linux")]
#[test]
fn on_cuda_a_configuration_that_needs_alignment_must_say_so() {
    const KERNEL: &str = "__global__ void k(unsigned n, const float *x, float *y) {
        unsigned i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
        if (i == 0 && FORM == 0) for (volatile int spin = 0; spin < 200; spin++) {}
        if (FORM && i + 4 <= n) *(float4 *)(y + i) = *(const float4 *)(x + i);
        else for (unsigned at = i; at < min(i + 4, n); at++) y[at] = x[at];
    }";
    let function = |(name, require): (&str, &str)| {
        format!(
            "#[tunable(cuda = source({KERNEL:?}), params(FORM = [0, 1]), default(FORM = 0), require(n <= 64, {require}),
                       workload(n = 64))]
             fn {name}(queue: &Queue, n: u32, {}) -> Result<()> {{
                 unsafe {{ launch!(k(n, x, y), global = n.div_ceil(4), local = 16) }}
             }}",
            super::X_AND_Y
        )
    };
    let functions = [
        ("stated", "FORM == 0 || x.is_aligned(16) && y.is_aligned(16)"),
        ("understated", "FORM == 0 || x.is_aligned(8) && y.is_aligned(16)"),
    ];
    let project = package("drawn-aligned", &[], &String::from_iter(functions.map(function)));
    let simulator = tune_tests::Simulator::default();
    let tuned = project.features(&["cuda"], &["cuda"]).tune("-v --device cuda").envs(simulator.variables()).ok();
    let winners = project.winners();
    assert_eq!(functions.map(|(name, _)| winning_form(&winners, name)), [1, 0], "{}", tuned.text());
    let parts = ["in workload(n = 4) with x.offset() = ", "CUDA_ERROR_MISALIGNED_ADDRESS"];
    assert_eq!(count_lines(&tuned, &parts), 1, "{}", tuned.text());

    const LOOK_UP: &str = r#"#include "tuned.h"
        static long long form(long long x_offset, long long y_offset) {
            return tune_stated_find("cuda", tune_stated_rows[0].about.device, 64, x_offset, y_offset)->FORM;
        }
        int main(void) { return form(0, 0) != 1 || form(4, 1028) != 1 || form(2, 0) != 0 || form(0, 1) != 0; }"#;
    project.write("main.c", LOOK_UP).tune("export stated -o tuned.h").ok();
    project.command("cc").args(["-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"]).ok();
    project.command(project.root().join("main")).ok();
}
