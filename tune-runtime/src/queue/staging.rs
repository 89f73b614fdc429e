//! The host memory through which a queue copies without waiting.
//!
//! Each copy takes the next bytes of a block. A block that is full gets an event, and is used again once that has passed
//! and no download still holds it.

use crate::Result;
use crate::backend::{Event, HostMemory, Stream};
use std::collections::VecDeque;
use std::sync::Arc;

/// The most bytes of one copy. This many take a GPU some ten times what it costs to enqueue them.
pub const BLOCK_BYTES: usize = 2 << 20;
/// With this many blocks waiting to be copied, the host waits for the device, so that it cannot fill the memory.
const MOST_WAITING: usize = 128;
/// The blocks that are kept once a queue has been waited for.
const MOST_IDLE: usize = 32;
/// Copies are fastest between addresses that begin a line of the cache.
const ALIGNMENT: usize = 64;

/// Bytes of a block that one copy has to itself, at least until the piece is dropped.
#[derive(Clone)]
pub struct Piece {
    block: Arc<dyn HostMemory>,
    start: usize,
    bytes: usize,
}

impl Piece {
    pub fn bytes(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.block.first().wrapping_add(self.start), self.bytes)
    }
}

struct Full {
    block: Arc<dyn HostMemory>,
    /// It comes after the block's last copy.
    event: Event,
}

impl Full {
    fn has_pieces(&self) -> bool {
        Arc::strong_count(&self.block) > 1
    }
}

/// It must not be dropped before its stream's work is done.
#[derive(Default)]
pub struct Staging {
    /// The block that is being filled, and how many of its bytes are taken.
    current: Option<(Arc<dyn HostMemory>, usize)>,
    /// The oldest is first.
    full: VecDeque<Full>,
}

impl Staging {
    /// Room for at most [`BLOCK_BYTES`]. Its copy must be enqueued on `stream` before this is called again.
    pub fn take(&mut self, stream: &dyn Stream, bytes: usize) -> Result<Piece> {
        if let Some((block, _)) = self.current.as_ref().filter(|(_, taken)| taken + bytes > BLOCK_BYTES) {
            self.full.push_back(Full { event: stream.record_event()?, block: Arc::clone(block) });
            self.current = None;
        }
        let (block, start) = match self.current.take() {
            Some(current) => current,
            None => (self.empty_block(stream)?, 0),
        };
        self.current = Some((Arc::clone(&block), (start + bytes).next_multiple_of(ALIGNMENT)));
        Ok(Piece { block, start, bytes })
    }

    fn empty_block(&mut self, stream: &dyn Stream) -> Result<Arc<dyn HostMemory>> {
        let mut unheld = self.full.iter().enumerate().filter(|(_, full)| !full.has_pieces());
        match unheld.next() {
            Some((at, oldest)) if oldest.event.is_done() || 1 + unheld.count() >= MOST_WAITING => {
                oldest.event.wait()?;
                // What a download read from the block comes before its new contents.
                std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
                Ok(self.full.remove(at).expect("it was just found").block)
            }
            _ => stream.host_memory(BLOCK_BYTES),
        }
    }

    /// Gives back what a burst of copies has left over.
    pub fn trim(&mut self) {
        while self.full.len() > MOST_IDLE && self.full[0].event.is_done() {
            self.full.pop_front();
        }
    }
}
