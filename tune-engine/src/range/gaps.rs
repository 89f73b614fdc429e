//! Finds where a rule is least sure: between neighbouring sizes of two regions, each of which is bad for the other.

use super::rule::Rule;
use super::table::{TimesAtSize, distance};

/// The least regret that a wrong choice in a gap must cost, for the gap to be looked at.
const LEAST_RISK: f64 = 0.08;
/// The least that a gap's risk times its width must be. A risk of 10% thus leaves a gap of 35%, and one of 100% a gap of 4%.
const LEAST_DOUBT: f64 = 0.03;

/// Sizes in the middle of the gaps, the most doubtful first.
pub fn sizes_to_add(rows: &[TimesAtSize], rule: &Rule) -> Vec<Vec<i64>> {
    let mut gaps = Vec::new();
    for (at, one) in rows.iter().enumerate() {
        for other in &rows[..at] {
            let (risk, width) =
                (risk(rule, one, other).max(risk(rule, other, one)), distance(&one.sizes, &other.sizes));
            let is_between = |row: &TimesAtSize| {
                distance(&row.sizes, &one.sizes).powi(2) + distance(&row.sizes, &other.sizes).powi(2)
                    < 0.999 * width * width
            };
            if risk >= LEAST_RISK && risk * width >= LEAST_DOUBT && !rows.iter().any(is_between) {
                gaps.push((risk.min(1.0) * width, one, other));
            }
        }
    }
    gaps.sort_by(|a, b| b.0.total_cmp(&a.0));
    let middle = |(number, (_, one, other)): (usize, &(f64, &TimesAtSize, &TimesAtSize))| {
        one.sizes.iter().zip(&other.sizes).map(|(a, b)| middle(*a, *b, number.is_multiple_of(2))).collect()
    };
    (rows.len()..).zip(&gaps).map(middle).collect()
}

/// How much more regret `row` would have in the region of `other`.
fn risk(rule: &Rule, row: &TimesAtSize, other: &TimesAtSize) -> f64 {
    let time_in_region_of = |of: &TimesAtSize| row.times[rule.leaf_of(&of.sizes)?.choice(row)?].nanos();
    time_in_region_of(other).zip(time_in_region_of(row)).map_or(0.0, |(there, here)| (there / here).ln())
}

/// The size halfway between two in proportion, or the roundest one near that.
fn middle(a: i64, b: i64, is_round: bool) -> i64 {
    let at = |share: f64| (a.min(b) as f64 * (a.max(b) as f64 / a.min(b) as f64).powf(share)).round() as i64;
    let (least, most) = (at(1.0 / 3.0), at(2.0 / 3.0));
    let roundest = (0..63).rev().map(|bits| most >> bits << bits).find(|size| *size >= least);
    roundest.filter(|_| is_round).unwrap_or(at(0.5))
}
