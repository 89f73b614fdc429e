//! `cargo tune compile-hosts`, with which `scripts/gpu-check` prepares for a machine that has no Rust.

use crate::project::Project;
use crate::workspace::Selection;
use anyhow::{Result, anyhow};
use tune_project::settings::Environment;

pub(crate) fn run(selection: &Selection) -> Result<()> {
    let (project, home) = (Project::load(selection, &[])?, Environment::UNWATCHED.home());
    for one in project.functions().flat_map(|tunable| tunable.instances()) {
        tune_project::host::compile_all(&one.instance, &home).map_err(|message| anyhow!(message))?;
    }
    Ok(())
}
