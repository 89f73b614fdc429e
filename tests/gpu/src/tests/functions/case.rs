//! An expression of OpenCL C, the calls to try it with, and what each must give.

use std::fmt;
use tune_core::{Backend, Number};

pub const REALS: [Number; 2] = [Number::F32, Number::F64];
pub const INTEGERS: [Number; 8] =
    [Number::I8, Number::U8, Number::I16, Number::U16, Number::I32, Number::U32, Number::I64, Number::U64];
pub const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// A scalar, or a vector of `width` lanes. It is shown by its name in OpenCL C.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub number: Number,
    pub width: usize,
}

impl Type {
    /// As many lanes of another number type.
    pub fn of(self, number: Number) -> Type {
        Type { number, ..self }
    }

    pub fn scalar(self) -> Type {
        Type { width: 1, ..self }
    }

    /// The integer type whose lanes have the same size.
    pub fn integer(self, is_signed: bool) -> Type {
        self.of(INTEGERS[2 * self.number.size().ilog2() as usize + usize::from(!is_signed)])
    }

    /// What a comparison of two gives, and its value for true.
    pub fn comparison(self) -> (Type, i128) {
        if self.width == 1 { (self.of(Number::I32), 1) } else { (self.integer(true), -1) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.number.kernel_name(Backend::OpenCl))?;
        if self.width > 1 { write!(f, "{}", self.width) } else { Ok(()) }
    }
}

/// One lane of any type.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Real(f64),
    Integer(i128),
}

impl Value {
    pub fn real(self) -> f64 {
        match self {
            Value::Real(value) => value,
            Value::Integer(value) => value as f64,
        }
    }

    pub fn integer(self) -> i128 {
        match self {
            Value::Real(value) => value as i128,
            Value::Integer(value) => value,
        }
    }

    /// Its bits as a `number`, in the low end.
    pub fn to_bits(self, number: Number) -> u64 {
        match number {
            Number::F32 => (self.real() as f32).to_bits().into(),
            Number::F64 => self.real().to_bits(),
            _ => self.integer() as u64,
        }
    }

    pub fn from_bits(bits: u64, number: Number) -> Value {
        match number {
            Number::F32 => Value::Real(f32::from_bits(bits as u32).into()),
            Number::F64 => Value::Real(f64::from_bits(bits)),
            _ => Value::Integer(wrap(bits.into(), number)),
        }
    }
}

pub fn bits(number: Number) -> u32 {
    8 * number.size() as u32
}

/// The least and greatest values of an integer type.
pub fn bounds(number: Number) -> (i128, i128) {
    let least = i128::from(number.bounds().0);
    (least, least + (1 << bits(number)) - 1)
}

/// `value` modulo the range of an integer type.
pub fn wrap(value: i128, number: Number) -> i128 {
    let least = bounds(number).0;
    value.wrapping_sub(least).rem_euclid(1 << bits(number)) + least
}

/// `value` rounded to a floating-point type.
pub fn round_to(value: f64, number: Number) -> f64 {
    if number == Number::F32 { (value as f32).into() } else { value }
}

/// The least normal value of a floating-point type.
pub fn least_normal(number: Number) -> f64 {
    if number == Number::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

/// The gap between the values of a floating-point type around `value`; zero if that is not finite.
pub fn ulp(value: f64, number: Number) -> f64 {
    if !value.is_finite() {
        return 0.0;
    }
    let digits = if number == Number::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    libm::scalbn(1.0, libm::ilogb(value.abs().max(least_normal(number))) + 1 - digits as i32)
}

/// What OpenCL says of one lane of a result.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Undefined,
    Integer(i128),
    /// `value` rounded, or anything within `error` of it.
    Real {
        value: f64,
        error: f64,
        is_zero_signed: bool,
    },
}

impl Expected {
    /// `value` rounded to nearest.
    pub fn exact(value: f64) -> Expected {
        Expected::Real { value, error: 0.0, is_zero_signed: true }
    }

    /// Within an absolute `error` of `value`, where a zero may have either sign.
    pub fn near(value: f64, error: f64) -> Expected {
        Expected::Real { value, error, is_zero_signed: false }
    }

    /// Within `ulps` of `value`. A `double` gets two more, for the error of the host's own function.
    pub fn within(value: f64, ulps: f64, number: Number) -> Expected {
        let ulps = if number == Number::F64 { ulps + 2.0 } else { ulps };
        Expected::Real { value, error: ulps * ulp(value, number), is_zero_signed: true }
    }

    pub fn only_if(self, is_defined: bool) -> Expected {
        if is_defined { self } else { Expected::Undefined }
    }

    pub fn admits(self, found: Value, number: Number) -> bool {
        match self {
            Expected::Undefined => true,
            Expected::Integer(value) => found.integer() == value,
            Expected::Real { value, error, is_zero_signed } => match found.real() {
                found if value.is_nan() => found.is_nan(),
                found if found == 0.0 && value == 0.0 => !is_zero_signed || found.to_bits() == value.to_bits(),
                found => found == round_to(value, number) || (found - value).abs() <= error,
            },
        }
    }

    /// What is left under fast maths, which has no infinities, NaNs, signed zeros or subnormal values.
    fn relax(self, number: Number) -> Expected {
        let Expected::Real { value, error, .. } = self else { return self };
        let least = least_normal(number);
        let error = if value.abs() - error < least { error + least } else { error };
        Expected::near(value, error).only_if(round_to(value.abs() + error, number).is_finite())
    }
}

/// What one work-item is given, and must give.
#[derive(Clone, Debug)]
pub struct Call {
    /// The lanes of each argument.
    pub arguments: Vec<Vec<Value>>,
    pub expected: Vec<Expected>,
}

pub struct Case {
    /// It names its arguments `a`, `b` and `c`.
    pub expression: String,
    /// Declarations of whatever else it names.
    pub setup: String,
    pub arguments: Vec<Type>,
    pub result: Type,
    pub calls: Vec<Call>,
}

impl Case {
    pub fn new(expression: &str, arguments: &[Type], result: Type, calls: Vec<Call>) -> Case {
        Case { expression: expression.to_owned(), setup: String::new(), arguments: arguments.to_vec(), result, calls }
    }

    /// For an expression whose lanes are independent. Each of `rows` has one lane of every argument.
    pub fn by_lane(
        expression: &str,
        arguments: &[Type],
        result: Type,
        rows: &[Vec<Value>],
        expect: impl Fn(&[Value]) -> Expected,
    ) -> Case {
        let call = |first: usize| {
            let lanes = (first..first + result.width).map(|row| &rows[row % rows.len()]);
            let argument = |at: usize| lanes.clone().map(|row| row[at]).collect();
            let arguments = (0..arguments.len()).map(argument).collect();
            Call { arguments, expected: lanes.map(|row| expect(row)).collect() }
        };
        Case::new(expression, arguments, result, (0..rows.len()).step_by(result.width).map(call).collect())
    }

    /// Keeps only what OpenCL still defines under fast maths. A function's wider bound is its own table's business.
    pub fn relax(&mut self) {
        for call in &mut self.calls {
            let is_by_lane = call.arguments[0].len() == call.expected.len();
            for (lane, expected) in call.expected.iter_mut().enumerate() {
                let is_plain = call.arguments.iter().zip(&self.arguments).all(|(lanes, of)| {
                    let lanes = if is_by_lane { &lanes[lane..=lane] } else { lanes };
                    lanes.iter().all(|value| is_plain(*value, of.number))
                });
                *expected = expected.relax(self.result.number).only_if(is_plain);
            }
        }
    }
}

/// Whether fast maths must treat this argument as it is.
pub fn is_plain(value: Value, number: Number) -> bool {
    let Value::Real(value) = value else { return true };
    value.to_bits() == 0 || value.is_finite() && value.abs() >= least_normal(number)
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` of {}", self.expression, self.arguments[0])
    }
}

/// The names in a piece of C.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// How many of `a`, `b` and `c` an expression takes.
pub fn arity(expression: &str) -> usize {
    1 + ["a", "b", "c"].iter().rposition(|argument| names(expression).any(|name| name == *argument)).unwrap_or(0)
}

/// An expression that is true or false of each lane, and when it is true.
pub type Relation<T> = (&'static str, fn(T, T) -> bool);

/// The operators that compare, which every number type has.
pub fn comparisons<T: PartialOrd>() -> [Relation<T>; 6] {
    [
        ("a == b", |a, b| a == b),
        ("a != b", |a, b| a != b),
        ("a < b", |a, b| a < b),
        ("a <= b", |a, b| a <= b),
        ("a > b", |a, b| a > b),
        ("a >= b", |a, b| a >= b),
    ]
}
