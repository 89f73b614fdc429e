//! Spaces against brute force, and at sizes brute force cannot reach.

use std::collections::{BTreeMap, BTreeSet};

use tune_engine::space::{Dimension, Point, Space, SpaceBuilder, SpaceError};

fn grid(dimensions: usize, size: u32) -> SpaceBuilder {
    let dimension = |d| Dimension::numbers(format!("P{d}"), (1..=size).map(f64::from).collect());
    (0..dimensions).map(dimension).fold(Space::builder(), SpaceBuilder::dimension)
}

/// Five dimensions of four values under a few random constraints.
fn random_description(seed: u64) -> (SpaceBuilder, BTreeSet<Point>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut builder = grid(5, 4);
    let mut valid: Vec<Vec<u32>> = (0..1024).map(|n| (0..5).map(|d| (n >> (2 * d)) & 3).collect()).collect();
    for c in 0..rng.u32(0..5) {
        let uses: Vec<usize> = (0..rng.u32(1..4)).map(|_| rng.usize(..5)).collect();
        let (read, modulus) = (uses.clone(), rng.u32(2..5));
        let test = move |at: &[u32]| read.iter().fold(c, |hash, &d| hash * 7 + at[d]) % modulus != 0;
        valid.retain(|at| test(at));
        builder = builder.constraint(format!("c{c}"), &uses, test);
    }
    (builder, valid.into_iter().map(Point::from).collect())
}

#[test]
fn counting_listing_and_nearest_agree_with_brute_force() {
    for seed in 0..100 {
        let (builder, valid) = random_description(seed);
        let Ok(space) = builder.build() else {
            assert!(valid.is_empty());
            continue;
        };
        assert_eq!(space.count(), Some(valid.len() as u64));
        assert_eq!(space.points().collect::<BTreeSet<_>>(), valid);
        let target = [3, 0, 2, 1, 3];
        let distance =
            |point: &Point| point.indices().iter().zip(target).map(|(a, b)| a.abs_diff(b).pow(2)).sum::<u32>();
        assert_eq!(Some(distance(&space.nearest(&target))), valid.iter().map(distance).min());
    }
}

#[test]
fn an_uncounted_space_has_the_same_members() {
    for (builder, valid) in (0..50).map(random_description).filter(|(_, valid)| !valid.is_empty()) {
        let space = builder.effort(0).build().unwrap();
        assert_eq!(space.points().count(), valid.len());
        assert_eq!(space.points().collect::<BTreeSet<_>>(), valid);
        assert!((0..20).all(|seed| valid.contains(&space.sample(seed))));
        assert!(valid.contains(&space.nearest(&[3, 0, 2, 1, 3])));
    }
}

#[test]
fn samples_are_uniform() {
    let space = grid(2, 4).constraint("triangle", &[0, 1], |at| at[1] <= at[0]).build().unwrap();
    let mut hits = BTreeMap::new();
    (0..10_000).for_each(|seed| *hits.entry(space.sample(seed)).or_insert(0) += 1);
    assert_eq!(hits.len(), 10);
    assert!(hits.values().all(|hits| (850..1150).contains(hits)), "{hits:?}");
}

#[test]
fn a_chain_of_constraints_over_a_huge_space_is_counted() {
    let ascending = |builder: SpaceBuilder, d| builder.constraint("order", &[d, d + 1], move |at| at[d] <= at[d + 1]);
    // Multisets of 15 from 10 values: 24 choose 9.
    assert_eq!((0..14).fold(grid(15, 10), ascending).build().unwrap().count(), Some(1_307_504));
    assert_eq!(grid(15, 10).build().unwrap().count(), Some(10u64.pow(15)));
    assert_eq!(grid(30, 10).build().unwrap().count(), None);
}

#[test]
fn rare_points_under_one_wide_constraint_are_found() {
    let all: Vec<usize> = (0..15).collect();
    for sum in [12, 125] {
        let space = grid(15, 10).constraint("sum", &all, move |at| at.iter().sum::<u32>() == sum).build().unwrap();
        let drawn: BTreeSet<_> = (0..100).map(|seed| space.sample(seed)).collect();
        assert!(drawn.len() > 95 && drawn.iter().all(|point| space.contains(point)));
    }
    let error = grid(15, 10).constraint("never", &all, |_| false).build().unwrap_err();
    assert_eq!(error, SpaceError::NoneFound { constraint: "never".into() });
}

#[test]
fn a_conditional_dimension_is_pinned() {
    let space = grid(2, 3).only_if(1, &[0], |at| at[0] == 2).build().unwrap();
    assert_eq!(space.count(), Some(5));
    assert!(!space.contains(&vec![0, 1].into()));
    assert!(!space.is_active(&vec![0, 0].into(), 1) && space.is_active(&vec![2, 0].into(), 1));
}

#[test]
fn an_empty_space_names_the_constraint_that_emptied_it() {
    let builder = grid(2, 4)
        .constraint("low", &[0], |at| at[0] < 2)
        .constraint("sum", &[0, 1], |at| at[0] + at[1] > 4)
        .constraint("odd", &[1], |at| at[1] % 2 == 1);
    assert_eq!(builder.build().unwrap_err(), SpaceError::Empty { constraint: "sum".into() });
    let constant = grid(1, 2).constraint("gpu", &[], |_| false);
    assert_eq!(constant.build().unwrap_err(), SpaceError::Empty { constraint: "gpu".into() });
}

#[test]
fn malformed_descriptions_are_errors() {
    assert!(matches!(grid(1, 0).build(), Err(SpaceError::Values { .. })));
    assert!(matches!(grid(257, 1).build(), Err(SpaceError::TooManyDimensions { .. })));
    assert!(matches!(grid(1, 2).constraint("c", &[1], |_| true).build(), Err(SpaceError::Uses { .. })));
    assert!(matches!(grid(2, 2).only_if(0, &[1], |_| true).build(), Err(SpaceError::Uses { .. })));
    let nan = Space::builder().dimension(Dimension::numbers("X", vec![f64::NAN]));
    assert!(matches!(nan.build(), Err(SpaceError::Values { .. })));
}

#[test]
fn no_dimensions_make_one_point() {
    let space = Space::builder().build().unwrap();
    assert_eq!(space.points().collect::<Vec<_>>(), [Point::from(Vec::new())]);
    assert!(!space.contains(&vec![0].into()));
}
