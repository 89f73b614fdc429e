//! Has a test of floats see the numbers that it would see in Rust.
//!
//! Expressions are evaluated in `f64`, where no `f32` equals the literal `0.1`. Rust gives the literal the other side's
//! type, and rounds after each operation.

use super::scope::{Place, Scope, Typed};
use crate::expr::{Binary, Expr, Kind};
use crate::types::Type;
use tune_core::Number;
use tune_core::tuning::Value;

impl Scope<'_> {
    /// The sides of a comparison, or the one operand of a test, with each step rounded to the one type of float that
    /// they name. A workload keeps its floats as they are written, so only `require` and the body round.
    pub(super) fn at_own_precision<const N: usize>(&self, sides: [Typed; N]) -> [Expr; N] {
        let mut types = Vec::new();
        if matches!(self.place, Place::Require | Place::Body) && sides[0].kind == Kind::Float {
            for side in &sides {
                types.extend(side.ty);
                self.add_float_types(&side.expr, &mut types);
            }
        }
        types.dedup();
        sides.map(|side| match types[..] {
            [ty] if ty != Type::Number(Number::F64) => self.rounded(side.expr, ty),
            _ => side.expr,
        })
    }

    /// Adds the type of each argument and cast that a float is computed from.
    fn add_float_types(&self, expr: &Expr, types: &mut Vec<Type>) {
        match expr {
            Expr::Widen(inner, _) | Expr::Unary(_, inner) => self.add_float_types(inner, types),
            Expr::Binary(_, a, b) | Expr::If(_, a, b) => {
                [a, b].iter().for_each(|part| self.add_float_types(part, types))
            }
            Expr::Cast(_, ty) => types.push(*ty),
            Expr::Arg(arg) => types.extend(self.function.args[*arg].number_type()),
            _ => {}
        }
    }

    fn rounded(&self, expr: Expr, ty: Type) -> Expr {
        let inside = |inner: Box<Expr>| Box::new(self.rounded(*inner, ty));
        let is_exact = |value| match ty {
            Type::Number(number) => holds(number, value),
            Type::Generic(at) => self.function.generics[at].types.iter().all(|number| holds(*number, value)),
        };
        match expr {
            Expr::Literal(value) if is_exact(value) => expr,
            Expr::Widen(..) => expr,
            Expr::Unary(op, inner) => Expr::Unary(op, inside(inner)),
            Expr::If(test, yes, no) => Expr::If(test, inside(yes), inside(no)),
            Expr::Binary(op @ (Binary::Min | Binary::Max), a, b) => Expr::Binary(op, inside(a), inside(b)),
            Expr::Binary(op, a, b) => Expr::Rounded(Box::new(Expr::Binary(op, inside(a), inside(b))), ty),
            other => Expr::Rounded(Box::new(other), ty),
        }
    }
}

/// Whether rounding to `number` would leave a float as it is.
fn holds(number: Number, value: Value) -> bool {
    !number.is_float() || value.cast(number) == Some(value)
}
