//! Turns a closure into an expression, since a closure cannot be sent to a worker.

use std::iter::zip;
use tune_spec::expr::{Binary, Expr, Value};
use tune_spec::function::Param;

/// The most combinations of values that one closure is called with.
const MOST_COMBINATIONS: usize = 1 << 18;

/// For each of the `N` results of `value`, a tree of `if`s over the parameters in `uses` that gives it.
///
/// `value` gets a position for every parameter. Where it gives `None`, the expressions have no value either.
pub fn tabulate<const N: usize>(
    params: &[Param],
    uses: &[usize],
    mut value: impl FnMut(&[u32]) -> Option<[i64; N]>,
) -> Result<[Expr; N], String> {
    if uses.iter().fold(1usize, |count, &param| count.saturating_mul(params[param].values.len())) > MOST_COMBINATIONS {
        return Err(format!("its parameters pass the limit of {MOST_COMBINATIONS} combinations"));
    }
    Ok(branch(params, uses, &mut vec![0; params.len()], &mut value))
}

fn branch<const N: usize>(
    params: &[Param],
    uses: &[usize],
    at: &mut [u32],
    value: &mut impl FnMut(&[u32]) -> Option<[i64; N]>,
) -> [Expr; N] {
    let Some((&param, rest)) = uses.split_first() else {
        let undefined = || Expr::Binary(Binary::Div, Box::new(int(1)), Box::new(int(0)));
        return value(at).map_or_else(|| std::array::from_fn(|_| undefined()), |values| values.map(int));
    };
    let mut by_value: Vec<(i64, u32)> = zip(params[param].values.iter().copied(), 0..).collect();
    by_value.sort_unstable();
    let mut steps: [Vec<(i64, Expr)>; N] = std::array::from_fn(|_| Vec::new());
    for (from, position) in by_value {
        at[param] = position;
        for (steps, tree) in zip(&mut steps, branch(params, rest, at, value)) {
            // So a side that ignores a parameter does not test it.
            if steps.last().is_none_or(|(_, last)| *last != tree) {
                steps.push((from, tree));
            }
        }
    }
    steps.map(|steps| bisect(param, steps))
}

/// Each step holds from its value up to the next one's. There is at least one.
fn bisect(param: usize, mut steps: Vec<(i64, Expr)>) -> Expr {
    if steps.len() == 1 {
        return steps.swap_remove(0).1;
    }
    let upper = steps.split_off(steps.len() / 2);
    let is_lower = Expr::Binary(Binary::Lt, Box::new(Expr::Constant(param)), Box::new(int(upper[0].0)));
    Expr::If(Box::new(is_lower), Box::new(bisect(param, steps)), Box::new(bisect(param, upper)))
}

pub(super) fn int(value: i64) -> Expr {
    Expr::Literal(Value::Int(value))
}

#[test]
fn the_expressions_give_what_the_closure_does() {
    use tune_spec::{eval::Env, function::ParamKind};
    let param = |values: &[i64]| Param {
        name: String::new(),
        values: values.to_vec(),
        kind: ParamKind::Int,
        condition: None,
        default: None,
    };
    let params = [param(&[8, -3, 0, 5, 1]), param(&[7, 9]), param(&[2, 64, 4])];
    let closure = |a: i64, c: i64| Some([c.checked_div(a)?, c, 1]);
    let trees =
        tabulate(&params, &[2, 0], |at| closure(params[0].values[at[0] as usize], params[2].values[at[2] as usize]));
    for (&a, &c) in params[0].values.iter().flat_map(|a| params[2].values.iter().map(move |c| (a, c))) {
        let env = Env { constants: &[a, 9, c], ..Env::default() };
        let got: Option<Vec<i64>> = trees.iter().flatten().map(|tree| env.int(tree).ok()).collect();
        assert_eq!(got, closure(a, c).map(Vec::from), "{a} {c}");
    }
    let wide = [param(&[0; 1000]), param(&[0; 1000])];
    assert!(tabulate(&wide, &[0, 1], |_| Some([0])).unwrap_err().contains("limit"));
}
