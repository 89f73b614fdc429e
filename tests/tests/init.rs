//! `cargo tune init`.

use tune_tests::{Project, Run, repository, samples};

const PACKAGE: &str = "[package]\nname = \"init\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

fn bare(project: Project, manifest: &str) -> Project {
    std::fs::remove_file(project.root().join("build.rs")).unwrap();
    project.write("Cargo.toml", manifest);
    project
}

#[test]
fn a_package_that_was_set_up_builds_and_runs() {
    let project = bare(samples::scale("init"), &format!("{PACKAGE}\n[profile.dev]\ndebug = \"line-tables-only\"\n"));
    project.tune("init --path").arg(repository()).ok().says("Created build.rs");
    project.cargo("run").env("TUNE_MODE", "defaults").ok().says("GROUP");
    project.tune("check").fails().says("scale").lacks("README");
    let manifest = project.read("Cargo.toml");
    project.tune("init --backend cuda").ok().lacks("Added").lacks("Created").lacks("warning");
    assert_eq!(project.read("Cargo.toml"), manifest);
}

#[test]
fn what_is_there_stays_as_it_was_saved() {
    let before = format!(
        "\u{feff}# ours\n{PACKAGE}build = 'make.rs'\ninclude = ['src']\n\n[dependencies]\nlog   = '0.4' # why\n"
    );
    let project = bare(Project::new("init-kept"), &before.replace('\n', "\r\n"));
    project.write("make.rs", "fn main() {}\n").write("tuning/notes.txt", "ours");
    project.tune("init --backend opencl,cuda").ok().says("put `tune_build::run();` first").says("`include`");
    let added = "= { version = \"0.1.0\", features = [\"opencl\", \"cuda\"] }\n";
    let after = format!("{before}tune-runtime {added}\n[build-dependencies]\ntune-build {added}");
    assert_eq!(project.read("Cargo.toml"), after.replace('\n', "\r\n"));
    assert_eq!(project.read("make.rs"), "fn main() {}\n");
    assert!(!project.root().join("build.rs").exists() && !project.root().join("tuning/README.md").exists());
}

#[test]
fn a_member_of_a_workspace_is_chosen_and_inherits() {
    let project =
        bare(Project::new("init-member"), "[workspace]\nmembers = ['a', 'b']\ndependencies.tune-build = '0.1'\n");
    let renamed = "[target.'cfg(unix)'.dependencies]\ngpu = { package = 'tune-runtime', version = '0.1' }\n";
    project.write("a/Cargo.toml", format!("{PACKAGE}{renamed}")).write("b/Cargo.toml", PACKAGE.replace("init", "b"));
    project.tune("init").fails().says("choose it with -p from [init, b]");
    project.tune("init -p init --path b").fails().says("b is not a checkout of tune");
    project.tune("init -p init").ok().says("Kept tune-runtime");
    let added = "\n[build-dependencies]\ntune-build = { workspace = true, features = [\"opencl\"] }\n";
    assert_eq!(project.read("a/Cargo.toml"), format!("{PACKAGE}{renamed}{added}"));
}
