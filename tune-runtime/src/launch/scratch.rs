//! The memory of `scratch!`, which a queue keeps from call to call.
//!
//! Each `scratch!` statement has its own buffers. It takes the first of them that no name in scope holds, so a loop
//! needs one, or a few if it uses `swap!`. A call first finds what it [needs](Needs), and [reserves](Scratch::reserve)
//! all of that before it enqueues anything. `tune_spec::interpret` follows the same rule.

use crate::Result;
use crate::backend::{Handle, Memory, Slot, Stream};
use tune_core::Bits;

/// New memory is zeroed by repeating these bytes.
const ZEROS: [u8; 8] = [0; 8];

/// What a name in a plan stands for. `swap!` exchanges two of these.
#[derive(Clone, Copy)]
pub struct Named {
    /// The buffer.
    pub slot: Slot,
    /// Its position among the call's `Needs`; `None` for an argument.
    pub scratch: Option<usize>,
}

/// The scratch buffers of one call, in the order of their first use.
#[derive(Default)]
pub struct Needs(Vec<Need>);

struct Need {
    /// The number of its `scratch!` statement.
    statement: usize,
    /// The most that any trip of a loop asks for.
    bytes: usize,
}

impl Needs {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The position of the first buffer of `statement` that none of the names `in_scope` holds.
    #[inline]
    pub fn find(&self, statement: usize, in_scope: &[Named]) -> Option<usize> {
        let is_free = |position: usize| in_scope.iter().all(|name| name.scratch != Some(position));
        (0..self.0.len()).find(|&position| self.0[position].statement == statement && is_free(position))
    }

    /// The position of a free buffer of this `scratch!`, which is added if there is none, and made to hold `bytes`.
    pub fn add(&mut self, statement: usize, in_scope: &[Named], bytes: usize) -> usize {
        let position = self.find(statement, in_scope).unwrap_or(self.0.len());
        match self.0.get_mut(position) {
            Some(need) => need.bytes = need.bytes.max(bytes),
            None => self.0.push(Need { statement, bytes }),
        }
        position
    }
}

/// The buffers that all calls on a queue share. They only grow.
#[derive(Default)]
pub struct Scratch {
    buffers: Vec<Option<ScratchBuffer>>,
    /// Those that were outgrown, and that a graph may still use.
    retired: Vec<ScratchBuffer>,
}

struct ScratchBuffer {
    memory: Box<dyn Memory>,
    bytes: usize,
    /// Whether a CUDA graph has captured its address.
    is_in_graph: bool,
}

impl Scratch {
    /// Makes sure that there is memory for `needs`. What is new is zeroed; the rest holds what earlier calls left.
    #[inline]
    pub fn reserve(&mut self, stream: &dyn Stream, needs: &Needs) -> Result<()> {
        if self.holds_all(needs) { Ok(()) } else { self.grow(stream, needs) }
    }

    /// Keeps the memory for `needs` for as long as the queue lives. Returns false if there is not enough.
    pub fn reserve_for_graph(&mut self, needs: &Needs) -> bool {
        let is_enough = self.holds_all(needs);
        self.buffers.iter_mut().take(needs.0.len()).flatten().for_each(|buffer| buffer.is_in_graph |= is_enough);
        is_enough
    }

    #[inline]
    fn holds_all(&self, needs: &Needs) -> bool {
        needs.0.iter().enumerate().all(|(position, need)| self.holds(position, need))
    }

    /// The memory that was reserved for the need at `position`.
    #[inline]
    pub fn handle(&self, position: usize) -> Option<Handle> {
        Some(self.buffers.get(position)?.as_ref()?.memory.handle())
    }

    #[inline]
    fn holds(&self, position: usize, need: &Need) -> bool {
        matches!(self.buffers.get(position), Some(Some(kept)) if kept.bytes >= need.bytes)
    }

    /// Keeps none of the new memory unless all of it could be had.
    #[cold]
    fn grow(&mut self, stream: &dyn Stream, needs: &Needs) -> Result<()> {
        self.buffers.resize_with(self.buffers.len().max(needs.0.len()), || None);
        let mut added = Vec::new();
        for (position, need) in needs.0.iter().enumerate() {
            if !self.holds(position, need) {
                // The smaller buffer goes first, so that the device need not have room for both.
                self.retired.extend(self.buffers[position].take().filter(|smaller| smaller.is_in_graph));
                // The driver refuses a size that is too large to round up.
                let bytes = need.bytes.max(1).checked_next_multiple_of(ZEROS.len()).unwrap_or(usize::MAX);
                added.push((position, ScratchBuffer { memory: stream.allocate(bytes)?, bytes, is_in_graph: false }));
            }
        }
        for (position, buffer) in added {
            // SAFETY: the memory was just made on this stream, with this many bytes.
            unsafe { stream.fill((buffer.memory.handle(), 0), buffer.bytes, Bits::new(&ZEROS)) }?;
            self.buffers[position] = Some(buffer);
        }
        Ok(())
    }
}
