//! The dependencies for which a program has recorded calls or keeps results.

use crate::generated;
use anyhow::Result;
use std::path::Path;
use tune_project::cache::layout::{self, FOLDER, FOR_DEPENDENCIES};
use tune_project::package::{Package, Unfit};
use tune_project::program::calls::Call;
use tune_project::program::dependencies::{Graph, cargo, named_in};

/// Each as the `program` sees it, given its `calls` of them. One that it no longer has, or no longer calls, is there
/// without functions, so that its results are stale. One that cannot be read is left out, and `unread` says why.
pub(crate) fn load(program: &Path, calls: &[Call], unread: &mut Vec<String>) -> Result<Vec<Package>> {
    let (named, mut packages) = (named_in(calls), Vec::new());
    let without_functions = |name: &str| Package {
        cache: layout::for_dependency(program, name),
        dependency: Some(name.into()),
        ..Package::default()
    };
    let folders = std::fs::read_dir(program.join(FOLDER).join(FOR_DEPENDENCIES)).into_iter().flatten().flatten();
    let mut kept = Vec::from_iter(folders.map(|folder| folder.file_name().to_string_lossy().into_owned()));
    kept.retain(|name| named.iter().all(|dependency| dependency.name != *name));
    kept.sort();
    packages.extend(kept.iter().map(|name| without_functions(name)));
    if named.is_empty() {
        return Ok(packages);
    }
    let graph = match graph_with(program, |graph| named.iter().all(|it| graph.find(it).is_some())) {
        Ok(graph) => graph,
        Err(why) => {
            unread.push(format!("the recorded calls of dependencies are left out, as Cargo must find those: {why}"));
            return Ok(packages);
        }
    };
    for dependency in named {
        let name = &dependency.name;
        let calls = Vec::from_iter(calls.iter().filter(|call| call.is_of(Some(name))).cloned());
        let package = match graph.find(dependency) {
            Some(root) => generated::load(root, program)?.for_program(program, name, calls),
            None => {
                let unfit = |call| Unfit { call, why: "the program has no such dependency".into(), is_sure: true };
                Package { unfit: calls.into_iter().map(unfit).collect(), ..without_functions(name) }
            }
        };
        match package.unparsed.first().filter(|_| !package.unfit.is_empty()) {
            Some(file) => unread.push(format!(
                "the recorded calls of `{name}` are left out, as its {} cannot be read\nhelp: update cargo-tune",
                file.display()
            )),
            None => packages.push(package),
        }
    }
    Ok(packages)
}

/// The program's packages on this platform. Cargo downloads what it lists, so those behind other features come only if
/// the rest `is_enough`.
fn graph_with(program: &Path, is_enough: impl Fn(&Graph) -> bool) -> Result<Graph, String> {
    let version =
        cargo().arg("-vV").current_dir(program).output().map_err(|cause| format!("cannot run it: {cause}"))?;
    let version = String::from_utf8_lossy(&version.stdout);
    let host = version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default();
    let graph = Graph::of(program, &["--filter-platform", host])?;
    if is_enough(&graph) { Ok(graph) } else { Graph::of(program, &["--all-features"]) }
}
