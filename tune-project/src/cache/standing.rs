//! The rule for which entry stands, when there are several for one device, type and workload.
//!
//! 1. New tuning takes an entry's place only if it has timed or rejected that entry's winner, and knows something that the
//!    entry does not. It must have measured as much of a range. It then gets the next revision.
//!    It keeps the entry's [faults](with_known_faults).
//! 2. Among entries, the one with the later checks stands, then the higher revision, then the longer search, and then the shorter time.
//! 3. Entries of one revision knew nothing of each other, so a fault that any of them saw counts.
//!
//! Only the first step depends on what came earlier, and it leaves its outcome in the revision. So merges, which need
//! only the other two, can be made in any order and be repeated.

use super::record::{Device, Entry};
use std::cmp::{Ordering, Reverse};
use tune_core::tuning::Fault;

/// An entry, and the device as the file that it came from describes it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Offer {
    pub device: Device,
    pub entry: Entry,
}

/// What stands on one device.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// The device as the foremost offer describes it. Offers may differ in its label and driver.
    pub device: Device,
    /// One for each fingerprint.
    pub entries: Vec<Entry>,
}

/// Whether `new` timed or rejected the winner of `held`. A search that was cut short may not have come to it, and its
/// own best may then be just the default.
fn has_met(new: &Entry, held: &Entry) -> bool {
    held.winners().into_iter().all(|winner| new.knows(winner))
}

/// Whether `new` knows something that `held` does not, other than times that differ by noise.
fn has_news(new: &Entry, held: &Entry, rivals: &[&str]) -> bool {
    let is_new_fault = |(config, fault): (&String, &Fault)| match fault {
        Fault::Timeout => false,
        _ if fault.is_harmful() => held.rejected.get(config).is_none_or(|known| !is_lasting(*known)),
        _ => held.time_of(config).is_some(),
    };
    let now_runs = |(config, fault): (&String, &Fault)| *fault == Fault::Timeout && new.time_of(config).is_some();
    let has_timed_rival = rivals.iter().any(|rival| new.knows(rival) && !held.knows(rival));
    let regions = |entry: &'_ Entry| entry.range.as_ref().map(|range| range.regions.clone());
    new.params != held.params
        || regions(new) != regions(held)
        || new.tried > held.tried
        || new.checks > held.checks
        || new.timer != held.timer
        || new.rejected.iter().any(is_new_fault)
        || held.rejected.iter().any(now_runs)
        || has_timed_rival
}

/// Whether a fault stands even if the configuration later seems right, as one with a race often does.
fn is_lasting(fault: Fault) -> bool {
    fault.is_harmful() && fault != Fault::Timeout
}

/// Whether `new` takes the place of the device's own entry. `rivals` are the best of other devices and workloads.
/// `reach` compares how much of a range `new` has measured with how much `held` has.
pub fn replaces(new: &Entry, held: &Entry, rivals: &[&str], reach: Ordering) -> bool {
    // The winner has run in time before, so this is the machine's trouble.
    let winner_stalled = held.winners().into_iter().any(|winner| new.rejected.get(winner) == Some(&Fault::Timeout));
    has_met(new, held) && !winner_stalled && (reach.is_gt() || reach.is_eq() && has_news(new, held, rivals))
}

/// `new` with the harmful faults that `held` knows, which this search may never have come to. One that `new` ran is
/// cleared if it was a time-out, or if the user asked to start afresh. `None` if no finalist is left.
pub fn with_known_faults(mut new: Entry, held: &Entry, is_fresh: bool) -> Option<Entry> {
    for (config, &fault) in held.rejected.iter().filter(|(_, fault)| fault.is_harmful()) {
        let is_cleared = new.time_of(config).is_some() && (is_fresh || !is_lasting(fault));
        if !is_cleared {
            add_fault(&mut new, config.clone(), fault);
        }
    }
    // A search that is as long has found the faults that were not named, and names them.
    new.more_rejected |= held.more_rejected && new.tried < held.tried;
    without_rejected_rows(new)
}

/// `held`, which stands, with any lasting faults that `new` found. `None` if it knew them all.
pub fn with_new_faults(held: &Entry, new: &Entry) -> Option<Entry> {
    let mut amended = held.clone();
    for (config, &fault) in new.rejected.iter().filter(|(_, fault)| is_lasting(**fault)) {
        if !held.rejected.get(config).copied().is_some_and(is_lasting) {
            add_fault(&mut amended, config.clone(), fault);
        }
    }
    without_rejected_rows(amended).filter(|amended| amended.rejected != held.rejected)
}

/// The best finalist that is not rejected becomes the winner.
fn without_rejected_rows(mut entry: Entry) -> Option<Entry> {
    let is_right = |config: &str| !entry.rejected.contains_key(config);
    let finalists = entry.verified().into_iter().filter(|(config, _)| is_right(config));
    let mut finalists = finalists.map(|(config, time)| (config.to_owned(), time)).collect::<Vec<_>>().into_iter();
    entry.timed = entry.timed.iter().filter(|(config, _)| is_right(config)).cloned().collect();
    entry.verified_only_up_to.retain(|config, _| is_right(config));
    (entry.params, entry.time_ns) = finalists.next()?;
    entry.runners_up = finalists.collect();
    if let Some(mut range) = entry.range.take() {
        range.retain(
            |config| !entry.rejected.contains_key(config),
            &Vec::from_iter(entry.verified().into_iter().map(|row| row.0)),
        );
        entry.range = Some(range);
    }
    Some(entry)
}

/// Whether `new` takes the place of the entries that a device without its own borrows from others. To be measured on
/// the device itself is news enough, and a fault that it found must not be forgotten.
pub fn replaces_borrowed(new: &Entry, borrowed: &[&Entry]) -> bool {
    let has_found_fault = new.rejected.values().any(|fault| is_lasting(*fault));
    borrowed.is_empty() || has_found_fault || borrowed.iter().any(|held| has_met(new, held))
}

/// `new` as the successor of `held`, which it stands over in every later merge.
pub fn succeed(new: Entry, held: &Entry) -> Entry {
    Entry { revision: held.revision.saturating_add(1), ..new }
}

/// A total order in which the offer that stands comes first.
fn precedence(Offer { device, entry }: &Offer) -> impl Ord + use<> {
    // Faults are left out of the tie-break, since merging adds to them.
    let all_else = format!("{:?}", Entry { rejected: Default::default(), more_rejected: false, ..entry.clone() });
    (Reverse(entry.checks), Reverse(entry.revision), Reverse(entry.tried), entry.time_ns, all_else, device.clone())
}

/// What stands among the offers for one device; `None` if there are none.
pub fn choose(mut offers: Vec<Offer>) -> Option<Standing> {
    offers.sort_by_cached_key(precedence);
    let device = offers.first()?.device.clone();
    let mut entries = Vec::<Entry>::new();
    for Offer { entry, .. } in offers {
        match entries.iter_mut().find(|chosen| chosen.fingerprint == entry.fingerprint) {
            None => entries.push(entry),
            Some(chosen) if (chosen.checks, chosen.revision) == (entry.checks, entry.revision) => {
                add_faults(chosen, entry)
            }
            Some(_) => {}
        }
    }
    Some(Standing { device, entries })
}

fn add_faults(chosen: &mut Entry, other: Entry) {
    chosen.more_rejected |= other.more_rejected;
    for (config, fault) in other.rejected {
        add_fault(chosen, config, fault);
    }
}

/// Of two faults of one configuration, the graver is kept.
fn add_fault(entry: &mut Entry, config: String, fault: Fault) {
    let known = entry.rejected.entry(config).or_insert(fault);
    *known = std::cmp::max_by_key(*known, fault, |fault| (is_lasting(*fault), *fault));
}

#[cfg(test)]
mod tests {
    use super::*;
    use tune_core::DeviceKind;

    fn replaces(new: &Entry, held: &Entry, rivals: &[&str]) -> bool {
        super::replaces(new, held, rivals, Ordering::Equal)
    }

    fn entry(params: &str, runner_up: &str, tried: u64) -> Entry {
        let runners_up = [(runner_up.into(), 9)].into_iter().collect();
        Entry { params: params.into(), runners_up, tried, ..Entry::default() }
    }

    fn rejecting(config: &str, entry: Entry) -> Entry {
        Entry { rejected: [(config.to_owned(), Fault::Wrong)].into(), ..entry }
    }

    fn device(driver: String) -> Device {
        let (vendor, architecture, name, label) = Default::default();
        let (backend, kind) = (tune_core::Backend::Cuda, DeviceKind::Gpu);
        Device { backend, kind, vendor, architecture, compute_units: 1, name, label, driver }
    }

    #[test]
    fn only_news_replaces_an_entry() {
        let held = entry("A=1", "A=2", 10);
        assert!(replaces(&entry("A=1", "A=4", 10), &held, &["A=4"]), "another device's winner");
        let replaces = |new: Entry| replaces(&new, &held, &[]);
        assert!(!replaces(Entry { time_ns: 5, ..entry("A=1", "A=3", 10) }), "noise");
        assert!(replaces(entry("A=1", "A=2", 11)), "a longer search");
        assert!(replaces(entry("A=2", "A=1", 2)), "beaten");
        assert!(!replaces(entry("A=2", "A=3", 2)), "never met");
        assert!(replaces(rejecting("A=1", entry("A=2", "A=3", 2))), "the winner fails");
        assert!(replaces(rejecting("A=2", entry("A=1", "A=3", 2))), "a runner-up fails");
    }

    #[test]
    fn more_of_a_range_is_news_and_less_of_it_replaces_nothing() {
        let held = entry("A=1", "A=2", 10);
        assert!(super::replaces(&held, &held, &[], Ordering::Greater));
        assert!(!super::replaces(&entry("A=2", "A=1", 11), &held, &[], Ordering::Less));
    }

    #[test]
    fn later_checks_a_new_fault_and_a_time_out_that_is_over_are_news_once() {
        let plain = || entry("A=1", "A=2", 10);
        let stalled = |config: &str, entry| Entry { rejected: [(config.to_owned(), Fault::Timeout)].into(), ..entry };
        let ran = Entry { timed: [("A=3".into(), 50)].into_iter().collect(), ..plain() };
        for (new, held) in [
            (Entry { checks: 2, ..plain() }, plain()),
            (rejecting("A=3", plain()), plain()),
            (ran, stalled("A=3", plain())),
        ] {
            let new = with_known_faults(new, &held, false).unwrap();
            assert!(replaces(&new, &held, &[]) && !replaces(&new, &succeed(new.clone(), &held), &[]));
            assert!(!new.rejected.values().any(|fault| *fault == Fault::Timeout));
        }
        assert!(!replaces(&stalled("A=1", entry("A=2", "A=3", 11)), &plain(), &[]), "a stall displaces no winner");
    }

    #[test]
    fn a_successor_keeps_the_faults_that_were_known() {
        let held = Entry { more_rejected: true, ..rejecting("A=3", entry("A=1", "A=2", 10)) };
        let never_met = with_known_faults(entry("A=2", "A=1", 2), &held, true).unwrap();
        assert!(never_met.rejected == held.rejected && never_met.more_rejected);
        let lucky = |is_fresh| with_known_faults(entry("A=3", "A=1", 10), &held, is_fresh).unwrap();
        assert_eq!((lucky(false).verified(), lucky(false).more_rejected), (vec![("A=1", 9)], false));
        assert_eq!((&*lucky(true).params, lucky(true).rejected.len()), ("A=3", 0));
    }

    #[test]
    fn a_search_that_replaces_nothing_still_leaves_its_faults() {
        let (held, short) = (entry("A=1", "A=2", 10), rejecting("A=2", entry("A=3", "A=4", 3)));
        assert!(!replaces(&short, &held, &[]) && replaces_borrowed(&short, &[&held]));
        let amended = with_new_faults(&held, &short).unwrap();
        assert_eq!((amended.verified(), &amended.rejected), (vec![("A=1", 0)], &short.rejected));
        assert_eq!(with_new_faults(&amended, &short), None);
    }

    #[test]
    fn a_search_cut_short_does_not_displace_a_winner_that_it_never_timed() {
        let (borrowed, own) = (entry("G=8", "G=4", 9), entry("G=1", "G=2", 2));
        assert!(replaces_borrowed(&own, &[]));
        assert!(!replaces_borrowed(&own, &[&borrowed]));
        let timed = [("G=8".into(), 5)].into_iter().collect();
        assert!(replaces_borrowed(&Entry { timed, ..own.clone() }, &[&borrowed]));
        assert!(replaces_borrowed(&rejecting("G=8", own), &[&borrowed]));
    }

    #[test]
    fn a_successor_stands_in_a_merge_though_it_searched_less() {
        let held = entry("A=1", "A=2", 10);
        let successor = succeed(entry("A=2", "A=1", 2), &held);
        let offers = [held, successor.clone()].map(|entry| Offer { device: device(String::new()), entry });
        assert_eq!(choose(offers.into()).unwrap().entries, [successor]);
    }

    #[test]
    fn neither_order_nor_grouping_nor_repetition_matters() {
        const FAULTS: [Fault; 3] = [Fault::Limit, Fault::Wrong, Fault::Timeout];
        let mut rng = fastrand::Rng::with_seed(6);
        let mut offer = || Offer {
            device: device(rng.u8(..3).to_string()),
            entry: Entry {
                fingerprint: rng.u8(..2).to_string(),
                params: format!("A={}", rng.u8(..2)),
                revision: rng.u32(..2),
                tried: rng.u64(..2),
                time_ns: rng.u64(..2),
                rejected: [(format!("A={}", rng.u8(..3)), rng.choice(FAULTS).unwrap())].into(),
                checks: rng.u32(1..3),
                more_rejected: rng.bool(),
                ..Entry::default()
            },
        };
        let add = |held: Option<Standing>, offer: &Offer| {
            let mut offers = vec![offer.clone()];
            if let Some(Standing { device, entries }) = held {
                offers.extend(entries.into_iter().map(|entry| Offer { device: device.clone(), entry }));
            }
            choose(offers)
        };
        for _ in 0..300 {
            let offers: Vec<_> = (0..5).map(|_| offer()).collect();
            let at_once = choose(offers.clone());
            assert_eq!(offers.iter().fold(None, add), at_once);
            assert_eq!(offers.iter().rev().chain(&offers).fold(None, add), at_once);
            for chosen in at_once.unwrap().entries {
                let alike = offers.iter().filter(|offer| offer.entry.fingerprint == chosen.fingerprint);
                let latest = alike.map(|offer| (offer.entry.checks, offer.entry.revision)).max();
                assert_eq!(Some((chosen.checks, chosen.revision)), latest);
            }
        }
    }
}
