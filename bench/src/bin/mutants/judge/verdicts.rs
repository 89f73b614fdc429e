//! Keeps the judge's verdicts, so that each mutant is judged once.

use super::trial::{Trial, Verdict};
use crate::mutant::Mutant;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// A file that has a mutant's hash and its verdict on each line.
pub struct Verdicts {
    known: BTreeMap<String, Verdict>,
    file: File,
    home: PathBuf,
}

impl Verdicts {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let mut file = File::options().create(true).read(true).append(true).open(folder.join("verdicts.jsonl"))?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let known = text.lines().flat_map(serde_json::from_str::<(String, Verdict)>).collect();
        Ok(Self { known, file, home: folder.join("home") })
    }

    /// The verdict that was kept, or else a new one.
    pub fn of(&self, mutant: &Mutant) -> anyhow::Result<Verdict> {
        if let Some(known) = self.known.get(&mutant.id) {
            return Ok(known.clone());
        }
        let verdict = Trial::hold(mutant, &self.home)?;
        (&self.file).write_all(format!("{}\n", serde_json::to_string(&(&mutant.id, &verdict))?).as_bytes())?;
        Ok(verdict)
    }
}
