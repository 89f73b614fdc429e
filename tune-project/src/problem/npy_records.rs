//! Reads a buffer of structs from a `.npy` file of records, or of plain numbers.

use super::npy::{self, NpyError, Stored};
use crate::npy_header::{items, unquoted};
use std::path::Path;
use tune_core::{Field, Number};
use tune_engine::problem::{BufferLayout, Bytes};

/// The most levels of records inside one another, and the most bytes in one. Both are past what a buffer's element may have.
const MOST_DEPTH: usize = 32;
const MOST_BYTES: usize = 1 << 19;

/// The numbers of a record in order, without its padding.
#[derive(Default)]
struct Record<'a> {
    /// The type of each, and its offset.
    numbers: Vec<(&'a str, usize)>,
    bytes: usize,
}

impl<'a> Record<'a> {
    /// Reads a type such as `'<f4'` or `[('at', '<f4', (3,)), ('', '|V4')]`.
    fn parse(descr: &'a str, is_padding: bool, depth: usize) -> Option<Self> {
        if let Some(plain) = unquoted(descr) {
            let bytes = plain.get(2..)?.parse::<u16>().ok()?.into();
            return Some(Self { numbers: Vec::from_iter((!is_padding).then_some((descr, 0))), bytes });
        }
        let mut record = Self::default();
        for entry in items(descr.strip_prefix('[').filter(|_| depth < MOST_DEPTH)?.strip_suffix(']')?) {
            let [name, descr, ref shape @ ..] = items(entry.strip_prefix('(')?.strip_suffix(')')?)[..] else {
                return None;
            };
            let is_padding = is_padding || unquoted(name).is_some_and(|name| name.is_empty() || name.starts_with('_'));
            let mut sides = shape.iter().flat_map(|shape| items(shape.trim_matches(['(', ')'])));
            let count = sides.try_fold(1usize, |count, side| count.checked_mul(side.parse().ok()?))?;
            if count == 0 {
                continue;
            }
            let field = Self::parse(descr, is_padding, depth + 1).filter(|field| field.bytes > 0)?;
            let end = record.bytes.saturating_add(field.bytes.saturating_mul(count));
            for start in (record.bytes..(end <= MOST_BYTES).then_some(end)?).step_by(field.bytes) {
                record.numbers.extend(field.numbers.iter().map(|(descr, offset)| (*descr, start + offset)));
            }
            record.bytes = end;
        }
        Some(record)
    }
}

/// Each record's numbers go to a struct's in order, and are converted. A file of bytes is taken as it is, and so is one
/// of numbers if the struct has only that type.
pub fn read(path: &Path, layout: &BufferLayout) -> Result<Bytes, NpyError> {
    let (mut file, header) = npy::open(path)?;
    let fields: Vec<&Field> = layout.fields.iter().filter(|field| !field.is_padding()).collect();
    let ours: Vec<(Number, usize)> = (fields.iter())
        .flat_map(|field| (0..field.width()).map(|lane| (field.number, field.offset + lane * field.number.size())))
        .collect();
    let other_fields = || NpyError::OtherFields { descr: header.descr.clone(), numbers: ours.len() };
    if let Some(plain) = unquoted(&header.descr) {
        let first = layout.fields[0].number;
        return match plain.ends_with("u1") {
            true => npy::read(path, Number::U8, layout.bytes()),
            false if layout.fields.iter().all(|field| field.number == first) => {
                npy::read(path, first, layout.bytes() / first.size())
            }
            false => Err(other_fields()),
        };
    }
    let record = Record::parse(&header.descr, false, 0).filter(|record| record.numbers.len() == ours.len());
    let record = record.ok_or_else(other_fields)?;
    let stored = |((descr, _), (number, _)): (&(&str, usize), &(Number, usize))| {
        npy::stored_type(descr, *number).filter(|stored| stored.parts == 1)
    };
    let stored: Vec<Stored> =
        record.numbers.iter().zip(&ours).map(stored).collect::<Option<_>>().ok_or_else(other_fields)?;
    let raw = npy::read_data(&mut file, &header, record.bytes, layout.len)?;
    let mut data = Bytes::zeroed(layout.bytes());
    for (position, element) in data.get_mut::<u8>().chunks_mut(layout.element_bytes()).enumerate() {
        let from = &raw.bytes()[npy::stored_position(&header, 1, position) * record.bytes..];
        for (((_, theirs), stored), &(wanted, offset)) in record.numbers.iter().zip(&stored).zip(&ours) {
            let converted = stored.convert(&from[*theirs..], wanted).ok_or(NpyError::Unfit { position, wanted })?;
            element[offset..][..wanted.size()].copy_from_slice(converted.as_bytes());
        }
    }
    Ok(data)
}

#[test]
fn records_are_read_field_by_field_however_they_are_laid_out() {
    let field = |path: &str, number, lanes, offset| Field { path: path.into(), number, lanes, offset };
    let fields = [
        field(".at", Number::F32, Some(2), 0),
        field(".id", Number::U32, None, 8),
        field("._pad", Number::U32, None, 12),
    ];
    let layout = BufferLayout::new("hits", fields.into(), 1, tune_core::tuning::Access::In);
    let load = |descr: &str, count: usize, data: &[&[u8]]| {
        let file = crate::npy_header::saved(descr, "False", &format!("({count},)"), &data.concat());
        read(file.path(), &layout).map(|data| data.get::<u32>().to_vec()).map_err(|error| error.to_string())
    };
    let right = vec![1.5f32.to_bits(), 2f32.to_bits(), 7, 0];
    let packed = [&1.5f64.to_le_bytes()[..], &2f64.to_le_bytes(), &7i16.to_be_bytes()];
    assert_eq!(load("[('at', '<f8', (2,)), ('id', '>i2')]", 1, &packed), Ok(right.clone()));
    let nested = [&0x3E00u16.to_le_bytes()[..], &0x4000u16.to_le_bytes(), &[9; 3], &[7]];
    assert_eq!(
        load("[('at', [('x', '<f2'), ('y', '<f2')]), ('', '|V3'), ('id', '|u1')]", 1, &nested),
        Ok(right.clone())
    );
    assert_eq!(load("'|u1'", 16, &[Bytes::copied(&right).bytes()]), Ok(right));
    for descr in
        ["[('at', '<f4', (2,))]", "[('at', '<f4', (2,)), ('id', '<f4')]", "'<f4'", "[('a', [], (99999999999,))]"]
    {
        assert!(load(descr, 4, &[&[0; 64]]).unwrap_err().contains("3 numbers"), "{descr}");
    }
    assert!(load("[('at', '<f4', (2,)), ('id', '<u4')]", 1, &[&[0; 8]]).unwrap_err().contains("cut short"));
}
