//! Describes calls in which every configuration fails, so that a launch can refuse them.
//!
//! Such calls are those for which each of some [`Test`]s holds. Tuning finds the tests from what it sees.

use crate::Primitive;
use crate::arithmetic::OnLarge;
use crate::tuning::Value;
use std::cmp::Ordering;

/// Calls in which every configuration failed when it was tuned. None of them is launched.
pub struct Limit {
    /// Which calls they are, what went wrong and where, and the `require` that rules them out.
    pub why: &'static str,
    /// They are the calls for which all of these hold. There is at least one.
    pub tests: &'static [Test],
    /// Whether one of them is about a size, and not just about flags, floats and other integers.
    pub names_a_size: bool,
}

impl Limit {
    /// Whether it rules out a call that has this `argument` at each position, in a configuration with these `values` of
    /// its parameters.
    pub fn rules_out(&self, argument: &impl Fn(usize) -> Value, values: &[i64]) -> bool {
        self.tests.iter().all(|test| test.holds(argument, values))
    }

    /// A bit for each parameter that it depends on.
    pub fn params(&self) -> u64 {
        let named = |test: &Test| if let Is::NoMultiple { params, .. } = test.is { params } else { 0 };
        self.tests.iter().map(named).fold(0, |all, some| all | some)
    }

    /// Whether it is a least value of each of some arguments, so that only large calls are refused.
    pub fn is_of_size(tests: &[Test]) -> bool {
        tests.iter().all(|test| matches!(test.is, Is::Beside(Relation::AtLeast, Value::Int(_))))
    }
}

/// A number as a [`Test`] sees it.
pub fn tested_value<T: Primitive>(number: T) -> Value {
    match number.bits().is_float() {
        true => Value::Float(number.cast().unwrap_or(f64::NAN)),
        false => number.cast().map_or_else(|| Value::Large(number.cast().unwrap_or(u64::MAX)), Value::Int),
    }
}

/// Something that is true of one argument in the calls that are refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    /// The argument's position. That of an optional buffer stands for a `bool`: whether it is there.
    pub arg: usize,
    /// What is true of it.
    pub is: Is,
}

/// What a [`Test`] asks of its argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Is {
    /// It compares so with a value of its own kind.
    Beside(Relation, Value),
    /// It compares so with the integer argument at this position.
    BesideArgument(Relation, usize),
    /// It is no multiple of `factor` times each parameter whose bit is set in `params`.
    NoMultiple {
        /// At least 1.
        factor: i64,
        /// Only integers that are at least 1 in every configuration.
        params: u64,
    },
    /// Dividing it by `divisor` leaves `remainder`, as Rust's `%` has it.
    Leaving {
        /// At least 2.
        divisor: i64,
        /// At least 0.
        remainder: i64,
    },
    /// It is not one of 1, 2, 4 and so on.
    NoPowerOfTwo,
}

/// How two values compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    /// Every relation.
    pub const ALL: [Self; 6] = [Self::Equal, Self::Unequal, Self::Less, Self::AtMost, Self::Greater, Self::AtLeast];

    /// Its operator in Rust and C.
    pub fn operator(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }

    /// The one that holds between two numbers just when this does not.
    pub fn opposite(self) -> Self {
        [Self::Unequal, Self::Equal, Self::AtLeast, Self::Greater, Self::AtMost, Self::Less][self as usize]
    }

    fn holds(self, left: Value, right: Value) -> bool {
        let order = match (left.as_integer(), right.as_integer()) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => left.as_float().partial_cmp(&right.as_float()),
        };
        match self {
            Self::Equal => order == Some(Ordering::Equal),
            Self::Unequal => order != Some(Ordering::Equal),
            Self::Less => order == Some(Ordering::Less),
            Self::AtMost => order.is_some_and(Ordering::is_le),
            Self::Greater => order == Some(Ordering::Greater),
            Self::AtLeast => order.is_some_and(Ordering::is_ge),
        }
    }
}

impl Test {
    /// The positions of the arguments that it looks at.
    pub fn args(&self) -> impl Iterator<Item = usize> + use<> {
        let other = if let Is::BesideArgument(_, other) = self.is { Some(other) } else { None };
        [self.arg].into_iter().chain(other)
    }

    /// The test that an integer is at least `least`.
    pub fn at_least(arg: usize, least: i64) -> Self {
        Self { arg, is: Is::Beside(Relation::AtLeast, Value::Int(least)) }
    }

    /// Whether it holds for a call that has this `argument` at each position, in a configuration with these `values` of
    /// its parameters.
    pub fn holds(&self, argument: &impl Fn(usize) -> Value, values: &[i64]) -> bool {
        let own = argument(self.arg);
        let remainder_of = |own, divisor: i64| OnLarge::Rem.apply(own, divisor.into());
        match (self.is, own.as_integer()) {
            (Is::Beside(relation, value), _) => relation.holds(own, value),
            (Is::BesideArgument(relation, other), _) => relation.holds(own, argument(other)),
            (Is::NoMultiple { factor, params }, Some(own)) => {
                let named = values.iter().take(64).enumerate().filter(|(param, _)| params >> param & 1 == 1);
                remainder_of(own, named.fold(factor, |product, (_, value)| product.saturating_mul(*value))) != Some(0)
            }
            (Is::Leaving { divisor, remainder }, Some(own)) => remainder_of(own, divisor) == Some(remainder.into()),
            (Is::NoPowerOfTwo, Some(own)) => own < 1 || own & (own - 1) != 0,
            _ => false,
        }
    }

    /// Whether it may hold in one configuration and not in another.
    pub fn names_a_parameter(&self) -> bool {
        matches!(self.is, Is::NoMultiple { params: 1.., .. })
    }
}

#[test]
fn each_test_holds_for_just_the_calls_that_it_describes() {
    let refused = |is: Is, values: &[i64]| -> Vec<i64> {
        (-2..10).filter(|n| Test { arg: 0, is }.holds(&|arg| Value::Int([*n, 7][arg]), values)).collect()
    };
    assert_eq!(refused(Is::Beside(Relation::AtMost, Value::Int(0)), &[]), [-2, -1, 0]);
    assert_eq!(refused(Is::BesideArgument(Relation::Greater, 1), &[]), [8, 9]);
    assert_eq!(refused(Is::NoMultiple { factor: 1, params: 0b10 }, &[5, 2]), [-1, 1, 3, 5, 7, 9]);
    assert_eq!(refused(Is::NoMultiple { factor: 1, params: 0b10 }, &[5, 1]), []);
    assert_eq!(refused(Is::Leaving { divisor: 4, remainder: 2 }, &[]), [2, 6]);
    assert_eq!(refused(Is::NoPowerOfTwo, &[]), [-2, -1, 0, 3, 5, 6, 7, 9]);
    let is_even = Test { arg: 0, is: Is::Leaving { divisor: 2, remainder: 0 } };
    assert_eq!([u64::MAX - 1, u64::MAX].map(|seed| is_even.holds(&|_| tested_value(seed), &[])), [true, false]);
    for relation in Relation::ALL {
        let holds = |relation: Relation, left| relation.holds(Value::Float(left), Value::Float(0.5));
        assert!([0.0, 0.5, 1.0].into_iter().all(|left| holds(relation, left) != holds(relation.opposite(), left)));
    }
}
