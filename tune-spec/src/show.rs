//! Writes expressions and workloads for messages.

use crate::expr::{Expr, Unary, Value};
use crate::function::{ArgKind, Function, ParamKind, Workload};
use crate::types::Type;

const CAST: u8 = 10;
const PREFIX: u8 = 11;
const POSTFIX: u8 = 12;

impl Function {
    /// `expr` as Rust. The text comes from the parsed form, so the macro and the build script word it alike.
    pub fn show(&self, expr: &Expr) -> String {
        self.show_within(expr, 0)
    }

    /// The name of `ty` in the signature.
    pub fn show_type(&self, ty: Type) -> &str {
        match ty {
            Type::Number(number) => number.name(),
            Type::Generic(index) => &self.generics[index].name,
        }
    }

    /// The scalar arguments, such as `n = 4096, a = 2.0`.
    pub fn show_arguments(&self, values: &[Value]) -> String {
        let scalars = self.args.iter().zip(values).filter(|(arg, _)| !matches!(arg.kind, ArgKind::Buffer(_)));
        scalars.map(|(arg, value)| format!("{} = {value}", arg.name)).collect::<Vec<_>>().join(", ")
    }

    /// A workload as the attribute writes it, without what it expects.
    pub fn show_workload(&self, workload: &Workload) -> String {
        let mut parts = vec![self.show_arguments(&workload.values)];
        parts.extend(workload.files.iter().map(|(arg, path)| format!("{} = {path:?}", self.args[*arg].name)));
        parts.retain(|part| !part.is_empty());
        format!("workload({})", parts.join(", "))
    }

    fn show_within(&self, expr: &Expr, outer: u8) -> String {
        let show = |expr, level| self.show_within(expr, level);
        let (text, level) = match expr {
            Expr::Widen(inner, _) => return show(inner, outer),
            Expr::Literal(value) => (value.to_string(), PREFIX),
            Expr::Constant(index) | Expr::Flag(index) => (self.constant_name(*index).to_owned(), POSTFIX),
            Expr::Is(index, choice) => {
                (format!("{} == {:?}", self.constant_name(*index), self.choice(*index, *choice)), 3)
            }
            Expr::Arg(index) => (self.args[*index].name.clone(), POSTFIX),
            Expr::Local(_) => ("_".to_owned(), POSTFIX),
            Expr::Device(property) => (format!("device.{}", property.name()), POSTFIX),
            Expr::SizeOf(ty) => (format!("size_of::<{}>()", self.show_type(*ty)), POSTFIX),
            Expr::Cast(inner, ty) => (format!("{} as {}", show(inner, CAST), self.show_type(*ty)), CAST),
            Expr::Unary(op @ (Unary::Neg | Unary::Not), inner) => {
                (format!("{}{}", op.name(), show(inner, PREFIX)), PREFIX)
            }
            Expr::Unary(op, inner) => (format!("{}.{}()", show(inner, POSTFIX), op.name()), POSTFIX),
            Expr::Binary(op, left, right) => match op.precedence() {
                Some(level) => {
                    // `a as u32 < b` would start a list of type arguments, and comparisons do not chain.
                    let is_cast = matches!(&**left, Expr::Widen(inner, _) if matches!(**inner, Expr::Cast(..)));
                    let left_level = if is_cast { PREFIX } else { level + u8::from(op.is_comparison()) };
                    (format!("{} {} {}", show(left, left_level), op.name(), show(right, level + 1)), level)
                }
                None => (format!("{}.{}({})", show(left, POSTFIX), op.name(), show(right, 0)), POSTFIX),
            },
            Expr::If(test, yes, no) => {
                (format!("if {} {{ {} }} else {{ {} }}", show(test, 0), show(yes, 0), show(no, 0)), 0)
            }
        };
        if level < outer { format!("({text})") } else { text }
    }

    /// The string at position `choice` of a string parameter.
    pub(crate) fn choice(&self, param: usize, choice: usize) -> &str {
        match &self.params[param].kind {
            ParamKind::Text(choices) => &choices[choice],
            _ => "",
        }
    }
}
