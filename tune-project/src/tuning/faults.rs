//! Tells the engine which faults a device has, and takes in what it finds.

use crate::cache::entry::CHECKS;
use crate::cache::faults::{Circumstances, Culprit, Faults, Sighting};
use crate::cache::format::{decode, encode};
use crate::cache::record::{Device, Results};
use crate::cache::{limits, sizes};
use crate::package::{Fingerprinted, Tunable};
use std::collections::BTreeMap;
use tune_core::tuning::{Config, Fault};
use tune_engine::journal::{Home, Journal};
use tune_engine::problem::Case;
use tune_engine::tuner::{Evidence, KnownFault, KnownLimit, Limit, SeenFault};
use tune_spec::types::instance_name;

/// Which known faults get another chance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    /// None does.
    Nothing,
    /// Those that were last seen with other criteria or another driver.
    WhatChanged,
    /// Those and the time-outs, since the user has set a limit.
    AlsoTimeOuts,
    /// All do.
    Everything,
}

/// One instance's faults on one device, as a task begins.
pub(super) struct KnownFaults<'a> {
    one: &'a Fingerprinted,
    faults: Faults,
    now: Circumstances,
    retry: Retry,
}

impl<'a> KnownFaults<'a> {
    pub fn new(one: &'a Fingerprinted, device: &Device, cache: &[Results], retry: Retry) -> Self {
        let own = cache.iter().find(|results| results.device.is(device));
        let mut faults = own.map(|own| own.faults.clone()).unwrap_or_default();
        faults.0.retain(|seen, _| seen.circumstances.kernel == one.kernel);
        // Verifying is of what a build would launch, and that does not know the driver.
        if retry != Retry::Nothing {
            faults.reopen_for_driver(&device.driver);
        }
        let now = Circumstances {
            types: instance_name(&one.instance.types),
            kernel: one.kernel.clone(),
            criteria: one.criteria.clone(),
            driver: device.driver.clone(),
            checks: CHECKS,
        };
        Self { one, faults, now, retry }
    }

    /// The sightings that count against each configuration.
    fn by_config(&self) -> BTreeMap<Config, Vec<&Sighting>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for seen in self.faults.against(&self.one.kernel) {
            if let Culprit::Config(text) = &seen.culprit
                && let Some(config) = self.one.instance.function().config_from_text(text)
            {
                all.entry(config).or_default().push(seen);
            }
        }
        all
    }

    /// The sightings that count for each limit.
    fn by_limit(&self) -> Vec<(Limit, Vec<&Sighting>)> {
        let mut all = Vec::<(Limit, Vec<_>)>::new();
        for seen in self.faults.against(&self.one.kernel) {
            let Some((tests, call)) = limits::tests(&self.one.instance, seen).zip(self.call(seen)) else { continue };
            match all.iter_mut().find(|(known, _)| known.tests == tests) {
                Some((_, sightings)) => sightings.push(seen),
                None => all.push((Limit { tests, call }, vec![seen])),
            }
        }
        all
    }

    fn call(&self, seen: &Sighting) -> Option<Case> {
        let arguments = sizes::call(&self.one.instance, &seen.call).filter(|_| !seen.call.is_empty())?;
        Some(Case::probe(arguments))
    }

    fn is_due(&self, sightings: &[&Sighting]) -> bool {
        let is_settled = |seen: &&Sighting| {
            seen.circumstances.is_same_test(&self.now)
                && (seen.fault != Fault::Timeout || self.retry != Retry::AlsoTimeOuts)
        };
        self.retry == Retry::Everything || self.retry != Retry::Nothing && !sightings.iter().any(is_settled)
    }

    pub fn configs(&self) -> Vec<KnownFault> {
        let known = |(config, sightings): (Config, Vec<&Sighting>)| KnownFault {
            config,
            fault: sightings.iter().map(|seen| seen.fault).find(|it| *it != Fault::Timeout).unwrap_or(Fault::Timeout),
            calls: sightings.iter().filter_map(|seen| self.call(seen)).collect(),
            is_due: self.is_due(&sightings),
        };
        self.by_config().into_iter().map(known).collect()
    }

    /// Another search than the last may find finalists that have no such limit, so for that all are due.
    pub fn limits(&self, is_another_search: bool) -> Vec<KnownLimit> {
        let known = |(limit, seen): (Limit, Vec<&Sighting>)| KnownLimit {
            limit,
            is_due: is_another_search || self.is_due(&seen),
        };
        self.by_limit().into_iter().map(known).collect()
    }

    /// The configurations whose faults have all been cleared.
    pub fn cleared(&self) -> Vec<Config> {
        let config = |seen: &Sighting| match &seen.culprit {
            Culprit::Config(text) => self.one.instance.function().config_from_text(text),
            Culprit::Size | Culprit::Calls(_) | Culprit::Unlisted { .. } => None,
        };
        let counting = self.by_config();
        self.faults.0.keys().filter_map(config).filter(|config| !counting.contains_key(config)).collect()
    }

    /// The faults after a task. If its search has finished, it has `tried` this many configurations.
    pub fn after(&self, evidence: Evidence, tried: Option<u64>) -> Faults {
        let (function, by_config, by_limit) = (self.one.instance.function(), self.by_config(), self.by_limit());
        let mut faults = self.faults.clone();
        let cleared = evidence.cleared.iter().filter_map(|config| by_config.get(config));
        let lifted = evidence.lifted.iter().map(|at| &by_limit[*at].1);
        cleared.chain(lifted).flatten().for_each(|seen| faults.clear(seen, &self.now));
        // A search that is as long has come to the faults that were not listed, and lists them.
        let is_outdone =
            |seen: &&Sighting| matches!(seen.culprit, Culprit::Unlisted { tried: then } if tried >= Some(then));
        self.faults.against(&self.one.kernel).filter(is_outdone).for_each(|seen| faults.clear(seen, &self.now));

        let of_config = |(config, seen): (Config, SeenFault)| {
            (Culprit::Config(function.config_text(&config)), seen.rejection.fault, seen.call)
        };
        let of_limit = |(limit, fault): (Limit, Fault)| {
            let is_corner = limit.is_corner(&function.size_args());
            // Another search may come upon a known limit in another call.
            let known =
                by_limit.iter().find(|(known, _)| known.tests == limit.tests).map(|(known, _)| known.call.clone());
            (
                if is_corner { Culprit::Size } else { Culprit::Calls(limits::text(function, &limit.tests)) },
                fault,
                known.or(Some(limit.call)),
            )
        };
        for (culprit, fault, call) in
            evidence.faults.into_iter().map(of_config).chain(evidence.limits.into_iter().map(of_limit))
        {
            let call = call.map(|call| sizes::call_text(function, &call.arguments)).unwrap_or_default();
            let seen = Sighting { circumstances: self.now.clone(), culprit, fault, call };
            // To fail the same test once more says nothing new, unless the user has doubted it.
            if self.retry == Retry::Everything || faults.0.get(&seen).is_none_or(|known| known.cleared.is_some()) {
                faults.add(seen);
            }
        }
        faults
    }
}

/// The faults of one kernel that builds have found on one device. A build never writes in the source tree, so these
/// wait in the journal until `cargo tune` puts them in the cache.
pub struct FaultJournal {
    journal: Journal<String>,
    criteria: String,
    device: Device,
}

impl FaultJournal {
    /// That of an instance's kernel, whatever the device's driver.
    pub fn new(home: &Home, one: &Fingerprinted, device: &Device) -> Self {
        let journal = home.journal(&device.id(), "", &format!("faults {}", one.kernel));
        Self { journal, criteria: one.criteria.clone(), device: device.clone() }
    }

    /// Adds what it holds to the device's results in `cache`. Without `time_outs` it leaves those out, since a busy
    /// build causes them easily.
    fn add_to(&self, cache: &mut Vec<Results>, time_outs: bool) {
        for Results { mut faults, .. } in self.journal.read().into_iter().filter_map(|text| decode(&text).ok()) {
            faults.0.retain(|seen, _| time_outs || seen.fault != Fault::Timeout);
            let known = &mut Results::of_device(cache, &self.device).faults;
            known.join(&faults);
            known.reopen_for_criteria(&self.criteria);
        }
    }

    /// Adds all that it holds to `cache`, for a build that has the device, and so knows its driver.
    pub(super) fn add_for_build(&self, cache: &mut Vec<Results>) {
        self.add_to(cache, true);
        let own = cache.iter_mut().filter(|results| results.device.is(&self.device));
        own.for_each(|results| results.faults.reopen_for_driver(&self.device.driver));
    }

    /// Adds to `cache` what belongs in a committed one.
    pub fn add_lasting_to(&self, cache: &mut Vec<Results>) {
        self.add_to(cache, false);
    }

    /// Adds the lasting faults that this machine's builds have found on the devices in a function's `cache`. It opens none.
    pub fn add_all(home: &Home, tunable: &Tunable, cache: &mut Vec<Results>) {
        for device in Vec::from_iter(cache.iter().map(|results| results.device.clone())) {
            tunable.instances_on(&device).for_each(|one| Self::new(home, one, &device).add_lasting_to(cache));
        }
    }

    /// Adds `faults` to the device's results in `cache`, and keeps those that are new there. It may give a warning.
    pub(super) fn record(&self, mut faults: Faults, cache: &mut Vec<Results>) -> Result<(), String> {
        let known = &mut Results::of_device(cache, &self.device).faults;
        faults.0.retain(|seen, state| known.0.get(seen) != Some(state));
        known.join(&faults);
        let results = Results { faults, ..Results::new("", self.device.clone()) };
        if results.is_empty() { Ok(()) } else { self.journal.append(&encode(&results)) }
    }
}
