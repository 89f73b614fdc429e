//! A device buffer between two guard zones, which show a write outside it.

use super::fill;
use super::protocol::Bytes;
use tune_runtime::__private::{Bits, Handle, Memory, Stream};
use tune_runtime::Result;
use tune_spec::expr::Value;
use tune_spec::types::Number;

/// Room for a stray row of a large image, and a multiple of every device's alignment.
pub const GUARD: usize = 64 << 10;

/// Every method takes the stream that made the buffer.
pub struct Guarded {
    inner: Box<dyn Memory>,
    whole: Box<dyn Memory>,
    pub number: Number,
    pub bytes: usize,
    /// Finite, and different in each buffer: a NaN would survive `y[i] += x[i]`, and a shared pattern `y[i] = x[i]`.
    pattern: Bytes,
}

impl Guarded {
    pub fn new(stream: &dyn Stream, number: Number, bytes: usize, seed: u64) -> Result<Self> {
        let whole = stream.allocate(bytes + 2 * GUARD)?;
        let pattern = fill::random(number, GUARD, (Value::Int(2), Value::Int(120)), false, !seed);
        let guarded = Self { inner: whole.part(GUARD, bytes.max(1))?, whole, number, bytes, pattern };
        for offset in [0, GUARD + bytes] {
            // SAFETY: the zone is inside the memory that was just made.
            unsafe { stream.write(guarded.whole.handle(), offset, guarded.pattern.bytes()) }?;
        }
        Ok(guarded)
    }

    pub fn handle(&self) -> Handle {
        self.inner.handle()
    }

    pub fn write(&self, stream: &dyn Stream, contents: &Bytes) -> Result<()> {
        match &contents.bytes()[..self.bytes] {
            [] => Ok(()),
            // SAFETY: the memory is this stream's, and holds this many bytes.
            contents => unsafe { stream.write(self.handle(), 0, contents) },
        }
    }

    pub fn fill(&self, stream: &dyn Stream, value: Bits) -> Result<()> {
        // SAFETY: the memory is this stream's, and holds whole numbers of the value's type.
        if self.bytes == 0 { Ok(()) } else { unsafe { stream.fill(self.handle(), self.bytes, value) } }
    }

    pub fn read(&self, stream: &dyn Stream, into: &mut Bytes) -> Result<()> {
        match &mut into.get_mut()[..self.bytes] {
            [] => Ok(()),
            // SAFETY: the memory is this stream's, and holds this many bytes.
            into => unsafe { stream.read(self.handle(), 0, into) },
        }
    }

    /// The position of a number outside the buffer that was written; negative before the start.
    pub fn stray_write(&self, stream: &dyn Stream) -> Result<Option<i64>> {
        let mut zone = vec![0; GUARD];
        for offset in [GUARD + self.bytes, 0] {
            // SAFETY: the zone is inside the memory, which is this stream's.
            unsafe { stream.read(self.whole.handle(), offset, &mut zone) }?;
            if zone != self.pattern.bytes() {
                let at = zone.iter().zip(self.pattern.bytes()).position(|(now, before)| now != before).unwrap_or(0);
                return Ok(Some(((offset + at) as i64 - GUARD as i64).div_euclid(self.number.size() as i64)));
            }
        }
        Ok(None)
    }
}
