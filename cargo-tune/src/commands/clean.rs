//! `cargo tune clean`.

use crate::shell;
use anyhow::{Context, Result};
use tune_engine::journal::Home;

pub(crate) fn run() -> Result<()> {
    let home = Home::locate(std::env::var_os("TUNE_HOME").as_deref());
    let freed = home.trim(0).with_context(|| format!("cannot empty the journal in {}", home.path().display()))?;
    shell::status("Removed", format_args!("{} KiB of journal from {}", freed.div_ceil(1024), home.path().display()));
    Ok(())
}
