//! The code for one buffer argument, which differs with its kind: plain, optional or an image.

use crate::expr::{compile, element_type, field};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use tune_core::tuning::Access;
use tune_spec::function::{BufferArg, Function, ImageArg, Optional};
use tune_spec::packed::PackedInput;

fn pixel_type(function: &Function, buffer: &BufferArg, image: &ImageArg) -> TokenStream {
    let data = element_type(function, buffer.element);
    match image.format {
        format if format.is_bgra => quote!(::tune_runtime::Bgra8),
        format if format.is_normalized && format.is_signed() => quote!(::tune_runtime::Snorm<#data>),
        format if format.is_normalized => quote!(::tune_runtime::Unorm<#data>),
        _ => data,
    }
}

/// Its type in the generated signatures, given that of its elements.
pub fn buffer_type(function: &Function, buffer: &BufferArg, element: TokenStream) -> TokenStream {
    let (borrow, bound) = match (buffer.image.as_ref().map(|image| pixel_type(function, buffer, image)), buffer.access)
    {
        (None, Access::In) => (quote!(&), quote!(::tune_runtime::Input<#element>)),
        (None, _) => (quote!(&mut), quote!(::tune_runtime::Output<#element>)),
        (Some(pixel), Access::In) => (quote!(&), quote!(::tune_runtime::InputImage<#pixel>)),
        (Some(pixel), _) => (quote!(&mut), quote!(::tune_runtime::OutputImage<#pixel>)),
    };
    match buffer.optional {
        None => quote!(#borrow (impl #bound + ?::core::marker::Sized)),
        Some(Optional::Buffer) => quote!(::core::option::Option<#borrow ::tune_runtime::Buffer<#element>>),
        Some(Optional::Dyn) => quote!(::core::option::Option<#borrow dyn #bound>),
    }
}

/// Checks each image among the arguments, and puts its `View` under its name. `call` is their `CompiledCall`.
pub fn bind_images(function: &Function, names: &[Ident], call: &TokenStream) -> TokenStream {
    let images = function.buffers().enumerate().filter(|(_, (_, buffer))| buffer.image.is_some());
    let bind = |(slot, (arg, _)): (usize, (usize, _))| {
        let name = &names[arg];
        quote!(let #name = __tune::bind_image(#call, #slot, __tune::ImageSource::image_view(&*#name))?;)
    };
    images.map(bind).collect()
}

/// The `View` of the argument `name`.
pub fn view(function: &Function, buffer: &BufferArg, queue: &Ident, name: &Ident) -> TokenStream {
    let element = element_type(function, buffer.element);
    match buffer.optional {
        None if buffer.image.is_some() => quote!(#name),
        None => quote!(__tune::Source::<#element>::view(&*#name)),
        Some(_) => quote!(__tune::view_or_null::<#element>(#queue, #name.as_deref())),
    }
}

/// The statement that tells the buffer's owner of its use.
pub fn order(function: &Function, buffer: &BufferArg, name: &Ident) -> TokenStream {
    let element = element_type(function, buffer.element);
    let (source, sink) = (quote!(__tune::Source::<#element>), quote!(__tune::Sink::<#element>));
    match (buffer.optional, buffer.access) {
        _ if buffer.image.is_some() => TokenStream::new(),
        (None, Access::In) => quote!(#source::order_read(&*#name);),
        (None, _) => quote!(#sink::order_write(&mut *#name);),
        (Some(_), Access::In) => quote!(#name.map(#source::order_read);),
        (Some(_), _) => quote!(let mut #name = #name; #name.as_deref_mut().map(#sink::order_write);),
    }
}

/// The `Length` of the argument at position `arg`. One that is packed has no least length that holds for all constants.
pub fn length(function: &Function, arg: usize, buffer: &BufferArg) -> TokenStream {
    length_of(function, arg, buffer, if buffer.packed.is_some() { quote!(0) } else { compile(function, &buffer.len) })
}

/// The `Length` of a packed input, given `constants`.
pub fn packed_length(function: &Function, input: PackedInput) -> TokenStream {
    length_of(function, input.arg, input.buffer, compile(function, &input.packed.len))
}

fn length_of(function: &Function, arg: usize, buffer: &BufferArg, len: TokenStream) -> TokenStream {
    let (element, is_some) = (element_type(function, buffer.element), field(arg));
    let len = if buffer.optional.is_some() { quote!(if self.#is_some { #len } else { 0 }) } else { len };
    quote!(__tune::Length { elements: #len, element_size: size_of::<#element>() })
}

/// Its `Shape`.
pub fn shape(function: &Function, arg: usize, buffer: &BufferArg) -> TokenStream {
    if let Some(image) = &buffer.image {
        let pixel = pixel_type(function, buffer, image);
        let (width, height) = (compile(function, &image.width), compile(function, &image.height));
        return quote!(__tune::Shape::Image(__tune::ImageShape::new(<#pixel as __tune::Format>::FORMAT, #width, #height)?));
    }
    let is_some = field(arg);
    match buffer.optional {
        None => quote!(__tune::Shape::Buffer),
        Some(_) => quote!(if self.#is_some { __tune::Shape::Buffer } else { __tune::Shape::Absent }),
    }
}
