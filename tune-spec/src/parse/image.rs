//! Images and samplers: pixel types, `#[size]`, `sampler!`, and what cannot be done with them.

use super::attribute::{Attribute, separated};
use super::scope::{Place, Scope, type_name};
use super::syntax::{last_segment, type_argument};
use super::{Parser, bare, error, listed};
use crate::expr::{Binary, Expr, Kind};
use crate::function::{BufferArg, Fill, Function, ImageArg};
use crate::types::{Element, Type};
use proc_macro2::Ident;
use syn::Result;
use tune_core::image::{Addressing, PixelFormat, Sampler};
use tune_core::tuning::{Access, Tolerance, Value};
use tune_core::{Backend, Capabilities};

const PIXEL_TYPES: &str = "use `f32`, `f16`, an integer of up to 32 bits, or an array of 2 or 4; \
                           `Unorm<..>` of `u8` or `u16`; `Snorm<..>` of `i8` or `i16`; or `Bgra8`";
/// The error for a function that gives `what`, which is images or samplers, to a back end that has none.
fn unsupported_by(backend: Backend, at: &impl syn::spanned::Spanned, what: &str) -> syn::Error {
    let title = backend.capabilities().title;
    let options = Capabilities::either(|row| row.has_images.then(|| format!("`{} = ..`", row.files_option)));
    let cure = format!("name the kernel with {options} alone; for {title}, write a function that takes a buffer");
    error(at, format!("{title} kernels cannot take {what}"), cure)
}

/// The first of the function's back ends that has no images.
fn backend_without_images(function: &Function) -> Option<Backend> {
    function.kernels.iter().map(|kernels| kernels.backend).find(|backend| !backend.capabilities().has_images)
}

fn int(value: i64) -> Expr {
    Expr::Literal(Value::Int(value))
}

/// What an image of this format holds.
pub(super) fn element_of(format: PixelFormat) -> Element {
    Element {
        ty: Type::Number(format.number),
        lanes: (format.channels > 1).then_some(format.channels),
        composite: None,
    }
}

impl Scope<'_> {
    /// The image that `ty` is, if it is one. Its size is not read yet.
    pub(super) fn image_type(&self, ty: &syn::Type) -> Result<Option<ImageArg>> {
        let Some(pixel) = type_argument(ty, "Image") else { return Ok(None) };
        let format = self.pixel_format(pixel).ok_or_else(|| error(pixel, "unsupported pixel type", PIXEL_TYPES))?;
        Ok(Some(ImageArg { format, width: int(0), height: int(0) }))
    }

    fn pixel_format(&self, pixel: &syn::Type) -> Option<PixelFormat> {
        if last_segment(pixel, "Bgra8").is_some() {
            return PixelFormat::all().find(|format| format.is_bgra);
        }
        let (unorm, snorm) = (type_argument(pixel, "Unorm"), type_argument(pixel, "Snorm"));
        let (element, _) = self.element_and_shape(unorm.or(snorm).unwrap_or(pixel)).ok()?;
        let is_normalized = unorm.or(snorm).is_some();
        let format = PixelFormat::all()
            .find(|format| element_of(*format) == element && format.is_normalized == is_normalized)?;
        (!is_normalized || format.is_signed() == snorm.is_some()).then_some(format)
    }

    /// The format of the image in `slot`, if that is one.
    pub(super) fn image_format(&self, slot: usize) -> Option<PixelFormat> {
        Some(self.function.buffers().nth(slot)?.1.image.as_ref()?.format)
    }

    /// Refuses an image where only a buffer will do.
    pub(super) fn refuse_image(&self, slot: usize, at: &syn::Expr) -> Result<()> {
        match self.image_format(slot) {
            Some(_) => {
                Err(error(at, "an image can only be given to a kernel whole, or swapped", "do this in a kernel"))
            }
            None => Ok(()),
        }
    }

    /// The `sampler!(..)` that `expr` is, if it is one.
    pub(super) fn sampler(&self, expr: &syn::Expr) -> Result<Option<Sampler>> {
        let syn::Expr::Macro(call) = bare(expr) else { return Ok(None) };
        if !call.mac.path.is_ident("sampler") {
            return Ok(None);
        }
        if let Some(backend) = backend_without_images(self.function)
            && !self.function.uses_images()
        {
            return Err(unsupported_by(backend, call, "samplers"));
        }
        let usage = format!(
            "write one of {}; then `nearest` or `linear`; then `normalized` if coordinates go from 0 to 1",
            listed(Addressing::ALL.map(Addressing::name))
        );
        let words: Vec<Ident> =
            separated(call.mac.tokens.clone()).map_err(|_| error(call, "`sampler!` takes plain words", &usage))?;
        let (mut addressing, mut is_linear, mut is_normalized) = (None, None, false);
        for word in &words {
            let name = word.to_string();
            let is_repeated = match (Addressing::from_name(&name), &*name) {
                (Some(named), _) => addressing.replace(named).is_some(),
                (_, "nearest" | "linear") => is_linear.replace(name == "linear").is_some(),
                (_, "normalized") => std::mem::replace(&mut is_normalized, true),
                _ => return Err(error(word, format!("`sampler!` does not know `{name}`"), usage)),
            };
            if is_repeated {
                return Err(error(word, format!("`{name}` is the second word of its kind"), usage));
            }
        }
        let addressing =
            addressing.ok_or_else(|| error(call, "this sampler does not say what is outside the image", &usage))?;
        if matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) && !is_normalized {
            return Err(error(call, "OpenCL repeats an image only for coordinates from 0 to 1", "add `normalized`"));
        }
        Ok(Some(Sampler { addressing, is_linear: is_linear.unwrap_or(false), is_normalized }))
    }
}

/// Refuses an image or a sampler where the language has no place for it.
pub(super) fn refuse_image_type(ty: &syn::Type) -> Result<()> {
    let referent = if let syn::Type::Reference(reference) = ty { &reference.elem } else { ty };
    if type_name(referent).as_deref() == Some("Sampler") {
        return Err(error(
            ty,
            "a sampler is not an argument",
            "write `sampler!(clamp_to_edge, nearest)` inside `launch!`",
        ));
    }
    if type_argument(ty, "Image").is_some() {
        let cure = "take `&Image<P>` or `&mut Image<P>`; one between two launches is an `#[out]` argument too";
        return Err(error(ty, "an image can only be a borrowed argument", cure));
    }
    Ok(())
}

impl Parser {
    /// Reads `#[size(width, height)]` into `image`, and gives the number of pixels.
    pub(super) fn image_size(&self, size: &syn::Attribute, image: &mut ImageArg) -> Result<Expr> {
        let sides: Vec<syn::Expr> = separated(size.meta.require_list()?.tokens.clone())?;
        let [width, height] = &sides[..] else {
            let cure = "write `#[size(width, height)]`; keep data of other dimensions in a buffer";
            return Err(error(size, "only 2D images are supported", cure));
        };
        let scope = self.scope(Place::Size);
        (image.width, image.height) = (scope.of_kind(width, Kind::Int)?, scope.of_kind(height, Kind::Int)?);
        Ok(Expr::Binary(Binary::Mul, Box::new(image.width.clone()), Box::new(image.height.clone())))
    }

    pub(super) fn check_image_backends(&self, attribute: &Attribute) -> Result<()> {
        match backend_without_images(&self.function).and_then(|backend| Some((backend, attribute.files_for(backend)?)))
        {
            Some((backend, option)) if self.function.uses_images() => {
                Err(unsupported_by(backend, &option.name, "images"))
            }
            _ => Ok(()),
        }
    }
}

/// Normalised channels are floats to a kernel. So they need no `#[fill]`, and may round to the next step.
pub(super) fn default_for_normalized(buffer: &mut BufferArg) {
    let Some(format) = buffer.image.as_ref().map(|image| image.format).filter(|format| format.is_normalized) else {
        return;
    };
    if buffer.fill.is_none() && buffer.access != Access::Out {
        let greatest = format.number.bounds().1;
        buffer.fill = Some(Fill::Range(int(if format.is_signed() { -greatest } else { 0 }), int(greatest), true));
    }
    if buffer.compare.tolerance == Tolerance::default() && buffer.access != Access::In && !buffer.compare.skip {
        buffer.compare.tolerance.abs = Some(1.0);
    }
}
