//! JSON files, gzipped where the name ends in `.gz`, with errors that give the place.

use std::fs::File;
use std::io::{Read, Write, read_to_string};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_BYTES: u64 = 1 << 30;

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// `format` names what the file should be, for the error.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, format: &str) -> Result<T> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(text.trim_start_matches('\u{feff}')).with_context(|| format!("{} is not a {format} file", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() < MAX_BYTES, "it is over the limit of 1 GiB");
    let bytes: Box<dyn Read> = if is_gzip(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let text = read_to_string(bytes.take(MAX_BYTES))?;
    ensure!((text.len() as u64) < MAX_BYTES, "it unpacks to over the limit of 1 GiB");
    Ok(text)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| anyhow!("{error}{}", found(text, error.inner())))?;
    parser.end().map_err(|error| anyhow!("{error}{}", found(text, &error)))?;
    Ok(value)
}

/// Quotes the text at a syntax error, since "expected value" does not say that a comment or a `NaN` is to blame.
fn found(text: &str, error: &serde_json::Error) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).filter(|_| error.is_syntax());
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    rest.map(|rest| format!(": JSON does not allow {:?} here", rest.chars().take(24).collect::<String>()))
        .unwrap_or_default()
}

pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    if is_gzip(path) {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&bytes)?;
        bytes = encoder.finish()?;
    }
    Ok(tune_project::files::replace(path, &bytes)?)
}
