//! Slurm's command-line programs. Jobs are found by name, so there is no list of them to lose.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(clap::Args)]
#[command(next_help_heading = "Slurm")]
pub(super) struct Options {
    /// The partition
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// The resources of each shard, such as gpu:a100:1
    #[arg(long, value_name = "LIST")]
    gres: Option<String>,
    /// The time limit of each shard; one that reaches it is submitted again, and goes on
    #[arg(long, value_name = "TIME")]
    time: Option<String>,
    /// More options for sbatch, such as --account=lab --cpus-per-task=8
    #[arg(last = true, value_name = "SBATCH_OPTION")]
    rest: Vec<String>,
}

impl Options {
    /// The options that may decide which devices the jobs get.
    pub(super) fn placement(&self) -> Vec<String> {
        let named = [("partition", &self.partition), ("gres", &self.gres)];
        let named = named.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        named.chain(self.rest.iter().cloned()).collect()
    }
}

/// A task that Slurm still has.
pub(super) struct Queued {
    pub(super) is_running: bool,
    /// Why it waits, in Slurm's word.
    pub(super) reason: String,
}

/// The jobs of one submission.
pub(super) struct Jobs<'a> {
    pub(super) name: String,
    pub(super) folder: &'a Path,
    pub(super) options: &'a Options,
}

impl Jobs<'_> {
    /// Submits a job array that runs `script`, which is a path and its arguments. Gives the job's id.
    pub(super) fn submit(&self, tasks: &[u32], script: &[OsString]) -> Result<String> {
        let tasks: Vec<String> = tasks.iter().map(u32::to_string).collect();
        let mut sbatch = Command::new("sbatch");
        sbatch.args(self.options.placement()).args(self.options.time.iter().map(|time| format!("--time={time}")));
        // Slurm reads a log's path as a pattern, in which a backslash cannot be written.
        let folder = self.folder.to_str().filter(|folder| !folder.contains('\\'));
        let folder =
            folder.with_context(|| format!("Slurm cannot log in {:?}\nhelp: rename the folder", self.folder))?;
        let logs = format!("{}/%a", folder.replace('%', "%%"));
        // These come last, so that they hold.
        sbatch.args([
            format!("--output={logs}.out"),
            format!("--error={logs}.log"),
            format!("--job-name={}", self.name),
        ]);
        sbatch.args(["--parsable", "--open-mode=truncate"]);
        sbatch.arg(format!("--array={}", tasks.join(","))).arg("--chdir").arg(self.folder).args(script);
        Ok(output(&mut sbatch)?.trim().to_owned())
    }

    /// The tasks that are waiting, running or ending.
    pub(super) fn queued(&self) -> Result<BTreeMap<u32, Queued>> {
        let mut squeue = Command::new("squeue");
        // These would filter the list.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
            squeue.env_remove(name);
        }
        squeue.args(["--me", "--all", "--array", "--noheader", "--format=%K %T %r", "--name", &self.name]);
        let parse = |line: &str| {
            let (task, rest) = line.trim().split_once(' ')?;
            let (state, reason) = rest.split_once(' ')?;
            Some((task.parse().ok()?, Queued { is_running: state != "PENDING", reason: reason.into() }))
        };
        Ok(output(&mut squeue)?.lines().filter_map(parse).collect())
    }
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("cannot run `{program}`, which `submit` needs from a Slurm cluster"))?;
    ensure!(output.status.success(), "`{program}` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
