//! Ends the process when a kernel hangs. It counts processor time, so a busy machine does not look like a hang.

use cpu_time::ProcessTime;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The exit status after a hang.
pub const HUNG: i32 = 3;
/// A kernel that has damaged the driver's memory can also leave it waiting, which takes no processor time.
const MOST_WALL_TIME: Duration = Duration::from_secs(120);

/// When the work that is being watched began, and the processor time that it may take.
static WATCHED: Mutex<Option<(Instant, ProcessTime, Duration)>> = Mutex::new(None);

pub fn start() {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_millis(100));
            if WATCHED
                .lock()
                .unwrap()
                .is_some_and(|(wall, cpu, most)| cpu.elapsed() > most || wall.elapsed() > MOST_WALL_TIME)
            {
                // SAFETY: it takes no pointer. The usual exit would wait for the driver's threads.
                unsafe { _exit(HUNG) }
            }
        }
    });
}

/// Does `work`, which may take this much processor time.
pub fn watch<T>(most: Duration, work: impl FnOnce() -> T) -> T {
    *WATCHED.lock().unwrap() = Some((Instant::now(), ProcessTime::now(), most));
    let result = work();
    *WATCHED.lock().unwrap() = None;
    result
}

unsafe extern "C" {
    fn _exit(status: i32) -> !;
}
