//! Compiles expressions. The code uses `?` on `Option`, and these names: `self` for the scalar arguments,
//! `constants`, `device`, and `local0` and so on.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use tune_spec::expr::{Binary, Expr, Kind, Property, Unary, Value};
use tune_spec::function::Function;
use tune_spec::types::{Element, Type};

pub fn number_type(function: &Function, ty: Type) -> Ident {
    syn::parse_str(function.show_type(ty)).unwrap_or_else(|_| Ident::new("_", Span::call_site()))
}

pub fn element_type(function: &Function, element: Element) -> TokenStream {
    let number = number_type(function, element.ty);
    match element.lanes {
        Some(lanes) => quote!([#number; #lanes]),
        None => quote!(#number),
    }
}

pub fn field(arg: usize) -> Ident {
    format_ident!("arg{arg}")
}

pub fn local(index: usize) -> Ident {
    format_ident!("local{index}")
}

pub fn compile(function: &Function, expr: &Expr) -> TokenStream {
    let compile = |expr| compile(function, expr);
    match expr {
        Expr::Literal(Value::Int(value)) => quote!((#value)),
        Expr::Literal(Value::Bool(value)) => quote!(#value),
        Expr::Literal(Value::Float(value)) => {
            let bits = Literal::u64_suffixed(value.to_bits());
            quote!(f64::from_bits(#bits))
        }
        Expr::Constant(index) => quote!(constants[#index]),
        Expr::Flag(index) => quote!((constants[#index] != 0)),
        Expr::Is(index, choice) => quote!((constants[#index] == #choice as i64)),
        Expr::Arg(index) => {
            let field = field(*index);
            quote!(self.#field)
        }
        Expr::Local(index) => {
            let local = local(*index);
            quote!(#local)
        }
        Expr::Device(Property::IsGpu) => quote!((device.kind == ::tune_runtime::DeviceKind::Gpu)),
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
            quote!(__tune::ops::cast::<#ty>(#inner)?)
        }
        Expr::Widen(inner, kind) => {
            let (inner, ty) = (compile(inner), if *kind == Kind::Float { quote!(f64) } else { quote!(i64) });
            quote!(__tune::ops::cast::<#ty>(#inner)?)
        }
        Expr::Unary(op, inner) => unary(*op, compile(inner)),
        Expr::Binary(op, left, right) => binary(*op, compile(left), compile(right)),
        Expr::If(test, yes, no) => {
            let (test, yes, no) = (compile(test), compile(yes), compile(no));
            quote!((if #test { #yes } else { #no }))
        }
    }
}

fn unary(op: Unary, a: TokenStream) -> TokenStream {
    match op {
        Unary::Not => quote!((!#a)),
        Unary::Neg => quote!(__tune::ops::Arithmetic::neg(#a)?),
        Unary::Abs => quote!(__tune::ops::Arithmetic::abs(#a)?),
        _ => {
            let name = format_ident!("{}", op.name());
            quote!(__tune::ops::#name(#a)?)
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
    quote!(__tune::ops::#checked(#a, #b)?)
}
