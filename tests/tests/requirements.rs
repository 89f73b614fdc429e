//! `require` on `bool`s, floats, `Option`s and fields means in a program and in the C header what it means in Rust.

use tune_tests::{Project, Run};

const KERNEL: &str = "__kernel void k(__global float *y) { y[0] = 1; }";

/// Each line that it prints has a call's values, and says whether the call is allowed.
const MAIN: &str = r#"
use tune_runtime::{Buffer, Element, Queue, Result, Scalar, f16, tunable};

#[derive(Clone, Copy, Element)]
#[repr(C)]
pub struct Step { dt: f32 }

#[tunable(
    opencl = "k.cl", types(T = [f32, f64]), params(QUICK = bool), default(QUICK = true),
    require(!relu || QUICK == false, alpha == 0.1 || alpha * 3.0 == 2.1, beta != 0, !beta.is_nan() || bias.is_none()),
    require(step.dt <= 0.3, step.dt.is_finite()),
    workload(relu = [false, true], alpha = 0.1, beta = 0.2, step = Step { dt: 0.3 }),
    require(beta != 0.7),
)]
fn f<T: Scalar>(
    queue: &Queue, relu: bool, alpha: T, beta: f16, step: Step,
    #[len(1)] bias: Option<&Buffer<f32>>, #[len(1)] #[out] y: &mut Buffer<f32>,
) -> Result<()> {
    unsafe { launch!(k(y), global = 1) }
}

macro_rules! calls {
    ($queue:ident, $ty:ident) => {
        let (bias, mut y) = ($queue.zeros::<f32>(1)?, $queue.zeros(1)?);
        for alpha in [0.1, 0.7, 0.2, $ty::NAN] {
            for beta in [0.2, 0.7, -0.0, f32::NAN].map(f16::from_f32) {
                for dt in [0.3, 0.31, f32::NEG_INFINITY, f32::NAN] {
                    for (relu, bias) in [(false, None), (true, Some(&bias))] {
                        let is_allowed = (alpha == 0.1 || alpha * 3.0 == 2.1)
                            && beta != f16::ZERO && beta != f16::from_f32(0.7) && (!beta.is_nan() || bias.is_none())
                            && dt <= 0.3 && dt.is_finite();
                        let (step, is_some) = (Step { dt }, bias.is_some());
                        assert_eq!(f(&$queue, relu, alpha, beta, step, bias, &mut y).is_ok(), is_allowed);
                        assert_eq!(f_tuning::warm_up(&$queue, relu, alpha, beta, step, is_some).is_ok(), is_allowed);
                        let explained = f_tuning::explain(&$queue, relu, alpha, beta, step, is_some);
                        assert_eq!(explained.is_ok_and(|it| !(relu && it.params.quick)), is_allowed);
                        let [relu, is_some, is_allowed] = [relu, is_some, is_allowed].map(u8::from);
                        println!("{} {relu} {alpha} {beta} {dt} {is_some} {is_allowed}", stringify!($ty));
                    }
                }
            }
        }
    };
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    calls!(queue, f32);
    calls!(queue, f64);
    let refused = f_tuning::warm_up(&queue, false, 0.2f32, f16::ONE, Step { dt: 0.0 }, false);
    eprintln!("{}", refused.unwrap_err());
    Ok(())
}"#;

const LOOK_UP: &str = r#"
#include "tuned.h"
#include <stdio.h>
int main(int count, char **words) {
    FILE *calls = fopen("calls", "r");
    char type[4];
    double alpha, beta, dt;
    int relu, is_some, is_allowed;
    while (fscanf(calls, "%3s %d %lf %lf %lf %d %d", type, &relu, &alpha, &beta, &dt, &is_some, &is_allowed) == 7) {
        const tune_f_row *row = tune_f_find("opencl", words[count - 1], type, relu, alpha, beta, is_some, dt);
        printf("%d\n", row && !(relu && row->QUICK));
    }
}"#;

#[test]
fn a_requirement_holds_where_it_holds_in_rust() {
    let project = Project::new("requirements");
    project.features(&["opencl", "half"], &[]).write("k.cl", KERNEL).write("src/main.rs", MAIN);
    project.tune("").ok();
    assert_eq!(project.winners().len(), 4);
    let run = project.cargo("run").ok();
    run.says("`require(alpha == 0.1 || alpha * 3.0 == 2.1)` is not met");
    let expected: Vec<&str> = run.stdout.lines().filter_map(|call| call.rsplit(' ').next()).collect();
    // Three calls pass for each `alpha` that does. Three times 0.7 is 2.1 as an `f32` only.
    assert_eq!((expected.len(), expected.iter().filter(|is_allowed| **is_allowed == "1").count()), (256, 9));

    project.write("calls", &run.stdout).write("main.c", LOOK_UP).tune("export -o tuned.h").ok();
    project.command("cc").args(["-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"]).ok();
    let device = format!("opencl-{}", project.winners()[0]["device"].as_str().unwrap());
    let found = project.command(project.root().join("main")).arg(device).ok();
    assert_eq!(Vec::from_iter(found.stdout.lines()), expected);
}
