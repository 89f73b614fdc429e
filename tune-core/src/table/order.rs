//! The one rule for which configurations a device tries for a call, and in which order: the rows of the most specific
//! group first, within a group those of the nearest workload first, and last the default. A group that was tuned only
//! for a program's recorded calls knows nothing of other sizes, so its workloads compete with those of the next.
//!
//! The look-up in the C header that `cargo tune export` writes mirrors this file, and a test holds the two together.

use super::limit::Limit;
use super::records::{Banned, Bans, Choices, DEFAULT, Group, RegionRows, WorkloadRows};
use crate::tuning::Value;
use crate::{DeviceKind, Identity};
use std::iter::zip;
use std::ops::RangeInclusive;

/// The polynomial with which `scale` bends a straight line into a logarithm: the sizes of its terms, which alternate
/// in sign, from the highest power down. They have 31 binary places, and are a least-squares fit.
pub const LOG_TERMS: [u64; 5] = [54_300_211, 203_613_132, 389_025_690, 591_387_377, 950_320_082];

/// A value is nearby if it differs by at most an eighth. On the scale of distances that is less than this.
const NEARBY_DISTANCE: f64 = 0.2 * (1 << 20) as f64;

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
    /// How many of them are in the first tier.
    first_tier: usize,
    is_sorted: bool,
    key: Vec<i64>,
    /// `key` on the scale of distances, as of the last time that any were measured.
    scaled_key: Vec<u32>,
    /// Bounds on each part of a key, within which the first workload is known to stay the nearest. Sizes often change by
    /// little from call to call.
    nearby: Vec<RangeInclusive<i64>>,
}

/// A workload whose rows a device may try.
pub struct OrderedWorkload {
    /// The group that it is in.
    pub group: &'static Group,
    /// Its rows.
    pub workload: &'static WorkloadRows,
    /// Its group's place in the order. Workloads in one tier compete by their distances.
    pub tier: usize,
    /// Its `key` on the scale on which distances are measured.
    pub scaled_key: Vec<(u32, u32)>,
    /// The position of its group among those that the device tries, and its own in the group. They settle ties.
    position: (usize, usize),
    /// From the key, as of the last sorting.
    distance: u64,
}

impl Order {
    /// The order on a device of this type and identity.
    pub fn new(choices: Choices, kind: DeviceKind, device: Identity) -> Self {
        let groups: Vec<&Group> = choices.groups.iter().filter(|group| group.scope.covers(kind, device)).collect();
        let bans = groups.first().map_or(choices.bans_elsewhere, |group| &group.bans);
        let (mut workloads, mut tier) = (Vec::new(), 0);
        for (group_position, &group) in groups.iter().enumerate() {
            for (position, workload) in (0..).map(|at| (group_position, at)).zip(group.workloads) {
                let scaled_key = workload.key.iter().map(|&(least, most)| (scale(least), scale(most))).collect();
                workloads.push(OrderedWorkload { group, workload, tier, position, distance: 0, scaled_key });
            }
            tier += usize::from(group.workloads.iter().any(|workload| !workload.is_recorded));
        }
        let key = vec![0; workloads.first().map_or(0, |first| first.scaled_key.len())];
        let banned = (0..choices.configs.len()).map(|config| bans.of(config)).collect();
        let mut order = Self {
            heeds_only_sizes: false,
            bans,
            configs: choices.configs,
            banned,
            first_tier: workloads.iter().filter(|one| one.tier == 0).count(),
            workloads,
            is_sorted: false,
            scaled_key: vec![0; key.len()],
            nearby: vec![0..=0; key.len()],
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
        let mut is_nearby = true;
        for (index, (known, nearby)) in zip(&mut self.key, &self.nearby).enumerate() {
            // A key only finds the nearest workload, so one that overflows is merely very large.
            let value = call.key(index).unwrap_or(i64::MAX);
            self.is_sorted &= std::mem::replace(known, value) == value;
            is_nearby &= *nearby.start() <= value && value <= *nearby.end();
        }
        if !is_nearby {
            self.find_nearest();
        }
    }

    fn find_nearest(&mut self) {
        if self.first_tier == 1 {
            return self.nearby.fill(i64::MIN..=i64::MAX);
        }
        self.scale_key();
        let (nearest, [least, next]) = nearest(&self.workloads[..self.first_tier], &self.scaled_key);
        self.workloads.swap(0, nearest);
        // No distance changes by more than the key moves.
        let moved = NEARBY_DISTANCE * (self.key.len() as f64).sqrt();
        let is_clear = (next as f64).sqrt() - (least as f64).sqrt() > 2.0 * moved;
        for (nearby, value) in zip(&mut self.nearby, &self.key) {
            let reach = if is_clear { (value / 8).abs() } else { 0 };
            *nearby = value.saturating_sub(reach)..=value.saturating_add(reach);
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
    /// Within a group a program's own calls come first, and a plain workload comes before a range that it is in.
    fn tie_rank(&self) -> (usize, bool, bool, usize) {
        (self.position.0, !self.workload.is_recorded, !self.workload.axes.is_empty(), self.position.1)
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

/// The position of the one that sorting would put first, and the two least distances.
fn nearest(workloads: &[OrderedWorkload], scaled_key: &[u32]) -> (usize, [u64; 2]) {
    let (mut nearest, mut least, mut next) = (0, u64::MAX, u64::MAX);
    for (at, one) in workloads.iter().enumerate() {
        let distance = one.distance_to(scaled_key);
        next = next.min(distance.max(least));
        if distance < least || distance == least && one.tie_rank() < workloads[nearest].tie_rank() {
            (nearest, least) = (at, distance);
        }
    }
    (nearest, [least, next])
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

#[test]
fn a_walk_through_sizes_finds_what_each_call_alone_would() {
    const BANS: Bans = Bans { listed: &[], only: None, limits: &[], last_resorts: None };
    struct Sizes([i64; 2]);
    impl CallValues for Sizes {
        fn key(&self, index: usize) -> Option<i64> {
            Some(self.0[index])
        }
        fn axis(&self, _: usize) -> Option<i64> {
            None
        }
        fn argument(&self, _: usize) -> Value {
            Value::Bool(true)
        }
    }
    let keys =
        [[(8, 8), (8, 8)], [(9, 9), (700, 700)], [(90, 90), (40, 40)], [(60, 900), (3, 50)], [(500, 500), (500, 500)]];
    let workloads = keys.iter().enumerate().map(|(config, key)| {
        let regions = vec![RegionRows { sizes: None, rows: vec![(config, 0)].leak() }].leak();
        WorkloadRows { text: "", is_recorded: false, key: key.to_vec().leak(), unmeasured: None, axes: &[], regions }
    });
    let (kind, workloads) = (DeviceKind::Cpu, Vec::from_iter(workloads).leak());
    let groups =
        vec![Group { scope: crate::Scope::Kind(kind), tuned_on: "", workloads, bans: BANS, verified: &[] }].leak();
    let choices = Choices { configs: &[&[] as &[i64]; 5], groups, bans_elsewhere: &BANS };
    let new = || Order::new(choices, kind, Identity { vendor: "", architecture: "", compute_units: 1, name: "" });
    let first = |order: &mut Order, sizes| order.find(&Sizes(sizes), |_, _| true).map(|choice| choice.config);
    let mut kept = new();
    for slope in -20..=20 {
        for m in (-30..1000).chain((-30..1000).rev()) {
            let sizes = [m, 300 + (m - 100) * slope / 7];
            assert_eq!(first(&mut kept, sizes), first(&mut new(), sizes), "{sizes:?}");
        }
    }
}
