//! Finds the expressions whose value may be a `u64` above [`i64::MAX`]. Generated code computes those in a wider type,
//! and so does the C header.

use crate::expr::{Expr, Kind};
use crate::function::Function;
use crate::types::Type;

impl Function {
    /// Whether an operand of arithmetic may be so large, given the `let`s that may be.
    pub fn may_be_large(&self, expr: &Expr, large_locals: &[usize]) -> bool {
        let inside = |part| self.may_be_large(part, large_locals);
        match expr {
            Expr::Literal(value) => matches!(value, tune_core::tuning::Value::Large(_)),
            Expr::Local(local) => large_locals.contains(local),
            Expr::Widen(inner, Kind::Int) => match **inner {
                Expr::Arg(arg) => self.args[arg].number_type().is_some_and(|ty| self.has_large_values(ty)),
                Expr::Cast(_, ty) => self.has_large_values(ty),
                _ => false,
            },
            Expr::Binary(op, left, right) => op.keeps_large() && (inside(left) || inside(right)),
            Expr::If(_, yes, no) => inside(yes) || inside(no),
            _ => false,
        }
    }

    fn has_large_values(&self, ty: Type) -> bool {
        match ty {
            Type::Number(number) => number.has_large_values(),
            Type::Generic(index) => self.generics[index].types.iter().any(|number| number.has_large_values()),
        }
    }
}
