//! Whatever a launch can reach is verified: the last resorts, and entries that older rules let pass.

use super::{Function, package, winning_form};
use tune_tests::{Project, Run};

const HOST: &str = "pub fn copy(_: u32, x: &[f32], y: &mut [f32]) { y.copy_from_slice(x) }";

/// Makes the cache of `function` as rules that knew none of its faults would have left it.
fn date_back(project: &Project, function: &str) {
    let path = &project.cache_files(function)[0];
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.split("\n[[faults]]").next().unwrap().lines().filter(|line| !line.starts_with("last_resorts"));
    project.write(path, lines.collect::<Vec<_>>().join("\n").replace("checks = 3", "checks = 2"));
    std::fs::remove_dir_all(project.home()).unwrap();
}

#[test]
fn a_last_resort_is_verified_and_a_wrong_one_leaves_an_error() {
    // Only a width of 1 takes an odd size, and no search would come to it.
    let function = |name, body| {
        let widths = Function::new(name, body)
            .with("FORM = [0, 1]", "FORM = [1], WIDTH = [1, 2, 4]")
            .with("FORM = 0", "WIDTH = 4");
        widths.and("require(n % WIDTH == 0), reference = host(\"src/host.rs\", copy)")
    };
    let functions =
        [function("sound", "if (i < n) y[i] = x[i];"), function("unsound", "if (i < n / 2 * 2) y[i] = x[i];")];
    let main = r#"fn main() -> Result<()> {
        let queue = Queue::open()?;
        let (x, mut y) = (queue.upload(&[1.0f32; 1002])?, queue.zeros::<f32>(1002)?);
        assert!(unsound(&queue, 1001, &x, &mut y).is_err());
        sound(&queue, 1001, &x, &mut y)?;
        assert_eq!(queue.download(&y)?[999..], [1.0, 1.0, 0.0]);
        unsound(&queue, 1002, &x, &mut y)
    }"#;
    let project = package("drawn-resorts", &functions, main);
    project.write("src/host.rs", HOST).tune("--evals 1").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok();

    date_back(&project, "unsound");
    project.cargo("run").ok().says("WIDTH=1 is wrong by the rules of this version of tune");
    project.tune("verify unsound").fails().says("last resort").says("in workload(n = 1),");
}

#[test]
fn an_entry_from_older_rules_serves_and_is_verified_again_by_a_build_or_by_tuning() {
    // The driver's flags are no part of a fingerprint, so this stands for a fault that older rules did not see.
    let function =
        Function::new("copy", "\n#ifdef BROKEN\nif (FORM && n % 4 == 2) return;\n#endif\nif (i < n) y[i] = x[i];");
    let main = r#"fn main() -> Result<()> {
        println!("{}", copy_tuning::explain(&Queue::open()?, 6)?);
        Ok(())
    }"#;
    let project = package("drawn-older", &[function], main);
    project.tune("").ok();
    date_back(&project, "copy");
    let broken = |mut command: std::process::Command| command.env("POCL_EXTRA_BUILD_FLAGS", "-DBROKEN").ok();
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("FORM = 1");
    broken(project.cargo("run"))
        .says("FORM=1 is wrong by the rules of this version")
        .says("in workload(n = 2),")
        .says("FORM = 0");
    std::fs::remove_dir_all(project.home()).unwrap();
    broken(project.tune(""));
    assert_eq!(winning_form(&project.winners(), "copy"), 0);
    assert!(std::fs::read_to_string(&project.cache_files("copy")[0]).unwrap().contains("checks = 3"));
}
