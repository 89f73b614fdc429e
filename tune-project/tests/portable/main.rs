//! Portable kernels: what NVRTC makes of them, the values they compute, and what is refused.

mod nvrtc;

use nvrtc::Nvrtc;
use tune_nvrtc::{Code, Image};
use tune_project::portable::{PRELUDE, to_cuda};

const CONFORMANCE: &str = include_str!("conformance.cl");

/// Parameters named like things in the prelude and in CUDA's own macros.
const DEFINES: &str = "#define T float\n#define N 4\n#define TILE 8\n#define A 1\n#define V 2\n#define shared 1\n";

#[test]
fn the_conformance_kernel_compiles_without_warnings() {
    let Some(nvrtc) = Nvrtc::get() else { return };
    for arch in [Code::Cubin(80), Code::Cubin(90)] {
        let (ptx, log) = nvrtc.compile(DEFINES, CONFORMANCE, arch).unwrap_or_else(|log| panic!("{log}"));
        assert_eq!(log, "");
        for expected in [".entry conformance(", ".maxntid 4", ".extern .shared", "bar.sync", "atom.shared", ".const "] {
            assert!(ptx.contains(expected), "no `{expected}` in\n{ptx}");
        }
        let shared = |name: &str| ptx.lines().any(|line| line.trim().starts_with(".shared") && line.contains(name));
        assert!(["tile[16]", "rows[16]", "wide[64]", "count", "total"].into_iter().all(shared), "{ptx}");
        assert!(!shared("mine") && ptx.contains("conformance_param_2") && !ptx.contains("conformance_param_3"));
    }
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn the_conformance_kernel_computes_opencls_values() {
    use std::process::Command;
    let folder = tempfile::tempdir().unwrap();
    let (kernel, program) = (folder.path().join("kernel.cpp"), folder.path().join("conformance"));
    // On the host, shared memory is `static`, which cannot also be `extern`.
    let prelude = PRELUDE.replace("extern __shared__", "extern");
    std::fs::write(&kernel, [include_str!("host.h"), &prelude, DEFINES, &to_cuda(CONFORMANCE).unwrap()].concat())
        .unwrap();
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/portable/host.cpp");
    let flags = ["-std=c++20", "-w", "-fsigned-char", "-pthread", runner, "-o"];
    let built = Command::new("g++").args(flags).arg(&program).arg(kernel).output().expect("this test needs g++");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    assert_eq!(String::from_utf8_lossy(&Command::new(program).output().unwrap().stdout), "counter 16\n");
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn built_in_functions_are_right_with_the_long_of_windows_and_the_char_of_arm() {
    use std::process::Command;
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("hosts.cpp"), folder.path().join("hosts"));
    let prelude = PRELUDE.replace("extern __shared__", "extern").replace("long long", "WIDE");
    let narrowed = prelude.replace("unsigned long", "unsigned int").replace(", long", ", int");
    let checks = "int wrong() {
        uchar4 a = (uchar4)(1, 2, 3, 4), b = (uchar4)(2);
        return (mul_hi(0x80000000u, 6u) != 3) + 2 * (mad_hi(-0x40000000, 8, 1) != -1) + 4 * !any(a > b) + 8 * all(a > b);
    }";
    let main = "\nvoid __syncthreads() {}\nint main() { return __opencl::wrong(); }\n";
    let parts = ["#define WIDE long long\n", include_str!("host.h"), &narrowed, &to_cuda(checks).unwrap(), main];
    std::fs::write(&source, parts.concat()).unwrap();
    let flags = ["-std=c++20", "-w", "-funsigned-char", "-o"];
    let built = Command::new("g++").args(flags).arg(&program).arg(source).output().expect("this test needs g++");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    assert_eq!(Command::new(program).status().unwrap().code(), Some(0));
}

#[test]
fn vectors_stay_in_registers_and_load_whole() {
    let Some(nvrtc) = Nvrtc::get() else { return };
    let source = "kernel void k(global float4 *v) { float4 a = v[get_global_id(0)]; a.wx += a.yz; v[0] = a * 2; }";
    let (ptx, _) = nvrtc.compile("#define x 3\n", source, Code::Ptx(80)).unwrap();
    assert!(ptx.contains("ld.global.v4") && ptx.contains("st.global.v4") && !ptx.contains(".local"), "{ptx}");
}

#[test]
fn each_of_several_local_parameters_becomes_an_offset_into_shared_memory() {
    let source = "kernel void k(local float *a, global float *x, __local int *restrict b) {
        a[get_local_id(0)] = x[0]; b[get_local_id(0)] = 2; barrier(CLK_LOCAL_MEM_FENCE); x[1] = a[1] * b[2]; }";
    assert!(to_cuda(source).unwrap().contains("{ float * a = __cl_local_0; int * b = __cl_local_1;"));
    let Some(nvrtc) = Nvrtc::get() else { return };
    let (ptx, log) = nvrtc.compile("", source, Code::Ptx(80)).unwrap_or_else(|log| panic!("{log}"));
    assert_eq!((&*log, ptx.matches("st.shared").count()), ("", 2), "{ptx}");
    assert!(ptx.contains(".b8 k_param_0[4]") && ptx.contains(".b8 k_param_2[4]"), "{ptx}");
}

#[test]
fn what_would_change_meaning_does_not_compile() {
    let Some(nvrtc) = Nvrtc::get() else { return };
    let compile = |statement: &str| {
        let macros = "#define MAKE(type, list) (type)list";
        let source = format!("{macros}\n#line 70 \"mine.cl\"\nkernel void k(global int4 *v, int a) {{ {statement} }}");
        nvrtc.compile("#define SPACE __local\n", &source, Code::Ptx(80))
    };
    compile("v->lo = v->hi;").unwrap();
    for statement in [
        "*v = MAKE(int4, (a, 2, 3, 4));",
        "*v = (int4)(a, 2);",
        "*v = v[1] ? v[2] : v[3];",
        "v->lo.x = a;",
        "v->xyz.xy = a;",
        "SPACE int tile[4];",
        "v->x = convert_float_rtz(a);",
        "v->x = abs(1.5f);",
        "\n#include \"other.h\"\n",
    ] {
        let log = compile(statement).err().unwrap_or_else(|| panic!("`{statement}` compiled"));
        assert!(log.contains("mine.cl"), "{log}");
    }
}

#[test]
fn what_the_tokens_do_not_settle_is_refused_with_its_place() {
    for (source, expected) in [
        ("#define TILE __local float", "cannot tell"),
        ("typedef __local float tile[4];", "cannot tell"),
        ("void f() { DECLARE(__local); }", "cannot tell"),
        ("void f() { __local float a[4], *p; }", "mixes"),
        ("#define BOTH __local float *p, a[4]", "mixes"),
        ("kernel void k(local int *a,\n#if A\nint m,\n#endif\nint n) {}", "no `#if` between"),
        ("typedef local int *p; kernel void k(p a) {}", "write a kernel's"),
        ("#define HEAD kernel void k(local int *a)", "write a kernel's"),
        ("int2 v = (int2)PAIR;\n#define PAIR (1, 2)", "comma expression"),
    ] {
        let error = to_cuda(&format!("\n#line 40 \"a.cl\"\n\n{source}")).expect_err(source).to_string();
        assert!(error.starts_with("a.cl:41: ") && error.contains(expected), "{source}: {error}");
    }
}

#[test]
fn what_only_opencl_compiles_is_not_refused() {
    let outside = "#if A\n#define TILE __local float\n#endif\nvoid f() { __local float a[4], *p; }\n";
    for (before, is_skipped) in [
        ("#ifndef __CUDACC__", true),
        ("#if !defined(__CUDACC__)", true),
        ("#ifdef __CUDACC__\n#else", true),
        ("#ifdef __CUDACC__", false),
        ("#ifndef __CUDACC__\n#else", false),
        ("#if !defined(__CUDACC__) || A", false),
        ("#ifndef __CUDACC__\n#endif\n#if B", false),
    ] {
        assert_eq!(to_cuda(&format!("{before}\n{outside}#endif\n")).is_ok(), is_skipped, "{before}");
    }
}

#[test]
fn unbalanced_branches_do_not_hide_shared_memory() {
    let source = "#if A\nvoid f(int a,\n#else\nvoid f(\n#endif\nlocal int b[]) { local int tile[4]; }";
    assert!(to_cuda(source).unwrap().contains("\n int b[]) { __shared__ int tile[4]; }"));
}

#[test]
fn lines_comments_and_strings_are_kept() {
    let clean = to_cuda(CONFORMANCE).unwrap();
    assert_eq!(clean.lines().count(), CONFORMANCE.lines().count() + 5);
    let saved = format!("\u{feff}{}", CONFORMANCE.replace('\n', "\r\n"));
    assert_eq!(to_cuda(&saved).unwrap().replace('\r', ""), clean);
    let text = "/* local */ // kernel \\\n global\nconst uchar *s = \"\\\" local (a)(b, c)\";";
    assert!(to_cuda(text).unwrap().contains(text));
}

#[test]
fn broken_source_never_panics() {
    let pieces =
        ["kernel", "local", "(", ")", "{", "}", "[", ",", "*", ";", "a", "\n#define a", "\n#", "\"", "é", "/*", "\\"];
    let mut state = 1u64;
    for _ in 0..20_000 {
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            pieces[(state >> 33) as usize % pieces.len()]
        };
        let source = [(); 10].map(|()| next()).join(" ");
        if let Ok(cuda) = to_cuda(&source) {
            assert_eq!(cuda.matches('\n').count(), source.matches('\n').count() + 5, "{source}");
        }
    }
}

#[test]
fn each_kernel_keeps_the_sides_of_its_own_required_group() {
    let Some(nvrtc) = Nvrtc::get() else { return };
    let source = "#define SQUARE(side) __attribute__((reqd_work_group_size(side, side, 1)))
        #define WHOLE(name) kernel SQUARE(2) void name(global int *p) { *p = 1; }
        kernel void plain(global int *p);
        SQUARE(2 * N) kernel void square(global int *p) { *p = 1; }
        kernel void plain(global int *p) { *p = 1; }
        #if N > 4
        kernel SQUARE(3)
        #else
        kernel __attribute__((reqd_work_group_size(N << 2, 1, N > 1 ? 4 : 1)))
        #endif
        void deep(local int *p) {}
        WHOLE(whole)";
    let kernels = ["square", "plain", "deep", "whole"];
    for code in [Code::Ptx(80), Code::Cubin(90)] {
        let output = nvrtc.output(DEFINES, source, &kernels, code).unwrap_or_else(|log| panic!("{log}"));
        let image = Image::from_bytes(&output.image.to_bytes()).unwrap();
        let groups: Vec<_> = image.kernels.into_iter().map(|kernel| kernel.unwrap().required_group).collect();
        assert_eq!((groups, &*output.log), (vec![Some([8, 8, 1]), None, Some([16, 1, 4]), Some([2, 2, 1])], ""));
    }
    let prototype = "kernel __attribute__((reqd_work_group_size(8, 8, 1))) void k(); kernel void k() {}";
    assert!(nvrtc.compile("", prototype, Code::Ptx(80)).unwrap_err().contains("on the kernel's definition"));
    let hidden = "#define BODY {}\nkernel __attribute__((reqd_work_group_size(8, 8, 1))) void k() BODY";
    assert!(to_cuda(hidden).unwrap_err().message.contains("cannot be in a macro"));
}
