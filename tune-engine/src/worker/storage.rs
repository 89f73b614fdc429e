//! The memory on the device for one buffer or image, with guard zones where it can have them.

use super::guarded_buffer::GuardedBuffer;
use super::guarded_image::GuardedImage;
use super::host_block::HostBlock;
use tune_core::image::ImageShape;
use tune_core::{Bits, Number};
use tune_runtime::Result;
use tune_runtime::driver::{Handle, Memory, Stream};

/// Every method takes the stream that made it.
pub struct Storage {
    pub place: Place,
    pub number: Number,
    pub bytes: usize,
    /// Set if it is an image.
    pub image: Option<ImageShape>,
}

/// Where a storage's bytes are.
pub enum Place {
    GuardedBuffer(GuardedBuffer),
    GuardedImage(GuardedImage),
    Unguarded(Box<dyn Memory>),
}

/// Where a run wrote outside a storage.
pub enum StrayWrite {
    /// The position of a number, which is negative before the start.
    Number(i64),
    /// A column and a row.
    Pixel([i64; 2]),
}

impl Storage {
    pub fn handle(&self) -> Handle {
        match &self.place {
            Place::GuardedBuffer(buffer) => buffer.handle(),
            Place::GuardedImage(image) => image.handle(),
            Place::Unguarded(memory) => memory.handle(),
        }
    }

    /// The memory of the worker's own that it lies in, if it does.
    pub fn host(&self) -> Option<&HostBlock> {
        match &self.place {
            Place::GuardedBuffer(buffer) => buffer.host(),
            Place::GuardedImage(image) => Some(&image.host),
            Place::Unguarded(_) => None,
        }
    }

    pub fn write(&mut self, stream: &dyn Stream, contents: &[u8]) -> Result<()> {
        let (handle, contents) = (self.handle(), &contents[..self.bytes]);
        match (&mut self.place, self.image) {
            (Place::GuardedBuffer(buffer), _) => buffer.write(stream, contents),
            _ if contents.is_empty() => Ok(()),
            // SAFETY: the image is this stream's, and has this shape.
            (_, Some(shape)) => unsafe { stream.write_image(handle, shape, contents) },
            // SAFETY: the memory is this stream's, and holds this many bytes.
            (_, None) => unsafe { stream.write(handle, 0, contents) },
        }
    }

    pub fn fill(&mut self, stream: &dyn Stream, value: Bits) -> Result<()> {
        match &mut self.place {
            Place::GuardedBuffer(buffer) => buffer.fill(stream, value),
            // A driver's own fill of an image converts a colour, and need not keep these very bits.
            _ => self.write(stream, &value.as_bytes().repeat(self.bytes / value.as_bytes().len())),
        }
    }

    /// Reads it `into` all its bytes or none, and repairs its guard zones. `staging` is room to work in.
    pub fn read_back(
        &mut self,
        stream: &dyn Stream,
        into: &mut [u8],
        staging: &mut Vec<u8>,
    ) -> Result<Option<StrayWrite>> {
        assert!(into.is_empty() || into.len() == self.bytes);
        match (&self.place, self.image) {
            (Place::GuardedBuffer(buffer), _) => {
                let in_numbers = |byte: i64| StrayWrite::Number(byte.div_euclid(self.number.size() as i64));
                return Ok(buffer.read_back(stream, into, staging)?.map(in_numbers));
            }
            _ if into.is_empty() => stream.finish()?,
            // SAFETY: the image is this stream's, and has this shape.
            (_, Some(shape)) => unsafe { stream.read_image(self.handle(), shape, into) }?,
            // SAFETY: the memory is this stream's, and holds this many bytes.
            (_, None) => unsafe { stream.read(self.handle(), 0, into) }?,
        }
        let Place::GuardedImage(image) = &mut self.place else { return Ok(None) };
        // SAFETY: the stream is in order, and was just waited for.
        Ok(unsafe { image.repair_zones() }.map(StrayWrite::Pixel))
    }
}
