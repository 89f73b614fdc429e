//! A launch whose types are not its kernel's is a mistake, and one that may be meant is left alone.

use tune_core::tuning::Config;
use tune_nvrtc::Code;
use tune_project::instance::Instance;
use tune_project::launches::check_types;
use tune_project::package::Package;
use tune_runtime::driver::DeviceExt;
use tune_tests::{Project, Run};

const STRUCTS: [&str; 12] = [
    "Body { mass: f32, speed: f32 }",
    "Swapped { speed: f32, mass: f32 }",
    "Renamed { weight: f32, velocity: f32 }",
    "Item { id: u32, weight: f32 }",
    "Other { a: f32, b: u32 }",
    "Outer { count: u32, bodies: [Body; 2], inverse_mass: f32, at: [f32; 2] }",
    "Inside { count: u32, bodies: [Swapped; 2], inverse_mass: f32, at: [f32; 2] }",
    "Flat { count: i32, all: [f32; 7] }",
    "Moved { count: u32, bodies: [Body; 2], place: [f32; 2], inverse_mass: f32 }",
    "Whole { count: u32, bodies: [Body; 2], inverse_mass: f32, at: [u32; 2] }",
    "Padded { tag: u16, _gap: u16, x: f32, spare: f32, _end: u32 }",
    "Tuple(f32, f32);",
];

/// What both languages can compile.
const TYPES: &str = "
typedef float real;
typedef float2 pair;
typedef struct { real mass, speed; } Body;
struct Item { unsigned id; float weight; };
typedef struct { unsigned count; Body bodies[2]; float inverseMass, at[2]; } Outer;
typedef struct { short tag; float x; int padding; float last; } Padded;
typedef struct { union { float f; int i; } either; float weight; } Either;
#define ALIAS Body
#if WIDE
typedef double storage;
typedef struct { double only_wide; } Varying;
#else
typedef float storage;
typedef struct {
    float mass;
#ifdef NEVER
    int extra;
#endif
    float speed;
} Varying;
#endif
";

/// A kernel's parameter, the type of the argument `x`, what the launch passes, and a part of the error or nothing.
type Case = (&'static str, &'static str, &'static str, &'static str);

/// `@` stands for the address space.
const CASES: [Case; 41] = [
    ("real a", "u32", "x", "`x` is `u32`, and the kernel's `real a` is a `float`\nhelp: make the argument an `f32`"),
    ("real a", "f64", "x", "`x` is `f64`, of 8 bytes, and the kernel's `real a` has 4 bytes"),
    ("pair a", "[i32; 2]", "x", "`x` is `[i32; 2]`, and the kernel's `pair a` is made of `float`"),
    ("Body a", "Swapped", "x", "has `mass: f32` at byte 4, and the kernel's struct has `real mass` at byte 0"),
    ("@float *a", "&Buffer<f64>", "x", "*a` points to `float`\nhelp: give both sides the same type of number. If"),
    ("@const pair *a", "&Buffer<u32>", "x.slice(..1)", "pass `x.cast::<f32>()`"),
    ("@float *a", "&Buffer<f32>", "x.cast::<u64>()", "`x` is cast to `u64`"),
    ("@ALIAS *a", "&Buffer<Swapped>", "x", "`x` holds `Swapped`, which has `mass: f32` at byte 4"),
    ("@Varying *a", "&Buffer<Swapped>", "x", "`float mass` at byte 0"),
    (
        "@struct Item *a",
        "&Buffer<Other>",
        "x",
        "whose `a` is `f32`, and at byte 0 the kernel's struct has `unsigned id`",
    ),
    ("@struct Item *a", "&Buffer<f32>", "x", "`x` holds `f32`, and at byte 0"),
    ("@Outer *a", "&Buffer<Inside>", "x", "`mass: f32` at byte 8, and the kernel's struct has `real mass` at byte 4"),
    ("@Outer *a", "&Buffer<Moved>", "x", "`inverse_mass: f32` at byte 28"),
    ("Outer a", "Whole", "x", "whose `at` is `u32`, and at byte 24 the kernel's struct has `float at[..]`"),
    ("@Outer *a", "&Buffer<Body>", "x", "`Body`, of 8 bytes, and the kernel's"),
    ("@int *a", "&Buffer<Body>", "x", "points to `int`"),
    ("real a", "f32", "x", ""),
    ("real a", "u32", "x as f32", ""),
    ("pair a", "u64", "x", ""),
    ("pair a", "Body", "x", ""),
    ("Body a", "Renamed", "x", ""),
    ("Body a", "Tuple", "x", ""),
    ("@Body *a", "&Buffer<[Body; 3]>", "x", ""),
    ("@Body *a", "&Buffer<f32>", "x", ""),
    ("@Body *a", "&Buffer<u8>", "x", ""),
    ("@Body *a", "&Buffer<Swapped>", "x.cast::<u8>()", ""),
    ("@const struct Item *a", "&Buffer<Item>", "x", ""),
    ("@Outer *a", "&Buffer<Outer>", "x", ""),
    ("@Outer *a", "&Buffer<Flat>", "x", ""),
    ("@Padded *a", "&Buffer<Padded>", "x", ""),
    ("@Either *a", "&Buffer<Item>", "x", ""),
    ("@Varying *a", "&Buffer<Body>", "x", ""),
    ("@float4 *a", "&Buffer<f32>", "x", ""),
    ("@float2 *a", "&Buffer<Item>", "x", ""),
    ("@volatile int *a", "&Buffer<u32>", "x", ""),
    ("@volatile unsigned *a", "&mut Buffer<f32>", "x.slice_mut(..1).cast_mut::<u32>()", ""),
    ("@unsigned char *a", "&Buffer<f64>", "x", ""),
    ("@void *a", "&Buffer<Body>", "x", ""),
    ("@unsigned short *a", "&Buffer<f16>", "x", ""),
    ("@float *a", "&Buffer<f32>", "0u64", ""),
    ("@storage *a", "&Buffer<f64>", "x", ""),
];

/// Checks each wrong case in a function of its own, and all the right ones in one function. A kernel is `head` with its
/// name in the place of `NAME`, and a launch has `instance` after that name.
fn assert_cases(
    option: &str,
    [prelude, space, head, instance]: [&str; 4],
    cases: &[Case],
    (backend, compile): Compiler,
) {
    let kernel = |(at, (parameter, ..)): (usize, &Case)| {
        format!("{}({}) {{}}\n", head.replace("NAME", &format!("k{at}")), parameter.replace('@', space))
    };
    let function = |name: String, all: &[usize]| {
        let argument = |at: &usize| {
            format!("{} x{at}: {},", if cases[*at].1.contains('&') { "#[len(1)]" } else { "" }, cases[*at].1)
        };
        let launch = |at: &usize| {
            format!("launch!(k{at}{instance}({}), global = 1)?;", cases[*at].2.replace('x', &format!("x{at}")))
        };
        let [arguments, launches]: [String; 2] = [all.iter().map(argument).collect(), all.iter().map(launch).collect()];
        format!(
            "#[tunable({option} = \"kernels\", params(WIDE = bool), default(WIDE = false))]
            unsafe fn {name}(queue: &Queue, {arguments}) -> Result<()> {{ {launches} Ok(()) }}\n"
        )
    };
    let (right, wrong): (Vec<usize>, Vec<usize>) = (0..cases.len()).partition(|at| cases[*at].3.is_empty());
    let mut library: String =
        STRUCTS.iter().map(|one| format!("#[derive(Element)] #[repr(C)] struct {one}\n")).collect();
    library.extend(wrong.iter().map(|at| function(format!("f{at}"), &[*at])));
    library += &function("right".into(), &right);
    // This mistake comes after more questions than a compiler answers at once.
    let last = *wrong.last().unwrap();
    library += &function("last".into(), &[&right[..], &[last]].concat());
    let project = Project::new("kernel-types");
    project.write("kernels", format!("{TYPES}{prelude}\n") + &cases.iter().enumerate().map(kernel).collect::<String>());
    let package = Package::load(&project.write("src/lib.rs", library).root(), &|_| None);
    let error = |name: &str| {
        let function = package.functions.iter().find(|one| one.function.name == name).unwrap();
        let instances = function.instances.as_ref().unwrap_or_else(|mistake| panic!("{}", mistake.message));
        let one = instances.iter().find(|one| one.instance.backend.name() == backend).unwrap();
        let checked = check_types(&one.instance, None, &mut |asking, config, _| Some(compile(asking, config)));
        checked.err().map_or(String::new(), |mistake| mistake.message)
    };
    assert_eq!(error("right"), "");
    for at in wrong {
        let error = error(&if at == last { "last".into() } else { format!("f{at}") });
        assert!(error.replace(&format!("x{at}"), "x").contains(cases[at].3), "{:?}\n{error}", cases[at]);
    }
}

/// A back end's name, and what gives its compiler's log of a configuration.
type Compiler<'a> = (&'a str, &'a dyn Fn(&Instance, &Config) -> String);

fn source_and_kernels<'a>(instance: &'a Instance, config: &Config) -> (String, Vec<&'a str>) {
    let kernels = instance.function().plan.kernels.iter().map(String::as_str);
    (instance.candidate(&instance.subject, config, &[]), kernels.collect())
}

#[test]
fn on_opencl_only_what_differs_is_refused() {
    let stream = tune_engine::Device::find("opencl").unwrap().adapter().open(false).unwrap();
    let compile = |instance: &Instance, config: &Config| {
        let (source, kernels) = source_and_kernels(instance, config);
        stream.compile(&source, "", &kernels).err().map(|log| log.to_string()).unwrap_or_default()
    };
    let own = [
        ("@half *a", "&Buffer<u16>", "x", ""),
        ("@half *a", "&Buffer<f16>", "x", ""),
        ("__local int *a", "f32", "local!(f32, 4)", ""),
        ("__local Body *a", "f32", "local!(Outer, 4)", "`local!(..)` holds `Outer`, of 32 bytes"),
        ("@half *a", "&Buffer<bf16>", "x", "points to `half`"),
        ("BodyPointer a", "&Buffer<Swapped>", "x", "`real mass` at byte 0"),
        ("RealPointer a", "&Buffer<i32>", "x", "`RealPointer a` points to `float`"),
    ];
    let prelude = "typedef __global Body *BodyPointer; typedef __constant real *RealPointer;";
    let form = [prelude, "__global ", "__kernel void NAME", ""];
    assert_cases("opencl", form, &[&CASES[..], &own].concat(), ("opencl", &compile));
}

#[test]
#[cfg(target_os = "linux")]
fn on_cuda_only_what_differs_is_refused() {
    let Some(nvrtc) = crate::cuda::nvrtc() else { return };
    let compile = |instance: &Instance, config: &Config| {
        let (source, kernels) = source_and_kernels(instance, config);
        let (options, code) = (instance.options(&instance.subject), Code::Ptx(*nvrtc.architectures().last().unwrap()));
        nvrtc.compile(&source, &options, &kernels, code).err().unwrap_or_default()
    };
    assert_cases("cuda", ["", "", "__global__ void NAME", ""], &CASES, ("cuda", &compile));
    let with_local = [
        ("@float *a, __local int *last", "&Buffer<f64>", "x, local!(i32, 4)", "points to `float`"),
        ("__local int *first, @float *a", "&Buffer<f64>", "local!(i32, 4), x", "points to `float`"),
    ];
    let portable = [&[0, 2, 5, 11, 19, 27, 32, 37].map(|at| CASES[at])[..], &with_local].concat();
    assert_cases("portable", ["", "__global ", "__kernel void NAME", ""], &portable, ("cuda", &compile));
    let templates = [
        ("const S *__restrict__ a", "&Buffer<Body>", "x", ""),
        ("Methods *a", "&Buffer<Body>", "x", ""),
        ("Methods *a", "&Buffer<Swapped>", "x", "`float mass` at byte 0"),
        ("R a", "u32", "x", "is a `float`"),
        ("S *a", "&Buffer<Swapped>", "x", "`real mass` at byte 0"),
    ];
    let prelude = "struct __align__(8) Methods { __device__ float get() const { return mass; } float mass, speed; };";
    let form = [prelude, "", "template <class S, class R> __global__ void NAME", "::<Body, float>"];
    assert_cases("cuda", form, &templates, ("cuda", &compile));
}

#[test]
fn the_command_and_the_build_show_the_mistake_at_the_launch_and_a_cast_cures_it() {
    let kernel = "__kernel void k(__global uint *bits) { bits[0] ^= 1u << 31; }";
    let main = "use tune_runtime::{Buffer, Queue, Result, tunable};
        #[tunable(opencl = \"k.cl\", workload())]
        fn negate(queue: &Queue, #[len(1)] x: &mut Buffer<f32>) -> Result<()> {
            unsafe { launch!(k(x), global = 1) }
        }
        fn main() -> Result<()> {
            let queue = Queue::open()?;
            let mut x = queue.upload(&[2.5])?;
            negate(&queue, &mut x)?;
            Ok(println!(\"{:?}\", queue.download(&x)?))
        }";
    let project = Project::new("kernel-types-cast");
    project.write("k.cl", kernel).write("src/main.rs", main);
    let refuses = |mut command: std::process::Command| {
        command.fails().says("src/main.rs:4:").says("`x` holds `f32`").says("pass `x.cast::<u32>()`");
    };
    refuses(project.tune(""));
    refuses(project.cargo("check"));
    // With nothing to tune, the build finds it while it embeds.
    refuses(project.edit("src/main.rs", ", workload()", "").cargo("check"));
    project.write("src/main.rs", main.replace("k(x)", "k(x.cast::<u32>())")).cargo("run").ok().says("[-2.5]");
}
