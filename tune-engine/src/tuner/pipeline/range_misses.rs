//! Tells which of a rule's misses are more than noise, by timing them again.

use super::finals::Finals;
use super::range_table::RangeTable;
use crate::range::{Miss, Time, TimesAtSize};
use crate::tuner::interface::Error;
use crate::tuner::policy;
use std::collections::BTreeSet;

/// What came of timing the misses in one table again.
#[derive(Default)]
pub struct Misses {
    pub retimed: BTreeSet<Miss>,
    /// Those that showed in every race.
    pub confirmed: BTreeSet<Miss>,
}

impl Misses {
    /// Races the rule's choice against those that seem faster, and puts the new times in the table.
    pub fn retime(&mut self, finals: &mut Finals, table: &mut RangeTable, miss: Miss) -> Result<(), Error> {
        self.retimed.insert(miss);
        for _ in 0..policy::CONFIRMING_RACES {
            if !race_again(finals, table, miss)?.is_some_and(|fresh| miss.shows_in(&fresh)) {
                return Ok(());
            }
        }
        self.confirmed.insert(miss);
        Ok(())
    }

    /// Whether a configuration was confirmed to be far from the best in a row.
    pub fn has(&self, row: usize, config: usize) -> bool {
        self.confirmed.iter().any(|miss| (miss.row, miss.config) == (row, config))
    }
}

/// Gives the fresh times alone, if the choice has one.
fn race_again(finals: &mut Finals, table: &mut RangeTable, miss: Miss) -> Result<Option<TimesAtSize>, Error> {
    let (row, is_hurried) = (table.rows[miss.row].clone(), finals.is_hurried());
    let (Some(best), Some(slow)) = (row.best(), row.times[miss.config].nanos()) else { return Ok(None) };
    if finals.context.budget.is_past(finals.deadlines.races) {
        return Ok(None);
    }
    // The choice must run however hopeless it seems, as a program would launch it. A race in a hurry has room for two.
    let entry = |(config, time): (usize, &Time)| match time.nanos() {
        Some(nanos) if config == miss.config || nanos == best || nanos < slow && !is_hurried => {
            Time::Foreseen(nanos.min(best * policy::HOPELESS))
        }
        _ => Time::Invalid,
    };
    let raced =
        table.race_at(finals, &table.cases[miss.row], &Vec::from_iter(row.times.iter().enumerate().map(entry)))?;
    let fresh = Vec::from_iter(raced.iter().map(|time| time.measured().map_or(Time::Invalid, Time::Measured)));
    let now = fresh[miss.config].nanos();
    if let Some(now) = now {
        for (time, new) in table.rows[miss.row].times.iter_mut().zip(&fresh) {
            *time = new.measured().map_or(time.scaled(now / slow), Time::Measured);
        }
    }
    table.drop_failed(finals);
    Ok(now.map(|_| TimesAtSize { times: fresh, ..row }))
}
