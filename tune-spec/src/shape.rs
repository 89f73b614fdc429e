//! What a type is made of. No type here has hidden padding: `#[derive(Element)]` refuses that.

use crate::types::{Element, Type};
use tune_core::{Field, Number, ShapeHash};

/// A number, an array or a struct.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Shape {
    Number(Type),
    Array { of: Box<Shape>, len: usize },
    Struct { name: String, members: Vec<Member> },
}

/// A struct's field as it is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Its name, or in a tuple struct its position.
    pub name: String,
    /// Its type.
    pub shape: Shape,
}

/// One number in a value.
pub struct Leaf {
    /// The way to it, such as `.position[1]`.
    pub path: String,
    /// Its type.
    pub ty: Type,
}

impl Shape {
    /// The shape of an element that is a number or an array of them.
    pub fn of_plain(Element { ty, lanes, .. }: Element) -> Self {
        lanes.map_or(Self::Number(ty), |len| Self::Array { of: Box::new(Self::Number(ty)), len })
    }

    /// How many numbers it holds.
    pub fn numbers(&self) -> usize {
        match self {
            Self::Number(_) => 1,
            Self::Array { of, len } => of.numbers().saturating_mul(*len),
            Self::Struct { members, .. } => members.iter().fold(0, |sum, one| sum.saturating_add(one.shape.numbers())),
        }
    }

    /// The numbers that it holds, in order.
    pub fn leaves(&self) -> Vec<Leaf> {
        let inside = |step: String, shape: &Self| {
            shape.leaves().into_iter().map(move |leaf| Leaf { path: format!("{step}{}", leaf.path), ..leaf })
        };
        match self {
            Self::Number(ty) => vec![Leaf { path: String::new(), ty: *ty }],
            Self::Array { of, len } => (0..*len).flat_map(|at| inside(format!("[{at}]"), of)).collect(),
            Self::Struct { members, .. } => {
                members.iter().flat_map(|one| inside(format!(".{}", one.name), &one.shape)).collect()
            }
        }
    }

    /// Its fields when the type parameters are `instance`.
    pub fn fields(&self, instance: &[Number]) -> Vec<Field> {
        let mut fields = Vec::new();
        self.add_fields(String::new(), instance, &mut fields);
        fields
    }

    fn add_fields(&self, path: String, instance: &[Number], fields: &mut Vec<Field>) {
        let offset = fields.last().map_or(0, |last| last.offset + last.bytes());
        match self {
            Self::Number(ty) => fields.push(Field { path, number: ty.resolve(instance), lanes: None, offset }),
            Self::Array { of, len } => match **of {
                Self::Number(ty) => {
                    fields.push(Field { path, number: ty.resolve(instance), lanes: Some(*len), offset })
                }
                _ => (0..*len).for_each(|at| of.add_fields(format!("{path}[{at}]"), instance, fields)),
            },
            Self::Struct { members, .. } => {
                members.iter().for_each(|one| one.shape.add_fields(format!("{path}.{}", one.name), instance, fields));
            }
        }
    }

    /// Its hash, unless it has a type parameter or a number whose size the host decides.
    pub fn hash(&self) -> Option<ShapeHash> {
        match self {
            Self::Number(Type::Number(number)) if number.is_portable() => Some(ShapeHash::number(number.name())),
            Self::Number(_) => None,
            Self::Array { of, len } => Some(of.hash()?.array(*len)),
            Self::Struct { members, .. } => {
                members.iter().try_fold(ShapeHash::STRUCT, |hash, one| Some(hash.field(&one.name, one.shape.hash()?)))
            }
        }
    }

    /// The type as Rust, with aliases resolved and structs by their last names.
    pub fn type_name(&self, instance: &[Number]) -> String {
        match self {
            Self::Number(ty) => ty.resolve(instance).name().into(),
            Self::Array { of, len } => format!("[{}; {len}]", of.type_name(instance)),
            Self::Struct { name, .. } => name.clone(),
        }
    }

    /// A value of it as Rust, with each number taken from `numbers`.
    pub fn show(&self, numbers: &mut dyn FnMut() -> String) -> String {
        match self {
            Self::Number(_) => numbers(),
            Self::Array { of, len } => {
                format!("[{}]", (0..*len).map(|_| of.show(numbers)).collect::<Vec<_>>().join(", "))
            }
            Self::Struct { name, members } => {
                let members: Vec<_> =
                    members.iter().map(|one| format!("{}: {}", one.name, one.shape.show(numbers))).collect();
                format!("{name} {{ {} }}", members.join(", "))
            }
        }
    }
}
