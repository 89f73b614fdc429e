//! Every CUDA and portable kernel in this repository. They are found as a build finds them.

mod beside_opencl;
mod machine_code;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tune_project::package::Package;

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let ours =
        entries.filter(|entry| entry.file_name() != "target" && !entry.file_name().to_string_lossy().starts_with('.'));
    ours.flat_map(|entry| if entry.file_type().unwrap().is_dir() { files(&entry.path()) } else { vec![entry.path()] })
        .collect()
}

fn packages() -> Vec<Package> {
    let files = files(tune_tests::repository());
    // A fixture is a package that gets its manifest and its build script from a test.
    let uses_tune = |root: &&Path| {
        let script = std::fs::read_to_string(root.join("build.rs")).unwrap_or_default();
        script.contains("tune_build::") || !root.join("Cargo.toml").exists()
    };
    let sources = files.iter().filter(|file| file.ends_with("src/main.rs") || file.ends_with("src/lib.rs"));
    let roots: BTreeSet<&Path> = sources.filter_map(|file| file.ancestors().nth(2)).filter(uses_tune).collect();
    let packages: Vec<_> = roots.into_iter().map(|root| Package::load(root, &|_| None)).collect();
    for file in files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "cu")) {
        assert!(packages.iter().any(|package| package.watched.contains(file)), "no function names {}", file.display());
    }
    packages.iter().for_each(|package| assert!(package.unparsed.is_empty(), "in {}", package.root.display()));
    packages
}
