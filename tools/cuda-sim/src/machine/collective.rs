//! Shuffles, votes, matches and reductions: what each lane of a warp gets from the others.

use super::code::{Collective, Shuffle};
use super::lanes::{Lanes, WARP, each, holding};

/// What a lane reads from one that takes no part.
const UNDEFINED: u64 = u64::MAX;

/// The two results of `lane`, where the lanes in `group` have brought these operands.
pub fn results(kind: Collective, group: u32, lane: usize, [values, b, c]: &[Lanes; 3]) -> [u64; 2] {
    let reduce = |combine: &dyn Fn(u64, u64) -> u64| {
        [each(group).map(|lane| values[lane]).reduce(combine).unwrap_or(UNDEFINED), 0]
    };
    match kind {
        Collective::Wait => [0, 0],
        Collective::Shuffle(shuffle) => {
            let source = source(shuffle, lane, b[lane], c[lane]);
            let from = source.unwrap_or(lane);
            [if group >> from & 1 == 1 { values[from] } else { UNDEFINED }, source.is_some().into()]
        }
        Collective::Match(integer) => {
            let is_same = |other: &usize| integer.extend(values[*other]) == integer.extend(values[lane]);
            let same = each(group).filter(is_same).fold(0, |mask, other| mask | 1 << other);
            [same.into(), (same == group).into()]
        }
        Collective::Ballot => [(holding(values) & group).into(), group.into()],
        Collective::Sum => reduce(&u64::wrapping_add),
        Collective::Least(integer) => reduce(&|a, b| integer.least(a, b)),
        Collective::Greatest(integer) => reduce(&|a, b| integer.greatest(a, b)),
        Collective::And => reduce(&|a, b| a & b),
        Collective::Or => reduce(&|a, b| a | b),
        Collective::Xor => reduce(&|a, b| a ^ b),
    }
}

/// The lane that a shuffle reads, if it is within bounds. Bits 8 to 12 of `bounds` say which bits of a lane's number
/// name its segment, and bits 0 to 4 give the last lane of a segment, or for a shuffle up the first.
fn source(shuffle: Shuffle, lane: usize, distance: u64, bounds: u64) -> Option<usize> {
    let [distance, segment, edge] = [distance, bounds >> 8, bounds].map(|field| field as usize % WARP);
    let edge = lane & segment | edge & !segment;
    match shuffle {
        Shuffle::Up => lane.checked_sub(distance).filter(|source| *source >= edge),
        Shuffle::Down => Some(lane + distance).filter(|source| *source <= edge),
        Shuffle::Butterfly => Some(lane ^ distance).filter(|source| *source <= edge),
        Shuffle::Index => Some(lane & segment | distance & !segment).filter(|source| *source <= edge),
    }
}
