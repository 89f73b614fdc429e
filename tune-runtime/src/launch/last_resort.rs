//! Walks a space from the configuration that asks least of a device, skipping what a refusal rules out.

use super::table::{Param, ParamKind};

/// An odometer over the parameters' values, smallest first, with conflict-directed backjumping.
pub struct Walk {
    values: Vec<Vec<i64>>,
    at: Vec<usize>,
    /// For each parameter, a bit for each earlier one that had a part in ruling out the values it has been through.
    conflicts: Vec<u64>,
}

impl Walk {
    pub fn new(params: &[Param]) -> Self {
        let ascending = |param: &Param| {
            let mut values = param.values.to_vec();
            if !matches!(param.kind, ParamKind::Text(_)) {
                values.sort_unstable();
            }
            values
        };
        Self {
            values: params.iter().map(ascending).collect(),
            at: vec![0; params.len()],
            conflicts: vec![0; params.len()],
        }
    }

    pub fn current(&self) -> Vec<i64> {
        self.values.iter().zip(&self.at).map(|(values, at)| values[*at]).collect()
    }

    /// Moves past every configuration that agrees with the current one in the parameters whose bits are set in
    /// `cause`. Returns whether any is left.
    pub fn skip(&mut self, mut cause: u64) -> bool {
        cause &= u64::MAX.checked_shr(64 - self.at.len() as u32).unwrap_or(0);
        while let Some(last) = cause.checked_ilog2().map(|bit| bit as usize) {
            self.conflicts[last] |= cause & !(1 << last);
            if self.at[last] + 1 < self.values[last].len() {
                self.at[last] += 1;
                self.at[last + 1..].fill(0);
                self.conflicts[last + 1..].fill(0);
                return true;
            }
            cause = self.conflicts[last];
        }
        false
    }
}

#[test]
fn a_walk_passes_over_parameters_that_play_no_part() {
    let params: Vec<Param> =
        (0..40).map(|_| Param { name: "P", values: &[8, 2, 4, 1], kind: ParamKind::Int }).collect();
    let steps_to = |product| {
        let mut walk = Walk::new(&params);
        (1..).find_map(|step| match walk.current() {
            values if values[3] * values[30] == product => Some((step, true)),
            _ => (!walk.skip(1 << 3 | 1 << 30)).then_some((step, false)),
        })
    };
    assert_eq!(steps_to(1), Some((1, true)));
    assert_eq!(steps_to(64), Some((16, true)));
    assert_eq!(steps_to(3), Some((16, false)));
}
