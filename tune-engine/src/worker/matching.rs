//! Decides whether two lists of rows are the same but for their order and for rounding.
//!
//! Sorting nearly always lines them up. It does not where rounding moves one row past another whose other numbers
//! differ, so this looks for a partner of its own for each row: a perfect matching, by augmenting paths.

use super::compare::{ExpectedPlane, Unwritten};
use crate::bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// How many rows are looked at to choose the number that best tells them apart.
const SAMPLED_ROWS: usize = 512;
/// The search gives up after this many steps for each row, and [`SPARE_STEPS`] more. A right output needs about two.
const STEPS_PER_ROW: usize = 32;
const SPARE_STEPS: usize = 1 << 20;

/// One plane of the rows, as it should be and as a run left it.
pub struct PlanePair<'a> {
    pub want: &'a ExpectedPlane,
    pub got: &'a Bytes,
    pub unwritten: Option<Unwritten>,
}

/// Whether each right row has a row of the run's to itself, all of whose numbers pass for its own.
pub fn rows_match(planes: &[PlanePair], rows: usize) -> bool {
    let mut search = Search::new(planes, rows);
    let mut unmatched = Vec::new();
    for want in 0..rows {
        if search.fits(want, want) {
            search.partners[want] = Some(want);
        } else {
            search.free.insert(want);
            unmatched.push(want);
        }
    }
    unmatched.into_iter().all(|want| search.find_partner(want))
}

/// One number of each row.
#[derive(Clone, Copy)]
struct Column<'a> {
    plane: &'a PlanePair<'a>,
    lane: usize,
}

impl Column<'_> {
    fn position(self, row: usize) -> usize {
        row * self.plane.want.plane.field.width() + self.lane
    }

    /// The least and the greatest number that may pass for a right row's.
    fn bounds(self, row: usize) -> [f64; 2] {
        self.plane.want.bounds(self.position(row)).map(comparable)
    }

    /// How many of some right rows are clearly above the one before them.
    fn spread(self, rows: usize) -> usize {
        let mut bounds: Vec<_> = (0..rows).step_by(rows / SAMPLED_ROWS + 1).map(|row| self.bounds(row)).collect();
        bounds.sort_by(|[a, _], [b, _]| a.total_cmp(b));
        bounds.windows(2).filter(|pair| pair[0][1] < pair[1][0]).count()
    }
}

/// The number as `total_cmp` should see it: with one zero, and one NaN that comes last.
fn comparable(value: f64) -> f64 {
    if value.is_nan() { f64::NAN.copysign(1.0) } else { value + 0.0 }
}

/// Rows on both sides go by their *rank*: their place in the order of the leading column.
struct Search<'a> {
    planes: &'a [PlanePair<'a>],
    leading: Column<'a>,
    /// By rank, the leading number and the row.
    wants: Vec<(f64, usize)>,
    gots: Vec<(f64, usize)>,
    /// For each of the run's rows, the right row that it stands for.
    partners: Vec<Option<usize>>,
    /// The run's rows that have no partner.
    free: BTreeSet<usize>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    fn new(planes: &'a [PlanePair<'a>], rows: usize) -> Self {
        let lanes = |plane: &'a PlanePair| (0..plane.want.plane.field.width()).map(move |lane| Column { plane, lane });
        let leading = planes.iter().flat_map(lanes).max_by_key(|column| column.spread(rows));
        let leading = leading.expect("rows that differ have a number");
        let ranked = |numbers: &Bytes| {
            let number = |row| comparable(leading.plane.want.value(numbers, leading.position(row)));
            let mut ranked: Vec<_> = (0..rows).map(|row| (number(row), row)).collect();
            ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            ranked
        };
        let (wants, gots) = (ranked(&leading.plane.want.want), ranked(leading.plane.got));
        let steps_left = rows.saturating_mul(STEPS_PER_ROW).saturating_add(SPARE_STEPS);
        Self { planes, leading, wants, gots, partners: vec![None; rows], free: BTreeSet::new(), steps_left }
    }

    fn fits(&self, want: usize, got: usize) -> bool {
        let (want, got) = (self.wants[want].1, self.gots[got].1);
        self.planes.iter().all(|plane| plane.want.element_passes(want, plane.got, got, plane.unwritten))
    }

    /// The run's rows whose leading number may pass for that of `want`.
    fn window(&self, want: usize) -> Range<usize> {
        let [least, greatest] = self.leading.bounds(self.wants[want].1);
        let start = self.gots.partition_point(|(number, _)| number.total_cmp(&least).is_lt());
        start..self.gots.partition_point(|(number, _)| number.total_cmp(&greatest).is_le()).max(start)
    }

    /// Gives `first` a free row, or the partner of another that can in turn be given one.
    fn find_partner(&mut self, first: usize) -> bool {
        // For each row that was reached, the right row that would take it, and the row which that would give up.
        let mut takers: BTreeMap<usize, (usize, Option<usize>)> = BTreeMap::new();
        let mut seekers = VecDeque::from([(first, None)]);
        while let Some(seeker @ (want, _)) = seekers.pop_front() {
            let (window, mut steps) = (self.window(want), 1);
            let free = self.free.range(window.clone()).inspect(|_| steps += 1).find(|got| self.fits(want, **got));
            let free = free.copied();
            let Some(left) = self.steps_left.checked_sub(steps + free.map_or(window.len(), |_| 0)) else { break };
            self.steps_left = left;
            if let Some(got) = free {
                self.free.remove(&got);
                let mut next = Some((got, seeker));
                while let Some((got, (taker, given_up))) = next {
                    self.partners[got] = Some(taker);
                    next = given_up.map(|got| (got, takers[&got]));
                }
                return true;
            }
            for got in window {
                if let Some(partner) = self.partners[got].filter(|_| !takers.contains_key(&got) && self.fits(want, got))
                {
                    takers.insert(got, seeker);
                    seekers.push_back((partner, Some(got)));
                }
            }
        }
        false
    }
}
