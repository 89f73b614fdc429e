//! The real NVRTC.

use tune_core::signature::Parameter::{Float, Integer, Opaque, PointerOrInteger};
use tune_nvrtc::{Code, Compiler, Image};

/// `None`, with the reason printed, where NVRTC is not installed. CI must have it.
#[allow(clippy::disallowed_methods)]
fn compiler() -> Option<&'static Compiler> {
    let skip = |why: &String| {
        assert!(std::env::var_os("CI").is_none(), "{why}");
        eprintln!("skipped: {why}");
    };
    Compiler::any().inspect_err(skip).ok()
}

#[test]
fn kernels_and_variables_are_found_whatever_their_linkage() {
    let Some(compiler) = compiler() else { return };
    let source = r#"
        #include <cstdint>
        struct pair { double a, b; };
        __constant__ float weights[3], unused;
        namespace blas {
            __constant__ int factor = 2;
            __global__ void scale(float *v, std::uint8_t by, pair p) { *v *= by * factor * weights[by] + p.b; }
        }
        extern "C" __global__ void plain() {}
        __global__ void plain_too(pair *p, int16_t n) { p->a = n; }
        static __global__ void hidden(int *n) { *n = 1; }
        template <class T> __global__ void set(T *to, T value) { *to = value; }
    "#;
    let names = ["scale", "plain", "plain_too", "hidden", "set<double>", "blas::scale", "absent", "pair"];
    for code in [Code::Cubin(80), Code::Cubin(90), Code::Ptx(80)] {
        let image = compiler.compile(source, "", &names, code).unwrap().image;
        let parameters: Vec<_> = image.kernels.iter().map(|kernel| Some(&kernel.as_ref()?.parameters[..])).collect();
        let scale = Some(&[PointerOrInteger, Integer(1), Opaque(16)][..]);
        let (plain_too, set) = ([PointerOrInteger, Integer(2)], [PointerOrInteger, Float(8)]);
        let hidden = [PointerOrInteger];
        assert_eq!(parameters, [scale, Some(&[]), Some(&plain_too), Some(&hidden), Some(&set), scale, None, None]);
        let variables = ["weights", "unused", "factor", "absent"].map(|name| image.variable(name));
        assert_eq!(variables, [Some("weights"), Some("unused"), Some("_ZN4blas6factorE"), None]);
        assert_eq!(image.code.starts_with(b"\x7fELF"), matches!(code, Code::Cubin(_)));
        assert_eq!(Image::from_bytes(&image.to_bytes()), Some(image));
    }
}

#[test]
fn mistakes_are_errors_that_name_the_cause() {
    let Some(compiler) = compiler() else { return };
    let endless =
        "template <class T> auto f(T t) -> decltype(f(&t, t)); template <class T> auto f(T *p, T) -> decltype(f(p));
                   template <int N> struct s { enum { v = s<N + 1>::v }; }; __device__ int v = s<0>::v;";
    for (source, options, expected) in [
        ("#line 7 \"mine.cu\"\n__global__ void k() { nothing(); }", "", "mine.cu(7)"),
        ("__global__ void k(int) {} __global__ void k(float) {}", "", "several kernels are named `k`"),
        ("__global__ void k(int *p) { __shared__ int s[20000]; s[*p] = 1; *p = s[p[1]]; }", "", "too much shared"),
        ("", "--no-such-option", "--no-such-option"),
        ("\0", "", "zero byte"),
        ("#include <iostream>", "", "help: NVRTC has few of the host's headers"),
        ("int main() { return 0; }", "", "help: NVRTC compiles no host code"),
        ("#define TUNE_VALUE_N 1\n#define N TUNE_VALUE_N\ntemplate <int N> struct few;", "", "add `hide(N)`"),
        (endless, "", "recursion"),
    ] {
        let log = compiler.compile(source, options, &["k"], Code::Cubin(80)).unwrap_err();
        assert!(log.contains(expected), "{log}");
    }
}

#[test]
fn options_reach_the_compiler() {
    let Some(compiler) = compiler() else { return };
    let source = "__global__ void k(float *v) { *v = sinf(*v) * N; }";
    let ptx = |options| compiler.compile(source, options, &[], Code::Cubin(90)).unwrap().ptx;
    assert!(!ptx("-DN=2").contains("sin.approx") && ptx("-DN=2 --use_fast_math").contains("sin.approx"));
    assert_eq!(ptx("-D S(x)=#x -D N=sizeof(S(a))"), ptx("-DN=2"));
    assert!(ptx("-DN=2 -arch=sm_90a").contains(".target sm_90a"));
}

#[test]
fn a_gpu_newer_than_the_compiler_gets_ptx() {
    let Some(compiler) = compiler() else { return };
    assert_eq!(compiler.code_for(86), Code::Cubin(86));
    assert_eq!(compiler.code_for(990), Code::Ptx(*compiler.architectures().last().unwrap()));
}

#[test]
fn the_standard_headers_that_kernels_use_are_there_under_both_names() {
    let Some(compiler) = compiler() else { return };
    let source = r#"
        #include <cmath>
        #include <math.h>
        #include <cfloat>
        #include <float.h>
        #include <climits>
        #include <limits.h>
        #include <cstddef>
        #include <stddef.h>
        #include <algorithm>
        #include <cassert>
        #include <cstdio>
        #include <cstdlib>
        #include <cstring>
        #include <cuda_runtime.h>
        struct pair { char a; double b; };
        static_assert(offsetof(pair, b) == 8 && sizeof(std::ptrdiff_t) == sizeof(std::size_t), "");
        static_assert(INT_MAX + 1LL == -(long long)INT_MIN && ULONG_MAX == ~0UL && CHAR_MAX == (char)CHAR_MAX, "");
        static_assert(1 + FLT_EPSILON > 1 && 1 + FLT_EPSILON / 2 == 1 && 1 + DBL_EPSILON / 2 == 1, "");
        constexpr float lowest = -INFINITY;
        static_assert(lowest < -FLT_MAX && std::min(2, 3) == 2, "");
        __global__ void k(float *v) {
            static_assert(sizeof(std::sqrt(*v)) == 4, "");
            assert(v != NULL);
            v[0] = FLT_MAX, v[1] = FLT_MIN, v[2] = M_PI, v[3] = std::isnan(v[4]) ? NAN : std::exp(v[5]);
        }
    "#;
    let output = compiler.compile(source, "", &["k"], Code::Ptx(80)).unwrap();
    assert_eq!(output.log, "");
    for bits in [f32::MAX, f32::MIN_POSITIVE, std::f32::consts::PI].map(f32::to_bits) {
        assert!(
            output.ptx.contains(&bits.to_string()) || output.ptx.contains(&format!("{bits:08X}")),
            "{}",
            output.ptx
        );
    }
}

/// The PTX of a kernel that stores `value`, after `before`.
fn storing(compiler: &Compiler, before: &str, value: &str, options: &str) -> Result<String, String> {
    let source = format!("{before}\nextern \"C\" __global__ void k(int *to) {{ *to = 7700 + ({value}); }}");
    compiler.compile(&source, options, &["k"], Code::Ptx(80)).map(|output| output.ptx)
}

#[test]
fn a_source_for_nvcc_has_the_names_that_it_expects_and_keeps_its_own() {
    let Some(compiler) = compiler() else { return };
    let many_errors = "__device__ void f(uint);\n".repeat(200);
    for (before, value, expected) in [
        ("", "sizeof(ushort) + sizeof(uint) + sizeof(ulong) + ((ulong)-1 > 0)", "7715"),
        ("typedef unsigned long long ulong; typedef unsigned char uchar;", "sizeof(ulong) + sizeof(uint)", "7712"),
        ("#define uint char\nstruct ushort { int a[4]; };", "sizeof(uint) + sizeof(ushort) + sizeof(u_int)", "7721"),
        ("typedef unsigned long uint64_t;", "sizeof(uint64_t) + sizeof(int16_t) + sizeof(ssize_t)", "7718"),
        ("namespace mine { typedef char uint; } using namespace mine;", "sizeof(uint)", "7701"),
        ("", "sizeof(M_PI) + sizeof(INFINITY) + (INT_MAX > 0) + sizeof(std::sqrt(4.0f))", "7717"),
        (&many_errors, "sizeof(ulong)", "7708"),
    ] {
        let ptx = storing(compiler, before, value, "");
        assert!(ptx.as_ref().is_ok_and(|ptx| ptx.contains(expected)), "{value}: {ptx:?}");
    }
    let log = storing(compiler, "__device__ uint a;\n__device__ uchar b;", "0", "").unwrap_err();
    assert!(log.contains("kernel.cu(2)") && !log.contains("uint"), "{log}");
}

#[test]
fn only_the_source_itself_takes_the_compiler_for_nvcc() {
    let Some(compiler) = compiler() else { return };
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("toolkit");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("probe.h"), "#ifdef __NVCC__\n#error taken for nvcc\n#endif\n").unwrap();
    let toolkit = format!("-I{}", folder.display());
    let choice =
        |nvcc: &str| format!("#if 1 && \\\n defined(__NVCC__)\n{nvcc}\n#define V 1\n#else\n#define V 2\n#endif");
    for (before, options, expected) in [
        (choice("#include <probe.h>\ntypedef ulong limb;"), &toolkit[..], "7701"),
        (choice(""), "-D__NVCC__", "7701"),
        (format!("#define __NVCC__\n{}", choice("")), "", "7701"),
        (format!("#undef __NVCC__\n{}", choice("")), "", "7702"),
        (choice(""), "-U__NVCC__", "7702"),
        (choice("#include <iostream>"), "", "7702"),
    ] {
        let ptx = storing(compiler, &before, "V", options);
        assert!(ptx.as_ref().is_ok_and(|ptx| ptx.contains(expected)), "{before}: {ptx:?}");
    }
    let log = storing(compiler, &choice("__device__ mistake a;"), "V", "").unwrap_err();
    assert!(log.contains("kernel.cu(3)") && log.contains("`-U__NVCC__`"), "{log}");
}
