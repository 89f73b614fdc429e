//! Runs a test in a process of its own, since a driver is loaded once and a fault ends its use.
#![allow(clippy::disallowed_methods)]

use std::process::Command;
use std::{env, thread};
use tune_tests::{Outcome, Run, Simulator};

/// Set in that process, to the case that it is for.
const CASE: &str = "TUNE_TEST_CASE";

/// Runs the calling test again on the simulator with these variables. There, `test` is called.
pub fn on_simulator(variables: &[(&'static str, &str)], test: impl FnOnce()) {
    in_process("", variables, test);
}

/// Runs one of the calling test's cases in a process of its own, on the simulator. The outcome is `None` within those.
pub fn in_process(case: &str, variables: &[(&'static str, &str)], test: impl FnOnce()) -> Option<Outcome> {
    if let Ok(wanted) = env::var(CASE) {
        if wanted == case {
            test();
            println!("ran the case");
        }
        return None;
    }
    let simulator = Simulator::default().set(CASE, case);
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap(), "--nocapture", "--include-ignored"]);
    let outcome = again.envs(simulator.variables()).envs(variables.iter().copied()).ok();
    outcome.says("ran the case");
    Some(outcome)
}

/// The lines that the simulator has logged since the last call.
pub fn logged() -> Vec<String> {
    Simulator::take_log_at(env::var_os("CUDA_SIM_LOG").unwrap().as_ref()).lines().map(str::to_owned).collect()
}
