//! Reads a buffer's contents from a `.npy` file.

use super::protocol::Bytes;
use crate::plan::with_number;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use tune_spec::eval::cast;
use tune_spec::expr::Value;
use tune_spec::types::Number;

/// The first `count` numbers in row-major order, whatever the file's own type, byte order and layout. A complex number
/// counts as two.
pub fn read(path: &Path, number: Number, count: usize) -> Result<Bytes, String> {
    let mut file = File::open(path).map_err(|cause| format!("cannot be read: {cause}"))?;
    // npyz multiplies a shape's sides unchecked.
    let header = std::panic::catch_unwind(|| NpyHeader::from_reader(&file));
    let header = header.map_err(|_| "is damaged: its shape overflows")?.map_err(|cause| not_npy(&mut file, &cause))?;
    let (stored, parts, is_swapped) = stored_type(&header, number)?;
    let held = header.shape().iter().fold(parts, |product, side| product.saturating_mul(*side));
    if held < count as u64 {
        return Err(format!("holds {held} numbers, and the buffer's `#[len]` needs {count}"));
    }
    let left = file
        .metadata()
        .and_then(|found| Ok(found.len() - file.stream_position()?))
        .map_err(|cause| cause.to_string())?;
    if left / (stored.size() as u64) < held {
        return Err(format!("is cut short: its header promises {held} numbers"));
    }
    let mut raw = Bytes::zeroed(held as usize * stored.size());
    file.read_exact(raw.get_mut()).map_err(|cause| format!("cannot be read: {cause}"))?;
    if is_swapped {
        raw.get_mut::<u8>().chunks_mut(stored.size()).for_each(<[u8]>::reverse);
    }
    let in_order = header.order() == Order::C;
    let mut data = Bytes::zeroed(count * number.size());
    if in_order && stored == number {
        data.get_mut().copy_from_slice(&raw.bytes()[..count * number.size()]);
        return Ok(data);
    }
    for index in 0..count {
        let (element, part) = (index as u64 / parts, index as u64 % parts);
        let at = if in_order { index } else { (position(&header, element) * parts + part) as usize };
        let (size, to) = (number.size(), &mut data.get_mut::<u8>()[index * number.size()..]);
        if stored == number {
            to[..size].copy_from_slice(&raw.bytes()[at * size..][..size]);
            continue;
        }
        let value = with_number!(stored, T => match raw.get::<T>()[at] {
            float if stored.is_float() => Some(Value::Float(float as f64)),
            int => i64::try_from(int as i128).ok().map(Value::Int),
        });
        let is_infinite = |value| matches!(value, Value::Float(float) if float.is_infinite());
        let bits =
            match value.and_then(|value| cast(value, number).filter(|cast| is_infinite(*cast) == is_infinite(value))) {
                Some(value) => crate::plan::bits(value, number),
                None => return Err(format!("has a value at position {index} that does not fit `{}`", number.name())),
            };
        to[..size].copy_from_slice(bits.as_bytes());
    }
    Ok(data)
}

/// Says what the file is instead, if it is one of the things that get taken for a `.npy` file.
fn not_npy(file: &mut File, cause: &std::io::Error) -> String {
    let mut start = Vec::new();
    let _ = file.rewind().and_then(|()| file.take(32).read_to_end(&mut start));
    match &start[..] {
        [b'P', b'K', ..] => "is a `.npz` archive\nhelp: write each array with `numpy.save`".into(),
        _ if start.starts_with(b"version https://git-lfs") => "is a Git LFS pointer\nhelp: run `git lfs pull`".into(),
        _ => format!("is not a `.npy` file: {cause}\nhelp: write it with `numpy.save`"),
    }
}

/// Where the file keeps the element that is at `index` in row-major order.
fn position(header: &NpyHeader, mut index: u64) -> u64 {
    let along = |(side, stride): (&u64, &u64)| {
        let step = index % side;
        index /= side;
        step * stride
    };
    header.shape().iter().zip(header.strides()).rev().map(along).sum()
}

/// The type of the file's numbers, how many make an element, and whether their bytes are in the other order.
fn stored_type(header: &NpyHeader, wanted: Number) -> Result<(Number, u64, bool), String> {
    let found = match header.dtype() {
        DType::Plain(ty) => {
            let letter = match ty.type_char() {
                TypeChar::Int => "i",
                TypeChar::Uint | TypeChar::Bool => "u",
                TypeChar::Float | TypeChar::Complex if wanted.is_float() => "f",
                _ => "",
            };
            let is_swapped = ![Endianness::of_machine(), Endianness::Irrelevant].contains(&ty.endianness());
            let parts = if ty.type_char() == TypeChar::Complex { 2 } else { 1 };
            Number::from_name(&format!("{letter}{}", ty.size_field().saturating_mul(8) / parts))
                .map(|number| (number, parts, is_swapped))
        }
        _ => None,
    };
    found.ok_or_else(|| {
        let (stored, wanted) = (header.dtype().descr(), wanted.name());
        format!("holds the type {stored}, which does not convert to `{wanted}`\nhelp: convert it with `astype` before saving")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(
        descr: &str,
        fortran: &str,
        shape: &str,
        data: &[u8],
        number: Number,
        count: usize,
    ) -> Result<Bytes, String> {
        let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat(),
        )
        .unwrap();
        read(file.path(), number, count)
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
            (
                "<u4",
                "(1099511627776, 1099511627776)",
                &[0; 8],
                if cfg!(debug_assertions) { "overflows" } else { "cut short" },
            ),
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
            assert!(read(file.path(), Number::F32, 1).err().unwrap().contains(cause), "{cause}");
        }
    }
}
