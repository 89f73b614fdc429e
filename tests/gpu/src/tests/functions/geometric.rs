//! The geometric functions, whose lanes depend on one another.

use super::case::{Call, Case, Expected, REALS, Type, Value, arity, is_plain, least_normal, round_to, ulp};
use super::inputs::{Extent, random, special};
use fastrand::Rng;
use tune_core::Number;

/// The arguments of a call. A vector of one lane is a scalar.
struct Vectors {
    a: Vec<f64>,
    b: Vec<f64>,
    number: Number,
    is_fast: bool,
}

/// The lanes of the result.
type Rule = fn(&Vectors) -> Vec<Expected>;

const ANY_WIDTH: &[usize] = &[1, 2, 3, 4];

const FUNCTIONS: &[(&str, &[Number], &[usize], Rule)] = &[
    ("dot(a, b)", &REALS, ANY_WIDTH, |x| vec![x.products(x.a.iter().zip(&x.b).map(|(a, b)| a * b).sum(), x.a.len())]),
    ("cross(a, b)", &REALS, &[3, 4], cross),
    ("length(a)", &REALS, ANY_WIDTH, |x| vec![x.ulps(length(&x.a), 2.75, 0.5)]),
    ("distance(a, b)", &REALS, ANY_WIDTH, |x| vec![x.ulps(length(&x.difference()), 2.5, 2.0)]),
    ("normalize(a)", &REALS, ANY_WIDTH, |x| normalize(&x.a).iter().map(|lane| x.ulps(*lane, 2.0, 1.0)).collect()),
    ("fast_length(a)", &[Number::F32], ANY_WIDTH, |x| vec![fast(length(&x.a), &x.a)]),
    ("fast_distance(a, b)", &[Number::F32], ANY_WIDTH, |x| vec![fast(length(&x.difference()), &x.difference())]),
    ("fast_normalize(a)", &[Number::F32], ANY_WIDTH, |x| {
        normalize(&x.a).iter().map(|lane| fast(*lane, &x.a)).collect()
    }),
];

/// Every width is tried at any extent, since a lane that is left out would show in only one.
pub fn cases(extent: Extent, is_fast: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for (expression, numbers, widths, rule) in FUNCTIONS {
        for of in Extent::Full.types(numbers, widths, 0) {
            let mut rng = Rng::with_seed(1);
            let mut calls = Vec::new();
            for _ in 0..2 * extent.random_rows() {
                let mut arguments = vectors(of, &mut rng);
                let [a, b] = [0, 1].map(|at| arguments[at].iter().map(|lane| lane.real()).collect::<Vec<_>>());
                arguments.truncate(arity(expression));
                // Under fast maths, one lane that is not plain spoils the others.
                if !is_fast || arguments.iter().flatten().all(|lane| is_plain(*lane, of.number)) {
                    calls.push(Call { arguments, expected: rule(&Vectors { a, b, number: of.number, is_fast }) });
                }
            }
            let result = Type { width: calls[0].expected.len(), ..of };
            cases.push(Case::new(expression, &vec![of; arity(expression)], result, calls));
        }
    }
    cases
}

/// Two vectors whose lanes are mostly of one size, which is often too large or too small to square.
fn vectors(of: Type, rng: &mut Rng) -> Vec<Vec<Value>> {
    let reach = if of.number == Number::F32 { 149 } else { 1074 };
    let scale = if rng.bool() { 0 } else { rng.i32(-reach..reach) };
    let (kind, special) = (rng.u8(..8), special(of.number));
    let mut lane = || match kind {
        0 => special[rng.usize(..28)],
        1 => special[rng.usize(..6)],
        2 => random(of.number, rng),
        _ => Value::Real(round_to(libm::scalbn(2.0 * rng.f64() - 1.0, scale), of.number)),
    };
    (0..2).map(|_| (0..of.width).map(|_| lane()).collect()).collect()
}

impl Vectors {
    /// A bound that grows with the width, and that OpenCL doubles for `double`.
    fn ulps(&self, value: f64, base: f64, per_lane: f64) -> Expected {
        let ulps = base + per_lane * self.a.len() as f64;
        Expected::within(value, if self.number == Number::F64 { 2.0 * ulps } else { ulps }, self.number)
    }

    /// A sum of `count` products, whose bound is by the largest lane of either vector.
    fn products(&self, value: f64, count: usize) -> Expected {
        let square = largest(&self.a).max(largest(&self.b)).powi(2);
        let underflow = if self.is_fast { least_normal(self.number) } else { ulp(0.0, self.number) };
        let error = (2 * count - 1) as f64 * (square * ulp(1.0, self.number) + underflow);
        Expected::near(value, error).only_if(round_to(square * count as f64, self.number).is_finite())
    }

    fn difference(&self) -> Vec<f64> {
        self.a.iter().zip(&self.b).map(|(a, b)| a - b).collect()
    }
}

/// The `fast_` functions may square the lanes of `vector` as they are.
fn fast(value: f64, vector: &[f64]) -> Expected {
    let is_defined = length(vector) == 0.0 || (1e-18..1e19).contains(&length(vector));
    Expected::near(value, 8192.0 * ulp(value, Number::F32) + least_normal(Number::F32)).only_if(is_defined)
}

fn cross(x: &Vectors) -> Vec<Expected> {
    let lane = |(i, j): (usize, usize)| x.products(x.a[i] * x.b[j] - x.a[j] * x.b[i], 2);
    [(1, 2), (2, 0), (0, 1)].into_iter().map(lane).chain([Expected::near(0.0, 0.0)]).take(x.a.len()).collect()
}

fn largest(a: &[f64]) -> f64 {
    a.iter().fold(0.0, |largest, lane| lane.abs().max(largest))
}

fn length(a: &[f64]) -> f64 {
    if a.iter().any(|lane| lane.is_nan()) { f64::NAN } else { a.iter().fold(0.0, |sum, lane| libm::hypot(sum, *lane)) }
}

fn normalize(a: &[f64]) -> Vec<f64> {
    if a.iter().all(|lane| *lane == 0.0) {
        return a.to_vec();
    }
    let scale = |lane: &f64| if lane.is_infinite() { lane.signum() } else { lane / largest(a) };
    let scaled: Vec<_> = a.iter().map(scale).collect();
    scaled.iter().map(|lane| lane / length(&scaled)).collect()
}
