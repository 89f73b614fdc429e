//! The rule for which entry stands, when there are two for one device, type and workload.
//!
//! Times never repeat, so they decide nothing here. New tuning replaces an entry only if it has timed that entry's
//! winners and has news (`Retune::has_news`), and it then keeps all that the entry knew. So a successor is never the
//! less informed, and a merge can [take the better informed](precedence) in any order, and be repeated.

use super::entry::{Entry, Origin};
use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

/// The most finalists that a successor has, with those that it keeps of its predecessor's.
const MOST_FINALISTS: usize = 9;

/// A new entry, beside the device's own with the same fingerprint.
pub struct Retune<'a> {
    /// The new one.
    pub new: &'a Entry,
    /// The one in the cache.
    pub held: &'a Entry,
    /// How much of a range `new` has measured, compared with `held`.
    pub reach: Ordering,
    /// The finalists of other devices that each device should have timed.
    pub to_compare: &'a [&'a str],
    /// Whether a configuration is known to do harm, now that the new faults are recorded.
    pub is_banned: &'a dyn Fn(&str) -> bool,
    /// Whether the user asked to measure everything again.
    pub is_forced: bool,
}

/// Whether `new` has a result for each of the winners of `held` that `can_run`. A search that was cut short may not
/// have come to them, and its own best may then be just the default.
pub fn has_met(new: &Entry, held: &Entry, can_run: impl Fn(&str) -> bool) -> bool {
    held.winners().into_iter().all(|winner| new.knows(winner) || !can_run(winner))
}

impl Retune<'_> {
    /// The entry that takes the place of `held`, if any does.
    pub fn successor(&self) -> Option<Entry> {
        let Self { new, held, reach, is_banned, .. } = *self;
        let is_of_no_use = held.finalists.keys().all(|config| is_banned(config));
        let is_as_informed = reach.is_ge() && has_met(new, held, |config| !is_banned(config));
        (is_of_no_use || is_as_informed && (self.is_forced || self.has_news())).then(|| self.with_held_knowledge())
    }

    /// Whether `new` knows something that `held` does not, other than times that may differ by noise. A search that
    /// had finished, and is only repeated, does not.
    fn has_news(&self) -> bool {
        let Self { new, held, .. } = *self;
        let (now, then) = (&new.origin, &held.origin);
        let has_searched_further = match &then.finished_search {
            None => now.finished_search.is_some() || now.tried > then.tried || new.regions != held.regions,
            same if *same == now.finished_search => false,
            // The engine gives a range other regions only if they beat the cached ones when both are timed again.
            Some(_) if new.is_range() && new.regions != held.regions && now.tried == then.tried => true,
            Some(_) => now.tried > then.tried || new.winners().into_iter().any(|winner| !held.knows(winner)),
        };
        let has_compared_further = now.compared_with != then.compared_with
            && self.to_compare.iter().any(|config| new.knows(config) && !held.knows(config));
        has_searched_further
            || has_compared_further
            || self.reach.is_gt()
            || now.checks > then.checks
            || now.driver != then.driver
            || held.output.is_none() && new.output.is_some()
            || held.winners().into_iter().any(self.is_banned)
            || held.last_resorts.iter().any(|config| (self.is_banned)(config))
    }

    /// `new`, with what `held` knows of the configurations that it did not come to.
    fn with_held_knowledge(&self) -> Entry {
        let (mut entry, held) = (self.new.clone(), self.held);
        let (now, then) = (&self.new.origin, &held.origin);
        let is_shorter = now.tried < then.tried && then.finished_search.is_some();
        entry.origin = Origin {
            tried: now.tried.max(then.tried),
            finished_search: if is_shorter { then } else { now }.finished_search.clone(),
            revision: then.revision.saturating_add(1),
            ..now.clone()
        };
        // The kernel is the same, so a new summary of its output could differ only by rounding.
        if held.output.as_ref().is_some_and(|then| entry.output.as_ref().is_none_or(|now| now.has_same_inputs(then))) {
            entry.output.clone_from(&held.output);
        }
        let is_missed = |config: &String| !self.new.knows(config) && !(self.is_banned)(config);
        entry.refused.extend(held.refused.clone().into_iter().filter(|(config, _)| is_missed(config)));
        // The machine may have been faster or slower then.
        let ratio = |config| Some(self.new.time_of(config)? as f64 / held.time_of(config)? as f64);
        let scale = held.within(&[]).finalists().into_iter().find_map(ratio).unwrap_or(1.0);
        let at_new_sizes = |(config, times): &(String, Vec<u64>)| {
            let scaled = |time: u64| if time == 0 { 0 } else { (time as f64 * scale).round().max(1.0) as u64 };
            let at = |sizes| held.sizes.iter().position(|known| known == sizes).map_or(0, |at| scaled(times[at]));
            (config.clone(), Vec::from_iter(self.new.sizes.iter().map(at)))
        };
        let kept = held.times.iter().filter(|(config, _)| is_missed(config)).map(at_new_sizes);
        entry.times =
            kept.filter(|(_, times)| times.iter().any(|time| *time > 0)).chain(entry.times.to_vec()).collect();
        if (&now.driver, now.checks) != (&then.driver, then.checks) {
            return entry;
        }
        // A range's finalists are those that its regions name.
        if !entry.is_range() {
            for config in held.within(&[]).finalists() {
                if entry.finalists.len() < MOST_FINALISTS && entry.times.of(config).is_some() {
                    entry.finalists.entry(config.into()).or_insert_with(|| held.finalists[config].clone());
                }
            }
        }
        let all = BTreeSet::from_iter(self.new.last_resorts.iter().chain(&held.last_resorts));
        let is_kept = |config: &&String| !entry.finalists.contains_key(*config) && !(self.is_banned)(config);
        entry.last_resorts = all.into_iter().filter(is_kept).cloned().collect();
        entry
    }
}

/// A total order of one workload's entries, in which the one that stands in a merge comes first. `unmeasured` counts
/// the sizes that the entry has left out of its range.
pub fn precedence(entry: &Entry, unmeasured: usize) -> impl Ord + use<> {
    let Origin { checks, tried, revision, .. } = entry.origin;
    (unmeasured, Reverse((tried, checks, revision)), entry.time_ns(), format!("{entry:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::entry::Output;

    fn entry(winner: &str, runner_up: &str, tried: u64, search: Option<&str>) -> Entry {
        let origin = Origin { tried, finished_search: search.map(Into::into), ..Origin::default() };
        Entry { origin, ..Entry::plain(&[(winner, 8), (runner_up, 9)], &[]) }
    }

    fn retune<'a>(new: &'a Entry, held: &'a Entry) -> Retune<'a> {
        Retune { new, held, reach: Ordering::Equal, to_compare: &[], is_banned: &|_| false, is_forced: false }
    }

    #[test]
    fn a_finished_search_that_is_repeated_replaces_nothing_whatever_its_times() {
        let held = entry("A=1", "A=2", 10, Some("ten"));
        let replaces = |new: Entry| retune(&new, &held).successor().is_some();
        assert!(!replaces(entry("A=2", "A=1", 10, Some("ten"))) && !replaces(entry("A=3", "A=1", 11, Some("ten"))));
        assert!(!replaces(entry("A=2", "A=1", 2, Some("two"))), "a shorter search has only noise to add");
        assert!(replaces(entry("A=1", "A=2", 11, Some("eleven"))), "a longer search");
        assert!(replaces(entry("A=3", "A=1", 2, Some("two"))), "another search found a winner that was not known");
        assert!(!replaces(entry("A=2", "A=3", 11, Some("eleven"))), "it never met the winner");
    }

    #[test]
    fn another_search_of_a_range_that_is_as_long_is_news_if_its_regions_differ() {
        let ranged =
            |winner, other, tried, search| Entry { axes: vec!["n".into()], ..entry(winner, other, tried, search) };
        let held = ranged("A=1", "A=2", 10, Some("earlier"));
        let replaces = |new: Entry| retune(&new, &held).successor().is_some();
        assert!(replaces(ranged("A=2", "A=1", 10, Some("later"))));
        assert!(
            !replaces(ranged("A=1", "A=2", 10, Some("later"))) && !replaces(ranged("A=2", "A=1", 9, Some("later")))
        );
        assert!(!replaces(ranged("A=2", "A=1", 10, Some("earlier"))));
    }

    #[test]
    fn each_kind_of_news_counts_once() {
        let held = entry("A=1", "A=2", 10, Some("ten"));
        let with = |change: fn(&mut Origin)| {
            let mut new = entry("A=1", "A=4", 10, Some("ten"));
            change(&mut new.origin);
            new
        };
        let news =
            [with(|it| it.checks = 3), with(|it| it.driver = "9".into()), with(|it| it.compared_with = "b".into())];
        for new in &news {
            let successor = Retune { to_compare: &["A=4"], ..retune(new, &held) }.successor().unwrap();
            assert!(precedence(&successor, 0) < precedence(&held, 0));
            assert_eq!(Retune { to_compare: &["A=4"], ..retune(new, &successor) }.successor(), None);
        }
        let unfinished = entry("A=1", "A=2", 10, None);
        assert!(
            retune(&held, &unfinished).successor().is_some() && retune(&unfinished, &unfinished).successor().is_none()
        );
    }

    #[test]
    fn more_of_a_range_is_news_and_less_of_it_replaces_nothing_even_by_force() {
        let (held, longer) = (entry("A=1", "A=2", 10, Some("ten")), entry("A=2", "A=1", 11, Some("eleven")));
        assert!(Retune { reach: Ordering::Greater, ..retune(&held, &held) }.successor().is_some());
        assert!(Retune { reach: Ordering::Less, is_forced: true, ..retune(&longer, &held) }.successor().is_none());
        assert!(precedence(&held, 0) < precedence(&longer, 1));
    }

    #[test]
    fn a_summary_of_the_output_is_news_once_and_then_stays_while_the_inputs_do() {
        let with = |summary: Option<&str>| Entry {
            output: summary.map(|summary| Output { call: None, summary: summary.into() }),
            ..entry("A=1", "A=2", 10, Some("ten"))
        };
        let after = |new, held, is_forced| {
            let successor = Retune { is_forced, ..retune(&with(new), &with(held)) }.successor();
            successor.map(|entry| entry.output.unwrap().summary)
        };
        assert_eq!(after(Some("ab; 5"), None, false).unwrap(), "ab; 5");
        assert_eq!(after(Some("ab; 6"), Some("ab; 5"), false), None);
        assert_eq!(after(Some("ab; 6"), Some("ab; 5"), true).unwrap(), "ab; 5");
        assert_eq!(after(Some("cd; 6"), Some("ab; 5"), true).unwrap(), "cd; 6");
    }

    #[test]
    fn last_resorts_are_kept_only_under_the_same_driver_and_checks() {
        let resorts = |configs: &[&str]| Vec::from_iter(configs.iter().map(|it| it.to_string()));
        let held = Entry { last_resorts: resorts(&["A=3", "A=7", "A=9"]), ..entry("A=1", "A=2", 10, None) };
        let after = |change: fn(&mut Origin)| {
            let mut new = Entry { last_resorts: resorts(&["A=8"]), ..entry("A=1", "A=3", 10, None) };
            change(&mut new.origin);
            Retune { is_banned: &|config| config == "A=9", ..retune(&new, &held) }.successor().unwrap().last_resorts
        };
        assert_eq!(after(|_| {}), ["A=7", "A=8"]);
        assert_eq!([after(|it| it.checks += 1), after(|it| it.driver = "9".into())], [["A=8"], ["A=8"]]);
    }

    #[test]
    fn a_short_search_that_replaces_a_banned_winner_keeps_what_the_long_one_knew() {
        let held = Entry {
            origin: entry("", "", 90, Some("long")).origin,
            ..Entry::plain(&[("A=1", 5), ("A=2", 6)], &[("A=3", 7)])
        };
        let short = entry("A=4", "A=1", 2, Some("short"));
        let forced = Retune { is_forced: true, ..retune(&short, &held) }.successor().unwrap();
        assert_eq!(forced.within(&[]).finalists(), ["A=4", "A=1", "A=2"]);
        assert_eq!((forced.time_of("A=3"), forced.origin.tried), (Some(13), 90));
        assert_eq!(forced.origin.finished_search.as_deref(), Some("long"));
        let other = entry("A=4", "A=5", 2, Some("short"));
        let repaired = Retune { is_banned: &|config| config == "A=1", ..retune(&other, &held) }.successor().unwrap();
        assert_eq!(repaired.within(&[]).finalists(), ["A=4", "A=2", "A=5"]);
    }
}
