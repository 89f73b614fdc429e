//! Which names an expression may use, and what they mean.

use super::package::Package;
use super::{bare, error, listed, plain_name};
use crate::eval::Env;
use crate::expr::{Expr, Kind};
use crate::function::{ArgKind, Define, DefineKind, Function};
use crate::shape::Member;
use crate::types::Type;
use syn::Result;
use tune_core::tuning::{ParamKind, Value};

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// A value known when compiling.
    Constant,
    /// A parameter's condition.
    Condition,
    Define,
    /// `#[len]`, `#[fill]` or `key`.
    Size,
    /// The `#[len]` of a `#[packed]` input, or an argument of its packer.
    Packing,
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

/// A value in the body, as an expression for each of its numbers.
#[derive(Clone)]
pub(super) enum Compound {
    Number(Typed),
    Tuple(Vec<Compound>),
    Array(Vec<Compound>),
    Struct { name: String, members: Vec<Member>, parts: Vec<Compound> },
}

/// What a name in the body stands for.
#[derive(Clone)]
pub(super) enum Binding {
    Value(Typed),
    /// A tuple, an array or a struct.
    Compound(Compound),
    Buffer {
        slot: usize,
        writable: bool,
    },
}

pub(super) struct Scope<'a> {
    pub function: &'a Function,
    pub package: &'a Package,
    pub place: Place,
    /// Innermost last.
    pub bindings: Vec<(String, Binding)>,
}

impl Scope<'_> {
    /// This function's scope at another place.
    pub fn at(&self, place: Place) -> Self {
        Self { function: self.function, package: self.package, place, bindings: Vec::new() }
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings.iter().rev().find(|(known, _)| known == name).map(|(_, binding)| binding)
    }

    /// The value of an expression that names only `const`s.
    pub fn constant(&self, expr: &syn::Expr) -> Result<Value> {
        let typed = self.at(Place::Constant).typed(expr, 0)?;
        Env::default().eval(&typed.expr).map_err(|cause| error(expr, format!("this {cause}"), "use a smaller value"))
    }

    pub fn constant_int(&self, expr: &syn::Expr) -> Result<i64> {
        match self.constant(expr)? {
            Value::Int(value) => Ok(value),
            Value::Large(_) => Err(error(expr, "this number is too large here", "use one below 2^63")),
            other => Err(error(expr, format!("expected an integer, found `{other}`"), "write a whole number")),
        }
    }

    /// What arithmetic makes of a number of this type. A type parameter that may be a float counts as one.
    pub fn kind_of(&self, ty: Type) -> Kind {
        let is_float = match ty {
            Type::Number(number) => number.is_float(),
            Type::Generic(index) => self.function.generics[index].types.iter().any(|number| number.is_float()),
        };
        if is_float { Kind::Float } else { Kind::Int }
    }

    /// Wraps an [`Expr::Arg`] or [`Expr::Cast`] of type `ty` for arithmetic.
    pub fn widen(&self, expr: Expr, ty: Type) -> Typed {
        let kind = self.kind_of(ty);
        Typed { expr: Expr::Widen(Box::new(expr), kind), kind, ty: Some(ty) }
    }

    pub fn name(&self, name: &str, at: &syn::Expr) -> Result<Typed> {
        let function = self.function;
        let is_buffer = || error(at, format!("`{name}` is a buffer, not a number"), "use a scalar argument");
        match self.binding(name) {
            Some(Binding::Value(typed)) => return Ok(typed.clone()),
            Some(Binding::Compound(_)) => {
                return Err(error(at, format!("`{name}` is not a single number"), "name a field or an element of it"));
            }
            Some(Binding::Buffer { .. }) => return Err(is_buffer()),
            None => {}
        }
        let sees_args = !matches!(self.place, Place::Constant | Place::Condition);
        let sees_constants = !matches!(self.place, Place::Constant | Place::Size);
        let arg = function.args.iter().position(|arg| arg.name == name);
        let constants = function.params.len() + function.defines.len();
        let constant = (0..constants).find(|&index| function.constant_name(index) == name);
        let is_ours = self.package.is_in_function() && arg.or(constant).is_some();
        if let (false, syn::Expr::Path(path)) = (is_ours, bare(at))
            && let Some(value) = self.package_constant(&path.path)
        {
            return value;
        }
        match (arg, constant) {
            (Some(index), _) if sees_args => match function.args[index].kind {
                ArgKind::Number(ty) => match self.widen(Expr::Arg(index), ty) {
                    Typed { kind: Kind::Float, .. } if self.place == Place::Define => Err(error(
                        at,
                        format!("`{name}` is a float, and a `define` would compile the kernel for each of its values"),
                        "pass it to the kernel, or name an integer or a `bool` argument",
                    )),
                    typed => Ok(typed),
                },
                ArgKind::Bool => Ok(Typed::new(Expr::Arg(index), Kind::Bool)),
                ArgKind::Buffer(_) => Err(is_buffer()),
                ArgKind::Composite(ref whole) => {
                    let cure = format!("name a number in it, such as `{}`", function.args[whole.leaves.start].name);
                    Err(error(at, format!("`{name}` is not a single number"), cure))
                }
            },
            (_, Some(index)) if sees_constants => self.constant_at(index, at),
            _ => {
                let scalars = function
                    .args
                    .iter()
                    .filter(|arg| sees_args && matches!(arg.kind, ArgKind::Number(_) | ArgKind::Bool));
                let mut visible: Vec<&str> = scalars.map(|arg| arg.name.as_str()).collect();
                visible.extend((0..constants).filter(|_| sees_constants).map(|index| function.constant_name(index)));
                let values = self.bindings.iter().filter(|(_, binding)| !matches!(binding, Binding::Buffer { .. }));
                visible.extend(values.map(|(name, _)| name.as_str()));
                let what = match arg.or(constant) {
                    Some(_) => format!("`{name}` cannot be used here"),
                    None => format!("unknown name `{name}`"),
                };
                let cure = match &visible[..] {
                    [] => "name a `const` that is written out in this package, or write the value".to_owned(),
                    _ => format!("the names here are {}, and this package's `const`s", listed(visible)),
                };
                Err(error(at, what, cure))
            }
        }
    }

    /// The parameter or `define` at this position among the constants.
    fn constant_at(&self, index: usize, at: &syn::Expr) -> Result<Typed> {
        let (function, name) = (self.function, self.function.constant_name(index));
        if let Some(choices) = function.choices(index) {
            let cure = format!("compare it: `{name} == {:?}`", choices[0]);
            return Err(error(at, format!("`{name}` is a string, not a number"), cure));
        }
        let is_flag = match index.checked_sub(function.params.len()).map(|at| &function.defines[at]) {
            Some(Define { value, kind: DefineKind::Float(ty), .. }) => {
                return Ok(Typed { expr: value.clone(), kind: Kind::Float, ty: *ty });
            }
            Some(Define { value, is_per_call: true, .. }) => {
                return Ok(Typed::new(value.clone(), if is_bool(value) { Kind::Bool } else { Kind::Int }));
            }
            Some(define) => is_bool(&define.value),
            None => function.params[index].kind == ParamKind::Bool,
        };
        Ok(if is_flag {
            Typed::new(Expr::Flag(index), Kind::Bool)
        } else {
            Typed::new(Expr::Constant(index), Kind::Int)
        })
    }

    /// The slot of the buffer that `expr` names and whether it may be written, if `expr` names one.
    pub fn buffer(&self, expr: &syn::Expr) -> Option<(usize, bool)> {
        if let syn::Expr::Reference(borrow) = bare(expr) {
            return self.buffer(&borrow.expr);
        }
        match self.binding(&plain_name(expr)?)? {
            Binding::Buffer { slot, writable } => Some((*slot, *writable)),
            Binding::Value(_) | Binding::Compound(_) => None,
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
    use crate::expr::Binary;
    match expr {
        Expr::Literal(Value::Bool(_)) | Expr::Flag(_) | Expr::Is(..) => true,
        Expr::Unary(op, _) if op.is_test() => true,
        // A number would be inside an `Expr::Widen`.
        Expr::Arg(_) => true,
        Expr::Binary(op, ..) if op.is_comparison() || *op == Binary::IsMultipleOf => true,
        Expr::Unary(_, inner) | Expr::Binary(_, inner, _) | Expr::If(_, inner, _) => is_bool(inner),
        _ => false,
    }
}
