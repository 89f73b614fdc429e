//! Runs a problem's setup and its packers where there is no task.

use super::function::{Host, HostError, HostFault, HostFunction, HostRole};
use crate::journal::Home;
use crate::problem::{BufferLayout, Case, Contents, DataError, Problem};
use std::time::Duration;
use tune_core::tuning::Config;
use tune_core::variables::Variable;

/// How long a host function may take outside a task, unless `TUNE_TIMEOUT` says otherwise.
const TIMEOUT: Duration = Duration::from_secs(90);

/// A case's buffers as a configuration of the subject takes them, and what they hold after the problem's setup. They are
/// for a launch that is neither timed nor compared. A configuration that cannot pack the case cannot be bound to it either.
pub(crate) fn data_for_launch(
    problem: &dyn Problem,
    config: &Config,
    case: &Case,
    should_stop: &dyn Fn() -> bool,
) -> Result<(Vec<BufferLayout>, Vec<Contents>), DataError> {
    let (mut layouts, mut contents) = (problem.buffers(case)?, problem.contents(case, should_stop)?);
    let home = Home::locate(Variable::Home.value().as_deref());
    let host = Host { home: &home, limit: Variable::Timeout.seconds().ok().flatten().unwrap_or(TIMEOUT), should_stop };
    if let Some(setup) = problem.host_function(HostRole::Setup) {
        host.set_up(setup, case, &layouts, &mut contents).map_err(|error| failure(setup, error))?;
    }
    for packing in problem.subject().packings(config, case).unwrap_or_default() {
        let (packed, _) = packing.run(&contents, host).map_err(|error| failure(packing.packer, error))?;
        layouts[packing.buffer] = layouts[packing.buffer].resized(packing.packed_bytes);
        contents[packing.buffer].initial = packed;
    }
    Ok((layouts, contents))
}

fn failure(function: &dyn HostFunction, HostError { fault, detail }: HostError) -> DataError {
    match fault {
        HostFault::Stopped => DataError::Stopped,
        _ => DataError::Invalid { file: None, message: format!("{} {detail}", function.title()) },
    }
}
