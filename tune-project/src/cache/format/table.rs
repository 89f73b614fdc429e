//! Takes typed values out of a parsed TOML table, and says where one is missing, unknown or of the wrong type.

use std::fmt;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A value, with its place in the text.
pub(crate) type Value<'text> = Spanned<DeValue<'text>>;

/// TOML that is valid, but not what is expected in its place.
#[derive(Debug)]
pub(crate) struct Mismatch {
    /// The bytes of the text that are at fault.
    pub(crate) span: Range<usize>,
    pub(crate) kind: MismatchKind,
}

/// How valid TOML differs from a cache file.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum MismatchKind {
    /// A table lacks a key.
    MissingKey(&'static str),
    /// A table has a key that the format does not.
    UnknownKey { key: String, known: Vec<&'static str> },
    /// A name is not among those that its key may have.
    UnknownName(String),
    /// A value has another type than its key's.
    WrongType { found: &'static str, expected: &'static str },
    /// A text or a list does not have the form that its key needs.
    WrongForm { expected: &'static str },
    /// An integer is negative or too large.
    OutOfRange { found: String, expected: &'static str },
}

impl fmt::Display for MismatchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingKey(key) => write!(f, "missing field `{key}`"),
            Self::UnknownKey { key, known } => {
                write!(f, "unknown field `{key}`, expected one of `{}`", known.join("`, `"))
            }
            Self::UnknownName(name) => write!(f, "unknown variant `{name}`"),
            Self::WrongType { found, expected } => write!(f, "invalid type: {found}, expected {expected}"),
            Self::WrongForm { expected } => write!(f, "invalid value, expected {expected}"),
            Self::OutOfRange { found, expected } => write!(f, "invalid value: integer `{found}`, expected {expected}"),
        }
    }
}

/// A table with fixed keys, which remembers those that it was asked for.
pub(crate) struct Table<'a, 'text> {
    values: &'a DeTable<'text>,
    span: Range<usize>,
    known: Vec<&'static str>,
}

impl<'a, 'text> Table<'a, 'text> {
    /// Has `read` take the values of a table, and then refuses any key that it did not ask for.
    pub(crate) fn read<T>(
        value: &'a Value<'text>,
        read: impl FnOnce(&mut Self) -> Result<T, Mismatch>,
    ) -> Result<T, Mismatch> {
        let mut table = Self { values: table(value)?, span: value.span(), known: Vec::new() };
        let record = read(&mut table)?;
        match table.values.keys().find(|key| !table.known.contains(&key.get_ref().as_ref())) {
            None => Ok(record),
            Some(key) => Err(Mismatch {
                span: key.span(),
                kind: MismatchKind::UnknownKey { key: key.get_ref().to_string(), known: table.known },
            }),
        }
    }

    pub(crate) fn optional<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Value<'text>) -> Result<T, Mismatch>,
    ) -> Result<Option<T>, Mismatch> {
        self.known.push(key);
        self.values.get(key).map(read).transpose()
    }

    pub(crate) fn required<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Value<'text>) -> Result<T, Mismatch>,
    ) -> Result<T, Mismatch> {
        self.optional(key, read)?
            .ok_or_else(|| Mismatch { span: self.span.clone(), kind: MismatchKind::MissingKey(key) })
    }
}

fn wrong_type(value: &Value, expected: &'static str) -> Mismatch {
    Mismatch { span: value.span(), kind: MismatchKind::WrongType { found: value.get_ref().type_str(), expected } }
}

fn table<'a, 'text>(value: &'a Value<'text>) -> Result<&'a DeTable<'text>, Mismatch> {
    value.get_ref().as_table().ok_or_else(|| wrong_type(value, "a table"))
}

pub(crate) fn text(value: &Value) -> Result<String, Mismatch> {
    value.get_ref().as_str().map(str::to_owned).ok_or_else(|| wrong_type(value, "a string"))
}

pub(crate) fn flag(value: &Value) -> Result<bool, Mismatch> {
    value.get_ref().as_bool().ok_or_else(|| wrong_type(value, "a boolean"))
}

pub(crate) fn number<T: TryFrom<u64>>(value: &Value) -> Result<T, Mismatch> {
    let expected = std::any::type_name::<T>();
    let integer = value.get_ref().as_integer().ok_or_else(|| wrong_type(value, expected))?;
    let number = u64::from_str_radix(integer.as_str(), integer.radix()).ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| Mismatch {
        span: value.span(),
        kind: MismatchKind::OutOfRange { found: integer.to_string(), expected },
    })
}

/// A number, with a point or without.
pub(crate) fn real(value: &Value) -> Result<f64, Mismatch> {
    let float = value.get_ref().as_float().and_then(|float| float.as_str().parse().ok());
    float.map_or_else(|| number::<u32>(value).map(f64::from), Ok)
}

/// A string that names one of a fixed set of things.
pub(crate) fn named<T>(value: &Value, from_name: impl FnOnce(&str) -> Option<T>) -> Result<T, Mismatch> {
    let name = text(value)?;
    from_name(&name).ok_or_else(|| Mismatch { span: value.span(), kind: MismatchKind::UnknownName(name) })
}

pub(crate) fn list<T>(value: &Value, read: impl Fn(&Value) -> Result<T, Mismatch>) -> Result<Vec<T>, Mismatch> {
    value.get_ref().as_array().ok_or_else(|| wrong_type(value, "an array"))?.iter().map(read).collect()
}

/// A table with any keys.
pub(crate) fn map<T, Map: FromIterator<(String, T)>>(
    value: &Value,
    read: impl Fn(&Value) -> Result<T, Mismatch>,
) -> Result<Map, Mismatch> {
    table(value)?.iter().map(|(key, value)| Ok((key.get_ref().as_ref().to_owned(), read(value)?))).collect()
}
