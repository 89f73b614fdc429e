//! Compiles expressions. The code uses `?` on `Option`, and these names: `self` for the scalar arguments,
//! `constants`, `device`, and `local0` and so on.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use tune_core::tuning::Value;
use tune_spec::expr::{Binary, Expr, Kind, Property, Unary};
use tune_spec::function::{ArgKind, Function};
use tune_spec::types::{Element, Type};

pub fn number_type(function: &Function, ty: Type) -> TokenStream {
    let name = syn::parse_str(function.show_type(ty)).unwrap_or_else(|_| Ident::new("_", Span::call_site()));
    if matches!(ty, Type::Number(number) if number.is_half()) { quote!(::tune_runtime::#name) } else { quote!(#name) }
}

/// The name that a struct is given beside the function, so that the function's module can refer to it.
pub fn composite_alias(function: &Function, id: u64) -> Ident {
    format_ident!("__{}_{id:x}", function.ident)
}

/// The type as the function's module names it.
pub fn element_type(function: &Function, element: Element) -> TokenStream {
    let number = number_type(function, element.ty);
    match (element.composite.map(|id| composite_alias(function, id)), element.lanes) {
        (Some(alias), _) => quote!(super::#alias),
        (None, Some(lanes)) => quote!([#number; #lanes]),
        (None, None) => number,
    }
}

/// The value of an argument that is a number or a `bool`, given an expression for each that the signature has.
pub fn argument(function: &Function, index: usize, written: impl Fn(usize) -> TokenStream) -> TokenStream {
    let owner = function.composites().find(|(_, whole)| whole.leaves.contains(&index));
    let (Some((owner, whole)), ArgKind::Number(ty)) = (owner, &function.args[index].kind) else {
        return written(index);
    };
    let (value, position) = (written(owner), index - whole.leaves.start);
    if whole.element.composite.is_none() {
        return quote!(#value[#position]);
    }
    let offset: usize = whole.shape.leaves()[..position].iter().map(|leaf| leaf.ty.resolve(&[]).size()).sum();
    let ty = number_type(function, *ty);
    quote!(__tune::number_at::<#ty>(&#value, #offset))
}

pub fn field(arg: usize) -> Ident {
    format_ident!("arg{arg}")
}

pub fn local(index: usize) -> Ident {
    format_ident!("local{index}")
}

pub fn compile(function: &Function, expr: &Expr) -> TokenStream {
    let (compile, wide) = (|expr| compile(function, expr), |expr| wide(function, expr));
    let is_large = |expr| may_be_large(function, expr);
    match expr {
        Expr::Literal(Value::Large(_)) => quote!(None::<i64>?),
        Expr::Local(_) | Expr::Binary(..) | Expr::If(..) if is_large(expr) => {
            let value = wide(expr);
            quote!(i64::try_from(#value).ok()?)
        }
        Expr::Cast(inner, ty) if is_large(inner) => {
            let (inner, ty) = (wide(inner), number_type(function, *ty));
            quote!(<#ty as __tune::Primitive>::from_int(#inner)?)
        }
        Expr::Binary(op, left, right) if op.is_comparison() && (is_large(left) || is_large(right)) => {
            binary(*op, wide(left), wide(right))
        }
        Expr::Binary(op @ Binary::IsMultipleOf, left, right) if is_large(left) || is_large(right) => {
            let result = on_large(*op, wide(left), wide(right));
            quote!((#result != 0))
        }
        Expr::Literal(Value::Int(value)) => quote!((#value)),
        Expr::Literal(Value::Bool(value)) => quote!(#value),
        Expr::Literal(Value::Float(value)) => {
            let bits = Literal::u64_suffixed(value.to_bits());
            quote!(f64::from_bits(#bits))
        }
        Expr::Constant(index) => quote!(constants[#index]),
        Expr::Flag(index) => quote!((constants[#index] != 0)),
        Expr::Is(index, choice) => quote!((constants[#index] == #choice as i64)),
        Expr::Arg(index) => argument(function, *index, |arg| {
            let field = field(arg);
            quote!(self.#field)
        }),
        Expr::Local(index) => {
            let local = local(*index);
            quote!(#local)
        }
        Expr::Device(Property::IsGpu) => quote!(device.kind.is_gpu()),
        Expr::Device(property) => {
            let name = format_ident!("{}", property.name());
            quote!((device.#name as i64))
        }
        Expr::SizeOf(ty) => {
            let ty = number_type(function, *ty);
            quote!((size_of::<#ty>() as i64))
        }
        Expr::Cast(inner, ty) => {
            let (inner, ty) = (compile(inner), number_type(function, *ty));
            quote!(__tune::arithmetic::cast::<#ty>(#inner)?)
        }
        Expr::Widen(inner, kind) => {
            let (inner, ty) = (compile(inner), if *kind == Kind::Float { quote!(f64) } else { quote!(i64) });
            quote!(__tune::arithmetic::cast::<#ty>(#inner)?)
        }
        Expr::Rounded(inner, ty) => {
            let (inner, ty) = (compile(inner), number_type(function, *ty));
            quote!(__tune::arithmetic::rounded::<#ty>(#inner))
        }
        Expr::Unary(op, inner) => unary(*op, compile(inner)),
        Expr::Binary(op, left, right) => binary(*op, compile(left), compile(right)),
        Expr::If(test, yes, no) => {
            let (test, yes, no) = (compile(test), compile(yes), compile(no));
            quote!((if #test { #yes } else { #no }))
        }
    }
}

fn may_be_large(function: &Function, expr: &Expr) -> bool {
    function.may_be_large(expr, &function.plan.large_locals)
}

/// The value of a `let`. One that may be above `i64::MAX` is an `i128`.
pub fn compile_local(function: &Function, expr: &Expr) -> TokenStream {
    if may_be_large(function, expr) { wide(function, expr) } else { compile(function, expr) }
}

/// An integer as an `i128`.
fn wide(function: &Function, expr: &Expr) -> TokenStream {
    let (compile, wide) = (|expr| compile(function, expr), |expr| wide(function, expr));
    match expr {
        _ if !may_be_large(function, expr) => {
            let value = compile(expr);
            quote!(i128::from(#value))
        }
        Expr::Literal(Value::Large(large)) => quote!(i128::from(#large)),
        Expr::Local(index) => local(*index).into_token_stream(),
        Expr::Widen(inner, _) => {
            let inner = compile(inner);
            quote!(__tune::arithmetic::wide(#inner)?)
        }
        Expr::Binary(op, left, right) => on_large(*op, wide(left), wide(right)),
        Expr::If(test, yes, no) => {
            let (test, yes, no) = (compile(test), wide(yes), wide(no));
            quote!((if #test { #yes } else { #no }))
        }
        _ => unreachable!("nothing else may be large"),
    }
}

/// The operations of `OnLarge` are named as those of [`Binary`] are.
fn on_large(op: Binary, a: TokenStream, b: TokenStream) -> TokenStream {
    let name = format_ident!("{}", format!("{op:?}"));
    quote!(__tune::arithmetic::OnLarge::#name.apply(#a, #b)?)
}

fn unary(op: Unary, a: TokenStream) -> TokenStream {
    match op {
        Unary::Not => quote!((!#a)),
        Unary::Neg => quote!(__tune::arithmetic::Arithmetic::neg(#a)?),
        Unary::Abs => quote!(__tune::arithmetic::Arithmetic::abs(#a)?),
        _ => {
            let name = format_ident!("{}", op.name());
            quote!(__tune::arithmetic::#name(#a)?)
        }
    }
}

fn binary(op: Binary, a: TokenStream, b: TokenStream) -> TokenStream {
    let checked = match op {
        Binary::Add => quote!(Arithmetic::add),
        Binary::Sub => quote!(Arithmetic::sub),
        Binary::Mul => quote!(Arithmetic::mul),
        Binary::Div => quote!(Arithmetic::div),
        Binary::Rem => quote!(Arithmetic::rem),
        Binary::Shl => quote!(shl),
        Binary::Shr => quote!(shr),
        Binary::Min => return quote!(#a.min(#b)),
        Binary::Max => return quote!(#a.max(#b)),
        _ => {
            let name: TokenStream = op.name().parse().unwrap_or_default();
            if op.precedence().is_some() {
                return quote!((#a #name #b));
            }
            name
        }
    };
    quote!(__tune::arithmetic::#checked(#a, #b)?)
}
