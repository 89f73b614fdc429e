//! Reads a buffer's contents from a `.npy` file.

use crate::npy_header::{Header, unquoted};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use tune_core::tuning::Value;
use tune_core::{Bits, Number, half, with_number};
use tune_engine::problem::Bytes;

/// Why a file does not fill a buffer. `Display` continues a sentence that begins with the file's name.
#[derive(Debug)]
pub enum NpyError {
    Unreadable(io::Error),
    Archive,
    LfsPointer,
    NotNpy(io::Error),
    OtherType { descr: String, wanted: Number },
    OtherFields { descr: String, numbers: usize },
    ShapeOverflows,
    TooFew { held: u64, needed: usize },
    CutShort { promised: u64 },
    Surplus { bytes: u64 },
    Unfit { position: usize, wanted: Number },
}

/// How a file holds its numbers.
pub struct Stored {
    number: Number,
    /// How many make an element: two for a complex number.
    pub parts: u64,
    is_swapped: bool,
}

/// The first `count` numbers in row-major order, whatever the file's own type, byte order and layout.
pub fn read(path: &Path, number: Number, count: usize) -> Result<Bytes, NpyError> {
    let (mut file, header) = open(path)?;
    let other_type = || NpyError::OtherType { descr: header.descr.clone(), wanted: number };
    let stored = stored_type(&header.descr, number).ok_or_else(other_type)?;
    let raw = read_data(&mut file, &header, stored.number.size(), count)?;
    if !header.is_fortran_order && !stored.is_swapped && stored.number == number {
        return Ok(Bytes::copied(&raw.bytes()[..count * number.size()]));
    }
    let mut data = Bytes::zeroed(count * number.size());
    for (position, to) in data.get_mut::<u8>().chunks_mut(number.size()).enumerate() {
        let from = &raw.bytes()[stored_position(&header, stored.parts, position) * stored.number.size()..];
        to.copy_from_slice(
            stored.convert(from, number).ok_or(NpyError::Unfit { position, wanted: number })?.as_bytes(),
        );
    }
    Ok(data)
}

/// A file, read up to where its data begins.
pub fn open(path: &Path) -> Result<(File, Header), NpyError> {
    let mut file = File::open(path).map_err(NpyError::Unreadable)?;
    let header = Header::read(&mut file).map_err(|cause| not_npy(&mut file, cause))?;
    Ok((file, header))
}

/// All the data of a file whose numbers or records have `size` bytes each, if it has `needed` of them.
pub fn read_data(file: &mut File, header: &Header, size: usize, needed: usize) -> Result<Bytes, NpyError> {
    let held = header.numbers().ok_or(NpyError::ShapeOverflows)?;
    if held < needed as u64 {
        return Err(NpyError::TooFew { held, needed });
    }
    let left = file.metadata().and_then(|found| Ok(found.len().saturating_sub(file.stream_position()?)));
    match left.map_err(NpyError::Unreadable)?.checked_sub(held.saturating_mul(size as u64)) {
        None => return Err(NpyError::CutShort { promised: held }),
        Some(0) => {}
        Some(bytes) => return Err(NpyError::Surplus { bytes }),
    }
    let mut raw = Bytes::zeroed(held as usize * size);
    file.read_exact(raw.get_mut()).map_err(NpyError::Unreadable)?;
    Ok(raw)
}

impl Stored {
    /// The number that `bytes` begins with, as another type, if it fits.
    pub fn convert(&self, bytes: &[u8], to: Number) -> Option<Bits> {
        let (from, mut room) = (self.number, [0; 8]);
        let own = &mut room[..from.size()];
        own.copy_from_slice(&bytes[..from.size()]);
        if self.is_swapped {
            own.reverse();
        }
        if from == to {
            return Some(Bits::new(own));
        }
        let value = with_number!(from, T => match T::from_ne_bytes(own[..].try_into().ok()?) {
            bits if from.is_half() => Value::Float(half::widen(from, bits as u16).into()),
            float if from.is_float() => Value::Float(float as f64),
            int => Value::of_integer(int as i128)?,
        });
        let is_infinite = |value: Value| value.as_float().is_infinite();
        value.cast(to).filter(|cast| is_infinite(*cast) == is_infinite(value)).map(|cast| cast.bits(to))
    }
}

/// Says what the file is instead, if it is one of the things that get taken for a `.npy` file.
fn not_npy(file: &mut File, cause: io::Error) -> NpyError {
    let mut start = Vec::new();
    let _ = file.rewind().and_then(|()| file.take(32).read_to_end(&mut start));
    match &start[..] {
        [b'P', b'K', ..] => NpyError::Archive,
        _ if start.starts_with(b"version https://git-lfs") => NpyError::LfsPointer,
        _ => NpyError::NotNpy(cause),
    }
}

/// Where a file keeps the number that is at `position` in row-major order.
pub fn stored_position(header: &Header, parts: u64, position: usize) -> usize {
    if !header.is_fortran_order {
        return position;
    }
    let (mut rest, mut element) = (position as u64 / parts, 0);
    for side in header.shape.iter().rev() {
        element = element * side + rest % side;
        rest /= side;
    }
    (element * parts + position as u64 % parts) as usize
}

/// Reads a type such as `'<f4'`, unless it does not convert to `wanted`.
pub fn stored_type(descr: &str, wanted: Number) -> Option<Stored> {
    let mut text = unquoted(descr)?.chars();
    let is_swapped = match text.next()? {
        '<' => cfg!(target_endian = "big"),
        '>' => cfg!(target_endian = "little"),
        '|' | '=' => false,
        _ => return None,
    };
    // NumPy has no `bf16` of its own, and saves the one from `ml_dtypes` as two raw bytes.
    if text.as_str() == "V2" && wanted == Number::BF16 {
        return Some(Stored { number: wanted, parts: 1, is_swapped });
    }
    let (letter, parts) = match text.next()? {
        'i' => ('i', 1),
        'u' | 'b' => ('u', 1),
        'f' if wanted.is_float() => ('f', 1),
        'c' if wanted.is_float() => ('f', 2),
        _ => return None,
    };
    let bits = u64::from(text.as_str().parse::<u8>().ok()?) * 8 / parts;
    Some(Stored { number: Number::from_name(&format!("{letter}{bits}"))?, parts, is_swapped })
}

impl fmt::Display for NpyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => write!(f, "cannot be read: {cause}"),
            Self::Archive => f.write_str("is a `.npz` archive\nhelp: write each array with `numpy.save`"),
            Self::LfsPointer => f.write_str("is a Git LFS pointer\nhelp: run `git lfs pull`"),
            Self::NotNpy(cause) => write!(f, "is not a `.npy` file: {cause}\nhelp: write it with `numpy.save`"),
            Self::OtherType { descr, wanted } => write!(
                f,
                "holds the type {descr}, which does not convert to `{}`\nhelp: convert it with `astype` before saving",
                wanted.name()
            ),
            Self::OtherFields { descr, numbers } => write!(
                f,
                "holds the type {descr}, which does not convert to a struct of {numbers} numbers\nhelp: save records with the struct's fields in order, or its bytes as `uint8`"
            ),
            Self::ShapeOverflows => f.write_str("is damaged: its shape overflows"),
            Self::TooFew { held, needed } => {
                write!(f, "holds {held} numbers, and the buffer's `#[len]` needs {needed}")
            }
            Self::CutShort { promised } => write!(f, "is cut short: its header promises {promised} numbers"),
            Self::Surplus { bytes } => write!(
                f,
                "has {bytes} bytes more than its header promises\nhelp: save one array to it, and copy it as binary, not as text"
            ),
            Self::Unfit { position, wanted } => {
                write!(f, "has a value at position {position} that does not fit `{}`", wanted.name())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::npy_header::saved;

    fn load(
        descr: &str,
        fortran: &str,
        shape: &str,
        data: &[u8],
        number: Number,
        count: usize,
    ) -> Result<Bytes, String> {
        let file = saved(&format!("'{descr}'"), fortran, shape, data);
        read(file.path(), number, count).map_err(|error| error.to_string())
    }

    #[test]
    fn every_way_of_saving_one_array_gives_the_same_numbers() {
        let plain = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
        let files = [
            ("<f4", "False", "(6,)", plain.map(f32::to_le_bytes).concat()),
            (">f4", "False", "(2, 3)", plain.map(f32::to_be_bytes).concat()),
            ("<f8", "False", "(3, 2)", plain.map(|value| f64::from(value).to_le_bytes()).concat()),
            ("<i8", "True", "(2, 3)", [1i64, 4, 2, 5, 3, 6].map(i64::to_le_bytes).concat()),
            ("<c8", "False", "(3,)", plain.map(f32::to_le_bytes).concat()),
            (">c16", "True", "(2, 2)", [1.0, 2.0, 5.0, 6.0, 3.0, 4.0, 7.0, 8.0].map(f64::to_be_bytes).concat()),
            ("<i2", "True", "(1, 2, 3)", [1i16, 4, 2, 5, 3, 6].map(i16::to_le_bytes).concat()),
            (
                "<f2",
                "False",
                "(6,)",
                [0x3C00u16, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600].map(u16::to_le_bytes).concat(),
            ),
            ("|u1", "False", "(7,)", vec![1, 2, 3, 4, 5, 6, 7]),
        ];
        for (descr, fortran, shape, data) in files {
            assert_eq!(load(descr, fortran, shape, &data, Number::F32, 6).unwrap().get::<f32>(), plain, "{descr}");
        }
        let large = [u64::MAX, 3, 2, 4].map(u64::to_le_bytes).concat();
        assert_eq!(load("<u8", "True", "(2, 2)", &large, Number::U64, 4).unwrap().get::<u64>(), [u64::MAX, 2, 3, 4]);
    }

    #[test]
    fn an_unusable_file_is_refused_with_the_cause() {
        for (descr, shape, data, cause) in [
            ("<u4", "(1,)", &[0u8; 4][..], "holds 1 numbers"),
            ("<u4", "(1000000000000,)", &[0; 8], "cut short"),
            ("<u4", "(1099511627776, 1099511627776)", &[0; 8], "overflows"),
            ("<u4", "(2,)", &[0; 9], "1 bytes more"),
            ("<u4", &format!("(2{})", ", 1".repeat(64)), &[0; 8], "its header is damaged"),
            ("<f4", "(2,)", &[0; 8], "does not convert to `u32`"),
            ("<i4", "(2,)", &[0, 0, 0, 0, 255, 255, 255, 255], "position 1"),
            ("<u4", "(2,", &[0; 8], "not a `.npy` file"),
        ] {
            let message = load(descr, "False", shape, data, Number::U32, 2).err().unwrap();
            assert!(message.contains(cause), "{message}");
        }
        let huge = [f64::INFINITY, 1e300].map(f64::to_le_bytes).concat();
        assert!(load("<f8", "False", "(2,)", &huge, Number::F32, 2).err().unwrap().contains("position 1"));
        for (start, cause) in [("PK\x03\x04", "`.npz`"), ("version https://git-lfs.", "Git LFS"), ("", "not a `.npy`")]
        {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, start).unwrap();
            assert!(read(file.path(), Number::F32, 1).err().unwrap().to_string().contains(cause), "{cause}");
        }
    }
}
