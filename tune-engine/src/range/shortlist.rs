//! Chooses, among all that a search measured, the few configurations that are timed again across a range.

use super::table::{TimesAtSize, UNCOVERED, corners, far_ratio, loss};
use std::ops::RangeInclusive;

/// A configuration must take at least this much off the loss, summed over the sizes.
const LEAST_GAIN: f64 = 0.02;

/// Positions in the rows. The first set is the few that between them are best at every size. A search's times are noisy,
/// so each later set is chosen in the same way among those that are left. `most` has the most members of each set.
pub fn choose_shortlist(rows: &[TimesAtSize], most: &[usize]) -> Vec<usize> {
    let losses = |row: &TimesAtSize| row.regrets().into_iter().map(|regret| regret.map_or(UNCOVERED, loss)).collect();
    let losses: Vec<Vec<f64>> = rows.iter().map(losses).collect();
    let mut left: Vec<usize> = (0..losses.first().map_or(0, Vec::len)).collect();
    let mut chosen = Vec::new();
    for &members in most {
        let mut so_far = vec![UNCOVERED; rows.len()];
        for _ in 0..members {
            let gain = |config: usize| losses.iter().zip(&so_far).map(|(row, now)| (now - row[config]).max(0.0)).sum();
            let gains = left.iter().enumerate().map(|(at, config)| (at, gain(*config)));
            let best = gains.max_by(|(_, a): &(usize, f64), (_, b)| a.total_cmp(b));
            let Some((at, _)) = best.filter(|(_, gain)| *gain >= LEAST_GAIN) else { break };
            let config = left.remove(at);
            so_far.iter_mut().zip(&losses).for_each(|(now, row)| *now = now.min(row[config]));
            chosen.push(config);
        }
    }
    chosen
}

/// At most `most` others, for the rows at which all the `chosen` are far from the best: corners first, and then the
/// worst. What one size gains weighs little in the sums by which those were chosen.
pub fn overlooked(rows: &[TimesAtSize], bounds: &[RangeInclusive<i64>], chosen: &[usize], most: usize) -> Vec<usize> {
    let (corners, mut all) = (corners(rows, bounds), chosen.to_vec());
    for _ in 0..most {
        let need = |(at, row): (usize, &TimesAtSize)| {
            let slowdown = all.iter().filter_map(|config| row.slowdown(*config)).fold(f64::INFINITY, f64::min);
            let (is_at_corner, least) = (corners.contains(&at), row.best()?);
            let best = row.times.iter().position(|time| time.nanos() == Some(least))?;
            (slowdown > far_ratio(is_at_corner)).then_some((is_at_corner, slowdown, best))
        };
        let needs = rows.iter().enumerate().filter_map(need);
        all.extend(needs.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., best)| best));
    }
    all.split_off(chosen.len())
}
