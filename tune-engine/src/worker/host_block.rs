//! Memory of the worker's own, which a CPU device uses in place, so that the worker can drop it from the caches.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

/// Some drivers use the host's memory in place only if it begins a page.
const PAGE: usize = 4096;

/// Bytes that begin a page. A driver may hold their address, and write them while a command runs.
pub struct HostBlock {
    start: NonNull<u8>,
    layout: Layout,
}

impl HostBlock {
    /// `None` if there is no room for it.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), PAGE).ok()?;
        // SAFETY: the size is not zero.
        Some(Self { start: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout })
    }

    pub fn address(&self, offset: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(offset)
    }

    /// Drops it from every core's caches, and nothing else. Gives whether this kind of processor can.
    pub fn evict(&self) -> bool {
        // SAFETY: the range is ours, and is not empty.
        unsafe { evict(self.start.as_ptr(), self.address(self.layout.size())) }
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// The loop is in assembly so that it is as fast in an unoptimised build.
///
/// # Safety
/// The range is readable, is not empty, and begins a line of the cache.
#[cfg(target_arch = "x86_64")]
unsafe fn evict(start: *const u8, end: *const u8) -> bool {
    use std::arch::x86_64::{__cpuid, __cpuid_count};
    /// `clflushopt` is many times as fast as `clflush`, which waits for each line.
    #[allow(unused_unsafe, reason = "`cpuid` is unsafe only in older versions of Rust")]
    static HAS_CLFLUSHOPT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        // SAFETY: every x86-64 processor has `cpuid`.
        unsafe { __cpuid(0).eax >= 7 && __cpuid_count(7, 0).ebx & 1 << 23 != 0 }
    });
    macro_rules! for_each_line {
        ($flush:literal) => {
            // SAFETY: the processor has the instruction, which changes no byte, and the caller vouches for the range.
            unsafe {
                std::arch::asm!(
                    "2:", $flush, "add {at}, 64", "cmp {at}, {end}", "jb 2b", "mfence",
                    at = inout(reg) start => _, end = in(reg) end, options(nostack),
                )
            }
        };
    }
    if *HAS_CLFLUSHOPT {
        for_each_line!("clflushopt [{at}]")
    } else {
        for_each_line!("clflush [{at}]")
    }
    true
}

/// Linux lets a program clean and invalidate lines, which have at least 32 bytes.
///
/// # Safety
/// The range is readable, and is not empty.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
unsafe fn evict(start: *const u8, end: *const u8) -> bool {
    // SAFETY: the instruction changes no byte, and the caller vouches for the range.
    unsafe {
        std::arch::asm!(
            "2:", "dc civac, {at}", "add {at}, {at}, #32", "cmp {at}, {end}", "b.lo 2b", "dsb sy",
            at = inout(reg) start => _, end = in(reg) end, options(nostack),
        );
    }
    true
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_os = "linux"))))]
unsafe fn evict(_start: *const u8, _end: *const u8) -> bool {
    false
}
