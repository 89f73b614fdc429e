//! The real NVRTC.

use tune_nvrtc::{Code, Compiler, Image};

/// `None`, with the reason printed, where NVRTC is not installed. CI must have it.
#[allow(clippy::disallowed_methods)]
fn compiler() -> Option<&'static Compiler> {
    let skip = |why: &&str| {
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
        let sizes: Vec<_> = image.kernels.iter().map(|kernel| Some(&kernel.as_ref()?.parameters[..])).collect();
        let scale = Some(&[8, 1, 16][..]);
        assert_eq!(sizes, [scale, Some(&[]), Some(&[8, 2]), Some(&[8]), Some(&[8, 8]), scale, None, None]);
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
    assert!(ptx("-DN=2 -arch=sm_90a").contains(".target sm_90a"));
}

#[test]
fn a_gpu_newer_than_the_compiler_gets_ptx() {
    let Some(compiler) = compiler() else { return };
    assert_eq!(compiler.code_for(86), Code::Cubin(86));
    assert_eq!(compiler.code_for(990), Code::Ptx(*compiler.architectures().last().unwrap()));
}
