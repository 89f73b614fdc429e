//! What worker processes need from the operating system.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, mpsc};

/// Whether [`pause`] does anything.
pub const CAN_PAUSE: bool = cfg!(unix);

/// Starts a worker that Ctrl-C does not reach, that dumps no core, and that dies with this process. Gives it with
/// pipes to its three standard streams.
pub fn spawn(mut command: Command) -> io::Result<(Child, ChildStdin, ChildStdout, ChildStderr)> {
    type Job = (Command, mpsc::Sender<io::Result<Child>>);
    // Linux signals a child when the *thread* that started it ends, so one that never does starts them all.
    static STARTER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Job>();
        std::thread::spawn(move || orders.into_iter().for_each(|(mut command, reply)| _ = reply.send(command.spawn())));
        sender
    });
    detach(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let (reply, child) = mpsc::channel();
    STARTER.send((command, reply)).map_err(|_| io::Error::other("cannot start a thread"))?;
    let mut child = child.recv().map_err(io::Error::other)??;
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => Ok((child, stdin, stdout, stderr)),
        _ => unreachable!("all three streams are pipes"),
    }
}

#[cfg(unix)]
fn detach(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: between fork and exec this makes only system calls, which take no lock and allocate nothing.
    unsafe {
        command.process_group(0).pre_exec(|| {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            // A worker also exits when its input closes, but it cannot see that while it is paused.
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
}

/// Stops or resumes a worker and the compilers that it has started.
pub fn pause(_worker: u32, _paused: bool) {
    #[cfg(unix)]
    // SAFETY: sending a signal touches no memory.
    unsafe {
        libc::killpg(_worker as libc::pid_t, if _paused { libc::SIGSTOP } else { libc::SIGCONT });
    }
}

/// Kills a worker and the compilers that it has started.
pub fn kill(worker: &mut Child) {
    #[cfg(unix)]
    // SAFETY: sending a signal touches no memory.
    unsafe {
        libc::killpg(worker.id() as libc::pid_t, libc::SIGKILL);
    }
    let _ = worker.kill();
}

/// Reads what a process says until it ends, and gives the last `bytes` of it.
pub fn tail(mut stream: impl Read, bytes: usize) -> String {
    let (mut tail, mut chunk) = (VecDeque::new(), [0; 4096]);
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        tail.extend(&chunk[..count]);
        tail.drain(..tail.len().saturating_sub(bytes));
    }
    String::from_utf8_lossy(tail.make_contiguous()).trim().to_owned()
}

/// Whether a signal ended a process that no kernel can raise.
pub fn was_killed(_status: &std::process::ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(_status)
        .is_some_and(|signal| [libc::SIGKILL, libc::SIGTERM, libc::SIGHUP, libc::SIGINT].contains(&signal));
    #[cfg(not(unix))]
    false
}

/// A short digest of this machine's name.
pub fn host_tag() -> String {
    #[cfg(unix)]
    let name = {
        let mut name = [0u8; 256];
        // SAFETY: the call writes at most as many bytes as it is told.
        unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
        name
    };
    #[cfg(not(unix))]
    #[allow(clippy::disallowed_methods)]
    let name = std::env::var("COMPUTERNAME").unwrap_or_default().into_bytes();
    tune_source::digest(&name)[..8].to_owned()
}

/// Ends a worker from inside, without the exit handlers in which a busy driver would hang.
pub fn exit_at_once() -> ! {
    #[cfg(unix)]
    // SAFETY: the process ends.
    unsafe {
        libc::_exit(0)
    }
    #[cfg(not(unix))]
    std::process::exit(0)
}

/// A folder in the shared `parent` that only this user can enter. The journal holds programs that are run, so one that
/// somebody else could have filled is passed over.
#[cfg(unix)]
pub fn private_folder(parent: &Path, name: &str) -> PathBuf {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    // SAFETY: the call has no arguments, and cannot fail.
    let user = unsafe { libc::geteuid() };
    let is_usable = |folder: &PathBuf| {
        let _ = std::fs::DirBuilder::new().mode(0o700).create(folder);
        // Where nothing can be made, the first write says why.
        let found = folder.symlink_metadata().ok();
        found.is_none_or(|found| found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0)
    };
    let numbered = (2u64..).map(|number| format!("{name}-{user}-{number}"));
    let mut folders = std::iter::once(format!("{name}-{user}")).chain(numbered).map(|name| parent.join(name));
    folders.find(is_usable).expect("there are more numbers than folders")
}

/// Here the temporary folder is the user's own.
#[cfg(not(unix))]
pub fn private_folder(parent: &Path, name: &str) -> PathBuf {
    parent.join(name)
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_enter_or_a_link_is_not_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let parent = tempfile::tempdir().unwrap();
    let find = || private_folder(parent.path(), "spare");
    let first = find();
    assert_eq!((find(), first.metadata().unwrap().permissions().mode() & 0o777), (first.clone(), 0o700));
    std::fs::set_permissions(&first, PermissionsExt::from_mode(0o777)).unwrap();
    let second = find();
    std::fs::rename(&second, parent.path().join("moved")).unwrap();
    symlink("moved", &second).unwrap();
    assert!(second != first && ![first, second].contains(&find()));
}
