//! The part of the space to which one of `auto`'s proposals is confined.
//!
//! A model that has found one good kind of configuration measures variations on it for ever, and it smooths over
//! a sharp optimum close by. So once progress stalls, proposals take turns at leaving and at looking closer.

use fastrand::Rng;

use super::history::History;
use crate::space::Point;

/// The results without a new best after which a search has stalled.
const STALL: usize = 10;
/// A parameter is settled when this many of the fastest points agree on it.
const WITNESSES: usize = 3;
/// The shares of a stalled search's proposals that leave and that look closer.
const AWAY_SHARE: f64 = 0.4;
const NEAR_SHARE: f64 = 0.25;

/// A dimension and an index in it.
type ValueAt = (usize, u32);

pub(super) enum Subspace {
    Whole,
    /// Where one settled parameter has another value.
    Away(ValueAt),
    /// Where every settled parameter keeps its value.
    Near(Vec<ValueAt>),
}

impl Subspace {
    /// `leaders` are the fastest points, fastest first.
    pub fn choose(history: &History, leaders: &[Point], rng: &mut Rng) -> Self {
        let recent = |best: &&Point| history.results().iter().rev().take(STALL).any(|result| result.0 == **best);
        let Some(best) = leaders.first().filter(|best| !recent(best)) else { return Self::Whole };
        let is_settled = |&(d, at): &ValueAt| {
            history.space().dimensions()[d].count() > 1
                && leaders.iter().take(WITNESSES).all(|leader| leader.indices()[d] == at)
        };
        let settled: Vec<ValueAt> = best.indices().iter().copied().enumerate().filter(is_settled).collect();
        match rng.f64() {
            draw if draw < AWAY_SHARE => rng.choice(settled).map_or(Self::Whole, Self::Away),
            draw if draw < AWAY_SHARE + NEAR_SHARE => Self::Near(settled),
            _ => Self::Whole,
        }
    }

    pub fn holds(&self, point: &Point) -> bool {
        let has = |&(d, at): &ValueAt| point.indices()[d] == at;
        match self {
            Self::Whole => true,
            Self::Away(setting) => !has(setting),
            Self::Near(settings) => settings.iter().all(has),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::space::{Dimension, Space};

    #[test]
    fn only_a_stalled_search_is_confined() {
        let space = Space::builder().dimension(Dimension::choices("A", 2)).dimension(Dimension::choices("B", 20));
        let mut history = History::new(Arc::new(space.build().unwrap()), None);
        let mut rng = Rng::with_seed(0);
        for at in 0..=STALL as u32 {
            history.record(&vec![0, at].into(), Some(f64::from(1 + at)));
            let subspaces = (0..50).map(|_| Subspace::choose(&history, &history.leaders(WITNESSES), &mut rng));
            // The leaders agree on `A` alone.
            let mut held: Vec<_> =
                subspaces.map(|subspace| [0, 1].map(|a| subspace.holds(&vec![a, 19].into()))).collect();
            held.sort_unstable();
            held.dedup();
            let expected: &[_] =
                if at < STALL as u32 { &[[true, true]] } else { &[[false, true], [true, false], [true, true]] };
            assert_eq!(held, expected);
        }
    }
}
