//! A launch that cannot work is a mistake wherever its kernel is compiled, and one that may work is left alone.

use tune_tests::{Project, Run};

const OPENCL: &str = "typedef float real;
__kernel void k(uint n, float a, __global float *x) { x[0] = a + n; }
__kernel void hidden(real a, float2 b, __global float4 *x, __global float *none) { x[0].x = a + b.x + (none == 0); }
__kernel void middle(__global float *x, __local float *t, uint n) {}
#if WIDE
__kernel void wide(uint n, float a, __global float *x) { x[0] = a + n; }
#endif
";

const CUDA: &str = "__global__ void k(unsigned n, float a, float *x) {}
template <class T> __global__ void generic(T *x) {}
#if WIDE
__global__ void wide(unsigned n, float a, float *x) {}
#endif
#if __CUDA_ARCH__ >= 800
__global__ void recent(float *x) {}
#endif
";

/// A program with each body in a function `f0`, `f1` and so on, on lines 4, 6 and so on. It calls the first.
fn program(options: &str, bodies: &[&str]) -> String {
    let function = |(index, body): (usize, &&str)| {
        format!(
            "#[tunable({options}, params(WIDE = bool), default(WIDE = false))] pub unsafe fn f{index}\
             (queue: &Queue, n: u32, a: f32, #[len(4)] x: &mut Buffer<f32>) -> Result<()> {{\n{} }}\n",
            body.replace("))", "), global = 1)")
        )
    };
    "use tune_runtime::{Buffer, Queue, Result, tunable};\n\
     fn main() -> Result<()> { let queue = Queue::open()?; unsafe { f0(&queue, 1, 2.0, &mut queue.zeros(4)?) } }\n"
        .to_owned()
        + &bodies.iter().enumerate().map(function).collect::<String>()
}

/// Asserts that the functions with these parts of a message, and no others, are errors at their launches.
#[track_caller]
fn assert_mistakes(text: &str, cases: &[(&str, Option<&str>)]) {
    for (index, (body, part)) in cases.iter().enumerate() {
        let error = text.split("error: ").find(|error| error.starts_with(&format!("`f{index}` cannot be launched")));
        let place = format!("src/main.rs:{}:", 4 + 2 * index);
        let is_right = error.zip(*part).is_some_and(|(error, part)| error.contains(part) && error.contains(&place));
        assert!(is_right || (error, *part) == (None, None), "{body}\n{text}");
    }
}

#[test]
fn on_opencl_the_command_the_build_and_the_program_each_refuse() {
    let cases = [
        ("launch!(k(n, n, x))", Some("it is a float of 32 bits, and is given an integer of 32 bits")),
        ("launch!(middle(x, n), global = 1, shared = 4)", Some("parameter 2 has another type: it is a `__local`")),
        ("if n > 9 { launch!(k(n, a as f64, x)) } else { launch!(k(n, a, x)) }", Some("given a float of 64 bits")),
        ("if WIDE { launch!(wied(n, a, x)) } else { launch!(k(n, a, x)) }", Some("no kernel `wied`")),
        ("launch!(wide(n as i32, a, x))", None),
        ("launch!(hidden(a, 0u64, x, 0u64))", None),
    ];
    let (project, bodies) = (Project::new("opencl-launches"), cases.map(|(body, _)| body));
    project.write("k.cl", OPENCL);
    project.write("src/main.rs", program("opencl = \"k.cl\", workload(n = 1, a = 2.0)", &bodies));
    let tuned = project.tune("").fails();
    assert_eq!(tuned.code, Some(1));
    assert_mistakes(&tuned.says("4 functions could not be tuned").stderr, &cases);
    project.cargo("run").env("TUNE_MODE", "offline").fails().says("`f0` cannot run").says("it is a float of 32 bits");

    // With nothing to tune, a build compiles only to embed, and after that not at all.
    project.write("src/main.rs", program("opencl = \"k.cl\"", &bodies));
    assert_mistakes(&project.cargo("check").fails().stderr, &cases);
    assert_mistakes(&project.cargo("check").env("TUNE_SECONDS", "0").fails().stderr, &cases);
}

#[test]
#[cfg(target_os = "linux")]
fn on_cuda_a_build_refuses_with_no_gpu() {
    let Some(_) = crate::cuda::nvrtc() else { return };
    let cases = [
        ("launch!(kay(n, a, x))", Some("no kernel `kay`")),
        ("launch!(k(n, x))", Some("takes 3 arguments, and is given 2")),
        ("launch!(generic(x))", Some("give a template its arguments")),
        ("launch!(k(n, n, x))", Some("it is a float of 32 bits")),
        ("launch!(k(n as u64, a, x))", Some("is given an integer of 64 bits")),
        ("launch!(k(x, a, n))", Some("is given a buffer")),
        ("if WIDE { launch!(wide(n, x)) } else { launch!(k(n, a, x)) }", Some("kernel `wide` takes 3")),
        (
            "launch!(k(n, a, x.cast::<f64>(),))",
            Some("`x` is cast to `f64`, and the kernel's `float *x` points to `float`"),
        ),
        ("launch!(k(n as i32, a, x), global = 1, shared = 4)", None),
        ("launch!(wide(n, a, x))", None),
        ("launch!(recent(x))", None),
        ("if device.is_gpu { launch!(k(n, a, x)) } else { launch!(on_cpu(x)) }", None),
    ];
    let project = Project::new("cuda-launches");
    project.features(&["cuda-dynamic"], &[]).write("k.cu", CUDA);
    project.write("src/main.rs", program("cuda = \"k.cu\"", &cases.map(|(body, _)| body)));
    assert_mistakes(&project.cargo("check").fails().stderr, &cases);
}
