//! Writes expressions and workloads for messages.

use crate::expr::{Binary, Expr, Unary};
use crate::function::{Arg, ArgKind, Function, Workload};
use crate::range::SizeRange;
use crate::types::Type;
use tune_core::tuning::Value;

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

    /// The scalar arguments, such as `n = 4096, a = 2.0`, and the offsets that are not 0.
    pub fn show_arguments(&self, values: &[Value]) -> String {
        let scalars = Some(self.show_scalars(values, &|arg| values[arg].to_string())).filter(|text| !text.is_empty());
        Vec::from_iter(scalars.into_iter().chain(self.show_offsets(values))).join(", ")
    }

    /// The arguments that are no buffers, for a message, given the `text` of each number.
    fn show_scalars(&self, values: &[Value], text: &dyn Fn(usize) -> String) -> String {
        let show = |(index, (arg, value)): (usize, (&Arg, &Value))| match &arg.kind {
            ArgKind::Buffer(_) => arg.is_absent(value).then(|| format!("{} = None", arg.name)),
            ArgKind::Composite(whole) => {
                let mut leaves = whole.leaves.clone().map(text);
                Some(format!("{} = {}", arg.name, whole.shape.show(&mut || leaves.next().unwrap_or_default())))
            }
            _ => Some(format!("{} = {}", arg.name, text(index))),
        };
        self.written_args().iter().zip(values).enumerate().filter_map(show).collect::<Vec<_>>().join(", ")
    }

    /// What a workload gives the scalar at this position: a value, a range or an expression.
    fn show_scalar(&self, workload: &Workload, arg: usize) -> String {
        let of_range = |range: &SizeRange| {
            let axis = range.axes.iter().find(|axis| axis.arg == arg).map(|axis| format!("{:?}", axis.bounds));
            axis.or_else(|| Some(self.show(&range.derived.iter().find(|derived| derived.arg == arg)?.value)))
        };
        workload.range.as_ref().and_then(of_range).unwrap_or_else(|| workload.values[arg].to_string())
    }

    /// The conditions in a workload's `within`, if it has any.
    fn show_bounding(&self, workload: &Workload) -> Option<String> {
        let conditions: Vec<String> = workload.range.as_ref()?.within.iter().map(|test| self.show(test)).collect();
        (!conditions.is_empty()).then(|| conditions.join(", "))
    }

    /// The names in a workload's `uncached`, if it has any.
    fn show_uncached(&self, workload: &Workload, separator: &str) -> Option<String> {
        let names = Vec::from_iter(workload.uncached.iter().map(|arg| self.args[*arg].name.as_str()));
        (!names.is_empty()).then(|| names.join(separator))
    }

    /// A workload as the attribute writes it, without what it expects.
    pub fn show_workload(&self, workload: &Workload) -> String {
        let mut parts = vec![self.show_scalars(&workload.values, &|arg| self.show_scalar(workload, arg))];
        parts.extend(workload.files.iter().map(|(arg, path)| format!("{} = {path:?}", self.args[*arg].name)));
        parts.extend(self.show_bounding(workload).map(|conditions| format!("within({conditions})")));
        parts.extend(self.show_uncached(workload, ", ").map(|names| format!("uncached({names})")));
        parts.retain(|part| !part.is_empty());
        format!("workload({})", parts.join(", "))
    }

    /// A workload in the form of [`Function::config_text`]: `n=4096 a=2.0 x="x.npy"`.
    pub fn workload_text(&self, workload: &Workload) -> String {
        let quoted = |text: String| if text.contains(' ') { format!("\"{text}\"") } else { text };
        let part = |(index, (arg, value)): (usize, (&Arg, &Value))| match arg.kind {
            ArgKind::Buffer(_) if arg.is_absent(value) => Some(format!("{}=None", arg.name)),
            ArgKind::Buffer(_) => Some(format!("{}=\"{}\"", arg.name, workload.file(index)?.replace('"', "'"))),
            ArgKind::Composite(_) => None,
            _ if tune_core::is_padding(&arg.name) || self.offset_at(index).is_some() => None,
            _ => Some(format!("{}={}", arg.name, quoted(self.show_scalar(workload, index)))),
        };
        let parts = self.args.iter().zip(&workload.values).enumerate().filter_map(part);
        let within = self.show_bounding(workload).map(|conditions| format!("within={}", quoted(conditions)));
        let uncached = self.show_uncached(workload, ",").map(|names| format!("uncached={names}"));
        parts.chain(within).chain(uncached).collect::<Vec<_>>().join(" ")
    }

    fn show_within(&self, expr: &Expr, outer: u8) -> String {
        let show = |expr, level| self.show_within(expr, level);
        let (text, level) = match expr {
            Expr::Widen(inner, _) | Expr::Rounded(inner, _) => return show(inner, outer),
            Expr::Literal(value) => (value.to_string(), PREFIX),
            Expr::Constant(index) | Expr::Flag(index) => (self.constant_name(*index).to_owned(), POSTFIX),
            Expr::Is(index, choice) => {
                (format!("{} == {:?}", self.constant_name(*index), self.choice(*index, *choice)), 3)
            }
            Expr::Arg(index) if self.args[*index].is_optional() => {
                (format!("{}.is_some()", self.args[*index].name), POSTFIX)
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
            Expr::Binary(Binary::IsAligned, first_byte, bytes) => {
                let offset = self.offsets.iter().find(|offset| first_byte.any(|part| *part == Expr::Arg(offset.arg)));
                let buffer = offset.map_or("_", |offset| &self.args[offset.buffer].name);
                (format!("{buffer}.is_aligned({})", show(bytes, 0)), POSTFIX)
            }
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

    /// The string at position `choice` of a constant that is text.
    pub fn choice(&self, constant: usize, choice: usize) -> &str {
        self.choices(constant).map_or("", |choices| &choices[choice])
    }
}
