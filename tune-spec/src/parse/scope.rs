//! Which names an expression may use, and what they mean.

use super::{bare, error, listed, plain_name};
use crate::eval::Env;
use crate::expr::{Expr, Kind, Value};
use crate::function::{ArgKind, Function, ParamKind};
use crate::types::{Element, Number, Type};
use syn::Result;

/// The most numbers in an array element.
const MAX_LANES: i64 = 256;

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// A value known when compiling.
    Constant,
    /// A `define`, or a parameter's condition.
    Derived,
    /// `#[len]`, `#[fill]` or `key`.
    Size,
    Require,
    Body,
}

/// An expression with its type.
#[derive(Clone)]
pub(super) struct Typed {
    pub expr: Expr,
    pub kind: Kind,
    /// The type it would have in Rust, where that is written down.
    pub ty: Option<Type>,
}

impl Typed {
    pub fn new(expr: Expr, kind: Kind) -> Self {
        Self { expr, kind, ty: None }
    }

    /// The expression as a value of `ty`, ready for a kernel.
    pub fn narrow(self, ty: Type) -> Expr {
        match self.expr {
            Expr::Widen(inner, _) if self.ty == Some(ty) => *inner,
            Expr::Widen(inner, Kind::Int) => Expr::Cast(inner, ty),
            wide => Expr::Cast(Box::new(wide), ty),
        }
    }
}

/// What a name in the body stands for.
#[derive(Clone)]
pub(super) enum Binding {
    Value(Typed),
    Buffer { slot: usize, writable: bool },
}

pub(super) struct Scope<'a> {
    pub function: &'a Function,
    pub place: Place,
    /// Innermost last.
    pub bindings: Vec<(String, Binding)>,
}

impl<'a> Scope<'a> {
    pub fn new(function: &'a Function, place: Place) -> Self {
        Self { function, place, bindings: Vec::new() }
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings.iter().rev().find(|(known, _)| known == name).map(|(_, binding)| binding)
    }

    /// The value of an expression that uses no names.
    pub fn constant(&self, expr: &syn::Expr) -> Result<Value> {
        let typed = Scope::new(self.function, Place::Constant).typed(expr, 0)?;
        Env::default().eval(&typed.expr).map_err(|cause| error(expr, format!("this {cause}"), "use a smaller value"))
    }

    pub fn constant_int(&self, expr: &syn::Expr) -> Result<i64> {
        match self.constant(expr)? {
            Value::Int(value) => Ok(value),
            other => Err(error(expr, format!("expected an integer, found `{other}`"), "write a whole number")),
        }
    }

    /// Wraps an [`Expr::Arg`] or [`Expr::Cast`] of type `ty` for arithmetic. A type parameter that may be a float
    /// counts as one.
    pub fn widen(&self, expr: Expr, ty: Type) -> Typed {
        let is_float = match ty {
            Type::Number(number) => number.is_float(),
            Type::Generic(index) => self.function.generics[index].types.iter().any(|number| number.is_float()),
        };
        let kind = if is_float { Kind::Float } else { Kind::Int };
        Typed { expr: Expr::Widen(Box::new(expr), kind), kind, ty: Some(ty) }
    }

    pub fn name(&self, name: &str, at: &syn::Expr) -> Result<Typed> {
        let function = self.function;
        let is_buffer = || error(at, format!("`{name}` is a buffer, not a number"), "use a scalar argument");
        match self.binding(name) {
            Some(Binding::Value(typed)) => return Ok(typed.clone()),
            Some(Binding::Buffer { .. }) => return Err(is_buffer()),
            None => {}
        }
        let sees_args = matches!(self.place, Place::Size | Place::Require | Place::Body);
        let sees_constants = matches!(self.place, Place::Derived | Place::Require | Place::Body);
        let arg = function.args.iter().position(|arg| arg.name == name);
        let constants = function.params.len() + function.defines.len();
        let constant = (0..constants).find(|&index| function.constant_name(index) == name);
        match (arg, constant) {
            (Some(index), _) if sees_args => match function.args[index].kind {
                ArgKind::Number(ty) => Ok(self.widen(Expr::Arg(index), ty)),
                ArgKind::Bool => Ok(Typed::new(Expr::Arg(index), Kind::Bool)),
                ArgKind::Buffer(_) => Err(is_buffer()),
            },
            (_, Some(index)) if sees_constants => match function.params.get(index).map(|param| &param.kind) {
                Some(ParamKind::Text(choices)) => {
                    let cure = format!("compare it: `{name} == {:?}`", choices[0]);
                    Err(error(at, format!("`{name}` is a string, not a number"), cure))
                }
                Some(ParamKind::Bool) => Ok(Typed::new(Expr::Flag(index), Kind::Bool)),
                None if is_bool(&function.defines[index - function.params.len()].value) => {
                    Ok(Typed::new(Expr::Flag(index), Kind::Bool))
                }
                _ => Ok(Typed::new(Expr::Constant(index), Kind::Int)),
            },
            _ => {
                let scalars = function.args.iter().filter(|arg| sees_args && !matches!(arg.kind, ArgKind::Buffer(_)));
                let mut visible: Vec<&str> = scalars.map(|arg| arg.name.as_str()).collect();
                visible.extend((0..constants).filter(|_| sees_constants).map(|index| function.constant_name(index)));
                let values = self.bindings.iter().filter(|(_, binding)| matches!(binding, Binding::Value(_)));
                visible.extend(values.map(|(name, _)| name.as_str()));
                let what = match arg.or(constant) {
                    Some(_) => format!("`{name}` cannot be used here"),
                    None => format!("unknown name `{name}`"),
                };
                let cure = match &visible[..] {
                    [] => "write the value out; Rust constants are not visible to the tuner".to_owned(),
                    _ => format!("the names here are {}", listed(visible)),
                };
                Err(error(at, what, cure))
            }
        }
    }

    /// A primitive number type or a type parameter.
    pub fn number_type(&self, ty: &syn::Type) -> Result<Type> {
        let found = type_name(ty).and_then(|name| {
            let generic = self.function.generics.iter().position(|generic| generic.name == name);
            let generic = generic.filter(|_| !matches!(self.place, Place::Constant | Place::Derived));
            generic.map(Type::Generic).or_else(|| Number::from_name(&name).map(Type::Number))
        });
        found.ok_or_else(|| error(ty, "unsupported type", "name a primitive such as `u32` or `f32`, not an alias"))
    }

    pub fn element(&self, written: &syn::Type) -> Result<Element> {
        let (ty, lanes) = match written {
            syn::Type::Array(array) => match self.constant_int(&array.len)? {
                lanes @ 1..=MAX_LANES => (&*array.elem, Some(lanes as usize)),
                _ => return Err(error(&array.len, "unsupported array length", format!("use 1 to {MAX_LANES}"))),
            },
            other => (other, None),
        };
        match self.number_type(ty)? {
            Type::Number(number) if !number.is_portable() => Err(error(
                ty,
                format!("a buffer cannot hold `{}`", number.name()),
                "use a type of fixed size, such as `u32`",
            )),
            ty => Ok(Element { ty, lanes }),
        }
    }

    /// The slot of the buffer that `expr` names and whether it may be written, if `expr` names one.
    pub fn buffer(&self, expr: &syn::Expr) -> Option<(usize, bool)> {
        if let syn::Expr::Reference(borrow) = bare(expr) {
            return self.buffer(&borrow.expr);
        }
        match self.binding(&plain_name(expr)?)? {
            Binding::Buffer { slot, writable } => Some((*slot, *writable)),
            Binding::Value(_) => None,
        }
    }
}

pub(super) fn type_name(ty: &syn::Type) -> Option<String> {
    match ty {
        syn::Type::Group(group) => type_name(&group.elem),
        syn::Type::Path(path) if path.qself.is_none() => path.path.get_ident().map(ToString::to_string),
        _ => None,
    }
}

/// Whether a `define`'s value is a `bool`.
fn is_bool(expr: &Expr) -> bool {
    use crate::expr::{Binary, Unary};
    match expr {
        Expr::Literal(Value::Bool(_)) | Expr::Flag(_) | Expr::Is(..) | Expr::Unary(Unary::IsPowerOfTwo, _) => true,
        Expr::Binary(op, ..) if op.is_comparison() || *op == Binary::IsMultipleOf => true,
        Expr::Unary(_, inner) | Expr::Binary(_, inner, _) | Expr::If(_, inner, _) => is_bool(inner),
        _ => false,
    }
}
