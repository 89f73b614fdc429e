//! Lists in a `workload(..)`, which stands for one workload for each combination of their values.

use super::attribute::Item;
use super::composite::member_name;
use super::{bare, error};
use crate::function::{Arg, ArgKind};
use crate::limits;
use crate::shape::{Member, Shape};
use syn::{Expr, ExprArray, Result};

/// The items of one `workload(..)`, and the lists in them.
pub(super) struct Combinations<'a> {
    args: &'a [Arg],
    items: Vec<Item>,
    /// In the order written. The last one's values change fastest.
    lists: Vec<ExprArray>,
}

impl<'a> Combinations<'a> {
    /// Finds the lists. They may give at most `room` workloads.
    pub fn new(args: &'a [Arg], mut items: Vec<Item>, room: usize) -> Result<Self> {
        let (lists, mut count) = (lists_in(args, &mut items), 1);
        for list in &lists {
            if list.elems.is_empty() {
                return Err(error(list, "this list is empty", "give it at least one value"));
            }
            count *= list.elems.len();
            if count > room {
                let what = format!("with this list, the workloads pass the limit of {}", limits::LISTED_WORKLOADS);
                return Err(error(list, what, "list fewer values, or give a size a range, as in `n = 1..=4096`"));
            }
        }
        Ok(Self { args, items, lists })
    }

    pub fn has_lists(&self) -> bool {
        !self.lists.is_empty()
    }

    pub fn count(&self) -> usize {
        self.lists.iter().map(|list| list.elems.len()).product()
    }

    /// The items of the combination with this number, as if it had been written out.
    pub fn items(&self, number: usize) -> Result<Vec<Item>> {
        let (mut items, mut values) = (self.items.clone(), self.values(number).into_iter());
        each_list(self.args, &mut items, &mut |list| values.next().into_iter().for_each(|value| *list = value.clone()));
        match lists_in(self.args, &mut items).first() {
            Some(inner) => Err(error(inner, "a list cannot hold another", "write all the values in one list")),
            None => Ok(items),
        }
    }

    /// The first value that the combination numbered `later` has and the one numbered `earlier` lacks.
    pub fn first_difference(&self, earlier: usize, later: usize) -> Option<&Expr> {
        let mut pairs = self.values(earlier).into_iter().zip(self.values(later));
        pairs.find(|(earlier, later)| !std::ptr::eq(*earlier, *later)).map(|(_, later)| later)
    }

    /// What each list gives the combination with this number.
    fn values(&self, number: usize) -> Vec<&Expr> {
        let (mut values, mut stride) = (Vec::new(), self.count());
        for list in &self.lists {
            stride /= list.elems.len();
            values.push(&list.elems[number / stride % list.elems.len()]);
        }
        values
    }
}

fn lists_in(args: &[Arg], items: &mut [Item]) -> Vec<ExprArray> {
    let mut lists = Vec::new();
    each_list(args, items, &mut |list| {
        if let Expr::Array(list) = list {
            lists.push(list.clone());
        }
    });
    lists
}

fn each_list(args: &[Arg], items: &mut [Item], visit: &mut dyn FnMut(&mut Expr)) {
    for item in items {
        let Some(arg) = args.iter().find(|arg| arg.name == item.key()) else { continue };
        let shape = if let ArgKind::Composite(whole) = &arg.kind { Some(&whole.shape) } else { None };
        item.value_mut().into_iter().for_each(|written| each_list_in(written, shape, visit));
    }
}

/// Visits `written` if it is a list, and else the lists in its fields. Only what is passed whole has a `shape`.
fn each_list_in(written: &mut Expr, shape: Option<&Shape>, visit: &mut dyn FnMut(&mut Expr)) {
    let mut in_field = |name: String, value: &mut Expr, members: &[Member]| {
        let member = members.iter().find(|member| member.name == name);
        member.into_iter().for_each(|member| each_list_in(value, Some(&member.shape), visit));
    };
    match (written, shape) {
        (Expr::Struct(literal), Some(Shape::Struct { members, .. })) => {
            literal.fields.iter_mut().for_each(|field| in_field(member_name(&field.member), &mut field.expr, members));
        }
        (Expr::Call(literal), Some(Shape::Struct { members, .. })) => {
            literal.args.iter_mut().enumerate().for_each(|(at, value)| in_field(at.to_string(), value, members));
        }
        (Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }), _) => {
            each_list_in(expr, shape, visit);
        }
        (list @ Expr::Array(_), _) if has_spare_brackets(list, shape) => visit(list),
        _ => {}
    }
}

/// Whether `written` has more levels of brackets than a value of this shape: `[1.0, 2.0]` is one `[f32; 2]`, and
/// `[[1.0, 2.0]]` is a list of them.
fn has_spare_brackets(written: &Expr, shape: Option<&Shape>) -> bool {
    match (bare(written), shape) {
        (Expr::Array(array), Some(Shape::Array { of, .. })) => {
            array.elems.iter().all(|item| has_spare_brackets(item, Some(of)))
        }
        (Expr::Repeat(repeat), Some(Shape::Array { of, .. })) => has_spare_brackets(&repeat.expr, Some(of)),
        (written, _) => matches!(written, Expr::Array(_) | Expr::Repeat(_)),
    }
}
