//! `cargo tune report`.

mod charts;
mod effects;
mod page;
mod range;

use crate::measured::Filter;
use crate::project::shown;
use crate::shell;
use crate::workspace::Selection;
use anyhow::Result;
use std::path::PathBuf;
use tune_project::files;

/// Write the results as one HTML page that needs nothing else
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: Filter,
    /// The page
    #[arg(short, long, value_name = "PATH", default_value = "tune-report.html")]
    output: PathBuf,
}

pub(crate) fn run(args: &Args, selection: &Selection) -> Result<()> {
    files::replace(&args.output, page::page(&args.filter.gather(selection, true)?)?.as_bytes())?;
    shell::status("Wrote", shown(&args.output));
    Ok(())
}
