//! Which parameters matter.

use std::collections::BTreeMap;
use tune_spec::config::Config;

/// What the timed configurations say of one parameter.
pub(super) struct Effect {
    pub(super) param: usize,
    /// The share of the variance in log time that its value explains, from 0 to 1.
    pub(super) share: f64,
    /// The least time with each value, by the value's position.
    pub(super) best: BTreeMap<u32, f64>,
}

/// The parameters that took more than one value, those that explain most first.
pub(super) fn effects(timed: &[(&Config, f64)]) -> Vec<Effect> {
    let count = timed.len() as f64;
    let mean = timed.iter().map(|(_, time)| time.ln()).sum::<f64>() / count;
    let total: f64 = timed.iter().map(|(_, time)| (time.ln() - mean).powi(2)).sum();
    let effect = |param: usize| {
        let mut groups = BTreeMap::<u32, Vec<f64>>::new();
        timed.iter().for_each(|(config, time)| groups.entry(config.0[param]).or_default().push(*time));
        let offset = |times: &Vec<f64>| times.iter().map(|time| time.ln() - mean).sum::<f64>();
        let between: f64 = groups.values().map(|times| offset(times).powi(2) / times.len() as f64).sum();
        // Omega squared, which takes off what so many groups would explain by chance.
        let values = groups.len() as f64;
        let within = (total - between) / (count - values).max(1.0);
        let share = if total > 1e-12 { (between - (values - 1.0) * within) / (total + within) } else { 0.0 };
        let least = |(at, times): (u32, Vec<f64>)| (at, times.into_iter().fold(f64::INFINITY, f64::min));
        Effect { param, share: share.clamp(0.0, 1.0), best: groups.into_iter().map(least).collect() }
    };
    let params = timed.first().map_or(0, |(config, _)| config.0.len());
    let mut effects: Vec<_> = (0..params).map(effect).filter(|effect| effect.best.len() > 1).collect();
    effects.sort_by(|a, b| b.share.total_cmp(&a.share));
    effects
}

#[test]
fn a_parameter_gets_the_share_that_it_explains() {
    let configs: Vec<_> = (0..400).map(|at| Config(vec![at % 100, at / 100 % 2, 7, at / 200])).collect();
    // Log times are 2 and 1 apart, so the variances are as 4 to 1.
    let time = |config: &Config| f64::from(config.0[1] + 2 * config.0[3]).exp();
    let found = effects(&configs.iter().map(|config| (config, time(config))).collect::<Vec<_>>());
    let shares: Vec<_> = found.iter().map(|effect| (effect.param, (effect.share * 100.0).round())).collect();
    assert_eq!(shares, [(3, 80.0), (1, 20.0), (0, 0.0)]);
    assert_eq!(found[0].best, BTreeMap::from([(0, 1.0), (1, 2f64.exp())]));
}
