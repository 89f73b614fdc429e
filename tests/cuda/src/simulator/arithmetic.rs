//! Instructions and CUDA's functions, beside the same in Rust, on edge values and seeded random ones.

use crate::kernel::Kernel;
use crate::process::on_simulator;
use half::{bf16, f16};
use std::fmt::Write;

/// An expression in CUDA of `a`, `b` and `c`, and its value.
type Case = (&'static str, fn(u64, u64, u64) -> u64);

/// `I`, `U` and `L` cast an operand, and `F`, `D` and `H` read its bits. `PTX` is one instruction on 32-bit registers.
const PRELUDE: &str = r#"
#include <cuda_fp16.h>
#include <cuda_bf16.h>
typedef unsigned long long u64;
#define I(x) ((int)(x))
#define U(x) ((unsigned)(x))
#define L(x) ((long long)(x))
#define F(x) __uint_as_float(x)
#define D(x) __longlong_as_double(x)
#define H(x) __ushort_as_half(x)
#define PTX(text) [=] { unsigned d; asm(text ";" : "=&r"(d) : "r"(U(a)), "r"(U(b)), "r"(U(c))); return d; }()
__device__ u64 bits(int x) { return U(x); }
__device__ u64 bits(unsigned x) { return x; }
__device__ u64 bits(long long x) { return x; }
__device__ u64 bits(u64 x) { return x; }
__device__ u64 bits(float x) { return x != x ? ~0ull : __float_as_uint(x); }
__device__ u64 bits(double x) { return x != x ? ~0ull : __double_as_longlong(x); }
__device__ u64 bits(half x) { return bits(__half2float(x)); }
__device__ u64 bits(nv_bfloat16 x) { return bits(__bfloat162float(x)); }
"#;

fn f(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn d(bits: u64) -> f64 {
    f64::from_bits(bits)
}

fn h(bits: u64) -> f64 {
    f16::from_bits(bits as u16).into()
}

fn word(value: impl Into<i128>) -> u64 {
    (value.into() as u32).into()
}

fn single(value: f32) -> u64 {
    if value.is_nan() { u64::MAX } else { value.to_bits().into() }
}

fn double(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { value.to_bits() }
}

/// The nearest half, found by scaling, since the `half` crate rounds a double twice.
fn half(value: f64) -> u64 {
    let unit = 2f64.powi((value.abs().log2().floor() as i32).clamp(-14, 15) - 10);
    single(f16::from_f64((value / unit).round_ties_even() * unit).into())
}

fn down(exact: f64) -> f32 {
    if f64::from(exact as f32) > exact { (exact as f32).next_down() } else { exact as f32 }
}

fn flushed(value: f32) -> f32 {
    if value.is_subnormal() { 0f32.copysign(value) } else { value }
}

/// The exact product of two singles.
fn product(a: u64, b: u64) -> f64 {
    f64::from(f(a)) * f64::from(f(b))
}

const INTEGERS: &[Case] = &[
    ("a + b - c", |a, b, c| a.wrapping_add(b).wrapping_sub(c)),
    ("a * b + c", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
    ("L(I(a)) * I(b)", |a, b, _| (a as i32 as i64 * b as i32 as i64) as u64),
    ("u64(U(a)) * U(b)", |a, b, _| word(a) * word(b)),
    ("__mulhi(a, b)", |a, b, _| word((a as i32 as i64 * b as i32 as i64) >> 32)),
    ("__umulhi(a, b)", |a, b, _| (word(a) * word(b)) >> 32),
    ("__mul64hi(a, b)", |a, b, _| ((a as i64 as i128 * b as i64 as i128) >> 64) as u64),
    ("__umul64hi(a, b)", |a, b, _| ((a as u128 * b as u128) >> 64) as u64),
    ("__mul24(a, b)", |a, b, _| word(((a as i32) << 8 >> 8).wrapping_mul((b as i32) << 8 >> 8))),
    ("PTX(\"mul24.hi.u32 %0, %1, %2\")", |a, b, _| ((a & 0xff_ffff) * (b & 0xff_ffff)) >> 16),
    ("u64((((unsigned __int128)a << 64 | b) + ((unsigned __int128)c << 64 | a)) >> 64)", |a, b, c| {
        a.wrapping_add(c).wrapping_add(b.checked_add(a).is_none().into())
    }),
    ("PTX(\"sub.cc.u32 %0, %1, %2; subc.u32 %0, %3, 0\")", |a, b, c| word(c as i128 - i128::from(word(a) < word(b)))),
    ("PTX(\"add.sat.s32 %0, %1, %2\")", |a, b, _| word((a as i32).saturating_add(b as i32))),
    ("I(a) / (I(b) | 2) + I(c) % (I(b) | 2)", |a, b, c| {
        word((a as i32).wrapping_div(b as i32 | 2).wrapping_add((c as i32).wrapping_rem(b as i32 | 2)))
    }),
    ("a / (b | 1) ^ c % (b | 1)", |a, b, c| (a / (b | 1)) ^ (c % (b | 1))),
    ("min(I(a), I(b)) ^ max(U(b), U(c))", |a, b, c| word((a as i32).min(b as i32)) ^ word(b).max(word(c))),
    ("llabs(L(a) | 1)", |a, _, _| (a as i64 | 1).unsigned_abs()),
    ("__sad(a, b, c)", |a, b, c| word((a as i32).abs_diff(b as i32).wrapping_add(c as u32))),
    ("__dp4a(I(a), I(b), I(c))", |a, b, c| {
        word((0..4).map(|at| (a >> (8 * at)) as i8 as i128 * (b >> (8 * at)) as i8 as i128).sum::<i128>() + c as i128)
    }),
    ("I((signed char)a) + I((unsigned short)b)", |a, b, _| word(a as i8 as i32 + b as u16 as i32)),
    ("PTX(\"cvt.sat.s8.s32 %0, %1\")", |a, _, _| word((a as i32).clamp(-128, 127))),
    ("I(L(a) < L(b)) + 2 * I(U(a) >= U(c))", |a, b, c| {
        u64::from((a as i64) < b as i64) + 2 * u64::from(word(a) >= word(c))
    }),
    ("(a & ~b) ^ (b | c)", |a, b, c| (a & !b) ^ (b | c)),
    ("PTX(\"lop3.b32 %0, %1, %2, %3, 0xca\")", |a, b, c| word(a & b | !a & c)),
    ("PTX(\"shl.b32 %0, %1, %2\")", |a, b, _| word((a as u32).unbounded_shl(b as u32))),
    ("PTX(\"shr.s32 %0, %1, %2\")", |a, b, _| word(a as i32 >> word(b).min(31))),
    ("a >> (b & 63)", |a, b, _| a >> (b & 63)),
    ("__funnelshift_l(a, a, b)", |a, b, _| word((a as u32).rotate_left(b as u32))),
    ("__funnelshift_rc(a, b, c)", |a, b, c| word((b << 32 | word(a)) >> word(c).min(32))),
    ("__byte_perm(a, b, c)", |a, b, c| {
        (0..4).map(|at| u64::from((b << 32 | word(a)).to_le_bytes()[(c >> (4 * at) & 7) as usize]) << (8 * at)).sum()
    }),
    ("__popcll(a) + 100 * __clz(b) + 10000 * __ffsll(c)", |a, b, c| {
        (a.count_ones() + 100 * (b as u32).leading_zeros() + 10000 * ((c.trailing_zeros() + 1) % 65)).into()
    }),
    ("__brev(a)", |a, _, _| word((a as u32).reverse_bits())),
    ("PTX(\"bfe.s32 %0, %1, 5, 7\")", |a, _, _| word((a as i32) << 20 >> 25)),
    ("PTX(\"bfi.b32 %0, %1, %2, 28, 9\")", |a, b, _| word(a << 28 | b & 0xfff_ffff)),
];

const FLOATS: &[Case] = &[
    ("__fadd_rn(F(a), F(b))", |a, b, _| single(f(a) + f(b))),
    ("fmaf(F(a), F(b), F(c))", |a, b, c| single(f(a).mul_add(f(b), f(c)))),
    ("F(a) / F(b)", |a, b, _| single(f(a) / f(b))),
    ("sqrtf(F(a))", |a, _, _| single(f(a).sqrt())),
    ("__fmul_rd(F(a), F(b))", |a, b, _| single(down(product(a, b)))),
    ("__fmul_ru(F(a), F(b))", |a, b, _| single(-down(-product(a, b)))),
    ("__fsqrt_rd(F(a))", |a, _, _| single(down(f64::from(f(a)).sqrt()))),
    ("__frcp_rn(F(a))", |a, _, _| single(f(a).recip())),
    ("F(PTX(\"add.ftz.f32 %0, %1, %2\"))", |a, b, _| single(flushed(flushed(f(a)) + flushed(f(b))))),
    ("__saturatef(F(a))", |a, _, _| single(if f(a) > 0.0 { f(a).min(1.0) } else { 0.0 })),
    ("fminf(F(a), fabsf(F(b)) + 1)", |a, b, _| {
        single(if f(a).is_nan() || f(b).abs() + 1.0 < f(a) { f(b).abs() + 1.0 } else { f(a) })
    }),
    ("copysignf(F(a), F(b))", |a, b, _| single(f(a).copysign(f(b)))),
    ("I(F(a) < F(b)) + 2 * I(!(F(a) >= F(c))) + 4 * I(F(b) != F(c))", |a, b, c| {
        u64::from(f(a) < f(b))
            + 2 * u64::from(f(a).partial_cmp(&f(c)).is_none_or(|it| it.is_lt()))
            + 4 * u64::from(f(b) != f(c))
    }),
    ("rintf(F(a))", |a, _, _| single(f(a).round_ties_even())),
    ("floor(D(a))", |a, _, _| double(d(a).floor())),
    ("fmodf(F(a), F(b))", |a, b, _| single(f(a) % f(b))),
    ("fma(D(a), D(b), D(c))", |a, b, c| double(d(a).mul_add(d(b), d(c)))),
    ("sqrt(D(a)) / D(b)", |a, b, _| double(d(a).sqrt() / d(b))),
    ("__float2int_rz(F(a))", |a, _, _| word(f(a) as i32)),
    ("__float2uint_ru(F(a))", |a, _, _| word(f(a).ceil() as u32)),
    ("__double2ll_rn(D(a))", |a, _, _| if d(a).is_nan() { 1 << 63 } else { d(a).round_ties_even() as i64 as u64 }),
    ("float(L(a))", |a, _, _| single(a as i64 as f32)),
    ("__int2float_rd(a)", |a, _, _| single(down((a as i32).into()))),
    ("double(a)", |a, _, _| double(a as f64)),
    ("__double2float_rd(D(a))", |a, _, _| single(down(d(a)))),
    ("double(F(a))", |a, _, _| double(f(a).into())),
    ("H(a)", |a, _, _| single(h(a) as f32)),
    ("__float2half(F(a))", |a, _, _| single(f16::from_f32(f(a)).into())),
    ("__hadd_rn(H(a), H(b))", |a, b, _| half(h(a) + h(b))),
    ("__high2half(__hmul2_rn(half2(H(c), H(a)), half2(H(a), H(b))))", |a, b, _| half(h(a) * h(b))),
    ("__low2half(__floats2half2_rn(F(a), F(b)))", |a, _, _| single(f16::from_f32(f(a)).into())),
    ("__high2half(__hlt2(half2(H(c), H(a)), half2(H(a), H(b))))", |a, b, _| single(f32::from(u8::from(h(a) < h(b))))),
    ("__float2bfloat16(F(a))", |a, _, _| single(bf16::from_f32(f(a)).into())),
];

/// Every pair of edge values, and random ones.
fn operands() -> Vec<[u64; 3]> {
    let singles = [1.0, -1.5, 0.5, 2.5, f32::MAX, f32::MIN_POSITIVE, f32::INFINITY, -f32::INFINITY, f32::NAN, 65520.0];
    let doubles = [1.0, -2.5, f64::MAX, f64::INFINITY, f64::NAN].map(f64::to_bits);
    let integers = [0, 1, 31, 32, 33, 0x3c00, 0x7c00, 0x8001, 0x7fff_ffff, 1 << 31, 0xffff_ffff, 1 << 63, u64::MAX];
    let edges: Vec<u64> = singles.map(|it| it.to_bits().into()).into_iter().chain(doubles).chain(integers).collect();
    let mut random = fastrand::Rng::with_seed(19);
    let mut all: Vec<_> = edges.iter().flat_map(|a| edges.iter().map(move |b| [*a, *b, 0])).collect();
    all.iter_mut().for_each(|operands| operands[2] = edges[random.usize(..edges.len())]);
    all.resize_with(2048, || [(); 3].map(|()| random.u64(..)));
    all
}

/// For each set of operands, those and then the value of each expression.
fn evaluate<'a>(expressions: impl ExactSizeIterator<Item = &'a str>, operands: &[[u64; 3]]) -> Vec<Vec<u64>> {
    let width = 3 + expressions.len();
    let mut source = format!(
        "{PRELUDE} __global__ void k(u64 *p) {{
            p += (blockIdx.x * blockDim.x + threadIdx.x) * {width};
            u64 a = p[0], b = p[1], c = p[2];\n"
    );
    expressions.zip(3..).for_each(|(expression, at)| writeln!(source, "p[{at}] = bits({expression});").unwrap());
    let rows: Vec<u64> =
        operands.iter().flat_map(|it| it.iter().copied().chain(std::iter::repeat(0)).take(width)).collect();
    let mut kernel = Kernel::compile(&(source + "}"), "--device-int128").unwrap();
    kernel.run(operands.len() as i64 / 64, 64, &rows).unwrap().chunks(width).map(<[u64]>::to_vec).collect()
}

#[test]
fn exact_instructions_give_the_hosts_bits() {
    on_simulator(&[], || {
        let cases = [INTEGERS, FLOATS].concat();
        let rows = evaluate(cases.iter().map(|(expression, _)| *expression), &operands());
        let wrong = cases.iter().zip(3..).filter_map(|((expression, expected), at)| {
            let mut results = rows.iter().map(|row| (&row[..3], row[at], expected(row[0], row[1], row[2])));
            let (operands, got, wanted) = results.find(|(_, got, wanted)| got != wanted)?;
            Some(format!("{expression} of {operands:x?} is {got:x}, not {wanted:x}\n"))
        });
        assert_eq!(wrong.collect::<String>(), "");
    });
}

/// NVIDIA builds these from hundreds of instructions, tables and approximate ones too, and publishes their errors.
#[test]
fn nvidias_library_keeps_its_error_bounds() {
    type Bounded = (&'static str, fn(f64) -> f64, u64);
    // The bounds for doubles have one more, for the host's own error.
    let cases: [Bounded; 14] = [
        ("sinf(F(a))", f64::sin, 2),
        ("tanf(F(a))", f64::tan, 4),
        ("expf(F(a))", f64::exp, 2),
        ("logf(F(a))", f64::ln, 1),
        ("atanf(F(a))", f64::atan, 2),
        ("tanhf(F(a))", f64::tanh, 2),
        ("cbrtf(F(a))", f64::cbrt, 1),
        ("rsqrtf(F(a))", |x| x.sqrt().recip(), 2),
        ("powf(F(a), 3)", |x| x.powi(3), 4),
        ("cos(double(F(a)))", f64::cos, 3),
        ("exp(double(F(a)))", f64::exp, 2),
        ("log(double(F(a)))", f64::ln, 2),
        ("asin(double(F(a)))", f64::asin, 3),
        ("cbrt(double(F(a)))", f64::cbrt, 2),
    ];
    on_simulator(&[], || {
        let mut random = fastrand::Rng::with_seed(1);
        let mut operands = operands();
        operands[..700].fill_with(|| [((random.f32() - 0.5) * 20.0).to_bits().into(), 0, 0]);
        for row in evaluate(cases.iter().map(|(expression, ..)| *expression), &operands) {
            for ((expression, function, bound), got) in cases.iter().zip(&row[3..]) {
                let exact = function(f(row[0]).into());
                let wanted = if expression.contains("double") { double(exact) } else { single(exact as f32) };
                assert!(got.abs_diff(wanted) <= *bound, "{expression} of {} is {got:x}, not {wanted:x}", f(row[0]));
            }
        }
    });
}
