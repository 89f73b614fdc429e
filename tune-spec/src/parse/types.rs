//! The types of arguments, elements and casts.

use super::error;
use super::package::Claim;
use super::scope::{Place, Scope};
use crate::limits;
use crate::shape::{Member, Shape};
use crate::types::{Element, Type};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::ext::IdentExt;
use syn::{Error, Result};
use tune_core::Number;

const SUPPORTED: &str = "use a number such as `u32`, an array, or a struct of this package with `#[derive(Element)]`";

/// The number type that `path` names. The halves may come with the name of their crate.
pub(super) fn primitive(path: &syn::Path) -> Option<Number> {
    let last = path.segments.last().filter(|last| last.arguments.is_none())?;
    Number::from_name(&last.ident.to_string()).filter(|number| number.is_half() || path.segments.len() == 1)
}

impl Scope<'_> {
    /// A number type, an alias of one, or a type parameter.
    pub fn number_type(&self, written: &syn::Type) -> Result<Type> {
        match self.shape(written)? {
            Shape::Number(ty) => Ok(ty),
            _ => Err(error(written, "expected a number type", "name one such as `u32` or `f32`")),
        }
    }

    /// The element that a written type is, and what it is made of.
    pub fn element_and_shape(&self, written: &syn::Type) -> Result<(Element, Shape)> {
        let shape = self.shape(written)?;
        Ok((self.element_of(&shape, written)?, shape))
    }

    /// The element that has this shape. An error points at `written`.
    pub fn element_of(&self, shape: &Shape, written: &syn::Type) -> Result<Element> {
        let (inner, lanes) = match shape {
            Shape::Array { of, len } => (&**of, Some(*len)),
            other => (other, None),
        };
        match inner {
            Shape::Number(Type::Number(number)) if !number.is_portable() => Err(not_portable(written, *number)),
            Shape::Number(ty) => Ok(Element { ty: *ty, lanes, composite: None }),
            _ if shape.hash().is_none() => Err(error(
                written,
                "an array inside an array must hold numbers of one fixed size",
                "flatten it, as in `[T; 16]`",
            )),
            _ => {
                let mut hasher = DefaultHasher::new();
                format!("{shape:?}").hash(&mut hasher);
                let (id, bytes) = (hasher.finish(), shape.fields(&[]).iter().map(|field| field.bytes()).sum());
                self.package.claim(|| Claim::Composite { written: written.clone(), id });
                Ok(Element { ty: Type::Number(Number::U8), lanes: Some(bytes), composite: Some(id) })
            }
        }
    }

    pub fn shape(&self, written: &syn::Type) -> Result<Shape> {
        let shape = match written {
            syn::Type::Group(group) => self.shape(&group.elem)?,
            syn::Type::Paren(inner) => self.shape(&inner.elem)?,
            syn::Type::Array(array) => match usize::try_from(self.constant_int(&array.len)?) {
                Ok(len @ 1..) => Shape::Array { of: Box::new(self.shape(&array.elem)?), len },
                _ => return Err(error(&array.len, "unsupported array length", "use 1 or more")),
            },
            syn::Type::Path(path) if path.qself.is_none() => self.named_shape(&path.path, written)?,
            syn::Type::Tuple(_) => {
                return Err(error(
                    written,
                    "a tuple has no fixed layout",
                    "use an array, or a struct with `#[derive(Element)]`",
                ));
            }
            _ => return Err(error(written, "unsupported type", SUPPORTED)),
        };
        within_limit(shape, written)
    }

    fn named_shape(&self, path: &syn::Path, written: &syn::Type) -> Result<Shape> {
        let sees_generics = self.package.is_in_function() && self.place != Place::Constant;
        let generic = self.function.generics.iter().position(|generic| sees_generics && path.is_ident(&generic.name));
        if let Some(ty) = generic.map(Type::Generic).or_else(|| primitive(path).map(Type::Number)) {
            return Ok(Shape::Number(ty));
        }
        let last = path.segments.last().expect("a path has a segment");
        let name = last.ident.unraw().to_string();
        if let Some(cure) = way_round(&name).or((!last.arguments.is_none()).then_some(NO_GENERICS)) {
            return Err(error(written, format!("a kernel cannot be given this `{name}`"), cure));
        }
        let shape = self.package.read(path, true, |item| self.at(Place::Constant).defined_shape(&item));
        let unknown = || {
            let cure = "define a `#[repr(C)]` struct with `#[derive(Element)]` in this package, or use an array such as `[f32; 4]`";
            error(written, format!("the package defines no struct or alias `{name}`"), cure)
        };
        let shape = shape.ok_or_else(unknown)??;
        if let Some(hash) = shape.hash() {
            self.package.claim(|| Claim::Shape { written: written.clone(), hash });
        } else if self.package.is_in_function() {
            return Err(not_portable(written, Number::Usize));
        }
        Ok(shape)
    }

    fn defined_shape(&self, item: &syn::Item) -> Result<Shape> {
        let item = match item {
            syn::Item::Type(alias) => return self.shape(&alias.ty),
            syn::Item::Struct(item) => item,
            _ => {
                return Err(error(
                    item,
                    "an enum or a union has patterns of bits that are no value",
                    "pass its number",
                ));
            }
        };
        let derives = item.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
        let mut words =
            derives.filter_map(|derive| derive.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
        if !words.any(|word| word.to_string() == "Element") {
            return Err(error(
                item,
                "the struct does not derive `Element`",
                "add `#[repr(C)]` and `#[derive(Clone, Copy, Element)]`",
            ));
        }
        let mut members = Vec::new();
        for (position, field) in item.fields.iter().enumerate() {
            let name = field.ident.as_ref().map_or(position.to_string(), |name| name.unraw().to_string());
            let shape = self.shape(&field.ty)?;
            if shape.hash().is_none() {
                return Err(not_portable(&field.ty, Number::Usize));
            }
            members.push(Member { name, shape });
        }
        Ok(Shape::Struct { name: item.ident.unraw().to_string(), members })
    }
}

const NO_GENERICS: &str = "use a struct without type parameters, or an array such as `[T; 2]`";

/// What to write instead of a type that people try.
fn way_round(name: &str) -> Option<&'static str> {
    Some(match name {
        "bool" => "its size differs between devices: use `u8` or `u32`",
        "char" => "use `u8` or `u32`",
        "i128" | "u128" => "use an array, such as `[u64; 2]`",
        "Vec" | "String" | "Box" => "upload it, and take a `&Buffer<T>`",
        _ => return None,
    })
}

fn not_portable(written: &syn::Type, number: Number) -> Error {
    error(written, format!("a buffer cannot hold `{}`", number.name()), "use a type of fixed size, such as `u32`")
}

fn within_limit(shape: Shape, written: &syn::Type) -> Result<Shape> {
    if (1..=limits::ELEMENT_NUMBERS).contains(&shape.numbers()) {
        return Ok(shape);
    }
    let what = format!("an element holds 1 to {} numbers", limits::ELEMENT_NUMBERS);
    Err(error(written, what, "use a longer buffer of smaller elements"))
}
