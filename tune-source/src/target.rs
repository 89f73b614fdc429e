//! The header that a directive names.

use std::ops::Range;

/// `"name"` or `<name>`.
pub(crate) struct Target {
    /// With forward slashes.
    pub name: String,
    pub is_quoted: bool,
}

impl Target {
    /// `None` if `text` is neither, as a macro is not.
    pub fn parse(text: &str) -> Option<Self> {
        let between = |open, close| text.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        let name = between('"', '"').or(between('<', '>'))?;
        Some(Self { name: name.replace('\\', "/"), is_quoted: text.starts_with('"') })
    }
}

/// Each `__has_include(..)` in a line that names a header, and where it is. The last comes first.
pub(crate) fn tests_in(line: &str) -> Vec<(Range<usize>, Target)> {
    let mut next = line.len();
    let test = move |(start, word): (usize, &str)| {
        // One ends before the next begins.
        let line = &line[..std::mem::replace(&mut next, start)];
        let inside = line[start + word.len()..].trim_start().strip_prefix('(')?;
        let (target, after) = inside.split_once(')')?;
        Some((start..line.len() - after.len(), Target::parse(target.trim())?))
    };
    line.rmatch_indices("__has_include").filter_map(test).collect()
}
