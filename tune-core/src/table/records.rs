//! The records of a table. A configuration is named by its position in [`Choices::configs`].

use super::limit::Limit;
use crate::Scope;

/// The position of the default configuration.
pub const DEFAULT: usize = 0;

/// All that tuning says of one instance of a function, on every device.
#[derive(Clone, Copy)]
pub struct Choices {
    /// The parameters' values in each configuration that a record names. The first is the [`DEFAULT`].
    pub configs: &'static [&'static [i64]],
    /// The most specific first.
    pub groups: &'static [Group],
    /// The bans for a device that no group covers.
    pub bans_elsewhere: &'static Bans,
}

/// The results that apply to some devices.
pub struct Group {
    /// The devices that the results apply to.
    pub scope: Scope<'static>,
    /// The devices on which the results were measured, as text.
    pub tuned_on: &'static str,
    /// The workloads that have rows.
    pub workloads: &'static [WorkloadRows],
    /// The bans for a device that no earlier group covers.
    pub bans: Bans,
    /// Empty unless the group is one device.
    pub verified: &'static [Verified],
}

/// One workload's rows. A plain workload has no axes and one region.
pub struct WorkloadRows {
    /// The workload as the attribute writes it.
    pub text: &'static str,
    /// Whether it comes from a recording of a program.
    pub is_recorded: bool,
    /// The least and the greatest value of each of its keys, which differ only in a range.
    pub key: &'static [(i64, i64)],
    /// As text, one of the sizes that tuning left out of a range, if there are any.
    pub unmeasured: Option<&'static str>,
    /// The arguments that have a range.
    pub axes: &'static [Axis],
    /// The regions, of which there are 1 to 64. A call is in the first that it is not above on any axis.
    pub regions: &'static [RegionRows],
}

/// The upper bounds of a range's regions on one axis.
pub struct Axis {
    /// Its position among a call's axes.
    pub index: usize,
    /// The bounds that are within the range, least first. Larger calls have a region too, so the range's end is none.
    pub borders: &'static [i64],
    /// For each number of borders that a size may be above, a bit for each region that reaches as far.
    pub reaching: &'static [u64],
}

/// The rows for one region of a workload.
pub struct RegionRows {
    /// Its bounds as text, if the workload is a range.
    pub sizes: Option<&'static str>,
    /// Configurations, best first, each with its time in nanoseconds. That is 0 in a range, or if the group is not one
    /// device.
    pub rows: &'static [(usize, u64)],
}

/// What a device must not launch.
pub struct Bans {
    /// The configurations that did harm.
    pub listed: &'static [Ban],
    /// Set if others did harm too, and are not listed.
    pub only: Option<Only>,
    /// The calls in which every configuration fails.
    pub limits: &'static [Limit],
    /// Set if a last resort must be one that was verified on the device. These are those, in the order of a
    /// [`Walk`](super::Walk).
    pub last_resorts: Option<&'static [usize]>,
}

/// Configurations that did harm in one way on one device.
pub struct Ban {
    /// What they did, and where.
    pub why: &'static str,
    /// Whether they may only be slow, so that a caller can still ask for one.
    pub is_time_out: bool,
    /// The configurations' positions in the table, in ascending order.
    pub configs: &'static [usize],
}

/// The only configurations, besides the default, that may be launched where a list of faults is incomplete.
pub struct Only {
    /// The device whose list it is.
    pub device: &'static str,
    /// The configurations' positions in the table, in ascending order.
    pub configs: &'static [usize],
}

/// Configurations, and the largest calls in which they were right.
pub struct Verified {
    /// The calls, each as the values of the function's sizes.
    pub calls: &'static [&'static [i64]],
    /// The configurations.
    pub configs: &'static [usize],
}

/// What tuning knows against a configuration.
#[derive(Clone, Copy)]
pub enum Banned {
    /// It did harm.
    Listed(&'static Ban),
    /// It may be among the faults that the cache does not list.
    Unlisted(&'static Only),
    /// It is in a call that a limit rules out.
    InCall(&'static Limit),
}

impl Bans {
    /// Why a configuration must not be launched in any call. A position past the table's stands for one that it does not name.
    pub fn of(&'static self, config: usize) -> Option<Banned> {
        let is_among = |configs: &[usize]| configs.binary_search(&config).is_ok();
        let unlisted = || self.only.as_ref().filter(|only| config != DEFAULT && !is_among(only.configs));
        let listed = self.listed.iter().find(|ban| is_among(ban.configs));
        listed.map(Banned::Listed).or_else(|| unlisted().map(Banned::Unlisted))
    }
}

impl WorkloadRows {
    /// The region of a call. Sizes vary from call to call, so this has no branch that depends on them.
    #[inline]
    pub(super) fn region(&self, size_on: impl Fn(usize) -> i64) -> &'static RegionRows {
        let reaching = |axis: &Axis| {
            let size = size_on(axis.index);
            axis.reaching[axis.borders.iter().map(|border| usize::from(size > *border)).sum::<usize>()]
        };
        let first = self.axes.iter().map(reaching).fold(u64::MAX, |all, some| all & some).trailing_zeros();
        &self.regions[(first as usize).min(self.regions.len() - 1)]
    }
}
