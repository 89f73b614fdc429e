//! Reads the text of a cache file, in any format. `encode.rs` writes the same keys.

use super::decode_entry::{entry, unlike};
use super::table::{Mismatch, MismatchKind, Table, Value, list, named, number, text};
use crate::cache::faults::{Circumstances, Cleared, Culprit, Faults, Sighting, State};
use crate::cache::record::{Device, Results};
use std::fmt;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use tune_core::tuning::Fault;

/// The version of the format that is written.
pub const FORMAT: u32 = 3;
/// The most values in a file. Parsing takes about 100 bytes for each, and an array has one in every two bytes.
const MOST_VALUES: usize = 2 << 20;
/// The most characters of a line that an error shows.
const EXCERPT: usize = 200;

/// Why a text is not a cache file that this version reads.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum DecodeError {
    /// It has more values than any cache.
    TooManyValues,
    /// It is not TOML.
    Syntax(toml::de::Error),
    /// A later release wrote it.
    NewerFormat(i64),
    /// It is TOML of another shape. `excerpt` shows the place.
    Mismatch { excerpt: String, kind: MismatchKind },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyValues => write!(f, "it passes the limit of {MOST_VALUES} values"),
            Self::Syntax(cause) => {
                let cut = |line: &str| line.chars().take(EXCERPT).collect::<String>();
                cause.to_string().lines().try_for_each(|line| writeln!(f, "{}", cut(line)))
            }
            Self::NewerFormat(format) => write!(f, "it has format {format}"),
            Self::Mismatch { excerpt, kind } => write!(f, "{excerpt}\n{kind}"),
        }
    }
}

/// The results in a cache file's text, in today's format.
pub fn decode(text: &str) -> Result<Results, DecodeError> {
    decode_with(text, FORMAT, results)
}

/// What `read` makes of a TOML file whose `format` is at most `latest`.
pub(crate) fn decode_with<T>(
    text: &str,
    latest: u32,
    read: impl FnOnce(&Value) -> Result<T, Mismatch>,
) -> Result<T, DecodeError> {
    // Each value, and each table that a key makes, comes after one of these.
    let starts = |mark: char| text.matches(mark).take(MOST_VALUES + 1).count();
    if text.len() > MOST_VALUES && ['\n', ',', '[', '{', '.'].map(starts).iter().sum::<usize>() > MOST_VALUES {
        return Err(DecodeError::TooManyValues);
    }
    let document = DeTable::parse(text).map_err(DecodeError::Syntax)?;
    // The version comes first, since a later format may have any keys.
    let format = document.get_ref().get("format").and_then(|format| number::<i64>(format).ok());
    if let Some(format) = format.filter(|format| *format > latest.into()) {
        return Err(DecodeError::NewerFormat(format));
    }
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    read(&document).map_err(|Mismatch { span, kind }| DecodeError::Mismatch { excerpt: excerpt(text, span), kind })
}

fn results(value: &Value) -> Result<Results, Mismatch> {
    Table::read(value, |table| {
        let is_known = |format: &u32| *format > 0;
        let format =
            table.required("format", |it| Some(number(it)?).filter(is_known).ok_or_else(|| unlike(it, "1 or more")))?;
        let mut results = Results::new(&table.required("function", text)?, table.required("device", device)?);
        results.unsupported.extend(table.optional("unsupported", |all| list(all, text))?.unwrap_or_default());
        let entries = |entries: &Value| list(entries, |one| entry(one, format, &results.device.driver));
        for (entry, faults) in table.optional("entry", entries)?.unwrap_or_default() {
            results.entries.push(entry);
            results.faults.join(&faults);
        }
        for faults in table.optional("faults", |groups| list(groups, faults))?.unwrap_or_default() {
            results.faults.join(&faults);
        }
        Ok(results)
    })
}

fn device(value: &Value) -> Result<Device, Mismatch> {
    Table::read(value, |table| {
        Ok(Device {
            backend: table.required("backend", |name| named(name, tune_core::Backend::from_name))?,
            kind: table.required("kind", |name| named(name, tune_core::DeviceKind::from_name))?,
            vendor: table.required("vendor", text)?,
            architecture: table.required("architecture", text)?,
            compute_units: table.required("compute_units", number)?,
            name: table.required("name", text)?,
            label: table.required("label", text)?,
            driver: table.required("driver", text)?,
        })
    })
}

/// The sightings that were made under the same circumstances.
fn faults(value: &Value) -> Result<Faults, Mismatch> {
    Table::read(value, |table| {
        let circumstances = Circumstances {
            types: table.optional("type", text)?.unwrap_or_default(),
            kernel: table.required("kernel", text)?,
            criteria: table.required("criteria", text)?,
            driver: table.required("driver", text)?,
            checks: table.required("checks", number)?,
        };
        let mut faults = Faults::default();
        // A file that was merged by hand may have a sighting twice.
        for (seen, state) in table.required("seen", |all| list(all, |one| sighting(one, &circumstances)))? {
            faults.join_one(seen, state);
        }
        Ok(faults)
    })
}

fn sighting(value: &Value, circumstances: &Circumstances) -> Result<(Sighting, State), Mismatch> {
    Table::read(value, |table| {
        let (params, from) = (table.optional("params", text)?, table.optional("from", text)?);
        let (when, unlisted_among) = (table.optional("when", text)?, table.optional("unlisted_among", number)?);
        let (culprit, call) = match (params, from, when, unlisted_among) {
            (Some(config), None, None, None) => {
                (Culprit::Config(config), table.optional("call", text)?.unwrap_or_default())
            }
            (None, Some(call), None, None) => (Culprit::Size, call),
            (None, None, Some(tests), None) => {
                (Culprit::Calls(tests), table.optional("call", text)?.unwrap_or_default())
            }
            (None, None, None, Some(tried)) => (Culprit::Unlisted { tried }, String::new()),
            _ => return Err(unlike(value, "one of `params`, `from`, `when` and `unlisted_among`")),
        };
        let fault =
            table.required("fault", |name| named(name, |name| Fault::from_name(name).filter(|it| it.is_harmful())))?;
        let state = State {
            revision: table.optional("revision", number)?.unwrap_or_default(),
            cleared: table.optional("cleared", |name| named(name, Cleared::from_name))?,
        };
        Ok((Sighting { circumstances: circumstances.clone(), culprit, fault, call }, state))
    })
}

/// The line on which `span` begins, with the span underlined, laid out as `toml` shows its own errors.
fn excerpt(text: &str, span: std::ops::Range<usize>) -> String {
    let (before, after) = text.split_at_checked(span.start).unwrap_or((text, ""));
    let head = before.rsplit('\n').next().unwrap_or_default();
    let tail = after.lines().next().unwrap_or_default();
    let line = (before.matches('\n').count() + 1).to_string();
    let column = head.chars().count() + 1;
    let gutter = " ".repeat(line.len());
    let head: String = head.chars().skip(column.saturating_sub(EXCERPT)).collect();
    let tail: String = tail.chars().take(EXCERPT).collect();
    let underline = " ".repeat(head.chars().count() + 1) + &"^".repeat(span.len().min(tail.len()).max(1));
    format!(
        "TOML parse error at line {line}, column {column}\n{gutter} |\n{line} | {head}{tail}\n{gutter} |{underline}"
    )
}
