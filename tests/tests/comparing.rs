//! How outputs are compared: wrong ones lose whatever else is in the buffer, and right ones pass with no option.

use serde_json::Value;
use tune_tests::{Project, Run, samples::WAIT};

/// In each kernel `FORM` 1 is the one in question. It skips a slow loop, so it wins unless it is rejected.
const KERNELS: &str = "
#define BEGIN size_t i = get_global_id(0); if (i >= n) return; WAIT(FORM ? 0 : 20)
#define ARGS uint n, __global const float *x, __global float *y
#if KERNEL == 0
__kernel void mixed(ARGS) { BEGIN y[i] = i % 2 ? 1e5f + x[i] : FORM ? -x[i] : x[i]; }
#elif KERNEL == 1
__kernel void masked(ARGS) { BEGIN y[i] = i % 16 ? -1e30f : x[i] * (FORM ? 1.01f : 1); }
#elif KERNEL == 2
// Half of the sums are of terms a million times those of the rest, and some of them cancel to nearly nothing.
__kernel void cancelling(ARGS) {
    BEGIN
    float sum = 0;
    for (uint k = 0; k < 64; k++) sum += x[(i + (FORM ? 63 - k : k)) % n] * (i % 2 ? 1e6f : 1);
    y[i] = sum;
}
#elif KERNEL == 3
__kernel void larger(ARGS) { BEGIN y[i] = FORM && i >= 2048 ? 0 : x[i]; }
#elif KERNEL == 4
__kernel void wraps(ARGS) { BEGIN y[i] = x[FORM ? (ushort)i : i]; }
#elif KERNEL == 5
__kernel void running_max(ARGS, __global float *t) { BEGIN if (!FORM) t[i] = -INFINITY; t[i] = fmax(t[i], x[i]); y[i] = t[i]; }
#elif KERNEL == 6
__kernel void running_min(ARGS) { BEGIN if (!FORM) y[i] = INFINITY; y[i] = y[i] < x[i] ? y[i] : x[i]; }
#elif KERNEL == 7
__kernel void missing(ARGS) { BEGIN y[i] = x[i] < 0 ? (FORM ? -NAN : NAN) : x[i]; }
#elif KERNEL == 8
__kernel void reversed(ARGS) { BEGIN y[FORM ? n - 1 - i : i] = x[i]; }
#elif KERNEL == 9
__kernel void rounded(uint n, __global const float *x, __global short *y) { BEGIN y[i] = x[i] * 1000 + FORM * OFF; }
#elif KERNEL == 10
__kernel void notes(ARGS, __global uint *debug) { BEGIN y[i] = x[i]; debug[i] = FORM; }
#endif";

/// A function of `kernel`, which is at this position in [`KERNELS`], with more `defines`, the given output and body.
fn function(name: &str, kernel: &str, defines: &str, output: &str, body: &str) -> String {
    let position = KERNELS.split("KERNEL ==").skip(1).position(|text| text.contains(&format!("void {kernel}(")));
    format!(
        "#[tunable(opencl = \"k.cl\", params(FORM = [0, 1]), default(FORM = 0), define(KERNEL = {}, {defines}), workload(n = 1024))]
         fn {name}(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, {output}) -> Result<()> {{
             {body} unsafe {{ launch!({kernel}(n, x, y {}), global = n, local = 64) }}
         }}\n",
        position.unwrap(),
        if output.contains(" t:") || body.contains("let t") { ", t" } else { "" },
    )
}

fn output(compare: &str, number: &str) -> String {
    format!("#[len(n)] #[out] {compare} y: &mut Buffer<{number}>")
}

#[test]
fn wrong_outputs_lose_and_right_ones_win() {
    let plain = |kernel| function(kernel, kernel, "", &output("", "f32"), "");
    let rounded = |name, off| function(name, "rounded", off, &output("#[compare(abs = 1)]", "i16"), "");
    let with_notes = output("", "f32") + ", #[len(n)] #[out] #[compare(skip)] t: &mut Buffer<u32>";
    let wrong = [
        ("mixed", plain("mixed")),
        ("masked", plain("masked")),
        ("larger", plain("larger")),
        ("wraps", plain("wraps")),
        ("running_max", function("running_max", "running_max", "", &output("", "f32"), "let t = scratch!(f32, n);")),
        ("running_min", plain("running_min")),
        ("off_by_two", rounded("off_by_two", "OFF = 2")),
    ];
    let right = [
        ("cancelling", plain("cancelling")),
        ("missing", function("missing", "missing", "", &output("#[compare(nan)]", "f32"), "")),
        ("reversed", function("reversed", "reversed", "", &output("#[compare(unordered)]", "f32"), "")),
        ("off_by_one", rounded("off_by_one", "OFF = 1")),
        ("notes", function("notes", "notes", "", &with_notes, "")),
    ];
    let project = Project::new("comparing");
    let source: String = wrong.iter().chain(&right).map(|(_, function)| function.as_str()).collect();
    project.write("k.cl", [WAIT, KERNELS].concat()).write("src/lib.rs", source);
    project
        .tune("-v")
        .ok()
        .says(", `y[2048]` is 0.0")
        .says("in workload(n = 65541), `y[65536]` is")
        .says("depends on what unwritten memory holds")
        .says("the only reference is the default configuration");
    let winners = project.winners();
    let form =
        |name: &str| -> &Value { &winners.iter().find(|one| one["function"] == name).unwrap()["params"]["FORM"] };
    wrong.iter().for_each(|(name, _)| assert_eq!(form(name), 0, "{name}"));
    right.iter().for_each(|(name, _)| assert_eq!(form(name), 1, "{name}"));

    project.write("src/lib.rs", plain("missing")).tune("").fails().says("NaN at `y[").says("`#[compare(nan)]`");
}

#[test]
fn a_compare_that_could_have_no_effect_is_refused() {
    let parse = |input: &str, compare: &str, number: &str| {
        let item = format!(
            "fn f(queue: &Queue, n: u32, #[len(n)] {input} x: &Buffer<f32>, {}) -> Result<()> {{ Ok(()) }}",
            output(compare, number)
        );
        let parsed = tune_spec::parse::parse("opencl = \"k.cl\"".parse().unwrap(), item.parse().unwrap());
        parsed.err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert_eq!(parse("", "#[compare(rel = 1e-3, abs = 1, nan, unordered)]", "f32"), "");
    for (message, cause) in [
        (parse("#[compare(abs = 1)]", "", "f32"), "an input must not change"),
        (parse("", "#[compare(nan)]", "u32"), "never NaN"),
        (parse("", "#[compare(skip)]", "f32"), "nothing could be verified"),
        (parse("", "#[compare(skip, nan)]", "f32"), "no use for other settings"),
        (parse("", "#[compare(abs = -1)]", "f32"), "0 or more"),
        (parse("", "#[compare(abs = 1, abs = 2)]", "f32"), "given twice"),
        (parse("", "#[compare(abs)]", "f32"), "use `rel = ..`"),
        (parse("", "#[compare()]", "f32"), "says nothing"),
    ] {
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
