//! A launch refuses the calls that a cache has a limit on, and falls only to last resorts that were verified.

use tune_core::tuning::Fault;
use tune_project::cache::entry::{CHECKS_OF_LAST_RESORTS, Entry, Origin};
use tune_project::cache::faults::{Circumstances, Culprit, Sighting};
use tune_project::cache::format::encode;
use tune_project::cache::record::{Device, Results};
use tune_project::choice::Table;
use tune_project::package::{Fingerprinted, Package};
use tune_project::tuning::task::record;
use tune_tests::{Project, Run};

const KERNEL: &str = "__kernel void set(__global int *y) { y[0] = 1; }\n";

const MAIN: &str = r#"use tune_runtime::{Buffer, Element, Queue, Result, tunable};

#[derive(Clone, Copy, Element)]
#[repr(C)]
pub struct Step { count: i32, scale: f32 }

#[tunable(
    opencl = "set.cl",
    params(W = [8, 4, 2, 1], U = [2, 1]),
    hide(W, U),
    default(W = 8, U = 1),
    require(n % W == 0, n < 1000),
    workload(n = 64, k = 8, step = Step { count: 1, scale: 1.0 }),
)]
fn set(
    queue: &Queue, n: u32, k: u64, step: Step, #[len(1)] bias: Option<&Buffer<f32>>, #[len(1)] #[out] y: &mut Buffer<i32>,
) -> Result<()> {
    // SAFETY: the kernel writes one element.
    unsafe { launch!(set(y), global = 1) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (bias, mut y) = (queue.zeros(1)?, queue.zeros(1)?);
    let mut try_call = |name: &str, given: Option<(u32, u32)>, n, k, scale, has_bias: bool| {
        let (step, bias) = (Step { count: 1, scale }, has_bias.then_some(&bias));
        let outcome = match given.map(|(w, u)| set_tuning::Params { w: w as _, u: u as _ }) {
            Some(params) => set_tuning::with_params(&queue, params, n, k, step, bias, &mut y).map(|()| "given".into()),
            None => set(&queue, n, k, step, bias, &mut y)
                .and_then(|()| set_tuning::explain(&queue, n, k, step, has_bias))
                .map(|it| format!("{:?} W={} U={} {it}", it.matched, it.params.w, it.params.u)),
        };
        println!("{name}: {}", outcome.unwrap_or_else(|error| format!("refused: {error}")).replace('\n', " "));
    };
    try_call("workload", None, 64, 8, 1.0, true);
    try_call("negative", None, 64, 8, -1.0, true);
    try_call("no bias", None, 64, 8, 1.0, false);
    try_call("both", None, 64, 8, -1.0, false);
    try_call("both given", Some((1, 1)), 64, 8, -1.0, false);
    try_call("k of 4", None, 64, 4, 1.0, true);
    try_call("k of 4 given", Some((8, 1)), 64, 4, 1.0, true);
    try_call("n of 2", None, 2, 8, 1.0, true);
    try_call("n of 3", None, 3, 8, 1.0, true);
    try_call("n of 3 given", Some((1, 1)), 3, 8, 1.0, true);
    try_call("n of 1000", None, 1000, 8, -1.0, false);
    Ok(())
}
"#;

const CALL: &str = "n=8 k=4 bias=false step.count=1 step.scale=-1.0";
const LIMITS: [&str; 2] = ["bias.is_none() && step.scale < 0.0", "k % W != 0"];

fn project(name: &str, main: &str) -> (Project, Package, Device) {
    let project = Project::new(name);
    project.write("src/main.rs", main).write("set.cl", KERNEL);
    let package = Package::load(&project.root(), &|_| None);
    (project, package, record(&tune_engine::Device::find("opencl").unwrap()))
}

/// What tuning under these `checks` could have left, had it found these `limits`.
fn results(one: &Fingerprinted, device: &Device, checks: u32, limits: &[&str]) -> Results {
    let function = one.instance.function();
    let entry = Entry {
        workload: function.workload_text(&function.workloads[0]),
        fingerprint: one.fingerprints[0].clone(),
        last_resorts: vec!["W=4 U=1".into(), "W=2 U=2".into()],
        origin: Origin { driver: device.driver.clone(), checks, ..Origin::default() },
        ..Entry::plain(&[("W=8 U=2", 100)], &[])
    };
    let mut results = Results { entries: vec![entry], ..Results::new("set", device.clone()) };
    for tests in limits {
        let circumstances = Circumstances { kernel: one.kernel.clone(), checks, ..Circumstances::default() };
        let culprit = Culprit::Calls(tests.to_string());
        results.faults.add(Sighting { circumstances, culprit, fault: Fault::Wrong, call: CALL.into() });
    }
    results
}

#[test]
fn a_launch_refuses_what_a_limit_describes_and_falls_only_to_what_was_verified() {
    let (project, package, device) = project("refusals", MAIN);
    let (one, path) = (&package.functions[0].instances()[0], format!("tuning/set/{}.toml", device.id()));
    let cache = encode(&results(one, &device, CHECKS_OF_LAST_RESORTS, &LIMITS));
    let printed = project.write(&path, &cache).cargo("run -q").env("TUNE_MODE", "offline").ok().stdout;
    let (both, multiple) = ("add `require(bias.is_some() || step.scale >= 0.0)`", "add `require(k % W == 0)`");
    for (name, start, wanted, unwanted) in [
        ("workload", "Device W=8 U=2", "", "passed over"),
        ("negative", "Device W=8 U=2", "", "passed over"),
        ("no bias", "Device W=8 U=2", "", "passed over"),
        ("both", "refused", both, "workload(..)"),
        ("both given", "refused", both, "workload(..)"),
        ("k of 4", "LastResort W=2 U=2", multiple, "verified nowhere"),
        ("k of 4 given", "refused", multiple, both),
        ("n of 2", "LastResort W=2 U=2", "", "verified nowhere"),
        ("n of 3", "refused", "add such a call as a `workload(..)`", both),
        ("n of 3 given", "given", "", "refused"),
        ("n of 1000", "refused", "`require(n < 1000)` is not met", "add "),
    ] {
        let line = printed.lines().find_map(|line| line.strip_prefix(&format!("{name}: "))).expect(name);
        assert!(line.starts_with(start) && line.contains(wanted) && !line.contains(unwanted), "{name}: {line}");
    }
    for command in ["show", "check"] {
        project.tune(command).ok().says("refuses some calls: where `k % W != 0`, every configuration").says(both);
    }
    project.write(&path, cache.replace("k % W", "k % X"));
    project.tune("check").fails().says("is damaged: `k % X != 0` does not describe calls of `set`");
}

#[test]
fn a_limit_counts_on_every_device_but_one_that_was_tested_as_well_without_finding_it() {
    let (_project, package, seer) = project("reach-of-limits", MAIN);
    let (one, other) = (&package.functions[0].instances()[0], Device { name: "other".into(), ..seer.clone() });
    let counts = |own: Option<(u32, &[&str])>| {
        let own = own.map(|(checks, limits)| results(one, &other, checks, limits));
        let cache = Vec::from_iter(own.into_iter().chain([results(one, &seer, 3, &LIMITS)]));
        [&seer, &other].map(|device| Table::new(one, &cache).order(device).bans().limits.len())
    };
    assert_eq!([counts(None), counts(Some((2, &[])))], [[2, 2], [2, 2]]);
    assert_eq!([counts(Some((3, &[]))), counts(Some((3, &LIMITS[..1])))], [[2, 0], [2, 1]]);
}

#[test]
fn a_limit_lapses_when_the_function_requires_what_it_asked_for() {
    let (_project, package, device) = project("required-limit", &MAIN.replace("n < 1000", "k % W == 0"));
    let one = &package.functions[0].instances()[0];
    let cache = [results(one, &device, 3, &LIMITS)];
    let limits = Table::new(one, &cache).order(&device).bans().limits;
    assert!(matches!(limits, [limit] if limit.why.contains(LIMITS[0])));
}

#[test]
fn last_resorts_are_among_what_is_verified_again_and_older_entries_leave_the_walk_free() {
    let (_project, package, device) = project("last-resorts", MAIN);
    let one = &package.functions[0].instances()[0];
    let [old, new] = [2, CHECKS_OF_LAST_RESORTS].map(|checks| [results(one, &device, checks, &[])]);
    assert_eq!(Table::new(one, &old).order(&device).bans().last_resorts, None);
    let (table, function) = (Table::new(one, &new), one.instance.function());
    let texts = Vec::from_iter(table.all_choices(&device).iter().map(|launch| function.config_text(&launch.config)));
    assert_eq!(texts[texts.len() - 3..], ["W=8 U=1", "W=4 U=1", "W=2 U=2"]);
    assert_eq!(table.order(&Device { name: "other".into(), ..device }).bans().last_resorts, None);
}
