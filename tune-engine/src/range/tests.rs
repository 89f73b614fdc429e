//! Rules for times that are known exactly.

use super::*;
use std::collections::BTreeSet;

/// A row for each of `sizes`, with `count` configurations. A `time` of zero is invalid.
fn rows(sizes: &[Vec<i64>], count: usize, time: impl Fn(usize, &[i64]) -> f64) -> Vec<TimesAtSize> {
    let cell = |time: f64| if time == 0.0 { Time::Invalid } else { Time::Measured(time) };
    let row = |sizes: &Vec<i64>| TimesAtSize {
        sizes: sizes.clone(),
        times: (0..count).map(|at| cell(time(at, sizes))).collect(),
    };
    sizes.iter().map(row).collect()
}

fn doublings() -> Vec<Vec<i64>> {
    (1..=12).map(|power| vec![1 << power]).collect()
}

fn odd_doublings() -> Vec<Vec<i64>> {
    (1..=12).map(|power| vec![(1 << power) - 1]).collect()
}

/// The leaves of a rule for one axis, as their greatest sizes and their configurations.
fn fitted(rows: &[TimesAtSize]) -> Vec<(i64, Vec<usize>)> {
    fit(rows, &[2..=4096], 0.12).leaves.into_iter().map(|leaf| (*leaf.bounds[0].end(), leaf.configs)).collect()
}

#[test]
fn the_best_for_the_middle_gets_a_region_even_if_one_config_wins_both_ends() {
    let rows = rows(&doublings(), 3, |config, sizes| match (config, sizes[0]) {
        (1, 64..=128) => 0.5,
        _ => [1.0, 3.0, 1.01][config],
    });
    assert_eq!(fitted(&rows), [(45, vec![0]), (181, vec![1]), (4096, vec![0])]);
}

#[test]
fn noise_makes_no_region() {
    let noise = |config: usize, sizes: &[i64]| fastrand::Rng::with_seed(sizes[0] as u64 * 7 + config as u64).f64();
    assert_eq!(fitted(&rows(&doublings(), 10, |config, sizes| 1.0 + 0.03 * noise(config, sizes))).len(), 1);
}

#[test]
fn no_more_than_eight_are_kept_though_each_size_has_its_own_best() {
    let rows = rows(&doublings(), 12, |config, sizes| 1.0 + f64::from(sizes[0].ilog2().abs_diff(config as u32 + 1)));
    let rule = fit(&rows, &[2..=4096], 0.12);
    assert_eq!(rule.kept().len(), 8);
    assert!(rows.iter().all(|row| row.times[rule.choice(row).unwrap()].nanos() <= Some(2.0)));
}

#[test]
fn a_region_lists_the_next_best_for_the_sizes_that_its_best_rules_out() {
    let sizes = [4, 6, 7, 8, 1024, 1027, 2048].map(|size| vec![size]);
    // Vectors of one, two and four, and a configuration that is best for large multiples of eight.
    let rows = rows(&sizes, 4, |config, sizes| match config {
        _ if sizes[0] % (1 << config) != 0 => 0.0,
        3 if sizes[0] < 100 => 9.0,
        _ => 1.0 / f64::from(1 << config),
    });
    assert_eq!(fitted(&rows), [(90, vec![2, 1, 0]), (4096, vec![3, 2, 1, 0])]);
}

#[test]
fn two_axes_are_split_where_each_matters() {
    let sizes: Vec<Vec<i64>> = (0..36).map(|at| vec![1 << (at / 6 * 2), 1 << (at % 6 * 2)]).collect();
    let best = |sizes: &[i64]| if sizes[0] < 8 { 0 } else { 1 + usize::from(sizes[1] > 100) };
    let rows = rows(&sizes, 3, |config, sizes| if config == best(sizes) { 1.0 } else { 2.0 });
    let rule = fit(&rows, &[1..=1024, 1..=1024], 0.12);
    assert!(rule.leaves.len() <= 4 && rows.iter().all(|row| rule.choice(row) == Some(best(&row.sizes))), "{rule:?}");
}

#[test]
fn sizes_are_added_only_where_a_wrong_choice_would_cost() {
    let rows = rows(&doublings(), 3, |config, sizes| match sizes[0] {
        ..=8 => [1.0, 1.05, 9.0][config],
        9..=300 => [1.05, 1.0, 2.0][config],
        _ => [9.0, 2.0, 1.0][config],
    });
    let added = sizes_to_add(&rows, &fit(&rows, &[2..=4096], 0.12));
    assert!(matches!(added.concat()[..], [320..=400]), "{added:?}");
}

#[test]
fn the_shortlist_covers_every_size_twice() {
    let times = [[1.0, 4.0], [1.1, 5.0], [4.0, 1.0], [0.0, 1.1], [9.0, 9.0]];
    let rows = rows(&[vec![1], vec![2]], 5, |config, sizes| times[config][sizes[0] as usize - 1]);
    let mut chosen = choose_shortlist(&rows, &[8, 8]);
    chosen[..2].sort_unstable();
    assert_eq!(chosen, [0, 2, 1, 3]);
}

#[test]
fn the_luck_of_remainders_makes_no_region_and_a_true_border_does() {
    let sizes: Vec<Vec<i64>> = (0..40).map(|at| vec![(8.0 * 1.13f64.powi(at)) as i64]).collect();
    let regions = |time: &dyn Fn(usize, &[i64]) -> f64| {
        let rows = rows(&sizes, 2, time);
        fit(&rows, &[2..=4096], cost_of_region(&rows, &[2..=4096])).leaves.len()
    };
    let is_lucky = |size: i64| sizes.iter().step_by(3).any(|lucky| lucky[0] == size);
    assert_eq!(regions(&|config, sizes| [1.0, if is_lucky(sizes[0]) { 0.7 } else { 2.0 }][config]), 1);
    assert_eq!(regions(&|config, sizes| [1.0, if sizes[0] > 500 { 0.9 } else { 2.0 }][config]), 2);
}

/// The rule that the tuner would make if each of its misses were confirmed.
fn mended(rows: &[TimesAtSize], bounds: &[RangeInclusive<i64>]) -> Rule {
    let (fitted, mut confirmed) = (fit(rows, bounds, 4.0), BTreeSet::new());
    loop {
        let (rule, before) = (with_exceptions(fitted.clone(), rows, bounds, &confirmed), confirmed.len());
        confirmed.extend(misses(rows, bounds, &rule));
        if confirmed.len() == before {
            return rule;
        }
    }
}

#[test]
fn an_exception_spans_only_the_measured_sizes_that_gain_and_needs_confirming() {
    let rows = rows(&odd_doublings(), 2, |config, sizes| match (config, sizes[0]) {
        (1, 1 | 127 | 255) => 0.7,
        _ => [1.0, 2.0][config],
    });
    let (bounds, fitted) = ([0..=4096], fit(&rows, &[0..=4096], 4.0));
    assert_eq!(with_exceptions(fitted.clone(), &rows, &bounds, &BTreeSet::new()), fitted);
    let regions = mended(&rows, &bounds).leaves.into_iter().map(|leaf| (leaf.bounds[0].clone(), leaf.configs[0]));
    assert_eq!(Vec::from_iter(regions), [(0..=1, 1), (2..=126, 0), (127..=255, 1), (256..=4096, 0)]);
}

#[test]
fn an_exception_reaches_halfway_to_a_neighbour_that_would_lose_less_than_it_gains() {
    let rows = rows(&odd_doublings(), 2, |config, sizes| match (config, sizes[0]) {
        (1, 127) => 0.7,
        (1, 63) => 1.2,
        _ => [1.0, 2.0][config],
    });
    assert_eq!(mended(&rows, &[1..=4096]).leaves[1], Leaf { bounds: vec![90..=127], configs: vec![1, 0] });
}

#[test]
fn what_gains_at_two_round_sizes_is_not_given_those_between_but_one_of_them_is_measured() {
    let rows = rows(&doublings(), 2, |config, sizes| [1.0, if sizes[0] >= 2048 { 0.7 } else { 2.0 }][config]);
    let rule = mended(&rows, &[2..=4096]);
    assert_eq!([2048, 2049, 4095, 4096].map(|size| rule.leaf_of(&[size]).unwrap().configs[0]), [1, 0, 0, 1]);
    assert!(sizes_to_add(&rows, &rule).contains(&vec![2896]));
}

#[test]
fn whatever_the_times_no_corner_is_far_from_its_best_and_the_regions_tile_the_range() {
    for seed in 0..60 {
        let (mut rng, axes) = (fastrand::Rng::with_seed(seed), 1 + seed as usize % 3);
        let bounds = vec![1..=16; axes];
        let all: Vec<Vec<i64>> =
            (0..1 << (4 * axes)).map(|at| (0..axes).map(|axis| 1 + (at >> (4 * axis)) % 16).collect()).collect();
        let is_corner = |sizes: &[i64]| sizes.iter().all(|size| [1, 16].contains(size));
        let sizes = Vec::from_iter(all.iter().filter(|sizes| is_corner(sizes) || rng.usize(..all.len()) < 12).cloned());
        let rng = std::cell::RefCell::new(rng);
        let rows = rows(&sizes, 12, |config, _| match rng.borrow_mut().f64() {
            ..0.1 if config > 0 => 0.0,
            chance => 1.0 + chance,
        });
        let rule = mended(&rows, &bounds);
        for row in &rows {
            let most = if is_corner(&row.sizes) { 1.15 } else { [1.25, 2.0, 2.0][axes - 1] };
            assert!(row.slowdown(rule.choice(row).unwrap()).unwrap() <= most, "seed {seed}, at {:?}", row.sizes);
        }
        for sizes in &all {
            let has_it = |leaf: &&Leaf| leaf.bounds.iter().zip(sizes).all(|(bounds, size)| bounds.contains(size));
            assert_eq!(Vec::from_iter(rule.leaves.iter().filter(has_it)), [rule.leaf_of(sizes).unwrap()], "{seed}");
        }
    }
}

#[test]
fn the_best_for_a_corner_joins_a_full_shortlist_before_that_for_a_worse_size() {
    let rows = rows(&doublings(), 4, |config, sizes| match (config, sizes[0]) {
        (1, 64) => 0.5,
        (2, 4096) | (3, 512) => 0.85,
        _ => [1.0, 3.0, 3.0, 3.0][config],
    });
    assert_eq!([1, 4].map(|most| overlooked(&rows, &[2..=4096], &[0], most)), [vec![2], vec![2, 1]]);
}
