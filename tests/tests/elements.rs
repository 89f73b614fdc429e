//! Structs, arrays by value, halves and the package's `const`s, from the attribute to a launch.

use tune_tests::{Project, Run, samples::WAIT};

/// `FORM` 1 is wrong in one field and `FORM` 2 only differs in padding and rounding. Each skips more of a slow loop.
const KERNELS: &str = "
typedef struct { float slope; uint count; } Line;
typedef struct { float at[3]; uint id; ushort weight; ushort pad; } Point;
#define SLOW(form) WAIT(form == 0 ? 16 : form == 2 ? 2 : 0)
__kernel void place(Line line, float2 shift, __global const Point *from, __global Point *to) {
    size_t i = get_global_id(0);
    if (i >= line.count) return;
    SLOW(FORM)
    Point p = from[i];
    p.at[0] = p.at[0] * line.slope + shift.x;
    p.at[1] = FORM == 2 ? p.at[1] * 1.00001f + shift.y : p.at[1] + shift.y;
    p.id += FORM == 1 && i == 700;
    p.pad = FORM;
    to[i] = p;
}
__kernel void halve(uint n, __global const half *x, __global half *y) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    SLOW(FORM)
    float value = vload_half(i, x) / 3;
    if (FORM == 2) vstore_half_rtz(value, i, y); else vstore_half(FORM == 1 ? value * 1.02f : value, i, y);
}";

const TYPES: &str = "
use tune_runtime::{Element, f16};
pub type Real = f32;
pub const SIDES: usize = 1 + 2;
pub const COUNT: u32 = 4 * super::GROUP * 4;

#[derive(Clone, Copy, Element)]
#[repr(C)]
pub struct Line { slope: Real, count: u32 }

impl Line {
    pub fn new(slope: f32, count: u32) -> Self { Self { slope, count } }
}

/// A point.
#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub struct Point { pub at: [Real; SIDES], pub id: u32, pub weight: f16, pub _pad: u16 }";

const MAIN: &str = r#"#![deny(warnings)]
mod types;
use tune_runtime::{Buffer, Queue, Result, f16, tunable};
use types::{Line, Point};

const GROUP: u32 = 64;
const THIRD: f32 = 1.0 / 3.0 + 0.1;

#[tunable(
    opencl = "k.cl", params(FORM = [0, 1, 2]), default(FORM = 0), require(shift[0] < 100.0),
    workload(line = Line { slope: THIRD, count: types::COUNT }, shift = [0.5, 0.0]),
)]
fn place(
    queue: &Queue, line: Line, shift: [f32; 2],
    #[len(line.count)] #[fill(Point { id: |i| 1_000_000 + i, weight: 0.5..1.0, .. })] from: &Buffer<Point>,
    #[len(line.count)] #[out] #[compare(rel = 1e-3)] to: &mut Buffer<Point>,
) -> Result<()> {
    unsafe { launch!(place(line, shift, from, to), global = line.count, local = GROUP) }
}

#[tunable(opencl = "k.cl", params(FORM = [0, 1, 2]), default(FORM = 0), workload(n = 1024))]
fn halve(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f16>, #[len(n)] #[out] y: &mut Buffer<f16>) -> Result<()> {
    unsafe { launch!(halve(n, x, y), global = n, local = GROUP) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let from = queue.upload(&[Point { at: [1.0, 0.0, 3.0], id: 7, weight: f16::ONE, _pad: 0 }; 2])?;
    let mut to = queue.zeros::<Point>(2)?;
    for slope in [2.0, 3.0] {
        place(&queue, Line::new(slope, 2), [0.5, 4.0], &from, &mut to)?;
        println!("{:?}", queue.download(&to)?[1]);
    }
    println!("{}", place(&queue, Line::new(1.0, 3), [0.5, 4.0], &from, &mut to).unwrap_err());
    let mut y = queue.zeros::<f16>(1)?;
    halve(&queue, 1, &queue.upload(&[f16::from_f32(4.5)])?, &mut y)?;
    println!("{:?}", queue.download(&y)?);
    Ok(())
}"#;

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn structs_and_halves_are_tuned_compared_and_launched() {
    let project = Project::new("elements");
    project.features(&["opencl-dynamic", "half", "capture"], &[]);
    project.write("k.cl", [WAIT, KERNELS].concat()).write("src/types.rs", TYPES).write("src/main.rs", MAIN);
    project.tune("-v").ok().says("`to[700].id` is 1000701, and should be 1000700");
    project.winners().iter().for_each(|winner| assert_eq!(winner["params"]["FORM"], 2, "{winner}"));
    let captured = project.cargo("run").env("TUNE_CAPTURE", "seen").ok();
    captured
        .says("Point { at: [2.5, 4.0, 3.0], id: 7, weight: 1.0, _pad: 2 }")
        .says("Point { at: [3.5, 4.0, 3.0]")
        .says("has 2 elements, and `#[len(line.count)]` needs 3")
        .says("[1.5]");

    // What was captured can be tuned on.
    let lines = captured.stderr.lines().map(str::trim).filter(|line| line.starts_with("workload("));
    let [for_place, .., for_halve] = lines.collect::<Vec<_>>()[..] else { panic!("{}", captured.text()) };
    assert!(for_place.starts_with("workload(line = Line { slope: 2.0, count: 2 }, shift = [0.5, 4.0], from = "));
    let with_captured = MAIN.replace("workload(line", &format!("{for_place} workload(line"));
    project.write("src/main.rs", with_captured.replace("workload(n = 1024)", for_halve)).tune("--evals 1").ok();

    project.write("src/main.rs", MAIN).edit("k.cl", "ushort pad;", "uint pad;");
    project.tune("place").fails().says("`from` holds `Point`, of 20 bytes").says("points to 24 bytes");

    // The build script follows no `use`, so the compiler must notice when it takes the wrong item.
    project.write("k.cl", [WAIT, KERNELS].concat()).edit(
        "src/main.rs",
        "const GROUP: u32 = 64;",
        "use std::u32::MAX as GROUP;",
    );
    let padded = "pub const GROUP: u32 = 64; #[derive(Clone, Copy, Element)] #[repr(C)] struct Gap { a: u8, b: f64 }";
    project.write("src/types.rs", TYPES.replace("4 * super::GROUP * 4", "1024") + padded);
    let refused = project.cargo("build").run();
    assert_eq!(refused.code, Some(101));
    refused.says("another constant, whose value is 64").says("add the field `_pad0: [u8; 7]`");
}
