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
    /// Every configuration, in each call for which the tests with this [text](super::limits::text) hold.
    Calls(String),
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
    /// Set if it has been verified afresh since, and has passed.
    pub cleared: Option<Cleared>,
}

/// What had changed when a sighting's culprit passed. The less that is, the more the pass says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Cleared {
    ByCriteriaAndDriver,
    ByCriteria,
    ByDriver,
    /// Nothing had: the user asked for it to be verified again.
    Afresh,
}

impl Cleared {
    const ALL: [Self; 4] = [Self::ByCriteriaAndDriver, Self::ByCriteria, Self::ByDriver, Self::Afresh];

    /// Its name in a cache file.
    pub fn name(self) -> &'static str {
        ["by-criteria-and-driver", "by-criteria", "by-driver", "afresh"][self as usize]
    }

    /// The one with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.name() == name)
    }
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
            move |(seen, state): &(&Sighting, &State)| state.cleared.is_none() && seen.circumstances.kernel == kernel;
        self.0.iter().filter(counts).map(|(seen, _)| seen)
    }

    /// Takes in all that `other` knows.
    pub fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|(seen, state)| self.join_one(seen.clone(), *state));
    }

    /// Takes in one state of a sighting.
    pub fn join_one(&mut self, seen: Sighting, state: State) {
        self.0.entry(seen).and_modify(|known| *known = state.max(*known)).or_insert(state);
    }

    /// Records a sighting that has just been made, so that it overrules every clearing of it so far.
    pub fn add(&mut self, seen: Sighting) {
        let revision = self.0.get(&seen).map_or(0, |known| known.revision.saturating_add(1));
        self.0.insert(seen, State { revision, cleared: None });
    }

    /// Records that a sighting's culprit has been verified afresh, and has passed `now`.
    pub fn clear(&mut self, seen: &Sighting, now: &Circumstances) {
        let cleared = match (seen.circumstances.criteria != now.criteria, seen.circumstances.driver != now.driver) {
            (true, true) => Cleared::ByCriteriaAndDriver,
            (true, false) => Cleared::ByCriteria,
            (false, true) => Cleared::ByDriver,
            (false, false) => Cleared::Afresh,
        };
        self.0.get_mut(seen).into_iter().for_each(|state| state.cleared = Some(cleared));
    }

    /// Has the sightings count again that were cleared by other criteria, and were made with today's `criteria`.
    pub fn reopen_for_criteria(&mut self, criteria: &str) {
        self.reopen(Cleared::ByCriteria, |then| then.criteria == criteria);
    }

    /// Has the sightings count again that were cleared on another driver, and were made on this one.
    pub fn reopen_for_driver(&mut self, driver: &str) {
        self.reopen(Cleared::ByDriver, |then| then.driver == driver);
    }

    fn reopen(&mut self, change: Cleared, is_undone: impl Fn(&Circumstances) -> bool) {
        for (seen, state) in &mut self.0 {
            if [Some(change), Some(Cleared::ByCriteriaAndDriver)].contains(&state.cleared)
                && is_undone(&seen.circumstances)
            {
                *state = State { revision: state.revision.saturating_add(1), cleared: None };
            }
        }
    }
}

#[test]
fn a_clearing_outlasts_the_sighting_that_it_knew_and_yields_to_a_later_one() {
    let (circumstances, culprit) = (Circumstances::default(), Culprit::Config("A=1".into()));
    let seen = Sighting { circumstances, culprit, fault: Fault::Wrong, call: String::new() };
    let mut faults = Faults::default();
    let mut after = |step: &dyn Fn(&mut Faults)| (step(&mut faults), faults.clone()).1;
    let states = [
        after(&|it| it.add(seen.clone())),
        after(&|it| it.clear(&seen, &seen.circumstances)),
        after(&|it| it.add(seen.clone())),
    ];
    for (one, other) in (0..3).flat_map(|one| (0..3).map(move |other| (one, other))) {
        let mut joined = states[one].clone();
        joined.join(&states[other]);
        assert_eq!(joined.against("").count(), [1, 0, 1][one.max(other)]);
    }
}
