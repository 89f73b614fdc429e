//! Reads a CUBIN. The simulator cannot run its machine code, but one compiled with `-lineinfo` has its PTX too.

use crate::error::{Error, Result, Status};
use elf::ElfBytes;
use elf::endian::LittleEndian;
use std::collections::HashMap;

pub const MAGIC: &[u8] = b"\x7fELF";
pub const HEADER_BYTES: usize = 64;

/// In `.nv.info`: the format of an entry that has a length, and the attribute that gives a function's registers.
const SIZED: u8 = 4;
const REGISTER_COUNT: u8 = 0x2f;

pub struct Cubin {
    pub ptx: String,
    /// The registers that a thread of each kernel takes on a GPU.
    pub registers: HashMap<String, u32>,
}

/// The length of the file with this header, which ends with its tables of sections and of segments.
pub fn length(header: &[u8; HEADER_BYTES]) -> usize {
    let field =
        |at: usize, bytes: usize| header[at..at + bytes].iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let table_end = |offset, sizes| field(offset, 8) + field(sizes, 2) * field(sizes + 2, 2);
    table_end(0x28, 0x3a).max(table_end(0x20, 0x36))
}

pub fn read(bytes: &[u8]) -> Result<Cubin> {
    let damaged = |cause: elf::ParseError| Status::InvalidImage.because(cause);
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).map_err(damaged)?;
    let section = |name| {
        let header = file.section_header_by_name(name).map_err(damaged)?;
        header.map(|header| file.section_data(&header).map(|(bytes, _)| bytes).map_err(damaged)).transpose()
    };
    let lines = section(".nv_debug_ptx_txt")?.ok_or_else(|| Error::lacks("machine code; compile with `-lineinfo`"))?;
    let mut cubin = Cubin { ptx: String::from_utf8_lossy(lines).replace('\0', "\n"), registers: HashMap::new() };

    let Some((symbols, names)) = file.symbol_table().map_err(damaged)? else { return Ok(cubin) };
    let mut rest = section(".nv.info")?.unwrap_or_default();
    while let [format, attribute, low, high, after @ ..] = rest {
        let length = if *format == SIZED { u16::from_le_bytes([*low, *high]).into() } else { 0 };
        let (value, next) =
            after.split_at_checked(length).ok_or_else(|| Status::InvalidImage.because("it ends early"))?;
        if let (REGISTER_COUNT, [symbol, count]) = (*attribute, value.as_chunks().0) {
            let symbol = symbols.get(u32::from_le_bytes(*symbol) as usize).map_err(damaged)?;
            let name = names.get(symbol.st_name as usize).map_err(damaged)?;
            cubin.registers.insert(name.to_owned(), u32::from_le_bytes(*count));
        }
        rest = next;
    }
    Ok(cubin)
}
