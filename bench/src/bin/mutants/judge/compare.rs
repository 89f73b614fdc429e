//! Compares the memory after a mutant's call with that after the original's.

use super::device_run::Arena;
use std::iter::zip;
use tune_core::tuning::Tolerance;
use tune_core::{Field, Number, with_number};
use tune_engine::problem::BufferLayout;

/// The output of a short buffer can be small by chance, and its rounding then this many times the tolerance.
const SMALL_BY_CHANCE: f64 = 100.0;
const SHORT_BUFFER: usize = 16;

pub struct Difference {
    pub description: String,
    /// If so, it counts only if it recurs with other data.
    pub may_be_rounding: bool,
}

/// The first way in which `got` is wrong. `want` is the original's memory, and `tolerances` has one for each buffer.
pub fn difference(
    arena: &Arena,
    layouts: &[BufferLayout],
    tolerances: &[Tolerance],
    [got, want]: [&[u8]; 2],
) -> Option<Difference> {
    if got == want {
        return None;
    }
    let certain = |description| Some(Difference { description, may_be_rounding: false });
    let starts = arena.places.iter().map(|place| place.start).chain([got.len()]);
    let mut guards = zip([0].into_iter().chain(arena.places.iter().map(|place| place.end)), starts);
    if guards.any(|(start, end)| got[start..end] != want[start..end]) {
        return certain("it writes outside a buffer".into());
    }
    zip(zip(layouts, tolerances), &arena.places).find_map(|((layout, tolerance), place)| {
        match [got, want].map(|memory| &memory[place.clone()]) {
            [got, want] if got == want => None,
            _ if !layout.is_written() => certain(format!("it changes `{}`", layout.name)),
            both => layout.all_fields().iter().find_map(|field| in_field(layout, field, *tolerance, both)),
        }
    })
}

/// A number may be off by `abs + rel * |want|`. The default `abs` is the most that the manual allows a long buffer.
fn in_field(layout: &BufferLayout, field: &Field, tolerance: Tolerance, both: [&[u8]; 2]) -> Option<Difference> {
    let [got, want] = both.map(|buffer| numbers(buffer, layout, field));
    let usual = match field.number {
        Number::F32 => 1e-4,
        Number::F64 => 1e-11,
        _ => 0.0,
    };
    let rel = tolerance.rel.unwrap_or(usual);
    let squares: f64 = want.iter().filter(|number| number.is_finite()).map(|number| number * number).sum();
    let abs = tolerance.abs.unwrap_or(rel * (squares / want.len() as f64).sqrt());
    let is_within = |at: usize, times: f64| {
        let (got, want) = (got[at], want[at]);
        // Where the original has no finite result, no result is wrong.
        !want.is_finite() || (got - want).abs() <= times * (abs + rel * want.abs())
    };
    let at = (0..want.len()).find(|at| !is_within(*at, 1.0))?;
    Some(Difference {
        description: format!(
            "`{}[{}]{}` is {:e}, not {:e}",
            layout.name,
            at / field.width(),
            field.path,
            got[at],
            want[at]
        ),
        may_be_rounding: want.len() < SHORT_BUFFER && (0..want.len()).all(|at| is_within(at, SMALL_BY_CHANCE)),
    })
}

fn numbers(buffer: &[u8], layout: &BufferLayout, field: &Field) -> Vec<f64> {
    let fields = buffer.chunks(layout.element_bytes()).map(|element| &element[field.offset..][..field.bytes()]);
    let each = fields.flat_map(|bytes| bytes.chunks(field.number.size()));
    with_number!(field.number, T => each.flat_map(|bytes| bytes.try_into()).map(|it| T::from_ne_bytes(it) as f64).collect())
}
