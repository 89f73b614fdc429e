//! Tells whether an edit has changed the output of a function that has no judge but itself.

use crate::shell;
use tune_engine::tuner::OutputChange;
use tune_project::cache::entry::{Entry, Output};
use tune_project::cache::sizes;
use tune_project::instance::Instance;
use tune_project::package::Fingerprinted;
use tune_project::problem::workload_case;
use tune_project::tuning::{Error, Tuner};
use tune_spec::types::instance_name;

/// Reports each workload whose output is not what the device's stale `entries` have, and gives their count.
pub(super) fn count_changed(tuner: &mut Tuner, one: &Fingerprinted, entries: &[Entry]) -> usize {
    let (instance, function) = (&one.instance, one.instance.function());
    let (label, types, mut changed) = (instance.label(), instance_name(&instance.types), 0);
    if !function.is_own_reference() {
        return 0;
    }
    for (at, workload) in function.workloads.iter().enumerate() {
        if entries.iter().any(|entry| entry.fingerprint == one.fingerprints[at]) {
            continue;
        }
        let text = function.workload_text(workload);
        let stale = entries.iter().find(|entry| entry.types == types && entry.workload == text);
        let change = stale.and_then(|entry| entry.output.as_ref()).map(|output| compare(tuner, instance, at, output));
        let why = match change {
            Some(Ok(OutputChange::Same)) => continue,
            Some(Ok(OutputChange::Changed(buffer))) => {
                shell::error(format_args!(
                    "`{label}` for {text}: the output has changed, and `{buffer}` is not what it was when it was tuned"
                ));
                changed += 1;
                continue;
            }
            Some(Ok(OutputChange::Incomparable)) => {
                "its inputs or tolerances are not those that it was tuned with".into()
            }
            Some(Err(Error::Stopped)) => break,
            Some(Err(error)) => error.to_string(),
            None if !workload.expected.is_empty() => continue,
            None => "the cache has no summary of it for this device".into(),
        };
        shell::warn(format_args!("`{label}` for {text}: cannot tell whether the output is as before: {why}"));
    }
    changed
}

fn compare(tuner: &mut Tuner, instance: &Instance, workload: usize, earlier: &Output) -> Result<OutputChange, Error> {
    let mut case = workload_case(instance, workload);
    if let Some(call) = &earlier.call {
        let Some(arguments) = sizes::call(instance, call) else { return Ok(OutputChange::Incomparable) };
        case.arguments = arguments;
    }
    tuner.output_change(instance, &case, &earlier.summary)
}
