//! What the benchmarks share: data, a fair race, and libraries that are loaded only when a benchmark runs.

pub mod winners;

use anyhow::{Context, Result, ensure};
use std::time::{Duration, Instant};

/// Turns that each call gets. Taking turns spreads a busy spell of the machine over all of them.
const ROUNDS: usize = 7;

/// How a race is run.
#[derive(Clone, Copy)]
struct Pace {
    /// How long a turn lasts, if one call is shorter.
    turn: Duration,
    /// The pause before each turn.
    rest: Duration,
}

/// A call that returns when its work is done.
pub type Call<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// The seconds that one call takes.
pub fn time(call: &mut Call) -> Result<f64> {
    let started = Instant::now();
    call()?;
    Ok(started.elapsed().as_secs_f64())
}

/// For each call, the median over the rounds of its fastest time in a round, in seconds.
pub fn race<const N: usize>(calls: [Call; N]) -> Result<[f64; N]> {
    // OpenBLAS's threads spin for a while after a call, and would take the cores from whoever is next.
    race_at(Pace { turn: Duration::from_millis(150), rest: Duration::from_millis(120) }, calls)
}

/// [`race`] without the pauses: for a GPU, which lowers its clock when it rests, or where no peer's threads spin.
pub fn race_without_rest<const N: usize>(calls: [Call; N]) -> Result<[f64; N]> {
    race_at(Pace { turn: Duration::from_millis(60), rest: Duration::ZERO }, calls)
}

fn race_at<const N: usize>(pace: Pace, mut calls: [Call; N]) -> Result<[f64; N]> {
    // The first call compiles.
    calls.iter_mut().try_for_each(|call| call())?;
    let mut times = [[f64::INFINITY; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (call, times) in calls.iter_mut().zip(&mut times) {
            std::thread::sleep(pace.rest);
            times[round] = fastest_call(call, pace.turn)?;
        }
    }
    Ok(times.map(median))
}

/// Repeats a call for the length of a turn, and gives the seconds of its fastest time.
pub fn fastest_call(call: &mut Call, turn: Duration) -> Result<f64> {
    let (started, mut fastest) = (Instant::now(), time(call)?);
    while started.elapsed() < turn {
        fastest = fastest.min(time(call)?);
    }
    Ok(fastest)
}

/// The middle one of an odd number of times.
fn median<const N: usize>(mut times: [f64; N]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[N / 2]
}

/// Seeded numbers from -1 to 1.
pub fn numbers(len: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * random.f32() - 1.0).collect()
}

/// Checks that a peer computed what we did, to a thousandth of the largest value.
pub fn check_agreement(peer: &str, ours: &[f32], theirs: &[f32]) -> Result<()> {
    let slack = 1e-3 * theirs.iter().fold(0.0, |most: f32, value| most.max(value.abs()));
    let agrees = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= slack);
    ensure!(agrees && slack > 0.0, "the result differs from {peer}'s");
    Ok(())
}

/// A shared library, which stays loaded: its threads may outlive its last call.
pub struct Library(&'static libloading::Library);

impl Library {
    /// Loads the first of `names` that the system has; `cure` says how to get one.
    pub fn load(names: &[&str], cure: &str) -> Result<Self> {
        // SAFETY: these are the peers' own libraries, whose initialisers are sound.
        let library = names.iter().find_map(|name| unsafe { libloading::Library::new(*name) }.ok());
        let library = library.with_context(|| format!("cannot load {}\nhelp: {cure}", names.join(" or ")))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// One of its functions.
    ///
    /// # Safety
    /// `F` is a pointer to a function with that one's signature.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name) }?)
    }
}

#[test]
fn a_wrong_or_empty_result_does_not_agree() {
    assert!(check_agreement("it", &[1.0, 100.05], &[1.0, 100.0]).is_ok());
    for ours in [&[1.0, 101.0][..], &[f32::NAN, 100.0], &[1.0]] {
        assert!(check_agreement("it", ours, &[1.0, 100.0]).is_err());
    }
    assert!(check_agreement("it", &[0.0], &[0.0]).is_err());
}
