//! The work that one queue may still be doing, so that another can wait for just the part that it depends on.

use crate::backend::Event;
use std::collections::{BTreeMap, VecDeque};

/// The calls whose events are kept. To wait for an earlier one is to wait for the oldest of these.
const MOST_EVENTS: usize = 256;
/// The different uses that are listed. With more, the older half counts as having written everything.
const MOST_USES: usize = 1024;

/// What a call does with some bytes of one allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Use {
    pub allocation: usize,
    pub start: usize,
    pub end: usize,
    pub writes: bool,
}

impl Use {
    /// Whether the two share a byte that one of them writes.
    #[inline]
    pub fn conflicts(&self, other: &Self) -> bool {
        self.allocation == other.allocation
            && (self.writes || other.writes)
            && self.start.max(other.start) < self.end.min(other.end)
    }
}

/// Calls are numbered from 1.
#[derive(Default)]
pub struct History {
    count: u64,
    /// One after each of the latest calls. The last is that of call `count`.
    events: VecDeque<Event>,
    /// Each with the last call that made it.
    uses: Vec<(Use, u64)>,
    /// The calls up to this one may have written anything.
    unlisted: u64,
    /// The calls up to this one are done.
    done: u64,
    /// For each other queue, by its id, the last call that it has waited for.
    awaited: BTreeMap<usize, u64>,
}

impl History {
    /// Adds a call that `event` comes after, with its uses if they are known. Only the first allocates.
    pub fn record(&mut self, event: Event, uses: Option<&[Use]>) {
        self.events.reserve_exact(MOST_EVENTS - self.events.len());
        self.uses.reserve_exact(MOST_USES - self.uses.len());
        if self.events.len() == MOST_EVENTS && self.events.pop_front().is_some_and(|oldest| oldest.is_done()) {
            self.done = self.done.max(self.without_events());
        }
        self.count += 1;
        self.events.push_back(event);
        match uses {
            Some(uses) => uses.iter().for_each(|made| self.list(*made)),
            None => self.unlisted = self.count,
        }
    }

    /// The last call that has no event any more.
    fn without_events(&self) -> u64 {
        self.count - self.events.len() as u64
    }

    fn list(&mut self, made: Use) {
        if let Some((_, last)) = self.uses.iter_mut().find(|(known, _)| *known == made) {
            *last = self.count;
            return;
        }
        if self.uses.len() == MOST_USES {
            let (_, &mut (_, middle), _) = self.uses.select_nth_unstable_by_key(MOST_USES / 2, |(_, call)| *call);
            self.unlisted = self.unlisted.max(middle);
            self.uses.retain(|(_, call)| *call > middle);
        }
        self.uses.push((made, self.count));
    }

    /// The call that the queue `waiter` must wait for before it makes these `uses`, if there is one, and its event.
    pub fn last_conflict(&self, waiter: usize, uses: &[Use]) -> Option<(u64, &Event)> {
        let conflicting = self.uses.iter().filter(|(made, _)| uses.iter().any(|new| new.conflicts(made)));
        let last = conflicting.fold(self.unlisted, |last, (_, call)| last.max(*call));
        if last <= self.done.max(self.awaited.get(&waiter).copied().unwrap_or(0)) {
            return None;
        }
        let position = last.saturating_sub(self.without_events() + 1);
        Some((self.without_events() + 1 + position, &self.events[position as usize]))
    }

    pub fn set_awaited(&mut self, waiter: usize, call: u64) {
        self.awaited.insert(waiter, call);
    }

    pub fn forget_waiter(&mut self, waiter: usize) {
        self.awaited.remove(&waiter);
    }

    /// The number of the last call.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Forgets the calls up to this one, which are done.
    pub fn set_done(&mut self, call: u64) {
        self.done = self.done.max(call);
        self.events.drain(..self.done.saturating_sub(self.without_events()) as usize);
        self.uses.retain(|(_, last)| *last > call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Events;
    use std::sync::Arc;

    /// Its events are their calls' numbers, and are done up to this one.
    struct DoneUpTo(usize);

    impl Events for DoneUpTo {
        unsafe fn is_done(&self, event: usize) -> bool {
            event <= self.0
        }

        unsafe fn wait(&self, _: usize) -> crate::Result<()> {
            unreachable!("a history waits for nothing")
        }

        unsafe fn release(&self, _: usize) {}
    }

    fn bytes(start: usize, end: usize, writes: bool) -> Use {
        Use { allocation: 1, start, end, writes }
    }

    fn of(done: usize, uses: impl IntoIterator<Item = Use>) -> History {
        let (mut history, driver) = (History::default(), Arc::new(DoneUpTo(done)));
        for (call, one) in (1..).zip(uses) {
            // SAFETY: any number is an event of this driver's.
            history.record(unsafe { Event::new(call, driver.clone()) }, Some(&[one]));
        }
        history
    }

    fn last(history: &History, wanted: Use) -> Option<usize> {
        let (call, event) = history.last_conflict(7, &[wanted])?;
        assert_eq!(call as usize, event.raw());
        Some(event.raw())
    }

    #[test]
    fn only_the_last_call_that_shares_a_written_byte_is_waited_for() {
        let mut history = of(0, [bytes(0, 8, true), bytes(0, 8, false), bytes(8, 16, true)]);
        assert_eq!(last(&history, bytes(7, 8, false)), Some(1));
        assert_eq!(last(&history, bytes(7, 8, true)), Some(2));
        assert_eq!(last(&history, bytes(7, 9, false)), Some(3));
        for apart in [bytes(16, 20, true), bytes(4, 4, true), Use { allocation: 2, ..bytes(0, 16, true) }] {
            assert_eq!(last(&history, apart), None);
        }
        history.set_done(1);
        assert_eq!([last(&history, bytes(0, 8, false)), last(&history, bytes(0, 8, true))], [None, Some(2)]);
        history.set_awaited(7, 2);
        assert_eq!([last(&history, bytes(0, 8, true)), last(&history, bytes(0, 9, true))], [None, Some(3)]);
        history.set_done(3);
        assert_eq!(last(&history, bytes(0, 16, true)), None);
    }

    #[test]
    fn a_long_history_stays_small_and_loses_no_conflict() {
        let calls = |count: usize| (0..count).map(|at| bytes(at, at + 1, true));
        let (first, apart) = (bytes(0, 1, false), bytes(1 << 20, 1 << 21, true));
        let behind = of(0, calls(MOST_EVENTS + 10));
        assert_eq!((behind.events.len(), last(&behind, first), last(&behind, apart)), (MOST_EVENTS, Some(11), None));
        let far_behind = of(0, calls(3 * MOST_USES));
        assert_eq!(last(&far_behind, first), Some(3 * MOST_USES - MOST_EVENTS + 1));
        assert!(far_behind.uses.len() <= MOST_USES);
        assert_eq!(last(&of(usize::MAX, calls(3 * MOST_USES)), first), None);
        assert_eq!(last(&of(0, std::iter::repeat_n(first, 3 * MOST_USES)), apart), None);
    }
}
