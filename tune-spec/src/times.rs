//! Configurations with their times. A large cache has a million, and build scripts are not optimised, so this is a
//! sorted list where a tree would be slower to fill and to walk.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

/// A time in nanoseconds for each of some configurations, in the order of their texts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(Vec<(String, u64)>);

impl Times {
    /// The time of a configuration.
    pub fn of(&self, config: &str) -> Option<u64> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(config)).ok().map(|at| self.0[at].1)
    }

    /// Adds a configuration that sorts after all the others, and says whether it does.
    #[must_use]
    pub fn push(&mut self, config: &str, time: u64) -> bool {
        let is_last = !matches!(self.0.as_slice(), [.., (last, _)] if last.as_str() >= config);
        if is_last {
            self.0.push((config.to_owned(), time));
        }
        is_last
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::ops::Deref for Times {
    type Target = [(String, u64)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<(String, u64)> for Times {
    fn from_iter<Rows: IntoIterator<Item = (String, u64)>>(rows: Rows) -> Self {
        Self(BTreeMap::from_iter(rows).into_iter().collect())
    }
}

impl Serialize for Times {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(config, time)| (config, time)))
    }
}

impl<'de> Deserialize<'de> for Times {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from_iter)
    }
}
