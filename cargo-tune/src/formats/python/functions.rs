//! The functions an expression may call.

use std::cmp::Ordering;

use super::operators::{Arithmetic, order};
use super::value::{Fault, Value, spend};

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    Range,
    List,
    Len,
    Sum,
    Any,
    All,
    /// `min` or `max`: how the one kept compares with the others.
    Extreme(Ordering),
    Abs,
    Pow,
    Float,
    Log2,
    /// Rounds to an integer in the given way.
    Round(fn(f64) -> f64),
}

const FUNCTIONS: [(&str, Function); 16] = [
    ("range", Function::Range),
    ("list", Function::List),
    ("len", Function::Len),
    ("sum", Function::Sum),
    ("any", Function::Any),
    ("all", Function::All),
    ("min", Function::Extreme(Ordering::Less)),
    ("max", Function::Extreme(Ordering::Greater)),
    ("abs", Function::Abs),
    ("pow", Function::Pow),
    ("float", Function::Float),
    ("log2", Function::Log2),
    ("int", Function::Round(f64::trunc)),
    ("round", Function::Round(f64::round_ties_even)),
    ("ceil", Function::Round(f64::ceil)),
    ("floor", Function::Round(f64::floor)),
];

const BAD_ARGUMENTS: Fault = Fault::Type("a function is given the wrong number or kind of arguments");

impl Function {
    pub fn named(name: &str) -> Result<Self, String> {
        let found = FUNCTIONS.iter().find(|function| function.0 == name.trim_start_matches("math."));
        found.map(|function| function.1).ok_or_else(|| {
            format!("unknown function `{name}`; the functions are {}", FUNCTIONS.map(|function| function.0).join(", "))
        })
    }

    pub fn takes_list(self) -> bool {
        matches!(self, Self::Extreme(_) | Self::Len | Self::Sum)
    }

    pub fn call(self, arguments: &[Value], steps: &mut u64) -> Result<Value, Fault> {
        let number = |value: &Value| value.number().ok_or(BAD_ARGUMENTS);
        match (self, arguments) {
            (Self::Range, _) => range(arguments, steps),
            (Self::List, [list @ Value::List(_)]) => Ok(list.clone()),
            (Self::Len, [Value::List(items)]) => Ok(Value::Int(items.len() as i64)),
            (Self::Sum, [Value::List(items)]) => {
                items.iter().try_fold(Value::Int(0), |sum, item| Arithmetic::Add.apply(&sum, item, steps))
            }
            (Self::Any, [Value::List(items)]) => Ok(Value::Bool(items.iter().any(Value::is_true))),
            (Self::All, [Value::List(items)]) => Ok(Value::Bool(items.iter().all(Value::is_true))),
            (Self::Extreme(wanted), [Value::List(items)]) => extreme(items, wanted),
            (Self::Extreme(wanted), [_, _, ..]) => extreme(arguments, wanted),
            (Self::Abs, [value]) => {
                Arithmetic::Multiply.apply(value, &Value::Int(number(value)?.signum() as i64), steps)
            }
            (Self::Pow, [base, exponent]) => Arithmetic::Power.apply(base, exponent, steps),
            (Self::Float, [value]) => number(value).map(Value::Float),
            (Self::Log2, [value]) if number(value)? > 0.0 => Ok(Value::Float(number(value)?.log2())),
            (Self::Round(_), [integer @ Value::Int(_)]) => Ok(integer.clone()),
            (Self::Round(round), [value]) => {
                i64::try_from(round(number(value)?) as i128).map(Value::Int).map_err(|_| Fault::Overflow)
            }
            _ => Err(BAD_ARGUMENTS),
        }
    }
}

fn extreme(items: &[Value], wanted: Ordering) -> Result<Value, Fault> {
    let (first, rest) = items.split_first().ok_or(Fault::Type("an empty list has no least or greatest value"))?;
    rest.iter().try_fold(first, |kept, item| Ok(if order(item, kept)? == wanted { item } else { kept })).cloned()
}

fn range(arguments: &[Value], steps: &mut u64) -> Result<Value, Fault> {
    let integers: Option<Vec<i128>> = arguments.iter().map(|value| value.integer().map(i128::from)).collect();
    let (start, stop, step) = match *integers.unwrap_or_default() {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => return Err(Fault::Type("`range` takes one to three integers, and a step other than 0")),
    };
    let length = ((stop - start + step - step.signum()) / step).max(0);
    spend(steps, length as u64)?;
    Ok(Value::List((0..length).map(|n| Value::Int((start + n * step) as i64)).collect()))
}
