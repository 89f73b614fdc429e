//! How much of the host's memory this process and its children can take.

/// What is assumed where the system does not say.
const UNKNOWN_BYTES: u64 = 4 << 30;

/// The bytes that can be taken now without swapping, and without passing the limit of a container or a batch job.
pub fn available_bytes() -> u64 {
    from_system().unwrap_or(UNKNOWN_BYTES)
}

#[cfg(target_os = "linux")]
fn from_system() -> Option<u64> {
    from_linux_files(&|path| std::fs::read_to_string(path).ok())
}

/// The least of what the kernel has available, and the limits of this process's control groups and their ancestors.
#[cfg(target_os = "linux")]
fn from_linux_files(read: &dyn Fn(&std::path::Path) -> Option<String>) -> Option<u64> {
    use std::path::Path;
    let available = read(Path::new("/proc/meminfo")).and_then(|text| {
        let kibibytes = text.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.strip_suffix("kB"))?;
        kibibytes.trim().parse::<u64>().ok()?.checked_mul(1024)
    });
    let mut limits = Vec::from_iter(available);
    for line in read(Path::new("/proc/self/cgroup")).unwrap_or_default().lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        // Version 2 names no controller. A container may see its own group at the root, which is an ancestor too.
        let (root, files) = match controllers {
            "" => ("/sys/fs/cgroup", &["memory.max", "memory.high"][..]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..])
            }
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let limit = |file: &&str| read(&Path::new(root).join(group).join(file))?.trim().parse::<u64>().ok();
            limits.extend(files.iter().filter_map(limit));
        }
    }
    limits.into_iter().min()
}

/// These systems tell only the whole memory in a portable way, so half of it is left to other programs.
#[cfg(all(unix, not(target_os = "linux")))]
fn from_system() -> Option<u64> {
    // SAFETY: the call takes a number and gives one.
    let number = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    Some(number(libc::_SC_PHYS_PAGES)?.checked_mul(number(libc::_SC_PAGESIZE)?)? / 2)
}

#[cfg(windows)]
fn from_system() -> Option<u64> {
    /// `MEMORYSTATUSEX`.
    #[repr(C)]
    #[derive(Default)]
    struct MemoryStatus {
        length: u32,
        load: u32,
        total_physical: u64,
        available_physical: u64,
        paging_and_virtual: [u64; 5],
    }
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GlobalMemoryStatusEx(status: *mut MemoryStatus) -> i32;
    }
    let mut status = MemoryStatus { length: size_of::<MemoryStatus>() as u32, ..MemoryStatus::default() };
    // SAFETY: the struct has the system's layout, and its length is set.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.available_physical)
}

#[cfg(target_os = "linux")]
#[test]
fn the_tightest_limit_of_any_control_group_counts() {
    let found = |groups: &str, limits: &[(&str, &str)]| {
        let system = [("/proc/meminfo", "MemTotal: 9 kB\nMemAvailable:     8 kB\n"), ("/proc/self/cgroup", groups)];
        from_linux_files(&|path| {
            let mut files = system.iter().chain(limits);
            files.find(|(name, _)| path == std::path::Path::new(name)).map(|(_, text)| text.to_string())
        })
    };
    let (job, step) = ("/sys/fs/cgroup/job/memory.max", "/sys/fs/cgroup/job/step/memory.max");
    assert_eq!(found("0::/job/step\n", &[(step, "max\n")]), Some(8192));
    assert_eq!(found("0::/job/step\n", &[(job, "3000\n"), (step, "5000\n")]), Some(3000));
    assert_eq!(found("0::/\n", &[("/sys/fs/cgroup/memory.high", "700\n")]), Some(700));
    let in_container = [("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n")];
    assert_eq!(found("junk\n3:cpu:/a\n2:memory:/docker/a\n", &in_container), Some(4096));
    assert!(from_system().is_some_and(|bytes| bytes > 0));
}
