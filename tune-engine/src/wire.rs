//! The written form of the few values that cannot derive theirs, in messages to workers and in the journal.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tune_core::tuning::Fault;
use tune_runtime::driver::Calibration;

/// A type that is written as a plainer one. A field of it takes `#[serde(with = "wire")]`.
pub trait Wire: Sized {
    type Form: Serialize + for<'de> Deserialize<'de>;
    fn to_form(&self) -> Self::Form;
    fn from_form(form: Self::Form) -> Option<Self>;
}

pub fn serialize<T: Wire, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_form().serialize(serializer)
}

pub fn deserialize<'de, T: Wire, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let unknown = || D::Error::custom(format_args!("not a {}", std::any::type_name::<T>()));
    T::from_form(T::Form::deserialize(deserializer)?).ok_or_else(unknown)
}

impl Wire for Fault {
    type Form = String;
    fn to_form(&self) -> String {
        self.name().into()
    }
    fn from_form(name: String) -> Option<Self> {
        Self::from_name(&name)
    }
}

/// JSON has no infinities, and its readers may round, so a float travels as its bits.
impl Wire for f64 {
    type Form = u64;
    fn to_form(&self) -> u64 {
        self.to_bits()
    }
    fn from_form(bits: u64) -> Option<Self> {
        Some(Self::from_bits(bits))
    }
}

/// The nanoseconds in a tick of the events, as bits; `None` for the host's clock.
impl Wire for Calibration {
    type Form = Option<u64>;
    fn to_form(&self) -> Self::Form {
        match self {
            Self::Events => Some(1f64.to_bits()),
            Self::ScaledEvents { tick_ns } => Some(tick_ns.to_bits()),
            Self::Host => None,
        }
    }
    fn from_form(form: Self::Form) -> Option<Self> {
        Some(match form.map(f64::from_bits) {
            Some(1.0) => Self::Events,
            Some(tick_ns) => Self::ScaledEvents { tick_ns },
            None => Self::Host,
        })
    }
}
