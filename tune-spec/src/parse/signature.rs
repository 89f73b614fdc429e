//! The function's signature: its type parameters, its arguments and their attributes.

use super::attribute::Attribute;
use super::image::{default_for_normalized, element_of, refuse_image_type};
use super::optional::{OptionalType, optional_type};
use super::packed::packed_setting;
use super::scope::{Binding, Place, Typed, type_name};
use super::syntax::{argument_attribute, last_segment, type_argument};
use super::{Parser, bare, composite, error};
use crate::expr::{Expr, Kind};
use crate::function::{Arg, ArgKind, BufferArg, CompositeArg, Fill};
use crate::limits;
use crate::shape::Shape;
use crate::types::Type;
use syn::ext::IdentExt;
use syn::{FnArg, Pat, PatType, RangeLimits, Result, Signature};
use tune_core::tuning::{Access, Value};

impl Parser {
    pub(super) fn signature(&mut self, signature: &Signature, attribute: &Attribute) {
        self.function.is_unsafe = matches!(signature.safety, syn::Safety::Unsafe(_));
        self.attempt(|_| check_shape(signature));
        self.attempt(|parser| parser.generics(signature, attribute));
        if self.errors.is_some() {
            return;
        }
        let args: Vec<&PatType> = signature.inputs.iter().skip(1).filter_map(typed).collect();
        for arg in &args {
            self.attempt(|parser| parser.argument(arg));
        }
        if self.errors.is_some() {
            return;
        }
        self.add_leaves();
        // A length may name an argument that comes after its buffer.
        for (index, arg) in args.iter().enumerate() {
            self.attempt(|parser| parser.argument_attributes(index, arg));
        }
    }

    fn argument(&mut self, arg: &PatType) -> Result<()> {
        let name = match &*arg.pat {
            Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => pat.ident.unraw().to_string(),
            other => return Err(error(other, "an argument needs a plain name", "write `name: Type`")),
        };
        if self.function.args.iter().any(|earlier| earlier.name == name) {
            return Err(error(&arg.pat, format!("`{name}` is given twice"), "rename one"));
        }
        let scope = self.scope(Place::Size);
        let buffer = |reference: &syn::TypeReference, (element, shape)| BufferArg {
            element,
            shape,
            access: if reference.mutability.is_some() { Access::InOut } else { Access::In },
            len: Expr::Literal(Value::Int(0)),
            fill: None,
            compare: Default::default(),
            is_uncached: false,
            optional: None,
            image: None,
            packed: None,
        };
        refuse_image_type(&arg.ty)?;
        if let Some(OptionalType { reference, element, optional }) = optional_type(&arg.ty)? {
            let kind = ArgKind::Buffer(BufferArg {
                optional: Some(optional),
                ..buffer(reference, scope.element_and_shape(element)?)
            });
            self.function.args.push(Arg { name, kind });
            return Ok(());
        }
        if let syn::Type::Reference(reference) = &*arg.ty
            && let Some(image) = scope.image_type(&reference.elem)?
        {
            let element = element_of(image.format);
            let kind = ArgKind::Buffer(BufferArg {
                image: Some(image),
                ..buffer(reference, (element, Shape::of_plain(element)))
            });
            self.function.args.push(Arg { name, kind });
            return Ok(());
        }
        let kind = match &*arg.ty {
            syn::Type::Reference(reference) => {
                let element = type_argument(&reference.elem, "Buffer").ok_or_else(|| {
                    error(&arg.ty, "unsupported argument type", "take a number, a `&Buffer<T>` or a `&mut Buffer<T>`")
                })?;
                ArgKind::Buffer(buffer(reference, scope.element_and_shape(element)?))
            }
            ty if type_name(ty).as_deref() == Some("bool") => ArgKind::Bool,
            ty if type_argument(ty, "Buffer").is_some() => {
                return Err(error(ty, "a buffer is passed by reference", "write `&Buffer<T>` or `&mut Buffer<T>`"));
            }
            ty => match scope.shape(ty)? {
                Shape::Number(ty) => ArgKind::Number(ty),
                shape if shape.numbers() > limits::VALUE_NUMBERS => {
                    let what = format!("more than {} numbers are passed by value", limits::VALUE_NUMBERS);
                    return Err(error(ty, what, "pass them in a buffer"));
                }
                shape => {
                    ArgKind::Composite(CompositeArg { element: scope.element_of(&shape, ty)?, shape, leaves: 0..0 })
                }
            },
        };
        self.function.args.push(Arg { name, kind });
        Ok(())
    }

    /// Makes each number in an array or a struct an argument of its own, which expressions and workloads can name.
    fn add_leaves(&mut self) {
        let args = &mut self.function.args;
        for index in 0..args.len() {
            let (first, Arg { name, kind }) = (args.len(), &mut args[index]);
            let ArgKind::Composite(whole) = kind else { continue };
            whole.leaves = first..first + whole.shape.numbers();
            let leaves = whole.shape.leaves().into_iter();
            let leaves: Vec<Arg> = leaves
                .map(|leaf| Arg { name: format!("{name}{}", leaf.path), kind: ArgKind::Number(leaf.ty) })
                .collect();
            args.extend(leaves);
        }
    }

    fn argument_attributes(&mut self, index: usize, arg: &PatType) -> Result<()> {
        let named = |name| argument_attribute(arg, name);
        let (len, out, fill, compare) = (named("len")?, named("out")?, named("fill")?, named("compare")?);
        let (size, uncached, packed) = (named("size")?, named("uncached")?, named("packed")?);
        let ArgKind::Buffer(mut buffer) = self.function.args[index].kind.clone() else {
            let stray = len.or(size).or(out).or(fill).or(compare).or(uncached).or(packed);
            return stray.map_or(Ok(()), |attr| Err(error(attr, "this attribute belongs on a buffer", "remove it")));
        };
        let name = &self.function.args[index].name;
        buffer.len = match (&mut buffer.image, len, size) {
            (None, Some(len), None) => {
                let plain = packed.map(|packed| packed_setting(packed, "plain_len")).transpose()?.flatten();
                self.scope(Place::Size).of_kind(&plain.map_or_else(|| len.parse_args(), Ok)?, Kind::Int)?
            }
            (Some(image), None, Some(size)) => self.image_size(size, image)?,
            (None, _, Some(size)) => return Err(error(size, "`#[size]` is for an image", "write `#[len(..)]`")),
            (Some(_), Some(len), _) => {
                return Err(error(len, "`#[len]` is for a buffer", "write `#[size(width, height)]`"));
            }
            (None, None, None) => {
                let cure = "put `#[len(..)]` before it, with the fewest elements the kernel needs";
                return Err(error(&arg.pat, format!("buffer `{name}` has no length"), cure));
            }
            (Some(_), None, None) => {
                return Err(error(
                    &arg.pat,
                    format!("image `{name}` has no size"),
                    "put `#[size(width, height)]` before it",
                ));
            }
        };
        if let Some(out) = out {
            out.meta.require_path_only()?;
            if buffer.access == Access::In {
                return Err(error(out, "an `#[out]` buffer must be writable", "take it as `&mut Buffer<T>`"));
            }
            buffer.access = Access::Out;
        }
        if let Some(fill) = fill {
            if buffer.access == Access::Out {
                return Err(error(
                    fill,
                    "an `#[out]` buffer has no contents to begin with",
                    "remove `#[fill]` or `#[out]`",
                ));
            }
            let written = fill.parse_args()?;
            buffer.fill = Some(match buffer.element.composite {
                None => self.fill(&written, buffer.element.ty)?,
                Some(_) => self.fill_fields(&written, &buffer.shape)?,
            });
        }
        if let Some(compare) = compare {
            buffer.compare = self.compare(compare, &buffer)?;
        }
        if let Some(uncached) = uncached {
            uncached.meta.require_path_only()?;
            buffer.is_uncached = true;
        }
        default_for_normalized(&mut buffer);
        self.function.args[index].kind = ArgKind::Buffer(buffer);
        Ok(())
    }

    fn fill_fields(&self, written: &syn::Expr, shape: &Shape) -> Result<Fill> {
        let each = composite::fills(Some(written), shape)?.into_iter().zip(shape.fields(&[]));
        let fills = each
            .map(|(written, field)| written.map(|written| self.fill(written, Type::Number(field.number))).transpose());
        fills.collect::<Result<_>>().map(Fill::Fields)
    }

    fn fill(&self, written: &syn::Expr, ty: Type) -> Result<Fill> {
        let mut scope = self.scope(Place::Size);
        match bare(written) {
            syn::Expr::Range(range) => {
                let (Some(low), Some(high)) = (&range.start, &range.end) else {
                    return Err(error(range, "a range to draw from needs both ends", "write `low..high`"));
                };
                let closed = matches!(range.limits, RangeLimits::Closed(_));
                Ok(Fill::Range(scope.filler(low, ty)?.expr, scope.filler(high, ty)?.expr, closed))
            }
            syn::Expr::Closure(closure) => {
                match &closure.inputs.iter().collect::<Vec<_>>()[..] {
                    [Pat::Ident(index)] => {
                        let value = Binding::Value(Typed::new(Expr::Local(0), Kind::Int));
                        scope.bindings.push((index.ident.unraw().to_string(), value));
                    }
                    [Pat::Wild(_)] => {}
                    _ => return Err(error(closure, "a fill takes the element's index alone", "write `|i| ..`")),
                }
                Ok(Fill::Indexed(scope.filler(&closure.body, ty)?.expr))
            }
            constant => Ok(Fill::Constant(scope.filler(constant, ty)?.expr)),
        }
    }
}

impl super::scope::Scope<'_> {
    /// A value for the elements of a buffer of `ty`.
    pub(super) fn filler(&self, expr: &syn::Expr, ty: Type) -> Result<Typed> {
        let typed = self.typed(expr, 0)?;
        match (typed.kind, ty) {
            (Kind::Bool, _) => Err(error(expr, "expected a number, found a `bool`", "convert it with `as`")),
            (Kind::Float, Type::Number(number)) if !number.is_float() => {
                Err(error(expr, format!("a float cannot fill a buffer of `{}`", number.name()), "use an integer"))
            }
            _ => Ok(typed),
        }
    }
}

fn typed(arg: &FnArg) -> Option<&PatType> {
    match arg {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    }
}

fn check_shape(signature: &Signature) -> Result<()> {
    if signature.asyncness.is_some() || signature.constness.is_some() || signature.abi.is_some() {
        return Err(error(
            signature,
            "a launch function cannot be `async`, `const` or `extern`",
            "call it from one that is",
        ));
    }
    if let Some(receiver) = signature.receiver() {
        return Err(error(receiver, "a launch function cannot be a method", "make it a free function and call that"));
    }
    let first = signature.inputs.first().and_then(typed);
    let is_queue = |arg: &PatType| {
        matches!(&*arg.ty, syn::Type::Reference(queue) if last_segment(&queue.elem, "Queue").is_some())
            && matches!(&*arg.pat, Pat::Ident(_))
    };
    if !first.is_some_and(is_queue) {
        let at = first.map_or(signature.ident.span(), syn::spanned::Spanned::span);
        return Err(error(&at, "the first argument must be the queue", "begin with `queue: &Queue`"));
    }
    if matches!(signature.output, syn::ReturnType::Default) {
        return Err(error(&signature.ident, "a launch can fail", "return `tune_runtime::Result<()>`"));
    }
    Ok(())
}
