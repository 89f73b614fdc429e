//! The header of a `.npy` file: a Python dictionary with three keys, after a mark, a version and a length.
//!
//! The crates that read it bring a parser generator, which would add a third to the build of every script that tunes.

use std::io::{self, Read};

const MARK: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses more than 10,000 bytes.
const MOST_BYTES: u32 = 1 << 20;
/// As many as NumPy allows.
const MOST_DIMENSIONS: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Header {
    /// The type as Python writes it: `'<f4'`, or a list for a record.
    pub descr: String,
    pub is_fortran_order: bool,
    pub shape: Vec<u64>,
}

impl Header {
    /// Reads up to where the data begins.
    pub fn read(file: &mut impl Read) -> io::Result<Self> {
        let (mut start, mut length) = ([0; 8], [0; 4]);
        file.read_exact(&mut start)?;
        match start.strip_prefix(MARK) {
            Some([1, _]) => file.read_exact(&mut length[..2])?,
            Some([2 | 3, _]) => file.read_exact(&mut length)?,
            Some(_) => return Err(io::Error::other("its version is unknown")),
            None => return Err(io::Error::other("it does not begin as one")),
        }
        let (mut text, length) = (Vec::new(), u32::from_le_bytes(length));
        file.take(length.min(MOST_BYTES).into()).read_to_end(&mut text)?;
        let whole = (text.len() == length as usize).then(|| Self::parse(&String::from_utf8_lossy(&text)));
        whole.flatten().ok_or_else(|| io::Error::other("its header is damaged"))
    }

    /// How many numbers or records the file holds, with two for a complex one; `None` if that overflows.
    pub fn numbers(&self) -> Option<u64> {
        let is_complex = unquoted(&self.descr).is_some_and(|descr| descr.get(1..2) == Some("c"));
        self.shape.iter().try_fold(if is_complex { 2u64 } else { 1 }, |product, side| product.checked_mul(*side))
    }

    fn parse(text: &str) -> Option<Self> {
        let entries = items(text.trim().strip_prefix('{')?.strip_suffix('}')?);
        let value = |key: &str| {
            let mut pairs = entries.iter().filter_map(|entry| entry.split_once(':'));
            pairs.find(|(name, _)| unquoted(name.trim()) == Some(key)).map(|(_, value)| value.trim())
        };
        let sides = items(value("shape")?.strip_prefix('(')?.strip_suffix(')')?);
        (sides.len() <= MOST_DIMENSIONS).then_some(Self {
            descr: value("descr")?.into(),
            is_fortran_order: value("fortran_order")?.to_lowercase().parse().ok()?,
            // Python 2 wrote an `L` after long integers.
            shape: sides.iter().map(|side| side.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?,
        })
    }
}

/// A Python string without its quotes.
pub fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])
}

/// The parts of `text` between the commas that are outside all brackets.
pub fn items(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// A `.npy` file with these three values in its header.
#[cfg(test)]
pub fn saved(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> tempfile::NamedTempFile {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [MARK, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat())
        .unwrap();
    file
}

#[test]
fn headers_are_read_as_their_writers_spell_them() {
    let header = |descr: &str, is_fortran_order, shape: &[u64]| {
        Some(Header { descr: descr.into(), is_fortran_order, shape: shape.into() })
    };
    for (text, expected) in [
        ("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }   \n", header("'<f4'", false, &[2, 3])),
        ("{\"shape\":(7L,),\"fortran_order\":True,\"descr\":\"|u1\"}", header("\"|u1\"", true, &[7])),
        ("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}", header("[('a', '<f4')]", false, &[])),
        ("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", None),
        ("{'descr': '<f4', 'shape': (1,)}", None),
    ] {
        assert_eq!(Header::parse(text), expected, "{text}");
    }
    let text = b"{'descr': '<i8', 'fortran_order': False, 'shape': (1,)}";
    let file = [MARK, &[2, 0], &(text.len() as u32).to_le_bytes(), text, b"data"].concat();
    let mut rest = &file[..];
    assert_eq!((Header::read(&mut rest).ok(), rest), (header("'<i8'", false, &[1]), &b"data"[..]));
}
