//! The text and code that tables include, in a form that a program has only once however many functions use it.
//!
//! Each table is compiled in its function's own module, and no module is sure to be in the same build as another. So they
//! cannot name one `static`. But a linker merges equal C strings, so everything long is written as those.

use crate::cargo;
use crate::error::Error;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use tune_core::zero_free;

const FOLDER: &str = "shared";
/// Shorter text is written out in the table.
const LEAST_TEXT: usize = 1024;
/// The fewest bytes in a piece of code but the last.
const LEAST_PIECE: usize = 4096;
/// Past [`LEAST_PIECE`], a piece of code goes on for about two to this power bytes.
const PIECE_BITS: u32 = 14;

/// The files, by their names, which are hashes.
#[derive(Default)]
pub struct Shared(Mutex<BTreeMap<String, Vec<u8>>>);

impl Shared {
    /// A Rust expression for one piece of a source.
    pub fn text(&self, text: &str) -> String {
        if text.len() < LEAST_TEXT {
            return format!("{text:?}");
        }
        format!("::core::include_str!({:?})", self.add([text.as_bytes(), &[0]].concat()))
    }

    /// A Rust expression for the pieces of a binary.
    pub fn code(&self, mut code: &[u8]) -> String {
        let mut pieces = String::new();
        while !code.is_empty() {
            let (piece, rest) = code.split_at(piece_length(code));
            pieces += &format!("::core::include_bytes!({:?}), ", self.add(zero_free::encode(piece)));
            code = rest;
        }
        format!("&[{pieces}]")
    }

    /// Gives the file's path from the folder of the tables.
    fn add(&self, contents: Vec<u8>) -> String {
        let name = tune_source::digest(&contents);
        let path = format!("{FOLDER}/{name}");
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name, contents);
        path
    }

    /// Writes the files, and removes those of earlier runs.
    pub fn write(self, out: &Path) -> Result<(), Error> {
        let (folder, files) = (out.join(FOLDER), self.0.into_inner().unwrap_or_else(PoisonError::into_inner));
        let old = fs::read_dir(&folder).into_iter().flatten().flatten();
        for unused in old.filter(|entry| !files.contains_key(&*entry.file_name().to_string_lossy())) {
            let _ = fs::remove_file(unused.path());
        }
        files.iter().try_for_each(|(name, contents)| cargo::write(&folder.join(name), contents))
    }
}

/// Two functions of one file have binaries that are mostly alike, but not at the same offsets. So a piece ends where a hash
/// of the last 64 bytes says so, which is at the same content in both.
fn piece_length(code: &[u8]) -> usize {
    let (mut hash, mut at) = (0u64, LEAST_PIECE - 64);
    // Build scripts are not optimised, and iterators are slow there.
    while at < code.len() {
        hash = (hash << 1).wrapping_add((code[at] as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        at += 1;
        if at >= LEAST_PIECE && hash >> (u64::BITS - PIECE_BITS) == 0 {
            return at;
        }
    }
    code.len()
}

#[test]
fn binaries_that_differ_at_their_start_share_the_rest() {
    let body: String = (0..20_000u32).map(|line| format!("add.f32 %f{line}, %f{}, 1;\n", line * 7 % 1000)).collect();
    let shared = Shared::default();
    (1..=5).for_each(|head| _ = shared.code(("kernel ".repeat(head) + &body).as_bytes()));
    let kept: usize = shared.0.into_inner().unwrap().values().map(Vec::len).sum();
    assert!((body.len()..body.len() * 3 / 2).contains(&kept), "{kept} for {}", body.len());
}
