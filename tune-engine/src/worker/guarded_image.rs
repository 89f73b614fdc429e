//! An image on a CPU, in the middle of memory that the worker can look at.
//!
//! OpenCL leaves a write outside an image undefined. A CPU's driver computes an address and writes there. A GPU keeps an
//! image in a layout of its own, whatever memory it was made from, so there nothing around it could show such a write.

use super::guards::{GUARD, Pattern};
use super::host_block::{HostBlock, PAGE};
use std::rc::Rc;
use tune_core::image::ImageShape;
use tune_runtime::driver::{Handle, Memory, Stream};

/// The pixels between two rows of a probe's image, which catch a write to the left or right of it. A workload's image has
/// none, so that it is timed as a program's own would be.
pub const ROW_GAP: usize = 64;
/// The least rows in the zones above and below an image.
const ZONE_ROWS: usize = 4;

pub struct GuardedImage {
    /// First, since it is dropped before the memory that it lies in.
    image: Box<dyn Memory>,
    pub host: HostBlock,
    pattern: Rc<Pattern>,
    shape: ImageShape,
    /// The size of the zones above and below.
    zone: usize,
    /// The bytes from the start of one row to that of the next.
    pitch: usize,
}

fn pixel_bytes(shape: ImageShape) -> usize {
    shape.format.channels * shape.format.number.size()
}

impl GuardedImage {
    /// One with `gap` pixels between its rows; `None` if the device cannot make it.
    pub fn new(stream: &dyn Stream, shape: ImageShape, gap: usize, pattern: Rc<Pattern>) -> Option<Self> {
        let pitch = shape.width.checked_add(gap)?.checked_mul(pixel_bytes(shape))?;
        let zone = pitch.checked_mul(ZONE_ROWS)?.max(GUARD).checked_next_multiple_of(PAGE)?;
        let host = HostBlock::zeroed(pitch.checked_mul(shape.height)?.checked_add(zone.checked_mul(2)?)?)?;
        // SAFETY: the rows are inside the block, which is dropped after the image, and the worker waits for each command.
        let image = unsafe { stream.image_in_host_memory(shape, host.address(zone), pitch) }.ok()?;
        let mut guarded = Self { image, host, pattern, shape, zone, pitch };
        // SAFETY: no command has used the image.
        unsafe { guarded.repair_zones() };
        Some(guarded)
    }

    pub fn handle(&self) -> Handle {
        self.image.handle()
    }

    /// Puts the pattern back around the pixels. Gives the column and row of a pixel there that was written.
    ///
    /// # Safety
    /// No command that uses the image is under way.
    pub unsafe fn repair_zones(&mut self) -> Option<[i64; 2]> {
        let Self { shape, zone, pitch, .. } = *self;
        // SAFETY: the caller's promise is passed on.
        let (bytes, row_bytes) = (unsafe { self.host.bytes() }, shape.width * pixel_bytes(shape));
        let gaps = if pitch > row_bytes { shape.height } else { 0 };
        let gaps = (0..gaps).map(|row| zone + row * pitch + row_bytes..zone + (row + 1) * pitch);
        let mut first = None;
        for range in gaps.chain([zone + shape.height * pitch..bytes.len(), 0..zone]) {
            first = first.or(self.pattern.repair(range.start, &mut bytes[range]));
        }
        // The second half of a gap counts as the left of the next row.
        let pixels = |bytes: usize| (bytes / pixel_bytes(shape)) as i64;
        let left = pixels(pitch - row_bytes) / 2;
        let at = pixels(first?) - pixels(zone) + left;
        Some([at.rem_euclid(pixels(pitch)) - left, at.div_euclid(pixels(pitch))])
    }
}
