//! Makes images and samplers, and knows OpenCL's codes for their formats.

use super::commands::Commands;
use super::sys::*;
use super::{owned, result};
use crate::backend::no_images;
use crate::{Error, ErrorKind, Result};
use tune_core::image::{Addressing, ImageShape, PixelFormat, Sampler};

/// The codes for one of the formats that pixel types have.
pub fn format_codes(format: PixelFormat) -> cl_image_format {
    let image_channel_order = match format.channels {
        1 => CL_R,
        2 => CL_RG,
        _ if format.is_bgra => CL_BGRA,
        _ => CL_RGBA,
    };
    let by_sign = |signed, unsigned| if format.is_signed() { signed } else { unsigned };
    let image_channel_data_type = match format.number.size() {
        2 if format.number.is_float() => CL_HALF_FLOAT,
        _ if format.number.is_float() => CL_FLOAT,
        1 if format.is_normalized => by_sign(CL_SNORM_INT8, CL_UNORM_INT8),
        _ if format.is_normalized => by_sign(CL_SNORM_INT16, CL_UNORM_INT16),
        1 => by_sign(CL_SIGNED_INT8, CL_UNSIGNED_INT8),
        2 => by_sign(CL_SIGNED_INT16, CL_UNSIGNED_INT16),
        _ => by_sign(CL_SIGNED_INT32, CL_UNSIGNED_INT32),
    };
    cl_image_format { image_channel_order, image_channel_data_type }
}

pub fn allocate(commands: &Commands, shape: ImageShape) -> Result<owned::Buffer> {
    let [width, height] = commands.device.largest_image().ok_or_else(no_images)?;
    if shape.width > width || shape.height > height {
        let message = format!("an image of {shape} passes this device's limit of {width} by {height}");
        return Err(Error::new(ErrorKind::Argument, message));
    }
    // SAFETY: the context is live.
    let made =
        unsafe { result::create_image(commands.context.raw(), &format_codes(shape.format), shape.width, shape.height) };
    let explain = |cause: Error| {
        let cure =
            if shape.format.channels < 4 { "\nhelp: every device with images has those of four channels" } else { "" };
        Error::new(cause.kind(), format_args!("cannot make an image of {shape}: {cause}{cure}"))
    };
    // SAFETY: the call gave a new reference.
    Ok(unsafe { owned::Buffer::from_raw(made.map_err(explain)?) })
}

/// The samplers that a program's launches have named.
#[derive(Default)]
pub struct Samplers(Vec<(Sampler, owned::Sampler)>);

impl Samplers {
    /// The handle, which is live while `self` is.
    pub fn get(&mut self, commands: &Commands, wanted: Sampler) -> Result<cl_sampler> {
        if let Some((_, made)) = self.0.iter().find(|(known, _)| *known == wanted) {
            return Ok(made.raw());
        }
        let addressing = match wanted.addressing {
            Addressing::None => CL_ADDRESS_NONE,
            Addressing::ClampToEdge => CL_ADDRESS_CLAMP_TO_EDGE,
            Addressing::Clamp => CL_ADDRESS_CLAMP,
            Addressing::Repeat => CL_ADDRESS_REPEAT,
            Addressing::MirroredRepeat => CL_ADDRESS_MIRRORED_REPEAT,
        };
        let filter = if wanted.is_linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
        // SAFETY: the context is live.
        let raw = unsafe { result::create_sampler(commands.context.raw(), wanted.is_normalized, addressing, filter) }?;
        // SAFETY: the call gave a new reference.
        self.0.push((wanted, unsafe { owned::Sampler::from_raw(raw) }));
        Ok(raw)
    }
}
