//! A kernel's `printf`, and the text of an `assert` that fails.

use super::spaces::Spaces;
use crate::error::{Error, Result};
use std::ffi::{CStr, CString, c_char, c_int};

unsafe extern "C" {
    fn snprintf(text: *mut c_char, room: usize, format: *const c_char, ...) -> c_int;
}

/// The string at a generic address.
pub fn string(spaces: &mut Spaces, lane: usize, address: u64) -> Result<String> {
    let mut bytes = Vec::new();
    loop {
        match spaces.number(address.wrapping_add(bytes.len() as u64), 1, lane)? as u8 {
            0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
            byte => bytes.push(byte),
        }
    }
}

/// Prints to standard output, and gives the number of arguments. Those lie from `next` on, each aligned to its size.
pub fn print(spaces: &mut Spaces, lane: usize, format: u64, mut next: u64) -> Result<u64> {
    let format = string(spaces, lane, format)?;
    let (mut rest, mut text, mut count) = (format.as_str(), String::new(), 0);
    while let Some((before, after)) = rest.split_once('%') {
        let flags = &after[..after.find(|letter| !"#-+ .0123456789hl".contains(letter)).unwrap_or(after.len())];
        let letter = after[flags.len()..].chars().next().unwrap_or('%');
        (text, rest) = (text + before, after.get(flags.len() + letter.len_utf8()..).unwrap_or_default());
        if letter == '%' {
            text.push('%');
            continue;
        }
        let size = if "cdiouxX".contains(letter) && !flags.contains('l') { 4 } else { 8 };
        let address = next.wrapping_add(next.wrapping_neg() % size as u64);
        let value = spaces.number(address, size, lane)?;
        (next, count) = (address + size as u64, count + 1);
        let pointed_to = if letter == 's' { string(spaces, lane, value)? } else { String::new() };
        text += &convert(flags, letter, value, &pointed_to)?;
    }
    print!("{text}{rest}");
    Ok(count)
}

/// Formats one argument as C does.
fn convert(flags: &str, letter: char, value: u64, pointed_to: &str) -> Result<String> {
    let flags = if "diouxX".contains(letter) { flags } else { flags.trim_end_matches(['h', 'l']) };
    let [format, pointed_to] =
        [&format!("%{flags}{letter}"), pointed_to].map(|text| CString::new(text).unwrap_or_default());
    let mut text = vec![0u8; pointed_to.count_bytes() + 1024];
    let (to, room, format) = (text.as_mut_ptr().cast(), text.len(), format.as_ptr());
    // SAFETY: the format has one conversion, and is given the type that it takes. The text has that much room.
    unsafe {
        match letter {
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' if flags.contains('l') => snprintf(to, room, format, value),
            'c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X' => snprintf(to, room, format, value as c_int),
            'p' => snprintf(to, room, format, value as usize),
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => snprintf(to, room, format, f64::from_bits(value)),
            's' => snprintf(to, room, format, pointed_to.as_ptr()),
            _ => return Err(Error::lacks(format_args!("`%{letter}` in `printf`"))),
        }
    };
    Ok(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned())
}
