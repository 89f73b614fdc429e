//! A real Slurm of one node, on loopback, for whoever runs the test.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tune_tests::Run;

/// The daemons listen at the address of the host's name, and only this one is sure to be loopback.
const RENAME_HOST: &str = r#"#include <string.h>
int gethostname(char *name, size_t room) { strncpy(name, "localhost", room); return 0; }
"#;

/// A cluster with the partitions `idle`, which is the default and is down, and `cards`. It is stopped on drop.
pub struct Cluster {
    folder: TempDir,
    daemons: Vec<Child>,
}

impl Cluster {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir_in("/tmp").unwrap();
        let mut cluster = Self { folder, daemons: Vec::new() };
        cluster.configure();
        let file = |option, name| format!("--{option}={}", cluster.path(name).display());
        let files = [
            file("socket", "munge"),
            file("key-file", "key"),
            file("pid-file", "munged.pid"),
            file("seed-file", "seed"),
        ];
        cluster.spawn("munged", &["--foreground", &files[0], &files[1], &files[2], &files[3]]);
        cluster.wait_for("munged", |cluster| cluster.path("munge").exists());
        cluster.spawn("slurmctld", &["-D", "-c"]);
        cluster.spawn("slurmd", &["-D", "-N", "localhost"]);
        cluster
            .wait_for("the node", |cluster| cluster.run("sinfo", "--noheader --Node --format=%T").contains("idle\n"));
        cluster
    }

    fn configure(&self) {
        let (folder, user) = (self.folder.path().display(), Command::new("id").arg("-un").ok().stdout);
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, node] = free.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={controller}\nSlurmdPort={node}\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n\
             SlurmUser={user}SlurmdUser={user}AuthType=auth/munge\nAuthInfo=socket={folder}/munge\n\
             StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/spool\n\
             SlurmctldPidFile={folder}/slurmctld.pid\nSlurmdPidFile={folder}/slurmd.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\nMailProg=/bin/true\n\
             SelectType=select/cons_tres\nSchedulerParameters=batch_sched_delay=0,sched_interval=1\n\
             SlurmdParameters=config_overrides\nReturnToService=2\nKillWait=5\nGresTypes=card\n\
             NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 Gres=card:2\n\
             PartitionName=idle Nodes=ALL Default=YES State=DOWN\nPartitionName=cards Nodes=ALL\n"
        );
        let key: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(128).collect();
        for (name, contents) in [
            ("slurm.conf", settings.as_bytes()),
            ("gres.conf", b"Name=card Count=2 Flags=CountOnly\n"),
            ("host.c", RENAME_HOST.as_bytes()),
            ("key", &key),
        ] {
            fs::write(self.path(name), contents).unwrap();
        }
        fs::set_permissions(self.path("key"), Permissions::from_mode(0o600)).unwrap();
        ["state", "spool"].iter().for_each(|name| fs::create_dir(self.path(name)).unwrap());
        Command::new("cc").args(["-shared", "-fPIC", "host.c", "-o", "host.so"]).current_dir(self.folder.path()).ok();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Points a command at this cluster, and at no other that the test may itself be running on.
    pub fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let is_slurms =
            |name: &[u8]| ["SLURM", "SBATCH", "SCANCEL", "SINFO"].iter().any(|own| name.starts_with(own.as_bytes()));
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_slurms(name.as_encoded_bytes())) {
            command.env_remove(name);
        }
        command.env("SLURM_CONF", self.path("slurm.conf"))
    }

    /// What one of Slurm's programs prints.
    pub fn run(&self, program: &str, words: &str) -> String {
        self.enter(Command::new(program).args(words.split_whitespace())).run().stdout
    }

    fn spawn(&mut self, daemon: &str, args: &[&str]) {
        let log = File::create(self.path(daemon).with_extension("log")).unwrap();
        // This ends the daemon if the test is killed before it can.
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "TERM"]).arg(format!("/usr/sbin/{daemon}")).args(args);
        command.env("LD_PRELOAD", self.path("host.so")).stdout(log.try_clone().unwrap()).stderr(log);
        self.daemons.push(self.enter(&mut command).spawn().unwrap());
    }

    /// Fails with the daemons' logs if one of them ends first, or if it takes minutes.
    pub fn wait_for(&mut self, what: &str, mut is_ready: impl FnMut(&Self) -> bool) {
        let started = Instant::now();
        while !is_ready(self) {
            let has_died = self.daemons.iter_mut().any(|daemon| daemon.try_wait().unwrap().is_some());
            if has_died || started.elapsed() > Duration::from_secs(300) {
                let log = |name| fs::read_to_string(self.path(name)).unwrap_or_default();
                let logs = ["munged.log", "slurmctld.log", "slurmd.log"].map(log).join("\n");
                panic!("no sign of {what} (`scripts/setup tests` installs Slurm):\n{logs}");
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Jobs would outlive the daemons.
        if self.daemons.len() == 3 && self.daemons.iter_mut().all(|daemon| matches!(daemon.try_wait(), Ok(None))) {
            for job in self.run("squeue", "--noheader --format=%F").lines() {
                self.run("scancel", job);
            }
            let started = Instant::now();
            while !self.run("squeue", "--noheader").is_empty() && started.elapsed() < Duration::from_secs(20) {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        for daemon in self.daemons.iter_mut().rev() {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
