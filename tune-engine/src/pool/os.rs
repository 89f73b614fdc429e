//! What worker processes need from the operating system.

use std::io;
use std::process::{Child, Command};
use std::sync::{LazyLock, mpsc};

/// Whether [`pause`] does anything.
pub const CAN_PAUSE: bool = cfg!(unix);

/// Starts a worker that Ctrl-C does not reach, that dumps no core, and that dies with this process.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    type Order = (Command, mpsc::Sender<io::Result<Child>>);
    // Linux signals a child when the *thread* that started it ends, so one that never does starts them all.
    static STARTER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || orders.into_iter().for_each(|(mut command, reply)| _ = reply.send(command.spawn())));
        sender
    });
    detach(&mut command);
    let (reply, child) = mpsc::channel();
    STARTER.send((command, reply)).map_err(|_| io::Error::other("cannot start a thread"))?;
    child.recv().map_err(io::Error::other)?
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
    let name = std::env::var("COMPUTERNAME").unwrap_or_default().into_bytes();
    tune_spec::fingerprint::digest(&name)[..8].to_owned()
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
