//! One function's results on one device, which is what a cache file holds.

use super::entry::Entry;
use super::faults::Faults;
use std::collections::BTreeSet;
use tune_core::{Backend, DeviceKind, Identity};

/// One function's results on one device.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The function's name.
    pub function: String,
    /// The device.
    pub device: Device,
    /// One for each type and workload.
    pub entries: Vec<Entry>,
    /// What did harm there.
    pub faults: Faults,
    /// The fingerprints of the workloads that the device cannot run at all, such as for want of `f64`.
    pub unsupported: BTreeSet<String>,
}

impl Results {
    /// Nothing is known yet.
    pub fn new(function: &str, device: Device) -> Self {
        Self {
            function: function.into(),
            device,
            entries: Vec::new(),
            faults: Faults::default(),
            unsupported: BTreeSet::new(),
        }
    }

    /// A device's results among `all`, to which they are added if it has none yet.
    pub fn of_device<'a>(all: &'a mut Vec<Self>, device: &Device) -> &'a mut Self {
        let at = all.iter().position(|results| results.device.is(device)).unwrap_or_else(|| {
            all.push(Self::new("", device.clone()));
            all.len() - 1
        });
        &mut all[at]
    }

    /// Whether there is nothing to keep.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.faults.0.is_empty() && self.unsupported.is_empty()
    }

    /// The entry with this fingerprint.
    pub fn entry(&self, fingerprint: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.fingerprint == fingerprint)
    }
}

/// A device. All but `label` and `driver` make up its identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Device {
    pub backend: Backend,
    pub kind: DeviceKind,
    pub vendor: String,
    pub architecture: String,
    pub compute_units: u32,
    /// Normalised.
    pub name: String,
    /// The name as the driver gave it.
    pub label: String,
    pub driver: String,
}

impl Device {
    /// The name of this device's files.
    pub fn id(&self) -> String {
        self.identity().id(self.backend)
    }

    /// What makes it the device that it is.
    pub fn identity(&self) -> Identity<'_> {
        let Self { vendor, architecture, compute_units, name, .. } = self;
        Identity { vendor, architecture, compute_units: *compute_units, name }
    }

    /// Whether the two are one device, whatever their drivers.
    pub fn is(&self, other: &Self) -> bool {
        self.backend == other.backend && self.identity() == other.identity()
    }

    /// Whether the two have one back end and type, and so borrow each other's rows.
    pub fn is_same_type(&self, other: &Self) -> bool {
        (self.backend, self.kind) == (other.backend, other.kind)
    }
}
