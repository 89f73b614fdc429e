//! The memory on the device for one buffer or image.

use super::guarded_buffer::{GuardedBuffer, Placement};
use super::host_block::HostBlock;
use tune_core::image::ImageShape;
use tune_core::{Bits, Number};
use tune_runtime::Result;
use tune_runtime::driver::{Handle, Memory, Stream};

/// Every method takes the stream that made it.
pub struct Storage {
    pub kind: StorageKind,
    pub placement: Placement,
    pub number: Number,
    pub bytes: usize,
}

pub enum StorageKind {
    Guarded(GuardedBuffer),
    /// A buffer whose true bounds a sanitizer sees. Kernels are given the `part`, if there is one.
    Unguarded {
        part: Option<Box<dyn Memory>>,
        memory: Box<dyn Memory>,
    },
    Image(Box<dyn Memory>, ImageShape),
}

impl Storage {
    pub fn handle(&self) -> Handle {
        match &self.kind {
            StorageKind::Guarded(buffer) => buffer.handle(),
            StorageKind::Unguarded { part, memory } => part.as_ref().unwrap_or(memory).handle(),
            StorageKind::Image(memory, _) => memory.handle(),
        }
    }

    /// The memory of the worker's own that it lies in, if it does.
    pub fn host(&self) -> Option<&HostBlock> {
        if let StorageKind::Guarded(buffer) = &self.kind { buffer.host() } else { None }
    }

    pub fn write(&mut self, stream: &dyn Stream, contents: &[u8]) -> Result<()> {
        let contents = &contents[..self.bytes];
        match &mut self.kind {
            StorageKind::Guarded(buffer) => buffer.write(stream, contents),
            _ if contents.is_empty() => Ok(()),
            // SAFETY: the memory is this stream's, and holds this many bytes.
            StorageKind::Unguarded { memory, .. } => unsafe {
                stream.write(memory.handle(), self.placement.lead, contents)
            },
            // SAFETY: the image is this stream's, and has this shape.
            StorageKind::Image(image, shape) => unsafe { stream.write_image(image.handle(), *shape, contents) },
        }
    }

    pub fn fill(&mut self, stream: &dyn Stream, value: Bits) -> Result<()> {
        match &mut self.kind {
            StorageKind::Guarded(buffer) => buffer.fill(stream, value),
            // A driver's own fill of an image converts a colour, and need not keep these very bits.
            _ => self.write(stream, &value.as_bytes().repeat(self.bytes / value.as_bytes().len())),
        }
    }

    /// Reads it `into` all its bytes or none, and repairs its guard zones. Gives the position of a number in those that was
    /// written, which is negative before the start. `staging` is room to work in.
    pub fn read_back(&self, stream: &dyn Stream, into: &mut [u8], staging: &mut Vec<u8>) -> Result<Option<i64>> {
        assert!(into.is_empty() || into.len() == self.bytes);
        match &self.kind {
            StorageKind::Guarded(buffer) => {
                return Ok(buffer
                    .read_back(stream, into, staging)?
                    .map(|byte| byte.div_euclid(self.number.size() as i64)));
            }
            _ if into.is_empty() => {}
            StorageKind::Unguarded { memory, .. } => {
                // SAFETY: the memory is this stream's, and holds this many bytes.
                unsafe { stream.read(memory.handle(), self.placement.lead, into) }?
            }
            // SAFETY: the image is this stream's, and has this shape.
            StorageKind::Image(image, shape) => unsafe { stream.read_image(image.handle(), *shape, into) }?,
        }
        Ok(None)
    }
}
