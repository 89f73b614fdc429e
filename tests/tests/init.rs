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
fn an_empty_manifest_does_not_stand_for_the_package_above_it() {
    let manifest = format!("{PACKAGE}[workspace]\n");
    let project = bare(Project::new("init-empty"), &manifest);
    project.write("inner/Cargo.toml", "").tune("init --manifest-path inner/Cargo.toml").fails().says("no [package]");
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
    let added = |cuda| format!("= {{ version = \"0.1.0\", features = [\"opencl-dynamic\", \"{cuda}\"] }}\n");
    let (runtime, build) = (added("cuda-dynamic"), added("cuda"));
    let after = format!("{before}tune-runtime {runtime}\n[build-dependencies]\ntune-build {build}");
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
    let added = "\n[build-dependencies]\ntune-build = { workspace = true, features = [\"opencl-dynamic\"] }\n";
    assert_eq!(project.read("a/Cargo.toml"), format!("{PACKAGE}{renamed}{added}"));
}

#[test]
fn a_package_that_uses_ocl_gets_the_interop() {
    let project = bare(Project::new("init-ocl"), &format!("{PACKAGE}\n[dependencies]\nocl = '0.19'\n"));
    project.tune("init").ok();
    let manifest = project.read("Cargo.toml");
    assert!(manifest.contains("tune-runtime = { version = \"0.1.0\", features = [\"opencl\"] }"), "{manifest}");
}

#[test]
fn dependencies_may_have_other_names() {
    let path = |folder| repository().join(folder);
    let manifest = format!(
        "{}\n[profile.dev]\ndebug = 'line-tables-only'\n\n[dependencies]\ngpu-rt = {{ workspace = true, features = ['opencl'] }}\n\n\
         [workspace.dependencies]\ngpu-rt = {{ package = 'tune-runtime', path = {:?} }}\n\
         gpu-build = {{ package = 'tune-build', path = {:?} }}\n",
        PACKAGE.replace("init", "init-renamed"),
        path("tune-runtime"),
        path("build-support"),
    );
    let project = bare(samples::scale("init-renamed"), &manifest);
    let element = "#[derive(Clone, Copy, gpu_rt::Element)] #[repr(C)] pub struct Pair { a: f32, b: u32 }";
    project.write("src/main.rs", project.read("src/main.rs").replace("tune_runtime", "gpu_rt") + element);
    project.tune("init").ok().says("Kept tune-runtime").says("Added tune-build");
    project.edit("Cargo.toml", "opencl-dynamic", "opencl");
    project.tune("--evals 2 -p init-renamed@0.1").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("tuned on this device");
}
