//! How a build script runs the tuner's workers.

use crate::cargo::{self, ENVIRONMENT};
use crate::error::{Cause, Error};
use tune_engine::WorkerCommand;
use tune_project::tuning::task::Settings;

/// Each worker is this script started again, and there are as many as Cargo has jobs.
pub fn settings() -> Result<Settings, Error> {
    Ok(Settings {
        most_wait: None,
        home: ENVIRONMENT.home(),
        timeout: ENVIRONMENT.timeout().map_err(Cause::Setting)?,
        worker: WorkerCommand::this_program().map_err(Cause::NoProgram)?,
        jobs: cargo::jobs(),
        tuners_at_once: 1,
        stop: Default::default(),
    })
}
