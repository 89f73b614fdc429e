//! The harm that configurations were seen to do on one device.
//!
//! A record belongs to a kernel, and so outlasts edits of workloads and all timings. It is never deleted while the
//! kernel stays as it is. A later verification that passes marks it as cleared, and [`Faults::join`] keeps the later of
//! two states, so that merges can be made in any order and undo nothing.

use std::collections::BTreeMap;
use tune_core::tuning::Fault;

/// What something was verified against.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Circumstances {
    /// The type parameters; empty for a plain function.
    pub types: String,
    /// The [fingerprint of the kernel and the body](crate::instance::Instance::kernel_fingerprint).
    pub kernel: String,
    /// The [fingerprint of what counts as right](crate::instance::Instance::criteria_fingerprint).
    pub criteria: String,
    /// The version of the driver.
    pub driver: String,
    /// The version of the [rules of verifying](super::entry::CHECKS).
    pub checks: u32,
}

/// What did harm.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Culprit {
    /// The configuration with this text.
    Config(String),
    /// Every configuration, in each call that is as large as the sighting's in every size.
    Size,
    /// More configurations than formats 1 and 2 would list, in a search that tried this many.
    Unlisted {
        /// The length of that search.
        tried: u64,
    },
}

/// One harm that was seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sighting {
    /// What it was verified against.
    pub circumstances: Circumstances,
    /// What did it.
    pub culprit: Culprit,
    /// What it did.
    pub fault: Fault,
    /// The [smallest call](super::sizes::call_text) that showed it; empty if that is not known.
    pub call: String,
}

/// Whether a sighting still counts. Of two states, the greater is the later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    /// How often it was seen again after it had been cleared or doubted.
    pub revision: u32,
    /// Whether it has been verified afresh since, and has passed.
    pub is_cleared: bool,
}

/// A device's sightings, with their states.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Faults(pub BTreeMap<Sighting, State>);

impl Circumstances {
    /// Whether verifying under `other` would be the same test again.
    pub fn is_same_test(&self, other: &Self) -> bool {
        (&self.kernel, &self.criteria, &self.driver) == (&other.kernel, &other.criteria, &other.driver)
    }
}

impl Faults {
    /// The sightings that count against a kernel.
    pub fn against<'a>(&'a self, kernel: &str) -> impl Iterator<Item = &'a Sighting> {
        let counts =
            move |(seen, state): &(&Sighting, &State)| !state.is_cleared && seen.circumstances.kernel == kernel;
        self.0.iter().filter(counts).map(|(seen, _)| seen)
    }

    /// Takes in all that `other` knows.
    pub fn join(&mut self, other: &Self) {
        for (seen, &state) in &other.0 {
            self.0.entry(seen.clone()).and_modify(|known| *known = state.max(*known)).or_insert(state);
        }
    }

    /// Records a sighting that has just been made, so that it overrules every clearing of it so far.
    pub fn add(&mut self, seen: Sighting) {
        let revision = self.0.get(&seen).map_or(0, |known| known.revision.saturating_add(1));
        self.0.insert(seen, State { revision, is_cleared: false });
    }

    /// Records that a sighting's culprit has been verified afresh, and has passed.
    pub fn clear(&mut self, seen: &Sighting) {
        self.0.get_mut(seen).into_iter().for_each(|state| state.is_cleared = true);
    }
}

#[test]
fn a_clearing_outlasts_the_sighting_that_it_knew_and_yields_to_a_later_one() {
    let (circumstances, culprit) = (Circumstances::default(), Culprit::Config("A=1".into()));
    let seen = Sighting { circumstances, culprit, fault: Fault::Wrong, call: String::new() };
    let mut faults = Faults::default();
    let mut after = |step: &dyn Fn(&mut Faults)| (step(&mut faults), faults.clone()).1;
    let states = [after(&|it| it.add(seen.clone())), after(&|it| it.clear(&seen)), after(&|it| it.add(seen.clone()))];
    for (one, other) in (0..3).flat_map(|one| (0..3).map(move |other| (one, other))) {
        let mut joined = states[one].clone();
        joined.join(&states[other]);
        assert_eq!(joined.against("").count(), [1, 0, 1][one.max(other)]);
    }
}
