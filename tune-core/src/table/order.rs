//! The one rule for which configurations a device tries for a call, and in which order: the rows of the most specific
//! group first, within a group those of the nearest workload first, and last the default.

use super::records::{Banned, Bans, Choices, DEFAULT, Group, RegionRows, SizeLimit, WorkloadRows};
use crate::{DeviceKind, Identity};

/// What the order needs to know of a call. `None` stands for a value that is too large for an `i64`.
pub trait CallSizes {
    /// One of the expressions by which the nearest workload is found.
    fn key(&self, index: usize) -> Option<i64>;
    /// One of the arguments that have a range in some workload.
    fn axis(&self, index: usize) -> Option<i64>;
    /// One of the integer arguments that a `#[len]` or a `define` uses.
    fn size(&self, index: usize) -> Option<i64>;
}

/// A configuration that a device may try.
#[derive(Clone, Copy)]
pub struct Choice {
    /// Its position in the table.
    pub config: usize,
    /// `None` for the default, where no row names it first.
    pub row: Option<Row>,
}

/// The place in a table that names a configuration.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Row {
    pub group: &'static Group,
    pub workload: &'static WorkloadRows,
    pub region: &'static RegionRows,
    /// What the workload took when it was tuned; 0 unless the group is one device and the workload is plain.
    pub time_ns: u64,
}

/// A table as one device sees it.
pub struct Order {
    bans: &'static Bans,
    /// For each of the table's configurations.
    banned: Vec<Option<Banned>>,
    /// The first is the nearest to `key`. The rest are put in order only when a call gets past it.
    workloads: Vec<RankedWorkload>,
    is_sorted: bool,
    key: Vec<i64>,
}

struct RankedWorkload {
    group: &'static Group,
    workload: &'static WorkloadRows,
    /// The position of its group.
    tier: usize,
    /// Its position in the group, which settles ties.
    position: usize,
    distance: f32,
    /// The workload's `key` on the [`scale`] of distances.
    scaled_key: Vec<(f32, f32)>,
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
                workloads.push(RankedWorkload { group, workload, tier, position, distance: 0.0, scaled_key });
            }
        }
        let key = vec![0; workloads.first().map_or(0, |first| first.scaled_key.len())];
        let banned = (0..choices.configs.len()).map(|config| bans.of(config)).collect();
        let mut order = Self { bans, banned, workloads, is_sorted: false, key };
        order.sort();
        order
    }

    /// What this device must not launch.
    pub fn bans(&self) -> &'static Bans {
        self.bans
    }

    /// Offers `accepts` each configuration for a call in turn, and gives the first that it takes and that is not
    /// banned. One may be offered more than once. A call past a size limit gets no offer.
    #[inline]
    pub fn find(
        &mut self,
        call: &impl CallSizes,
        mut accepts: impl FnMut(Choice, Option<Banned>) -> bool,
    ) -> Result<Option<Choice>, &'static SizeLimit> {
        self.check_limits(call)?;
        self.set_key(call);
        for rank in 0..self.workloads.len() {
            if rank > 0 && !self.is_sorted {
                self.sort();
            }
            let RankedWorkload { group, workload, .. } = self.workloads[rank];
            let region = workload.region(|axis| call.axis(axis).unwrap_or(i64::MAX));
            for &(config, time_ns) in region.rows {
                let choice = Choice { config, row: Some(Row { group, workload, region, time_ns }) };
                if accepts(choice, self.banned[config]) && self.banned[config].is_none() {
                    return Ok(Some(choice));
                }
            }
        }
        let default = Choice { config: DEFAULT, row: None };
        Ok((accepts(default, self.banned[DEFAULT]) && self.banned[DEFAULT].is_none()).then_some(default))
    }

    /// Refuses a call that is at or past a size limit.
    #[inline]
    pub fn check_limits(&self, call: &impl CallSizes) -> Result<(), &'static SizeLimit> {
        let reaches = |(index, &least): (usize, &i64)| call.size(index).is_none_or(|size| size >= least);
        self.bans.limits.iter().find(|limit| limit.sizes.iter().enumerate().all(reaches)).map_or(Ok(()), Err)
    }

    /// Every row that [`find`](Self::find) could give for some call, in the table's order.
    pub fn reachable_rows(&self) -> Vec<Choice> {
        let mut workloads: Vec<&RankedWorkload> = self.workloads.iter().collect();
        workloads.sort_by_key(|ranked| (ranked.tier, ranked.position));
        let mut all = Vec::new();
        for &RankedWorkload { group, workload, .. } in workloads {
            for region in workload.regions {
                let choice =
                    |&(config, time_ns)| Choice { config, row: Some(Row { group, workload, region, time_ns }) };
                all.extend(region.rows.iter().map(choice).filter(|choice| self.banned[choice.config].is_none()));
            }
        }
        all
    }

    /// Takes the key of `call`, and brings the first tier's nearest workload to the front.
    #[inline]
    fn set_key(&mut self, call: &impl CallSizes) {
        let mut changed = false;
        for (index, known) in self.key.iter_mut().enumerate() {
            // A key only finds the nearest workload, so one that overflows is merely very large.
            let value = call.key(index).unwrap_or(i64::MAX);
            changed |= std::mem::replace(known, value) != value;
        }
        if changed && self.workloads.len() > 1 {
            let first_tier = self.workloads[0].group.workloads.len();
            if first_tier > 1 {
                measure_distances(&mut self.workloads[..first_tier], &self.key);
                let nearest = (0..first_tier).min_by_key(|&at| self.workloads[at].rank());
                self.workloads.swap(0, nearest.unwrap_or(0));
            }
            self.is_sorted = false;
        }
    }

    fn sort(&mut self) {
        measure_distances(&mut self.workloads, &self.key);
        self.workloads.sort_unstable_by_key(RankedWorkload::rank);
        self.is_sorted = true;
    }
}

impl RankedWorkload {
    fn rank(&self) -> impl Ord + use<> {
        // A float that is not negative is ordered as its bits are. A plain workload comes before a range that it is in.
        (self.tier, self.distance.to_bits(), !self.workload.axes.is_empty(), self.position)
    }
}

/// Keys are compared by their ratios.
fn scale(value: i64) -> f32 {
    (1.0 + value.unsigned_abs() as f32).log2()
}

fn measure_distances(workloads: &mut [RankedWorkload], key: &[i64]) {
    workloads.iter_mut().for_each(|ranked| ranked.distance = 0.0);
    for (index, value) in key.iter().copied().map(scale).enumerate() {
        for ranked in workloads.iter_mut() {
            let (least, most) = ranked.scaled_key[index];
            ranked.distance += (least - value).max(value - most).max(0.0).powi(2);
        }
    }
}
