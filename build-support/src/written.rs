//! Reads a cache file that is laid out exactly as `cargo tune` writes it.
//!
//! Cargo does not optimise build scripts, and the TOML parser would then take seconds over a large cache. Whatever
//! this reader does not recognise goes to that parser, which also words every error. Its loops are written out because
//! unoptimised iterators are slow.

use std::collections::BTreeMap;
use tune_spec::cache::{Device, DeviceKind, Entry, Fault, Results};
use tune_spec::times::Times;
use tune_spec::types::Backend;

/// More digits than this may not fit in TOML's integers.
const MOST_DIGITS: usize = 18;

/// What the TOML parser would give; `None` if that is not certain.
pub fn read(text: &str) -> Option<Results> {
    let mut reader = Reader { text, bytes: text.as_bytes(), at: 0 };
    reader.eat(tune_spec::cache::HEADER);
    reader.breaks();
    let format = reader.number("format = ")?.try_into().ok()?;
    let function = reader.text("function = ")?.to_owned();
    reader.line("[device]").then_some(())?;
    let (device, mut entries) = (reader.device()?, Vec::new());
    while reader.line("[[entry]]") {
        entries.push(reader.entry()?);
    }
    (reader.at == text.len()).then_some(Results { format, function, device, entries })
}

struct Reader<'a> {
    text: &'a str,
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn device(&mut self) -> Option<Device> {
        let backend = self.text("backend = ")?;
        Some(Device {
            backend: Backend::ALL.into_iter().find(|known| known.name() == backend)?,
            kind: match self.text("kind = ")? {
                "gpu" => DeviceKind::Gpu,
                "accelerator" => DeviceKind::Accelerator,
                "cpu" => DeviceKind::Cpu,
                _ => return None,
            },
            vendor: self.text("vendor = ")?.into(),
            architecture: self.text("architecture = ")?.into(),
            compute_units: self.number("compute_units = ")?.try_into().ok()?,
            name: self.text("name = ")?.into(),
            label: self.text("label = ")?.into(),
            driver: self.text("driver = ")?.into(),
        })
    }

    fn entry(&mut self) -> Option<Entry> {
        Some(Entry {
            types: if self.eat("type = ") { self.text("")?.into() } else { String::new() },
            workload: self.text("workload = ")?.into(),
            fingerprint: self.text("fingerprint = ")?.into(),
            params: self.text("params = ")?.into(),
            time_ns: self.number("time_ns = ")?,
            spread_ns: self.number("spread_ns = ")?,
            samples: self.number("samples = ")?.try_into().ok()?,
            default_ns: if self.eat("default_ns = ") { Some(self.number("")?) } else { None },
            tried: self.number("tried = ")?,
            revision: if self.eat("revision = ") { self.number("")?.try_into().ok()? } else { 0 },
            runners_up: self.times("[entry.runners_up]")?,
            timed: self.times("[entry.timed]")?,
            rejected: self.faults("[entry.rejected]")?,
        })
    }

    fn times(&mut self, header: &str) -> Option<Times> {
        let mut times = Times::default();
        if self.line(header) {
            while self.is_at_row() {
                let (Some(config), Some(time)) = (self.quoted(), self.number(" = ")) else { return None };
                if !times.push(config, time) {
                    return None;
                }
            }
        }
        Some(times)
    }

    fn faults(&mut self, header: &str) -> Option<BTreeMap<String, Fault>> {
        let mut faults = BTreeMap::new();
        if self.line(header) {
            while self.is_at_row() {
                let config = self.quoted()?;
                let fault = match self.text(" = ")? {
                    "compile" => Fault::Compile,
                    "limit" => Fault::Limit,
                    "wrong" => Fault::Wrong,
                    "out-of-bounds" => Fault::OutOfBounds,
                    "changed-input" => Fault::ChangedInput,
                    "crash" => Fault::Crash,
                    "timeout" => Fault::Timeout,
                    _ => return None,
                };
                faults.insert(config.to_owned(), fault).is_none().then_some(())?;
            }
        }
        Some(faults)
    }

    fn is_at_row(&self) -> bool {
        self.at < self.bytes.len() && self.bytes[self.at] != b'['
    }

    /// Passes `word` if it comes next.
    fn eat(&mut self, word: &str) -> bool {
        let (word, mut at) = (word.as_bytes(), 0);
        while at < word.len() {
            if self.at + at == self.bytes.len() || self.bytes[self.at + at] != word[at] {
                return false;
            }
            at += 1;
        }
        self.at += at;
        true
    }

    /// Passes line breaks, and says whether there were any.
    fn breaks(&mut self) -> bool {
        let start = self.at;
        while self.at < self.bytes.len() {
            match self.bytes[self.at] {
                b'\n' => self.at += 1,
                b'\r' if self.bytes.get(self.at + 1) == Some(&b'\n') => self.at += 2,
                _ => break,
            }
        }
        self.at > start
    }

    /// Passes a line that is just `word`, if it comes next.
    fn line(&mut self, word: &str) -> bool {
        let start = self.at;
        let is_there = self.eat(word) && self.breaks();
        if !is_there {
            self.at = start;
        }
        is_there
    }

    /// A string without escapes.
    fn quoted(&mut self) -> Option<&'a str> {
        let (bytes, start) = (self.bytes, self.at + 1);
        if start > bytes.len() || !matches!(bytes[self.at], b'"' | b'\'') {
            return None;
        }
        let (quote, mut end) = (bytes[self.at], start);
        while end < bytes.len() {
            match bytes[end] {
                ..b' ' | b'\\' | 0x7f => break,
                byte if byte == quote => {
                    self.at = end + 1;
                    return self.text.get(start..end);
                }
                _ => end += 1,
            }
        }
        None
    }

    /// The rest of a line that is `key` and a string.
    fn text(&mut self, key: &str) -> Option<&'a str> {
        let text = if self.eat(key) { self.quoted() } else { None };
        if self.breaks() { text } else { None }
    }

    /// The rest of a line that is `key` and a number.
    fn number(&mut self, key: &str) -> Option<u64> {
        if !self.eat(key) {
            return None;
        }
        let (bytes, start, mut end, mut number) = (self.bytes, self.at, self.at, 0);
        while end < bytes.len() && end - start < MOST_DIGITS && bytes[end].is_ascii_digit() {
            number = number * 10 + (bytes[end] - b'0') as u64;
            end += 1;
        }
        self.at = end;
        let is_number = end == start + 1 || end > start && bytes[start] != b'0';
        if is_number && self.breaks() { Some(number) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = r#"
format = 1
function = "gemm"

[device]
backend = "cuda"
kind = "gpu"
vendor = "nvidia"
architecture = ""
compute_units = 40
name = "t4"
label = "Tesla T4 é"
driver = "12.4"

[[entry]]
type = "f32"
workload = 'n=4 x="x.npy"'
fingerprint = "00ff"
params = "T=8"
time_ns = 3619
spread_ns = 0
samples = 31
default_ns = 7824
tried = 23
revision = 2

[entry.runners_up]
"T=1" = 3938
"T=2" = 3940

[entry.timed]
'T=4 V="float4"' = 999999999999999999

[entry.rejected]
"T=16" = "out-of-bounds"
"T=17" = "limit"

[[entry]]
workload = ""
fingerprint = "01ff"
params = ""
time_ns = 1
spread_ns = 1
samples = 1
tried = 1
"#;

    #[test]
    fn it_agrees_with_the_toml_parser_or_leaves_the_file_to_it() {
        let clean = format!("{}{BODY}", tune_spec::cache::HEADER);
        let expected: Results = toml::from_str(&clean).unwrap();
        assert_eq!(read(&clean).as_ref(), Some(&expected));
        assert_eq!(read(&clean.replace('\n', "\r\n")), Some(expected));
        let (mut accepted, mut rng) = (0, fastrand::Rng::with_seed(1));
        for (at, old) in clean.char_indices() {
            assert!(
                read(&clean[..at]).is_none_or(|read| toml::from_str(&clean[..at]).ok() == Some(read)),
                "cut at {at}"
            );
            for new in ["", "0", "1", "99", "\"", "'", "\\", "\n", "\r", "\t", " ", "#", "[", "\u{7f}", "é"] {
                for kept in [at, at + old.len_utf8()] {
                    let text = format!("{}{new}{}", &clean[..at], &clean[kept..]);
                    let Some(read) = read(&text).filter(|_| rng.u8(..5) == 0) else { continue };
                    assert_eq!(toml::from_str::<Results>(&text).ok(), Some(read), "{text}");
                    accepted += 1;
                }
            }
        }
        assert!(accepted > 300, "{accepted}");
    }
}
