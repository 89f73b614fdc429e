//! The records in a cache file. `docs/cache.md` describes the format.

use crate::expr::Value;
use crate::function::{ArgKind, Function, Workload};
use crate::times::Times;
use crate::types::Backend;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// The version of the format that is written.
pub const FORMAT: u32 = 1;
/// The first line of a file.
pub const HEADER: &str = "# Written by `cargo tune`. Commit this file, and do not edit it.";

/// One function's results on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Results {
    /// The version of the format.
    pub format: u32,
    /// The function's name.
    pub function: String,
    /// The device.
    pub device: Device,
    /// One per type and workload.
    #[serde(default, rename = "entry")]
    pub entries: Vec<Entry>,
}

/// The type of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum DeviceKind {
    Gpu,
    Accelerator,
    Cpu,
}

/// A device. All but `label` and `driver` make up its identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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
        format!("{}-{}-{}cu", self.backend, self.name, self.compute_units)
    }

    /// Whether the two are one device, whatever their drivers.
    pub fn is(&self, other: &Self) -> bool {
        (self.backend, self.compute_units, &self.name, &self.vendor, &self.architecture)
            == (other.backend, other.compute_units, &other.name, &other.vendor, &other.architecture)
    }
}

/// The results for one type and workload. Configurations are named by [`Function::config_text`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The type parameters; empty for a plain function.
    #[serde(rename = "type", default, skip_serializing_if = "String::is_empty")]
    pub types: String,
    /// From [`Function::workload_text`].
    pub workload: String,
    /// What the results depend on.
    pub fingerprint: String,
    /// The winner.
    pub params: String,
    /// Its median time.
    pub time_ns: u64,
    /// The median distance of its samples from that.
    pub spread_ns: u64,
    /// How many samples there were.
    pub samples: u32,
    /// The time of the default configuration, if that ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_ns: Option<u64>,
    /// How many configurations were tried.
    pub tried: u64,
    /// How many entries with this fingerprint it has replaced. In a merge the higher revision stands.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
    /// The next best, verified as the winner was, with their times.
    #[serde(default, skip_serializing_if = "Times::is_empty")]
    pub runners_up: Times,
    /// Others that were right at this size, with their times: among them, the winners of other devices and workloads.
    #[serde(default, skip_serializing_if = "Times::is_empty")]
    pub timed: Times,
    /// Configurations that were rejected, among those that a launch could fall back on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rejected: BTreeMap<String, Fault>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Entry {
    /// The winner and the runners-up, in that order and then fastest first.
    pub fn verified(&self) -> Vec<(&str, u64)> {
        let mut rows: Vec<_> = self.runners_up.iter().map(|(config, time)| (config.as_str(), *time)).collect();
        rows.sort_by_key(|(_, time)| *time);
        rows.insert(0, (&self.params, self.time_ns));
        rows
    }

    /// Whether a configuration is recorded as timed or as rejected.
    pub fn knows(&self, config: &str) -> bool {
        self.time_of(config).is_some() || self.rejected.contains_key(config)
    }

    /// The time of a configuration, if it is recorded.
    pub fn time_of(&self, config: &str) -> Option<u64> {
        if config == self.params {
            Some(self.time_ns)
        } else {
            self.runners_up.of(config).or_else(|| self.timed.of(config))
        }
    }
}

/// Why a configuration was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// It does not compile.
    Compile,
    /// It asks for more than the device has, or the driver refused to launch it.
    Limit,
    /// Its output is wrong, NaN or missing.
    Wrong,
    /// It writes outside a buffer.
    OutOfBounds,
    /// It changes an input.
    ChangedInput,
    /// It crashes the process.
    Crash,
    /// It does not finish in time.
    Timeout,
}

impl Fault {
    /// Whether a launch could not find this out for itself before harm is done.
    pub fn is_harmful(self) -> bool {
        !matches!(self, Self::Compile | Self::Limit)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Compile => "failed to compile",
            Self::Limit => "exceeded a limit",
            Self::Wrong => "gave wrong output",
            Self::OutOfBounds => "wrote out of bounds",
            Self::ChangedInput => "changed an input",
            Self::Crash => "crashed",
            Self::Timeout => "timed out",
        })
    }
}

impl Function {
    /// A workload in the form of [`Function::config_text`]: `n=4096 a=2.0 x="x.npy"`.
    pub fn workload_text(&self, workload: &Workload) -> String {
        let part = |(index, (arg, value)): (usize, (&crate::function::Arg, &Value))| match arg.kind {
            ArgKind::Buffer(_) => {
                let (_, path) = workload.files.iter().find(|(buffer, _)| *buffer == index)?;
                Some(format!("{}=\"{}\"", arg.name, path.replace('"', "'")))
            }
            _ => Some(format!("{}={value}", arg.name)),
        };
        self.args.iter().zip(&workload.values).enumerate().filter_map(part).collect::<Vec<_>>().join(" ")
    }
}
