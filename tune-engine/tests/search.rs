//! What every strategy promises, and that the cleverer ones earn their keep on made-up kernels.

use std::collections::HashSet;
use std::sync::Arc;

use tune_engine::search::{History, Search, Strategy};
use tune_engine::space::{Dimension, Point, Space, SpaceBuilder};

const STRATEGIES: [&str; 7] = ["auto", "full", "random", "annealing", "pso", "linear", "neural"];

type Results = Vec<(Point, Option<f64>)>;
type Kernel = dyn Fn(&Point) -> Option<f64>;

fn grid(dimensions: usize, size: u32) -> SpaceBuilder {
    let dimension = |d| Dimension::numbers(format!("P{d}"), (0..size).map(|n| f64::from(1 << n)).collect());
    (0..dimensions).map(dimension).fold(Space::builder(), SpaceBuilder::dimension)
}

/// A few dozen points, with a choice, a condition, a constraint and a constant.
fn small() -> Arc<Space> {
    let builder = grid(2, 4)
        .dimension(Dimension::choices("LAYOUT", 3))
        .dimension(Dimension::numbers("PAD", vec![0.0, -1.5, 3.0]))
        .dimension(Dimension::numbers("SIZE", vec![7.0]))
        .only_if(3, &[0, 2], |at| at[2] == 1 && at[0] < 2)
        .constraint("sum", &[0, 1], |at| at[0] + at[1] < 4);
    Arc::new(builder.build().unwrap())
}

/// A time of 1 where every index is `centre`, rising all around.
fn bowl(centre: u32) -> impl Fn(&Point) -> Option<f64> {
    move |point| Some(1.0 + 0.1 * f64::from(point.indices().iter().map(|at| at.abs_diff(centre).pow(2)).sum::<u32>()))
}

fn start(space: &Arc<Space>, strategy: &str, seed: u64, evals: usize) -> Search {
    Search::new(space.clone(), &strategy.parse().unwrap(), seed, Some(evals))
}

/// Asks for `batch` points at a time and tells them in reverse.
fn run(search: &mut Search, evals: usize, batch: usize, time: impl Fn(&Point) -> Option<f64>) -> Results {
    for _ in 0..evals.div_ceil(batch) {
        let points: Vec<Point> = (0..batch).map_while(|_| search.ask()).collect();
        points.iter().rev().for_each(|point| search.tell(point, time(point)));
    }
    search.history().results().to_vec()
}

fn best(results: &Results) -> f64 {
    results.iter().filter_map(|result| result.1).fold(f64::INFINITY, f64::min)
}

fn mean_over_seeds(measure: impl Fn(u64) -> f64) -> f64 {
    (0..5).map(measure).sum::<f64>() / 5.0
}

#[test]
fn every_point_is_proposed_once_whatever_the_times() {
    let space = small();
    let times: [&Kernel; 5] =
        [&bowl(1), &|_| None, &|_| Some(0.0), &|point| (point.indices()[0] == 3).then_some(2.0), &|point| {
            Some([f64::NAN, f64::MAX, 1e-300, -1.0][point.indices()[1] as usize])
        }];
    for (strategy, batch) in STRATEGIES.into_iter().flat_map(|strategy| [1, 5, 100].map(|batch| (strategy, batch))) {
        for time in times {
            let mut search = start(&space, strategy, 1, 20);
            let mut tried: Vec<Point> = run(&mut search, 100, batch, time).into_iter().map(|result| result.0).collect();
            let mut all: Vec<Point> = space.points().collect();
            tried.sort();
            all.sort();
            assert_eq!(tried, all, "{strategy} in batches of {batch}");
            assert_eq!(search.ask(), None);
        }
    }
}

#[test]
fn spaces_of_one_point_and_uncounted_spaces_run_out() {
    let uncounted = grid(2, 4).constraint("order", &[0, 1], |at| at[0] <= at[1]).effort(0);
    for (builder, size) in [(grid(0, 1), 1), (grid(2, 1), 1), (uncounted, 10)] {
        let space = Arc::new(builder.build().unwrap());
        for strategy in STRATEGIES {
            assert_eq!(run(&mut start(&space, strategy, 0, 12), 12, 1, bowl(1)).len(), size, "{strategy}");
        }
    }
}

#[test]
fn a_seed_repeats_its_search() {
    let space = Arc::new(grid(4, 6).build().unwrap());
    for strategy in STRATEGIES {
        let [first, again, other] = [1, 1, 2].map(|seed| run(&mut start(&space, strategy, seed, 18), 18, 3, bowl(2)));
        assert_eq!(first, again, "{strategy}");
        assert_eq!(first == other, strategy == "full", "{strategy}");
    }
}

#[test]
fn every_setting_changes_the_search() {
    let space = Arc::new(grid(4, 6).build().unwrap());
    let outcome = |strategy: &str| {
        let mut search = start(&space, strategy, 1, 40);
        (run(&mut search, 40, 1, bowl(2)), search.note())
    };
    for (strategy, settings) in [
        ("annealing", &["temperature = 100"][..]),
        ("pso", &["swarm = 2", "global = 0", "local = 0", "random = 1"]),
        ("linear", &["samples = 9", "validation = 0.5"]),
        ("neural", &["hidden = 2"]),
    ] {
        let usual = outcome(strategy);
        assert!(settings.iter().all(|setting| outcome(&format!("{strategy}({setting})")) != usual), "{strategy}");
    }
}

#[test]
fn results_that_were_not_asked_for_count_once() {
    let space = small();
    for strategy in STRATEGIES {
        let mut search = start(&space, strategy, 0, 100);
        for point in space.points().skip(2) {
            search.tell(&point, Some(2.0));
            search.tell(&point, Some(1.0));
        }
        search.tell(&vec![3, 3, 0, 0, 0].into(), Some(0.5));
        search.tell(&vec![9].into(), Some(0.5));
        search.warm(&[(vec![9].into(), Some(1.0)), (vec![3, 3, 0, 0, 0].into(), Some(1.0))]);
        assert_eq!(search.history().best().unwrap().1, 2.0);
        let rest: HashSet<Point> = std::iter::from_fn(|| search.ask()).collect();
        assert_eq!(rest, space.points().take(2).collect(), "{strategy}");
    }
}

#[test]
fn guided_strategies_beat_random() {
    let space = Arc::new(grid(6, 8).build().unwrap());
    let excess = |strategy, evals| {
        mean_over_seeds(|seed| best(&run(&mut start(&space, strategy, seed, evals), evals, 1, bowl(5))) - 1.0)
    };
    let random = excess("random", 100);
    for (strategy, evals) in [("auto", 40), ("annealing", 100), ("pso", 100), ("linear", 100), ("neural", 100)] {
        let found = excess(strategy, evals);
        assert!(found < 0.6 * random, "{strategy}: {found} against {random}");
    }
}

#[test]
fn the_validation_error_tells_a_pattern_from_noise() {
    let space = Arc::new(grid(3, 8).build().unwrap());
    let slope = |point: &Point| Some(1.5f64.powi(point.indices()[0] as i32));
    let noise =
        |point: &Point| {
            Some(1.5f64.powi(
                fastrand::Rng::with_seed(point.indices().iter().fold(0, |n, &at| 8 * n + u64::from(at))).i32(0..8),
            ))
        };
    for strategy in ["linear(samples = 50)", "neural(samples = 50)"] {
        let error = |time: &Kernel| {
            let mut search = start(&space, strategy, 0, 51);
            run(&mut search, 51, 1, time);
            let note = search.note().unwrap();
            assert!(note.ends_with("on 10 results, after training on 40"), "{note}");
            note.split([' ', '%']).nth(2).unwrap().parse::<f64>().unwrap()
        };
        assert!(error(&slope) < 15.0 && error(&noise) > 50.0, "{strategy}");
    }
}

#[test]
fn auto_keeps_out_of_a_failing_region() {
    let space = Arc::new(grid(4, 8).build().unwrap());
    let time = |point: &Point| bowl(2)(point).filter(|_| point.indices()[0] < 4);
    let failures = mean_over_seeds(|seed| {
        run(&mut start(&space, "auto", seed, 30), 30, 1, time)[10..].iter().filter(|result| result.1.is_none()).count()
            as f64
    });
    assert!(failures < 4.0, "{failures} of 20 failed, where chance gives 10");
}

#[test]
fn auto_gains_from_a_similar_source_and_recovers_from_a_misleading_one() {
    let space = Arc::new(grid(5, 8).build().unwrap());
    let found = |source: Option<u32>, evals| {
        mean_over_seeds(|seed| {
            let mut search = start(&space, "auto", seed, evals);
            if let Some(centre) = source {
                let other_scale = |point: &Point| bowl(centre)(point).map(|time| time * 1e6);
                search.warm(&run(&mut start(&space, "random", seed + 100, 60), 60, 1, other_scale));
            }
            best(&run(&mut search, evals, 1, bowl(6)))
        })
    };
    let (warm, cold, misled) = (found(Some(6), 8), found(None, 8), found(Some(1), 40));
    assert!(warm < 1.4 && cold > 1.6 && misled < 1.3, "{warm} {cold} {misled}");
}

#[test]
fn auto_starts_with_powers_of_two_and_learns_when_they_are_slow() {
    let dimension = |d| Dimension::numbers(format!("P{d}"), (1..=12).map(f64::from).collect());
    let space = Arc::new((0..3).map(dimension).fold(Space::builder(), SpaceBuilder::dimension).build().unwrap());
    let powers = |point: &Point| point.indices().iter().filter(|&at| (at + 1).is_power_of_two()).count() as f64;
    let time = |point: &Point| bowl(5)(point).map(|time| time + 3.0 * powers(point));
    let share = |from: usize| {
        mean_over_seeds(|seed| {
            let results = run(&mut start(&space, "auto", seed, from + 8), from + 8, 1, time);
            results[from..].iter().map(|result| powers(&result.0)).sum::<f64>() / 24.0
        })
    };
    let (first, later) = (share(0), share(16));
    assert!(first > 0.6 && later < 0.15, "{first}, then {later}, where chance gives a third");
}

#[test]
fn a_space_of_a_quadrillion_is_searched() {
    let all: Vec<usize> = (0..15).collect();
    let space = Arc::new(grid(15, 10).constraint("sum", &all, |at| at.iter().sum::<u32>() < 70).build().unwrap());
    for strategy in STRATEGIES {
        let results = run(&mut start(&space, strategy, 0, 16), 16, 2, bowl(3));
        assert_eq!(results.iter().filter(|result| space.contains(&result.0)).count(), 16, "{strategy}");
    }
}

#[test]
fn a_users_strategy_is_followed_and_kept_to_the_rules() {
    struct Stubborn;
    impl Strategy for Stubborn {
        fn ask(&mut self, history: &History) -> Option<Point> {
            Some(if history.results().len() < 3 { vec![1, 2] } else { vec![99] }.into())
        }
    }
    let mut search = Search::with_strategy(Arc::new(grid(2, 3).build().unwrap()), Box::new(Stubborn), 0, None);
    let results = run(&mut search, 20, 1, bowl(0));
    assert_eq!((results[0].0.indices(), results.len()), (&[1, 2][..], 9));
}
