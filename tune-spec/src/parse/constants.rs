//! The package's `const`s.

use super::error;
use super::package::{Claim, Constant};
use super::scope::{Place, Scope, Typed, type_name};
use crate::eval::Env;
use crate::expr::{Expr, Kind};
use crate::shape::Shape;
use crate::types::Type;
use syn::Result;
use tune_core::Number;
use tune_core::tuning::Value;

impl Scope<'_> {
    /// The value of the `const` that `path` names, if the package has one.
    pub fn package_constant(&self, path: &syn::Path) -> Option<Result<Typed>> {
        let (package, question) = (self.package, self.package.question(path, false));
        let known = package.constants.borrow().get(&question).copied();
        let constant = known.map(Ok).or_else(|| package.read(path, false, |item| self.evaluate(&item)))?;
        Some(constant.map(|constant @ Constant { value, number }| {
            package.constants.borrow_mut().insert(question, constant);
            package.claim(|| Claim::Const { path: path.clone(), value });
            let kind = match value {
                Value::Int(_) | Value::Large(_) => Kind::Int,
                Value::Bool(_) => Kind::Bool,
                Value::Float(_) => Kind::Float,
            };
            Typed { expr: Expr::Literal(value), kind, ty: number.map(Type::Number) }
        }))
    }

    fn evaluate(&self, item: &syn::Item) -> Result<Constant> {
        let scope = self.at(Place::Constant);
        let not_visible =
            || error(item, "only constants that are numbers or `bool`s are visible", "write the value out");
        let syn::Item::Const(syn::ItemConst { ty, expr, .. }) = item else { return Err(not_visible()) };
        let number = match scope.shape(ty) {
            _ if type_name(ty).as_deref() == Some("bool") => None,
            Ok(Shape::Number(Type::Number(number))) => Some(number),
            _ => return Err(not_visible()),
        };
        let mut lowered = scope.typed(expr, 0)?.expr;
        if number == Some(Number::F32) {
            lowered = rounded_to_f32(lowered);
        }
        let value =
            Env::default().eval(&lowered).ok().and_then(|value| number.map_or(Some(value), |to| value.cast(to)));
        let cure = "write it without wrapping, or write the value out";
        Ok(Constant {
            value: value.ok_or_else(|| error(expr, "the tuner finds that the value overflows", cure))?,
            number,
        })
    }
}

/// Expressions are evaluated in `f64`. Rounding after each step gives exactly what the compiler gets in `f32`.
fn rounded_to_f32(expr: Expr) -> Expr {
    let inside = |inner: Box<Expr>| Box::new(rounded_to_f32(*inner));
    let step = match expr {
        Expr::Unary(op, inner) => Expr::Unary(op, inside(inner)),
        Expr::Binary(op, left, right) => Expr::Binary(op, inside(left), inside(right)),
        Expr::If(test, yes, no) => Expr::If(test, inside(yes), inside(no)),
        other => other,
    };
    Expr::Cast(Box::new(step), Type::Number(Number::F32))
}
