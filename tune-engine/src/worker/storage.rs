//! Memory on the device: a buffer between two guard zones, which show a write outside it, or an image, which has none.

use crate::bytes::{Bytes, Interval};
use tune_core::image::ImageShape;
use tune_core::tuning::Value;
use tune_core::{Bits, Number, with_number};
use tune_runtime::Result;
use tune_runtime::driver::{Handle, Memory, Stream};

/// Room for a stray row of a large image, and a multiple of every device's alignment.
pub const GUARD: usize = 64 << 10;

/// The guard zones that a case's buffers get.
#[derive(Clone, Copy)]
pub struct Guards {
    /// The size of each zone: [`GUARD`], or 0 for none.
    pub bytes: usize,
    /// Whether they hold numbers below all the usual ones.
    pub has_other_numbers: bool,
}

/// Every method takes the stream that made it.
pub struct Storage {
    /// First, since a part is dropped before its whole.
    kind: StorageKind,
    whole: Box<dyn Memory>,
    pub number: Number,
    pub bytes: usize,
    /// What each zone holds. It is finite, and different in each buffer: a NaN would survive `y[i] += x[i]`, and a shared
    /// pattern `y[i] = x[i]`.
    pattern: Bytes,
}

enum StorageKind {
    /// The part between the zones.
    Buffer(Box<dyn Memory>),
    Image(ImageShape),
}

impl Storage {
    pub fn buffer(stream: &dyn Stream, number: Number, bytes: usize, guards: Guards, seed: u64) -> Result<Self> {
        let guard = guards.bytes;
        let whole = stream.allocate(bytes.saturating_add(2 * guard).max(1))?;
        let is_unsigned = !number.is_float() && with_number!(number, T => T::MIN == T::default());
        let [low, high] = match guards.has_other_numbers {
            false => [2, 120],
            true if is_unsigned => [0, 2],
            true => [-120, -2],
        };
        let values = Interval { low: Value::Int(low), high: Value::Int(high), includes_high: false };
        let pattern = Bytes::random(number, guard, values, !seed);
        let guarded =
            Self { kind: StorageKind::Buffer(whole.part(guard, bytes.max(1))?), whole, number, bytes, pattern };
        for offset in guarded.zones() {
            // SAFETY: the zone is inside the memory that was just made.
            unsafe { stream.write(guarded.whole.handle(), offset, guarded.pattern.bytes()) }?;
        }
        Ok(guarded)
    }

    pub fn image(stream: &dyn Stream, shape: ImageShape) -> Result<Self> {
        let (kind, whole) = (StorageKind::Image(shape), stream.allocate_image(shape)?);
        Ok(Self { kind, whole, number: shape.format.number, bytes: shape.bytes(), pattern: Bytes::default() })
    }

    /// Where the zones begin. The one after the buffer is first, as the likelier to be hit.
    fn zones(&self) -> Vec<usize> {
        match self.pattern.bytes().len() {
            0 => Vec::new(),
            guard => vec![guard + self.bytes, 0],
        }
    }

    pub fn handle(&self) -> Handle {
        if let StorageKind::Buffer(inner) = &self.kind { inner.handle() } else { self.whole.handle() }
    }

    pub fn write(&self, stream: &dyn Stream, contents: &[u8]) -> Result<()> {
        match (&self.kind, &contents[..self.bytes]) {
            (_, []) => Ok(()),
            // SAFETY: the memory is this stream's, and holds this many bytes.
            (StorageKind::Buffer(_), contents) => unsafe { stream.write(self.handle(), 0, contents) },
            // SAFETY: the image is this stream's, and has this shape.
            (StorageKind::Image(shape), contents) => unsafe { stream.write_image(self.handle(), *shape, contents) },
        }
    }

    pub fn fill(&self, stream: &dyn Stream, value: Bits) -> Result<()> {
        match self.kind {
            _ if self.bytes == 0 => Ok(()),
            // SAFETY: the memory is this stream's, and holds whole numbers of the value's type.
            StorageKind::Buffer(_) => unsafe { stream.fill(self.handle(), self.bytes, value) },
            // A driver's own fill converts a colour, and need not keep these very bits.
            StorageKind::Image(_) => self.write(stream, &value.as_bytes().repeat(self.bytes / value.as_bytes().len())),
        }
    }

    pub fn read(&self, stream: &dyn Stream, into: &mut Bytes) -> Result<()> {
        match (&self.kind, &mut into.get_mut()[..self.bytes]) {
            (_, []) => Ok(()),
            // SAFETY: the memory is this stream's, and holds this many bytes.
            (StorageKind::Buffer(_), into) => unsafe { stream.read(self.handle(), 0, into) },
            // SAFETY: the image is this stream's, and has this shape.
            (StorageKind::Image(shape), into) => unsafe { stream.read_image(self.handle(), *shape, into) },
        }
    }

    /// Restores the zones, and gives the position of a number in them that was written; negative before the start.
    pub fn repair_zones(&self, stream: &dyn Stream) -> Result<Option<i64>> {
        let (mut zone, mut first) = (vec![0; self.pattern.bytes().len()], None);
        for offset in self.zones() {
            // SAFETY: the zone is inside the memory, which is this stream's.
            unsafe { stream.read(self.whole.handle(), offset, &mut zone) }?;
            if zone != self.pattern.bytes() {
                let at = zone.iter().zip(self.pattern.bytes()).position(|(now, before)| now != before).unwrap_or(0);
                first.get_or_insert(((offset + at) as i64 - GUARD as i64).div_euclid(self.number.size() as i64));
                // SAFETY: the zone is inside the memory, which is this stream's.
                unsafe { stream.write(self.whole.handle(), offset, self.pattern.bytes()) }?;
            }
        }
        Ok(first)
    }
}
