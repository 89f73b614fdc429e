//! Large buffers of a CPU on Linux, in memory that may have huge pages. Many systems give those only to whoever asks,
//! which PoCL does not. Reading such a buffer from memory is then about a tenth faster.

use super::owned::{Buffer, Context, DeviceId};
use super::result;
use super::sys::{CL_MEM_USE_HOST_PTR, cl_mem};
use std::ffi::{c_int, c_void};
use tune_core::DeviceKind;

/// A smaller buffer may not hold one whole huge page.
const LEAST_BYTES: usize = 4 << 20;
/// The advice needs the start of a page, and this is a multiple of every size of page and of every device's alignment.
const ALIGNMENT: usize = 64 << 10;
const MADV_HUGEPAGE: c_int = 14;

unsafe extern "C" {
    fn aligned_alloc(alignment: usize, bytes: usize) -> *mut c_void;
    fn free(first: *mut c_void);
    fn madvise(first: *mut c_void, bytes: usize, advice: c_int) -> c_int;
}

/// Asks for huge pages for the large memory at `first`, which begins a page and has not been written yet.
pub fn advise(first: *mut u8, bytes: usize) {
    if bytes >= LEAST_BYTES {
        // SAFETY: this advice changes no byte, wherever it points. If it is refused, the pages stay small.
        unsafe { madvise(first.cast(), bytes, MADV_HUGEPAGE) };
    }
}

/// A buffer that begins with `contents`, and frees its memory once the driver is done with it. With `None`, the driver
/// should allocate, or say why it cannot.
pub fn buffer(context: &Context, device: DeviceId, bytes: usize, contents: &[u8]) -> Option<Buffer> {
    extern "C" fn release(_buffer: cl_mem, first: *mut c_void) {
        // SAFETY: this is the one call for memory from `aligned_alloc`, and its buffer is gone.
        unsafe { free(first) }
    }

    if bytes < LEAST_BYTES.max(contents.len()) || device.kind() != DeviceKind::Cpu {
        return None;
    }
    // SAFETY: the size is a multiple of the alignment.
    let first = unsafe { aligned_alloc(ALIGNMENT, bytes.checked_next_multiple_of(ALIGNMENT)?) }.cast::<u8>();
    if first.is_null() {
        return None;
    }
    advise(first, bytes);
    // SAFETY: the new memory has room for the contents, and the context is live. The driver calls `release` after the
    // buffer's last use, through any handle. A buffer that has no such call is dropped unused, before its memory.
    unsafe {
        first.copy_from_nonoverlapping(contents.as_ptr(), contents.len());
        let made = result::create_buffer(context.raw(), bytes, CL_MEM_USE_HOST_PTR, first).ok();
        let buffer = made.map(|made| Buffer::from_raw(made));
        let kept = buffer.filter(|buffer| result::on_destruction(buffer.raw(), Some(release), first.cast()).is_ok());
        if kept.is_none() {
            free(first.cast());
        }
        kept
    }
}

#[test]
fn a_large_buffer_is_advised_and_its_memory_lasts_as_long_as_its_work() -> crate::Result<()> {
    /// The C library maps this much on its own, so a use after it is freed crashes.
    const BYTES: usize = (40 << 20) + 3;
    let advised_mappings = || {
        let (mut count, mut is_ours) = (0, false);
        for line in std::fs::read_to_string("/proc/self/smaps").unwrap().lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some("Size:") => is_ours = words.next().unwrap().parse::<usize>().unwrap() >> 10 == BYTES >> 20,
                Some("VmFlags:") => count += usize::from(is_ours && words.any(|flag| flag == "hg")),
                _ => {}
            }
        }
        count
    };
    let queue = crate::Queue::on(&crate::Device::find("opencl")?)?;
    let can_advise = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    let (mut filled, copied) = (queue.zeros::<u8>(BYTES)?, queue.upload(&vec![7u8; BYTES])?);
    assert_eq!(advised_mappings(), if can_advise && queue.device().kind() == DeviceKind::Cpu { 2 } else { 0 });

    queue.write(&mut filled.slice_mut(BYTES - 1..)?, &[5])?;
    let ends = [queue.download_later(&filled.slice(BYTES - 2..)?)?, queue.download_later(&copied.slice(BYTES - 2..)?)?];
    drop((filled, copied));
    for (end, right) in ends.into_iter().zip([[0, 5], [7, 7]]) {
        assert_eq!(end.wait()?, right);
    }
    drop(queue);
    // A driver may free a buffer on a thread of its own, a moment later.
    let began = std::time::Instant::now();
    while advised_mappings() > 0 {
        assert!(began.elapsed().as_secs() < 60, "the memory is never freed");
        std::thread::yield_now();
    }
    Ok(())
}
