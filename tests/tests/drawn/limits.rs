//! Calls that every configuration fails.

use super::{Function, package, winning_form};
use tune_tests::Run;

const HOST: &str = "pub fn copy(_: u32, x: &[f32], y: &mut [f32]) { y.copy_from_slice(x) }
    pub fn clear_if(_: u32, clear: bool, x: &[f32], y: &mut [f32]) { if clear { y.fill(0.0) } else { y.copy_from_slice(x) } }
    pub fn scale(_: u32, a: f32, x: &[f32], y: &mut [f32]) { y.iter_mut().zip(x).for_each(|(y, x)| *y = a * x) }
    pub fn repeat(_: u32, _: u32, x: &[f32], y: &mut [f32]) { y.copy_from_slice(x) }";

const MAIN: &str = r#"fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1.0f32; 2048])?, queue.zeros::<f32>(2048)?);
    assert!(unguarded(&queue, 1001, &x, &mut y).is_err() && unguarded(&queue, 1008, &x, &mut y).is_ok());
    assert!(tailless(&queue, 1002, &x, &mut y).is_err() && tailless(&queue, 1004, &x, &mut y).is_ok());
    assert!(deaf(&queue, 7, false, &x, &mut y).is_ok());
    println!("{}", deaf(&queue, 7, true, &x, &mut y).unwrap_err());
    assert!(deaf_tuning::explain(&queue, 7, true)?.refusal.is_some() && tailless_tuning::explain(&queue, 7).is_err());
    assert!(deaf(&queue, 7, true, &x, &mut y).is_err() && deaf_tuning::explain(&queue, 7, false)?.refusal.is_none());
    assert!(unsigned(&queue, 7, -0.001, &x, &mut y).is_err() && unsigned(&queue, 7, 9.5, &x, &mut y).is_ok());
    for (n, times, is_right) in [(4, 8, false), (5, 8, true), (99, 3, false), (99, 40, true)] {
        assert_eq!(two_limits(&queue, n, times, &x, &mut y).is_ok(), is_right, "{n} {times}");
    }
    Ok(())
}"#;

#[test]
fn calls_that_every_configuration_fails_are_errors_and_tuning_names_the_requirement() {
    let host = |name: &str| format!("reference = host(\"src/host.rs\", {name})");
    let functions = [
        Function::new("unguarded", "y[i] = x[i];")
            .with("FORM = [0, 1]", "FORM = [0, 1], GROUP = [16, 64]")
            .with("local = 16", "local = GROUP"),
        Function::new("tailless", "if (i < n / 4 * 4) y[i] = x[i];"),
        Function::new("deaf", "if (i < n) y[i] = x[i];")
            .taking(["clear = false", "clear: bool", "clear as i32", "int clear"])
            .and(&host("clear_if")),
        Function::new("unsigned", "if (i < n) y[i] = fabs(a) * x[i];")
            .taking(["a = 2.0", "a: f32", "a", "float a"])
            .and(&host("scale")),
        Function::new("two_limits", "if (i < n) y[i] = n < 5 || times % 4 ? 0 : x[i];")
            .taking(["times = 8", "times: u32", "times", "uint times"])
            .and(&host("repeat")),
        Function::new("overflows", "if (i < n) y[i] = log(exp(x[i]));")
            .and(&host("copy"))
            .and("tolerance(rel = 1e-4, abs = 1e-5)"),
    ];
    let project = package("drawn-limits", &functions, MAIN);
    let tuned = project.write("src/host.rs", HOST).tune("-v").ok();
    for requirement in ["n % GROUP == 0", "n % 4 == 0", "!clear", "a >= 0.0", "times % 4 == 0", "n >= 5"] {
        tuned.says(&format!("`require({requirement})`"));
    }
    tuned.lacks("Rejected").says("every finalist is wrong on other data than the workload's").says("`#[fill(..)]`");
    let winners = project.winners();
    functions.iter().for_each(|function| assert_eq!(winning_form(&winners, function.name), 1, "{}", function.name));
    project.cargo("run").env("TUNE_MODE", "locked").ok().says("require(!clear)");

    let before = std::fs::read(&project.cache_files("deaf")[0]).unwrap();
    project.tune("deaf").ok().lacks("Rejected");
    assert_eq!(std::fs::read(&project.cache_files("deaf")[0]).unwrap(), before, "a retune makes no diff");
    project.tune("verify deaf unguarded").ok();
    project.edit("src/main.rs", "clear_if)", "clear_if), require(!clear)").tune("deaf").ok().lacks("every finalist");
    assert!(std::fs::read_to_string(&project.cache_files("deaf")[0]).unwrap().contains("cleared = "));
}
