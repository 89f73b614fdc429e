//! Runs a call on the device. Its buffers lie in one piece of memory, between guard zones, so that one copy moves them all.

use super::data::Junk;
use std::iter::zip;
use std::ops::Range;
use tune_core::image::ImageShape;
use tune_core::tuning::Access;
use tune_engine::Device;
use tune_engine::problem::{BufferLayout, Call};
use tune_runtime::driver::{DeviceExt, Pass, Program, Stream};

/// A guard zone is as large as its buffer, within these limits.
const GUARD_BYTES: Range<usize> = 1 << 10..64 << 10;

/// All the memory of a call, as it is before the call.
pub struct Arena {
    pub bytes: Vec<u8>,
    /// Where each buffer is: the arguments, and then the scratch buffers.
    pub places: Vec<Range<usize>>,
    /// The images among them, by position. The device keeps those apart from the rest.
    images: Vec<(usize, ImageShape)>,
}

impl Arena {
    pub fn new(device: &Device, call: &Call, layouts: &[BufferLayout], data: &[Vec<u8>], junk: &mut Junk) -> Self {
        let inputs =
            zip(layouts, data).map(|(it, data)| (it.number, it.bytes(), (it.access != Access::Out).then_some(data)));
        let scratch = call.scratch.iter().map(|one| (one.number, one.bytes, None));
        let (alignment, mut bytes, mut places) = (device.info().alignment, Vec::new(), Vec::new());
        for (number, len, data) in inputs.chain(scratch) {
            let guard = len.clamp(GUARD_BYTES.start, GUARD_BYTES.end).next_multiple_of(alignment);
            bytes.extend(junk.draw(number, guard));
            places.push(bytes.len()..bytes.len() + len);
            match data {
                Some(data) => bytes.extend_from_slice(data),
                None => bytes.extend(junk.draw(number, len)),
            }
            bytes.extend(junk.draw(number, guard + len.next_multiple_of(alignment) - len));
        }
        let images = layouts.iter().enumerate().filter_map(|(at, layout)| Some((at, layout.image?))).collect();
        Self { bytes, places, images }
    }

    /// What the memory holds after a call that has passed a dry run with `program`.
    pub fn run(
        &self,
        device: &Device,
        stream: &dyn Stream,
        program: &mut dyn Program,
        call: &Call,
        kernels: &[String],
    ) -> anyhow::Result<Vec<u8>> {
        let (whole, mut after) = (stream.allocate(self.bytes.len())?, vec![0; self.bytes.len()]);
        let parts = self.places.iter().map(|place| whole.part(place.start, place.len().max(1)));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
        // SAFETY: all the memory is this stream's, and has the size or shape of what is copied. A mutant may go outside
        // it, which is what this process exists to find out.
        unsafe {
            stream.write(whole.handle(), 0, &self.bytes)?;
            for &(at, shape) in &self.images {
                parts[at] = stream.allocate_image(shape)?;
                stream.write_image(parts[at].handle(), shape, &self.bytes[self.places[at].clone()])?;
            }
            let handles = Vec::from_iter(parts.iter().map(|part| part.handle()));
            let ran = call.run(&handles, &mut Pass::live(device.info(), stream, program), kernels);
            stream.read(whole.handle(), 0, &mut after)?;
            ran.map_err(|rejection| anyhow::anyhow!(rejection.detail))?;
            for &(at, shape) in &self.images {
                stream.read_image(handles[at], shape, &mut after[self.places[at].clone()])?;
            }
        }
        Ok(after)
    }
}
