//! Which parameters matter.

use std::collections::BTreeMap;

/// What the timed configurations say of one parameter.
pub(super) struct Effect {
    /// The share of the variance in log time that its value explains, from 0 to 1. It is unknown until a value repeats.
    pub(super) share: Option<f64>,
    /// The least time with each value, by the value's position.
    pub(super) best: BTreeMap<u32, f64>,
}

/// From the position of the parameter's value in each configuration, with its time. `None` if it never varied.
pub(super) fn effect(timed: &[(u32, f64)]) -> Option<Effect> {
    let mut groups = BTreeMap::<u32, Vec<f64>>::new();
    timed.iter().for_each(|(at, time)| groups.entry(*at).or_default().push(*time));
    let (count, values) = (timed.len() as f64, groups.len() as f64);
    let mean = timed.iter().map(|(_, time)| time.ln()).sum::<f64>() / count;
    let total: f64 = timed.iter().map(|(_, time)| (time.ln() - mean).powi(2)).sum();
    let offset = |times: &Vec<f64>| times.iter().map(|time| time.ln() - mean).sum::<f64>();
    let between: f64 = groups.values().map(|times| offset(times).powi(2) / times.len() as f64).sum();
    // Omega squared, which takes off what so many groups would explain by chance.
    let within = (total - between) / (count - values);
    let share = if total > 1e-12 { (between - (values - 1.0) * within) / (total + within) } else { 0.0 };
    let least = |(at, times): (u32, Vec<f64>)| (at, times.into_iter().fold(f64::INFINITY, f64::min));
    let share = (count > values).then(|| share.clamp(0.0, 1.0));
    (groups.len() > 1).then(|| Effect { share, best: groups.into_iter().map(least).collect() })
}

#[test]
fn a_parameter_gets_the_share_that_it_explains() {
    // Two parameters move the log time by 2 and by 1, so their variances are as 4 to 1.
    let time = |at: u32| f64::from(2 * (at / 200) + at / 100 % 2).exp();
    let of = |value: fn(u32) -> u32| effect(&(0..400).map(|at| (value(at), time(at))).collect::<Vec<_>>());
    let values: [fn(u32) -> u32; 5] = [|at| at / 200, |at| at / 100 % 2, |at| at % 100, |_| 7, |at| at];
    let shares = values.map(|value| Some((of(value)?.share? * 100.0).round()));
    assert_eq!(shares, [Some(80.0), Some(20.0), Some(0.0), None, None]);
    assert_eq!(of(values[0]).unwrap().best, BTreeMap::from([(0, 1.0), (1, 2f64.exp())]));
}
