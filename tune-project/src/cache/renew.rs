//! Brings what formats 1 and 2 say of a function up to today's, as it is read. So all other code knows one form only,
//! and a file gets that when it is next written.
//!
//! Format 1's fingerprints held the kernels' comments. Such an entry is fresh while the sources are as they were,
//! comments too. Both formats kept faults inside entries, and so do not say which kernel had them.

use super::faults::Sighting;
use super::record::Results;
use crate::package::{Fingerprinted, Tunable};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use tune_spec::types::instance_name;

/// Renews the results of one function.
pub(super) struct Renewal<'a> {
    tunable: &'a Tunable,
    /// Today's fingerprints by the old ones. Most caches never need them.
    renewed: OnceCell<BTreeMap<String, &'a String>>,
}

/// What becomes of the faults in a stale entry, whose kernel may or may not be today's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StaleFaults {
    /// They count against today's kernel until they are verified afresh.
    Count,
    /// They go with their entry.
    #[cfg_attr(not(feature = "writer"), expect(dead_code))]
    Lapse,
}

impl<'a> Renewal<'a> {
    pub fn new(tunable: &'a Tunable) -> Self {
        Self { tunable, renewed: OnceCell::new() }
    }

    /// Says whether anything was renewed.
    pub fn apply(&self, results: &mut Results, stale_faults: StaleFaults) -> bool {
        let mut is_any_renewed = false;
        for entry in &mut results.entries {
            if let Some(fingerprint) = self.todays(&entry.fingerprint).filter(|it| **it != entry.fingerprint) {
                entry.fingerprint = fingerprint.into();
                is_any_renewed = true;
            }
        }
        for (mut seen, state) in std::mem::take(&mut results.faults.0) {
            if seen.circumstances.kernel.is_empty() {
                let mut instances = self.tunable.instances_on(&results.device);
                let one = instances.find(|one| instance_name(&one.instance.types) == seen.circumstances.types);
                one.into_iter().for_each(|one| self.name_kernel(&mut seen, one, stale_faults));
                is_any_renewed = true;
            }
            results.faults.join_one(seen, state);
        }
        is_any_renewed
    }

    fn name_kernel(&self, seen: &mut Sighting, one: &Fingerprinted, stale_faults: StaleFaults) {
        let is_fresh = self.todays(&seen.circumstances.criteria).is_some();
        if is_fresh {
            seen.circumstances.criteria.clone_from(&one.criteria);
        }
        if is_fresh || stale_faults == StaleFaults::Count {
            seen.circumstances.kernel.clone_from(&one.kernel);
        }
    }

    /// Today's fingerprint for an entry that has this one; `None` if the entry is stale.
    fn todays<'f>(&'f self, fingerprint: &'f str) -> Option<&'f str> {
        let pairs = |one: &'a Fingerprinted| one.instance.format_1_fingerprints().into_iter().zip(&one.fingerprints);
        let renewed = || self.renewed.get_or_init(|| self.tunable.instances().iter().flat_map(pairs).collect());
        if self.tunable.has_fingerprint(fingerprint) { Some(fingerprint) } else { Some(renewed().get(fingerprint)?) }
    }
}
