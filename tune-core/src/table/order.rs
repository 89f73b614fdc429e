//! The one rule for which configurations a device tries for a call, and in which order: the rows of the most specific
//! group first, within a group those of the nearest workload first, and last the default.
//!
//! The look-up in the C header that `cargo tune export` writes mirrors this file, and a test holds the two together.

use super::limit::Limit;
use super::records::{Banned, Bans, Choices, DEFAULT, Group, RegionRows, WorkloadRows};
use crate::tuning::Value;
use crate::{DeviceKind, Identity};
use std::iter::zip;

/// The polynomial with which `scale` bends a straight line into a logarithm: the sizes of its terms, which alternate
/// in sign, from the highest power down. They have 31 binary places, and are a least-squares fit.
pub const LOG_TERMS: [u64; 5] = [54_300_211, 203_613_132, 389_025_690, 591_387_377, 950_320_082];

/// What the order needs to know of a call. `None` stands for a value that is too large for an `i64`.
pub trait CallValues {
    /// One of the expressions by which the nearest workload is found.
    fn key(&self, index: usize) -> Option<i64>;
    /// One of the arguments that have a range in some workload.
    fn axis(&self, index: usize) -> Option<i64>;
    /// The argument at this position, as a [`Test`](super::Test) sees it.
    fn argument(&self, position: usize) -> Value;
}

/// A configuration that a device may try.
#[derive(Clone, Copy)]
pub struct Choice {
    /// Its position in the table.
    pub config: usize,
    /// `None` for the default, where no row names it first.
    pub row: Option<RowPlace>,
}

/// The place in a table that names a configuration.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct RowPlace {
    pub group: &'static Group,
    pub workload: &'static WorkloadRows,
    pub region: &'static RegionRows,
    /// What the workload took when it was tuned; 0 unless the group is one device and the workload is plain.
    pub time_ns: u64,
}

/// A table as one device sees it.
pub struct Order {
    /// Whether only the limits that name a size count. No launch sets it.
    pub heeds_only_sizes: bool,
    bans: &'static Bans,
    configs: &'static [&'static [i64]],
    /// Why each of the table's configurations is banned, if it is.
    banned: Vec<Option<Banned>>,
    /// The first is the nearest to `key`. The rest are put in order only when a call gets past it.
    workloads: Vec<OrderedWorkload>,
    is_sorted: bool,
    key: Vec<i64>,
    /// `key` on the scale of distances, as of the last time that any were measured.
    scaled_key: Vec<u32>,
}

/// A workload whose rows a device may try.
pub struct OrderedWorkload {
    /// The group that it is in.
    pub group: &'static Group,
    /// Its rows.
    pub workload: &'static WorkloadRows,
    /// The position of its group among those that the device tries.
    pub tier: usize,
    /// Its `key` on the scale on which distances are measured.
    pub scaled_key: Vec<(u32, u32)>,
    /// Its position in the group, which settles ties.
    position: usize,
    /// From the key, as of the last sorting.
    distance: u64,
}

impl Order {
    /// The order on a device of this type and identity.
    pub fn new(choices: Choices, kind: DeviceKind, device: Identity) -> Self {
        let groups: Vec<&Group> = choices.groups.iter().filter(|group| group.scope.covers(kind, device)).collect();
        let bans = groups.first().map_or(choices.bans_elsewhere, |group| &group.bans);
        let mut workloads = Vec::new();
        for (tier, &group) in groups.iter().filter(|group| !group.workloads.is_empty()).enumerate() {
            for (position, workload) in group.workloads.iter().enumerate() {
                let scaled_key = workload.key.iter().map(|&(least, most)| (scale(least), scale(most))).collect();
                workloads.push(OrderedWorkload { group, workload, tier, position, distance: 0, scaled_key });
            }
        }
        let key = vec![0; workloads.first().map_or(0, |first| first.scaled_key.len())];
        let banned = (0..choices.configs.len()).map(|config| bans.of(config)).collect();
        let mut order = Self {
            heeds_only_sizes: false,
            bans,
            configs: choices.configs,
            banned,
            workloads,
            is_sorted: false,
            scaled_key: vec![0; key.len()],
            key,
        };
        order.sort();
        order
    }

    /// What this device must not launch.
    pub fn bans(&self) -> &'static Bans {
        self.bans
    }

    /// Offers `accepts` each configuration for a call in turn, and gives the first that it takes and that is not
    /// banned in that call. One may be offered more than once.
    #[inline]
    pub fn find(
        &mut self,
        call: &impl CallValues,
        mut accepts: impl FnMut(Choice, Option<Banned>) -> bool,
    ) -> Option<Choice> {
        match self.bans.limits {
            [] => self.find_with_bans(call, |order, config| order.banned[config], accepts),
            _ => self.find_within_limits(call, &mut accepts),
        }
    }

    /// The part of [`find`](Self::find) that only a function with limits pays for.
    #[cold]
    fn find_within_limits(
        &mut self,
        call: &impl CallValues,
        accepts: &mut dyn FnMut(Choice, Option<Banned>) -> bool,
    ) -> Option<Choice> {
        let banned = |order: &Self, config: usize| {
            order.limit_on(call, order.configs[config]).map(Banned::InCall).or(order.banned[config])
        };
        self.find_with_bans(call, banned, accepts)
    }

    #[inline]
    fn find_with_bans(
        &mut self,
        call: &impl CallValues,
        banned: impl Fn(&Self, usize) -> Option<Banned>,
        mut accepts: impl FnMut(Choice, Option<Banned>) -> bool,
    ) -> Option<Choice> {
        self.set_key(call);
        for rank in 0..self.workloads.len() {
            if rank > 0 && !self.is_sorted {
                self.sort();
            }
            let OrderedWorkload { group, workload, .. } = self.workloads[rank];
            let region = workload.region(|axis| call.axis(axis).unwrap_or(i64::MAX));
            for &(config, time_ns) in region.rows {
                let choice = Choice { config, row: Some(RowPlace { group, workload, region, time_ns }) };
                let banned = banned(self, config);
                if accepts(choice, banned) && banned.is_none() {
                    return Some(choice);
                }
            }
        }
        let (default, banned) = (Choice { config: DEFAULT, row: None }, banned(self, DEFAULT));
        (accepts(default, banned) && banned.is_none()).then_some(default)
    }

    /// The first limit that rules out a call in the configuration with these `values` of its parameters.
    #[inline]
    pub fn limit_on(&self, call: &impl CallValues, values: &[i64]) -> Option<&'static Limit> {
        let mut heeded = self.bans.limits.iter().filter(|limit| limit.names_a_size || !self.heeds_only_sizes);
        heeded.find(|limit| limit.rules_out(&|position| call.argument(position), values))
    }

    /// Every row that [`find`](Self::find) could give for some call, in the table's order.
    pub fn reachable_rows(&self) -> Vec<Choice> {
        let mut workloads: Vec<&OrderedWorkload> = self.workloads.iter().collect();
        workloads.sort_by_key(|ranked| (ranked.tier, ranked.position));
        let mut all = Vec::new();
        for &OrderedWorkload { group, workload, .. } in workloads {
            for region in workload.regions {
                let choice =
                    |&(config, time_ns)| Choice { config, row: Some(RowPlace { group, workload, region, time_ns }) };
                all.extend(region.rows.iter().map(choice).filter(|choice| self.banned[choice.config].is_none()));
            }
        }
        all
    }

    /// The workloads, in the order in which a call that is equally near to all would try them.
    pub fn workloads(&self) -> Vec<&OrderedWorkload> {
        let mut workloads = Vec::from_iter(&self.workloads);
        workloads.sort_by_key(|one| (one.tier, one.tie_rank()));
        workloads
    }

    /// Takes the key of `call`, and brings the first tier's nearest workload to the front.
    #[inline]
    fn set_key(&mut self, call: &impl CallValues) {
        let mut changed = false;
        for (index, known) in self.key.iter_mut().enumerate() {
            // A key only finds the nearest workload, so one that overflows is merely very large.
            let value = call.key(index).unwrap_or(i64::MAX);
            changed |= std::mem::replace(known, value) != value;
        }
        if changed && self.workloads.len() > 1 {
            let first_tier = self.workloads[0].group.workloads.len();
            if first_tier > 1 {
                self.scale_key();
                let nearest = nearest(&self.workloads[..first_tier], &self.scaled_key);
                self.workloads.swap(0, nearest);
            }
            self.is_sorted = false;
        }
    }

    #[inline]
    fn scale_key(&mut self) {
        zip(&mut self.scaled_key, &self.key).for_each(|(scaled, value)| *scaled = scale(*value));
    }

    fn sort(&mut self) {
        self.scale_key();
        self.workloads.iter_mut().for_each(|one| one.distance = one.distance_to(&self.scaled_key));
        self.workloads.sort_unstable_by_key(|one| (one.tier, one.distance, one.tie_rank()));
        self.is_sorted = true;
    }
}

impl OrderedWorkload {
    /// A plain workload comes before a range that it is in.
    fn tie_rank(&self) -> (bool, usize) {
        (!self.workload.axes.is_empty(), self.position)
    }

    #[inline]
    fn distance_to(&self, scaled_key: &[u32]) -> u64 {
        zip(&self.scaled_key, scaled_key).fold(0, |sum: u64, (&(least, most), &value)| {
            let gap = u64::from(least.saturating_sub(value).max(value.saturating_sub(most)));
            // A square is below 2^52, so only thousands of keys could make this wrap, as it would in C.
            sum.wrapping_add(gap * gap)
        })
    }
}

/// The position of the one that sorting would put first. This is on the path of every call with new sizes.
fn nearest(workloads: &[OrderedWorkload], scaled_key: &[u32]) -> usize {
    let (mut nearest, mut least) = (0, u64::MAX);
    for (at, one) in workloads.iter().enumerate() {
        let distance = one.distance_to(scaled_key);
        if distance < least || distance == least && one.tie_rank() < workloads[nearest].tie_rank() {
            (nearest, least) = (at, distance);
        }
    }
    nearest
}

/// `log2(1 + abs(value))` with 20 binary places, since keys are compared by their ratios. It uses only integers, so
/// that every platform, and C too, finds the same workload nearest.
#[inline]
fn scale(value: i64) -> u32 {
    const ONE: u64 = 1 << 31;
    let size = value.unsigned_abs() + 1;
    let whole = size.ilog2();
    let part = (size << (63 - whole) >> 32) - ONE;
    let sum = LOG_TERMS.iter().fold(0, |sum, term| term - ((sum * part) >> 31));
    let bend = (((part * (ONE - part)) >> 31) * sum) >> 31;
    (whole << 20) + ((part + bend) >> 11) as u32
}

#[test]
fn the_scale_is_a_logarithm_that_never_falls() {
    let mut last = 0;
    let large = std::iter::successors(Some(100_000i64), |value| value.checked_add(value / 10_000));
    for value in (0..100_000).chain(large).chain([i64::MAX]) {
        let error = f64::from(scale(value)) / f64::from(1 << 20) - (1.0 + value as f64).log2();
        assert!(error.abs() < 4e-6 && scale(value) >= last && scale(-value) == scale(value), "{value}");
        last = scale(value);
    }
    assert_eq!([0, 1, 1023, i64::MIN].map(scale), [0, 1 << 20, 10 << 20, 63 << 20]);
}
