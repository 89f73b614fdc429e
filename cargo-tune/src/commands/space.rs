//! `cargo tune space`: the size of a T1 problem's space.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result};
use tune_engine::space::SpaceError;

use crate::formats::t1::ConfigurationSpace;

/// Count the valid configurations of a problem in the T1 format
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The problem description
    #[arg(value_name = "T1.json")]
    file: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let described = ConfigurationSpace::read(&args.file)?;
    let count = count(&described).with_context(|| args.file.display().to_string())?;
    let mut out = stdout().lock();
    for parameter in described.parameters() {
        let values = parameter.values.len();
        writeln!(out, "{}: {values} value{}", parameter.name, if values == 1 { "" } else { "s" })?;
    }
    Ok(writeln!(out, "valid configurations:\n{count}")?)
}

fn count(described: &ConfigurationSpace) -> Result<u64> {
    match described.build() {
        Ok(space) => space.count().context(
            "there are too many configurations to count, though they can still be searched; \
             conditions that each use fewer parameters are easier to count",
        ),
        Err(error) if matches!(error.downcast_ref(), Some(SpaceError::Empty { .. })) => {
            eprintln!("warning: {error}");
            Ok(0)
        }
        Err(error) => Err(error),
    }
}
