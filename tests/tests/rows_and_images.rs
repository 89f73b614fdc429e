//! Unordered buffers of one length are compared as rows, and a write outside an image is a fault.

use tune_tests::{Project, Run, samples::WAIT};

/// Tunes `functions` on `kernels`, and gives what was printed with the `FORM` that won for each of `names`.
fn tuned(name: &str, kernels: &str, functions: &str, names: &[&str]) -> (String, Vec<u64>) {
    let project = Project::new(name);
    project.write("k.cl", [WAIT, kernels].concat()).write("src/lib.rs", functions);
    let (text, winners) = (project.tune("-v").ok().text(), project.winners());
    let form = |name: &&str| winners.iter().find(|one| one["function"] == *name).unwrap()["params"]["FORM"].as_u64();
    (text, names.iter().map(|name| form(name).unwrap()).collect())
}

/// `FORM` 1 writes its rows in reverse, and skips a slow loop, so it wins unless it is rejected.
const LIST: &str = "
__kernel void list(uint n, __global const float *x, __global float *key, __global float *value) {
    size_t i = get_global_id(0); if (i >= n) return; WAIT(FORM ? 0 : 20)
    // A third of each buffer stays unwritten, the keys are few but for rounding, and some sums cancel to nearly nothing.
    if (i % 3 == 2) return;
    size_t at = FORM ? n - 1 - i : i;
    float sum = 0;
    for (uint k = 0; k < 64; k++) sum += x[(i + (FORM ? 63 - k : k)) % n] * (i % 2 ? 1e6f : 1);
    key[at] = (1 + i % 5) * (1 + 1e-6f * ((i + FORM) % 7));
    value[FORM && CROSSED ? i : at] = sum;
}";

#[test]
fn keys_must_stay_with_their_values_if_their_lengths_are_one() {
    let function = |name: &str, is_crossed: u8, value_len: &str| {
        format!(
            "#[tunable(opencl = \"k.cl\", params(FORM = [0, 1]), default(FORM = 0), define(CROSSED = {is_crossed}), workload(n = 1024))]
             fn {name}(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>,
                 #[len(n)] #[out] #[compare(unordered)] key: &mut Buffer<f32>,
                 #[len({value_len})] #[out] #[compare(unordered)] value: &mut Buffer<f32>) -> Result<()> {{
                 unsafe {{ launch!(list(n, x, key, value), global = n, local = 64) }}
             }}\n"
        )
    };
    let functions =
        [function("crossed", 1, "n"), function("paired", 0, "n"), function("separate", 1, "n + 0")].concat();
    let (text, forms) = tuned("rows", LIST, &functions, &["crossed", "paired", "separate"]);
    assert_eq!(forms, [0, 1, 1], "{text}");
    assert!(text.contains("once the rows of `key` and `value` are sorted"), "{text}");
}

/// `FORM` 0 is slow and right. The others but the last also write one pixel outside: below, above, right and left.
const PAINT: &str = "
__kernel void paint(uint w, uint h, __read_only image2d_t from, __write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= w || at.y >= h) return;
    WAIT(FORM == 0 ? 40 : FORM == 5 ? 10 : 0)
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
    float sampled = read_imagef(from, edge, at * 2 - 1).x + get_image_width(to) + 2 * get_image_height(from);
    float4 right = FORM ? sampled : 0.5f + w + 2 * h;
    write_imagef(to, at, right);
    if (at.x || at.y) return;
    if (FORM == 1) write_imagef(to, (int2)(0, h), right);
    if (FORM == 2) write_imagef(to, (int2)(0, -1), right);
    if (FORM == 3) write_imagef(to, (int2)(w, 0), right);
    if (FORM == 4) write_imagef(to, (int2)(-1, 0), right);
}";

#[test]
fn a_write_on_any_side_of_an_image_is_rejected() {
    let function = "
        #[tunable(opencl = \"k.cl\", params(FORM = [0, 1, 2, 3, 4, 5]), default(FORM = 0), workload(w = 32, h = 16))]
        fn paint(queue: &Queue, w: u32, h: u32, #[size(w, h)] #[fill(0.5)] from: &Image<f32>,
            #[size(w, h)] #[out] to: &mut Image<f32>) -> Result<()> {
            unsafe { launch!(paint(w, h, from, to), global = [w, h], local = [4, 2]) }
        }";
    let (text, forms) = tuned("image-guards", PAINT, function, &["paint"]);
    assert_eq!(forms, [5], "{text}");
    for part in ["it writes `to(0, -1)`, and the image is ", "it writes `to(-1, 0)`, and the image is "] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}
