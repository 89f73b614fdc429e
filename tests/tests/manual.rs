//! The examples in the manual build without warnings, tune and run.

use tune_tests::{Project, Run, repository, samples::npy};

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, code)| (language.into(), code.into())).collect()
}

/// Writes each block that begins with a comment naming its file, and gives the other Rust blocks.
fn write_files(project: &Project, page: &str) -> String {
    let mut rust = String::new();
    for (language, code) in blocks(page) {
        match code.strip_prefix("// ").and_then(|code| code.split_once('\n')) {
            Some((path, _)) if !path.contains(' ') => _ = project.write(path, &code),
            _ if language == "rust" => rust += &code,
            _ => {}
        }
    }
    rust
}

#[test]
fn the_readme() {
    let project = Project::new("readme");
    write_files(&project, "README.md");
    project.tune("--evals 3").ok().lacks("Rejected");
    project.tune("check").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("tuned on this device for workload(n = 4096, a = 2.0)");
}

#[test]
fn the_attribute_reference() {
    let project = Project::new("reference");
    let rust = write_files(&project, "docs/attribute.md");
    project.write("src/main.rs", rust + "fn main() -> Result<()> { try_it(&Queue::open()?) }");
    project.write("data/index.npy", npy("<u4", &[2u32, 0, 9, 1].map(u32::to_le_bytes)));
    project.write("data/from.npy", npy("<f4", &[1.5, 2.5, 3.5].map(f32::to_le_bytes)));
    project.write("data/to.npy", npy("<f4", &[3.5, 1.5, 0.0, 2.5].map(f32::to_le_bytes)));
    project.tune("--evals 2").ok().lacks("Rejected").lacks("warning").says("smoothing<f64>");
    project.tune("check").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok().lacks("warning").says("tuned on this device");

    project.write("data/to.npy", npy("<f4", &[3.5, 1.5, 0.0, 2.75].map(f32::to_le_bytes)));
    project.tune("check").fails().says("stale: `gather` for n=4");
    project.tune("gather").fails().says("`to[3]` is 2.5, and should be 2.75");
}
