//! The maths, common and relational functions of `float` and `double`, with OpenCL's bounds on their errors.

use super::case::{
    Case, Expected, REALS, Relation, Type, Value, arity, comparisons, least_normal, names, round_to, ulp,
};
use super::inputs::Extent;
use std::f64::consts::PI;
use tune_core::Number;

/// One lane of a call.
#[derive(Clone, Copy)]
struct Lane {
    a: f64,
    b: f64,
    c: f64,
    number: Number,
    /// Whether OpenCL's wider bounds hold: they are for `float` under fast maths.
    is_relaxed: bool,
}

type Rule = fn(Lane) -> Expected;

const FUNCTIONS: &[(&str, Rule)] = &[
    ("a + b", |x| Expected::exact(x.a + x.b)),
    ("a - b", |x| Expected::exact(x.a - x.b)),
    ("a * b", |x| Expected::exact(x.a * x.b)),
    ("a / b", divide),
    ("-a", |x| Expected::exact(-x.a)),
    ("acos(a)", |x| x.ulps_or_relaxed(libm::acos(x.a), 4.0, 4096.0)),
    ("acosh(a)", |x| x.ulps_or_relaxed(if x.a < 1.0 { f64::NAN } else { libm::acosh(x.a) }, 4.0, 8192.0)),
    ("asin(a)", |x| x.ulps_or_relaxed(libm::asin(x.a), 4.0, 4096.0)),
    ("asinh(a)", |x| x.ulps_or_relaxed(libm::asinh(x.a), 4.0, 8192.0)),
    ("atan(a)", |x| x.ulps_or_relaxed(libm::atan(x.a), 5.0, 4096.0)),
    ("atan2(a, b)", |x| x.ulps_or_relaxed(libm::atan2(x.a, x.b), 6.0, 8192.0)),
    ("atanh(a)", |x| x.ulps_or_relaxed(libm::atanh(x.a), 5.0, 8192.0)),
    ("cbrt(a)", |x| x.ulps_or_relaxed(libm::cbrt(x.a), 2.0, 8192.0)),
    ("ceil(a)", |x| Expected::exact(x.a.ceil())),
    ("copysign(a, b)", |x| Expected::exact(x.a.copysign(x.b))),
    ("cos(a)", |x| x.wave(libm::cos(x.a), PI)),
    ("cosh(a)", |x| x.ulps_or_relaxed(libm::cosh(x.a), 4.0, 8192.0)),
    ("cospi(a)", |x| x.wave(cospi(x.a), 1.0)),
    ("erf(a)", |x| x.ulps(libm::erf(x.a), 16.0)),
    ("erfc(a)", |x| x.ulps(libm::erfc(x.a), 16.0)),
    ("exp(a)", |x| x.ulps_or_relaxed(libm::exp(x.a), 3.0, 3.0 + (2.0 * x.a).abs().floor())),
    ("exp2(a)", |x| x.ulps_or_relaxed(libm::exp2(x.a), 3.0, 3.0 + (2.0 * x.a).abs().floor())),
    ("exp10(a)", |x| x.ulps_or_relaxed(libm::pow(10.0, x.a), 3.0, 8192.0)),
    ("expm1(a)", |x| x.ulps_or_relaxed(libm::expm1(x.a), 3.0, 8192.0)),
    ("fabs(a)", |x| Expected::exact(x.a.abs())),
    ("fdim(a, b)", |x| Expected::exact(libm::fdim(x.a, x.b))),
    ("floor(a)", |x| Expected::exact(x.a.floor())),
    ("fma(a, b, c)", |x| Expected::exact(fma(x))),
    ("fmax(a, b)", |x| Expected::near(x.a.max(x.b), 0.0)),
    ("fmin(a, b)", |x| Expected::near(x.a.min(x.b), 0.0)),
    ("fmod(a, b)", |x| Expected::exact(libm::fmod(x.a, x.b))),
    ("fract(a, &t)", fract),
    ("(fract(a, &t), t)", |x| Expected::exact(x.a.floor())),
    ("frexp(a, &exponent)", |x| Expected::exact(libm::frexp(x.a).0)),
    ("hypot(a, b)", |x| x.ulps(libm::hypot(x.a, x.b), 4.0)),
    ("ldexp(a, b)", |x| Expected::exact(libm::scalbn(x.a, x.b as i32))),
    // OpenCL sets no bound.
    ("lgamma(a)", |x| x.roughly(libm::lgamma(x.a)).only_if(x.a.abs() < 1e6)),
    ("log(a)", |x| x.logarithm(libm::log(x.a))),
    ("log2(a)", |x| x.logarithm(libm::log2(x.a))),
    ("log10(a)", |x| x.logarithm(libm::log10(x.a))),
    ("log1p(a)", |x| x.ulps_or_relaxed(libm::log1p(x.a), 2.0, 8192.0)),
    ("logb(a)", |x| Expected::exact(logb(x.a))),
    ("mad(a, b, c)", |x| Expected::near(fma(x), x.ulp(x.a * x.b) + x.ulp(fma(x))).only_if(x.is_finite(x.a * x.b))),
    ("modf(a, &t)", |x| Expected::exact(libm::modf(x.a).0)),
    ("(modf(a, &t), t)", |x| Expected::exact(x.a.trunc())),
    ("nextafter(a, b)", |x| Expected::exact(nextafter(x))),
    ("pow(a, b)", |x| x.power(libm::pow(x.a, x.b))),
    ("pown(a, b)", |x| x.power(libm::pow(x.a, x.b))),
    ("powr(a, b)", |x| x.power(powr(x.a, x.b))),
    ("remainder(a, b)", |x| Expected::exact(libm::remainder(x.a, x.b))),
    ("rint(a)", |x| Expected::exact(x.a.round_ties_even())),
    ("round(a)", |x| Expected::exact(x.a.round())),
    ("rsqrt(a)", |x| x.ulps(1.0 / x.a.sqrt(), 2.0)),
    ("sin(a)", |x| x.wave(libm::sin(x.a), PI)),
    ("sincos(a, &t)", |x| x.wave(libm::sin(x.a), PI)),
    ("(sincos(a, &t), t)", |x| x.wave(libm::cos(x.a), PI)),
    ("sinh(a)", |x| x.ulps_or_relaxed(libm::sinh(x.a), 4.0, 8192.0)),
    ("sinpi(a)", |x| x.wave(sinpi(x.a), 1.0)),
    ("sqrt(a)", |x| if x.number == Number::F32 { x.ulps(x.a.sqrt(), 3.0) } else { Expected::exact(x.a.sqrt()) }),
    ("tan(a)", tan),
    ("tanh(a)", |x| x.ulps_or_relaxed(libm::tanh(x.a), 5.0, 8192.0)),
    ("tgamma(a)", |x| x.ulps(libm::tgamma(x.a), 16.0)),
    ("trunc(a)", |x| Expected::exact(x.a.trunc())),
    ("clamp(a, b, c)", |x| Expected::near(x.a.max(x.b).min(x.c), 0.0).only_if(x.b <= x.c)),
    ("degrees(a)", |x| x.ulps(x.a.to_degrees(), 2.0)),
    ("radians(a)", |x| x.ulps(x.a.to_radians(), 2.0)),
    ("max(a, b)", |x| Expected::near(x.a.max(x.b), 0.0).only_if(x.a.is_finite() && x.b.is_finite())),
    ("min(a, b)", |x| Expected::near(x.a.min(x.b), 0.0).only_if(x.a.is_finite() && x.b.is_finite())),
    ("mix(a, b, c)", mix),
    ("sign(a)", |x| Expected::exact(if x.a.is_nan() { 0.0 } else { f64::from(x.a != 0.0).copysign(x.a) })),
    ("smoothstep(a, b, c)", smoothstep),
    ("step(a, b)", |x| Expected::exact(if x.b < x.a { 0.0 } else { 1.0 })),
];

/// A `half_` function and its value. Its `native_` twin has the same arguments.
type Approximate = (&'static str, fn(f64, f64) -> f64);

const APPROXIMATE: &[Approximate] = &[
    ("cos(a)", |a, _| libm::cos(a)),
    ("divide(a, b)", |a, b| a / b),
    ("exp(a)", |a, _| libm::exp(a)),
    ("exp2(a)", |a, _| libm::exp2(a)),
    ("exp10(a)", |a, _| libm::pow(10.0, a)),
    ("log(a)", |a, _| libm::log(a)),
    ("log2(a)", |a, _| libm::log2(a)),
    ("log10(a)", |a, _| libm::log10(a)),
    ("powr(a, b)", powr),
    ("recip(a)", |a, _| 1.0 / a),
    ("rsqrt(a)", |a, _| 1.0 / a.sqrt()),
    ("sin(a)", |a, _| libm::sin(a)),
    ("sqrt(a)", |a, _| a.sqrt()),
    ("tan(a)", |a, _| libm::tan(a)),
];

const RELATIONS: &[Relation<f64>] = &[
    ("isequal(a, b)", |a, b| a == b),
    ("isnotequal(a, b)", |a, b| a != b),
    ("isless(a, b)", |a, b| a < b),
    ("islessequal(a, b)", |a, b| a <= b),
    ("isgreater(a, b)", |a, b| a > b),
    ("isgreaterequal(a, b)", |a, b| a >= b),
    ("isordered(a, b)", |a, b| !a.is_nan() && !b.is_nan()),
    ("isunordered(a, b)", |a, b| a.is_nan() || b.is_nan()),
    ("isfinite(a)", |a, _| a.is_finite()),
    ("isinf(a)", |a, _| a.is_infinite()),
    ("isnan(a)", |a, _| a.is_nan()),
    ("signbit(a)", |a, _| a.is_sign_negative()),
];

type Exponent = (&'static str, fn(f64) -> Option<i32>);

const EXPONENTS: &[Exponent] = &[
    ("(frexp(a, &exponent), exponent)", |a| Some(if a.is_finite() { libm::frexp(a).1 } else { 0 })),
    // Each driver has its own value for zero and for NaN.
    ("ilogb(a)", |a| (a != 0.0 && !a.is_nan()).then(|| libm::ilogb(a))),
];

pub fn cases(extent: Extent, is_fast: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |expression: &str, of: Type, result: Type, expect: &dyn Fn(Lane) -> Expected| {
        let mut arguments = vec![of; arity(expression)];
        if names(expression).any(|name| matches!(name, "ldexp" | "pown")) {
            arguments[1] = of.of(Number::I32);
        }
        let lane = |row: &[Value]| {
            let [a, b, c] = [0, 1, 2].map(|at| row.get(at).map_or(0.0, |value| value.real()));
            Lane { a, b, c, number: of.number, is_relaxed: is_fast && of.number == Number::F32 }
        };
        let case = Case::by_lane(expression, &arguments, result, &extent.rows(&arguments), |row| expect(lane(row)));
        cases.push(Case { setup: format!("{of} t; {} exponent;", of.of(Number::I32)), ..case });
    };
    for (position, (expression, rule)) in FUNCTIONS.iter().enumerate() {
        extent.any_types(&REALS, position).into_iter().for_each(|of| add(expression, of, of, rule));
    }
    for (position, (call, value)) in APPROXIMATE.iter().enumerate() {
        for of in extent.any_types(&[Number::F32], position) {
            add(&format!("half_{call}"), of, of, &|x| half(x, call, value(x.a, x.b)));
            add(&format!("native_{call}"), of, of, &|x| native(x, value(x.a, x.b)));
        }
    }
    for (position, (expression, holds)) in comparisons().iter().chain(RELATIONS).enumerate() {
        for of in extent.any_types(&REALS, position) {
            let (result, yes) = of.comparison();
            // A comparison of scalars is a `bool` in C++, whose size differs.
            let expression = if of.width == 1 { format!("+({expression})") } else { (*expression).to_owned() };
            add(&expression, of, result, &|x| Expected::Integer(if holds(x.a, x.b) { yes } else { 0 }));
        }
    }
    for (position, (expression, exponent)) in EXPONENTS.iter().enumerate() {
        for of in extent.any_types(&REALS, position) {
            let expect = |x: Lane| exponent(x.a).map_or(Expected::Undefined, |value| Expected::Integer(value.into()));
            add(expression, of, of.of(Number::I32), &expect);
        }
    }
    cases
}

impl Lane {
    fn ulp(self, value: f64) -> f64 {
        ulp(value, self.number)
    }

    fn is_finite(self, value: f64) -> bool {
        round_to(value, self.number).is_finite()
    }

    fn ulps(self, value: f64, ulps: f64) -> Expected {
        // C prescribes such results, as it does 1 for `exp(0)`.
        let is_prescribed = (self.a == 0.0 || self.a.is_infinite()) && value.fract() == 0.0 && !self.is_relaxed;
        if is_prescribed { Expected::exact(value) } else { Expected::within(value, ulps, self.number) }
    }

    fn ulps_or_relaxed(self, value: f64, ulps: f64, relaxed: f64) -> Expected {
        self.ulps(value, if self.is_relaxed { relaxed } else { ulps })
    }

    /// To three digits, for a function whose error OpenCL leaves to the driver.
    fn roughly(self, value: f64) -> Expected {
        Expected::near(value, 1e-3 * value.abs().max(1.0)).only_if(self.is_finite(value))
    }

    /// For a sine or a cosine. The relaxed bound is absolute, and holds only in the first period.
    fn wave(self, value: f64, half_period: f64) -> Expected {
        if !self.is_relaxed {
            return self.ulps(value, 4.0);
        }
        Expected::near(value, WAVE_ERROR).only_if(self.a.abs() <= half_period)
    }

    fn logarithm(self, value: f64) -> Expected {
        let is_absolute = self.is_relaxed && (0.5..=2.0).contains(&self.a);
        if is_absolute { Expected::near(value, LOGARITHM_ERROR) } else { self.ulps(value, 3.0) }
    }

    /// The relaxed form may be `exp2(b * log2(fabs(a)))` with a sign, which multiplies the logarithm's error.
    fn power(self, value: f64) -> Expected {
        if !self.is_relaxed {
            return self.ulps(value, 16.0);
        }
        let from_logarithm = value.abs() * ((self.b.abs() * LOGARITHM_ERROR).exp2() - 1.0);
        let is_defined = (self.a, self.b) != (0.0, 0.0) && self.b.abs() <= 2f64.powi(24);
        Expected::near(value, from_logarithm + 8192.0 * self.ulp(value)).only_if(is_defined)
    }
}

/// The relaxed bound of `sin` and `cos`.
const WAVE_ERROR: f64 = 1.0 / (1 << 11) as f64;
/// The relaxed bound of a logarithm near 1.
const LOGARITHM_ERROR: f64 = 1.0 / (1 << 21) as f64;

fn divide(x: Lane) -> Expected {
    if x.number == Number::F64 {
        return Expected::exact(x.a / x.b);
    }
    let is_moderate = |value: f64| (2f64.powi(-62)..=2f64.powi(62)).contains(&value.abs());
    x.ulps(x.a / x.b, 2.5).only_if(!x.is_relaxed || is_moderate(x.a) && is_moderate(x.b))
}

/// The relaxed form may be a quotient of the relaxed sine and cosine.
fn tan(x: Lane) -> Expected {
    let value = libm::tan(x.a);
    if !x.is_relaxed {
        return x.ulps(value, 5.0);
    }
    let least_cosine = libm::cos(x.a).abs() - WAVE_ERROR;
    let error = WAVE_ERROR * (1.0 + value.abs()) / least_cosine;
    Expected::near(value, error).only_if(x.a.abs() <= PI && least_cosine > 0.0)
}

fn half(x: Lane, call: &str, value: f64) -> Expected {
    let is_subnormal = |value: f64| value != 0.0 && value.abs() < least_normal(x.number);
    let is_periodic = ["cos", "sin", "tan"].iter().any(|name| call.starts_with(name));
    let is_undefined = [x.a, x.b, value].into_iter().any(is_subnormal) || is_periodic && x.a.abs() > 65536.0;
    Expected::within(value, 8192.0, x.number).only_if(!is_undefined)
}

/// OpenCL leaves the range and the error to the driver, so this only shows that it is the right function.
fn native(x: Lane, value: f64) -> Expected {
    x.roughly(value)
        .only_if((0.01..=3.0).contains(&x.a.abs()) && x.b.abs() <= 3.0 && (1e-6..20.0).contains(&value.abs()))
}

fn fma(x: Lane) -> f64 {
    if x.number == Number::F32 {
        libm::fmaf(x.a as f32, x.b as f32, x.c as f32).into()
    } else {
        libm::fma(x.a, x.b, x.c)
    }
}

fn nextafter(x: Lane) -> f64 {
    if x.number == Number::F32 { libm::nextafterf(x.a as f32, x.b as f32).into() } else { libm::nextafter(x.a, x.b) }
}

fn fract(x: Lane) -> Expected {
    Expected::exact(match x.a {
        a if a.is_nan() => a,
        a if a == 0.0 || a.is_infinite() => 0f64.copysign(a),
        a => (a - a.floor()).min(1.0 - x.ulp(0.5)),
    })
}

fn logb(a: f64) -> f64 {
    if a == 0.0 || !a.is_finite() { a.abs().log2() } else { libm::ilogb(a).into() }
}

fn powr(a: f64, b: f64) -> f64 {
    if (b * a.log2()).is_nan() { f64::NAN } else { libm::pow(a.abs(), b) }
}

/// The angle is reduced exactly, so that the result is precise near each zero.
fn sinpi(a: f64) -> f64 {
    let turn = libm::remainder(a, 2.0);
    let angle = turn.abs().min(1.0 - turn.abs());
    libm::sin(PI * angle).copysign(if angle == 0.0 { a } else { turn })
}

fn cospi(a: f64) -> f64 {
    let turn = libm::remainder(a, 2.0).abs();
    if turn < 0.25 { libm::cos(PI * turn) } else { sinpi(0.5 - turn) }
}

fn mix(x: Lane) -> Expected {
    let is_defined = (0.0..=1.0).contains(&x.c) && x.is_finite(x.a.abs() + x.b.abs());
    Expected::near(x.a + (x.b - x.a) * x.c, 4.0 * x.ulp(x.a.abs() + x.b.abs())).only_if(is_defined)
}

fn smoothstep(x: Lane) -> Expected {
    let t = ((x.c - x.a) / (x.b - x.a)).clamp(0.0, 1.0);
    let is_defined = x.a < x.b && x.is_finite(x.b - x.a) && x.is_finite(x.c - x.a);
    Expected::near(t * t * (3.0 - 2.0 * t), 1e-5).only_if(is_defined)
}
