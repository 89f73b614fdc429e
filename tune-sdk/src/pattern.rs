//! Paths with `*` in them, expanded newest version first.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

/// The existing paths under `base` that match `pattern`, each of whose `/`-separated parts may hold one `*`.
///
/// `base` is never read as a pattern, so a user's folder may have any name.
pub(crate) fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![base.to_owned()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        paths = paths.iter().flat_map(|folder| step(folder, part)).collect();
    }
    paths.retain(|path| path.exists());
    paths
}

fn step(folder: &Path, part: &str) -> Vec<PathBuf> {
    if part == ".." {
        return folder.parent().map(Path::to_owned).into_iter().collect();
    }
    let Some((head, tail)) = part.split_once('*') else { return vec![folder.join(part)] };
    let mut names: Vec<String> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail)))
        .collect();
    names.sort_by_cached_key(|name| (Reverse(numbers(name)), name.clone()));
    names.iter().map(|name| folder.join(name)).collect()
}

/// The numbers in a name, so that `cuda-12.10` outranks `cuda-12.9`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
