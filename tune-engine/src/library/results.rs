//! What an experiment gives back.

use crate::tuner::{Outcome, Report, Trial};
use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// Every configuration that was tried, and the winner. `Display` gives a line for each.
#[derive(Clone, Debug)]
pub struct Results {
    all: Vec<Measurement>,
    best: usize,
    notes: Vec<String>,
}

/// What came of one configuration. It serialises as `{params, time_ns, rejection}`.
#[derive(Clone, Debug)]
pub struct Measurement {
    config: String,
    outcome: Outcome,
}

impl Results {
    pub(super) fn new(report: Report, notes: Vec<String>) -> Result<Self, Error> {
        let nothing = || Error("no configuration was verified".into());
        let entry = report.entries.first().ok_or_else(nothing)?;
        let (finalists, mut all, mut positions) = (BTreeMap::from_iter(entry.verified()), Vec::new(), BTreeMap::new());
        for Trial { config, outcome, .. } in report.trials {
            let outcome = finalists.get(&*config).map_or(outcome, |time| Outcome::TimeNs(*time));
            // A finalist that fails comes a second time.
            match *positions.entry(config.clone()).or_insert(all.len()) {
                at if at == all.len() => all.push(Measurement { config, outcome }),
                at => all[at].outcome = outcome,
            }
        }
        Ok(Self { all, best: *positions.get(&entry.params).ok_or_else(nothing)?, notes })
    }

    /// The winner of the finals, in which the best few are timed again in turns.
    pub fn best(&self) -> &Measurement {
        &self.all[self.best]
    }

    /// All configurations in the order tried. The finalists have their times from the finals.
    pub fn all(&self) -> &[Measurement] {
        &self.all
    }

    /// Warnings, and what the strategy has to say, such as its model's error.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.all.iter().try_for_each(|measurement| writeln!(f, "{measurement}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        write!(f, "best: {}", self.best())
    }
}

impl Measurement {
    /// The parameters and their values, in the order declared.
    pub fn params(&self) -> impl Iterator<Item = (&str, i64)> {
        let pairs = tune_spec::config::pairs(&self.config).unwrap_or_default();
        pairs.into_iter().filter_map(|(name, value)| Some((name, value.parse().ok()?)))
    }

    /// The value of one parameter.
    pub fn param(&self, name: &str) -> Option<i64> {
        self.params().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The median time of a launch, if the output was right.
    pub fn time(&self) -> Option<Duration> {
        self.outcome.time().map(|nanos| Duration::from_nanos(nanos as u64))
    }

    /// Why it has no time: the kind of fault, and then the wrong element, the compiler's log or the signal.
    pub fn rejection(&self) -> Option<String> {
        match &self.outcome {
            Outcome::TimeNs(_) => None,
            Outcome::Rejected(rejection) => Some(rejection.to_string()),
        }
    }

    /// The configuration's text, and what came of it.
    #[doc(hidden)]
    pub fn parts(&self) -> (&str, &Outcome) {
        (&self.config, &self.outcome)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::TimeNs(nanos) => write!(f, "{} took {:.2?}", self.config, Duration::from_nanos(*nanos)),
            Outcome::Rejected(rejection) => write!(f, "{} {}", self.config, rejection.fault),
        }
    }
}

impl Serialize for Measurement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("Measurement", 3)?;
        record.serialize_field("params", &BTreeMap::from_iter(self.params()))?;
        record.serialize_field("time_ns", &self.time().map(|time| time.as_nanos() as u64))?;
        record.serialize_field("rejection", &self.rejection())?;
        record.end()
    }
}

/// Why an experiment has no results.
#[derive(Clone)]
pub struct Error(pub(super) String);

impl Error {
    /// Leaves out the advice that is for those who write the attribute.
    pub(super) fn without_attribute(message: &str) -> Self {
        let marks = ["`#[", "Cargo.toml", "crate's root", "include = ["];
        let is_kept = |line: &&str| !(line.starts_with("help: ") && marks.iter().any(|mark| line.contains(mark)));
        Self(message.lines().filter(is_kept).collect::<Vec<_>>().join("\n").replace("`launch!` gives it", "is given"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, so that a compiler's log is readable when `main` returns it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
