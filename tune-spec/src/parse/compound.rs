//! The tuples, arrays and structs of a body. Each is taken apart while parsing, so a plan has only their numbers.

use super::composite::{given, member_name};
use super::expr::{agree, chosen, described, only_value};
use super::scope::{Binding, Compound, Scope, Typed};
use super::syntax::{refuse_operand, too_deep};
use super::{bare, error, listed, plain_name};
use crate::expr::{Expr, Kind};
use crate::function::ArgKind;
use crate::limits;
use crate::plan::Operand;
use crate::shape::{Member, Shape};
use crate::types::Type;
use std::iter::zip;
use syn::spanned::Spanned;
use syn::{Error, Result};
use tune_core::tuning::Value;

impl Compound {
    /// Its numbers, in order.
    pub fn numbers(&mut self) -> Vec<&mut Typed> {
        match self {
            Self::Number(typed) => vec![typed],
            Self::Tuple(parts) | Self::Array(parts) | Self::Struct { parts, .. } => {
                parts.iter_mut().flat_map(Self::numbers).collect()
            }
        }
    }

    /// What it is, for a message.
    pub fn described(&self) -> String {
        match self {
            Self::Number(typed) => described(typed.kind).into(),
            Self::Tuple(parts) => format!("a tuple of {}", parts.len()),
            Self::Array(parts) => format!("an array of {}", parts.len()),
            Self::Struct { name, .. } => format!("a `{name}`"),
        }
    }

    /// The field that `member` names.
    pub fn field(&self, member: &syn::Member) -> Result<&Self> {
        let (names, parts) = match self {
            Self::Struct { members, parts, .. } => (Vec::from_iter(members.iter().map(|one| one.name.clone())), parts),
            Self::Tuple(parts) => ((0..parts.len()).map(|at| at.to_string()).collect(), parts),
            _ => return Err(error(member, format!("{} has no fields", self.described()), "name a struct or a tuple")),
        };
        let name = member_name(member);
        let lacks = || {
            error(
                member,
                format!("{} has no field `{name}`", self.described()),
                format!("use one of {}", listed(&names)),
            )
        };
        names.iter().position(|known| *known == name).map(|at| &parts[at]).ok_or_else(lacks)
    }

    /// One of this shape, with each number taken from `next`.
    fn of_shape(shape: &Shape, next: &mut dyn FnMut(Type) -> Typed) -> Self {
        match shape {
            Shape::Number(ty) => Self::Number(next(*ty)),
            Shape::Array { of, len } => Self::Array((0..*len).map(|_| Self::of_shape(of, next)).collect()),
            Shape::Struct { name, members } => {
                let parts = members.iter().map(|member| Self::of_shape(&member.shape, next)).collect();
                Self::Struct { name: name.clone(), members: members.clone(), parts }
            }
        }
    }

    /// Its type as a kernel takes it, if that is written down. One element tells it for a whole array.
    fn shape(&self, at: &syn::Expr) -> Result<Option<Shape>> {
        Ok(match self {
            Self::Number(typed) => typed.ty.map(|ty| Shape::Number(ty.on_device())),
            Self::Tuple(_) => {
                let cure = "pass its parts, an array, or a struct with `#[derive(Element)]`";
                return Err(error(at, "a tuple has no fixed layout", cure));
            }
            Self::Array(parts) => {
                let mut shapes =
                    parts.iter().filter_map(|part| part.shape(at).transpose()).collect::<Result<Vec<_>>>()?;
                shapes.dedup();
                if shapes.len() > 1 {
                    return Err(error(at, "the elements of this array have different types", "convert them with `as`"));
                }
                shapes.pop().map(|of| Shape::Array { of: Box::new(of), len: parts.len() })
            }
            Self::Struct { name, members, .. } => Some(Shape::Struct { name: name.clone(), members: members.clone() }),
        })
    }
}

/// The error for a value that is not of the sort `wanted`.
pub(super) fn mismatch(at: &impl Spanned, wanted: &str, found: &Compound) -> Error {
    let cure = if matches!(found, Compound::Number(_)) { "write one" } else { "write one, or name a part of this" };
    error(at, format!("expected {wanted}, found {}", found.described()), cure)
}

fn check_count(count: usize, at: &syn::Expr) -> Result<()> {
    if (1..=limits::VALUE_NUMBERS).contains(&count) {
        return Ok(());
    }
    Err(error(at, format!("a value holds 1 to {} numbers", limits::VALUE_NUMBERS), "keep more in a buffer"))
}

/// What `if test { yes } else { no }` comes to: a choice for each number.
fn choose(test: &Expr, yes: Compound, no: Compound, at: &syn::Expr) -> Result<Compound> {
    let each =
        |yes, no| zip::<Vec<_>, Vec<_>>(yes, no).map(|(yes, no)| choose(test, yes, no, at)).collect::<Result<_>>();
    Ok(match (yes, no) {
        (Compound::Number(yes), Compound::Number(no)) => Compound::Number(chosen(test.clone(), yes, no, at)?),
        (Compound::Tuple(yes), Compound::Tuple(no)) if yes.len() == no.len() => Compound::Tuple(each(yes, no)?),
        (Compound::Array(yes), Compound::Array(no)) if yes.len() == no.len() => Compound::Array(each(yes, no)?),
        (Compound::Struct { name, members, parts }, Compound::Struct { name: other, members: others, parts: no })
            if name == other && members == others =>
        {
            Compound::Struct { name, members, parts: each(parts, no)? }
        }
        (yes, no) => return Err(mismatch(at, &yes.described(), &no)),
    })
}

impl Scope<'_> {
    /// The value of an expression in the body, which may be one number or several.
    pub fn compound(&self, written: &syn::Expr, depth: usize) -> Result<Compound> {
        if depth > limits::DEPTH {
            return Err(too_deep(written));
        }
        refuse_operand(written)?;
        let inside = |part: &syn::Expr| self.compound(part, depth + 1);
        let mut value = match bare(written) {
            syn::Expr::Tuple(tuple) => Compound::Tuple(tuple.elems.iter().map(inside).collect::<Result<_>>()?),
            syn::Expr::Array(array) => Compound::Array(array.elems.iter().map(inside).collect::<Result<_>>()?),
            syn::Expr::Repeat(repeat) => {
                let len = usize::try_from(self.constant_int(&repeat.len)?).unwrap_or(0);
                check_count(len, written)?;
                Compound::Array(vec![inside(&repeat.expr)?; len])
            }
            syn::Expr::Struct(literal) => {
                let base = literal.rest.as_deref().map(|base| self.base(base, depth + 1)).transpose()?;
                let fields = syn::Expr::Struct(syn::ExprStruct { rest: None, ..literal.clone() });
                self.literal_struct(&literal.path, &fields, base, depth + 1)?
            }
            syn::Expr::Call(call) => match &*call.func {
                syn::Expr::Path(path) if names_a_type(&path.path) => {
                    self.literal_struct(&path.path, written, None, depth + 1)?
                }
                _ => Compound::Number(self.typed(written, depth)?),
            },
            syn::Expr::Field(field) if plain_name(&field.base).as_deref() != Some("device") => {
                inside(&field.base)?.field(&field.member)?.clone()
            }
            syn::Expr::Index(index) => self.element(inside(&index.expr)?, index)?,
            syn::Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let (test, yes) = (self.of_kind_at(cond, Kind::Bool, depth + 1)?, inside(only_value(then_branch)?)?);
                let no = match &**otherwise {
                    // Both blocks of an `if` are one level below it.
                    syn::Expr::Block(otherwise) => inside(only_value(&otherwise.block)?)?,
                    next => inside(next)?,
                };
                choose(&test, yes, no, otherwise)?
            }
            syn::Expr::Block(block) => inside(only_value(&block.block)?)?,
            other => self.named_compound(other).map_or_else(|| self.typed(written, depth).map(Compound::Number), Ok)?,
        };
        check_count(value.numbers().len(), written)?;
        Ok(value)
    }

    /// The `let` or the argument that `written` names, if that is no single number.
    fn named_compound(&self, written: &syn::Expr) -> Option<Compound> {
        if let Some(Binding::Compound(value)) = self.binding(&plain_name(written)?) {
            return Some(value.clone());
        }
        let ArgKind::Composite(whole) = &self.function.args[self.composite(written)?].kind else { return None };
        let mut leaves = whole.leaves.clone();
        Some(Compound::of_shape(&whole.shape, &mut |ty| self.widen(Expr::Arg(leaves.next().unwrap_or_default()), ty)))
    }

    fn element(&self, array: Compound, written: &syn::ExprIndex) -> Result<Compound> {
        let Compound::Array(parts) = array else { return Err(mismatch(&written.expr, "an array", &array)) };
        let cure = format!("write a number from 0 to {}, and choose between elements with `if`", parts.len() - 1);
        let at = self
            .constant_int(&written.index)
            .map_err(|_| error(&written.index, "an index must be a constant", &cure))?;
        let part = usize::try_from(at).ok().and_then(|at| parts.get(at));
        part.cloned().ok_or_else(|| error(&written.index, format!("the array has no element {at}"), cure))
    }

    /// What follows the `..` of a struct's literal.
    fn base<'e>(&self, written: &'e syn::Expr, depth: usize) -> Result<(Compound, &'e syn::Expr)> {
        if matches!(bare(written), syn::Expr::Call(call) if call.args.is_empty()) {
            return Err(error(
                written,
                "the tuner cannot call this",
                "end with `..` alone, which leaves the rest zero",
            ));
        }
        Ok((self.compound(written, depth)?, written))
    }

    /// The name and the members of the struct that `path` names.
    pub fn struct_named(&self, path: &syn::Path) -> Result<(String, Vec<Member>)> {
        match self.shape(&syn::parse_quote!(#path))? {
            Shape::Struct { name, members } => Ok((name, members)),
            _ => Err(error(path, "this is not a struct", "name one that derives `Element`")),
        }
    }

    /// A field that is left out comes from the `base`, or else is zero.
    fn literal_struct(
        &self,
        path: &syn::Path,
        written: &syn::Expr,
        base: Option<(Compound, &syn::Expr)>,
        depth: usize,
    ) -> Result<Compound> {
        let (name, members) = self.struct_named(path)?;
        let shape = Shape::Struct { name: name.clone(), members: members.clone() };
        check_count(shape.numbers(), written)?;
        let mut zero = |ty| self.widen(Typed::new(Expr::Literal(Value::Int(0)), Kind::Int).narrow(ty), ty);
        let mut value = match base {
            Some((base, at)) => self.converted(base, &shape, at)?,
            None => Compound::of_shape(&shape, &mut zero),
        };
        let unnamed = || error(path, format!("this is an alias of `{name}`"), format!("write `{name}(..)`"));
        let values = given(written, &name, &members).ok_or_else(unnamed)??;
        if let Compound::Struct { parts, .. } = &mut value {
            for ((part, member), field) in zip(zip(parts, &members), values) {
                if let Some(field) = field {
                    *part = self.converted(self.compound(field, depth)?, &member.shape, field)?;
                }
            }
        }
        Ok(value)
    }

    /// `value` with the types of a shape. As in a cast, a number that does not fit makes the call an `Err`.
    pub fn converted(&self, value: Compound, shape: &Shape, at: &impl Spanned) -> Result<Compound> {
        match (value, shape) {
            (Compound::Number(typed), &Shape::Number(ty)) => {
                let kind = self.kind_of(ty);
                let typed = agree(typed, kind);
                if typed.kind != kind {
                    let what = format!("expected `{}`, found {}", self.function.show_type(ty), described(typed.kind));
                    return Err(error(at, what, "convert it with `as`"));
                }
                Ok(Compound::Number(self.widen(typed.narrow(ty), ty)))
            }
            (Compound::Array(parts), Shape::Array { of, len }) if parts.len() == *len => {
                parts.into_iter().map(|part| self.converted(part, of, at)).collect::<Result<_>>().map(Compound::Array)
            }
            (Compound::Struct { name, members, parts }, Shape::Struct { name: wanted, members: theirs })
                if name == *wanted && members == *theirs =>
            {
                Ok(Compound::Struct { name, members, parts })
            }
            (found, Shape::Number(ty)) => Err(mismatch(at, &format!("`{}`", self.function.show_type(*ty)), &found)),
            (found, Shape::Array { len, .. }) => Err(mismatch(at, &format!("an array of {len}"), &found)),
            (found, Shape::Struct { name, .. }) => Err(mismatch(at, &format!("a `{name}`"), &found)),
        }
    }

    /// A kernel's argument that is passed by value.
    pub fn value_operand(&self, written: &syn::Expr) -> Result<Operand> {
        if let Some(arg) = self.composite(written) {
            return Ok(Operand::Composite(arg));
        }
        let mut value = self.compound(written, 0)?;
        let Some(shape) = value.shape(written)? else {
            let example = if value.numbers()[0].kind == Kind::Float { "f32" } else { "u32" };
            let part = if let Compound::Number(_) = value { "it" } else { "an element" };
            let cure = format!("cast {part}: `(..) as {example}`");
            return Err(error(written, "a computed kernel argument needs a type", cure));
        };
        if let (Compound::Number(typed), &Shape::Number(ty)) = (&value, &shape) {
            return Ok(Operand::Scalar(typed.clone().narrow(ty), ty));
        }
        let mut value = self.converted(value, &shape, written)?;
        let numbers = zip(value.numbers(), shape.leaves()).map(|(typed, leaf)| typed.clone().narrow(leaf.ty)).collect();
        Ok(Operand::Built { shape, numbers })
    }
}

/// Whether a path that is called looks like a tuple struct's.
fn names_a_type(path: &syn::Path) -> bool {
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    name.starts_with(char::is_uppercase) && !["Some", "Ok", "Err"].contains(&name.as_str())
}
