//! Memory of the worker's own, which a CPU device uses in place. The worker can drop it from the caches, and on Unix an
//! access far outside it is sure to crash.

use std::ptr::NonNull;

/// Bytes that begin a page, as some drivers need. A driver may hold their address, and write them while a command runs.
pub struct HostBlock {
    start: NonNull<u8>,
    bytes: usize,
}

impl HostBlock {
    /// `None` if there is no room for it.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        let bytes = bytes.max(1);
        Some(Self { start: pages::allocate(bytes)?, bytes })
    }

    pub fn address(&self, offset: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(offset)
    }

    /// Drops it from every core's caches, and nothing else. Gives whether this kind of processor can.
    pub fn evict(&self) -> bool {
        // SAFETY: the range is ours, and is not empty.
        unsafe { evict(self.start.as_ptr(), self.address(self.bytes)) }
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this size, and is not used again.
        unsafe { pages::free(self.start, self.bytes) }
    }
}

#[cfg(unix)]
mod pages {
    use std::ptr::{NonNull, null_mut};

    /// The addresses on each side that nothing may touch. They take no memory, and hold many stray rows of any matrix.
    const FENCE: usize = 64 << 20;

    pub fn allocate(bytes: usize) -> Option<NonNull<u8>> {
        let (whole, flags) = (bytes.checked_add(2 * FENCE)?, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: a new mapping at no fixed address touches no memory that is in use.
        let first = unsafe { libc::mmap(null_mut(), whole, libc::PROT_NONE, flags, -1, 0) };
        let start = NonNull::new(first.cast::<u8>().wrapping_add(FENCE)).filter(|_| first != libc::MAP_FAILED)?;
        // SAFETY: the range is inside that mapping, and begins a page.
        if unsafe { libc::mprotect(start.as_ptr().cast(), bytes, libc::PROT_READ | libc::PROT_WRITE) } == 0 {
            return Some(start);
        }
        // SAFETY: it was just made, and nobody has it.
        unsafe { free(start, bytes) };
        None
    }

    /// # Safety
    /// `allocate` gave `start` for these `bytes`, and they are not used again.
    pub unsafe fn free(start: NonNull<u8>, bytes: usize) {
        // SAFETY: this is the whole of that mapping.
        unsafe { libc::munmap(start.as_ptr().wrapping_sub(FENCE).cast(), bytes + 2 * FENCE) };
    }
}

#[cfg(not(unix))]
mod pages {
    use std::alloc::{Layout, alloc_zeroed, dealloc};
    use std::ptr::NonNull;

    const PAGE: usize = 4096;

    /// `bytes` is not zero.
    pub fn allocate(bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: the size is not zero.
        NonNull::new(unsafe { alloc_zeroed(Layout::from_size_align(bytes, PAGE).ok()?) })
    }

    /// # Safety
    /// `allocate` gave `start` for these `bytes`, and they are not used again.
    pub unsafe fn free(start: NonNull<u8>, bytes: usize) {
        // SAFETY: it was allocated with this layout, which is therefore valid.
        unsafe { dealloc(start.as_ptr(), Layout::from_size_align_unchecked(bytes, PAGE)) }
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
