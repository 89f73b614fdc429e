//! Describes many sizes as one range: which of them vary freely, and how the others follow.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use tune_spec::limits;

/// A size that has more values than this keeps changing. So many alike values are no coincidence, either.
pub(super) const FEW_VALUES: usize = 8;

/// A size's name, and its value in each shape.
pub(super) struct Column {
    pub(super) arg: usize,
    pub(super) name: String,
    pub(super) values: Vec<i64>,
}

/// What a workload says of the sizes that vary.
#[derive(Default)]
pub(super) struct RangeText {
    /// By argument. The axes must be written before those that follow from them.
    pub(super) axes: BTreeMap<usize, String>,
    pub(super) derived: BTreeMap<usize, String>,
    pub(super) within: Vec<String>,
}

impl Column {
    fn ends(&self) -> [i64; 2] {
        [self.values.iter().min(), self.values.iter().max()].map(|end| end.copied().unwrap_or(0))
    }

    /// The expression of `axes` that has this column's values, if a simple one does.
    fn as_expression(&self, axes: &[&Column]) -> Option<String> {
        let pairs =
            axes.iter().enumerate().flat_map(|(at, first)| axes[at..].iter().map(move |second| (first, second)));
        let mut terms = Vec::from_iter(axes.iter().map(|it| (it.name.clone(), it.combined(it, |value, _| value))));
        for (a, b) in pairs {
            terms.push((format!("{} * {}", a.name, b.name), a.combined(b, |a, b| a * b)));
            terms.push((format!("({} + {})", a.name, b.name), a.combined(b, |a, b| a + b)));
        }
        terms.iter().find_map(|(term, values)| self.as_line_in(term, values))
    }

    fn combined(&self, other: &Self, combine: fn(i128, i128) -> i128) -> Vec<i128> {
        self.values.iter().zip(&other.values).map(|(a, b)| combine((*a).into(), (*b).into())).collect()
    }

    /// This column as a whole multiple of a `term` that has these `values`, plus a constant.
    fn as_line_in(&self, term: &str, values: &[i128]) -> Option<String> {
        let points = || values.iter().zip(&self.values).map(|(x, y)| (*x, i128::from(*y)));
        let (x, y) = points().next()?;
        let slope = points().find(|other| other.0 != x).map(|other| (other.1 - y) / (other.0 - x))?;
        let rest = y.checked_sub(slope.checked_mul(x)?)?;
        if slope == 0 || points().any(|(x, y)| slope.checked_mul(x).and_then(|it| it.checked_add(rest)) != Some(y)) {
            return None;
        }
        let multiple = if slope.abs() == 1 { term.to_owned() } else { format!("{} * {term}", slope.abs()) };
        Some(match (slope > 0, rest.cmp(&0)) {
            (false, _) => format!("{rest} - {multiple}"),
            (true, Ordering::Equal) => multiple,
            (true, Ordering::Greater) => format!("{multiple} + {rest}"),
            (true, Ordering::Less) => format!("{multiple} - {}", -rest),
        })
    }
}

/// The range that has all the shapes with these `columns`, each of which varies; `None` if no range can.
pub(super) fn describe(mut columns: Vec<Column>) -> Option<RangeText> {
    // What follows from a size spreads at least as far as that does.
    columns.sort_by_key(|column| (column.ends()[1].abs_diff(column.ends()[0]), column.ends()[1]));
    let (mut axes, mut derived) = (Vec::<&Column>::new(), BTreeMap::new());
    for column in &columns {
        match column.as_expression(&axes) {
            Some(expression) => _ = derived.insert(column.arg, expression),
            None if axes.len() < limits::AXES && column.ends()[0] >= 0 => axes.push(column),
            None => return None,
        }
    }
    axes.sort_by_key(|axis| axis.arg);
    let mut within = Vec::from_iter(axes.iter().filter_map(|axis| {
        let grain = 1i64 << axis.values.iter().map(|value| value.trailing_zeros()).min()?.min(62);
        (grain > 1).then(|| format!("{} % {grain} == 0", axis.name))
    }));
    // Sizes that are never large together would otherwise be tuned so, at great cost.
    let product = |size: &dyn Fn(&Column) -> i64| axes.iter().map(|axis| size(axis)).try_fold(1i64, i64::checked_mul);
    let products = (0..axes.first()?.values.len()).map(|shape| product(&|axis| axis.values[shape]));
    let largest = products.collect::<Option<Vec<_>>>()?.into_iter().max()?;
    if product(&|axis| axis.ends()[1]).is_none_or(|corner| corner / 2 > largest) {
        within.push(format!("{} <= {largest}", Vec::from_iter(axes.iter().map(|axis| axis.name.as_str())).join(" * ")));
    }
    let axes = axes.iter().map(|axis| (axis.arg, format!("{}..={}", axis.ends()[0], axis.ends()[1]))).collect();
    Some(RangeText { axes, derived, within })
}
