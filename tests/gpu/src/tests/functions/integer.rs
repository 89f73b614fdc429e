//! The operators, functions and atomics of integers, and the functions that take a mask.

use super::case::{
    Call, Case, Expected, INTEGERS, REALS, Relation, Type, Value, WIDTHS, arity, bits, bounds, comparisons, wrap,
};
use super::inputs::Extent;
use tune_core::Number;

/// One lane of a call.
#[derive(Clone, Copy)]
struct Lane {
    a: i128,
    b: i128,
    c: i128,
    number: Number,
}

/// The value before it is wrapped into its type, where OpenCL defines one.
type Rule = fn(Lane) -> Option<i128>;

const OPERATORS: &[(&str, Rule)] = &[
    ("a + b", |x| x.unless_overflow(x.a + x.b)),
    ("a - b", |x| x.unless_overflow(x.a - x.b)),
    ("a * b", |x| x.unless_overflow(x.a.wrapping_mul(x.b))),
    ("a / b", |x| x.quotient()),
    ("a % b", |x| x.quotient().map(|_| x.a % x.b)),
    ("-a", |x| x.unless_overflow(-x.a)),
    ("~a", |x| Some(!x.a)),
    ("a & b", |x| Some(x.a & x.b)),
    ("a | b", |x| Some(x.a | x.b)),
    ("a ^ b", |x| Some(x.a ^ x.b)),
    ("a << b", |x| Some(x.a << x.count())),
    ("a >> b", |x| Some(x.a >> x.count())),
    ("a <<= b", |x| Some(x.a << x.count())),
    ("a >>= b", |x| Some(x.a >> x.count())),
    ("--a", |x| x.unless_overflow(x.a - 1)),
];

const RELATIONS: &[Relation<i128>] =
    &[("a && b", |a, b| a != 0 && b != 0), ("a || b", |a, b| a != 0 || b != 0), ("!a", |a, _| a == 0)];

const FUNCTIONS: &[(&str, Rule)] = &[
    ("abs(a)", |x| Some(x.a.abs())),
    ("abs_diff(a, b)", |x| Some((x.a - x.b).abs())),
    ("add_sat(a, b)", |x| Some(x.saturate(x.a + x.b))),
    ("sub_sat(a, b)", |x| Some(x.saturate(x.a - x.b))),
    ("hadd(a, b)", |x| Some((x.a + x.b) >> 1)),
    ("rhadd(a, b)", |x| Some((x.a + x.b + 1) >> 1)),
    ("min(a, b)", |x| Some(x.a.min(x.b))),
    ("max(a, b)", |x| Some(x.a.max(x.b))),
    ("clamp(a, b, c)", |x| (x.b <= x.c).then(|| x.a.clamp(x.b, x.c))),
    ("mul_hi(a, b)", |x| Some(x.high_product())),
    ("mad_hi(a, b, c)", |x| Some(x.high_product() + x.c)),
    ("clz(a)", |x| Some((x.unsigned().leading_zeros() - (128 - bits(x.number))).into())),
    ("popcount(a)", |x| Some(x.unsigned().count_ones().into())),
    ("rotate(a, b)", |x| Some(x.unsigned() << x.count() | x.unsigned() >> (bits(x.number) - x.count()))),
];

const OF_24_BITS: &[(&str, Rule)] =
    &[("mul24(a, b)", |x| x.short_product()), ("mad24(a, b, c)", |x| Some(x.short_product()? + x.c))];

/// The end of an atomic's name, its arguments after the pointer, and what it leaves in memory that held `a`.
const ATOMICS: &[(&str, &str, Rule)] = &[
    ("add", ", b", |x| Some(x.a + x.b)),
    ("sub", ", b", |x| Some(x.a - x.b)),
    ("inc", "", |x| Some(x.a + 1)),
    ("dec", "", |x| Some(x.a - 1)),
    ("min", ", b", |x| Some(x.a.min(x.b))),
    ("max", ", b", |x| Some(x.a.max(x.b))),
    ("and", ", b", |x| Some(x.a & x.b)),
    ("or", ", b", |x| Some(x.a | x.b)),
    ("xor", ", b", |x| Some(x.a ^ x.b)),
    ("xchg", ", b", |x| Some(x.b)),
    ("cmpxchg", ", b, c", |x| Some(if x.a == x.b { x.c } else { x.a })),
];

pub fn cases(extent: Extent) -> Vec<Case> {
    let mut cases = Vec::new();
    for (position, (expression, rule)) in OPERATORS.iter().enumerate() {
        // C promotes a small scalar before any operator.
        let small = extent.types(&INTEGERS[..4], &WIDTHS[1..], position);
        let types = small.into_iter().chain(extent.any_types(&INTEGERS[4..], position));
        cases.extend(types.map(|of| case(extent, expression, of, of, rule)));
    }
    for (position, (expression, holds)) in comparisons().iter().chain(RELATIONS).enumerate() {
        for of in extent.types(&INTEGERS, &WIDTHS[1..], position) {
            cases.push(case(extent, expression, of, of.integer(true), |x| Some(-i128::from(holds(x.a, x.b)))));
        }
    }
    for (table, numbers) in [(FUNCTIONS, &INTEGERS[..]), (OF_24_BITS, &INTEGERS[4..6])] {
        for (position, (expression, rule)) in table.iter().enumerate() {
            for of in extent.any_types(numbers, position) {
                let result = if expression.starts_with("abs") { of.integer(false) } else { of };
                cases.push(case(extent, expression, of, result, rule));
            }
        }
    }
    cases.extend(atomics(extent));
    cases.extend(extent.any_types(&[&INTEGERS[..], &REALS].concat(), 0).into_iter().flat_map(|of| selects(extent, of)));
    let signed = [Number::I8, Number::I16, Number::I32, Number::I64];
    cases.extend(extent.any_types(&signed, 0).into_iter().flat_map(any_and_all));
    cases
}

fn case(extent: Extent, expression: &str, of: Type, result: Type, rule: impl Fn(Lane) -> Option<i128>) -> Case {
    let arguments = vec![of; arity(expression)];
    let lane = |row: &[Value]| {
        let [a, b, c] = [0, 1, 2].map(|at| row.get(at).map_or(0, |value| value.integer()));
        Lane { a, b, c, number: of.number }
    };
    let mut rows = extent.rows(&arguments);
    // A division that has no value may trap on a CPU.
    rows.retain(|row| rule(lane(row)).is_some());
    let expect = |row: &[Value]| rule(lane(row)).map(|value| Expected::Integer(wrap(value, result.number)));
    Case::by_lane(expression, &arguments, result, &rows, |row| expect(row).unwrap_or(Expected::Undefined))
}

/// Each in global and in local memory, for what it leaves there and for what it returns.
fn atomics(extent: Extent) -> Vec<Case> {
    let mut cases = Vec::new();
    for (position, (name, operands, rule)) in ATOMICS.iter().enumerate() {
        for (at, &number) in INTEGERS[4..].iter().enumerate() {
            let of = Type { number, width: 1 };
            let call = format!("{}_{name}(p{operands})", if number.size() == 4 { "atomic" } else { "atom" });
            let places = [("global", "output", "i"), ("local", "slots", "get_local_id(0)")];
            let one = (position + at) % 2;
            for (space, memory, index) in if extent == Extent::Full { &places } else { &places[one..=one] } {
                let setup = format!("volatile {space} {of} *p = ({space} {of} *){memory} + {index}; *p = a;");
                let left = case(extent, &format!("({call}, +*p)"), of, of, rule);
                let returned = case(extent, &call, of, of, |x| Some(x.a));
                cases.extend([left, returned].map(|case| Case { setup: setup.clone(), ..case }));
            }
        }
    }
    cases
}

fn selects(extent: Extent, of: Type) -> [Case; 2] {
    let as_expected = |value: Value| match value {
        Value::Real(value) => Expected::exact(value),
        Value::Integer(value) => Expected::Integer(value),
    };
    let arguments = [of, of, of.integer(of.width.is_multiple_of(2))];
    let select = Case::by_lane("select(a, b, c)", &arguments, of, &extent.rows(&arguments), |row| {
        let mask = row[2].integer();
        // A scalar's mask is a condition, and a vector's has the choice in its top bit.
        as_expected(row[usize::from(if of.width == 1 { mask != 0 } else { mask >> (bits(of.number) - 1) != 0 })])
    });
    let bitselect = Case::by_lane("bitselect(a, b, c)", &[of; 3], of, &extent.rows(&[of; 3]), |row| {
        let [a, b, c] = [0, 1, 2].map(|at| row[at].to_bits(of.number));
        as_expected(Value::from_bits(a & !c | b & c, of.number))
    });
    [select, bitselect]
}

/// With no lane's top bit set, with every lane's, and with each lane in turn as the odd one out.
fn any_and_all(of: Type) -> [Case; 2] {
    let (least, most) = bounds(of.number);
    let masks = [(most, least), (least, most), (1, -1), (-1, 0)].into_iter().flat_map(|(usual, odd)| {
        (0..=of.width).map(move |at| (0..of.width).map(|lane| if lane == at { odd } else { usual }).collect::<Vec<_>>())
    });
    [("any(a)", 1), ("all(a)", of.width)].map(|(expression, needed)| {
        let call = |lanes: Vec<i128>| Call {
            expected: vec![Expected::Integer((lanes.iter().filter(|lane| **lane < 0).count() >= needed).into())],
            arguments: vec![lanes.into_iter().map(Value::Integer).collect()],
        };
        Case::new(expression, &[of], of.scalar().of(Number::I32), masks.clone().map(call).collect())
    })
}

impl Lane {
    fn is_signed(self) -> bool {
        bounds(self.number).0 < 0
    }

    fn saturate(self, value: i128) -> i128 {
        value.clamp(bounds(self.number).0, bounds(self.number).1)
    }

    /// Only unsigned arithmetic wraps.
    fn unless_overflow(self, value: i128) -> Option<i128> {
        (!self.is_signed() || self.saturate(value) == value).then_some(value)
    }

    fn quotient(self) -> Option<i128> {
        self.unless_overflow(self.a.checked_div(self.b)?)
    }

    /// The bits of `a`.
    fn unsigned(self) -> i128 {
        self.a & ((1 << bits(self.number)) - 1)
    }

    /// `b` as the count of a shift.
    fn count(self) -> u32 {
        self.b.rem_euclid(bits(self.number).into()) as u32
    }

    /// The product of two `ulong`s may wrap, which changes none of the bits that are kept.
    fn high_product(self) -> i128 {
        self.a.wrapping_mul(self.b) >> bits(self.number)
    }

    fn short_product(self) -> Option<i128> {
        let range = if self.is_signed() { -(1 << 23)..1 << 23 } else { 0..1 << 24 };
        (range.contains(&self.a) && range.contains(&self.b)).then(|| self.a * self.b)
    }
}
