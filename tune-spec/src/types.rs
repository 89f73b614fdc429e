//! The types of arguments and buffer elements.

use tune_core::Number;

/// A number type as a signature writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A primitive.
    Number(Number),
    /// The function's type parameter at this position.
    Generic(usize),
}

impl Type {
    /// The primitive this stands for when the type parameters are `instance`.
    pub fn resolve(self, instance: &[Number]) -> Number {
        match self {
            Self::Number(number) => number,
            Self::Generic(index) => instance[index],
        }
    }

    /// What a kernel is given for a value of this type: 64 bits for one whose size the host decides.
    pub fn on_device(self) -> Self {
        match self {
            Self::Number(Number::Usize) => Self::Number(Number::U64),
            Self::Number(Number::Isize) => Self::Number(Number::I64),
            fixed => fixed,
        }
    }
}

/// What a buffer holds: a number, or an array of them. A struct counts as an array of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// The number type.
    pub ty: Type,
    /// The array's length, if it is one.
    pub lanes: Option<usize>,
    /// For a struct or a nested array, a number that tells it from other types.
    pub composite: Option<u64>,
}

impl Element {
    /// How many numbers one element holds.
    pub fn width(self) -> usize {
        self.lanes.unwrap_or(1)
    }

    /// The size in bytes.
    pub fn size(self, instance: &[Number]) -> usize {
        self.ty.resolve(instance).size() * self.width()
    }
}

/// The name of an instance of a generic function, such as `f32` or `f32,u32`; empty for a plain function.
pub fn instance_name(instance: &[Number]) -> String {
    instance.iter().map(|number| number.name()).collect::<Vec<_>>().join(",")
}
