//! Making images, and copying between them and the host, where pixels lie row after row with no gaps.

use crate::element::{bytes_of, bytes_of_mut};
use crate::image::{ImageView, UntypedImage};
use crate::{Error, ErrorKind, Image, InputImage, OutputImage, Pixel, Queue, Result};
use tune_core::image::ImageShape;

impl Queue {
    /// A new image that holds a copy of `pixels`, row after row. Only OpenCL has images, and not on every device.
    pub fn upload_image<P: Pixel>(&self, width: usize, height: usize, pixels: &[P::Data]) -> Result<Image<P>> {
        let shape = ImageShape { format: P::FORMAT, width, height };
        check_length(shape, pixels)?;
        let mut image = Image::new(UntypedImage::allocate(self, shape)?);
        self.write_image::<P>(&mut image, pixels)?;
        Ok(image)
    }

    /// A new image whose channels are all zero.
    pub fn zeros_image<P: Pixel>(&self, width: usize, height: usize) -> Result<Image<P>> {
        UntypedImage::zeros(self, ImageShape { format: P::FORMAT, width, height }).map(Image::new)
    }

    /// Waits for the work before it, and gives the image's pixels, row after row.
    pub fn download_image<P: Pixel>(&self, image: &(impl InputImage<P> + ?Sized)) -> Result<Vec<P::Data>> {
        let shape = self.shape_of::<P>(&image.image_view())?;
        // SAFETY: any bits are a value of an `Element`.
        let mut pixels = vec![unsafe { std::mem::zeroed() }; shape.width * shape.height];
        self.read_image(image, &mut pixels)?;
        Ok(pixels)
    }

    /// Waits for the work before it, and copies the whole image to `pixels`.
    pub fn read_image<P: Pixel>(&self, image: &(impl InputImage<P> + ?Sized), pixels: &mut [P::Data]) -> Result<()> {
        let view = image.image_view();
        let shape = self.shape_of::<P>(&view)?;
        check_length(shape, pixels)?;
        // SAFETY: the context and the size were checked.
        let read = || unsafe { self.stream().read_image(view.memory.whole.handle, shape, bytes_of_mut(pixels)) };
        self.copy_and_wait(view.memory.used(false), read)
    }

    /// Waits for the work before it, and copies `pixels` over the whole image.
    pub fn write_image<P: Pixel>(&self, image: &mut (impl OutputImage<P> + ?Sized), pixels: &[P::Data]) -> Result<()> {
        let view = (*image).image_view();
        let shape = self.shape_of::<P>(&view)?;
        check_length(shape, pixels)?;
        // SAFETY: the context and the size were checked.
        let write = || unsafe { self.stream().write_image(view.memory.whole.handle, shape, bytes_of(pixels)) };
        self.copy_and_wait(view.memory.used(true), write)
    }

    /// The image's shape, if it is ours and is made of `P`.
    fn shape_of<P: Pixel>(&self, view: &ImageView) -> Result<ImageShape> {
        if !self.takes(view.memory.owner) {
            let message = "the image belongs to another queue\nhelp: share a queue by `clone` or `sibling`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        view.shape.filter(|shape| shape.format == P::FORMAT).ok_or_else(|| {
            Error::new(ErrorKind::Argument, format_args!("the image is not of `{}`: it {}", P::FORMAT, view.describe()))
        })
    }
}

fn check_length<T>(shape: ImageShape, pixels: &[T]) -> Result<()> {
    if size_of_val(pixels) == shape.bytes() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Argument, format_args!("the image has {shape}, and the slice has {}", pixels.len())))
}
